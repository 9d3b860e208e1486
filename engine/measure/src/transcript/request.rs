//! One billed request, and how to know it again in another transcript.

use std::collections::HashMap;
use std::ops::AddAssign;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::fields::Fields;
use super::format::{Content, Reply};

/// At least half this many of the latest requests are known again. It fills a table of 34 MiB.
const REMEMBERED_KEYS: usize = 1_800_000;

/// Tokens as the model's provider counted them. No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub(super) fn of(fields: Fields, row: &Reply) -> Self {
        let [input, cache_read, cache_write] =
            [&row.input, &row.cache_read, &row.cache_write].map(|it| fields.count(it));
        let cached = if row.input_includes_cache { cache_read + cache_write } else { 0 };
        let output = row.output.iter().map(|it| fields.count(it)).sum();
        Self { input: input.saturating_sub(cached), cache_read, cache_write, output }
    }

    /// All that the model was given.
    pub fn prompt(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    pub fn total(self) -> u64 {
        self.prompt() + self.output
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

/// Whose work a request is.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub session: String,
    /// The subagent's id, if it is one.
    pub agent: Option<String>,
    pub role: Option<String>,
    pub project: Option<String>,
}

/// A model, and the words that may change its price.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Model {
    pub name: Option<String>,
    pub modes: Vec<String>,
}

impl Model {
    pub(super) fn of(fields: Fields, row: &Reply) -> Self {
        let modes = fields.all(&row.modes).map(|mode| mode.text().into_owned());
        Self { name: fields.text(&row.model), modes: modes.collect() }
    }
}

/// Something that came into the context.
#[derive(Debug)]
pub struct Piece {
    pub is: Content,
    /// The file, skill or server, or for a result its tool.
    pub name: String,
    /// For a result, the start of its call's command.
    pub command: String,
    /// An estimate.
    pub tokens: f64,
}

/// One request to a model.
#[derive(Debug)]
pub struct Request {
    pub owner: Arc<Owner>,
    pub model: Arc<Model>,
    pub time: Option<Timestamp>,
    pub tokens: Tokens,
    /// The part of the cache writes that is kept for an hour.
    pub hour_writes: u64,
    /// Why the provider did not use its cache, if it says.
    pub miss_reason: Option<String>,
    /// What came into its context since the last request.
    pub pieces: Vec<Piece>,
    pub(super) identity: Option<Identity>,
}

/// What the records and copies of one request share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Identity {
    /// What its records in one transcript do.
    pub local: u64,
    /// What shows a copy for certain.
    exact: u64,
    /// What shows a copy that a fork has given a new time or request id.
    loose: u64,
    may_be_loose: bool,
}

impl Identity {
    pub fn of(
        fields: Fields,
        row: &Reply,
        tokens: Tokens,
        family: u64,
        owner: &Owner,
    ) -> Option<Self> {
        let hash = |parts: [u64; 3]| xxh3_64(parts.map(u64::to_le_bytes).as_flattened());
        let id = fields.hash(&row.id).or_else(|| fields.hash(row.request.as_ref()?))?;
        // A proxy or a redaction may give many replies one id.
        let counted = hash([tokens.input, tokens.cache_read, tokens.cache_write]);
        Some(match &row.request {
            Some(request) => {
                let request = fields.hash(request);
                let local = hash([id, request.unwrap_or(0), 0]);
                let (exact, loose) = (hash([local, counted, 1]), hash([id, counted, 2]));
                let may_be_loose = owner.agent.is_some() || request.is_none();
                Self { local, exact, loose, may_be_loose }
            }
            None => {
                let loose = hash([id, family, 3]);
                let exact = fields.hash(&row.time).map_or(loose, |time| hash([id, time, counted]));
                Self { local: loose, exact, loose, may_be_loose: true }
            }
        })
    }
}

/// The output that has been counted for each request, in two generations so that the oldest can go.
#[derive(Default)]
pub(super) struct Counted(HashMap<u64, u64>, HashMap<u64, u64>);

impl Counted {
    /// `None` if `request` is new. Otherwise the output that its earlier copy lacked, as one does
    /// that was logged before the reply had ended.
    pub fn again(&mut self, request: &Request) -> Option<u64> {
        let (Identity { exact, loose, may_be_loose, .. }, output) =
            (request.identity?, request.tokens.output);
        if self.0.len() >= REMEMBERED_KEYS {
            self.1 = std::mem::take(&mut self.0);
        }
        let known = |key| self.0.get(&key).or_else(|| self.1.get(&key)).copied();
        let earlier = known(exact).or_else(|| known(loose).filter(|_| may_be_loose));
        self.0.extend([exact, loose].map(|key| (key, output.max(earlier.unwrap_or(0)))));
        earlier.map(|earlier| output.saturating_sub(earlier))
    }
}
