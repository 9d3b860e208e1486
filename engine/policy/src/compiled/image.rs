//! The bytes of a compiled policy: a header, a hash table of keys, then records.
//!
//! Checking a whole image would cost more than a call, so every slot and record carries its own
//! checksum and is checked when it is read. Damage makes the read come back empty and marks the
//! policy, and the caller then compiles it afresh and judges again.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::masking::ProjectValues;
use super::{Overview, Root};
use crate::facts::Fact;
use crate::vocabulary::On;

/// The last byte is the version of the format.
const MAGIC: [u8; 4] = *b"tgp\x01";
/// The magic, the number of slots, and the whole length.
const HEADER: usize = 12;
/// A key's hash, its record, and a checksum.
const SLOT: usize = 16;
/// A record's length and checksum.
pub(crate) const PREFIX: usize = 8;

/// Where a record is.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Ref(u32);

/// What a record can be found by.
#[derive(Clone, Copy, Debug)]
pub enum Key<'k> {
    /// The [`Root`].
    Root,
    /// It is there if any file is not trusted.
    HasUntrusted,
    /// The [`Plan`](super::Plan) for a kind of action.
    Plan(On),
    /// The candidates for a kind of action that are indexed by a fact of the file. The index cannot
    /// rule these out for a folder, whose files have other values.
    ByFile(On),
    /// The candidates that need the fact to have this value.
    Exact(Fact, &'k str),
    /// The candidates that need these bytes, in lower case, in one of the fact's values.
    Gram(Fact, &'k [u8]),
    /// The candidates that are indexed by the fact and ask when it is unknown.
    Unknown(Fact),
    /// The [`Named`](super::Named) program or subcommand of a table.
    Program(u8, &'k str),
    /// Every [`LogFormat`](super::LogFormat).
    Logs,
    /// The records for one key of a `[logs]` table, kept for later compilations.
    LogPatterns(&'k str),
    /// The signatures of a table's secrets.
    Secrets(u8),
    /// A table's teams, each with its members in lower case. It is not there if there are none.
    Teams(u8),
    /// The candidates with this id, also those that are off.
    Rule(&'k str),
    /// The [`Trigger`](super::marks::Trigger) that leaves the mark with this id.
    Mark(&'k str),
    /// The candidates that leave and clear marks. It is not there if there are none.
    Triggers {
        /// Whether the marks that no rule in force tests are left out.
        only_live: bool,
    },
    /// It is there if a rule in force rewrites calls.
    HasRewrites,
    /// The value of a limit.
    Limit(&'k str),
    /// The value, if any, that a limit has without the untrusted files that set it.
    TrustedLimit(&'k str),
    /// The value that a limit with a mistake has without the broken files.
    EarlierLimit(&'k str),
    /// The entries of a list.
    List(&'k str),
    /// Its entries without the untrusted files, if there are such files.
    TrustedList(&'k str),
    /// The matcher for a regular expression, unanchored or anchored, kept for later compilations.
    Regex(bool, &'k str),
}

impl Key<'_> {
    /// Never zero, which marks an empty slot.
    pub(crate) fn hash(self) -> u64 {
        let (kind, detail, bytes): (u64, u64, &[u8]) = match self {
            Self::Root => (0, 0, b""),
            Self::HasUntrusted => (42, 0, b""),
            Self::Plan(on) => (1, on as u64, b""),
            Self::ByFile(on) => (61, on as u64, b""),
            Self::Exact(fact, text) => (2, fact.number(), text.as_bytes()),
            Self::Gram(fact, bytes) => (3, fact.number(), bytes),
            Self::Unknown(fact) => (4, fact.number(), b""),
            Self::Program(table, name) => (5, table.into(), name.as_bytes()),
            Self::Logs => (30, 0, b""),
            Self::LogPatterns(written) => (31, 0, written.as_bytes()),
            Self::Secrets(table) => (6, table.into(), b""),
            Self::Teams(table) => (60, table.into(), b""),
            Self::Rule(id) => (20, 0, id.as_bytes()),
            Self::Mark(id) => (50, 0, id.as_bytes()),
            Self::Triggers { only_live } => (51, only_live.into(), b""),
            Self::HasRewrites => (52, 0, b""),
            Self::Limit(name) => (21, 0, name.as_bytes()),
            Self::TrustedLimit(name) => (22, 0, name.as_bytes()),
            Self::EarlierLimit(name) => (40, 0, name.as_bytes()),
            Self::TrustedList(name) => (41, 0, name.as_bytes()),
            Self::List(name) => (23, 0, name.as_bytes()),
            Self::Regex(anchored, regex) => (7, anchored.into(), regex.as_bytes()),
        };
        xxh3_64_with_seed(bytes, kind << 32 | detail).max(1)
    }
}

/// The slots in which a key may be, in the order in which they are tried.
fn probes(hash: u64, slots: usize) -> impl Iterator<Item = usize> {
    let first = (((hash >> 32) * slots as u64) >> 32) as usize;
    (first..slots).chain(0..first)
}

/// `body` after its length and its checksum.
pub(crate) fn framed(body: &[u8], position: usize) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), &checksum(body, position).to_le_bytes(), body].concat()
}

pub(crate) fn checksum(bytes: &[u8], position: usize) -> u32 {
    xxh3_64_with_seed(bytes, position as u64) as u32
}

pub(crate) fn word(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

pub(crate) enum Bytes {
    /// Part of the binary, and so not checked.
    Static(&'static [u8]),
    Owned(Vec<u8>),
    /// A cache file, and where the image starts in it.
    Mapped(memmap2::Mmap, usize),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Static(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Mapped(file, start) => file.get(*start..).unwrap_or_default(),
        }
    }
}

/// A compiled policy.
pub struct Policy {
    bytes: Bytes,
    slots: usize,
    root: Root,
    damaged: Cell<bool>,
    /// From then on no record can be read.
    deadline: Cell<Option<Instant>>,
    pub(super) project: RefCell<ProjectValues>,
}

impl Policy {
    /// The policy in an image that [`compile`](crate::compile) made.
    pub fn new(image: Vec<u8>) -> Self {
        Self::open(Bytes::Owned(image))
    }

    pub(crate) fn open(bytes: Bytes) -> Self {
        let field = |at| word(&bytes, at).unwrap_or(0) as usize;
        let whole = bytes.starts_with(&MAGIC) && field(8) == bytes.len();
        let slots = if whole { field(4) } else { 0 };
        let mut policy = Self {
            bytes,
            slots,
            root: Root::default(),
            damaged: Cell::new(false),
            deadline: Cell::new(None),
            project: RefCell::default(),
        };
        match policy.find(Key::Root) {
            Some(root) => policy.root = root,
            None => policy.damaged.set(true),
        }
        policy
    }

    /// What every call needs.
    pub fn root(&self) -> &Root {
        &self.root
    }

    /// Makes it read as damaged after `deadline`, if it has untrusted files.
    pub(crate) fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline.filter(|_| self.locate(Key::HasUntrusted).is_some()));
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.root.warnings.extend(warnings);
    }

    /// What only reports need.
    pub fn overview(&self) -> Overview {
        self.get(self.root.overview).unwrap_or_default()
    }

    /// Whether any read so far met damage, in which case no answer from it can be relied on.
    pub fn is_damaged(&self) -> bool {
        self.damaged.get()
    }

    /// The record under `key`.
    pub fn find<'p, T: Deserialize<'p>>(&'p self, key: Key<'_>) -> Option<T> {
        self.get(self.locate(key)?)
    }

    /// The record at `at`.
    pub fn get<'p, T: Deserialize<'p>>(&'p self, at: Ref) -> Option<T> {
        self.sound(self.record(at).and_then(|bytes| postcard::from_bytes(bytes).ok()))
    }

    /// Where the record under `key` is.
    pub fn locate(&self, key: Key<'_>) -> Option<Ref> {
        let hash = key.hash();
        for index in probes(hash, self.slots) {
            match self.sound(self.slot(index))? {
                (0, _) => break,
                (found, record) if found == hash => return Some(record),
                _ => {}
            }
        }
        None
    }

    /// Its bytes, from which another thread can make its own.
    pub fn image(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn record(&self, at: Ref) -> Option<&[u8]> {
        if self.deadline.get().is_some_and(|deadline| deadline <= Instant::now()) {
            return None;
        }
        let record = self.bytes.get(HEADER + self.slots * SLOT + at.0 as usize..)?;
        let body = record.get(PREFIX..)?.get(..word(record, 0)? as usize)?;
        self.verify(body, at.0 as usize, word(record, 4)?).then_some(body)
    }

    fn slot(&self, index: usize) -> Option<(u64, Ref)> {
        let slot = self.bytes.get(HEADER + index * SLOT..)?;
        let content = (u64::from_le_bytes(*slot.first_chunk()?), Ref(word(slot, 8)?));
        self.verify(slot.get(..12)?, index + self.slots, word(slot, 12)?).then_some(content)
    }

    fn verify(&self, bytes: &[u8], position: usize, expected: u32) -> bool {
        matches!(self.bytes, Bytes::Static(_)) || checksum(bytes, position) == expected
    }

    fn sound<T>(&self, read: Option<T>) -> Option<T> {
        self.damaged.set(self.damaged.get() || read.is_none());
        read
    }
}

/// Builds an image. Equal records are stored once, so equal [`Ref`]s mean equal content.
#[derive(Default)]
pub(crate) struct Writer {
    records: Vec<u8>,
    stored: HashMap<u128, Ref>,
    keys: Vec<(u64, Ref)>,
}

impl Writer {
    pub fn add(&mut self, record: &impl Serialize) -> Ref {
        self.raw(&postcard::to_stdvec(record).unwrap_or_default())
    }

    pub fn raw(&mut self, body: &[u8]) -> Ref {
        *self.stored.entry(xxh3_128(body)).or_insert_with(|| {
            let at = self.records.len();
            self.records.extend(framed(body, at));
            Ref(at as u32)
        })
    }

    /// Adds `record`, and files it under `key`.
    pub fn file(&mut self, key: Key<'_>, record: &impl Serialize) {
        let record = self.add(record);
        self.index(key.hash(), record);
    }

    /// Files `record` under a [`Key::hash`]. The last record filed under a key wins.
    pub fn index(&mut self, hash: u64, record: Ref) {
        self.keys.push((hash, record));
    }

    pub fn finish(self) -> Vec<u8> {
        let count = self.keys.len() * 3 / 2 + 1;
        let mut slots = vec![(0, Ref(0)); count];
        for (hash, record) in self.keys {
            let free = probes(hash, count)
                .find(|index| slots.get(*index).is_some_and(|slot| slot.0 == 0 || slot.0 == hash));
            if let Some(slot) = free.and_then(|index| slots.get_mut(index)) {
                *slot = (hash, record);
            }
        }
        let length = HEADER + count * SLOT + self.records.len();
        let mut image =
            [MAGIC, (count as u32).to_le_bytes(), (length as u32).to_le_bytes()].concat();
        for (index, (hash, record)) in slots.into_iter().enumerate() {
            let slot = [&hash.to_le_bytes()[..], &record.0.to_le_bytes()].concat();
            image.extend(&slot);
            image.extend(checksum(&slot, index + count).to_le_bytes());
        }
        image.extend(self.records);
        image
    }
}
