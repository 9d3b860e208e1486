//! Finding transcripts.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tg_base::{Machine, paths};
pub use tg_measure::context::probe::open;

use super::Reader;

impl Reader<'_> {
    /// The folders in which the harnesses of `machine` keep transcripts, whether they exist or not.
    pub fn folders(&self, machine: &Machine) -> Vec<String> {
        let here = paths::current().unwrap_or_default();
        let layouts = self.writers.iter().filter_map(|writer| writer.layout.as_ref());
        layouts.flat_map(|layout| layout.log_folders(machine, &here)).collect()
    }

    /// The transcripts there, oldest first, and how many places could not be read.
    pub fn files(&self, machine: &Machine) -> (Vec<PathBuf>, usize) {
        let (here, mut damaged) = (paths::current().unwrap_or_default(), Vec::new());
        let layouts = self.writers.iter().filter_map(|writer| writer.layout.as_ref());
        let found = layouts.flat_map(|layout| layout.log_files(machine, &here, &mut damaged));
        let mut files =
            Vec::from_iter(found.unique().map(PathBuf::from).filter(|path| path.is_file()));
        files.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        (files, damaged.len())
    }
}

/// Gives `visit` the JSON Lines files below `folder`, by name. Links to folders are not followed.
pub fn walk(folder: &Path, visit: &mut dyn FnMut(io::Result<PathBuf>)) {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = match entries {
        Ok(entries) => entries,
        Err(error) => {
            return visit(Err(io::Error::other(format!("{}: {error}", folder.display()))));
        }
    };
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            walk(&path, visit);
        } else if path.extension().is_some_and(|it| it == "jsonl" || it == "ndjson")
            && path.is_file()
        {
            visit(Ok(path));
        }
    }
}
