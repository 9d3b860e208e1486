//! What came before a transcript's first request, which shows whether that is the static context.

use serde::Serialize;
use serde_json::Value;

use super::fields::Fields;
use super::format::Logs;
use super::request::Tokens;

/// The start of a transcript.
#[derive(Default)]
pub struct Opening {
    /// The first request.
    pub first: Option<Tokens>,
    /// For each row of the format, the tokens of each message if it is all text. Two are enough.
    messages: Vec<Vec<Option<u64>>>,
    /// The last reply without usage, by its id if it has one.
    silent_reply: Option<Option<u64>>,
    has_replies: bool,
    has_gap: bool,
    is_subagent: bool,
}

impl Opening {
    pub(super) fn add(&mut self, record: Fields, format: &Logs) {
        if self.first.is_some() {
            return;
        }
        self.is_subagent |= format.subagent.as_ref().is_some_and(|it| record.holds(it));
        self.messages.resize(format.messages.len(), Vec::new());
        for (row, messages) in format.messages.iter().zip(&mut self.messages) {
            if messages.len() < 2 && record.holds(&row.when) {
                let content =
                    record.first(&row.at).and_then(|it| serde_json::from_slice(it.0).ok());
                let text = content.as_ref().and_then(text_of);
                let starts = row.unless_it_starts.as_ref().zip(text.as_ref());
                if !starts.is_some_and(|(start, text)| text.starts_with(start)) {
                    messages.push(text.map(tg_tokens::estimate));
                }
            }
        }
    }

    pub(super) fn add_reply(&mut self, id: Option<u64>, tokens: Tokens) {
        if self.first.is_none() {
            let last = self.silent_reply.replace(id);
            self.has_replies |= last.is_some_and(|last| last.is_none() || last != id);
            self.first = Some(tokens).filter(|tokens| tokens.prompt() > 0);
        }
    }

    /// Notes a line that was too long to read, and so may be a message.
    pub(super) fn add_gap(&mut self) {
        self.has_gap |= self.first.is_none();
    }

    /// The first prompt less the user's message, or why that is not the static context.
    pub fn static_tokens(&self) -> Result<u64, &'static str> {
        let first = self.first.ok_or("it has no usage")?;
        let messages = self.messages.iter().find(|it| !it.is_empty());
        match messages.map_or(&[Some(0)][..], Vec::as_slice) {
            _ if self.is_subagent => Err("it is a subagent's"),
            _ if first.cache_read > 0 => Err("its first request read the cache"),
            _ if self.has_replies => Err("earlier replies have no usage"),
            _ if self.has_gap => Err("a line before its first request is too long to read"),
            [Some(message)] => (first.prompt().checked_sub(*message))
                .ok_or("its first message is estimated at more than the prompt"),
            [None] => Err("its first message is not only text"),
            _ => Err("several messages came before its first request"),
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

/// The tools that a request offered. Logs may shorten descriptions, so it is a lower bound.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ToolSurface {
    pub count: usize,
    pub bytes: usize,
    pub tokens: u64,
}

impl ToolSurface {
    /// That of `record`, if it lists one.
    pub(super) fn of(record: Fields, format: &Logs) -> Option<Self> {
        let mut rows = format.tools.iter().filter(|row| record.holds(&row.when));
        let json = rows.find_map(|row| record.first(&row.at))?.0;
        let count = serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(json).ok()?.len();
        Some(Self { count, bytes: json.len(), tokens: tg_tokens::estimate(json) })
    }
}
