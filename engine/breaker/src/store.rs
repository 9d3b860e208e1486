//! A project's folder in the user's state directory.
//!
//! `state.jsonl` has two lines, the [`Head`] and the rest. It is replaced whole under a lock that
//! ends with its process, so readers need no lock and a kill leaves the old state or the new.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tg_base::Machine;
use tg_base::file::{self, entries};
use tg_base::process::poll;
use xxhash_rust::xxh3::xxh3_64;

use crate::announcement::Announcement;
use crate::error::{Error, Result};
use crate::state::{Head, State};
use crate::track::Track;

/// Version 1 had one track for the whole project, spread over the two lines. The rest is the same,
/// and so is the folder.
const VERSION: u32 = 2;
const STATE: &str = "state.jsonl";
const ANNOUNCED: &str = "announced";
/// A write that was announced longer ago never happened.
const ANNOUNCEMENT_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Store {
    pub folder: PathBuf,
}

impl Store {
    pub fn of(root: &str, machine: &Machine) -> Result<Self> {
        let homeless = || Error::Refused("HOME is not set, so the breaker has no state".to_owned());
        let parent = Self::parent(machine).ok_or_else(homeless)?;
        Ok(Self { folder: format!("{parent}/{:016x}", xxh3_64(root.as_bytes())).into() })
    }

    /// Every project's.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Self> {
        let folders = Self::parent(machine).into_iter().flat_map(|it| entries(it.as_ref()));
        folders.map(|folder| Self { folder })
    }

    fn parent(machine: &Machine) -> Option<String> {
        Some(format!("{}/breaker-v1", machine.state_dir()?))
    }

    /// A state that is missing or damaged is a closed breaker.
    pub fn head(&self) -> Head {
        let mut line = String::new();
        _ = File::open(self.folder.join(STATE))
            .and_then(|it| BufReader::with_capacity(1024, it).read_line(&mut line));
        head_in(line.as_bytes()).unwrap_or_default()
    }

    /// The state, or `None` if it is damaged.
    pub fn load(&self) -> Result<Option<State>> {
        let bytes = match fs::read(self.folder.join(STATE)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Some(State::default())),
            read => read?,
        };
        let mut lines = bytes.splitn(2, |byte| *byte == b'\n');
        Ok(lines.next().zip(lines.next()).and_then(|(head, rest)| state_in(head, rest)))
    }

    /// Only the holder of the lock may call this.
    pub fn save(&self, state: &mut State) -> Result<()> {
        state.head.version = VERSION;
        state.head.gauges = state.tracks.iter().map(|it| it.gauge.clone()).collect();
        let mut bytes = serde_json::to_vec(&state.head)?;
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, &state)?;
        bytes.push(b'\n');
        Ok(file::replace(self.folder.join(STATE), &bytes, file::Access::Private)?)
    }

    /// Holds the project until the file is dropped.
    pub fn lock(&self, deadline: Instant) -> Result<File> {
        let open = || file::private_options().write(true).open(self.folder.join("lock"));
        let file =
            open().or_else(|_| file::create_private_folder(&self.folder).and_then(|()| open()))?;
        let locked = poll(deadline, || match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            other => Some(other),
        });
        locked.ok_or(Error::Busy)?.map_err(std::io::Error::from)?;
        Ok(file)
    }

    fn announcement(&self, path: &str) -> PathBuf {
        self.folder.join(ANNOUNCED).join(format!("{:016x}", xxh3_64(path.as_bytes())))
    }

    /// Keeps `snapshot` until its write is reported. One that a kill cuts short is not read.
    pub fn announce(&self, snapshot: &Announcement) -> Result<()> {
        put(&self.announcement(&snapshot.path), &serde_json::to_vec(snapshot)?)
    }

    /// Takes out the snapshot of `path`.
    pub fn redeem(&self, path: &str) -> Option<Announcement> {
        let file = self.announcement(path);
        let bytes = fs::read(&file).ok()?;
        fs::remove_file(file).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// The snapshots that were taken within `time`. Those long past are removed.
    pub fn announced_within(&self, time: Duration) -> Vec<Announcement> {
        let recent = entries(&self.folder.join(ANNOUNCED)).filter(|file| {
            let age = file::age(file).unwrap_or_default();
            if age > ANNOUNCEMENT_KEPT {
                _ = fs::remove_file(file);
            }
            age < time
        });
        recent.filter_map(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).collect()
    }
}

fn head_in(line: &[u8]) -> Option<Head> {
    let mut head: Head = serde_json::from_slice(line).ok()?;
    if head.version == 1 {
        head.gauges = vec![serde_json::from_slice(line).ok()?];
    }
    Some(head)
}

fn state_in(head: &[u8], rest: &[u8]) -> Option<State> {
    let mut state = State { head: head_in(head)?, ..serde_json::from_slice(rest).ok()? };
    if state.head.version == 1 {
        let gauge = state.head.gauges.first()?.clone();
        state.tracks = vec![Track { gauge, ..serde_json::from_slice(rest).ok()? }];
    }
    Some(state)
}

/// Writes a file for the user alone, and its folder if that is missing.
pub fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    // Emptying a file that is there would make some file systems flush it when it is closed.
    let open = || file::private_options().write(true).open(path);
    let mut file = open().or_else(|_| {
        path.parent().map_or(Ok(()), file::create_private_folder).and_then(|()| open())
    })?;
    std::io::Write::write_all(&mut file, bytes)?;
    Ok(file.set_len(bytes.len() as u64)?)
}
