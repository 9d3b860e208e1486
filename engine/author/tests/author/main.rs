//! Tests of comparing policies.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]

mod directions;
mod soundness;
