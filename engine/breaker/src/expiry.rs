//! Deleting projects' state, together with the git refs that only that state knows of.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use tg_base::{Machine, file};
use tg_repo::Repo;
use tg_snapshot::checkpoint::{self, NAMESPACE};
use tg_snapshot::git::Git;

use crate::state::State;
use crate::store::Store;

const PROJECT_KEPT: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// How long git may take over one project's refs, when nobody is in a hurry.
const PATIENCE: Duration = Duration::from_secs(30);

/// Deletes the projects that nobody has used for long. Most of the time until `deadline` is left to
/// the caller, so some may stay for the next day. A backup may be the only copy of some work, and stays.
pub(crate) fn forget_idle_projects(machine: &Machine, deadline: Instant) {
    let last_start = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 4;
    let idle = Store::all(machine).filter(|it| file::age(&it.folder) > Some(PROJECT_KEPT));
    for store in idle.take_while(|_| Instant::now() < last_start) {
        delete_refs(&store, machine, deadline, |state| state.backups.clear());
        _ = fs::remove_dir_all(store.folder);
    }
}

/// Deletes every project's checkpoints and backups, before the state directory goes.
pub fn delete_all_refs(machine: &Machine) {
    for store in Store::all(machine) {
        delete_refs(&store, machine, Instant::now() + PATIENCE, |_| {});
    }
}

/// Deletes the refs that `spare` leaves in the state.
fn delete_refs(store: &Store, machine: &Machine, deadline: Instant, spare: fn(&mut State)) {
    if let Ok(Some(mut state)) = store.load()
        && let Some(repo) = repository_at(&state.root, machine)
    {
        spare(&mut state);
        let git = Git { repo: &repo, scratch: &store.scratch(), deadline };
        checkpoint::delete(git, state.references());
    }
}

/// The repository whose top is `root`.
pub(crate) fn repository_at(root: &str, machine: &Machine) -> Option<Repo> {
    let repo = Repo::discover(root, machine.home().as_deref(), machine.variable("XDG_CONFIG_HOME"));
    repo.filter(|repo| repo.root() == root)
}

/// Our refs in `repo` whose state was damaged or deleted.
pub(crate) fn stray_refs(repo: &Repo, machine: &Machine) -> Vec<String> {
    let listed =
        repo.git().run(&["for-each-ref", "--format=%(refname)", NAMESPACE]).unwrap_or_default();
    let states = Vec::from_iter(Store::all(machine).filter_map(|store| store.load().ok()?));
    let known: HashSet<_> = states.iter().flat_map(|state| state.references()).collect();
    let listed = String::from_utf8_lossy(&listed);
    listed.lines().filter(|name| !known.contains(name)).map(str::to_owned).collect()
}
