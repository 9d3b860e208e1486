//! Finding a project's small files by name, such as its env files, in bounded time.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use tg_base::text;

/// Deep enough for `apps/api/.env`.
const MAX_DEPTH: usize = 2;
const MAX_FOLDERS: usize = 128;
const MAX_ENTRIES: usize = 2000;
const MAX_FILES: usize = 64;
const MAX_FILE_BYTES: u64 = 256 << 10;

pub struct File {
    pub name: String,
    pub text: String,
}

/// The wanted files in `directories`, above them in their repositories, and near those
/// repositories' roots. Hidden folders and those called one of `skipped` are not entered.
pub fn find(
    directories: &[String],
    skipped: &[&str],
    is_wanted: &dyn Fn(&str) -> bool,
) -> Vec<File> {
    let mut queue: VecDeque<(PathBuf, usize)> = VecDeque::new();
    for directory in directories.iter().map(Path::new) {
        let root = directory.ancestors().find(|above| above.join(".git").exists());
        let root = root.unwrap_or(directory);
        queue.push_front((root.to_owned(), MAX_DEPTH));
        let on_the_way = directory.ancestors().take_while(|above| *above != root);
        queue.extend(on_the_way.map(|above| (above.to_owned(), 1)));
    }
    let (mut seen, mut files) = (BTreeSet::new(), Vec::new());
    while let Some((folder, depth)) = queue.pop_front().filter(|_| seen.len() < MAX_FOLDERS) {
        if !seen.insert(folder.clone()) {
            continue;
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(MAX_ENTRIES) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let enters = depth > 0 && !name.starts_with('.') && !skipped.contains(&&*name);
                queue.extend(enters.then(|| (entry.path(), depth - 1)));
            } else if files.len() < MAX_FILES && is_wanted(&name) {
                files.extend(read(&entry.path()).map(|text| File { name, text }));
            }
        }
    }
    files
}

fn read(path: &Path) -> Option<String> {
    Some(text::decode_lossy(&tg_base::file::read_start(path, MAX_FILE_BYTES).ok()?))
}
