//! The file system and git, as one call sees them. Nothing is looked at twice.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tg_base::{Machine, paths};
use tg_policy::compiled::Roots;
use tg_repo::{Change, Repo};

use crate::call::{Call, Given};
use crate::data::Settings;
use crate::order::Order;
use crate::owners::{self, CodeOwners};
use crate::tally::MarkChange;
use crate::text::{HOLE, has_hole};
use crate::truth::Truth;

/// Harnesses give a hook five seconds at the least. Git gets part of that, for the whole call.
const GIT_TIME: Duration = Duration::from_secs(3);
/// What one call may spend on looking through folders. Listing or sifting a file is one step.
const MAX_LOOKING_STEPS: usize = 600_000;
/// After this many paths it is cheaper to ask git about the whole repository once.
const MAX_NARROW_STATUSES: usize = 2;
/// The largest `package.json` or the like that is read.
pub const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// A kubeconfig holds a certificate for each cluster.
const MAX_SETTINGS_BYTES: u64 = 8 << 20;
/// How much of a file tells its kind.
pub const SAMPLE_BYTES: u64 = 8 << 10;
const MAX_LINKS: usize = 40;
/// No system has a longer path, so a longer one is not looked up.
const MAX_PATH_BYTES: usize = 4096;

/// What is at a path, without following a link there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Missing,
    File(u64),
    Directory,
    Link,
    /// A device, a socket or a pipe, which is never opened.
    Special,
}

/// What has been seen of the file system. Calls may share it while nothing changes there.
#[derive(Default)]
pub struct FileCache {
    entries: RefCell<BTreeMap<String, Entry>>,
    repos: RefCell<BTreeMap<String, Option<Rc<Repo>>>>,
}

pub struct Disk<'m> {
    pub machine: &'m Machine,
    /// The call's working directory, resolved.
    pub cwd: String,
    /// The directory that the session was started in, resolved.
    pub start: String,
    /// How the tests came out of facts that all of the call's actions share.
    pub shared_tests: RefCell<BTreeMap<String, Truth>>,
    /// What the call does to the marks.
    pub mark_changes: RefCell<Vec<(MarkChange, Order)>>,
    /// The network shares that the session works on, under each of their names.
    shares: Vec<String>,
    project: OnceCell<String>,
    home: OnceCell<Option<String>>,
    cache: Rc<FileCache>,
    deadline: OnceCell<Instant>,
    looking_steps: Cell<usize>,
    statuses: Cell<usize>,
    is_example: bool,
    given: Given,
    /// By the path of the file.
    settings: RefCell<BTreeMap<String, Rc<Settings>>>,
    /// By the root of the repository.
    owners: RefCell<BTreeMap<String, Rc<CodeOwners>>>,
}

impl<'m> Disk<'m> {
    pub fn new(machine: &'m Machine, call: &Call, cache: Rc<FileCache>) -> Self {
        let mut disk = Self {
            machine,
            cwd: paths::portable(&call.cwd),
            start: paths::portable(call.project.as_ref().unwrap_or(&call.cwd)),
            shared_tests: RefCell::default(),
            mark_changes: RefCell::default(),
            shares: Vec::new(),
            project: OnceCell::new(),
            home: OnceCell::new(),
            cache,
            deadline: OnceCell::new(),
            looking_steps: Cell::new(0),
            statuses: Cell::new(0),
            is_example: call.is_example,
            given: Given::default(),
            settings: RefCell::default(),
            owners: RefCell::default(),
        };
        disk.note_shares();
        disk.cwd = disk.resolve(&disk.cwd, false);
        disk.start = disk.resolve(&disk.start, false);
        disk.note_shares();
        let mut given = call.given.clone();
        given.files.iter_mut().for_each(|(path, _)| *path = disk.resolve(path, false));
        Self { given, ..disk }
    }

    pub fn is_example(&self) -> bool {
        self.is_example
    }

