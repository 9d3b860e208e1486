//! Folders that a policy names, and folders that a user names.

use std::path::Path;

use tg_base::paths;
use tg_policy::{Fact, Policy};

use crate::Error;

/// Whether the last segment of a path is in the policy's list of folders `list`.
pub fn is_folder_in(policy: &Policy, list: &str) -> impl Fn(&str) -> bool + Sync + use<> {
    let names = policy.list_matcher(list, Fact::FileFolders);
    move |path| names.matches(paths::name(path))
}

/// `path` as an absolute path without links.
pub fn resolved(path: &Path) -> Result<String, Error> {
    let shown = || path.to_string_lossy().into_owned();
    let real = path.canonicalize().map_err(|cause| Error::Unreadable(shown(), cause))?;
    real.to_str().map(|_| paths::of(&real)).ok_or_else(|| Error::NotUtf8(shown()))
}

/// The same of a path that must be a folder.
pub fn resolved_folder(path: &Path) -> Result<String, Error> {
    let real = resolved(path)?;
    if Path::new(&real).is_dir() { Ok(real) } else { Err(Error::NotAFolder(real)) }
}
