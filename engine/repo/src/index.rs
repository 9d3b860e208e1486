//! What the index holds, told from as little of it as possible.
//!
//! Versions 2 and 3 are bisected. Version 4 writes each path relative to the one before, so it is
//! read in order. A split index, and a path inside a sparse index's collapsed directory, need other
//! files and are asked of git. The checksum is not verified, since that would read everything.

mod bisect;
mod reader;

use std::time::Instant;

use crate::file::{self, Links, join};
use crate::{Repo, git};
use reader::{HEADER_BYTES, Reader, SUBMODULE_MODE, Source};

/// An index up to this size is read in one piece.
const SMALL_BYTES: u64 = 8 << 10;
const SEQUENTIAL_WINDOW_BYTES: usize = 32 << 10;
/// The most that is ever read in order.
const MAX_SEQUENTIAL_BYTES: u64 = 512 << 20;
/// SHA-1 and SHA-256. Only the right length parses, which saves reading the config.
const HASH_BYTES: [usize; 2] = [20, 32];

pub enum Index {
    Absent,
    Readable(Entries),
    NeedsGit,
}

pub struct Entries {
    source: Source,
    hash_bytes: usize,
    end: u64,
    can_bisect: bool,
}

/// Where a path falls among the entries.
enum Place {
    /// The first entry that does not sort before it.
    At(Vec<u8>),
    AfterAll,
    InCollapsedDirectory,
}

impl Repo {
    /// Whether the index holds this file, or anything below it. Case matters.
    pub fn tracks(&self, relative: &str) -> Option<bool> {
        let relative = relative.trim_matches('/');
        let ask_git = || {
            let listing = self.ask(&["ls-files", "--", git::pathspec(relative)], git::soon())?;
            Some(!listing.is_empty())
        };
        let entries = match self.index()? {
            Index::Absent => return Some(false),
            Index::NeedsGit => return ask_git(),
            Index::Readable(entries) if relative.is_empty() => {
                return Some(entries.source.count > 0);
            }
            Index::Readable(entries) => entries,
        };
        let (path, directory) = (relative.as_bytes(), [relative.as_bytes(), b"/"].concat());
        let mut place = entries.find(path)?;
        // `src.rs` sorts between `src` and `src/lib.rs`.
        if matches!(&place, Place::At(name) if name != path && *name < directory) {
            place = entries.find(&directory)?;
        }
        match place {
            Place::At(name) => Some(name == path || name.starts_with(&directory)),
            Place::AfterAll => Some(false),
            Place::InCollapsedDirectory => ask_git(),
        }
    }

    /// The submodules at or below the path, whether or not `.gitmodules` lists them.
    pub(crate) fn submodules(&self, relative: &str, deadline: Instant) -> Option<Vec<String>> {
        let mut paths = Vec::new();
        let mut add = |path: &[u8]| paths.push(String::from_utf8_lossy(path).into_owned());
        match self.index()? {
            Index::Absent => {}
            Index::Readable(entries) => entries.each_submodule(relative.as_bytes(), add)?,
            Index::NeedsGit => {
                let arguments = ["ls-files", "--stage", "-z", "--", git::pathspec(relative)];
                let listing = self.ask(&arguments, deadline)?;
                for record in git::records(&listing).filter(|line| line.starts_with(b"160000 ")) {
                    add(record.splitn(2, |byte| *byte == b'\t').nth(1)?);
                }
            }
        }
        paths.retain(|path| !path.is_empty() && file::below(relative, path).is_some());
        Some(paths)
    }

    fn index(&self) -> Option<&Index> {
        self.index.get_or_init(|| Index::open(&join(&self.git_dir, "index"))).as_ref()
    }
}

impl Index {
    fn open(path: &str) -> Option<Self> {
        let source = match file::open(path, Links::Follow) {
            Ok((file, length)) => Source::new(file, length)?,
            Err(error) => return file::is_absent(&error).then_some(Self::Absent),
        };
        let is_worth_bisecting = source.version < 4 && source.length > SMALL_BYTES;
        let survey = |can_bisect| {
            HASH_BYTES.into_iter().find_map(|hash_bytes| {
                let reader = &mut source.reader(hash_bytes, window_bytes(can_bisect));
                let end = if can_bisect {
                    end_by_bisection(reader, &source)?
                } else {
                    end_by_counting(reader, &source)?
                };
                Some((hash_bytes, end, can_bisect, reader.is_self_contained(end)?))
            })
        };
        let (hash_bytes, end, can_bisect, is_self_contained) =
            is_worth_bisecting.then(|| survey(true)).flatten().or_else(|| survey(false))?;
        let entries = Entries { source, hash_bytes, end, can_bisect };
        Some(if is_self_contained { Self::Readable(entries) } else { Self::NeedsGit })
    }
}

fn window_bytes(can_bisect: bool) -> usize {
    if can_bisect { bisect::WINDOW_BYTES } else { SEQUENTIAL_WINDOW_BYTES }
}

fn end_by_bisection(reader: &mut Reader, source: &Source) -> Option<u64> {
    let name = &mut Vec::new();
    reader.entry(HEADER_BYTES, name)?;
    let mut offset = bisect::approach(reader, source.length, |_| true);
    while let Some(entry) = reader.entry(offset, name) {
        offset = entry.end;
    }
    Some(offset)
}

fn end_by_counting(reader: &mut Reader, source: &Source) -> Option<u64> {
    if source.length > MAX_SEQUENTIAL_BYTES {
        return None;
    }
    let name = &mut Vec::new();
    (0..source.count).try_fold(HEADER_BYTES, |offset, _| Some(reader.entry(offset, name)?.end))
}

impl Entries {
    fn find(&self, path: &[u8]) -> Option<Place> {
        let (mut reader, mut offset) = self.start_before(path);
        let mut name = Vec::new();
        while offset < self.end {
            offset = reader.entry(offset, &mut name)?.end;
            if name.as_slice() >= path {
                return Some(Place::At(name));
            }
            if name.ends_with(b"/") && path.starts_with(&name) {
                return Some(Place::InCollapsedDirectory);
            }
        }
        Some(Place::AfterAll)
    }

    fn each_submodule(&self, prefix: &[u8], mut visit: impl FnMut(&[u8])) -> Option<()> {
        let (_, mut offset) = self.start_before(prefix);
        let mut reader = self.source.reader(self.hash_bytes, SEQUENTIAL_WINDOW_BYTES);
        let mut name = Vec::new();
        while offset < self.end && (name.as_slice() < prefix || name.starts_with(prefix)) {
            let entry = reader.entry(offset, &mut name)?;
            if entry.mode == SUBMODULE_MODE {
                visit(&name);
            }
            offset = entry.end;
        }
        Some(())
    }

    /// A reader, and an offset from which reading in order will reach `path`.
    fn start_before(&self, path: &[u8]) -> (Reader<'_>, u64) {
        let mut reader = self.source.reader(self.hash_bytes, window_bytes(self.can_bisect));
        let offset = if self.can_bisect {
            bisect::approach(&mut reader, self.end, |name| name < path)
        } else {
            HEADER_BYTES
        };
        (reader, offset)
    }
}
