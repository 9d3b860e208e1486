//! Tests through the real binary.

mod bad_input;
mod sandbox;
