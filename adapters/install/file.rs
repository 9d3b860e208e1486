//! Reads and replaces a user's file so that its encoding, links and permissions survive.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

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
        let wide = |unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
            (pairs, []) => {
                char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect()
            }
            _ => None,
        };
        let (encoding, marked): (_, String) = match bytes {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => (Encoding::Utf16Le, wide(u16::from_le_bytes)?),
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => (Encoding::Utf16Be, wide(u16::from_be_bytes)?),
            _ => (Encoding::Utf8, str::from_utf8(bytes).ok()?.to_owned()),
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

/// The content of `path`, or `None` if there is no such file.
pub fn read(path: &str) -> anyhow::Result<Option<Content>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    Content::decode(&fs::read(path)?).map(Some).context("it is neither UTF-8 nor UTF-16")
}

/// Where writing to `path` would land, with every link followed, though it may not exist yet.
pub fn destination(path: &Path) -> anyhow::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        if let Ok(real) = path.canonicalize() {
            return Ok(real);
        }
        let (parent, name) = path.parent().zip(path.file_name()).context("it has no directory")?;
        match fs::read_link(&path) {
            Ok(target) => path = parent.join(target),
            Err(_) => return Ok(destination(parent)?.join(name)),
        }
    }
    bail!("its links form a loop")
}

/// The directories that writing `path` would create, deepest first.
pub fn missing_directories(path: &str) -> Vec<PathBuf> {
    let above = Path::new(path).ancestors().skip(1);
    above.take_while(|it| it.symlink_metadata().is_err()).map(Path::to_owned).collect()
}

/// Replaces the file at `path` in one step, so that a reader sees the old content or the new.
pub fn write(path: &str, content: &Content) -> anyhow::Result<()> {
    let path = destination(Path::new(path))?;
    let directory = path.parent().context("it has no directory")?;
    let old = fs::metadata(&path).ok();
    ensure!(!old.as_ref().is_some_and(|old| old.permissions().readonly()), "it is read-only");
    fs::create_dir_all(directory)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if old.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut new = builder.prefix(".tg-").tempfile_in(directory)?;
    new.write_all(&content.encode())?;
    if let Some(old) = old {
        // Only root may give a file away, and only root would otherwise take one over.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

/// Removes the file at `path`. A link to it is the user's, and stays.
pub fn remove(path: &str) -> anyhow::Result<()> {
    Ok(fs::remove_file(destination(Path::new(path))?)?)
}
