//! Deleting projects' state.

use std::time::Duration;

use tg_base::{Machine, file};
use tg_repo::Repo;

use crate::store::Store;

const PROJECT_KEPT: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// Deletes the state of the projects that nobody has used for long. Their backups are not in it.
pub(crate) fn forget_idle_projects(machine: &Machine) {
    let idle = Store::all(machine).filter(|it| file::age(&it.folder) > Some(PROJECT_KEPT));
    idle.for_each(|store| _ = std::fs::remove_dir_all(store.folder));
}

/// The refs of release 0.1 that are still in some project, each after its root. Unless this is a
/// `dry_run`, they are deleted.
pub fn purge_older_refs(machine: &Machine, dry_run: bool) -> Vec<(String, String)> {
    let mut purged = Vec::new();
    for state in Store::all(machine).filter_map(|store| store.load().ok()?) {
        let Some(repo) = repository_at(&state.root, machine) else { continue };
        for name in state.older.pending().map(|it| &it.reference) {
            if dry_run || repo.git().run(&["update-ref", "-d", name]).is_ok() {
                purged.push((state.root.clone(), name.clone()));
            }
        }
    }
    purged
}

/// The repository whose top is `root`.
pub(crate) fn repository_at(root: &str, machine: &Machine) -> Option<Repo> {
    let repo = Repo::discover(root, machine.home().as_deref(), machine.variable("XDG_CONFIG_HOME"));
    repo.filter(|repo| repo.root() == root)
}
