//! Which files the agent has written, and what they held before and after.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::stamp::Stamp;

/// Past this the oldest are forgotten, and a rollback leaves their files alone.
const MAX_WRITES: usize = 4000;

/// A session's id, hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionKey(u64);

impl SessionKey {
    /// Stands for work that no hook has heard of. It may be any session's, so its trip binds all.
    pub const UNKNOWN: Self = Self(0);

    /// The session that a harness calls `id`.
    pub fn named(id: &str) -> Self {
        Self(xxh3_64(id.as_bytes()))
    }

    /// A name for a file of this session's.
    pub fn file_name(self) -> String {
        format!("{:016x}", self.0)
    }
}

/// The writes to one file between two checkpoints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// Its path from the root.
    pub file: String,
    /// The number of the last checkpoint or backup before it.
    pub epoch: u64,
    /// `None` if the write was reported only afterwards.
    pub before: Option<Stamp>,
    /// What the last of them left.
    pub after: Stamp,
    /// Whether someone else changed the file between two of the writes.
    pub shared: bool,
    /// How many of the folders above the file were made for it.
    pub new_folders: usize,
    /// The sessions that made them, as far as that is known.
    #[serde(default)]
    pub authors: Vec<SessionKey>,
}

impl Write {
    fn absorb(&mut self, next: &Self) {
        self.shared |= next.shared || next.before.is_some_and(|before| before != self.after);
        self.after = next.after;
        self.authors.retain(|it| !next.authors.contains(it));
        self.authors.extend(&next.authors);
    }
}

/// The agent's writes to one working tree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    /// The number of the last checkpoint or backup.
    pub epoch: u64,
    /// Oldest first.
    pub writes: Vec<Write>,
    /// The session whose writes are being recorded.
    #[serde(skip)]
    pub author: SessionKey,
}

impl Journal {
    /// Adds a write to `file`.
    pub fn record(&mut self, file: &str, before: Option<Stamp>, after: Stamp, new_folders: usize) {
        let (epoch, file) = (self.epoch, file.to_owned());
        let authors = Vec::from_iter(Some(self.author).filter(|it| *it != SessionKey::UNKNOWN));
        let write = Write { file, epoch, before, after, shared: false, new_folders, authors };
        let mut current = self.writes.iter_mut().rev().take_while(|it| it.epoch == epoch);
        match current.find(|it| it.file == write.file) {
            Some(earlier) => earlier.absorb(&write),
            None => self.writes.push(write),
        }
        self.writes.drain(..self.writes.len().saturating_sub(MAX_WRITES));
    }

    /// Starts an epoch, and gives its number.
    pub fn advance(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch
    }

    /// For each file, all its writes from `epoch` on as one.
    pub fn since(&self, epoch: u64) -> Vec<Write> {
        let mut files: BTreeMap<&str, Write> = BTreeMap::new();
        for write in self.writes.iter().filter(|it| it.epoch >= epoch) {
            files.entry(&write.file).and_modify(|it| it.absorb(write)).or_insert(write.clone());
        }
        files.into_values().collect()
    }
}
