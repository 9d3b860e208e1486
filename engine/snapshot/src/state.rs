//! A project at one moment: what git could not give back, and the paths that a call names.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tg_base::paths::is_absolute;
use tg_policy::Change as How;

use crate::committed::Versions;
use crate::error::Result;
use crate::git::Kind;
use crate::look::Look;
use crate::step::{Head, Intent};
use crate::version::{Gap, Version, covers, folders_above};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub files: Versions,
    /// The named paths below which `files` lacks nothing.
    pub whole: BTreeSet<String>,
    /// What git said, if it was asked.
    pub scan: Option<Scan>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scan {
    pub head: Head,
    pub kinds: BTreeMap<String, Kind>,
    /// The files and folders that are there, and were not looked at.
    pub unseen: BTreeSet<String>,
    pub staged: Versions,
    pub refs: Versions,
    pub stashes: Versions,
}

/// Whether `paths` holds `path` or a folder above it.
pub fn holds(paths: &BTreeSet<String>, path: &str) -> bool {
    let root = (!is_absolute(path)).then_some("");
    [path].into_iter().chain(folders_above(path)).chain(root).any(|it| paths.contains(it))
}

impl Scan {
    /// Whether `path` differs from what is committed.
    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.kinds.get(path).is_some_and(|kind| *kind != Kind::Filtered)
    }
}

impl Look<'_> {
    /// Adds all that git could not give back.
    pub fn scan(&mut self, state: &mut State) -> Result<()> {
        let (timeline, settings) = (self.timeline, &self.timeline.settings);
        let status = timeline.status()?;
        let mut scan = Scan {
            refs: timeline.refs(&status.head)?,
            stashes: timeline.stashes().into_iter().collect(),
            head: status.head,
            staged: status.staged,
            ..Scan::default()
        };
        self.recall();
        let filtered = timeline.filtered()?.into_iter().map(|path| (path, Kind::Filtered));
        for (listed, kind) in status.listed.into_iter().chain(filtered) {
            let (path, is_folder) = (listed.trim_end_matches('/'), listed.ends_with('/'));
            let is_skipped = match kind {
                Kind::Ignored => settings.skipped_if_ignored.has_name_of(path),
                Kind::Untracked => settings.skipped.has_part_of(path),
                Kind::Changed | Kind::Filtered => false,
            };
            // Another repository, or another working tree of this one, has a timeline of its own.
            let paths = match (is_skipped, is_folder) {
                (false, false) => Some(vec![path.to_owned()]),
                (false, true) if kind == Kind::Ignored => {
                    let skipped = Some(&settings.skipped_if_ignored);
                    let (paths, is_all) = self.below(path, skipped, settings.max_ignored_files);
                    (is_all && !paths.iter().any(|it| it.ends_with("/.git"))).then_some(paths)
                }
                _ => None,
            };
            if paths.is_none() {
                let skipped = folders_above(path).filter(|it| settings.skipped.has_name_of(it));
                scan.unseen.insert(skipped.last().unwrap_or(path).to_owned());
            }
            let is_ignored = kind == Kind::Ignored;
            let most =
                if is_ignored { settings.max_ignored_bytes } else { settings.max_file_bytes };
            for path in paths.into_iter().flatten() {
                if !state.files.contains_key(&path) {
                    state.files.insert(path.clone(), self.within(&path, most));
                }
                scan.kinds.entry(path).or_insert(kind);
            }
        }
        self.remember();
        let kept = timeline.keep_staged(scan.staged.values());
        state.scan = Some(scan);
        kept
    }

    /// Adds the paths that `intent` names. It comes before the scan, which might use up the time.
    pub fn add_named_files(&mut self, intent: &Intent, state: &mut State) {
        for named in intent.named.iter().filter(|it| !it.path.is_empty()) {
            let version = self.at(&named.path);
            if version == Version::Missing {
                state.whole.insert(named.path.clone());
                let mut above = folders_above(&named.path).map(|it| (it.to_owned(), self.at(it)));
                let nearest = above.find(|(_, version)| matches!(version, Version::Folder(_)));
                state.files.extend(nearest);
            }
            state.files.insert(named.path.clone(), version);
        }
    }

    /// Adds what is in the folders that `intent` names, as far as the scan does not cover it.
    pub fn add_named_folders(&mut self, intent: &Intent, state: &mut State) {
        let settings = &self.timeline.settings;
        let moves = intent.named.iter().any(|it| it.how == How::Move);
        let mut folders = BTreeSet::new();
        for named in intent.named.iter().filter(|it| !is_by_git(it.how)) {
            let is_folder =
                self.timeline.path(&named.path).symlink_metadata().is_ok_and(|it| it.is_dir());
            if !is_folder || named.how == How::Create && !state.whole.contains(&named.path) {
                continue;
            }
            match state.scan.as_ref().filter(|_| !is_absolute(&named.path)) {
                Some(scan) if !holds(&scan.unseen, &named.path) => {
                    // A formatter leaves alone what git ignores, and `chmod` destroys nothing.
                    if matches!(named.how, How::Edit | How::Permissions) {
                        continue;
                    }
                    let unseen = scan.unseen.iter().filter(|it| covers(&named.path, it));
                    let is_wanted = |it: &&String| !settings.skipped_if_ignored.has_name_of(it);
                    folders.extend(unseen.filter(is_wanted).cloned());
                }
                _ => _ = folders.insert(named.path.clone()),
            }
        }
        for folder in folders {
            // What is moved has to come back whole, or not at all.
            let skipped = (!moves).then_some(&settings.skipped);
            let is_scratch = !moves && self.timeline.is_scratch(&folder);
            let most =
                if is_scratch { settings.max_ignored_files } else { settings.max_named_files };
            let (paths, is_all) = self.below(&folder, skipped, most);
            if is_scratch && !is_all {
                continue;
            }
            for path in paths {
                let version = self.at(&path);
                state.files.insert(path, version);
            }
            if is_all {
                state.whole.insert(folder);
            } else {
                self.gaps.push((folder.clone(), Gap::Crowded));
                state.files.insert(folder, Version::Unkept(Gap::Crowded, 0));
            }
        }
    }
}

/// Whether git makes this kind of change, to the paths that it knows.
fn is_by_git(how: How) -> bool {
    matches!(how, How::Restore | How::Reset | How::Clean)
}
