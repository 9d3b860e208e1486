//! Carrying out a plan.
//!
//! All that it will overwrite is saved as a step first, and each file changes in one move. So a
//! kill loses nothing, and the same undo can be planned and run again.

use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use tg_base::file;

use crate::committed::index_info;
use crate::error::Result;
use crate::look::Look;
use crate::plan::{Left, Plan};
use crate::refs::SYMBOLIC;
use crate::step::{Area, Change, SessionKey, Step};
use crate::timeline::Timeline;
use crate::version::{Version, folders_above, path_from};

/// A file is replaced by renaming this one. The name is fixed so that one left by a kill is found.
const DRAFT: &str = ".token-guard-restore.tmp";

/// What an undo did.
#[derive(Debug, Default)]
pub struct Restored {
    /// The number of its own step, which undoes it.
    pub number: u64,
    /// What it changed.
    pub changes: Vec<Change>,
    /// What it left alone, or failed to change.
    pub left: Vec<Left>,
}

impl Timeline {
    /// Carries out `plan` for `session`. `announce` hears the step's number before anything changes.
    ///
    /// # Errors
    /// The present state cannot be saved. Nothing has then been changed.
    pub fn restore(
        &self,
        plan: Plan,
        label: &str,
        session: SessionKey,
        announce: impl FnOnce(u64) -> Result<()>,
    ) -> Result<Restored> {
        let Plan { changes, mut left, undoes } = plan;
        let mut lock = self.store.lock(self.deadline)?;
        let mut step = Step {
            number: lock.next_number()?,
            time: self.now,
            session,
            label: label.to_owned(),
            is_undo: true,
            is_unfinished: true,
            changes: changes.clone(),
            ..Step::default()
        };
        for change in &mut step.changes {
            let is_new = |folder: &&str| !self.path(folder).is_dir();
            change.new_folders = folders_above(&change.path).take_while(is_new).count();
        }
        let staged = Vec::from_iter(changes.iter().filter(|it| it.area == Area::Index));
        self.keep_staged(staged.iter().map(|it| &it.before))?;
        self.save(&step)?;
        announce(step.number)?;

        let (mut index, planned) = (None, left.len());
        let mut outcomes = changes.iter().map(|change| match change.area {
            Area::File => self.restore_file(change).map_err(|cause| cause.to_string()),
            Area::Index => {
                let restore = || self.restore_index(&staged).map_err(|cause| cause.to_string());
                index.get_or_insert_with(restore).clone()
            }
            _ => self.restore_ref(change).map_err(|cause| cause.to_string()),
        });
        step.changes.retain(|change| {
            let Some(Err(reason)) = outcomes.next() else { return true };
            // A folder that someone has put a file in simply stays.
            if change.is_of_file() || change.area != Area::File {
                let (area, path) = (change.area, change.path.clone());
                left.push(Left { area, path, reason, can_force: false });
            }
            false
        });
        step.is_unfinished = false;
        step.undid = undoes.filter(|_| left.len() == planned);
        // The step as it was planned is good enough to undo.
        _ = self.save(&step);
        _ = self.keep_commits(&step);
        Ok(Restored { number: step.number, changes: step.changes, left })
    }

    fn restore_file(&self, change: &Change) -> io::Result<()> {
        let Change { path: name, before, after: wanted, new_folders, .. } = change;
        let path = self.path(name);
        if self.is_behind_link(name) {
            return Err(io::Error::other("a folder above it is now a link"));
        }
        let present = Look::new(self).at(name);
        if present != *before && !(present.is_blank() && before.is_blank()) {
            return Err(io::Error::other("it changed during the undo"));
        }
        let draft = path.with_file_name(DRAFT);
        _ = fs::remove_file(&draft);
        match (&present, wanted) {
            (Version::Folder(_), Version::Folder(_)) | (Version::Missing, _) => {}
            (Version::Folder(_), _) => fs::remove_dir(&path)?,
            (_, Version::Missing | Version::Folder(_)) => fs::remove_file(&path)?,
            _ => {}
        }
        if *wanted == Version::Missing {
            // Only an empty folder can be removed.
            let above = folders_above(name).take(*new_folders);
            above.for_each(|folder| _ = fs::remove_dir(self.path(folder)));
            return Ok(());
        }
        if let Version::Folder(mode) = wanted {
            // Its files are still to come.
            return fs::create_dir_all(&path).and_then(|()| set_mode(&path, mode | 0o700));
        }
        let bytes = self.content(wanted)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let done = create(&draft, wanted, &bytes).and_then(|()| file::rename(&draft, &path));
        done.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn restore_index(&self, changes: &[&Change]) -> Result<()> {
        let wanted = changes.iter().filter_map(|it| it.after.staged_object()).collect();
        let known = self.sizes(&wanted)?;
        for object in wanted.iter().filter(|it| !known.contains_key(**it)) {
            self.ask(&["hash-object", "-w", "--no-filters", "--stdin"], self.store.get(object)?)?;
        }
        let zeros = "0".repeat(self.git()?.line(&["hash-object", "--stdin"])?.len());
        let input = index_info(changes.iter().map(|it| (&it.path, &it.after)), &zeros);
        self.ask(&["update-index", "--replace", "-z", "--index-info"], input)?;
        // With the files' times in the index, git need not read them at every later question.
        _ = self.ask(&["update-index", "-q", "--ignore-submodules", "--refresh"], "");
        Ok(())
    }

    fn restore_ref(&self, change: &Change) -> Result<()> {
        let name = change.path.as_str();
        let stash = || {
            let position = self.stashes().iter().position(|(commit, _)| commit == name);
            position.map(|it| format!("stash@{{{it}}}"))
        };
        let git = |arguments: &[&str]| self.ask(arguments, "").map(drop);
        match (change.area, &change.after) {
            (Area::Stash, Version::Git(text)) => git(&["stash", "store", "--message", text, name]),
            (Area::Stash, _) => {
                stash().map_or(Ok(()), |it| git(&["stash", "drop", "--quiet", &it]))
            }
            (_, Version::Git(target)) => match target.strip_prefix(SYMBOLIC) {
                Some(branch) => git(&["symbolic-ref", name, branch]),
                None => git(&["update-ref", "--no-deref", "-m", "tg undo", name, target]),
            },
            _ => git(&["update-ref", "--no-deref", "-d", name]),
        }
    }
}

fn create(path: &Path, version: &Version, bytes: &[u8]) -> io::Result<()> {
    let Version::File(_, mode) = version else {
        #[cfg(unix)]
        return std::os::unix::fs::symlink(path_from(bytes), path);
        #[cfg(windows)]
        return std::os::windows::fs::symlink_file(path_from(bytes), path);
    };
    file::private_options().write(true).create_new(true).open(path)?.write_all(bytes)?;
    set_mode(path, *mode)
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
