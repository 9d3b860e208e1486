//! Which files the agent has written, and what they held before and after.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
use crate::track::Session;

/// Past this the oldest are forgotten, and a rollback leaves their files alone.
const MAX_WRITES: usize = 4000;

/// The writes to one file between two checkpoints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub file: String,
    /// The number of the last checkpoint or backup before it.
    pub epoch: u64,
    /// `None` if the write was reported only afterwards.
    pub before: Option<Stamp>,
    pub after: Stamp,
    /// Whether someone else changed the file between two of the writes.
    pub shared: bool,
    /// How many of the folders above the file were made for it.
    pub new_folders: usize,
    /// The sessions that made them, as far as that is known.
    #[serde(default)]
    pub authors: Vec<Session>,
}

impl Write {
    fn absorb(&mut self, next: &Self) {
        self.shared |= next.shared || next.before.is_some_and(|before| before != self.after);
        self.after = next.after;
        self.authors.retain(|it| !next.authors.contains(it));
        self.authors.extend(&next.authors);
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    /// The number of the last checkpoint or backup.
    pub epoch: u64,
    pub writes: Vec<Write>,
    /// The session whose writes are being recorded.
    #[serde(skip)]
    pub author: Session,
}

impl Journal {
    pub fn record(&mut self, file: &str, before: Option<Stamp>, after: Stamp, new_folders: usize) {
        let (epoch, file) = (self.epoch, file.to_owned());
        let authors = Vec::from_iter(Some(self.author).filter(|it| *it != Session::UNKNOWN));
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
