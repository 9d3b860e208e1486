//! What has come into one agent's context since its last request.

use std::collections::{BTreeSet, HashSet, VecDeque};

use itertools::Itertools;
use tg_tokens::BYTES_PER_TOKEN;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::fields::Fields;
use super::format::{Content, Part};
use super::request::Piece;

/// A call is known again, and found by its result, within this many calls.
const RECENT_CALLS: usize = 128;
/// Past this many pieces, or names of things used, more are dropped.
const MAX_KEPT: usize = 10_000;
/// Enough of a command to tell what kind it is.
const COMMAND_BYTES: usize = 300;

/// The tools that were called, and the skills and servers that were used.
pub type Used = BTreeSet<(Content, String)>;

#[derive(Default)]
pub(super) struct Pieces {
    waiting: Vec<Piece>,
    /// How many of those had come when the model began a reply that is not yet logged.
    before_reply: Option<usize>,
    /// Each call's id, and until its result comes its tool and command.
    calls: VecDeque<(u64, Option<(String, String)>)>,
    /// Hashes of the fixed pieces, which a transcript may list again.
    fixed: HashSet<u64>,
}

impl Pieces {
    pub fn add(&mut self, row: &Part, fields: Fields, used: &mut Used) {
        let at = fields.first(&row.at);
        let name = || fields.all(&row.name).map(|part| part.text()).join("__");
        let size = || at.map_or(0, |json| json.bytes()) as f64 / BYTES_PER_TOKEN;
        let id = fields.hash(&row.id);
        let known = self.calls.iter_mut().rfind(|(known, _)| Some(*known) == id);
        let (is, (name, command)) = match (row.is, known) {
            (Content::Call, Some(_)) | (Content::Result, Some((_, None))) => return,
            (Content::Call, None) => {
                let command = fields.first(&row.command).map_or(&[][..], |json| json.bare());
                let start = command.get(..COMMAND_BYTES).unwrap_or(command);
                note(used, Content::Call, name());
                let call = (name(), String::from_utf8_lossy(start).into_owned());
                self.calls.extend(id.map(|id| (id, Some(call))));
                self.calls.drain(..self.calls.len().saturating_sub(RECENT_CALLS));
                (Content::Said, Default::default())
            }
            (Content::Result, Some((_, call))) => (row.is, call.take().unwrap_or_default()),
            (Content::Compaction, _) => {
                self.waiting.retain(|piece| piece.is.is_fixed());
                self.before_reply = None;
                (row.is, Default::default())
            }
            (Content::Result | Content::Prompt | Content::Note | Content::Said, _) => {
                (row.is, Default::default())
            }
            _ => {
                return self.add_named(
                    row,
                    name(),
                    &at.map(|it| it.text()).unwrap_or_default(),
                    used,
                );
            }
        };
        if is == Content::Said {
            self.before_reply.get_or_insert(self.waiting.len());
        }
        self.push(Piece { is, name, command, tokens: size() });
    }

    fn add_named(&mut self, row: &Part, name: String, text: &str, used: &mut Used) {
        let mut starts = Vec::from_iter(row.split.is_none().then_some((0, name)));
        for found in row.split.iter().flat_map(|pattern| pattern.0.captures_iter(text)) {
            let name = found.interpolate_string(text, row.called.as_deref().unwrap_or("$1"));
            starts.extend(found.get_match().map(|found| (found.start(), name)));
        }
        let ends = Vec::from_iter(starts.iter().skip(1).map(|it| it.0).chain([text.len()]));
        for ((start, name), end) in starts.into_iter().zip(ends) {
            let text = text.get(start..end).unwrap_or_default();
            let hash = xxh3_64_with_seed(name.as_bytes(), text.len() as u64);
            if !row.is.is_fixed() {
                note(used, row.is, name);
            } else if self.fixed.len() < MAX_KEPT && self.fixed.insert(hash) {
                let tokens = tg_tokens::estimate(text) as f64;
                self.push(Piece { is: row.is, name, command: String::new(), tokens });
            }
        }
    }

    fn push(&mut self, piece: Piece) {
        self.waiting.extend((self.waiting.len() < MAX_KEPT).then_some(piece));
    }

    /// Whether nothing has come that would have led to another request.
    pub fn are_all_said(&self) -> bool {
        self.waiting.iter().all(|piece| piece.is == Content::Said)
    }

    /// The pieces of the request that is being logged, which may be after its own reply and results.
    pub fn take(&mut self, comes_last: bool) -> Vec<Piece> {
        let end = self.before_reply.take().filter(|_| comes_last).unwrap_or(self.waiting.len());
        self.waiting.drain(..end).collect()
    }
}

fn note(used: &mut Used, what: Content, name: String) {
    used.extend((used.len() < MAX_KEPT).then_some((what, name)));
}
