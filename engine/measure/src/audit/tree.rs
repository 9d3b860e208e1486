//! Git's view of the audited folder.

use tg_base::{Machine, paths};
use tg_repo::Repo;

pub(super) struct Tree {
    repo: Repo,
    /// The folder's path in the repository, with a slash after each segment.
    pub prefix: String,
}

impl Tree {
    pub fn new(root: &str, machine: &Machine) -> Self {
        let (home, config) = (machine.home(), machine.variable("XDG_CONFIG_HOME"));
        let repo = Repo::discover(root, home.as_deref(), config);
        let repo = repo.unwrap_or_else(|| Repo::of_ignore_files(root));
        let inside = paths::below(root, repo.root()).filter(|path| !path.is_empty());
        Self { prefix: inside.map(|path| format!("{path}/")).unwrap_or_default(), repo }
    }

    pub fn tracks(&self, path: &str) -> bool {
        self.repo.tracks(&format!("{}{path}", self.prefix)) == Some(true)
    }

    pub fn ignores(&self, folder: &str) -> bool {
        self.repo.is_ignored(&format!("{}{folder}", self.prefix), true)
    }
}
