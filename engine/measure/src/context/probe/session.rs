//! The usage in one log, gathered a record at a time.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Serialize;
use serde_json::Value;

use super::record::{Wanted, field, holds};
use crate::context::layout::{Field, Logs, Reply};

/// The records of one reply lie within this many replies of each other.
const RECENT_REPLIES: usize = 64;
/// The most replies that are remembered across logs, which bounds the memory for that.
const MAX_REMEMBERED: usize = 800_000;

/// The replies of earlier logs, which a resumed session repeats.
pub type Replies = HashSet<u64>;

/// Tokens as the model's provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// The requests.
    pub requests: u64,
    /// Their whole prompts, cached or not.
    pub prompt_tokens: u64,
    /// The part of those that was read from the cache.
    pub cache_read_tokens: u64,
    /// The part that was written to it.
    pub cache_write_tokens: u64,
    /// The replies.
    pub output_tokens: u64,
}

impl Usage {
    /// None if the reply has no usage. A prompt of no tokens was not counted.
    fn of(record: &Value, reply: &Reply) -> Option<Self> {
        let count = |pointer: &String| {
            field(record, pointer).and_then(Value::as_f64).map_or(0, |it| it as u64)
        };
        let (read, written) =
            (count(&reply.cache_read), reply.cache_write.as_ref().map_or(0, count));
        let cached = if reply.input_includes_cache { 0 } else { read.saturating_add(written) };
        let prompt_tokens = count(&reply.input).saturating_add(cached);
        let output_tokens = reply.output.iter().map(count).fold(0, u64::saturating_add);
        (prompt_tokens > 0).then_some(Self {
            requests: 1,
            prompt_tokens,
            cache_read_tokens: read,
            cache_write_tokens: written,
            output_tokens,
        })
    }

    pub(super) fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// The tools that a request offered. Logs may shorten descriptions, so it is a lower bound.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ToolSurface {
    pub count: usize,
    pub bytes: usize,
    pub tokens: u64,
}

/// What a log's records add up to.
#[derive(Default)]
pub struct Tally {
    pub usage: Usage,
    /// The same, without the replies that an earlier log had.
    pub new_usage: Usage,
    pub tools: Option<ToolSurface>,
    pub first: Option<Usage>,
    opening: Opening,
}

/// What came before the first usage.
#[derive(Default)]
struct Opening {
    /// For each row of the format, the tokens of each message if it is all text. Two are enough.
    messages: Vec<Vec<Option<u64>>>,
    /// The last reply without usage, by its id if it has one.
    silent_reply: Option<Option<u64>>,
    has_replies: bool,
    has_gap: bool,
    is_subagent: bool,
}

struct Recent {
    id: Option<u64>,
    usage: Usage,
    is_copy: bool,
}

/// Reads the records of one log.
pub struct Reader<'r> {
    pub format: &'r Logs,
    pub has_records: bool,
    at_the_start: Wanted,
    later: Wanted,
    recent: VecDeque<Recent>,
    tally: Tally,
}

impl<'r> Reader<'r> {
    pub fn new(format: &'r Logs) -> Self {
        let reply = &format.reply;
        let pointers =
            |fields: &'r [Field]| fields.iter().flat_map(|it| it.when.keys().chain([&it.at]));
        let conditions = reply.unless.iter().chain([&reply.when]).flat_map(|when| when.keys());
        let optional = [&reply.id, &reply.time, &reply.cache_write].into_iter().flatten();
        let usage =
            [&reply.input, &reply.cache_read].into_iter().chain(&reply.output).chain(optional);
        let always = Vec::from_iter(conditions.chain(usage).chain(pointers(&format.tools)));
        let opening =
            pointers(&format.messages).chain(format.subagent.iter().flat_map(|it| it.keys()));
        let mut tally = Tally::default();
        tally.opening.messages.resize(format.messages.len(), Vec::new());
        let at_the_start = Wanted::new(opening.chain(always.iter().copied()));
        let later = Wanted::new(always);
        Self { format, has_records: false, at_the_start, later, recent: VecDeque::new(), tally }
    }

    /// The part of `line` that [`Self::add`] needs.
    pub fn parse(&self, line: &[u8]) -> Option<Value> {
        if self.tally.first.is_some() { &self.later } else { &self.at_the_start }.parse(line)
    }

    /// Whether `line` is a record of this format.
    pub fn knows(&self, line: &[u8]) -> bool {
        let fields = self.format.messages.iter().chain(&self.format.tools);
        let mut conditions = fields.map(|field| &field.when).chain([&self.format.reply.when]);
        self.parse(line).is_some_and(|record| conditions.any(|when| holds(when, &record)))
    }

