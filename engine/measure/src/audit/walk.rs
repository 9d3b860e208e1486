//! The one walk. Its threads ask for sizes side by side, open no file and follow no link.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ignore::{DirEntry, WalkBuilder, WalkState};
use tg_base::paths;

use super::tally::{Amount, Folder, Survey, rank};

/// Deeper directories count towards the one above them.
pub const FOLDER_DEPTH: usize = 4;
/// Paths make more tokens than prose, so the estimator sees some: those near the root, and those of
/// one directory in this many.
const SAMPLE_ONE_IN: u64 = 32;
const SAMPLE_PATHS: usize = 256;

/// How a tree is surveyed.
pub struct Walk<'w> {
    /// Whether the directory at this path from the root is noise, with all that is below it.
    pub is_noise: &'w (dyn Fn(&str) -> bool + Sync),
    /// Whether the files of this noise directory are counted but never named, as nobody reads them.
    pub is_opaque: &'w (dyn Fn(&str) -> bool + Sync),
    /// The extensions of source files, with or without their dots.
    pub source_extensions: &'w [String],
    /// Whether a model is given the file at this path as an image.
    pub is_image: &'w (dyn Fn(&str) -> bool + Sync),
    /// The size of a text that costs as much as the largest image.
    pub image_bytes: u64,
    /// A file of more bytes is large.
    pub large_bytes: u64,
    /// How many of the heaviest files are kept.
    pub top: usize,
    /// It is called for each file, for whoever shows progress.
    pub progress: &'w (dyn Fn() + Sync),
}

/// What has been found so far.
struct Tally<'w> {
    walk: &'w Walk<'w>,
    extensions: BTreeSet<String>,
    /// Each directory, by its path from the root.
    directories: BTreeMap<String, Directory>,
    survey: Survey,
}

#[derive(Default)]
struct Directory {
    is_noise: bool,
    is_opaque: bool,
    /// The files directly in it.
    files: Folder,
    /// How many directories' paths this one's stand for in the sample.
    weight: u64,
    /// The first of its paths by name, so that the order of the walk does not matter.
    sample: BTreeSet<String>,
}

impl Walk<'_> {
    /// Surveys the tree at `root`, which must not be a link.
    pub fn survey(&self, root: &Path) -> Survey {
        let bare = |name: &String| name.trim_start_matches(['*', '.']).to_ascii_lowercase();
        let top = Directory { weight: 1, ..Directory::default() };
        let tally = Mutex::new(Tally {
            walk: self,
            extensions: self.source_extensions.iter().map(bare).collect(),
            directories: BTreeMap::from([(String::new(), top)]),
            survey: Survey::default(),
        });
        let lock = || tally.lock().unwrap_or_else(PoisonError::into_inner);
        WalkBuilder::new(root).standard_filters(false).build_parallel().run(|| {
            Box::new(|found| {
                match found.and_then(|entry| Ok((file_size(&entry)?, entry))) {
                    Ok((_, entry)) if entry.depth() == 0 => {}
                    Ok((bytes, entry)) => {
                        let inside = entry.path().strip_prefix(root).unwrap_or(root);
                        let path = paths::portable(&inside.to_string_lossy());
                        lock().add(&entry, path, bytes);
                    }
                    Err(_) => lock().survey.oddities.unreadable += 1,
                }
                WalkState::Continue
            })
        });
        tally.into_inner().unwrap_or_else(PoisonError::into_inner).finish()
    }
}

/// Only a file's size is asked for, since each costs a system call.
fn file_size(entry: &DirEntry) -> Result<u64, ignore::Error> {
    let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
    Ok(if is_file { entry.metadata()?.len() } else { 0 })
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl Tally<'_> {
    fn add(&mut self, entry: &DirEntry, path: String, bytes: u64) {
        let oddities = &mut self.survey.oddities;
        oddities.not_utf8 += u64::from(entry.file_name().to_str().is_none());
        match entry.file_type() {
            Some(kind) if kind.is_file() => self.add_file(path, bytes),
            Some(kind) if kind.is_dir() => self.add_directory(path, entry.depth()),
            Some(kind) if kind.is_symlink() => oddities.links += 1,
            _ => oddities.special += 1,
        }
    }

    /// A directory is always met before what is in it.
    fn add_directory(&mut self, path: String, depth: usize) {
        let parent = self.directories.get(parent_of(&path));
        let is_noise = parent.is_some_and(|parent| parent.is_noise) || (self.walk.is_noise)(&path);
        let is_opaque = parent.is_some_and(|parent| parent.is_opaque)
            || is_noise && (self.walk.is_opaque)(&path);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{path}/"));
        let weight = match hash % SAMPLE_ONE_IN {
            _ if depth < 3 => 1,
            0 => SAMPLE_ONE_IN,
            _ => 0,
        };
        let directory = Directory { is_noise, is_opaque, weight, ..Directory::default() };
        self.directories.entry(path).or_insert(directory);
    }

    fn add_file(&mut self, path: String, bytes: u64) {
        let beyond = bytes.checked_sub(self.walk.image_bytes);
        let free = beyond.filter(|_| (self.walk.is_image)(&path)).unwrap_or(0);
        let (survey, top, file) =
            (&mut self.survey, self.walk.top, Amount { files: 1, bytes, free });
        let Some(directory) = self.directories.get_mut(parent_of(&path)) else { return };
        (self.walk.progress)();
        directory.files.all += file;
        directory.files.listing_bytes += path.len() as u64 + 1;
        if directory.weight > 0 {
            directory.sample.insert(format!("{path}\n"));
            if directory.sample.len() > SAMPLE_PATHS {
                directory.sample.pop_last();
            }
        }
        if directory.is_noise {
            directory.files.noise += file;
            if !directory.is_opaque {
                rank(&mut survey.heaviest_noise, top, file, &path);
            }
            return;
        }
        rank(&mut survey.heaviest, top, file, &path);
        let is_large = free == 0 && bytes > self.walk.large_bytes;
        if is_large {
            survey.large += file;
        }
        let extension =
            paths::name(&path).rsplit_once('.').map(|(_, end)| end.to_ascii_lowercase());
        if let Some(extension) = extension.filter(|name| self.extensions.contains(name)) {
            *survey.extensions.entry(extension).or_default() += file;
            directory.files.source += file;
            if !is_large {
                rank(&mut survey.ordinary, 1, file, &path);
            }
        }
    }

    /// Adds each directory's files to the folders above it, and its sample to the estimate.
    fn finish(self) -> Survey {
        let Self { mut survey, directories, .. } = self;
        for (path, Directory { files, weight, sample, .. }) in directories {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let ends = [0].into_iter().chain(ends.filter(|end| *end > 0).take(FOLDER_DEPTH));
            for folder in ends.filter_map(|end| path.get(..end)).filter(|_| files.all.files > 0) {
                *survey.folders.entry(folder.to_owned()).or_default() += files;
            }
            let (sample, bytes) = (String::from_iter(sample), files.listing_bytes * weight);
            if !sample.is_empty() {
                survey.sample.0 += tg_tokens::estimate(&sample) * bytes / sample.len() as u64;
                survey.sample.1 += bytes;
            }
        }
        survey
    }
}
