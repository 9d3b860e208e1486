//! Where policy files live. This runs on every call, so it costs one system call a place.

use std::path::Path;

use super::Tier;
use crate::{Machine, paths};

/// The folder that holds a directory's policy.
pub const FOLDER: &str = ".token-guard";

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

    /// The managed and user homes that exist, which come before any project's.
    pub fn of_machine(machine: &Machine) -> Vec<Self> {
        let managed = Self::existing(Tier::Managed, MANAGED_FOLDER.to_owned(), None);
        let added = named_file(machine, "TG_MANAGED_POLICY", Tier::Managed);
        let user = [machine.home().map(|home| paths::join(&home, FOLDER)), machine.config_dir()];
        let user = user
            .into_iter()
            .flatten()
            .filter_map(|folder| Self::existing(Tier::User, folder, None));
        managed.into_iter().chain(added).chain(user).collect()
    }

    /// The homes that `directory` itself has. The one in the user's home directory is the user's.
    pub fn in_directory(directory: &str, of_machine: &[Self]) -> Vec<Self> {
        let folder = paths::join(directory, FOLDER);
        let home = Self::existing(Tier::Project, folder, Some(directory));
        let is_users =
            |home: &Self| of_machine.iter().any(|own| is_same_place(&own.path, &home.path));
        home.into_iter().filter(|home| !is_users(home)).collect()
    }

    /// The file that `TG_POLICY` names, which comes after any project's.
    pub fn of_environment(machine: &Machine) -> Option<Self> {
        named_file(machine, "TG_POLICY", Tier::Environment)
    }

    fn existing(tier: Tier, path: String, base: Option<&str>) -> Option<Self> {
        Path::new(&path).is_dir().then(|| Self {
            tier,
            path,
            is_file: false,
            base: base.map(str::to_owned),
        })
    }
}

/// A file that a variable names is a home even if it is missing, so that this is reported.
fn named_file(machine: &Machine, variable: &str, tier: Tier) -> Option<Home> {
    let absolute = std::path::absolute(machine.variable(variable)?).ok()?;
    let path = paths::join("/", &paths::portable(absolute.to_str()?));
    Some(Home { tier, is_file: !absolute.is_dir(), path, base: None })
}

fn is_same_place(one: &str, other: &str) -> bool {
    // Only folders of the same name can be one folder seen through a linked home directory.
    one == other
        || paths::name(one) == paths::name(other)
            && std::fs::canonicalize(one).is_ok_and(|real| real == Path::new(other))
}
