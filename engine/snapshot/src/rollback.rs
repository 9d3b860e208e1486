//! Taking the agent's writes back, and nobody else's.
//!
//! A file is restored only if the hashes form an unbroken chain: from the checkpoint to the agent's
//! first write, from each write to the next, and from the last to what is on disk.

use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::checkpoint::{self, Checkpoint, Held};
use crate::error::Result;
use crate::git::Git;
use crate::journal::Write;
use crate::stamp::{Stamp, folders_above, is_behind_link, path_from};

/// A file is replaced by renaming this one. The name is fixed so that one left by a kill is found.
const DRAFT: &str = ".token-guard-restore.tmp";

/// What a rollback did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rollback {
    /// The id of the checkpoint or backup that it returned to.
    pub checkpoint: String,
    /// The files that hold their old content again.
    pub restored: Vec<String>,
    /// The files that the agent had created.
    pub deleted: Vec<String>,
    /// The files that were left as they are.
    pub skipped: Vec<Skipped>,
    /// The id that undoes it, if it changed anything.
    pub backup: Option<String>,
}

/// A file that the agent wrote and a rollback left alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    /// Its path from the project's root.
    pub file: String,
    /// Why.
    pub reason: String,
}

/// One file to be changed.
pub struct Step {
    /// Its path from the root.
    pub file: String,
    /// What is there now.
    pub present: Held,
    /// What is to be there.
    pub wanted: Held,
    /// How many of the folders above it were made for it.
    pub new_folders: usize,
}

/// The steps that take `writes` back to `target`, deletions first, and the files left out.
pub fn plan(
    git: Git<'_>,
    target: &Checkpoint,
    writes: &[Write],
) -> Result<(Vec<Step>, Vec<Skipped>)> {
    let files: Vec<_> = writes.iter().map(|it| it.file.as_str()).collect();
    let mut held = checkpoint::read(git, &target.commit, &files)?;
    let (mut steps, mut skipped) = (Vec::new(), Vec::new());
    for write in writes {
        match step(git, target, write, held.remove(&write.file)) {
            Ok(step) => steps.extend(step),
            Err(reason) => {
                skipped.push(Skipped { file: write.file.clone(), reason: reason.to_owned() });
            }
        }
    }
    steps.sort_by_key(|step| step.wanted.stamp != Stamp::Missing);
    Ok((steps, skipped))
}

fn step(
    git: Git<'_>,
    target: &Checkpoint,
    write: &Write,
    held: Option<Held>,
) -> Result<Option<Step>, &'static str> {
    const SHARED: &str = "someone else changed it too";
    const NOT_HELD: &str = "the checkpoint does not hold it as it was";
    let root = Path::new(git.repo.root());
    let (stamp, bytes) = Stamp::read(&root.join(&write.file));
    if Some(stamp) == write.before {
        return Ok(None);
    }
    if is_behind_link(root, Path::new(&write.file)) {
        return Err("a folder above it is now a link");
    }
    if [Some(stamp), write.before].iter().any(|it| matches!(it, Some(Stamp::Opaque(_)))) {
        return Err("it is too large or cannot be read");
    }
    if write.shared || stamp != write.after {
        return Err(SHARED);
    }
    let nothing = Held { stamp: Stamp::Missing, bytes: Vec::new() };
    let is_nested = || folders_above(&write.file).any(|it| root.join(it).join(".git").exists());
    let is_left_out = || target.partial || git.repo.is_ignored(&write.file, false) || is_nested();
    let wanted = match (write.before, held) {
        (Some(Stamp::Missing), None) => nothing,
        (None, None) if !is_left_out() => nothing,
        (Some(_), None) if !is_left_out() => return Err(SHARED),
        (_, None) => return Err(NOT_HELD),
        (None, Some(held)) => match (held.stamp, stamp) {
            (Stamp::File(hash, _), Stamp::File(_, mode)) => {
                Held { stamp: Stamp::File(hash, mode), ..held }
            }
            _ => held,
        },
        (Some(before), Some(held)) => {
            let bytes = as_checked_out(git, target, &write.file, held.bytes, before);
            Held {
                stamp: before,
                bytes: bytes.ok_or(if target.partial { NOT_HELD } else { SHARED })?,
            }
        }
    };
    let (file, new_folders) = (write.file.clone(), write.new_folders);
    Ok((wanted.stamp != stamp).then_some(Step {
        file,
        present: Held { stamp, bytes },
        wanted,
        new_folders,
    }))
}

/// The bytes that `before` stands for. Git may have stored them with other line ends, or filtered.
fn as_checked_out(
    git: Git<'_>,
    target: &Checkpoint,
    file: &str,
    stored: Vec<u8>,
    before: Stamp,
) -> Option<Vec<u8>> {
    if before.matches(&stored) {
        return Some(stored);
    }
    let with_crlf = stored.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    let filtered =
        || git.run(&["cat-file", "--filters", &format!("{}:{file}", target.commit)], &[]).ok();
    Some(with_crlf)
        .filter(|it| before.matches(it))
        .or_else(filtered)
        .filter(|it| before.matches(it))
}

impl Step {
    /// Changes the file in one step.
    pub fn apply(&self, root: &Path) -> io::Result<()> {
        let path = root.join(&self.file);
        if is_behind_link(root, Path::new(&self.file)) || Stamp::of(&path) != self.present.stamp {
            return Err(io::Error::other("it changed during the rollback"));
        }
        if self.wanted.stamp == Stamp::Missing {
            fs::remove_file(&path)?;
            // Only an empty folder can be removed.
            for folder in folders_above(&self.file).take(self.new_folders) {
                _ = fs::remove_dir(root.join(folder));
            }
            return Ok(());
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        remove_draft(&path);
        _ = fs::remove_dir(&path);
        let draft = path.with_file_name(DRAFT);
        let done = create(&draft, &self.wanted).and_then(|()| tg_base::file::rename(&draft, &path));
        done.inspect_err(|_| remove_draft(&path))
    }
}

/// Removes what an interrupted restoring of `path` may have left.
pub fn remove_draft(path: &Path) {
    _ = fs::remove_file(path.with_file_name(DRAFT));
}

fn create(path: &Path, content: &Held) -> io::Result<()> {
    let Stamp::File(_, _mode) = content.stamp else {
        #[cfg(unix)]
        return std::os::unix::fs::symlink(path_from(&content.bytes), path);
        #[cfg(windows)]
        return std::os::windows::fs::symlink_file(path_from(&content.bytes), path);
    };
    let mut file = tg_base::file::private_options().write(true).create_new(true).open(path)?;
    file.write_all(&content.bytes)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(_mode))?;
    Ok(())
}
