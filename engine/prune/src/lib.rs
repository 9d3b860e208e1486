//! Shows the parts of a source file that a symbol needs.
