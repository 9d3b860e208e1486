//! The failures of one kind in a log: counted, fingerprinted, and the telling ones kept.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::Failure;
use crate::fingerprint::Digest;
use crate::novelty::{MostNovel, Vocabulary, shape};

const KEPT_FAILURES: usize = 30;
/// How many of the lines that are only counted are remembered, so that a repeat counts once.
const MAX_REMEMBERED: usize = 100_000;

#[derive(Default)]
pub(crate) struct Tally {
    /// How many failures are read in full. As many again are if their shape is new, and as many
    /// again if their words are.
    thoroughness: usize,
    read: usize,
    shapes: HashSet<u64>,
    first_lines: HashSet<u64>,
    first_words: Vocabulary,
    distinct: HashSet<(Digest, Option<u64>)>,
    vocabulary: Vocabulary,
    pub count: u64,
    pub digests: Vec<Digest>,
    pub kept: MostNovel<Failure, KEPT_FAILURES>,
    /// Where each failure that was read is in the log.
    pub spans: Vec<(u64, u64)>,
    /// Whether any failure has begun.
    pub is_used: bool,
}

impl Tally {
    pub fn new(thoroughness: usize) -> Self {
        Self { thoroughness, ..Self::default() }
    }

    /// An empty one that is as thorough.
    pub fn emptied(&self) -> Self {
        Self::new(self.thoroughness)
    }

    /// Whether the failure that starts with `line` is to be read. If not, it has been counted.
    pub fn admits(&mut self, line: &[u8]) -> bool {
        let is_new = if self.first_lines.len() < MAX_REMEMBERED {
            self.first_lines.insert(xxh3_64(line))
        } else {
            !self.first_lines.contains(&xxh3_64(line))
        };
        let (has_room, has_reserve) =
            (self.read < 2 * self.thoroughness, self.read < 3 * self.thoroughness);
        let has_new_shape = is_new && has_room && self.shapes.insert(shape(line));
        let is_new_kind = is_new && has_reserve && self.first_words.novelty(line) > 1;
        let admitted = self.read < self.thoroughness || has_new_shape || is_new_kind;
        self.read += usize::from(admitted);
        self.count += u64::from(is_new && !admitted);
        admitted
    }

    /// Tools print some failures twice, but the same error on another line is another failure.
    pub fn add(&mut self, mut failure: Failure, digest: Digest) {
        self.is_used = true;
        if self.distinct.insert((digest, failure.frames.first().and_then(|frame| frame.line))) {
            self.count += 1;
            self.digests.push(digest);
            self.spans.push(failure.lines);
            failure.number = self.spans.len() as u64;
            self.kept.offer(self.vocabulary.novelty(failure.error().as_bytes()), failure);
        }
    }
}
