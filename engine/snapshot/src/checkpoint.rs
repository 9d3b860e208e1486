//! Named places in the timeline: the breaker's checkpoints, and the backups of its rollbacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::{Deserialize, Serialize};
use tg_base::file::entries;
use tg_base::paths::is_absolute;
use xxhash_rust::xxh3::xxh3_64;

use crate::committed::Versions;
use crate::error::Result;
use crate::import::NAMESPACE;
use crate::look::Look;
use crate::state::{State, holds};
use crate::step::{Area, Author, Change, SessionKey, Step};
use crate::store::MARKS;
use crate::timeline::Timeline;
use crate::version::Version;

/// A state of the working tree that a rollback can return to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    /// What `rollback` takes.
    pub id: String,
    /// A longer name, which it takes too.
    #[serde(rename = "ref")]
    pub reference: String,
    /// The commit that its files are counted from, if there is one.
    pub commit: String,
    /// What it was taken for.
    pub label: String,
    /// When, as RFC 3339.
    pub created_at: String,
    /// Whether a run had just passed.
    pub green: bool,
    /// Whether files were left out, for their size or for lack of time.
    pub partial: bool,
    /// A digest of its files.
    pub tree: String,
    /// A number that is higher for a later one.
    pub epoch: u64,
}

/// A checkpoint or a backup, with its place in the timeline.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    /// What is shown of it.
    pub checkpoint: Checkpoint,
    /// A checkpoint comes before the steps with higher numbers. A backup is the step with this one.
    pub number: u64,
    /// Whether it is a backup, which never expires.
    pub is_backup: bool,
    /// If it was taken only because they passed, those commands.
    pub passed: Vec<String>,
}

impl Timeline {
    /// The checkpoints and then the backups, each oldest first.
    pub fn marks(&self) -> Vec<Mark> {
        self.store.marks()
    }

    /// Saves `mark`, in the place of one with its id.
    pub fn save_mark(&self, mark: &Mark) -> Result<()> {
        self.store.write(format!("{MARKS}/{}.json", mark.checkpoint.id), mark).map(drop)
    }

    /// Forgets a checkpoint.
    pub fn remove_mark(&self, mark: &Mark) {
        self.store.remove_mark(mark);
    }

    /// A mark at `number` that is not saved yet.
    pub fn new_mark(&self, number: u64, is_backup: bool, label: &str) -> Mark {
        let (prefix, folder) =
            if is_backup { ("backup", "backups") } else { ("cp", "checkpoints") };
        let salt = xxh3_64(format!("{} {}", self.root, self.now).as_bytes()) >> 40;
        let (id, time) =
            (format!("{prefix}-{number}-{salt:06x}"), jiff::Timestamp::from_millisecond(self.now));
        let checkpoint = Checkpoint {
            reference: format!("{NAMESPACE}{folder}/{id}"),
            id,
            label: label.to_owned(),
            created_at: format!("{:.0}", time.unwrap_or_default()),
            epoch: number,
            ..Checkpoint::default()
        };
        Mark { checkpoint, number, is_backup, passed: Vec::new() }
    }

    /// Keeps the project as it is now, and saves a checkpoint of it as `finish` leaves it.
    pub fn checkpoint(&self, label: &str, finish: impl FnOnce(&mut Mark)) -> Result<Mark> {
        let mut lock = self.store.lock(self.deadline)?;
        self.store.claim(&self.root)?;
        let (mut look, mut state) = (Look::new(self), State::default());
        let is_whole = look.scan(&mut state).is_ok();
        let mut mark = self.new_mark(lock.next_number()?, false, label);
        let commit = state.scan.as_ref().and_then(|scan| scan.head.commit.clone());
        let is_gap = |(path, version): (&String, &Version)| {
            matches!(version, Version::Unkept(..)) && !self.is_ignored(path)
        };
        mark.checkpoint.partial = !is_whole || state.files.iter().any(is_gap);
        mark.checkpoint.tree =
            crate::objects::id_of(&serde_json::to_vec(&(&commit, &state.files))?);
        mark.checkpoint.commit = commit.unwrap_or_default();
        finish(&mut mark);
        self.store.write(format!("{MARKS}/{}.state", mark.checkpoint.id), &state)?;
        self.save_mark(&mark)?;
        self.prune_if_due(&mut lock);
        Ok(mark)
    }

    /// What `files` held at `mark`, as far as it can tell.
    pub fn versions_at(&self, mark: &Mark, files: &BTreeSet<&str>) -> Result<Versions> {
        let state = self.store.read::<State>(format!("{MARKS}/{}.state", mark.checkpoint.id));
        let Some(State { files: kept, scan: Some(scan), .. }) = state else {
            return Ok(Versions::new());
        };
        let _lock = self.store.lock(self.deadline)?;
        let known = files.iter().copied().filter(|it| !is_absolute(it) && !holds(&scan.unseen, it));
        let clean = known.clone().filter(|it| !kept.contains_key(*it)).collect();
        let committed = Look::new(self).committed(scan.head.commit.as_deref(), &clean)?;
        let version =
            |file: &str| kept.get(file).or(committed.get(file)).cloned().unwrap_or_default();
        Ok(known.map(|file| (file.to_owned(), version(file))).collect())
    }

    /// What is at `file` now.
    pub fn version_of(&self, file: &str) -> Result<Version> {
        let _lock = self.store.lock(self.deadline)?;
        Ok(Look::new(self).at(file))
    }

    /// Records `changes` that no hook has seen, and gives the step's number.
    pub fn record(
        &self,
        label: &str,
        session: SessionKey,
        is_undo: bool,
        changes: Vec<Change>,
    ) -> Result<u64> {
        let mut lock = self.store.lock(self.deadline)?;
        self.store.claim(&self.root)?;
        let (number, time, label) = (lock.next_number()?, self.now, label.to_owned());
        if !changes.is_empty() {
            self.save(&Step {
                number,
                time,
                session,
                label,
                is_tool: true,
                is_undo,
                changes,
                ..Step::default()
            })?;
        }
        Ok(number)
    }
}

impl crate::store::Store {
    pub fn marks(&self) -> Vec<Mark> {
        let files = entries(&self.folder.join(MARKS));
        let files = files.filter(|it| it.extension().is_some_and(|it| it == "json"));
        let mut marks: Vec<Mark> = files.filter_map(|file| self.read(file)).collect();
        marks.sort_by_key(|it| (it.is_backup, it.number));
        marks
    }

    pub fn remove_mark(&self, mark: &Mark) {
        for ending in ["json", "state"] {
            _ = fs::remove_file(
                self.folder.join(MARKS).join(format!("{}.{ending}", mark.checkpoint.id)),
            );
        }
    }
}

/// For each file, all of `changes`, oldest first, as one. Where they leave a gap, someone else has
/// changed the file too.
pub fn merged(changes: impl Iterator<Item = Change>) -> Vec<Change> {
    let mut files = BTreeMap::<String, Change>::new();
    for next in changes.filter(|it| it.area == Area::File) {
        match files.get_mut(&next.path) {
            Some(all) => {
                let author = if all.after == next.before { next.author } else { Author::Other };
                (all.author, all.after) = (all.author.max(author), next.after);
            }
            None => _ = files.insert(next.path.clone(), next),
        }
    }
    files.into_values().collect()
}
