//! A path as it was just before the agent wrote to it, for measuring the edit.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tg_snapshot::SessionKey;
use xxhash_rust::xxh3::xxh3_64;

use crate::edit::line_hashes;

/// The lines past this are not compared.
const MAX_BYTES: u64 = 16 << 20;

/// Hashes only, so that it holds no secret.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Announcement {
    /// The file or directory, from the project's root.
    pub path: String,
    /// The hash of the command line that announced the write, if one did.
    pub line: Option<u64>,
    /// The session that announced it, if that is known.
    pub session: Option<SessionKey>,
    /// The hash of what is there, if anything is.
    pub stamp: Option<u64>,
    /// The lines of the file, if the path is one.
    pub lines: Vec<u32>,
    /// For a directory, the number of the timeline's newest step, since later ones tell its changes.
    pub step: Option<u64>,
}

/// The hash of the file or link at `path`, and the file's bytes.
pub fn read(path: &Path) -> (Option<u64>, Vec<u8>) {
    let Some(metadata) = path.symlink_metadata().ok().filter(|it| !it.is_dir()) else {
        return (None, Vec::new());
    };
    let bytes = metadata.is_file().then(|| tg_base::file::read_start(path, MAX_BYTES).ok());
    let bytes = bytes.flatten().unwrap_or_default();
    let about = (xxh3_64(&bytes), metadata.len(), metadata.permissions(), path.read_link().ok());
    (Some(xxh3_64(format!("{about:?}").as_bytes())), bytes)
}

impl Announcement {
    pub fn take(root: &Path, path: &str) -> Self {
        let (stamp, bytes) = read(&root.join(path));
        Self { path: path.to_owned(), stamp, lines: line_hashes(&bytes), ..Self::default() }
    }
}
