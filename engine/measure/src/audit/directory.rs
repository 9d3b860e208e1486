//! One directory's entries, with the size of each file.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

/// What an entry is. A link is never followed.
pub(super) enum Entry {
    File(u64),
    Directory,
    Link,
    /// A pipe, a socket or a device.
    Special,
    Unreadable,
}

#[derive(Default)]
pub(super) struct Reader {
    #[cfg(target_os = "linux")]
    buffer: Vec<u8>,
}

impl Reader {
    /// Names stay in the kernel's buffer, and each size is asked for from the open directory, so a
    /// file costs one system call and no allocation.
    #[cfg(target_os = "linux")]
    pub fn read(&mut self, path: &Path, mut visit: impl FnMut(&OsStr, Entry)) -> io::Result<()> {
        use std::os::unix::ffi::OsStrExt;

        use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, open, statat};

        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let directory = open(path, flags, Mode::empty())?;
        self.buffer.reserve(64 << 10);
        let mut entries = RawDir::new(&directory, self.buffer.spare_capacity_mut());
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let name = entry.file_name();
            let found = match entry.file_type() {
                _ if name == c"." || name == c".." => continue,
                FileType::RegularFile | FileType::Unknown => {
                    statat(&directory, name, AtFlags::SYMLINK_NOFOLLOW)
                        .map(|it| (FileType::from_raw_mode(it.st_mode), it.st_size))
                }
                kind => Ok((kind, 0)),
            };
            let entry = match found {
                Ok((FileType::RegularFile, bytes)) => Entry::File(bytes.unsigned_abs()),
                Ok((FileType::Directory, _)) => Entry::Directory,
                Ok((FileType::Symlink, _)) => Entry::Link,
                Ok(_) => Entry::Special,
                Err(_) => Entry::Unreadable,
            };
            visit(OsStr::from_bytes(name.to_bytes()), entry);
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn read(&mut self, path: &Path, mut visit: impl FnMut(&OsStr, Entry)) -> io::Result<()> {
        for entry in std::fs::read_dir(path)? {
            let entry = entry?;
            let found = entry.file_type().and_then(|kind| match kind {
                _ if kind.is_symlink() => Ok(Entry::Link),
                _ if kind.is_dir() => Ok(Entry::Directory),
                _ if kind.is_file() => entry.metadata().map(|it| Entry::File(it.len())),
                _ => Ok(Entry::Special),
            });
            visit(&entry.file_name(), found.unwrap_or(Entry::Unreadable));
        }
        Ok(())
    }
}
