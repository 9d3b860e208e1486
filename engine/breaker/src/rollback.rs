//! The report of a rollback.

use serde::{Deserialize, Serialize};

/// What a rollback did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rollback {
    /// The id of the checkpoint or backup that it returned to.
    pub checkpoint: String,
    /// The files that hold their old content again.
    pub restored: Vec<String>,
    /// The files that the agent had created.
    pub deleted: Vec<String>,
    /// The files that were left as they are.
    pub skipped: Vec<Skipped>,
    /// The id that undoes it, if it changed anything.
    pub backup: Option<String>,
}

/// A file that the agent wrote and a rollback left alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    /// Its path from the project's root.
    pub file: String,
    /// Why.
    pub reason: String,
}
