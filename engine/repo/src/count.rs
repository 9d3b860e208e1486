//! Counts files, doing no more work than the caller's threshold needs.

use std::fs;

use crate::Repo;
use crate::file::{self, join};

/// How many directories may be opened beyond one for each file wanted.
const SPARE_DIRECTORIES: u64 = 5_000;
/// How many ignored entries may be passed over.
const MAX_IGNORED: u64 = 50_000;

/// The number of files at or below `path`, up to `enough`.
///
/// A symbolic link counts as one file and is not followed. `.git` entries below `path` are
/// skipped, and so is whatever `skip_ignored_in` ignores. `None` means that the count fell short
/// of `enough` while part of the tree was unreadable or past the limits.
pub fn count_files(path: &str, enough: u64, skip_ignored_in: Option<&Repo>) -> Option<u64> {
    let is_dir = match fs::symlink_metadata(path) {
        Ok(metadata) => metadata.is_dir(),
        Err(error) => return file::is_absent(&error).then_some(0),
    };
    let is_ignored = |repo: &Repo| {
        file::below(repo.root(), path).is_some_and(|relative| repo.is_ignored(relative, is_dir))
    };
    if enough == 0 || skip_ignored_in.is_some_and(is_ignored) {
        return Some(0);
    }
    if is_dir { walk(path, enough, skip_ignored_in) } else { Some(1) }
}

/// Goes depth first with each directory left open, so that none is read further than needed.
fn walk(path: &str, enough: u64, skip_ignored_in: Option<&Repo>) -> Option<u64> {
    let mut open = vec![(path.to_owned(), fs::read_dir(path).ok()?)];
    let mut directories_left = enough.saturating_add(SPARE_DIRECTORIES);
    let mut ignored_left = MAX_IGNORED;
    let mut files = 0;
    let mut is_complete = true;
    while let Some((directory, entries)) = open.last_mut() {
        let Some(entry) = entries.next() else {
            open.pop();
            continue;
        };
        let entry = entry.ok()?;
        let name = entry.file_name();
        if name == ".git" {
            continue;
        }
        let is_dir = entry.file_type().ok()?.is_dir();
        let path = join(directory, &name.to_string_lossy());
        let is_ignored = |repo: &Repo| {
            file::below(repo.root(), &path)
                .is_some_and(|relative| !relative.is_empty() && repo.excludes(relative, is_dir))
        };
        if skip_ignored_in.is_some_and(is_ignored) {
            ignored_left = ignored_left.checked_sub(1)?;
        } else if is_dir {
            directories_left = directories_left.checked_sub(1)?;
            match fs::read_dir(entry.path()) {
                Ok(entries) => open.push((path, entries)),
                Err(_) => is_complete = false,
            }
        } else {
            files += 1;
            if files == enough {
                return Some(files);
            }
        }
    }
    is_complete.then_some(files)
}
