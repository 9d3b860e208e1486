//! The whole text of results that were cut.
//!
//! Harnesses prompt before the agent reads outside its project, so the files go in a folder there
//! that git ignores. Where that folder cannot be trusted or written, they go in the state directory.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tg_base::{Machine, file, paths};

/// The folder's name, in the project or in the state directory.
pub const FOLDER: &str = ".tg-results";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &str = "*\n";
const LEFT_OUT: &str = "[token-guard left out its own saved results]\n";
const MAX_FILES: usize = 50;
const MAX_BYTES: u64 = 256 << 20;

/// A new file's path, for a session that started in `directory`. Nothing is written.
pub fn new_path(directory: &str, machine: &Machine) -> Option<String> {
    let own = paths::join(directory, FOLDER);
    let is_usable = match fs::symlink_metadata(&own) {
        // A clone may bring a link by this name, or a folder whose files git would not ignore.
        Ok(found) => found.is_dir() && !found.permissions().readonly() && ignores_all(&own),
        Err(_) => {
            fs::metadata(directory).is_ok_and(|it| it.is_dir() && !it.permissions().readonly())
        }
    };
    let is_project = !machine.is_rehearsal()
        && paths::parent(directory).is_some()
        && machine.home().as_deref() != Some(directory);
    let folder =
        if is_usable && is_project { own } else { paths::join(&machine.state_dir()?, FOLDER) };
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let name = crate::State::hash((now, std::process::id()));
    Some(format!("{folder}/{name:08x}.txt"))
}

fn ignores_all(folder: &str) -> bool {
    let file = Path::new(folder).join(IGNORE_FILE);
    match fs::symlink_metadata(&file) {
        Ok(found) if found.is_file() && found.len() <= IGNORE_ALL.len() as u64 => {
            // An empty one is being written by another hook, or will be by this one.
            fs::read_to_string(&file).is_ok_and(|text| text.is_empty() || text == IGNORE_ALL)
        }
        found => found.is_err(),
    }
}

/// Whether `path` is a saved result, or their folder.
pub fn holds(path: &str) -> bool {
    path.rsplit('/').take(2).any(|name| name == FOLDER)
}

/// The lines of a search's or a listing's `text`, less those that start with a saved result's path.
/// `None` if there is no such line.
pub fn without_hits(text: &str) -> Option<String> {
    let is_hit = |line: &&str| {
        line.split_once(FOLDER).is_some_and(|(above, rest)| {
            // After a colon or a space, the folder is only mentioned by a line of another file.
            let is_path = above.is_empty()
                || above.ends_with(['/', '\\'])
                    && !above.chars().skip(2).any(|it| ": \t".contains(it));
            is_path && rest.get(1..13).is_some_and(is_ours)
        })
    };
    let lines = text.contains(FOLDER).then(|| text.split_inclusive('\n'))?;
    let kept: String = lines.filter(|line| !is_hit(line)).collect();
    (kept.len() < text.len()).then(|| format!("{kept}{LEFT_OUT}"))
}

fn is_ours(name: &str) -> bool {
    name.strip_suffix(".txt").is_some_and(|it| it.len() == 8 && u32::from_str_radix(it, 16).is_ok())
}

/// Writes `text` at `path` for the user alone, and removes the oldest results beyond the limits.
///
/// # Errors
/// It cannot be written, in which case nothing of it is left.
pub fn write(path: &str, text: &str) -> io::Result<()> {
    let folder = Path::new(path).parent().ok_or(ErrorKind::NotFound)?;
    file::create_private_folder(folder)?;
    file::private_options()
        .write(true)
        .open(folder.join(IGNORE_FILE))?
        .write_all(IGNORE_ALL.as_bytes())?;
    prune(folder, text.len() as u64);
    file::create(path, text.as_bytes(), file::Access::Private)
}

fn prune(folder: &Path, mut bytes: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
    let mut files: Vec<_> = ours
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        })
        .collect();
    files.sort();
    for (newer, (_, length, path)) in files.into_iter().rev().enumerate() {
        bytes += length;
        if newer + 1 >= MAX_FILES || bytes > MAX_BYTES {
            _ = fs::remove_file(path);
        }
    }
}
