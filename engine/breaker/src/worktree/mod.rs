//! The files of a project: what the agent wrote, checkpoints of them in git, and the way back.
//!
//! No file's content is kept here, only hashes. Content lives in git, under `refs/token-guard/`.

pub mod checkpoint;
pub mod git;
pub mod journal;
pub mod rollback;
pub mod snapshot;
pub mod stamp;
