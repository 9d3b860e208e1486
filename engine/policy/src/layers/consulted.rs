//! A record of everything that loading a policy looked at, so that its cache is never stale.
//!
//! A folder counts as a file whose content is the names in it, which covers absent files too.

use std::fs::{self, Metadata};
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tg_base::file;
use xxhash_rust::xxh3::xxh3_128;

use super::{MAX_FILE_BYTES, Stack};

/// File systems round times by up to this much, so a file that changed more recently than this
/// could change again and keep its stamp.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// One file or folder as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Consulted {
    path: String,
    is_folder: bool,
    /// `None` if it was absent, or changed too recently for its stamp to vouch for it.
    stamp: Option<Stamp>,
    /// `None` if it could not be read.
    digest: Option<u128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    bytes: u64,
    inode: u64,
    modified: Duration,
    /// Unlike the time of modification, this cannot be set back.
    changed: Duration,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let (seconds, nanos) =
                (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
            (metadata.ino(), Duration::new(seconds, nanos))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Some(Self { bytes: metadata.len(), inode, modified, changed })
    }

    fn is_settled(&self) -> bool {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .is_ok_and(|now| now > self.changed + CLOCK_GRAIN)
    }
}

impl Consulted {
    /// Whether the content is still the same. If the stamp is not, `restamped` is set.
    pub fn recheck(&mut self, restamped: &mut bool) -> bool {
        let metadata = fs::metadata(&self.path);
        if self.stamp.is_some() && self.stamp == metadata.as_ref().ok().and_then(Stamp::of) {
            return true;
        }
        let (now, _) = Self::read(&self.path, self.is_folder);
        *restamped |= now.stamp != self.stamp;
        self.stamp = now.stamp;
        now.digest == self.digest
    }

    /// The stamp is taken first: a change in between then fails the stamp, and is found by digest.
    fn read(path: &str, is_folder: bool) -> (Self, io::Result<Vec<u8>>) {
        let metadata = fs::metadata(path);
        let stamp = metadata.as_ref().ok().and_then(Stamp::of).filter(Stamp::is_settled);
        let content = if is_folder { list(path) } else { file::read(path, MAX_FILE_BYTES) };
        let digest = content.as_deref().ok().map(xxh3_128);
        (Self { path: path.to_owned(), is_folder, stamp, digest }, content)
    }
}

fn list(folder: &str) -> io::Result<Vec<u8>> {
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names.join("/").into_bytes())
}

impl Stack {
    /// Reads a file that the policy depends on. Nothing in loading may read one any other way.
    pub(super) fn consult_file(&mut self, path: &str) -> io::Result<Vec<u8>> {
        self.consult(path, false)
    }

    /// The sorted names in a folder that the policy depends on.
    pub(super) fn consult_folder(&mut self, path: &str) -> io::Result<Vec<String>> {
        let names = self.consult(path, true)?;
        Ok(String::from_utf8_lossy(&names).split_terminator('/').map(str::to_owned).collect())
    }

    fn consult(&mut self, path: &str, is_folder: bool) -> io::Result<Vec<u8>> {
        let (record, content) = Consulted::read(path, is_folder);
        if !self.consulted.contains(&record) {
            self.consulted.push(record);
        }
        content
    }
}
