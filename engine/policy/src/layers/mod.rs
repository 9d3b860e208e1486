//! The layers of a policy: finding their files, reading them, and following `extends`.

mod consulted;
pub(crate) mod environment;
mod extends;
mod foreign;
mod git;
mod harnesses;
mod homes;
pub mod lock;
pub mod older;
mod order;
pub mod trust;

use std::collections::HashSet;
use std::io;
use std::rc::Rc;

use serde_json::{Map, Value};
use tg_base::{Machine, paths, text};

pub(crate) use self::consulted::Consulted;
pub use self::extends::is_policy_name;
pub(crate) use self::git::unavailable;
pub use self::git::{Fetch, FetchedCommit, Loaded};
pub use self::harnesses::{Protected, TABLES_FOLDER};
pub(crate) use self::homes::Finder;
pub use self::homes::{FOLDER, Home, MANAGED_FOLDER, POLICY_FILES};
use crate::document::{Document, Format, Spans};
use crate::problem::{Code, Mark, Origin, Problem};
use crate::vocabulary::words;
use crate::written::read::{Reader, normalise};
use crate::written::{PolicyFile, VERSION};

/// The largest policy file that is read.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

words! {
    /// Whose a layer is. Later tiers override earlier ones.
    Tier {
        /// Shipped with `tg`.
        Builtin = "built-in",
        /// Installed by an administrator.
        Managed = "managed",
        /// The user's own.
        User = "user",
        /// Found in a directory that the agent works in.
        Project = "project",
        /// Set by a variable.
        Environment = "environment",
    }
}

/// One file, or one variable, of a policy.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The file's path, `builtin:NAME` or `$VARIABLE`.
    pub name: String,
    /// Whose it is. A file that is extended belongs to whoever extends it.
    pub tier: Tier,
    /// Where its path patterns start, or `None` for the project's root.
    pub base: Option<String>,
    /// Its text, decoded.
    pub text: String,
    /// Where each key is in the text.
    pub spans: Spans,
    /// What it says.
    pub file: PolicyFile,
    /// The layers that it extends, which come just before it.
    pub includes: Vec<usize>,
    /// The git source that it is a file of. Such files are one source to a lock.
    pub repository: Option<String>,
    /// The lock file that pins the git sources which it extends.
    pub lock: String,
    /// What it comes to, if it is an older tool's file or variable. Its text is then not a policy.
    pub translation: Option<older::Translation>,
    /// Whether it may loosen safety rules. Only a project's layer can lack this.
    pub trusted: bool,
    damaged: HashSet<String>,
    line_starts: Vec<usize>,
}

impl Layer {
    /// Its keys as they were written, which the typed form no longer has. This parses it again.
    pub fn written(&self) -> Map<String, Value> {
        if let Some(translation) = &self.translation {
            return translation.policy.clone();
        }
        let mut table =
            Document::parse(&self.text, Format::of(&self.name), 0, &mut Vec::new()).table;
        normalise(&mut table);
        table
    }

    /// Whether safety rules go by what it says.
    pub(crate) fn may_loosen_safety(&self) -> bool {
        self.trusted && !self.translation.as_ref().is_some_and(|older| older.economy_only)
    }
}

/// Every layer that applies in one directory.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The layers, in the order in which they were read. An [`Origin`] indexes this.
    pub layers: Vec<Layer>,
    /// The layers that were found rather than extended, earliest first.
    pub tops: Vec<usize>,
    /// What was wrong with their files and shapes. Compiling finds the rest.
    pub problems: Vec<Problem>,
    /// For each pinned source that cannot be loaded, why not and how to mend it.
    pub unavailable: Vec<String>,
    /// The git sources that were loaded.
    pub sources: Vec<Loaded>,
    pub(crate) consulted: Vec<Consulted>,
}

/// Who a file is being read for.
#[derive(Clone)]
struct Owner {
    tier: Tier,
    base: Option<String>,
    /// The lock of the top-level file.
    lock: String,
    inside: Option<Rc<git::Inside>>,
    fetcher: Option<Rc<dyn Fetch>>,
    /// The files that are extending it, to catch a cycle.
    chain: Vec<String>,
}

impl Owner {
    fn new(tier: Tier, base: Option<String>) -> Self {
        Self { tier, base, lock: String::new(), inside: None, fetcher: None, chain: Vec::new() }
    }
}