    /// Notes a line that was too long to read, and so may be a message.
    pub fn add_gap(&mut self) {
        self.tally.opening.has_gap |= self.tally.first.is_none();
    }

    pub fn add(&mut self, record: &Value, seen: &mut Replies) {
        self.has_records = true;
        let Logs { reply, tools, .. } = self.format;
        if self.tally.first.is_none() {
            self.tally.opening.add(record, self.format);
        }
        let offered =
            tools.iter().filter(|it| holds(&it.when, record)).find_map(|it| field(record, &it.at));
        // A side request, as for a title, offers none.
        if let Some(offered @ Value::Array(tools)) = offered
            && (!tools.is_empty() || self.tally.tools.is_none())
        {
            let json = offered.to_string();
            let (bytes, tokens) = (json.len(), tg_tokens::estimate(&json));
            self.tally.tools = Some(ToolSurface { count: tools.len(), bytes, tokens });
        }
        let is_excluded = reply.unless.as_ref().is_some_and(|unless| holds(unless, record));
        if holds(&reply.when, record) && !is_excluded {
            self.add_reply(record, seen);
        }
    }

    fn add_reply(&mut self, record: &Value, seen: &mut Replies) {
        let reply = &self.format.reply;
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let hashed =
            |pointer: &Option<String>| Some(hasher.hash_one(field(record, pointer.as_ref()?)?));
        let (id, usage) = (hashed(&reply.id), Usage::of(record, reply));
        if self.tally.first.is_none() {
            let opening = &mut self.tally.opening;
            opening.has_replies |=
                opening.silent_reply.replace(id).is_some_and(|last| last.is_none() || last != id);
            self.tally.first = usage;
        }
        let Some(usage) = usage else { return };
        // The last record of a reply has its final count of output.
        if let Some(earlier) = self.recent.iter_mut().rfind(|it| id.is_some() && it.id == id) {
            earlier.usage = usage;
            return;
        }
        let everywhere = id.zip(hashed(&reply.time)).map(|(id, time)| id ^ time.rotate_left(1));
        let is_copy = everywhere.is_some_and(|key| seen.contains(&key));
        seen.extend(everywhere.filter(|_| seen.len() < MAX_REMEMBERED));
        self.recent.push_back(Recent { id, usage, is_copy });
        self.settle(RECENT_REPLIES);
    }

    fn settle(&mut self, left: usize) {
        for reply in self.recent.drain(..self.recent.len().saturating_sub(left)) {
            self.tally.usage.add(reply.usage);
            if !reply.is_copy {
                self.tally.new_usage.add(reply.usage);
            }
        }
    }

    pub fn finish(mut self) -> Tally {
        self.settle(0);
        self.tally
    }
}

impl Opening {
    fn add(&mut self, record: &Value, format: &Logs) {
        self.is_subagent |= format.subagent.as_ref().is_some_and(|it| holds(it, record));
        for (row, messages) in format.messages.iter().zip(&mut self.messages) {
            if messages.len() < 2 && holds(&row.when, record) {
                let text = field(record, &row.at).and_then(text_of);
                let starts = row.unless_it_starts.as_ref().zip(text.as_ref());
                if !starts.is_some_and(|(start, text)| text.starts_with(start)) {
                    messages.push(text.map(tg_tokens::estimate));
                }
            }
        }
    }
}

/// The text of a message, if text is all that it has.
fn text_of(content: &Value) -> Option<String> {
    match content {
        Value::String(text) => Some(text.clone()),
        Value::Array(blocks) => blocks.iter().map(text_of).collect(),
        block => text_of(block.get("text")?),
    }
}

impl Tally {
    /// The first prompt less the user's message, or why that is not the static context.
    pub fn static_tokens(&self) -> Result<u64, &'static str> {
        let first = self.first.ok_or("it has no usage")?;
        let opening = &self.opening;
        let messages = opening.messages.iter().find(|it| !it.is_empty());
        match messages.map_or(&[Some(0)][..], Vec::as_slice) {
            _ if opening.is_subagent => Err("it is a subagent's"),
            _ if first.cache_read_tokens > 0 => Err("its first request read the cache"),
            _ if opening.has_replies => Err("earlier replies have no usage"),
            _ if opening.has_gap => Err("a line before its first request is too long to read"),
            [Some(message)] => first
                .prompt_tokens
                .checked_sub(*message)
                .ok_or("its first message is estimated at more than the prompt"),
            [None] => Err("its first message is not only text"),
            _ => Err("several messages came before its first request"),
        }
    }
}
