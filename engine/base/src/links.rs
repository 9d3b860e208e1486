//! The one place that decides which symbolic links are followed.
//!
//! A project's links come with it, so a stranger may have chosen them. They may lead anywhere in
//! the project's working tree, and nowhere else. The user's own links, as in their home directory,
//! may lead anywhere.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::text::printable;

/// The folder that holds a directory's policy.
pub const POLICY_FOLDER: &str = ".token-guard";
const GIT_FOLDER: &str = ".git";
/// The system's own limit on the links in one path.
const MAX_LINKS: usize = 40;

/// Fails, naming the link, if one of a project's links leads `path` out of that project.
pub fn check(path: impl AsRef<Path>) -> io::Result<()> {
    check_from(path, ".")
}

/// The same, where `directory` counts as a project even if nothing marks it as one.
pub fn check_from(path: impl AsRef<Path>, directory: impl AsRef<Path>) -> io::Result<()> {
    let mut links = Vec::new();
    let end = follow(&std::path::absolute(path)?, &mut links)?;
    for link in links {
        let project = link.parent().and_then(|folder| project_of(folder, directory.as_ref()));
        let Some(project) = project else { continue };
        let git = project.join(GIT_FOLDER);
        let place = if !end.starts_with(&project) {
            "out of the project"
        } else if end.starts_with(&git) && !link.starts_with(&git) {
            "into git's own files"
        } else {
            continue;
        };
        let link = printable(&link.to_string_lossy());
        return Err(io::Error::other(format!("the symbolic link {link} leads {place}")));
    }
    Ok(())
}

/// Where `path` leads with every link followed, though nothing may be there yet.
pub fn destination(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    follow(&std::path::absolute(path)?, &mut Vec::new())
}

/// Follows the absolute `path` one name at a time, and lists the `links` on the way.
fn follow(path: &Path, links: &mut Vec<PathBuf>) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if let Ok(target) = fs::read_link(&real) {
            if links.len() >= MAX_LINKS {
                return Err(io::Error::other("its links form a loop"));
            }
            links.push(real.clone());
            real.pop();
            real = follow(&real.join(target), links)?;
        }
    }
    Ok(real)
}

/// The top of the project that holds `folder`, which has no links: the nearest repository, else the
/// highest directory with a policy, else `directory`.
pub fn project_of(folder: &Path, directory: &Path) -> Option<PathBuf> {
    let home = env::home_dir().and_then(|home| destination(home).ok()).unwrap_or_default();
    let is_setting = |path: &Path| {
        path.strip_prefix(&home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
    };
    // People keep their home directory, or a folder of settings in it, in git.
    let is_users = |path: &Path| {
        home.starts_with(path)
            || path.parent().is_none_or(|parent| parent == home && is_setting(path))
    };
    let above = || folder.ancestors().take_while(|path| !is_users(path));
    let has = |path: &Path, name: &str| path.join(name).symlink_metadata().is_ok();
    let marked = above().find(|path| has(path, GIT_FOLDER));
    let directory = destination(directory).ok().filter(|path| !is_setting(path));
    let is_top = |path: &&Path| has(path, POLICY_FOLDER) || Some(*path) == directory.as_deref();
    marked.or_else(|| above().filter(is_top).last()).map(Path::to_owned)
}
