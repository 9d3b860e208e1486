//! What makes a policy safe to change.
//!
//! A [`version`] is a policy as some files or a git revision have it. [`diff`] compares two by
//! their settings, and [`replay`] by their verdicts on past calls. [`exception`] makes the smallest
//! change that lets one call through.

pub mod diff;
pub mod exception;
pub mod replay;
pub mod version;
