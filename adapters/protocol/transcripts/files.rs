//! Finding transcripts.

use std::path::PathBuf;

use itertools::Itertools;
use tg_base::{Machine, paths};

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
