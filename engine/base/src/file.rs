//! The one place that writes files. Clippy's `disallowed-methods` keeps the others from it.
//!
//! No write follows a project's [link](crate::links) out of the project.
#![expect(clippy::disallowed_methods, reason = "this is the one place")]

use std::fs::{self, DirBuilder, Metadata, OpenOptions};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::links;

/// Who may read a file that is written.
#[derive(Clone, Copy, Debug)]
pub enum Access<'m> {
    /// The user alone. This is for state and caches, so it is not flushed to the disk.
    Private,
    /// Whoever the user's umask lets.
    Usual,
    /// All users.
    Public,
    /// Whoever may read this other file, which also gives its owner.
    Like(&'m Metadata),
}

/// A file that is still being written, and that goes when it is dropped.
pub struct Draft {
    file: NamedTempFile,
    is_flushed: bool,
}

impl Draft {
    /// An empty draft in `folder`, which is made if it is missing.
    pub fn new(folder: &Path, access: Access<'_>) -> io::Result<Self> {
        links::check(if folder == Path::new("") { Path::new(".") } else { folder })?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if matches!(access, Access::Usual) {
            builder.permissions(PermissionsExt::from_mode(0o666));
        }
        let is_private = matches!(access, Access::Private);
        if is_private { create_private_folder(folder) } else { fs::create_dir_all(folder) }?;
        let file = builder.prefix(".tg-").tempfile_in(folder)?;
        match access {
            Access::Like(other) => {
                // Only root may give a file away, and only root would otherwise take one over.
                #[cfg(unix)]
                drop(std::os::unix::fs::fchown(&file, Some(other.uid()), Some(other.gid())));
                file.as_file().set_permissions(other.permissions())?;
            }
            #[cfg(unix)]
            Access::Public => file.as_file().set_permissions(PermissionsExt::from_mode(0o644))?,
            _ => {}
        }
        Ok(Self { file, is_flushed: !is_private })
    }

    fn holding(bytes: &[u8], path: &Path, access: Access<'_>) -> io::Result<Self> {
        let mut draft = Self::new(path.parent().unwrap_or(path), access)?;
        draft.write_all(bytes).map(|()| draft)
    }

    /// Puts it at `path` in one step.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        Ok(self.finished()?.persist(path).map(drop)?)
    }

    fn finished(self) -> io::Result<NamedTempFile> {
        if self.is_flushed {
            self.file.as_file().sync_all()?;
        }
        Ok(self.file)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Replaces the file at `path` in one step, so that a reader sees the old one or the new. A link
/// at `path` is replaced, and not followed.
pub fn replace(path: impl AsRef<Path>, bytes: &[u8], access: Access<'_>) -> io::Result<()> {
    Draft::holding(bytes, path.as_ref(), access)?.replace(path.as_ref())
}

/// Creates the file at `path` in one step, unless something is there.
pub fn create(path: impl AsRef<Path>, bytes: &[u8], access: Access<'_>) -> io::Result<()> {
    let file = Draft::holding(bytes, path.as_ref(), access)?.finished()?;
    Ok(file.persist_noclobber(path).map(drop)?)
}

/// Writes through whatever is at `path`, such as a link or a device. A new file is private.
pub fn overwrite(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    links::check(&path)?;
    let mut options = private_options();
    options.write(true).truncate(true);
    // A pipe that nobody reads would hold the open for ever.
    #[cfg(unix)]
    let _waiting = options.clone().custom_flags(libc::O_NONBLOCK).open(&path)?;
    options.open(path)?.write_all(bytes)
}

/// The first `most` bytes of a regular file. A pipe or a device might never end.
pub fn read_start(path: impl AsRef<Path>, most: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(&path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    // The kernel's files claim to be empty, and some of them block when read.
    fs::File::open(path)?
        .take(if metadata.len() == 0 { 0 } else { most })
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// All of a regular file, which may have `most` bytes.
pub fn read(path: impl AsRef<Path>, most: u64) -> io::Result<Vec<u8>> {
    if fs::metadata(&path)?.len() > most {
        let (size, unit) = if most < 1 << 20 { (most >> 10, "KiB") } else { (most >> 20, "MiB") };
        let cause = format!("it is larger than {size} {unit}");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    read_start(path, most)
}

/// Moves a file in one step.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    to.as_ref().parent().filter(|it| it.is_dir()).map_or(Ok(()), links::check)?;
    fs::rename(from, to)
}

/// Options that open an existing file. Journals, locks and markers are changed in place.
pub fn options() -> OpenOptions {
    OpenOptions::new()
}

/// The same, creating a missing file for the user alone.
pub fn private_options() -> OpenOptions {
    let mut options = options();
    #[cfg(unix)]
    options.mode(0o600);
    options.create(true);
    options
}

/// Creates `folder` and the folders above it, for the user alone.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(folder)
}

/// A name that cannot leave its directory, whatever `text` is.
pub fn name_for(text: &str) -> String {
    crate::text::digest(text).chars().take(24).collect()
}

/// Removes the directories in `parent` that have not changed for `kept`.
pub fn remove_old_folders(parent: &Path, kept: Duration) {
    let old = entries(parent).filter(|folder| age(folder).is_some_and(|age| age > kept));
    old.for_each(|folder| _ = fs::remove_dir_all(folder));
}

/// How long ago `path` was changed, if it is there.
pub fn age(path: &Path) -> Option<Duration> {
    Some(fs::symlink_metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// What is in `folder`, as far as it can be listed.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
