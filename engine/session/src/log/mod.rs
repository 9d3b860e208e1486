//! The decision log: a line for each call that a rule refused, approved or observed, and in a
//! file beside it a line for each session.
//!
//! Any other call costs nothing here, and a log that cannot be written changes no verdict.

pub mod filter;
pub mod follow;
pub mod store;

mod attribution;
mod entry;
mod opening;
mod scrub;
mod stored;

pub use self::attribution::Attribution;
pub use self::entry::{Entry, Judged, Match, Status};
pub use self::opening::Opening;
