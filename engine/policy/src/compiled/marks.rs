//! Marks, and what leaves and clears them.

use serde::{Deserialize, Serialize};

use crate::facts::Fact;
use crate::written::{Ended, Lasts};

/// The most values, or moments within its time, that one mark tells apart.
pub const MAX_ENTRIES: usize = 1000;

/// How one mark is kept and counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Its name and a digest of its definition. A lock may keep an earlier definition in force beside
    /// a later one, and each then has its own record.
    pub id: String,
    /// Who shares it.
    pub lasts: Lasts,
    /// For how many seconds an entry counts.
    pub within: Option<u32>,
    /// Whether its different values are counted, and not their amounts.
    pub is_distinct: bool,
    /// Whether it is kept apart for each value of some facts.
    pub is_keyed: bool,
}

/// What an action that meets a trigger's conditions does to a mark. A trigger is filed as a
/// [`Candidate`](super::Candidate) whose `about` is this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    /// The mark.
    pub mark: Mark,
    /// Whether it clears the mark, and does not leave it.
    pub clears: bool,
    /// How the call must end first.
    pub ended: Option<Ended>,
    /// The facts that give the key, each with whether the mark takes it for a path.
    pub per: Vec<(Fact, bool)>,
    /// The fact whose values are counted, or added up.
    pub counted: Option<Fact>,
}

/// The name in a mark's id, or in a key of the fact `marks`.
pub fn name_of(id: &str) -> &str {
    id.split('@').next().unwrap_or(id)
}
