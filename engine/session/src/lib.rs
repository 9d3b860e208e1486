//! The ledger of what a coding agent's session has taken in.
//!
//! Each agent of a session has a journal of [`Record`]s, which is only ever appended to. Its
//! [`State`] is what they add up to, and a [`Ledger`] keeps that at hand for the hook.

pub mod contract;
pub mod journal;
pub mod saved;

mod ledger;
mod record;
mod state;

pub use ledger::Ledger;
pub use record::{Delivery, Happening, Record, SeenRange};
pub use state::State;
