//! The one walk: threads take directories from a shared stack, and open no file.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex};
use std::thread;

use super::directory::{Entry, Reader};
use super::tally::{Amount, Folder, Survey, add, rank};

/// Deeper directories count towards the one above them, which bounds memory.
pub const FOLDER_DEPTH: usize = 4;
const MAX_THREADS: usize = 12;
/// Paths make more tokens than prose, so the estimator sees some: those near the root, and those of
/// one directory in this many.
const SAMPLE_ONE_IN: u64 = 32;
const SAMPLE_BYTES: usize = 4096;

/// How a tree is surveyed.
pub struct Walk<'w> {
    /// Whether the directory at this path from the root is noise, with all that is below it.
    pub is_noise: &'w (dyn Fn(&str) -> bool + Sync),
    /// Whether the files of this noise directory are counted but never named, as nobody reads them.
    pub is_opaque: &'w (dyn Fn(&str) -> bool + Sync),
    /// The extensions of source files, with or without their dots.
    pub source_extensions: &'w [&'w str],
    /// A file of more bytes is large.
    pub large_bytes: u64,
    /// How many of the heaviest files are kept.
    pub top: usize,
    /// The files counted so far, for whoever shows progress.
    pub progress: &'w AtomicU64,
}

#[derive(Default)]
struct Directory {
    path: PathBuf,
    /// Its path from the root, with a slash after each segment.
    prefix: String,
    depth: usize,
    is_noise: bool,
    is_opaque: bool,
}

/// The directories that are still to be read, and how many threads are reading or waiting.
#[derive(Default)]
struct Work {
    stack: Vec<Directory>,
    reading: usize,
    waiting: usize,
}

impl Walk<'_> {
    /// Surveys the tree at `root`, which must not be a link.
    pub fn survey(&self, root: &Path) -> Survey {
        let top = Directory { path: root.into(), ..Directory::default() };
        let shared = (Mutex::new(Work { stack: vec![top], ..Work::default() }), Condvar::new());
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut survey = Survey::default();
        thread::scope(|scope| {
            let work = || Worker::new(self).run(&shared);
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..threads).filter_map(start).collect();
            let own = work();
            let others = others.into_iter().map(|it| it.join());
            let parts = others.map(|it| it.unwrap_or_else(|it| std::panic::resume_unwind(it)));
            parts.chain([own]).for_each(|part| survey.absorb(part, self.top));
        });
        survey
    }
}

struct Worker<'w> {
    walk: &'w Walk<'w>,
    survey: Survey,
    /// Each source extension's files, sorted by its [`key`].
    extensions: Vec<(u128, String, Amount)>,
    sample: String,
}

impl<'w> Worker<'w> {
    fn new(walk: &'w Walk<'w>) -> Self {
        let names = walk.source_extensions.iter().map(|it| it.trim_start_matches(['*', '.']));
        let entry = |name: &str| Some((key(name)?, name.to_ascii_lowercase(), Amount::default()));
        let mut extensions: Vec<_> = names.filter_map(entry).collect();
        extensions.sort_by_key(|(key, ..)| *key);
        Self { walk, survey: Survey::default(), extensions, sample: String::new() }
    }

    fn run(mut self, (work, changed): &(Mutex<Work>, Condvar)) -> Survey {
        let (mut reader, mut found, mut has_read) = (Reader::default(), Vec::new(), false);
        let mut next = |found: &mut Vec<Directory>| {
            let mut work = work.lock().ok()?;
            work.stack.append(found);
            work.reading -= usize::from(std::mem::replace(&mut has_read, true));
            // Waking costs a system call even when nobody waits.
            if work.waiting > 0 && (work.stack.len() > 1 || work.reading == 0) {
                changed.notify_all();
            }
            work.waiting += 1;
            let mut work =
                changed.wait_while(work, |it| it.stack.is_empty() && it.reading > 0).ok()?;
            work.waiting -= 1;
            let directory = work.stack.pop()?;
            work.reading += 1;
            Some(directory)
        };
        while let Some(directory) = next(&mut found) {
            self.read(&directory, &mut reader, &mut found);
        }
        for (_, name, amount) in self.extensions.iter().filter(|(.., it)| it.files > 0) {
            add(&mut self.survey.extensions, name, *amount);
        }
        self.survey
    }

