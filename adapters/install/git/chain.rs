//! Moving a foreign hook aside and back. It is renamed, so its bytes, mode and links are untouched.
//!
//! It keeps its name in a directory beside the hooks, and at the same depth. Links there stand for
//! its former neighbours, so whatever it finds from `$0` is still found.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tg_base::user_file::{self, Content};

/// One hook's file, and where the hook that was there before is kept.
#[derive(Clone)]
pub struct Chain {
    pub path: PathBuf,
    pub earlier: PathBuf,
    /// Whether the file at `path` is a foreign hook.
    pub is_foreign: bool,
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Chain {
    /// Puts `script` in the hook's place, or with none gives that place back.
    pub fn apply(&self, script: Option<&Content>) -> anyhow::Result<()> {
        let (hooks, kept) =
            self.path.parent().zip(self.earlier.parent()).context("it has no directory")?;
        let Some(script) = script else {
            if !exists(&self.earlier) {
                return Ok(fs::remove_file(&self.path)?);
            }
            tg_base::file::rename(&self.earlier, &self.path)?;
            return tidy(hooks, kept);
        };
        if self.is_foreign {
            fs::create_dir_all(kept)?;
            // Symbolic links take a privilege on Windows.
            #[cfg(unix)]
            link_neighbours(hooks, kept, &self.path)?;
            tg_base::file::rename(&self.path, &self.earlier)?;
        }
        let written = write_script(&self.path, script);
        if written.is_err() && self.is_foreign {
            tg_base::file::rename(&self.earlier, &self.path)?;
        }
        written
    }
}

fn write_script(path: &Path, script: &Content) -> anyhow::Result<()> {
    user_file::write(&path.to_string_lossy(), script)?;
    #[cfg(unix)]
    if !crate::install::command::is_executable(path) {
        use std::os::unix::fs::PermissionsExt;
        // Whoever may read it may run it.
        let mode = fs::metadata(path)?.permissions().mode();
        fs::set_permissions(path, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    Ok(())
}

/// What the link for the neighbour at `path` holds.
fn link_to(path: &Path) -> Option<PathBuf> {
    Some(Path::new("..").join(path.parent()?.file_name()?).join(path.file_name()?))
}

#[cfg(unix)]
fn link_neighbours(hooks: &Path, kept: &Path, own: &Path) -> anyhow::Result<()> {
    for entry in fs::read_dir(hooks)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let is_needed = path != own
            && path.extension().is_none_or(|extension| extension != "sample")
            && crate::protocol::git::EVENTS.iter().all(|(hook, _)| name != *hook)
            && !exists(&kept.join(&name));
        if let Some(target) = link_to(&path).filter(|_| is_needed) {
            std::os::unix::fs::symlink(target, kept.join(name))?;
        }
    }
    Ok(())
}

/// Removes `kept` once it holds nothing but our links.
fn tidy(hooks: &Path, kept: &Path) -> anyhow::Result<()> {
    let entries = fs::read_dir(kept)?.collect::<Result<Vec<_>, _>>()?;
    let is_link =
        |it: &fs::DirEntry| fs::read_link(it.path()).ok() == link_to(&hooks.join(it.file_name()));
    if entries.iter().all(is_link) {
        entries.iter().try_for_each(|entry| fs::remove_file(entry.path()))?;
        fs::remove_dir(kept)?;
    }
    Ok(())
}