impl Stack {
    /// Reads the built-in files, then each of `homes`, then the machine's variables.
    pub fn load(builtin: &[(&str, &str)], machine: &Machine, homes: &[Home]) -> Self {
        Self::load_with(builtin, machine, homes, None)
    }

    /// The same, with git sources taken from `fetcher` rather than from their pinned copies.
    pub(crate) fn load_with(
        builtin: &[(&str, &str)],
        machine: &Machine,
        homes: &[Home],
        fetcher: Option<&Rc<dyn Fetch>>,
    ) -> Self {
        let mut stack = Self::default();
        for (name, text) in builtin {
            let owner = Owner::new(Tier::Builtin, None);
            let layer = stack.add_text(format!("builtin:{name}"), (*text).to_owned(), &owner);
            stack.tops.push(layer);
        }
        let older = stack.older();
        let mut older_files = stack.read_older(&older, homes).into_iter().peekable();
        for home in homes {
            let owner =
                Owner { fetcher: fetcher.cloned(), ..Owner::new(home.tier, home.base.clone()) };
            let layers = if let Some(file) = older_files.next_if(|file| file.path == home.path) {
                vec![stack.add_older_file(file, &owner)]
            } else if home.is_file {
                vec![stack.add_top(&home.path, &owner, machine)]
            } else {
                stack.add_folder(&home.path, &owner, machine)
            };
            stack.tops.extend(layers);
        }
        stack.protect_own_harnesses(machine);
        stack.drop_imported_exceptions();
        stack.add_older_variables(&older, machine);
        stack.add_variables(machine);
        stack.apply_trust(machine);
        stack
    }

    /// Takes every file at its word, as `lint` and `test` do.
    pub fn trust_all(&mut self) {
        self.layers.iter_mut().for_each(|layer| layer.trusted = true);
    }

    /// The bytes of its layer's text that `problem` points at.
    pub fn span(&self, problem: &Problem) -> std::ops::Range<usize> {
        let layer = self.layers.get(problem.origin.layer);
        layer.map_or(0..0, |layer| layer.spans.find(&problem.origin.key, &problem.mark))
    }

    /// Where a setting is written, as `file:line`.
    pub fn locate(&self, origin: &Origin) -> String {
        self.locate_mark(origin, &Mark::Key)
    }

    pub(crate) fn locate_mark(&self, origin: &Origin, mark: &Mark) -> String {
        let Some(layer) = self.layers.get(origin.layer) else { return String::new() };
        if layer.name.starts_with('$') {
            return layer.name.clone();
        }
        let offset = layer.spans.find(&origin.key, mark).start;
        let line = 1 + layer.line_starts.partition_point(|start| *start <= offset);
        format!("{}:{line}", layer.name)
    }

    /// The layers that are shipped with `tg`.
    pub fn builtin(&self) -> impl Iterator<Item = &Layer> {
        self.layers.iter().filter(|layer| layer.tier == Tier::Builtin)
    }

    /// Whether the entry at `origin` had a mistake in its shape.
    pub fn is_damaged(&self, origin: &Origin) -> bool {
        self.layers.get(origin.layer).is_some_and(|layer| layer.damaged.contains(&origin.key))
    }

    fn add_folder(&mut self, folder: &str, owner: &Owner, machine: &Machine) -> Vec<usize> {
        let names = match self.consult_folder(folder) {
            Ok(names) => names,
            Err(error) => return vec![self.add_unreadable(folder, owner, &error)],
        };
        let mut layers = Vec::new();
        for found in &names {
            let lower = found.to_ascii_lowercase();
            if POLICY_FILES.as_flattened().contains(&lower.as_str()) && !names.contains(&lower) {
                let cause = io::Error::other(format!("it must be named `{lower}`"));
                layers.push(self.add_unreadable(&paths::join(folder, found), owner, &cause));
            }
        }
        for spellings in POLICY_FILES {
            let present = spellings.iter().filter(|name| names.iter().any(|found| found == *name));
            for (position, name) in present.enumerate() {
                let layer = self.add_top(&paths::join(folder, name), owner, machine);
                if position > 0 {
                    let message =
                        format!("`{name}` stands beside the same policy in another format");
                    let help = "merge the two files and delete one";
                    self.problems.push(Origin::top(layer).problem(Code::TwoFormats, message, help));
                }
                layers.push(layer);
            }
        }
        layers
    }

    fn add_top(&mut self, path: &str, owner: &Owner, machine: &Machine) -> usize {
        let owner = Owner { lock: lock::Lock::path_for(path), ..owner.clone() };
        let top = self.add_file(path, &owner, machine);
        self.check_pins_are_used(top);
        top
    }

