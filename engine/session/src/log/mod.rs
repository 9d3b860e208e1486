//! The decision log: a line for each call that a rule refused, approved or observed.
//!
//! Any other call costs nothing here, and a log that cannot be written changes no verdict.

pub mod filter;
pub mod follow;
pub mod store;

mod entry;
mod scrub;
mod stored;

pub use self::entry::{Entry, Judged, Match, Status};
