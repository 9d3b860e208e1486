//! From the paths that a user names to the stacks of layers that are checked.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tg_base::paths;
use tg_policy::layers::{FOLDER, Home, Layer, POLICY_FILES, Tier, is_policy_name};
use tg_policy::{Library, Stack};

use crate::{Setup, Subject};

/// Why a path gives no policy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be found.
    #[error("{path}: {cause}", path = .0.display(), cause = .1)]
    Missing(PathBuf, std::io::Error),
    /// It is a folder without one.
    #[error("{} holds no policy; `tg policy new` writes one", .0.display())]
    NoPolicy(PathBuf),
}

/// The policies at `named`, or with no paths the one in force and every other in the project.
/// Each file is in the focus of one subject only.
pub fn subjects(named: &[impl AsRef<Path>], setup: Setup<'_>) -> Result<Vec<Subject>, Error> {
    let finder = Finder { library: setup.library(), setup };
    let mut subjects = Vec::new();
    if named.is_empty() {
        subjects = finder.in_project();
    }
    for path in named {
        subjects.extend(finder.at(path.as_ref())?);
    }
    let mut seen = HashSet::new();
    for Subject { focus, stack, .. } in &mut subjects {
        let name = |index: &usize| stack.layers.get(*index).map(|layer| layer.name.clone());
        focus.retain(|index| seen.insert(name(index)));
    }
    Ok(subjects)
}

struct Finder<'a> {
    setup: Setup<'a>,
    library: Library,
}

impl Finder<'_> {
    fn in_project(&self) -> Vec<Subject> {
        // Outside a repository nothing bounds a walk, which from a home directory takes minutes.
        let homes = self.library.project_homes(self.setup.directory);
        let repository = self.setup.repository(self.setup.directory);
        let top = repository.map(|it| it.root().to_owned()).or_else(|| homes.last()?.base.clone());
        let owners = top.map(|top| self.owners_below(&top)).unwrap_or_default();
        let others = owners.iter().filter(|it| paths::below(self.setup.directory, it).is_none());
        let directories = [self.setup.directory].into_iter().chain(others.map(String::as_str));
        directories.map(|it| Subject::new(self.stack_in(it), self.setup.builtin)).collect()
    }

    fn at(&self, named: &Path) -> Result<Vec<Subject>, Error> {
        let path = locate(named).map_err(|error| Error::Missing(named.to_owned(), error))?;
        if !named.is_dir() {
            return Ok(vec![self.file(&path)]);
        }
        let owners = match paths::parent(&path) {
            Some(owner) if paths::name(&path) == FOLDER => vec![owner.to_owned()],
            _ => self.owners_below(&path),
        };
        let in_folder =
            |owner: &String| self.part(self.stack_in(owner), &paths::join(owner, FOLDER));
        let mut subjects: Vec<_> = owners.iter().filter_map(in_folder).collect();
        if paths::name(&path) != FOLDER {
            subjects.extend(self.loose_files(&path, owners.is_empty()));
        }
        if subjects.is_empty() {
            return Err(Error::NoPolicy(named.to_owned()));
        }
        Ok(subjects)
    }

    fn file(&self, path: &str) -> Subject {
        let home = Home::file(Tier::Project, path.to_owned());
        let mut homes = Vec::new();
        if let Some(owner) = &home.base {
            if let Some(subject) = self.part(self.stack_in(owner), path) {
                return subject;
            }
            homes = self.library.all_homes(&self.library.project_homes(owner));
            homes.retain(|home| home.tier <= Tier::Project);
        }
        homes.push(home);
        let stack = Stack::load(self.setup.builtin.files, self.setup.machine, &homes);
        self.part(stack.clone(), path).unwrap_or_else(|| Subject::new(stack, self.setup.builtin))
    }

    /// A folder that is meant to be extended: its `policy` file, or else all its files by name.
    fn loose_files(&self, folder: &str, may_be_a_collection: bool) -> Option<Subject> {
        let mut names = names_in(folder, |kind| !kind.is_dir());
        let [main, _] = POLICY_FILES;
        if names.iter().any(|name| main.contains(&name.as_str())) {
            let home = Home { is_file: false, ..Home::file(Tier::Project, folder.to_owned()) };
            let stack = Stack::load(self.setup.builtin.files, self.setup.machine, &[home]);
            return self.part(stack, folder);
        }
        // The TOML and YAML files at the top of a repository belong to other tools.
        if !may_be_a_collection || Path::new(folder).join(".git").exists() {
            return None;
        }
        names.retain(|name| is_policy_name(name));
        let homes: Vec<_> =
            names.iter().map(|name| Home::file(Tier::Project, paths::join(folder, name))).collect();
        self.part(Stack::load(self.setup.builtin.files, self.setup.machine, &homes), folder)
    }

    fn stack_in(&self, directory: &str) -> Stack {
        self.library.stack(&self.library.project_homes(directory))
    }

    /// `stack` up to the layers at or below `path`, with those and what they extend in focus.
    fn part(&self, mut stack: Stack, path: &str) -> Option<Subject> {
        let is_named = |layer: &Layer| paths::below(&layer.name, path).is_some();
        let named: Vec<_> = stack.layers.iter().positions(is_named).collect();
        let brings_one =
            |top: &usize| stack.expand([*top]).iter().any(|layer| named.contains(layer));
        let last = stack.tops.iter().rposition(brings_one)?;
        stack.tops.truncate(last + 1);
        let focus = stack.expand(named);
        let mut subject = Subject::new(stack, self.setup.builtin);
        subject.focus = focus;
        Some(subject)
    }

    /// The directories at or below `top` that have a policy folder, less those that git ignores.
    fn owners_below(&self, top: &str) -> Vec<String> {
        let repository = self.setup.repository(top);
        let is_ignored = |path: &str| {
            repository.as_ref().is_some_and(|repository| {
                let relative = paths::below(path, repository.root());
                relative.is_some_and(|relative| repository.is_ignored(relative, true))
            })
        };
        let (mut owners, mut pending) = (Vec::new(), vec![top.to_owned()]);
        while let Some(directory) = pending.pop() {
            let names = names_in(&directory, fs::FileType::is_dir);
            let names = names.iter().rev().filter(|name| *name != FOLDER && *name != ".git");
            let below = names.map(|name| paths::join(&directory, name));
            pending.extend(below.filter(|path| !is_ignored(path)));
            owners.extend(Some(directory).filter(|it| Path::new(it).join(FOLDER).is_dir()));
        }
        owners
    }
}

/// The absolute form of a path that exists. A policy that is a link counts where the link is.
fn locate(named: &Path) -> std::io::Result<String> {
    fs::metadata(named)?;
    let absolute = std::path::absolute(named)?;
    let owner = absolute.ancestors().find(|it| it.ends_with(FOLDER)).and_then(Path::parent);
    let real = match owner.and_then(|owner| Some((owner, absolute.strip_prefix(owner).ok()?))) {
        Some((owner, rest)) => owner.canonicalize()?.join(rest),
        None => tg_base::links::check(&absolute).and_then(|()| absolute.canonicalize())?,
    };
    Ok(paths::join("/", &paths::portable(&real.to_string_lossy())))
}

/// The sorted names of one kind of entry in a directory. Links are not followed.
fn names_in(directory: &str, is_wanted: fn(&fs::FileType) -> bool) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| entry.file_type().is_ok_and(|kind| is_wanted(&kind)));
    wanted.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
}
