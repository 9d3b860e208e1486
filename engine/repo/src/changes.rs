//! What differs from `HEAD`, as `git status` tells it.
//!
//! Git would enter a submodule with that submodule's [filters](crate::filters) still on, so it is
//! kept out and each submodule is asked in the same way in turn.

use std::collections::BTreeMap;
use std::fs;
use std::time::Instant;

use crate::file::{self, join};
use crate::{Repo, git};

/// A path that differs from `HEAD`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Relative to the root. A nested repository or a submodule is one entry.
    pub path: String,
    /// Whether the index differs from `HEAD`, as it does in a conflict.
    pub staged: bool,
    /// How the working tree differs from the index.
    pub worktree: Worktree,
}

/// How a path in the working tree differs from the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worktree {
    /// It is as staged.
    Unchanged,
    /// Its content, type or mode differs.
    Modified,
    /// It is gone.
    Deleted,
    /// It is neither in the index nor ignored.
    Untracked,
}

type ByPath = BTreeMap<String, Change>;

impl Repo {
    /// What differs from `HEAD` at or below the path, in path order. A path inside a nested
    /// repository or a submodule is answered by that repository.
    pub fn changes(&self, relative: &str, deadline: Instant) -> Option<Vec<Change>> {
        let relative = relative.trim_matches('/');
        if let Some(known) = self.changes.lock().ok()?.get(relative) {
            return Some(known.clone());
        }
        let holder = file::leading_directories(relative)
            .find_map(|directory| Some((directory, self.nested(directory)?)));
        let changes = match holder {
            Some((directory, nested)) => {
                let inside = nested.changes(file::below(directory, relative)?, deadline)?;
                let lift =
                    |change: Change| Change { path: join(directory, &change.path), ..change };
                inside.into_iter().map(lift).collect()
            }
            None => self.status(relative, deadline)?,
        };
        self.changes.lock().ok()?.insert(relative.to_owned(), changes.clone());
        Some(changes)
    }

    fn status(&self, relative: &str, deadline: Instant) -> Option<Vec<Change>> {
        let mut arguments =
            vec!["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        arguments.extend(["--ignore-submodules=dirty", "--", git::pathspec(relative)]);
        let mut changes = parse(&self.ask(&arguments, deadline)?)?;
        for path in self.submodules(relative, deadline)? {
            if let Some(submodule) = self.nested(&path)
                && !submodule.changes("", deadline)?.is_empty()
            {
                change_at(&mut changes, &path).worktree = Worktree::Modified;
            }
        }
        Some(changes.into_values().collect())
    }

    fn nested(&self, relative: &str) -> Option<Repo> {
        let root = join(&self.root, relative);
        fs::symlink_metadata(&root).ok()?.is_dir().then(|| Repo::at(&root, &self.user))?
    }
}

fn parse(output: &[u8]) -> Option<ByPath> {
    let mut changes = ByPath::new();
    for record in git::records(output) {
        let [index, worktree, b' ', path @ ..] = record else { return None };
        // A file removed from the index alone is listed twice: as deleted and as untracked.
        let change = change_at(&mut changes, String::from_utf8_lossy(path).trim_end_matches('/'));
        change.staged |= !matches!(index, b' ' | b'?');
        change.worktree = match (index, worktree) {
            (_, b' ') => change.worktree,
            (_, b'?') => Worktree::Untracked,
            // "Deleted by them" is a conflict that leaves our file in place.
            (b'U', b'D') => Worktree::Modified,
            (_, b'D') => Worktree::Deleted,
            _ => Worktree::Modified,
        };
    }
    Some(changes)
}

fn change_at<'a>(changes: &'a mut ByPath, path: &str) -> &'a mut Change {
    let unchanged = Change { path: path.to_owned(), staged: false, worktree: Worktree::Unchanged };
    changes.entry(path.to_owned()).or_insert(unchanged)
}
