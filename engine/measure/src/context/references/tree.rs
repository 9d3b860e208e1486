//! The project's files by name, listed once and only if something is missing.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::fs;

use tg_base::paths;
use tg_repo::Repo;

use crate::context::Workspace;

/// The walk is breadth first, so past this only the deepest files are missed.
const MAX_ENTRIES: usize = 500_000;

pub struct Tree {
    pub root: String,
    repo: Option<Repo>,
    generated: Vec<String>,
    /// The paths that have each name, up to its first dot.
    by_stem: OnceCell<BTreeMap<String, Vec<String>>>,
}

impl Tree {
    /// The project of `base`, without the folders named in `generated`.
    pub fn new(base: &Workspace, generated: Vec<String>) -> Self {
        let repo = Repo::discover(&base.root, base.user.as_deref(), None);
        Self { root: base.root.clone(), repo, generated, by_stem: OnceCell::new() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.by_stem().values().flatten()
    }

    /// A path that ends with `relative`, perhaps with an extension added, as a module is named.
    pub fn ending_with(&self, relative: &str) -> Option<&String> {
        let wanted = format!("/{relative}");
        self.by_stem().get(stem(relative))?.iter().find(|path| {
            path.ends_with(&wanted)
                || path.rsplit_once('.').is_some_and(|(module, _)| module.ends_with(&wanted))
        })
    }

    /// Whether a clone would lack `path` until something builds, installs or configures it.
    pub fn is_generated(&self, path: &str) -> bool {
        let Some(relative) = paths::below(path, &self.root) else { return false };
        let is_ignored =
            |repo: &Repo| repo.is_ignored(relative, false) || repo.is_ignored(relative, true);
        relative.split('/').any(|name| self.generated.iter().any(|it| it == name))
            || self.repo.as_ref().is_some_and(is_ignored)
    }

    fn by_stem(&self) -> &BTreeMap<String, Vec<String>> {
        self.by_stem.get_or_init(|| {
            let (mut found, mut count) = (BTreeMap::<_, Vec<_>>::new(), 0);
            let mut folders = VecDeque::from([self.root.clone()]);
            while let Some(folder) = folders.pop_front().filter(|_| count < MAX_ENTRIES) {
                let mut entries =
                    Vec::from_iter(fs::read_dir(&folder).into_iter().flatten().flatten());
                entries.sort_by_cached_key(fs::DirEntry::file_name);
                for entry in entries {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    let path = paths::join(&folder, &name);
                    if entry.file_type().is_ok_and(|it| it.is_dir())
                        && !self.generated.contains(&name)
                    {
                        folders.push_back(path.clone());
                    }
                    found.entry(stem(&name).to_owned()).or_default().push(path);
                    count += 1;
                }
            }
            found
        })
    }
}

fn stem(path: &str) -> &str {
    paths::name(path).split('.').next().unwrap_or_default()
}
