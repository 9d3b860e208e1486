//! Compares every answer with real git, in scratch repositories.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]
#![cfg(test)]
#![cfg(unix)]

mod changes;
mod config;
mod count;
mod ignore;
mod index;
mod refs;
mod scratch;
