//! A call becomes actions, and the compiled policy turns those into a verdict.
//!
//! This crate knows no harness, no rule and no program. [`Judge`] is the one path that the hook,
//! `explain`, examples and replays all take.

pub mod trace;

mod action;
mod call;
mod data;
mod disk;
mod evaluate;
mod explain;
mod extent;
mod facts;
mod host;
mod identity;
mod inside;
mod judge;
mod marks;
mod message;
mod order;
mod owners;
mod question;
mod resolver;
mod review;
mod rewrite;
mod scan;
mod summary;
mod tally;
mod text;
mod truth;
mod understand;
mod verdict;

pub use call::{Call, Given, Range, Request, Scanned, ToolStatus};
pub use facts::{FactQuery, FactSource, FactValue};
pub use identity::Identity;
pub use judge::Judge;
pub use review::Review;
pub use scan::{Check, Inspection};
pub use summary::{ActionSummary, Reach};
pub use tally::{Addition, MarkChange, Recollection, Tally};
pub use tg_repo::staged::StagedFile;
pub use understand::{dialect_of, patch_requests};
pub use verdict::{Coverage, Evaluation, Finding, Question, Rewriting, SIGNATURE, Verdict};

/// The stack that a thread needs to judge: that of a main thread, which the limits on nesting allow for.
pub const STACK_BYTES: usize = 8 << 20;
