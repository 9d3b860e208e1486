//! Fetching the git repositories that policies extend, and pinning them.
//!
//! If a source cannot be fetched or has a mistake, its lock stays as it was.

mod fetcher;
mod git;
mod report;
mod store;

use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use tg_base::{Machine, file, links, paths};
use tg_policy::compile::compile;
use tg_policy::layers::lock::{self, Lock, LockError};
use tg_policy::layers::{Fetch, Layer, MAX_FILE_BYTES, Tier};
use tg_policy::{Builtin, Policy, Stack};

use self::fetcher::{Fetcher, Target};
pub use self::git::{FetchError, remote_tags};
pub use self::report::{Change, Report, Row};
use self::store::Readers;
use crate::{FileError, Setup};

/// Why a lock is not written.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("HOME is not set, so no copy can be kept")]
    NoHome,
    #[error("{0} does not fit its policy: run `tg policy update`")]
    Outdated(String),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What the user asks for.
#[derive(Clone, Copy)]
pub struct Options {
    /// Whether exactly what is pinned is fetched, and no lock changes.
    pub locked: bool,
    /// Whether the copies are kept beside the lock.
    pub vendor: bool,
}

/// Updates the locks of the policies in force in the working directory. What goes wrong with one
/// lock is in the report.
pub fn run(options: Options, setup: Setup<'_>) -> Result<Report, Error> {
    let (Setup { machine, directory, .. }, library) = (setup, setup.library());
    let homes = library.project_homes(directory);
    let before = library.stack(&homes);
    let mut targets: Vec<Target> = Vec::new();
    for top in before.tops.iter().filter_map(|top| before.layers.get(*top)) {
        if !top.lock.is_empty() && targets.iter().all(|target| target.path != top.lock) {
            targets.push(target(top, options, machine)?);
        }
    }
    let fetcher = Rc::new(Fetcher::new(targets, before.sources));
    let stack = library.fetched_stack(&homes, &(Rc::clone(&fetcher) as Rc<dyn Fetch>));

    let mut report = Report::default();
    let obstacles = obstacles(&stack, setup.builtin);
    for target in &fetcher.targets {
        let own = obstacles.iter().filter(|(lock, _)| *lock == target.path);
        let problems: Vec<_> = own.map(|(_, problem)| problem.clone()).collect();
        match problems.is_empty().then(|| apply(target, &stack)) {
            None => report.problems.extend(problems),
            Some(Ok(rows)) => report.sources.extend(rows),
            Some(Err(cause)) => report.problems.push(cause.to_string()),
        }
    }

    // This compiles and caches the policy, so that no call has to.
    let library = setup.library();
    let policy = library.policy(&library.project_homes(directory));
    if report.problems.is_empty() {
        report.problems.clone_from(&policy.root().unavailable);
    }
    report.waiting = policy.overview().waiting;
    report.check_ignored(setup);
    Ok(report)
}

fn target(top: &Layer, options: Options, machine: &Machine) -> Result<Target, Error> {
    let path = top.lock.clone();
    let may_read = if top.tier == Tier::Project { links::check(&path) } else { Ok(()) };
    let old = match may_read.and_then(|()| file::read(&path, MAX_FILE_BYTES)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Lock::new(Vec::new())),
        Err(error) => Err(LockError::Damaged(error.to_string())),
        Ok(bytes) => Lock::parse(&bytes),
    };
    let is_managed = top.tier == Tier::Managed;
    // Only the administrator moves a managed pin, but anyone may fetch what it names.
    let is_foreign =
        is_managed && paths::parent(&path).is_none_or(|it| tempfile::tempfile_in(it).is_err());
    let vendored = lock::vendor_folder(&path);
    let is_vendored = options.vendor && top.tier != Tier::User || Path::new(&vendored).is_dir();
    let copies = if is_managed && !is_foreign {
        (vendored, Readers::All)
    } else if is_vendored && !is_foreign {
        (vendored, Readers::Usual)
    } else {
        let folder = lock::state_folder(machine).ok_or(Error::NoHome)?;
        (folder, Readers::Owner)
    };
    let is_frozen = options.locked || is_foreign || old == Err(LockError::Newer);
    Ok(Target { path, old, is_frozen, copies })
}

/// What keeps each lock from being written: a source that failed, or has a mistake.
fn obstacles(stack: &Stack, builtin: Builtin) -> Vec<(&str, String)> {
    let compiled = compile(stack, &builtin.policy());
    let broken = Policy::new(compiled.image).overview().layers;
    let obstacles =
        compiled.problems.iter().filter(|it| it.code.breaks_file()).filter_map(|problem| {
            let layer = stack.layers.get(problem.origin.layer)?;
            let is_broken = broken.iter().all(|known| known.name != layer.name || known.broken);
            let said = format!("{}: {}", problem.message, problem.help);
            let place = stack.locate(&problem.origin);
            let text = match &layer.repository {
                Some(source) if is_broken => format!("{source}, {}: {said}", paths::name(&place)),
                None if problem.origin.key.starts_with("extends") => format!("{place}: {said}"),
                _ => return None,
            };
            Some((layer.lock.as_str(), text))
        });
    obstacles.collect()
}

fn apply(target: &Target, stack: &Stack) -> Result<Vec<Row>, Error> {
    let Target { path, is_frozen, copies: (folder, readers), .. } = target;
    let old = target.old.clone().unwrap_or_else(|_| Lock::new(Vec::new()));
    let loaded: Vec<_> = stack.sources.iter().filter(|loaded| loaded.lock == *path).collect();
    let mut pins: Vec<_> = loaded.iter().map(|loaded| loaded.pin.clone()).collect();
    let is_mistaken = stack.problems.iter().any(|problem| {
        stack.layers.get(problem.origin.layer).is_some_and(|layer| layer.lock == *path)
    });
    // A mistake may hide a source, whose pin must not be lost for that.
    let unused = old.pins.iter().filter(|pin| loaded.iter().all(|it| it.pin.source != pin.source));
    pins.extend(unused.filter(|_| is_mistaken || *is_frozen).cloned());
    let new = Lock::new(pins);
    if *is_frozen && new != old {
        return Err(Error::Outdated(path.clone()));
    }

    loaded.iter().try_for_each(|loaded| store::write_copy(loaded, folder, *readers))?;
    if new != old {
        let readers = if *readers == Readers::All { Readers::All } else { Readers::Usual };
        store::write_lock(path, &new, readers)?;
        store::prune(&old, &new, &lock::vendor_folder(path));
    } else if !is_frozen && !old.pins.is_empty() {
        // Only a lock that was read is known to be a file, and not a pipe or a link that leads out.
        store::mark_refreshed(path);
    }
    Ok(Row::between(&old, &new, target))
}
