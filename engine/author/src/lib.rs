//! What a policy's author needs: checking, testing, comparing, replaying and editing it.
//!
//! [`find`] turns paths into [`Subject`]s. [`examples`] runs their rules' examples through the real
//! evaluator, [`lint`] gathers everything that is wrong with them, and [`report`] writes that out.
//!
//! A [`version`] is a policy as some files or a git revision have it. [`diff`] compares two by
//! their settings, and [`replay`] by their verdicts on past calls. [`exception`] makes the smallest
//! change that lets one call through.

pub mod diff;
pub mod examples;
pub mod exception;
pub mod find;
pub mod inline;
pub mod replay;
pub mod report;
pub mod version;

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
