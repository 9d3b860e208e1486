//! The log's files.
//!
//! An entry is one write to a file that is open for appending, so hooks need no lock to add one,
//! and a hook that is killed can tear only its own.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use serde::Serialize;
use tg_base::lines::{Line, Lines};
use tg_base::text::printable;
use tg_base::{Machine, file};

use super::Entry;

/// The size at which the current file takes the place of the previous one.
const ROTATE_AT_BYTES: u64 = 8 << 20;

/// A kind of line, which has files of its own.
pub trait Logged: Serialize + Sized {
    /// What their names start with.
    const NAME: &str;

    /// What `line` holds, unless it is damaged or of a later version.
    fn from_line(line: &[u8]) -> Option<Self>;
}

/// Why the log gives no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of its files cannot be read.
    #[error("{0} cannot be read: {1}")]
    Unreadable(PathBuf, io::Error),
    /// What the user typed has not the shape of an id.
    #[error("`{}` is not an id; copy one from a refusal or `tg log`", printable(.0))]
    NotAnId(String),
    /// No entry has this id.
    #[error("the log has no entry `{0}`; `tg log` lists those that it has")]
    NoEntry(String),
}

fn folder(machine: &Machine) -> Option<PathBuf> {
    Some(Path::new(&machine.state_dir()?).join("log"))
}

/// The current file and the previous one.
fn pair<T: Logged>(folder: &Path) -> [PathBuf; 2] {
    ["jsonl", "1.jsonl"].map(|ending| folder.join(T::NAME).with_extension(ending))
}

/// The files of entries that exist, oldest first.
pub fn files(machine: &Machine) -> Vec<PathBuf> {
    let all = folder(machine).map(|folder| pair::<Entry>(&folder));
    all.into_iter().flatten().rev().filter(|file| file.is_file()).collect()
}

/// The log's files, open and oldest first. The current one is opened first, so that a rotation in
/// between cannot hide it.
pub(super) fn open<T: Logged>(machine: &Machine) -> Result<Vec<(PathBuf, Handle)>, Error> {
    let mut opened: Vec<(PathBuf, Handle)> = Vec::new();
    let paths = folder(machine).map(|folder| pair::<T>(&folder));
    for path in paths.into_iter().flatten().filter(|path| path.is_file()) {
        match Handle::from_path(&path) {
            Ok(file) if opened.iter().any(|(_, other)| *other == file) => {}
            Ok(file) => opened.insert(0, (path, file)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::Unreadable(path, cause)),
        }
    }
    Ok(opened)
}

/// Adds `entry`.
pub fn append<T: Logged>(entry: &T, machine: &Machine) -> io::Result<()> {
    let folder = folder(machine).ok_or(ErrorKind::NotFound)?;
    let [current, previous] = pair::<T>(&folder);
    let open = || file::private_options().read(true).append(true).open(&current);
    let mut file =
        open().or_else(|_| file::create_private_folder(&folder).and_then(|()| open()))?;
    let metadata = file.metadata()?;
    // Writing to a pipe could hang the call.
    if !metadata.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let mut line = if metadata.len() > 0 && is_torn(&mut file)? { vec![b'\n'] } else { Vec::new() };
    serde_json::to_writer(&mut line, entry)?;
    line.push(b'\n');
    file.write_all(&line)?;
    if metadata.len() + line.len() as u64 >= ROTATE_AT_BYTES {
        _ = rotate(&current, &previous);
    }
    Ok(())
}

fn is_torn(file: &mut File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}

/// Several hooks may find the file full. The size is read again under a lock, or the second would
/// put a nearly empty file in the place of the full one.
fn rotate(current: &Path, previous: &Path) -> io::Result<()> {
    let lock = file::private_options().write(true).open(current.with_file_name("rotating"))?;
    lock.try_lock()?;
    if fs::metadata(current)?.len() >= ROTATE_AT_BYTES {
        file::rename(current, previous)?;
    }
    Ok(())
}

/// Gives each entry to `visit`, oldest first, and counts the lines that are not entries.
pub fn read(machine: &Machine, visit: impl FnMut(Entry)) -> Result<u64, Error> {
    read_each(machine, visit)
}

/// The same for any kind of line.
pub fn read_each<T: Logged>(machine: &Machine, mut visit: impl FnMut(T)) -> Result<u64, Error> {
    let mut damaged = 0;
    for (path, file) in open::<T>(machine)? {
        let cannot = |cause| Error::Unreadable(path.clone(), cause);
        let mut lines = Lines::new(file.as_file()).map_err(cannot)?;
        while let Some(line) = lines.next_line().map_err(cannot)? {
            match line {
                Line::Text([]) => {}
                Line::Text(text) => T::from_line(text).map_or_else(|| damaged += 1, &mut visit),
                Line::TooLong => damaged += 1,
            }
        }
    }
    Ok(damaged)
}

/// Whether `text` has the shape of an entry's id.
pub fn is_id(text: &str) -> bool {
    text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The latest entry with this id.
pub fn find(id: &str, machine: &Machine) -> Result<Entry, Error> {
    let id = id.trim().to_ascii_lowercase();
    if !is_id(&id) {
        return Err(Error::NotAnId(id));
    }
    let mut found = None;
    read(machine, |entry| found = Some(entry).filter(|entry| entry.id == id).or(found.take()))?;
    found.ok_or(Error::NoEntry(id))
}
