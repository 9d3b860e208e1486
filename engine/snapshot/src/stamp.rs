//! What is at a path, told by a hash.

use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A larger file is left out of checkpoints, and a rollback never touches it.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// What a path holds, as a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stamp {
    /// Nothing, or a directory.
    Missing,
    /// The hash of its bytes, and its permissions.
    File(u64, u32),
    /// The hash of where it leads.
    Link(u64),
    /// Something too large, unreadable or special, with a hash of its size and time.
    Opaque(u64),
}

impl Stamp {
    /// What is at `path`, and its bytes. A link is not followed.
    pub fn read(path: &Path) -> (Self, Vec<u8>) {
        let metadata = match fs::symlink_metadata(path) {
            Ok(metadata) if !metadata.is_dir() => metadata,
            Err(it) if !matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return (Self::Opaque(0), Vec::new());
            }
            _ => return (Self::Missing, Vec::new()),
        };
        if metadata.is_symlink()
            && let Ok(target) = fs::read_link(path)
        {
            let bytes = target.into_os_string().into_encoded_bytes();
            return (Self::Link(xxh3_64(&bytes)), bytes);
        }
        let mut bytes = Vec::new();
        if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
            bytes.reserve(metadata.len() as usize + 1);
            if File::open(path).and_then(|it| it.take(u64::MAX).read_to_end(&mut bytes)).is_ok() {
                return (Self::file(&bytes, mode(&metadata)), bytes);
            }
        }
        let seen = format!("{} {:?}", metadata.len(), metadata.modified().ok());
        (Self::Opaque(xxh3_64(seen.as_bytes())), Vec::new())
    }

    /// What is at `path`.
    pub fn of(path: &Path) -> Self {
        Self::read(path).0
    }

    /// A regular file that holds `bytes`.
    pub fn file(bytes: &[u8], mode: u32) -> Self {
        Self::File(xxh3_64(bytes), mode)
    }

    /// Whether `bytes` are what it stands for.
    pub fn matches(self, bytes: &[u8]) -> bool {
        matches!(self, Self::File(hash, _) | Self::Link(hash) if hash == xxh3_64(bytes))
    }
}

#[cfg(unix)]
fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o777
}

#[cfg(not(unix))]
fn mode(_: &Metadata) -> u32 {
    0o644
}

/// The path that git, or a link, spells with `bytes`.
pub fn path_from(bytes: &[u8]) -> std::path::PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// Whether a folder on the way from `root` to `relative` is a link, which may lead anywhere.
pub fn is_behind_link(root: &Path, relative: &Path) -> bool {
    let mut folders = relative.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    folders.any(|folder| root.join(folder).is_symlink())
}

/// The folders above a relative `path`, from the nearest up, without the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').filter_map(|(slash, _)| path.get(..slash))
}
