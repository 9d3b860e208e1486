//! The locks that a checkout lacks because it is older than they are.
//!
//! A policy lives in the working tree, so an old branch brings its old policy with it. The default
//! branch, as last fetched, says what it should be.

use std::fmt;
use std::time::{Duration, Instant};

use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::compiled::{About, Candidate, Key};
use tg_policy::layers::FOLDER;
use tg_policy::merge::Merged;
use tg_policy::{Builtin, Library, Mode, Policy, Stack};
use tg_repo::Repo;

use crate::revision::Revision;

/// The call that is waiting has its own use for git, and a harness does not wait long.
const GIT_TIME: Duration = Duration::from_millis(1500);
const MAX_NAMED: usize = 5;

/// What the default branch locks, and a checkout does not.
pub struct ShedLocks {
    /// That branch, such as `origin/main`.
    pub branch: String,
    /// The rules' ids. Where that branch pins a policy that this machine lacks, it stands for them.
    pub locks: Vec<String>,
}

impl ShedLocks {
    /// Those that `policy`, which is in force in `directory`, lacks. A checkout that holds all of
    /// the default branch lacks none, since any change to a lock is then its own.
    pub fn find(
        policy: &Policy,
        directory: &str,
        builtin: Builtin,
        machine: &Machine,
    ) -> Option<Self> {
        let directory = paths::of(&std::fs::canonicalize(directory).ok()?);
        let (home, config) = (machine.home(), machine.variable("XDG_CONFIG_HOME"));
        let repo = Repo::discover(&directory, home.as_deref(), config)?;
        let folders = Vec::from_iter(paths::ancestors(&directory).filter_map(|above| {
            Some(paths::below(&paths::child(above, FOLDER), repo.root())?.to_owned())
        }));
        let deadline = Instant::now() + GIT_TIME;
        repo.main_lines().into_iter().find_map(|line| {
            if !repo.holds_any(&line, &folders, deadline)? || repo.has_merged(&line, deadline)? {
                return None;
            }
            let revision = Revision::open(repo.root(), &line, Some(deadline))?;
            let load = |place: &dyn Fn(&str) -> String| {
                let library = Library::new(builtin, machine.clone());
                let mut homes = library.project_homes(&place(&directory));
                homes.retain(|home| paths::below(&home.path, &place(repo.root())).is_some());
                Stack::load(builtin.files, machine, &homes)
            };
            let locks = missing(&revision.stack(repo.root(), load).ok()?, policy);
            let branch = printable(line.splitn(3, '/').last()?);
            (!locks.is_empty()).then_some(Self { branch, locks })
        })
    }

    /// What brings them back.
    pub fn cure(&self) -> String {
        format!("Merge {} or rebase onto it, then run `tg policy update --locked`.", self.branch)
    }
}

impl fmt::Display for ShedLocks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut named = self.locks.get(..MAX_NAMED).unwrap_or(&self.locks).join(", ");
        if self.locks.len() > MAX_NAMED {
            named += &format!(" and {} more", self.locks.len() - MAX_NAMED);
        }
        write!(formatter, "This checkout is behind {}, and lacks its locks: {named}.", self.branch)
    }
}

/// What `wanted` locks and `policy` does not.
fn missing(wanted: &Stack, policy: &Policy) -> Vec<String> {
    let is_locked = |id: &str| {
        let versions = policy.find::<Vec<Candidate>>(Key::Rule(id)).unwrap_or_default();
        versions.iter().filter_map(|it| policy.get::<About>(it.about)).any(|it| it.is_locked)
    };
    let merged = Merged::new(wanted, &wanted.expand(wanted.tops.clone()));
    let rules = merged.rules.iter().filter(|(id, rule)| {
        merged.lock_of(rule).is_some() && merged.mode(rule) != Mode::Off && !is_locked(id)
    });
    // If this checkout's own source is missing too, every call already says so.
    let is_unseen = !wanted.unavailable.is_empty() && policy.root().unavailable.is_empty();
    let unseen = is_unseen.then(|| "any in a pinned policy that is not fetched yet".to_owned());
    rules.map(|(id, _)| printable(id)).chain(unseen).collect()
}
