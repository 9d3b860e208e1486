//! Reads and replaces a user's file so that its encoding, links and permissions survive.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::file::{self, Access};
use crate::{links, text};

const BOM: char = '\u{FEFF}';
const MAX_BYTES: u64 = 16 << 20;

/// A text file's content, from which its exact bytes can be had again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// The text, with its own line ends and no byte order mark.
    pub text: String,
    encoding: Encoding,
    marks: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Content {
    /// `text`, saved the way that this is.
    pub fn with(&self, text: String) -> Self {
        Self { text, ..*self }
    }

    /// Whether it is UTF-8 with no byte order mark.
    pub fn is_plain(&self) -> bool {
        self.encoding == Encoding::Utf8 && self.marks == 0
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let marked = text::decode_exactly(bytes).ok()?;
        let encoding = match text::encoding_of(bytes) {
            found if found == encoding_rs::UTF_16LE => Encoding::Utf16Le,
            found if found == encoding_rs::UTF_16BE => Encoding::Utf16Be,
            _ => Encoding::Utf8,
        };
        let marks = marked.chars().take_while(|character| *character == BOM).count();
        Some(Self { text: marked.trim_start_matches(BOM).to_owned(), encoding, marks })
    }

    fn encode(&self) -> Vec<u8> {
        let text = BOM.to_string().repeat(self.marks) + &self.text;
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// Why a user's file cannot be read or replaced.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a folder, a pipe or a device.
    #[error("it is not a regular file")]
    NotAFile,
    /// It is past the size that is read.
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It could not be written back as it was.
    #[error("it is neither UTF-8 nor UTF-16")]
    NotText,
    /// The user has protected it.
    #[error("it is read-only")]
    ReadOnly,
    /// The path is a root.
    #[error("it has no directory")]
    NoDirectory,
    /// The path leads nowhere.
    #[error("its links form a loop")]
    LinkLoop,
}

/// The content of `path`, or `None` if there is no such file.
pub fn read(path: &str) -> Result<Option<Content>, Error> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
        Ok(metadata) if !metadata.is_file() => Err(Error::NotAFile),
        Ok(metadata) if metadata.len() > MAX_BYTES => Err(Error::TooLarge),
        Ok(_) => Content::decode(&file::read(path, MAX_BYTES)?).map(Some).ok_or(Error::NotText),
    }
}

/// The same of a file that is to be [written](write), so that a refusal comes before any of it shows.
pub fn read_to_edit(path: &str) -> Result<Option<Content>, Error> {
    links::check(path)?;
    read(path)
}

/// Where writing to `path` would land, with every link followed, though it may not exist yet.
pub fn destination(path: &Path) -> Result<PathBuf, Error> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        if let Ok(real) = path.canonicalize() {
            return Ok(real);
        }
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Error::NoDirectory)?;
        match fs::read_link(&path) {
            Ok(target) => path = parent.join(target),
            Err(_) => return Ok(destination(parent)?.join(name)),
        }
    }
    Err(Error::LinkLoop)
}

/// The directories that writing `path` would create, deepest first.
pub fn missing_directories(path: &str) -> Vec<PathBuf> {
    let above = Path::new(path).ancestors().skip(1);
    above.take_while(|it| it.symlink_metadata().is_err()).map(Path::to_owned).collect()
}

/// Replaces the file at `path` in one step, so that a reader sees the old content or the new. A file
/// that has several names is written in place.
pub fn write(path: &str, content: &Content) -> Result<(), Error> {
    links::check(path)?;
    let path = destination(Path::new(path))?;
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(Error::ReadOnly);
    }
    // A new file would leave the other hard links with the old content.
    #[cfg(unix)]
    if old.as_ref().is_some_and(|old| std::os::unix::fs::MetadataExt::nlink(old) > 1) {
        return Ok(file::overwrite(path, &content.encode())?);
    }
    Ok(file::replace(path, &content.encode(), old.as_ref().map_or(Access::Usual, Access::Like))?)
}

/// Removes the file at `path`. A link to it is the user's, and stays.
pub fn remove(path: &str) -> Result<(), Error> {
    links::check(path)?;
    Ok(fs::remove_file(destination(Path::new(path))?)?)
}
