//! Where policy files live. This runs on every call, so it costs one system call a place.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;

use tg_base::{Machine, paths};

use super::Tier;
use super::older::Lookout;

/// The folder that holds a directory's policy.
pub const FOLDER: &str = tg_base::links::POLICY_FOLDER;

/// The administrator's folder. No variable moves it, since that would shed its locks.
pub const MANAGED_FOLDER: &str = if cfg!(windows) {
    "C:/ProgramData/token-guard"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/token-guard"
} else {
    "/etc/token-guard"
};

/// The files of a folder, earliest first, each in the spellings that it may have.
pub const POLICY_FILES: [[&str; 3]; 2] = [
    ["policy.toml", "policy.yaml", "policy.yml"],
    ["policy.local.toml", "policy.local.yaml", "policy.local.yml"],
];

/// A folder of policy files, or a single file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Home {
    /// Whose it is.
    pub tier: Tier,
    /// Its absolute path.
    pub path: String,
    /// Whether it is one file.
    pub is_file: bool,
    /// Where its path patterns start, or `None` for the project's root.
    pub base: Option<String>,
}

impl Home {
    /// A single file. In a `.token-guard` folder, its patterns start beside that folder.
    pub fn file(tier: Tier, path: String) -> Self {
        let folder = paths::parent(&path).filter(|folder| paths::name(folder) == FOLDER);
        let base = folder.and_then(paths::parent).filter(|_| tier == Tier::Project);
        Self { tier, base: base.map(str::to_owned), path, is_file: true }
    }

    /// The managed and user homes that exist, less the older tools' files.
    pub fn of_machine(machine: &Machine) -> Vec<Self> {
        Finder::new(machine, Lookout::default()).before
    }
}

/// Finds one machine's homes, and looks in no directory twice.
pub(crate) struct Finder {
    /// The managed and user homes, which come before any project's.
    pub before: Vec<Home>,
    /// The home that `TG_POLICY` names.
    pub after: Option<Home>,
    pub lookout: Lookout,
    user_home: Option<String>,
    directories: RefCell<BTreeMap<String, Vec<Home>>>,
}

impl Finder {
    pub fn new(machine: &Machine, lookout: Lookout) -> Self {
        let user_home = machine.home();
        let folder = |tier, path| existing(tier, path, false, None);
        let mut before = Vec::from_iter(folder(Tier::Managed, MANAGED_FOLDER.to_owned()));
        before.extend(named_file(machine, "TG_MANAGED_POLICY", Tier::Managed));
        if let Some(home) = &user_home {
            let own = folder(Tier::User, paths::child(home, FOLDER));
            let older =
                lookout.in_home.iter().filter(|file| own.is_some() || !file.starts_with(FOLDER));
            before.extend(
                older.filter_map(|file| existing(Tier::User, paths::child(home, file), true, None)),
            );
            before.extend(own);
        }
        before.extend(machine.config_dir().and_then(|path| folder(Tier::User, path)));
        let after = named_file(machine, "TG_POLICY", Tier::Environment);
        Self { before, after, lookout, user_home, directories: RefCell::default() }
    }

    /// The homes from the top of the tree down to `directory`.
    pub fn project_homes(&self, directory: &str) -> Vec<Home> {
        let mut known = self.directories.borrow_mut();
        let mut homes = Vec::new();
        let mut found = vec![false; self.lookout.in_tree.len()];
        for (level, directory) in paths::ancestors(directory).enumerate() {
            let own =
                known.entry(directory.to_owned()).or_insert_with(|| self.in_directory(directory));
            for home in own.iter().rev() {
                // Of an older tool's files only the nearest counts.
                let mut kinds = self.lookout.in_tree.iter().zip(&mut found);
                let kind = kinds.find(|((name, _), _)| home.path.ends_with(name.as_str()));
                if kind.is_none_or(|((_, levels), found)| {
                    level < *levels && !std::mem::replace(found, true)
                }) {
                    homes.push(home.clone());
                }
            }
        }
        homes.reverse();
        homes
    }

    /// The homes that `directory` itself has. The one in the user's home directory is the user's.
    fn in_directory(&self, directory: &str) -> Vec<Home> {
        let below = self.user_home.as_deref().and_then(|home| paths::below(home, directory));
        // The older tools kept nothing in `/` or `/home`, and each look costs a system call.
        let older = self.lookout.in_tree.iter().filter(|_| below.is_none_or(str::is_empty));
        let folder = (below != Some("")).then_some((FOLDER, false));
        let places = older.map(|(name, _)| (name.as_str(), true)).chain(folder);
        let homes = places.filter_map(|(name, is_file)| {
            let path = paths::child(directory, name);
            existing(Tier::Project, path, is_file, Some(directory))
        });
        let is_users = |home: &Home| self.before.iter().any(|own| is_same(&own.path, &home.path));
        homes.filter(|home| !is_users(home)).collect()
    }
}

/// Whether two paths are one thing, perhaps through a linked home directory.
fn is_same(one: &str, other: &str) -> bool {
    #[cfg(unix)]
    let identity = |path| {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|found| (found.dev(), found.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path| fs::canonicalize(path).ok();
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

fn existing(tier: Tier, path: String, is_file: bool, base: Option<&str>) -> Option<Home> {
    let is_there = fs::metadata(&path).is_ok_and(|found| found.is_dir() != is_file);
    is_there.then(|| Home { tier, path, is_file, base: base.map(str::to_owned) })
}

/// A file that a variable names is a home even if it is missing, so that this is reported.
fn named_file(machine: &Machine, variable: &str, tier: Tier) -> Option<Home> {
    let absolute = std::path::absolute(machine.variable(variable)?).ok()?;
    let path = paths::join("/", &paths::portable(absolute.to_str()?));
    let is_file = !fs::metadata(&path).is_ok_and(|found| found.is_dir());
    Some(Home { tier, is_file, path, base: None })
}
