//! What a walk adds up. The sums do not depend on the order in which files are met.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Sub};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Some files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    /// How many.
    pub files: u64,
    /// Their size together.
    pub bytes: u64,
    /// The part of that which costs no tokens, since a model pays for an image by its pixels.
    #[serde(default)]
    pub free: u64,
}

impl Amount {
    /// The size of a text that costs as much.
    pub fn as_text(self) -> u64 {
        self.bytes.saturating_sub(self.free)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        // Sparse files can claim any size.
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.free = self.free.saturating_add(other.free);
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, part: Self) -> Self {
        let files = self.files.saturating_sub(part.files);
        let free = self.free.saturating_sub(part.free);
        Self { files, bytes: self.bytes.saturating_sub(part.bytes), free }
    }
}

/// Everything at or below a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// Its files.
    pub all: Amount,
    /// Those in dependencies, build output, logs and version-control data.
    pub noise: Amount,
    /// Those outside noise that have a source extension.
    pub source: Amount,
    /// The size of a list of their paths from the root, one a line.
    pub listing_bytes: u64,
}

impl AddAssign for Folder {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.noise += other.noise;
        self.source += other.source;
        self.listing_bytes += other.listing_bytes;
    }
}

/// One file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its path from the root.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// The size of a text that costs as much, which is less for an image.
    pub as_text: u64,
}

/// The entries that are not ordinary files or directories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Oddities {
    /// Symbolic links, which are not followed.
    pub links: u64,
    /// Directories and files that could not be read.
    pub unreadable: u64,
    /// Names that are not UTF-8. These files are counted with the rest.
    pub not_utf8: u64,
    /// Pipes, sockets and devices.
    pub special: u64,
}

/// What a walk found.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Each directory down to [`super::FOLDER_DEPTH`], by its path from the root, which is `""`.
    pub folders: BTreeMap<String, Folder>,
    /// The source files of each extension.
    pub extensions: BTreeMap<String, Amount>,
    /// The heaviest files outside noise, heaviest first.
    pub heaviest: Vec<File>,
    /// The heaviest in it.
    pub heaviest_noise: Vec<File>,
    /// The heaviest source file that is not large, if there is any.
    pub ordinary: Vec<File>,
    /// The large files outside noise.
    pub large: Amount,
    /// What else there was.
    pub oddities: Oddities,
    /// The tokens and the bytes of a sample of the listing.
    pub(super) sample: (u64, u64),
}

impl Survey {
    /// The whole tree.
    pub fn total(&self) -> Folder {
        self.folders.get("").copied().unwrap_or_default()
    }

    /// An estimate of the tokens in `bytes` of this tree's paths.
    pub fn listing_tokens(&self, bytes: u64) -> u64 {
        match self.sample {
            (_, 0) => tg_tokens::estimate_size(bytes, None),
            (tokens, of) => (bytes as f64 * tokens as f64 / of as f64).ceil() as u64,
        }
    }

    /// The directories directly in `parent`, heaviest first.
    pub fn children<'s>(
        &'s self,
        parent: &str,
    ) -> impl Iterator<Item = (&'s str, Folder)> + use<'s> {
        let prefix = if parent.is_empty() { String::new() } else { format!("{parent}/") };
        let below = self.folders.range(prefix.clone()..).map_while(|(path, folder)| {
            Some((path.strip_prefix(&prefix)?, path.as_str(), *folder))
        });
        let direct = below.filter(|(rest, ..)| !rest.is_empty() && !rest.contains('/'));
        let children = direct.map(|(_, path, folder)| (path, folder));
        children.sorted_by_key(|(_, folder)| std::cmp::Reverse(folder.all.as_text()))
    }
}

/// Puts a file among the `top` heaviest if it belongs there.
pub(super) fn rank(heaviest: &mut Vec<File>, top: usize, amount: Amount, path: &str) {
    let (bytes, as_text) = (amount.bytes, amount.as_text());
    let is_ahead =
        |file: &File| file.as_text > as_text || file.as_text == as_text && *file.path < *path;
    let position = heaviest.partition_point(is_ahead);
    if position < top {
        heaviest.insert(position, File { path: path.to_owned(), bytes, as_text });
        heaviest.truncate(top);
    }
}
