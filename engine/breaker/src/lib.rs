//! Notices an agent going in circles, and takes its edits back safely.
//!
//! This crate measures: streaks, fingerprints, oscillation and hot spots. What opens the breaker,
//! and what an open one refuses, is said by rules, to which [`BreakerFacts`] gives those measures as
//! facts. A [`Breaker`] is the one way to a project's state, for the hook, the CLI and the MCP server.
//! It measures each session apart. [`Retries`] counts the calls that come again with no edit between.

mod announcement;
mod breaker;
mod caller;
mod dead_end;
mod edit;
mod error;
mod expiry;
mod facts;
mod gauge;
mod history;
mod logs;
mod output;
mod printing;
mod recent;
mod retries;
mod rollback;
mod run;
mod settings;
mod state;
mod status;
mod store;
mod streak;
mod symbol;
mod track;

pub use breaker::Breaker;
pub use breaker::edits::{Edited, Written};
pub use breaker::runs::Ran;
pub use caller::starts_tg;
pub use dead_end::{DeadEnd, Rejected, Retreat, Sighting};
pub use edit::Edit;
pub use error::{Error, Result};
pub use expiry::purge_older_refs;
pub use facts::{BreakerFacts, hear, notes_on_failures, notes_on_refusals, root_of};
pub use gauge::{Circuit, Hotspot, Oscillation, Risk};
pub use logs::Log;
pub use output::Output;
pub use retries::{Retries, Sender};
pub use rollback::{Rollback, Skipped};
pub use run::{Run, changes_nothing, finds_nothing, is_run_output};
pub use settings::brief;
pub use status::{Assessment, Compaction, Reset, Status};
pub use streak::Pattern;
pub use tg_snapshot::{Checkpoint, SessionKey};