    /// A variable that the agent inherits, unless it is unset or empty.
    pub fn inherited(&self, name: &str) -> Option<&str> {
        if !self.is_example {
            return self.machine.variable(name);
        }
        let given =
            self.given.variables.iter().find(|(own, value)| own == name && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    fn given_file(&self, path: &str) -> Option<&[u8]> {
        self.given.files.iter().find(|(own, _)| own == path).map(|(_, text)| text.as_bytes())
    }

    fn note_shares(&mut self) {
        let home = cfg!(windows).then(|| self.machine.home()).flatten();
        let own = [&self.cwd, &self.start].into_iter().chain(&home);
        self.shares.extend(own.filter_map(|path| paths::share(path)).map(str::to_lowercase));
    }

    /// The root of the session's repository; without one, the directory of its policy, or its own.
    pub fn project(&self) -> &str {
        self.project.get_or_init(|| {
            let is_project = |directory: &str| {
                paths::parent(directory).is_some() && Some(directory) != self.home()
            };
            let repo = self.repo(&self.start);
            let has_policy = |directory: &&str| {
                self.entry(&paths::join(directory, tg_policy::layers::FOLDER)) == Entry::Directory
            };
            let mut above =
                paths::ancestors(&self.start).take_while(|directory| is_project(directory));
            // A repository of dotfiles in the home directory does not make all of it one project.
            let root = repo.as_ref().map(|repo| repo.root()).filter(|root| is_project(root));
            root.or_else(|| above.find(has_policy)).unwrap_or(&self.start).to_owned()
        })
    }

    pub fn home(&self) -> Option<&str> {
        self.home.get_or_init(|| Some(self.resolve(&self.machine.home()?, false))).as_deref()
    }

    pub fn roots(&self) -> Roots<'_> {
        Roots { project: self.project(), home: self.home(), machine: self.machine }
    }

    /// Whether `path` is on a network share that the session does not work on. It is never looked
    /// at, since that would already log the user in to a server that the call has chosen.
    pub fn is_far(&self, path: &str) -> bool {
        paths::share(path).is_some_and(|share| !self.shares.contains(&share.to_lowercase()))
    }

    /// Whether [`Self::entry`] tells what is really at `path`.
    pub fn can_see(&self, path: &str) -> bool {
        if cfg!(windows) { !self.is_far(path) } else { path.starts_with('/') }
    }

    pub fn entry(&self, path: &str) -> Entry {
        if has_hole(path) || path.len() > MAX_PATH_BYTES || !self.can_see(path) {
            return Entry::Missing;
        }
        if self.given.files.iter().any(|(file, _)| paths::below(file, path).is_some()) {
            return self
                .given_file(path)
                .map_or(Entry::Directory, |it| Entry::File(it.len() as u64));
        }
        if let Some(entry) = self.cache.entries.borrow().get(path) {
            return *entry;
        }
        let entry = match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() => Entry::File(metadata.len()),
            Ok(metadata) if metadata.is_dir() => Entry::Directory,
            Ok(metadata) if metadata.is_symlink() => Entry::Link,
            Ok(_) => Entry::Special,
            Err(_) => Entry::Missing,
        };
        self.cache.entries.borrow_mut().insert(path.to_owned(), entry);
        entry
    }

