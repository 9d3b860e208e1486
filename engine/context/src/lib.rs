//! Measures what every request of a coding agent pays before work starts.
