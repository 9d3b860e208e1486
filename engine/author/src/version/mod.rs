//! A policy as some files, a folder or a git revision have it.
//!
//! A tree holds one policy for each directory with files of its own, and those are its scopes.
//! Every file is taken at its word, and variables such as `TG_MODE` have no say.

mod error;
mod git;

use std::collections::BTreeSet;
use std::path::Path;

use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_guard::Revision;
use tg_policy::layers::{FOLDER, Home, POLICY_FILES, Tier, is_policy_name};
use tg_policy::{Library, Stack};

pub use self::error::Error;
use crate::{Setup, Subject};

/// The variables that say where the user's files are.
const PLACES: [&str; 5] = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_"];

/// `machine`, less the variables that tune a policy or describe a session.
pub fn untuned(machine: &Machine) -> Machine {
    let places = machine
        .variables()
        .filter(|(name, _)| *name == "PATH" || PLACES.iter().any(|place| name.starts_with(place)));
    Machine::new(places.map(|(name, value)| (name.to_owned(), value.to_owned())))
}

/// One side of a comparison.
pub struct Version {
    /// What the user called it.
    pub name: String,
    /// The file or directory that was named, or the top of the repository.
    pub(crate) path: String,
    /// The top of the repository that holds it, or else its own directory.
    pub top: String,
    /// The directories at or below `path` that have a policy, relative to it.
    pub(crate) scopes: BTreeSet<String>,
    revision: Option<Revision>,
    /// The files that git does not ignore, if the ignored local ones are to be left out.
    shared: Option<Vec<String>>,
}

/// The policy of one scope of a version.
pub struct Loaded {
    /// Its layers, named by their paths in the working tree, and what they compile to.
    pub subject: Subject,
    /// The mistakes for which part of it is not in force.
    pub errors: Vec<String>,
}

impl Loaded {
    /// The same, unless it has a mistake, for which it is blamed as the `role`.
    pub(crate) fn sound(self, role: &'static str) -> Result<Self, Error> {
        match self.errors.first() {
            Some(error) => Err(Error::Mistake(role, error.clone())),
            None => Ok(self),
        }
    }
}

/// The policies of `old` and `new` that govern the working directory, on top of the machine's own.
pub fn in_force(old: &Version, new: &Version, setup: Setup<'_>) -> Result<[Loaded; 2], Error> {
    // A home that is being compared must not also lie beneath both sides.
    let mut below = Home::of_machine(setup.machine);
    below.retain(|home| {
        [old, new].iter().all(|side| paths::below(&side.path, &home.path).is_none())
    });
    let load = |side: &Version| side.load(side.scope_of(setup.directory), &below, setup);
    Ok([load(old)?, load(new)?.sound("candidate")?])
}

impl Version {
    /// The file, folder, `REVISION` or `REVISION:PATH` that `name` means in `cwd`.
    pub fn named(name: &str, cwd: &str) -> Result<Self, Error> {
        let path = paths::join(cwd, &paths::portable(name));
        if !name.is_empty() && Path::new(&path).exists() {
            let real = tg_base::links::check(&path)
                .and_then(|()| std::fs::canonicalize(&path))
                .map_err(|cause| Error::Unresolved(name.to_owned(), cause))?;
            let real = paths::portable(&real.to_string_lossy());
            // A linked file keeps its own place, which is where its patterns start.
            let path = if Path::new(&path).is_dir() { real } else { path };
            return Ok(Self::on_disk(name, path));
        }
        let unknown = || Error::Unknown(name.to_owned());
        let top = git::top(cwd).ok_or_else(unknown)?;
        let (commit, inside) = name.split_once(':').unwrap_or((name, ""));
        let revision = Revision::open(&top, commit, None).ok_or_else(unknown)?;
        let is_from_here = inside.starts_with("./") || inside.starts_with("../");
        let path = paths::join(if is_from_here { cwd } else { &top }, inside);
        if !inside.is_empty() && !revision.has(&path) {
            return Err(Error::NotInRevision(commit.to_owned(), inside.to_owned()));
        }
        let (name, scopes) = (name.to_owned(), scopes(&path, &revision.files));
        Ok(Self { name, path, top, scopes, revision: Some(revision), shared: None })
    }

    /// The working tree of the repository that holds `cwd`, or else `cwd` itself.
    pub fn working_tree(cwd: &str) -> Self {
        Self::on_disk("the working tree", git::top(cwd).unwrap_or_else(|| cwd.to_owned()))
    }

    /// The working tree's counterpart of `self`, less the local files that git ignores.
    pub fn as_it_is_now(&self, cwd: &str) -> Self {
        if self.revision.is_none() {
            return Self::working_tree(cwd);
        }
        let mut now = Self::on_disk("the working tree", self.path.clone());
        now.shared = git::working_files(&self.top);
        now
    }

    fn on_disk(name: &str, path: String) -> Self {
        let is_folder = Path::new(&path).is_dir();
        let directory = if is_folder { &path } else { paths::parent(&path).unwrap_or(&path) };
        let files = is_folder.then(|| git::working_files(&path)).flatten();
        let files = files.filter(|files| !files.is_empty()).unwrap_or_else(|| walk(&path, 0));
        let own = if paths::name(directory) == FOLDER { paths::parent(directory) } else { None };
        let top = git::top(directory).unwrap_or_else(|| own.unwrap_or(directory).to_owned());
        let scopes = scopes(&path, &files);
        Self { name: name.to_owned(), path, top, scopes, revision: None, shared: None }
    }

