//! What a path holds at one moment, and how paths are written down.
//!
//! A path in the project starts at its root, so that the project can be renamed. Any other is absolute.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A byte that is not UTF-8 is written as the private-use character this far above it.
const ESCAPES: u32 = 0xF700;

/// What a path, an entry of the index, a ref or a stash holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Version {
    /// Nothing.
    #[default]
    Missing,
    /// A folder with these permissions.
    Folder(u32),
    /// A file: its blob, and its permissions.
    File(String, u32),
    /// A symbolic link: the blob that says where it leads.
    Link(String),
    /// Something that was not kept: why, and a hash of its size and time.
    Unkept(Gap, u64),
    /// In git's words: a mode and an object, what a ref points at, or a stash's message.
    Git(String),
}

/// Why something was not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// It is over the limit for one file.
    Large,
    /// It is a folder with too many files.
    Crowded,
    /// The time, or the room for one call, was used up.
    Late,
    /// It could not be read, or its copy could not be written.
    Failed,
    /// It is a device, a pipe or a socket.
    Special,
}

impl Gap {
    /// In words for the user.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Large => "it is too large or cannot be read",
            Self::Crowded => "it holds too many files to keep them all",
            Self::Late => "there was no time or room to keep it",
            Self::Failed => "it could not be copied",
            Self::Special => "it is not a regular file",
        }
    }
}

impl Version {
    /// The blob of a file or a link.
    pub fn blob(&self) -> Option<&str> {
        match self {
            Self::File(blob, _) | Self::Link(blob) => Some(blob),
            _ => None,
        }
    }

    /// The object of an entry of the index.
    pub(crate) fn staged_object(&self) -> Option<&str> {
        let Self::Git(entry) = self else { return None };
        Some(entry.split_once(' ')?.1)
    }

    /// Whether it is a folder or nothing, and so has no content.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Missing | Self::Folder(_))
    }
}

/// The text for a name of any bytes.
pub fn text_of(bytes: &[u8]) -> String {
    let escape = |byte: &u8| char::from_u32(ESCAPES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

fn escaped(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok()
}

/// The bytes that [`text_of`] was given.
pub fn bytes_of(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// The path that git, or a link, spells with `bytes`.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The folders above `path`, from the nearest up, without the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').filter_map(|(slash, _)| path.get(..slash)).filter(|it| !it.is_empty())
}

/// Whether `path` is `outer` or lies below it. The project's root is the empty path.
pub fn covers(outer: &str, path: &str) -> bool {
    match outer {
        "" => !tg_base::paths::is_absolute(path),
        _ => tg_base::paths::below(path, outer).is_some(),
    }
}
