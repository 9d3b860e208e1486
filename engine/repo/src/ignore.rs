//! Git's ignore rules. Only the ignore files on the way to a path are read, each of them once.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use gix_ignore::glob::Pattern;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::wildmatch::Mode;

use crate::Repo;
use crate::file::{self, Links, join, leading_directories};

#[derive(Default)]
pub struct Cache {
    /// `core.excludesFile`, then `info/exclude`.
    general: OnceLock<Vec<Pattern>>,
    by_directory: Mutex<HashMap<String, Vec<Pattern>>>,
    case: OnceLock<Case>,
}

impl Repo {
    /// Whether the ignore rules cover the path, which need not exist. The index is not consulted,
    /// so this also holds for a file that was added by force.
    pub fn is_ignored(&self, relative: &str, is_dir: bool) -> bool {
        let relative = relative.trim_matches('/');
        // Nothing can be brought back from under an ignored directory.
        !relative.is_empty()
            && (leading_directories(relative).any(|directory| self.excludes(directory, true))
                || self.excludes(relative, is_dir))
    }

    /// The verdict on a path whose parents are known not to be ignored.
    pub(crate) fn excludes(&self, relative: &str, is_dir: bool) -> bool {
        let cache = &self.ignores;
        let case = *cache.case.get_or_init(|| {
            if self.settings().is_true("core.ignoreCase") { Case::Fold } else { Case::Sensitive }
        });
        let mut by_directory = cache.by_directory.lock().unwrap_or_else(PoisonError::into_inner);
        let nearest = leading_directories(relative).rev().chain([""]).find_map(|directory| {
            let patterns = by_directory.entry(directory.to_owned()).or_insert_with(|| {
                read(&join(&join(&self.root, directory), ".gitignore"), Links::Refuse)
            });
            verdict(patterns, file::below(directory, relative)?, is_dir, case)
        });
        nearest.or_else(|| verdict(self.general_patterns(), relative, is_dir, case)) == Some(true)
    }

    fn general_patterns(&self) -> &[Pattern] {
        self.ignores.general.get_or_init(|| {
            let personal = match self.settings().get("core.excludesFile") {
                Some(path) => self.user.resolve(&self.root, path),
                None => self.user.config_file("git/ignore"),
            };
            let paths = personal.into_iter().chain([self.common_file("info/exclude")]);
            paths.flat_map(|path| read(&path, Links::Follow)).collect()
        })
    }
}

fn read(path: &str, links: Links) -> Vec<Pattern> {
    let bytes = file::read(path, links).unwrap_or_default();
    // Git ends the last line itself, so a carriage return before the end of the file is dropped.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(&bytes);
    gix_ignore::parse(bytes, false).map(|(pattern, ..)| pattern).collect()
}

/// What the last matching pattern says, if any matches.
fn verdict(patterns: &[Pattern], path: &str, is_dir: bool, case: Case) -> Option<bool> {
    let path = path.trim_start_matches('/');
    let name_start = path.rfind('/').map(|slash| slash + 1);
    let mode = Mode::NO_MATCH_SLASH_LITERAL;
    let last = patterns.iter().rfind(|pattern| {
        pattern.matches_repo_relative_path(path.into(), name_start, Some(is_dir), case, mode)
    })?;
    Some(!last.is_negative())
}
