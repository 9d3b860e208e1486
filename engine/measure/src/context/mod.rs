//! Measures what every request of a coding agent pays before work starts.
//!
//! A [`layout::Layout`] says where a harness keeps its files, a site is that layout on one machine
//! and in one project, and a [`Scope`] holds the sites that a [`Report`] is about. Only shortening
//! skills and archiving memory change a user's files, and each makes a backup first.

pub mod baseline;
pub mod doctor;
pub mod knowledge;
pub mod layout;
pub mod ledger;
pub mod memory;
pub mod probe;
pub mod references;
pub mod rules;
pub mod skills;
pub mod tools;

mod files;
mod front_matter;
mod logs;
mod save;
mod scope;
mod site;
mod start;
mod wording;

pub use files::Damaged;
pub use save::Saved;
pub use scope::{Scope, Selection};
use site::Site;
pub use site::Workspace;

/// The version of every report and archive that is written.
const FORMAT_VERSION: u32 = 1;

/// What a measurement found. It serialises as `--json` prints it.
pub trait Report: serde::Serialize {
    /// Whether it found no problem.
    fn is_fine(&self) -> bool;
}
