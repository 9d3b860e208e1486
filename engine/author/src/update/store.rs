//! Writes copies and locks. The lock goes last, so a failure leaves the old pins in force.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use tg_base::text::decode;
use tg_base::{file, paths};
use tg_policy::layers::lock::{self, Lock, Pin};
use tg_policy::layers::{Loaded, MAX_FILE_BYTES};

use crate::FileError;
use crate::error::cannot_be;

/// Who may read what is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    /// The user alone.
    Owner,
    /// Whoever the user's umask lets.
    Usual,
    /// All users, since it is the administrator's policy for them.
    All,
}

/// Writes the files of `loaded` below `folder`, except those that are sound already.
pub fn write_copy(loaded: &Loaded, folder: &str, readers: Readers) -> Result<(), FileError> {
    for (path, text) in files_of(&loaded.pin, folder).zip(loaded.texts.values()) {
        let old = file::read(&path, MAX_FILE_BYTES);
        if old.is_ok_and(|bytes| decode(&bytes).as_ref() == Ok(text)) {
            continue;
        }
        let written = if readers == Readers::Owner {
            file::replace(&path, text.as_bytes(), file::Access::Private)
        } else {
            create_folders(&path, folder, readers).and_then(|()| replace(&path, text, readers))
        };
        written.map_err(cannot_be("written", &path))?;
    }
    Ok(())
}

/// Writes the lock, or removes it if it pins nothing.
pub fn write_lock(path: &str, lock: &Lock, readers: Readers) -> Result<(), FileError> {
    let written = if lock.pins.is_empty() {
        tg_base::links::check(path).and_then(|()| fs::remove_file(path))
    } else {
        replace(path, &lock.render(), readers)
    };
    written.map_err(cannot_be("written", path))
}

/// Dates an unchanged lock from now, for `max_age_days`. If that fails, it is reported as stale.
pub fn mark_refreshed(path: &str) {
    _ = file::options().write(true).open(path).and_then(|it| it.set_modified(SystemTime::now()));
}

/// Removes the vendored files that only the `old` lock pins. One that stays does no harm.
pub fn prune(old: &Lock, new: &Lock, folder: &str) {
    let kept: Vec<_> = new.pins.iter().flat_map(|pin| files_of(pin, folder)).collect();
    for path in old.pins.iter().flat_map(|pin| files_of(pin, folder)) {
        let folders = folders_between(&path, folder);
        if !kept.contains(&path) && !folders.iter().any(|folder| Path::new(folder).is_symlink()) {
            _ = fs::remove_file(&path);
            _ = folders.iter().try_for_each(fs::remove_dir);
        }
    }
}

fn files_of(pin: &Pin, folder: &str) -> impl Iterator<Item = String> {
    let copy = paths::join(folder, &lock::copy_name(&pin.source, &pin.commit));
    pin.files.keys().map(move |name| paths::join(&copy, name))
}

/// The folders from the one that holds `path` up to `top`.
fn folders_between<'p>(path: &'p str, top: &str) -> Vec<&'p str> {
    paths::ancestors(path)
        .skip(1)
        .take_while(|folder| paths::below(folder, top).is_some())
        .collect()
}

/// A clone could hold a link here that leads anywhere.
#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
fn create_folders(path: &str, top: &str, readers: Readers) -> io::Result<()> {
    tg_base::links::check(top)?;
    for folder in folders_between(path, top).into_iter().rev().map(Path::new) {
        if folder.is_symlink() {
            return Err(io::Error::other(format!("{} is a symbolic link", folder.display())));
        }
        fs::create_dir_all(folder)?;
        // Elsewhere a folder takes the permissions of the one that holds it.
        #[cfg(unix)]
        if readers == Readers::All {
            fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(())
}

fn replace(path: &str, text: &str, readers: Readers) -> io::Result<()> {
    let access = if readers == Readers::All { file::Access::Public } else { file::Access::Usual };
    file::replace(path, text.as_bytes(), access)
}
