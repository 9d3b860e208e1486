//! Measures what every request of a coding agent pays before work starts.
//!
//! A [`layout::Layout`] says where a harness keeps its files, and a [`Site`] is that layout on one
//! machine and in one project. Everything here only reads: [`skills`] and [`memory::archive`] work
//! out new text, which their caller writes.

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
mod site;
mod tuning;
mod wording;

pub use files::Damaged;
pub use site::{Site, Workspace};
pub use tuning::Tuning;

/// The version of every report and archive that is written.
pub const FORMAT_VERSION: u32 = 1;
