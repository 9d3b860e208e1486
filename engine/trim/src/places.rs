//! Paths as a log gives them to paths in the project, wherever the tool ran.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use tg_base::paths;
use tg_policy::compiled::Role;

use crate::profiles::InUse;

/// How many paths from elsewhere are looked for on disk.
const MAX_LOOKUPS: usize = 200;

#[derive(Default)]
pub(crate) struct Places {
    /// Empty if there is no project to look in.
    root: String,
    /// Where the log says that its tool ran.
    pub stated_root: String,
    looked_up: RefCell<HashMap<String, Option<String>>>,
}

impl Places {
    pub fn new(root: &Path) -> Self {
        Self { root: paths::portable(&root.to_string_lossy()), ..Self::default() }
    }

    /// The project's path for a frame's file, unless it is a dependency's or the runtime's.
    pub fn own(&self, file: &[u8], in_use: &InUse<'_, '_>) -> Option<String> {
        let file = plain(file);
        let path = self.below_a_root(&file).unwrap_or(&file);
        let is_foreign = in_use.find(Role::Foreign, path.as_bytes()).is_some();
        (!is_foreign).then(|| self.shortened(path, in_use))
    }

    /// `path` without the part that depends on where the project is.
    pub fn short(&self, path: &[u8], in_use: &InUse<'_, '_>) -> String {
        let path = plain(path);
        self.shortened(self.below_a_root(&path).unwrap_or(&path), in_use)
    }

    fn below_a_root<'f>(&self, file: &'f str) -> Option<&'f str> {
        let roots = [&self.root, &self.stated_root].into_iter().filter(|root| root.len() > 1);
        // The tool's own root is the nearer one in a monorepo, or under a home directory.
        roots.filter_map(|root| paths::below(file, root)).min_by_key(|rest| rest.len())
    }

    fn shortened(&self, path: &str, in_use: &InUse<'_, '_>) -> String {
        if !is_absolute(path) {
            return path.to_owned();
        }
        let ends = path.match_indices('/').filter_map(|(at, _)| path.get(at + 1..));
        let starts_source = |end: &&str| {
            end.split_once('/').is_some_and(|(top, _)| in_use.source_dirs.contains(&top))
        };
        let guess = || ends.clone().rfind(starts_source).unwrap_or(paths::name(path)).to_owned();
        let mut looked_up = self.looked_up.borrow_mut();
        if !self.root.is_empty() && looked_up.len() < MAX_LOOKUPS && !looked_up.contains_key(path) {
            let found = ends.clone().find(|end| Path::new(&self.root).join(end).is_file());
            looked_up.insert(path.to_owned(), found.map(str::to_owned));
        }
        looked_up.get(path).cloned().flatten().unwrap_or_else(guess)
    }
}

/// A log may come from another system than this one.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

pub(crate) fn plain(file: &[u8]) -> String {
    let file = crate::input::shown(file).replace("\\\\", "/").replace('\\', "/");
    let file = file.strip_prefix("file://").map(|url| url.replace("%20", " ")).unwrap_or(file);
    let drive = file.strip_prefix('/').filter(|rest| is_absolute(rest));
    drive.unwrap_or(&file).trim_start_matches("./").to_owned()
}