    fn add_file(&mut self, path: &str, owner: &Owner, machine: &Machine) -> usize {
        // Each lock pins all that its sources extend, so a fetched file is read for each.
        let same = |layer: &Layer| {
            (layer.name.as_str(), layer.tier, &layer.base) == (path, owner.tier, &owner.base)
                && layer.repository.is_some() == owner.inside.is_some()
                && (owner.inside.is_none() || layer.lock == owner.lock)
        };
        if let Some(index) = self.layers.iter().position(same) {
            return index;
        }
        let bytes = match &owner.inside {
            Some(inside) => inside.read(path),
            None => self.consult_file(path),
        };
        let admitted = bytes.and_then(|bytes| {
            let text = text::decode_lossy(&bytes);
            self.admit(path, &text, owner).map(|()| (text, text::decode(&bytes).err()))
        });
        let (text, stray) = match admitted {
            Ok(admitted) => admitted,
            Err(error) => return self.add_unreadable(path, owner, &error),
        };
        // The byte may be part of a pattern, so the file is not taken at its word.
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let index = self.add_text(path.to_owned(), text, owner);
        self.problems.extend(stray.map(|cause| {
            let help = "save the file as UTF-8";
            Origin::top(index)
                .problem(Code::Syntax, cause.to_string(), help)
                .at(Mark::Bytes(at..at))
        }));
        self.follow_extends(index, owner, machine);
        index
    }

    fn add_unreadable(&mut self, path: &str, owner: &Owner, cause: &io::Error) -> usize {
        let too_large = cause.kind() == io::ErrorKind::FileTooLarge;
        let code = if too_large { Code::TooLarge } else { Code::Unreadable };
        let index = self.add_text(path.to_owned(), String::new(), owner);
        let help =
            if too_large { "make it smaller" } else { "make it a policy file that can be read" };
        let message = format!("cannot be read: {cause}");
        self.problems.push(Origin::top(index).problem(code, message, help));
        index
    }

    fn add_text(&mut self, name: String, text: String, owner: &Owner) -> usize {
        let document =
            Document::parse(&text, Format::of(&name), self.layers.len(), &mut self.problems);
        self.add_document(name, text, document, owner)
    }

    fn add_document(
        &mut self,
        name: String,
        text: String,
        document: Document,
        owner: &Owner,
    ) -> usize {
        let top = Origin::top(self.layers.len());
        let mut reader = Reader { problems: &mut self.problems, damaged: HashSet::new() };
        let file = reader.file(document.table, &top);
        let damaged = reader.damaged;
        self.problems.extend(version_problems(&file, &top));
        self.layers.push(Layer {
            line_starts: memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).collect(),
            name,
            tier: owner.tier,
            base: owner.base.clone(),
            text,
            spans: document.spans,
            file,
            includes: Vec::new(),
            repository: owner.inside.as_ref().map(|inside| inside.source.to_string()),
            lock: owner.lock.clone(),
            translation: None,
            trusted: owner.tier != Tier::Project,
            damaged,
        });
        top.layer
    }
}

fn version_problems(file: &PolicyFile, top: &Origin) -> impl Iterator<Item = Problem> {
    const RELEASE: &str = env!("CARGO_PKG_VERSION");
    let version = file.version.filter(|version| *version != VERSION).map(|version| {
        let help = format!("upgrade tg, or write `version = {VERSION}`");
        let message = format!("version {version} is not one that this tg reads");
        top.child("version").problem(Code::Version, message, help)
    });
    let at = top.child("requires");
    let requires = file.requires.as_deref().and_then(|written| {
        // A bare version names the oldest release, and not a range as it does to Cargo.
        let floor =
            if written.starts_with(|first: char| first.is_ascii_digit()) { ">=" } else { "" };
        let Ok(wanted) = semver::VersionReq::parse(&format!("{floor}{written}")) else {
            let message = format!("`{written}` is not a version");
            return Some(at.problem(Code::BadValue, message, "write it as `>=1.3`"));
        };
        let is_met = semver::Version::parse(RELEASE).is_ok_and(|release| wanted.matches(&release));
        let message = format!("this needs tg {written}, and tg is {RELEASE}");
        (!is_met).then(|| at.problem(Code::Version, message, "upgrade tg"))
    });
    version.into_iter().chain(requires)
}
