//! Moving the checkpoints, backups and journal of release 0.1 into the timeline, under their old ids.
//!
//! The refs leave the repository last, so a migration that is cut short is simply run again.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tg_snapshot::{Author, Change, Checkpoint, Gap, Mark, SessionKey, Timeline, Version};
use xxhash_rust::xxh3::xxh3_64;

use super::Breaker;
use crate::error::Result;
use crate::state::{Older, State};
use crate::store::Store;

/// The writes to one file between two checkpoints, as hashes.
#[derive(Deserialize)]
struct Write {
    file: String,
    /// That of the last checkpoint or backup before it.
    epoch: u64,
    /// `None` if the write was reported only afterwards.
    before: Option<Stamp>,
    after: Stamp,
    shared: bool,
    new_folders: usize,
    #[serde(default)]
    authors: Vec<SessionKey>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stamp {
    Missing,
    File(u64, u32),
    Link(u64),
    Opaque(u64),
}

/// The texts that the written files are known to have had, by their hashes.
type Texts = BTreeMap<u64, Vec<u8>>;

fn is_backup(reference: &str) -> bool {
    reference.contains("/backups/")
}

impl Breaker<'_> {
    /// Its refs in the repository, less those of other working trees, and the states that knew of
    /// them before the project was renamed.
    pub(super) fn older_refs(&self) -> (BTreeMap<String, String>, Vec<Older>) {
        let mut refs = self.timeline().map(Timeline::older_refs).unwrap_or_default();
        let mut orphans = Vec::new();
        let stores = (!refs.is_empty()).then(|| Store::all(self.judge.library().machine()));
        let others = stores.into_iter().flatten().filter(|it| it.folder != self.store.folder);
        for state in others.filter_map(|store| store.load().ok()?) {
            let known = Vec::from_iter(state.older.pending().map(|it| &it.reference));
            if std::path::Path::new(&state.root).exists() {
                refs.retain(|name, _| !known.contains(&name));
            } else if known.iter().any(|it| refs.contains_key(*it)) {
                orphans.push(state.older);
            }
        }
        (refs, orphans)
    }

    /// Does so, if anything of that release is left.
    pub fn migrate(&self) -> Result<()> {
        let (refs, orphans) = self.older_refs();
        let is_pending = |state: State| state.older.is_pending();
        if refs.is_empty() && !self.store.load()?.is_some_and(is_pending) {
            return Ok(());
        }
        let timeline = self.timeline()?;
        self.update(|state| {
            if !refs.is_empty() {
                timeline.copy_refs(&refs)?;
            }
            for older in orphans.iter().chain([&state.older]).filter(|it| it.is_pending()) {
                self.import(older)?;
            }
            state.older.is_migrated = true;
            let marks = timeline.marks();
            let is_stray = |name: &String| marks.iter().all(|it| it.checkpoint.reference != *name);
            refs.iter().filter(|it| is_stray(it.0)).try_for_each(|it| import_stray(timeline, it))
        })?;
        Ok(timeline.delete_refs(refs.keys())?)
    }

    fn import(&self, older: &Older) -> Result<()> {
        let timeline = self.timeline()?;
        let writes = older.journal.get("writes").and_then(|it| Vec::<Write>::deserialize(it).ok());
        let writes = writes.unwrap_or_default();
        let files = BTreeSet::from_iter(writes.iter().map(|it| it.file.as_str()));
        let stored =
            |it: &Checkpoint| timeline.stored_files(&it.commit, Some(&files)).unwrap_or_default();
        let held = BTreeMap::from_iter(older.pending().map(|it| (it.epoch, (it, stored(it)))));
        let mut texts = Texts::new();
        for (bytes, _) in held.values().flat_map(|(_, files)| files.values()) {
            // Git may have stored it with other line ends.
            let with_crlf = Vec::from_iter(bytes.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]);
            texts.extend([bytes.clone(), with_crlf].map(|it| (xxh3_64(&it), it)));
        }
        for file in &files {
            let present = timeline.content(&timeline.version_of(file)?)?;
            texts.insert(xxh3_64(&present), present);
        }

        for epoch in BTreeSet::from_iter(held.keys().chain(writes.iter().map(|it| &it.epoch))) {
            let mut changes = Vec::new();
            for write in writes.iter().filter(|it| it.epoch == *epoch) {
                let before =
                    match (write.before, held.get(epoch).and_then(|it| it.1.get(&write.file))) {
                        (Some(stamp), _) => version(timeline, stamp, &texts)?,
                        (None, Some((bytes, mode))) => timeline.keep(bytes, *mode)?,
                        (None, None) => Version::Missing,
                    };
                let change = Change {
                    path: write.file.clone(),
                    before,
                    after: version(timeline, write.after, &texts)?,
                    author: if write.shared { Author::Other } else { Author::Named },
                    new_folders: write.new_folders,
                    ..Change::default()
                };
                changes.push((write.authors.last().copied().unwrap_or_default(), change));
            }
            if let Some((checkpoint, _)) = held.get(epoch) {
                let is_own = |_: &mut _| is_backup(&checkpoint.reference);
                let own = changes.extract_if(.., is_own).map(|it| it.1).collect();
                save(timeline, (*checkpoint).clone(), own)?;
            }
            for edits in changes.chunk_by(|one, other| one.0 == other.0) {
                let session = edits.first().map(|it| it.0).unwrap_or_default();
                let edits = edits.iter().map(|it| it.1.clone()).collect();
                timeline.record(
                    "the agent's edits before tg was updated",
                    session,
                    false,
                    edits,
                )?;
            }
        }
        Ok(())
    }
}

fn version(timeline: &Timeline, stamp: Stamp, texts: &Texts) -> Result<Version> {
    let (hash, mode) = match stamp {
        Stamp::Missing => return Ok(Version::Missing),
        Stamp::Opaque(hash) => return Ok(Version::Unkept(Gap::Large, hash)),
        Stamp::File(hash, mode) => (hash, Some(mode)),
        Stamp::Link(hash) => (hash, None),
    };
    let kept = texts.get(&hash).map(|bytes| timeline.keep(bytes, mode)).transpose()?;
    Ok(kept.unwrap_or(Version::Unkept(Gap::Failed, hash)))
}

fn save(timeline: &Timeline, checkpoint: Checkpoint, changes: Vec<Change>) -> Result<()> {
    let number = timeline.record("tg breaker rollback", SessionKey::UNKNOWN, true, changes)?;
    let is_backup = is_backup(&checkpoint.reference);
    Ok(timeline.save_mark(&Mark { checkpoint, number, is_backup, passed: Vec::new() })?)
}

/// A ref whose state is lost. What followed a backup is not known, so it counts from what is there now.
fn import_stray(timeline: &Timeline, (reference, commit): (&String, &String)) -> Result<()> {
    let mut changes = Vec::new();
    if is_backup(reference) {
        for (path, (bytes, mode)) in timeline.stored_files(commit, None)? {
            let (before, after) = (timeline.keep(&bytes, mode)?, timeline.version_of(&path)?);
            changes.push(Change { path, before, after, ..Change::default() });
        }
    }
    let (created_at, tree) = timeline.about_commit(commit)?;
    let checkpoint = Checkpoint {
        id: tg_base::paths::name(reference).to_owned(),
        reference: reference.clone(),
        commit: commit.clone(),
        label: "found in the repository".to_owned(),
        created_at,
        tree,
        ..Checkpoint::default()
    };
    save(timeline, checkpoint, changes)
}