    /// The deepest directory at or above the resolved `path` that exists.
    pub fn nearest_directory<'p>(&self, path: &'p str) -> Option<&'p str> {
        if path == self.cwd && self.entry(path) == Entry::Directory {
            return Some(path);
        }
        let ends = path.match_indices(['/']).map(|(slash, _)| slash).chain([path.len()]);
        let root = paths::split_volume(path).0.len();
        let steps = ends.filter(|end| *end > root).filter_map(|end| path.get(..end));
        let deepest = steps.take_while(|step| self.entry(step) == Entry::Directory).last();
        deepest.or_else(|| path.get(..=root).filter(|it| self.entry(it) == Entry::Directory))
    }

    /// The absolute `path` with links followed as far as it exists, and the rest as it stands.
    pub fn resolve(&self, path: &str, keeps_last_link: bool) -> String {
        let resolved = self.follow(path, keeps_last_link, &mut 0);
        if paths::IGNORES_CASE { self.as_stored(&resolved).unwrap_or(resolved) } else { resolved }
    }

    /// The resolved `path` with its names as the disk has them, which is how git knows them: `SRC`
    /// may be `src`, and `PROGRA~1` is `Program Files`.
    fn as_stored(&self, path: &str) -> Option<String> {
        let is_stored = |it: &&str| matches!(self.entry(it), Entry::File(_) | Entry::Directory);
        let is_special = path.starts_with("/dev/") || path.len() > MAX_PATH_BYTES;
        let known = paths::ancestors(path).filter(|_| !is_special).find(is_stored)?;
        let stored = paths::of(&fs::canonicalize(paths::parent(known).and(Some(known))?).ok()?);
        // A volume without a letter has a name that no other program takes.
        Some(stored + path.get(known.len()..)?).filter(|it| !it.starts_with("//?/"))
    }

    fn follow(&self, path: &str, keeps_last_link: bool, links: &mut usize) -> String {
        // What `/dev/stdout` and `/proc/self` lead to here is not where they lead for the command.
        if path.len() > MAX_PATH_BYTES
            || path.starts_with("/dev/") && !path.contains("..")
            || path.starts_with("/proc/self/")
        {
            return paths::join("/", path);
        }
        let (mut resolved, rest) = paths::split_volume(path);
        let (root, mut exists, mut segments) = (resolved.len(), true, rest.split('/').peekable());
        resolved.reserve(rest.len() + 1);
        while let Some(segment) = segments.next() {
            let parent = resolved.len();
            match segment {
                "" | "." => continue,
                ".." => {
                    resolved.truncate(resolved.rfind('/').unwrap_or(0).max(root));
                    exists = true;
                    continue;
                }
                name => resolved.extend(["/", name]),
            }
            let entry = if exists { self.entry(&resolved) } else { Entry::Missing };
            exists = entry != Entry::Missing;
            let is_kept = keeps_last_link && segments.peek().is_none();
            if entry == Entry::Link
                && !is_kept
                && *links < MAX_LINKS
                && let Ok(link) = fs::read_link(&resolved)
            {
                *links += 1;
                let link = paths::portable(&link.to_string_lossy());
                resolved.truncate(parent);
                let next =
                    if paths::is_absolute(&link) { link } else { format!("{resolved}/{link}") };
                resolved = self.follow(&next, false, links).trim_end_matches('/').to_owned();
            }
        }
        if resolved.len() <= root {
            resolved.push('/');
        }
        resolved
    }

    /// The regular file at the resolved `path`.
    pub fn open(&self, path: &str) -> Option<File> {
        if self.is_example && paths::below(path, self.project()).is_none() {
            return None;
        }
        // The kernel's files claim to be empty, and some of them block when read.
        matches!(self.entry(path), Entry::File(1..)).then(|| File::open(path).ok())?
    }

    /// Part of that file.
    pub fn read(&self, path: &str, part: Range<u64>) -> Option<Vec<u8>> {
        if let Some(bytes) = self.given_file(path) {
            let bytes = bytes.iter().take(part.end as usize).skip(part.start as usize);
            return Some(bytes.copied().collect());
        }
        let (mut file, mut bytes) = (self.open(path)?, Vec::new());
        file.seek(SeekFrom::Start(part.start)).ok()?;
        file.take(part.end - part.start).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Its start.
    pub fn head(&self, path: &str, most: u64) -> Option<Vec<u8>> {
        let Entry::File(bytes) = self.entry(path) else { return None };
        if bytes == 0 { Some(Vec::new()) } else { self.read(path, 0..bytes.min(most)) }
    }

    /// The text of the file at the resolved `path`, if it is text and no larger than `most`.
    pub fn text(&self, path: &str, most: u64) -> Option<String> {
        let is_small = matches!(self.entry(path), Entry::File(bytes) if bytes <= most);
        tg_base::text::decode(&self.head(Some(path).filter(|_| is_small)?, most)?).ok()
    }

    /// The text of that file, or of as many whole lines of it as `most` bytes hold.
    pub fn first_lines(&self, path: &str, most: u64) -> Option<String> {
        let mut text = tg_base::text::decode_lossy(&self.head(path, most)?);
        if matches!(self.entry(path), Entry::File(bytes) if bytes > most) {
            text.truncate(text.rfind('\n')? + 1);
        }
        Some(text)
    }

    /// A program's settings in the file at the resolved `path`, which are none if it is not there.
    pub fn settings(&self, path: &str) -> Rc<Settings> {
        let parse = || Settings::parse(&self.text(path, MAX_SETTINGS_BYTES).unwrap_or_default());
        let mut known = self.settings.borrow_mut();
        Rc::clone(known.entry(path.to_owned()).or_insert_with(|| parse().into()))
    }

    /// The code owners of the repository at `root`.
    pub fn code_owners(&self, root: &str) -> Rc<CodeOwners> {
        let text = |place: &&str| self.text(&paths::join(root, place), owners::MAX_BYTES);
        let parse = || CodeOwners::parse(&owners::PLACES.iter().find_map(text).unwrap_or_default());
        let mut known = self.owners.borrow_mut();
        Rc::clone(known.entry(root.to_owned()).or_insert_with(|| parse().into()))
    }

    /// The names in a directory, sorted, or `None` if there are more than `most`.
    pub fn names(&self, directory: &str, most: usize) -> Option<Vec<String>> {
        let directory = Some(directory).filter(|it| !self.is_far(it))?;
        let entries = fs::read_dir(directory).into_iter().flatten().flatten().take(most + 1);
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort_unstable();
        Some(names).filter(|names| names.len() <= most)
    }

    /// The repository that holds the resolved `directory`.
    pub fn repo(&self, directory: &str) -> Option<Rc<Repo>> {
        let mut repos = self.cache.repos.borrow_mut();
        if let Some(repo) = repos.get(directory) {
            return repo.clone();
        }
        let (home, config) = (self.machine.home(), self.machine.variable("XDG_CONFIG_HOME"));
        let found = Some(directory)
            .filter(|directory| directory.len() <= MAX_PATH_BYTES && !directory.starts_with(HOLE))
            .filter(|directory| !self.is_far(directory));
        let found = found.and_then(|directory| Repo::discover(directory, home.as_deref(), config));
        // One `Repo` for each root, since it remembers what git said.
        let repo = found.and_then(|found| {
            repos.entry(found.root().to_owned()).or_insert_with(|| Some(Rc::new(found))).clone()
        });
        repos.insert(directory.to_owned(), repo.clone());
        repo
    }

    pub fn deadline(&self) -> Instant {
        *self.deadline.get_or_init(|| Instant::now() + GIT_TIME)
    }

    /// Counts `steps` of looking through folders, and says whether the call may take them.
    pub fn may_look(&self, steps: usize) -> bool {
        self.looking_steps.set(self.looking_steps.get().saturating_add(steps));
        self.looking_steps.get() <= MAX_LOOKING_STEPS
    }

    /// What differs from `HEAD` at or below `relative`.
    pub fn changes(&self, repo: &Repo, relative: &str) -> Option<Vec<Change>> {
        let asked = self.statuses.replace(self.statuses.get() + 1);
        let mut changes =
            repo.changes(if asked < MAX_NARROW_STATUSES { relative } else { "" }, self.deadline())?;
        let holds =
            |outer: &str, inner: &str| outer.is_empty() || paths::below(inner, outer).is_some();
        changes.retain(|change| holds(relative, &change.path) || holds(&change.path, relative));
        Some(changes)
    }
}
