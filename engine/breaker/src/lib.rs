//! Notices an agent going in circles, and takes its edits back safely.
