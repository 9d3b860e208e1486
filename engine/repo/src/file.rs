//! Paths as text, and reads that neither block on a FIFO nor take in a file of any size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// The largest config or ignore file that is read.
const MAX_TEXT_BYTES: u64 = 8 << 20;

/// Whether a symbolic link in a path's last component is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Refuse,
}

/// Opens a regular file and gives its length.
pub fn open(path: &str, links: Links) -> io::Result<(File, u64)> {
    let mut options = tg_base::file::options();
    options.read(true);
    #[cfg(unix)]
    {
        let no_follow = if links == Links::Refuse { libc::O_NOFOLLOW } else { 0 };
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY | no_follow;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    #[cfg(not(unix))]
    if links == Links::Refuse && fs::symlink_metadata(path)?.is_symlink() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let file = options.open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    Ok((file, metadata.len()))
}

pub fn read(path: &str, links: Links) -> Option<Vec<u8>> {
    let (mut file, length) = open(path, links).ok().filter(|(_, size)| *size <= MAX_TEXT_BYTES)?;
    let mut bytes = vec![0; usize::try_from(length).ok()?];
    file.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

/// The first line of a file, without its ending.
pub fn read_line(path: &str) -> Option<String> {
    let bytes = read(path, Links::Follow)?;
    String::from_utf8_lossy(&bytes).lines().next().map(str::to_owned)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset);
    #[cfg(not(unix))]
    {
        let mut file = file;
        io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

pub fn exists(path: &str) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// Whether the error says that nothing is there, rather than that it could not be seen.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub fn canonical(path: &str) -> Option<String> {
    let real = fs::canonicalize(path).ok()?.into_os_string().into_string().ok()?;
    Some(tg_base::paths::portable(&real))
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || Path::new(path).is_absolute()
}

pub fn join(directory: &str, name: &str) -> String {
    let bare = directory.is_empty() || directory.ends_with('/') || name.is_empty();
    [directory, if bare { "" } else { "/" }, name].concat()
}

pub fn resolve(base: &str, path: &str) -> String {
    if is_absolute(path) { path.to_owned() } else { join(base, path) }
}

pub fn parent(path: &str) -> Option<&str> {
    match path.rsplit_once('/')? {
        ("", "") => None,
        ("", _) => Some("/"),
        (parent, _) => Some(parent),
    }
}

/// The part of `path` under `directory`, which is empty when they are the same.
pub fn below<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if rest.is_empty() || directory.is_empty() || directory.ends_with('/') {
        return Some(rest);
    }
    rest.strip_prefix('/')
}

/// The directories that lead to a relative path, outermost first, without the root.
pub fn leading_directories(relative: &str) -> impl DoubleEndedIterator<Item = &str> {
    relative.match_indices('/').filter_map(|(slash, _)| relative.get(..slash))
}
