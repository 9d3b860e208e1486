//! Everything that is wrong with a policy, each with its place and a fix.
//!
//! [`check`] gives the [`Diagnostic`]s, and [`report`] writes them out.

pub mod report;

mod checks;
mod diagnostic;
mod logic;

pub use self::checks::check;
pub use self::diagnostic::{Diagnostic, Related, Severity};
