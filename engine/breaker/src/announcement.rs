//! A path as it was just before the agent wrote to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tg_repo::Repo;
use tg_snapshot::journal::SessionKey;
use tg_snapshot::stamp::{Stamp, folders_above};

use crate::edit::line_hashes;

/// A directory that holds more is not followed, so what happens in it is not rolled back.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: u64 = 64 << 20;

/// Hashes only, so that it holds no secret.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Announcement {
    /// The file or directory, from the project's root.
    pub path: String,
    /// The hash of the command line that announced the write, if one did.
    pub line: Option<u64>,
    /// The session that announced it, if that is known.
    pub session: Option<SessionKey>,
    /// Each file at or below the path.
    pub files: BTreeMap<String, Stamp>,
    /// The folders there, and the nearest one above.
    pub folders: BTreeSet<String>,
    /// The lines of the file, if the path is one.
    pub lines: Vec<u32>,
}

impl Announcement {
    /// `None` if the path is a directory that holds too much.
    pub fn take(root: &Path, repo: Option<&Repo>, path: &str) -> Option<Self> {
        let mut snapshot = Self { path: path.to_owned(), ..Self::default() };
        let (stamp, bytes) = Stamp::read(&root.join(path));
        if stamp != Stamp::Missing {
            snapshot.files.insert(path.to_owned(), stamp);
            snapshot.lines = line_hashes(&bytes);
        } else if root.join(path).is_dir() {
            snapshot.walk(root, repo)?;
        }
        let above = folders_above(path).find(|folder| root.join(folder).is_dir());
        snapshot.folders.extend(above.map(str::to_owned));
        Some(snapshot)
    }

    fn walk(&mut self, root: &Path, repo: Option<&Repo>) -> Option<()> {
        let (mut queue, mut files, mut bytes) = (vec![self.path.clone()], Vec::new(), 0);
        while let Some(folder) = queue.pop() {
            for entry in fs::read_dir(root.join(&folder)).ok()? {
                let entry = entry.ok()?;
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = format!("{folder}/{name}").trim_start_matches('/').to_owned();
                let is_folder = entry.file_type().ok()?.is_dir();
                if name == ".git" || repo.is_some_and(|repo| repo.is_ignored(&path, is_folder)) {
                    continue;
                }
                bytes += entry.metadata().ok()?.len();
                if is_folder { &mut queue } else { &mut files }.push(path);
                if files.len() + queue.len() + self.folders.len() > MAX_ENTRIES || bytes > MAX_BYTES
                {
                    return None;
                }
            }
            self.folders.insert(folder);
        }
        self.files = files.into_iter().map(|it| (it.clone(), Stamp::of(&root.join(it)))).collect();
        Some(())
    }

    pub fn stamp(&self, file: &str) -> Stamp {
        self.files.get(file).copied().unwrap_or(Stamp::Missing)
    }

    /// How many of the folders above `file` were not there.
    pub fn new_folders(&self, file: &str) -> usize {
        folders_above(file).take_while(|folder| !self.folders.contains(*folder)).count()
    }
}