    fn read(&mut self, directory: &Directory, reader: &mut Reader, found: &mut Vec<Directory>) {
        let Directory { path, prefix, depth, is_noise, is_opaque } = directory;
        let weight = sample_weight(directory);
        let mut folder = Folder::default();
        let read = reader.read(path, |raw, entry| {
            let name = raw.to_str().map_or_else(|| raw.to_string_lossy(), Into::into);
            let oddities = &mut self.survey.oddities;
            oddities.not_utf8 += u64::from(matches!(name, std::borrow::Cow::Owned(_)));
            match entry {
                Entry::File(bytes) => {
                    if weight > 0 && self.sample.len() < SAMPLE_BYTES {
                        self.sample.extend([prefix, &*name, "\n"]);
                    }
                    self.count(directory, &name, bytes, &mut folder);
                }
                Entry::Directory => {
                    let prefix = [prefix, &*name, "/"].concat();
                    let from_root = prefix.trim_end_matches('/');
                    let is_noise = *is_noise || (self.walk.is_noise)(from_root);
                    let is_opaque = *is_opaque || is_noise && (self.walk.is_opaque)(from_root);
                    found.push(Directory {
                        path: path.join(raw),
                        prefix,
                        depth: depth + 1,
                        is_noise,
                        is_opaque,
                    });
                }
                Entry::Link => oddities.links += 1,
                Entry::Special => oddities.special += 1,
                Entry::Unreadable => oddities.unreadable += 1,
            }
        });
        self.survey.oddities.unreadable += u64::from(read.is_err());
        if !self.sample.is_empty() {
            let bytes = folder.listing_bytes * weight;
            self.survey.sample.0 +=
                tg_tokens::estimate(&self.sample) * bytes / self.sample.len() as u64;
            self.survey.sample.1 += bytes;
            self.sample.clear();
        }
        if folder.all.files > 0 {
            let end = prefix.match_indices('/').take(FOLDER_DEPTH).last().map_or(0, |(at, _)| at);
            add(&mut self.survey.folders, prefix.get(..end).unwrap_or_default(), folder);
            self.walk.progress.fetch_add(folder.all.files, Ordering::Relaxed);
        }
    }

    fn count(&mut self, directory: &Directory, name: &str, bytes: u64, folder: &mut Folder) {
        let (file, path) = (Amount { files: 1, bytes }, [directory.prefix.as_str(), name]);
        folder.all += file;
        folder.listing_bytes += (directory.prefix.len() + name.len() + 1) as u64;
        if directory.is_noise {
            folder.noise += file;
            if !directory.is_opaque {
                rank(&mut self.survey.heaviest_noise, self.walk.top, bytes, path);
            }
            return;
        }
        rank(&mut self.survey.heaviest, self.walk.top, bytes, path);
        let is_large = bytes > self.walk.large_bytes;
        if is_large {
            self.survey.large += file;
        }
        let wanted = name.rsplit_once('.').and_then(|(_, extension)| key(extension));
        let found = wanted.and_then(|it| self.extensions.binary_search_by_key(&it, |it| it.0).ok());
        if let Some((.., amount)) = found.and_then(|index| self.extensions.get_mut(index)) {
            *amount += file;
            folder.source += file;
            if !is_large {
                rank(&mut self.survey.ordinary, 1, bytes, path);
            }
        }
    }
}

/// How many directories' paths this one's stand for in the sample.
fn sample_weight(directory: &Directory) -> u64 {
    let mut hasher = DefaultHasher::new();
    directory.prefix.hash(&mut hasher);
    match hasher.finish() % SAMPLE_ONE_IN {
        _ if directory.depth < 3 => 1,
        0 => SAMPLE_ONE_IN,
        _ => 0,
    }
}

/// An extension in lower case, as a number that is quick to compare.
fn key(extension: &str) -> Option<u128> {
    let bytes = extension.bytes().map(|byte| u128::from(byte.to_ascii_lowercase()));
    (extension.len() <= 16).then(|| bytes.fold(0, |key, byte| key << 8 | byte))
}
