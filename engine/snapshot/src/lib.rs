//! Saves and restores uncommitted work: checkpoints in git, a journal of writes, and the way back.
//!
//! No file's content is kept here, only hashes. Content lives in git, under `refs/token-guard/`.

pub mod checkpoint;
pub mod git;
pub mod journal;
pub mod rollback;
pub mod stamp;

mod error;

pub use error::Error;
