//! Tests of comparing policies.

mod directions;
mod soundness;
