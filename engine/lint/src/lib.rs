//! Checks token-guard policies and reports their problems.
//!
//! [`find`] turns paths into [`Subject`]s, and [`examples`] runs their rules' examples through the
//! real evaluator.

pub mod examples;
pub mod find;
pub mod inline;

mod place;
mod references;
mod subject;

pub use place::Place;
pub use subject::{Setup, Subject};
