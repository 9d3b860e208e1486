//! Keeping a store within its age and size. The oldest steps go first, and a backup never does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use tg_base::Machine;
use tg_base::file::entries;

use crate::calls::Open;
use crate::state::State;
use crate::step::Step;
use crate::store::{BLOCK_BYTES, Lock, MARKS, OPEN, PACKS, SEEN, SETTLED, STEPS, Store};
use crate::timeline::Timeline;
use crate::version::Version;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// What is kept for one project.
#[derive(Debug, Serialize)]
pub struct Usage {
    /// The project.
    pub root: String,
    /// The folder of its store.
    pub folder: String,
    /// The room that this takes.
    pub bytes: u64,
    /// How many steps can be undone.
    pub steps: usize,
    /// The ids of the backups of its rollbacks.
    pub backups: Vec<String>,
}

impl Usage {
    /// Every project's.
    pub fn all(machine: &Machine) -> Vec<Self> {
        Store::all(machine).map(|store| store.usage()).collect()
    }
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => entries(path).map(|it| size(&it)).sum(),
        Ok(metadata) => metadata.len().max(BLOCK_BYTES),
        Err(_) => 0,
    }
}

fn objects<'v>(versions: impl Iterator<Item = &'v Version>) -> impl Iterator<Item = String> {
    versions.filter_map(|it| it.blob().or(it.staged_object())).map(str::to_owned)
}

fn objects_in(state: &State) -> Vec<String> {
    objects(state.files.values().chain(state.scan.iter().flat_map(|it| it.staged.values())))
        .collect()
}

impl Timeline {
    /// The folder of its store.
    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// Deletes its checkpoints and backups.
    pub fn remove_marks(&self) {
        self.marks().iter().for_each(|mark| self.store.remove_mark(mark));
        for folder in ["refs/token-guard", "objects/pack"] {
            _ = fs::remove_dir_all(self.store.folder.join(folder));
        }
    }

    /// Prunes this store if it is too large, and once a day every store.
    pub(crate) fn prune_if_due(&self, lock: &mut Lock<'_>) {
        let (most, tally) = (self.settings.max_bytes, &mut lock.tally);
        let is_new_day = (self.now - tally.pruned).abs() > DAY_MS;
        if most == 0 || !is_new_day && tally.bytes + self.store.added.get() <= most {
            return;
        }
        let days = i64::try_from(self.settings.days).unwrap_or(i64::MAX);
        let oldest = self.now.saturating_sub(days.saturating_mul(DAY_MS));
        // Some room is made, so that the next call does not have to prune again.
        let room = most / 4 * 3;
        (tally.bytes, tally.pruned) = (self.store.prune(oldest, room).min(room), self.now);
        self.store.added.set(0);
        _ = lock.save();
        let others =
            Store::all(&self.machine).filter(|it| is_new_day && it.folder != self.store.folder);
        for store in others.take_while(|_| Instant::now() < self.deadline) {
            if let Ok(mut lock) = store.lock(Instant::now())
                && self.now - lock.tally.pruned > DAY_MS
            {
                (lock.tally.bytes, lock.tally.pruned) = (store.prune(oldest, u64::MAX), self.now);
                _ = lock.save();
                if [STEPS, OPEN, MARKS]
                    .iter()
                    .all(|it| entries(&store.folder.join(it)).next().is_none())
                {
                    _ = fs::remove_dir_all(&store.folder);
                }
            }
        }
    }
}

impl Store {
    fn usage(&self) -> Usage {
        let backups = self.marks().into_iter().filter(|it| it.is_backup);
        Usage {
            root: self.root().unwrap_or_default(),
            folder: tg_base::paths::of(&self.folder),
            bytes: size(&self.folder),
            steps: self.numbered(STEPS).len(),
            backups: backups.map(|it| it.checkpoint.id).collect(),
        }
    }

    /// Removes what is from before the time `oldest` or does not fit in `room`. Gives the size left.
    fn prune(&self, oldest: i64, room: u64) -> u64 {
        let (marks, mut kept, mut used) = (self.marks(), BTreeSet::new(), 0);
        // Whether there is room for `files` and `objects`, which are then counted.
        let mut fits = |files: &[&Path], objects: Vec<String>, is_needed: bool| {
            let new = BTreeSet::from_iter(objects.into_iter().filter(|it| !kept.contains(it)));
            let places = new.iter().filter_map(|it| it.split_at_checked(2));
            let places =
                places.map(|(one, other)| self.folder.join("objects").join(one).join(other));
            let bytes: u64 =
                places.map(|it| size(&it)).chain(files.iter().map(|it| size(it))).sum();
            let fits = is_needed || used + bytes <= room;
            if fits {
                used += bytes;
                kept.extend(new);
            }
            fits
        };
        for (folder, is_needed) in [(OPEN, true), (SETTLED, false)] {
            for (_, file) in self.numbered(folder).into_iter().rev() {
                let open = self.read::<Open>(&file).filter(|it| it.time >= oldest);
                if !open.is_some_and(|it| fits(&[&file], objects_in(&it.before), is_needed)) {
                    _ = fs::remove_file(file);
                }
            }
        }
        let mut is_full = false;
        for (position, (number, file)) in self.numbered(STEPS).into_iter().rev().enumerate() {
            let is_backup = marks.iter().any(|it| it.is_backup && it.number == number);
            let pack = self.folder.join(PACKS).join(format!("{number}.pack"));
            let step =
                self.read::<Step>(&file).filter(|it| is_backup || !is_full && it.time >= oldest);
            let stays = step.is_some_and(|step| {
                let versions = step.changes.iter().flat_map(|it| [&it.before, &it.after]);
                let stays =
                    fits(&[&file, &pack], objects(versions).collect(), is_backup || position == 0);
                is_full |= !stays;
                stays
            });
            if !stays {
                _ = (fs::remove_file(&file), fs::remove_file(pack));
            }
        }
        for mark in marks.iter().rev().filter(|it| !it.is_backup) {
            let file = self.folder.join(MARKS).join(format!("{}.state", mark.checkpoint.id));
            let time = mark.checkpoint.created_at.parse::<jiff::Timestamp>();
            // One with no state of its own was moved here from the repository.
            let Some(state) = self.read::<State>(&file) else { continue };
            let is_newest = marks.iter().all(|it| it.is_backup || it.number <= mark.number);
            if time.is_ok_and(|it| it.as_millisecond() < oldest)
                || !fits(&[&file], objects_in(&state), is_newest)
            {
                self.remove_mark(mark);
            }
        }
        self.sweep(&kept);
        used
    }

    /// Removes the loose objects that are not `kept`.
    fn sweep(&self, kept: &BTreeSet<String>) {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let folders = entries(&self.folder.join("objects")).filter(|it| name(it).len() == 2);
        let files =
            folders.flat_map(|it| entries(&it).map(move |file| (name(&it) + &name(&file), file)));
        let unused = Vec::from_iter(files.filter(|(id, _)| !kept.contains(id)));
        // It would go on naming objects that are gone.
        if !unused.is_empty() {
            _ = fs::remove_file(self.folder.join(SEEN));
        }
        unused.into_iter().for_each(|(_, file)| _ = fs::remove_file(file));
    }
}