    /// The scope that governs `directory`, or the top one if that lies elsewhere.
    fn scope_of(&self, directory: &str) -> &str {
        let governs =
            |scope: &&String| paths::below(directory, &paths::join(&self.path, scope)).is_some();
        self.scopes.iter().rfind(governs).map_or("", String::as_str)
    }

    /// The policy of `scope`, on top of the built-in packs and the homes `below`.
    pub(crate) fn load(
        &self,
        scope: &str,
        below: &[Home],
        setup: Setup<'_>,
    ) -> Result<Loaded, Error> {
        let Setup { builtin, machine, .. } = setup;
        let load = |place: &dyn Fn(&str) -> String| {
            let library = Library::new(builtin, untuned(machine));
            let mut homes = homes(&place(&self.top), &place(&self.path), scope, &library);
            if self.is_loose_folder(&homes, &place(&self.path)) {
                homes.extend(loose_files(&place(&self.path)));
            }
            let homes: Vec<_> = below.iter().cloned().chain(homes).collect();
            Stack::load(builtin.files, library.machine(), &homes)
        };
        let mut stack = match &self.revision {
            Some(revision) => revision.stack(&self.path, load)?,
            None => load(&str::to_owned),
        };
        if let Some(cause) = stack.unavailable.first() {
            return Err(Error::Unavailable(self.name.clone(), cause.clone()));
        }
        self.leave_out_local_files(&mut stack);
        let subject = Subject::new(stack, builtin);
        let Subject { stack, order, .. } = &subject;
        let serious = subject
            .problems()
            .iter()
            .filter(|problem| problem.code.breaks_file() && order.contains(&problem.origin.layer));
        let errors = serious.map(|problem| {
            let line = stack.layers.get(problem.origin.layer).map(|layer| {
                let line = tg_base::text::line_of(layer.text.as_bytes(), stack.span(problem).start);
                format!("{}:{line}", paths::below(&layer.name, &self.top).unwrap_or(&layer.name))
            });
            printable(&format!("{}: {}", line.unwrap_or_default(), problem.message))
        });
        Ok(Loaded { errors: errors.collect(), subject })
    }

    /// Whether it is a folder that stands for every policy file in it, as it would in `extends`.
    fn is_loose_folder(&self, homes: &[Home], path: &str) -> bool {
        self.scopes.len() == 1
            && git::top(&self.path).is_none_or(|top| top != self.path)
            && homes.iter().all(|home| paths::below(&home.path, path).is_none())
    }

    fn leave_out_local_files(&self, stack: &mut Stack) {
        let ([_, local], Some(shared)) = (POLICY_FILES, &self.shared) else { return };
        let Stack { layers, tops, .. } = stack;
        tops.retain(|top| {
            layers.get(*top).is_some_and(|layer| {
                layer.tier != Tier::Project
                    || !local.contains(&paths::name(&layer.name))
                    || shared.contains(&layer.name)
            })
        });
    }
}

/// The homes of `scope` below `path`, earliest first.
fn homes(top: &str, path: &str, scope: &str, library: &Library) -> Vec<Home> {
    let down_to = |directory: &str| {
        let mut homes = library.project_homes(directory);
        homes.retain(|home| paths::below(&home.path, top).is_some());
        homes
    };
    if paths::name(path) == FOLDER {
        return down_to(paths::parent(path).unwrap_or(path));
    }
    if Path::new(path).is_file() {
        let file = Home::file(Tier::Project, path.to_owned());
        let above = file.base.as_deref().and_then(paths::parent).map(down_to);
        return above.into_iter().flatten().chain([file]).collect();
    }
    let mut homes = down_to(&paths::join(path, scope));
    // A repository that others extend has its policy at its top.
    let [names, _] = POLICY_FILES;
    let files = names.iter().map(|name| paths::join(path, name));
    let files = files.filter(|file| scope.is_empty() && Path::new(file).is_file());
    homes.extend(files.map(|file| Home::file(Tier::Project, file)));
    homes
}

fn loose_files(folder: &str) -> impl Iterator<Item = Home> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.map(|entry| paths::join(folder, &entry.file_name().to_string_lossy()));
    let files: BTreeSet<_> = files.filter(|file| is_policy_name(file)).collect();
    files.into_iter().map(|file| Home::file(Tier::Project, file))
}

fn scopes(path: &str, files: &[String]) -> BTreeSet<String> {
    let folder = format!("/{FOLDER}/");
    let owners = files.iter().filter_map(|file| Some(file.split_once(&folder)?.0));
    let below = owners.filter_map(|owner| paths::below(owner, path));
    below.chain([""]).map(str::to_owned).collect()
}

/// The files below `directory`, where git cannot list them. Links are not followed.
fn walk(directory: &str, depth: usize) -> Vec<String> {
    const MAX_DEPTH: usize = 6;
    let mut files = Vec::new();
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = paths::join(directory, &entry.file_name().to_string_lossy());
        let is_hidden = paths::name(&path).starts_with('.') && paths::name(&path) != FOLDER;
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend((paths::name(directory) == FOLDER).then_some(path));
        } else if depth < MAX_DEPTH && !is_hidden {
            files.extend(walk(&path, depth + 1));
        }
    }
    files
}
