//! Files that only the user can read, replaced in one step.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

/// Creates `folder` and the folders above it, for the user alone.
///
/// # Errors
/// It cannot be created.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Options that create a file for the user alone.
pub fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// Replaces the file at `path` with `parts`. A reader sees the old file or the new one.
///
/// # Errors
/// It cannot be written.
pub fn replace(path: &str, parts: &[&[u8]]) -> io::Result<()> {
    Path::new(path).parent().map_or(Ok(()), create_folder)?;
    let draft = format!("{path}.{}.tmp", std::process::id());
    let written = options().write(true).truncate(true).open(&draft).and_then(|mut file| {
        parts.iter().try_for_each(|part| file.write_all(part))?;
        drop(file);
        fs::rename(&draft, path)
    });
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// How long ago `path` was changed, if it is there.
pub fn age(path: &Path) -> Option<Duration> {
    Some(fs::symlink_metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
