//! Every file that one agent has read or changed, as lines beside its journal.
//!
//! The list has no bound, so it is kept out of the state and read only for a rule that tests it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tg_base::file;

/// A path, and whether the file was changed.
pub type Touch = (String, bool);

fn path(journal: &Path) -> PathBuf {
    journal.with_extension("touched-v1")
}

pub(crate) fn append(journal: &Path, files: &[Touch]) -> io::Result<()> {
    let mut lines = Vec::new();
    for file in files {
        // The break comes first, so that a torn line does not take the next one with it.
        lines.push(b'\n');
        serde_json::to_writer(&mut lines, file)?;
    }
    // Opening it for reading too keeps a pipe from hanging the call.
    file::private_options().read(true).append(true).open(path(journal))?.write_all(&lines)
}

/// Each file once, with those of `latest`.
pub(crate) fn read(journal: &Path, latest: &[Touch]) -> Vec<Touch> {
    let path = path(journal);
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    let lines = bytes.split(|byte| *byte == b'\n');
    let kept = lines.filter_map(|line| serde_json::from_slice::<Touch>(line).ok());
    let mut all = BTreeMap::<String, bool>::new();
    for (path, is_changed) in kept.chain(latest.iter().cloned()) {
        *all.entry(path).or_default() |= is_changed;
    }
    all.into_iter().collect()
}

pub(crate) fn clear(journal: &Path) {
    _ = fs::remove_file(path(journal));
}
