//! What a policy's author needs: checking, testing, comparing, replaying and editing it.
//!
//! A [`Subject`] is a policy under study, which [`subject::find`] makes from paths. [`examples`] runs
//! its rules' examples through the real evaluator, and [`lint`] gathers all that is wrong with it.
//!
//! A [`version`] is a policy as some files or a git revision have it. [`diff`] compares two by
//! their settings, and [`replay`] by their verdicts on past calls. [`show`] gives the one in force,
//! and a [`rehearsal`] plays past sessions through it.
//!
//! These change files: [`exception`] makes the smallest change that lets one call through, [`import`]
//! carries older settings over, [`switch`] turns a rule off or on, [`trust`] records the user's
//! consent, and [`update`] pins git sources.

pub mod diff;
pub mod edit;
pub mod examples;
pub mod exception;
pub mod ignored;
pub mod import;
pub mod inline;
pub mod lint;
pub mod rehearsal;
pub mod replay;
pub mod show;
pub mod subject;
pub mod switch;
pub mod trust;
pub mod update;
pub mod version;

mod error;
mod past;
mod setup;

pub use error::FileError;
pub use setup::Setup;
pub use subject::Subject;
