//! What an update did.

use serde::Serialize;
use tg_base::paths;
use tg_policy::layers::lock::{self, Lock, Source};

use super::fetcher::Target;
use super::store::Readers;
use crate::{Setup, ignored};

/// What became of a pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It is new.
    Pinned,
    /// Its branch has moved on.
    Updated,
    /// Its tag now names another commit.
    TagMoved,
    /// It stays.
    Unchanged,
    /// No policy needs it any more.
    Removed,
}

/// One source of one lock.
#[derive(Serialize)]
pub struct Row {
    /// The source.
    #[serde(flatten)]
    pub source: Source,
    /// What became of its pin.
    pub change: Change,
    /// The pinned commit.
    pub commit: String,
    /// The one before, if that was another.
    pub previous: Option<String>,
    /// The lock's path.
    pub lock: String,
    /// The folder that holds its files.
    pub copy: String,
    /// Whether that is beside the lock.
    pub vendored: bool,
}

impl Row {
    pub(super) fn between(old: &Lock, new: &Lock, target: &Target) -> Vec<Self> {
        let removed = old.pins.iter().filter(|pin| new.pin(&pin.source).is_none());
        let rows = new.pins.iter().chain(removed).map(|pin| {
            let before = old.pin(&pin.source);
            let change = match before {
                _ if new.pin(&pin.source).is_none() => Change::Removed,
                None => Change::Pinned,
                Some(before) if before.commit == pin.commit => Change::Unchanged,
                Some(_) if pin.source.tag.is_some() => Change::TagMoved,
                Some(_) => Change::Updated,
            };
            let previous = before.map(|before| &before.commit).filter(|old| **old != pin.commit);
            Self {
                source: pin.source.clone(),
                change,
                commit: pin.commit.clone(),
                previous: previous.cloned(),
                lock: target.path.clone(),
                copy: paths::join(&target.copies.0, &lock::copy_name(&pin.source, &pin.commit)),
                vendored: target.copies.1 != Readers::Owner,
            }
        });
        rows.collect()
    }
}

/// What an update did.
#[derive(Default, Serialize)]
pub struct Report {
    /// Each source of each lock that could be written.
    pub sources: Vec<Row>,
    /// What keeps the others from it.
    pub problems: Vec<String>,
    /// The files that would not reach a clone.
    pub warnings: Vec<String>,
    /// What counts only after `tg policy trust`.
    pub waiting: Vec<String>,
}

impl Report {
    /// Warns of each shared lock and vendored copy that would not reach a clone.
    pub(super) fn check_ignored(&mut self, setup: Setup<'_>) {
        for row in self.sources.iter().filter(|row| row.change != Change::Removed) {
            let copy = row.vendored.then(|| paths::join(&row.copy, "policy.toml"));
            let mut files = [row.lock.clone()].into_iter().chain(copy);
            let warning = files.find_map(|file| ignored::warning(&file, setup));
            self.warnings.extend(warning.filter(|warning| !self.warnings.contains(warning)));
        }
    }
}
