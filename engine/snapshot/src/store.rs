//! A project's folder in the user's state directory.
//!
//! It is a bare git repository with a few folders of JSON beside its objects. Each file is put in
//! place in one step, after the objects that it names, so a kill leaves nothing half made.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::file::{self, Access, entries};
use tg_base::process::poll;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

/// The calls that have ended and changed something, by number.
pub const STEPS: &str = "steps";
/// The calls that have begun, each with the project as it was then.
pub const OPEN: &str = "open";
/// Those of them that were taken for ended, and whose result may still come.
pub const SETTLED: &str = "settled";
/// Checkpoints and backups, by id.
pub const MARKS: &str = "marks";
/// The commits that a step left on no branch, by its number.
pub const PACKS: &str = "packs";
/// What each file held when it was last read.
pub const SEEN: &str = "seen.json";
const PROJECT: &str = "project.json";
/// The least room that a file takes.
pub const BLOCK_BYTES: u64 = 4096;

pub struct Store {
    pub folder: PathBuf,
    /// The bytes written since they were last added to the [`Tally`].
    pub added: Cell<u64>,
}

/// Which folder a store is for.
#[derive(PartialEq, Serialize, Deserialize)]
struct Project {
    root: String,
    /// What stays the same when the folder is renamed.
    identity: Option<String>,
}

/// The counts that are kept in the lock file. They can be worked out again if they are lost.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// The last number that was given to a step.
    pub number: u64,
    pub bytes: u64,
    /// When old steps were last removed, in milliseconds since 1970.
    pub pruned: i64,
}

/// Holds a store until it is dropped.
pub struct Lock<'s> {
    store: &'s Store,
    file: File,
    pub tally: Tally,
}

fn parent(machine: &Machine) -> Option<PathBuf> {
    Some(format!("{}/undo-v1", machine.state_dir()?).into())
}

fn identity(root: &str) -> Option<String> {
    let metadata = fs::metadata(root).ok()?;
    let born = metadata.created().ok().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    #[cfg(unix)]
    let place = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let place = 0;
    Some(format!("{place} {}", born.unwrap_or_default().as_nanos()))
}

impl Store {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, added: Cell::new(0) }
    }

    /// The store of the project at `root`. One that it had under another name moves here.
    pub fn of(root: &str, machine: &Machine) -> Option<Self> {
        let store = Self::at(parent(machine)?.join(format!("{:016x}", xxh3_64(root.as_bytes()))));
        if !store.exists()
            && let Some(own) = identity(root)
        {
            let has_moved = |other: &Self| {
                other.read::<Project>(PROJECT).is_some_and(|it| {
                    it.identity.as_ref() == Some(&own) && identity(&it.root) != it.identity
                })
            };
            if let Some(earlier) = Self::all(machine).find(has_moved) {
                _ = file::rename(earlier.folder, &store.folder);
            }
        }
        Some(store)
    }

    /// Every project's.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Self> + use<> {
        parent(machine).into_iter().flat_map(|it| entries(&it)).map(Self::at)
    }

    pub fn exists(&self) -> bool {
        self.folder.join(PROJECT).exists()
    }

    pub fn root(&self) -> Option<String> {
        self.read::<Project>(PROJECT).map(|it| it.root)
    }

    /// Makes it the store of `root`, if it is not yet.
    pub fn claim(&self, root: &str) -> Result<()> {
        let project = Project { root: root.to_owned(), identity: identity(root) };
        if self.read::<Project>(PROJECT).as_ref() != Some(&project) {
            for folder in ["objects", "refs"] {
                file::create_private_folder(&self.folder.join(folder))?;
            }
            file::replace(self.folder.join("HEAD"), b"ref: refs/heads/none\n", Access::Private)?;
            self.write(PROJECT, &project)?;
        }
        Ok(())
    }

    pub fn lock(&self, deadline: Instant) -> Result<Lock<'_>> {
        let open = || file::private_options().read(true).write(true).open(self.folder.join("lock"));
        let mut file =
            open().or_else(|_| file::create_private_folder(&self.folder).and_then(|()| open()))?;
        let locked = poll(deadline, || match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            other => Some(other),
        });
        locked.ok_or(Error::Busy)?.map_err(io::Error::from)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let tally = serde_json::from_slice(&bytes).unwrap_or_else(|_| {
            let numbers = [STEPS, OPEN, SETTLED].into_iter().flat_map(|it| self.numbered(it));
            Tally { number: numbers.map(|it| it.0).max().unwrap_or(0), ..Tally::default() }
        });
        Ok(Lock { store: self, file, tally })
    }

    pub fn count(&self, bytes: usize) {
        self.added.set(self.added.get() + (bytes as u64).max(BLOCK_BYTES));
    }

    /// A file that is missing or damaged costs only itself.
    pub fn read<T: DeserializeOwned>(&self, name: impl AsRef<Path>) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    /// Gives the file's size.
    pub fn write(&self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<usize> {
        let bytes = serde_json::to_vec(value)?;
        file::replace(self.folder.join(name), &bytes, Access::Private)?;
        Ok(bytes.len())
    }

    /// The files in `folder` whose names start with a number, from the lowest.
    pub fn numbered(&self, folder: &str) -> Vec<(u64, PathBuf)> {
        let number = |path: &Path| path.file_stem()?.to_str()?.split('-').next()?.parse().ok();
        let files = entries(&self.folder.join(folder));
        let mut files: Vec<_> = files.filter_map(|it| Some((number(&it)?, it))).collect();
        files.sort();
        files
    }
}

impl Lock<'_> {
    /// A number that no step has had.
    pub fn next_number(&mut self) -> Result<u64> {
        self.tally.number += 1;
        self.save()?;
        Ok(self.tally.number)
    }

    pub fn save(&mut self) -> Result<()> {
        self.tally.bytes += self.store.added.take();
        // One width, so that the file never has to be cut.
        let line = format!("{:<100}\n", serde_json::to_string(&self.tally)?);
        self.file.rewind()?;
        Ok(self.file.write_all(line.as_bytes())?)
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if self.store.added.get() > 0 {
            _ = self.save();
        }
    }
}
