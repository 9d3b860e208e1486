//! Checks token-guard policies and reports their problems.
//!
//! [`find`] turns paths into [`Subject`]s. [`examples`] runs their rules' examples through the real
//! evaluator, [`lint`] gathers everything that is wrong with them, and [`report`] writes that out.

pub mod examples;
pub mod find;
pub mod inline;
pub mod report;

mod checks;
mod diagnostic;
mod logic;
mod place;
mod references;
mod subject;

pub use checks::{git_ignores, lint};
pub use diagnostic::{Diagnostic, Related, Severity};
pub use place::Place;
pub use subject::{Setup, Subject};
