//! What is remembered between calls: the ledger, the decision [`log`], [`approvals`], the user's
//! [`answers`], and what a session was already told.
//!
//! Each agent of a session has a journal of [`Record`]s, which is only ever appended to. Its
//! [`State`] is what they add up to, and a [`Ledger`] keeps that at hand for the hook.

pub mod answers;
pub mod approvals;
pub mod contract;
pub mod journal;
pub mod log;
pub mod marks;
pub mod recorder;
pub mod saved;
pub mod seen;

mod fingerprint;
mod ledger;
mod memory;
mod record;
mod state;
mod touched;

pub use fingerprint::{call_id, fingerprint};
pub use ledger::Ledger;
pub use memory::Memory;
pub use record::{Delivery, Happening, Record, Sight};
pub use state::{Position, State};
