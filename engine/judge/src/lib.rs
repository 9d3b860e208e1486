//! A call becomes actions, and the compiled policy turns those into a verdict.
//!
//! This crate knows no harness, no rule and no program. [`Judge`] is the one path that the hook,
//! `explain`, examples and replays all take.

pub mod trace;

mod action;
mod call;
mod deed;
mod disk;
mod evaluate;
mod explain;
mod facts;
mod hearing;
mod judge;
mod message;
mod review;
mod scan;
mod screen;
mod text;
mod understand;
mod verdict;
mod witness;

pub use call::{Call, Outcome, Range, Request};
pub use deed::Deed;
pub use judge::Judge;
pub use review::Review;
pub use scan::{Check, Inspection, Scanned};
pub use screen::Screen;
pub use tg_repo::staged::StagedFile;
pub use understand::{dialect_of, patch_requests};
pub use verdict::{Finding, Heard, Verdict};
pub use witness::{Question, Testimony, Witness};

/// The stack that a thread needs to judge: that of a main thread, which the limits on nesting allow for.
pub const STACK_BYTES: usize = 8 << 20;
