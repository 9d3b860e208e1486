//! What a policy's author needs: checking, testing, comparing, replaying and editing it.
//!
//! A [`Subject`] is a policy under study, which [`subject::find`] makes from paths. [`examples`] runs
//! its rules' examples through the real evaluator, and [`lint`] gathers all that is wrong with it.
//!
//! A [`version`] is a policy as some files or a git revision have it. [`diff`] compares two by
//! their settings, and [`replay`] by their verdicts on past calls. [`exception`] makes the smallest
//! change that lets one call through.

pub mod diff;
pub mod examples;
pub mod exception;
pub mod inline;
pub mod lint;
pub mod replay;
pub mod subject;
pub mod version;

mod setup;

pub use setup::Setup;
pub use subject::Subject;
