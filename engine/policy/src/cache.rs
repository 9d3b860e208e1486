//! Compiled policies on disk.
//!
//! A file is named for the build, the homes and the variables that it was made from, and starts
//! with a record of every file consulted. It is used only while all of those are unchanged.

use std::fs::{self, File};
use std::hash::Hash;
use std::time::Duration;

use itertools::Itertools;
use tg_base::{Machine, file, paths};
use xxhash_rust::xxh3::Xxh3Default;

use crate::compiled::Policy;
use crate::compiled::image::{Bytes, PREFIX, checksum, framed, word};
use crate::layers::{Consulted, Home};

/// The oldest files past this many are deleted.
const MAX_FILES: usize = 64;

/// The cache file of one policy.
pub(crate) struct Slot {
    path: String,
}

impl Slot {
    pub fn new(
        machine: &Machine,
        build: u64,
        homes: &[Home],
        settings: &[(&str, &str)],
    ) -> Option<Self> {
        let mut hasher = Xxh3Default::new();
        (build, homes, settings, machine.home(), machine.state_dir()).hash(&mut hasher);
        Some(Self {
            path: format!("{}/policies/{:032x}", machine.cache_dir()?, hasher.digest128()),
        })
    }

    pub fn open(&self) -> Option<Policy> {
        let file = File::open(&self.path).ok()?;
        // Reading a 10,000-rule image instead would cost ten times the whole call.
        #[expect(unsafe_code, reason = "only a mapping opens in constant time")]
        // SAFETY: cache files are private to the user and only ever replaced by a rename, so the
        // mapped bytes do not change. Every read of them is bounds-checked and checksummed.
        let bytes = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        let record = bytes.get(PREFIX..)?.get(..word(&bytes, 0)? as usize)?;
        let record = Some(record).filter(|record| word(&bytes, 4) == Some(checksum(record, 0)))?;
        let (mut consulted, start): (Vec<Consulted>, _) =
            (postcard::from_bytes(record).ok()?, PREFIX + record.len());
        let mut restamped = false;
        if !consulted.iter_mut().all(|file| file.recheck(&mut restamped)) {
            return None;
        }
        let policy = Some(Policy::open(Bytes::Mapped(bytes, start)))
            .filter(|policy| !policy.is_damaged())?;
        if restamped {
            // The files have settled or were only touched: later calls need not hash them.
            self.store(&consulted, policy.image());
        }
        Some(policy)
    }

    /// A cache that cannot be written costs time and nothing else, so failures are not reported.
    pub fn store(&self, consulted: &[Consulted], image: &[u8]) {
        let Ok(record) = postcard::to_stdvec(consulted) else { return };
        let bytes = [&framed(&record, 0), image].concat();
        if file::replace(&self.path, &bytes, file::Access::Private).is_ok() {
            self.prune();
        }
    }

    /// Notes that the files in this `state` took too long to compile.
    pub fn note_slow(&self, state: &str) {
        _ = file::replace(self.slow_note(), state.as_bytes(), file::Access::Private);
    }

    /// Whether that was noted `within` this time.
    pub fn was_slow(&self, state: &str, within: Duration) -> bool {
        let note = self.slow_note();
        file::age(note.as_ref()).is_some_and(|age| age < within)
            && fs::read(note).is_ok_and(|noted| noted == state.as_bytes())
    }

    fn slow_note(&self) -> String {
        format!("{}.slow", self.path)
    }

    fn prune(&self) {
        let folder = paths::parent(&self.path).and_then(|folder| fs::read_dir(folder).ok());
        let entries = folder.into_iter().flatten().flatten();
        let files = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())));
        for (_, path) in files.sorted().rev().skip(MAX_FILES) {
            let _ = fs::remove_file(path);
        }
    }
}
