//! The past, read from JSON Lines: a harness's transcript, the decision log, or hook payloads.
//!
//! Each line becomes the events that the hook would have had.

mod files;
mod format;
mod recent;
mod session;
mod tools;

use std::collections::HashSet;
use std::io::{self, Cursor, Read};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tg_base::Machine;
use tg_base::lines::{Line, Lines};
use tg_guard::Event;
use tg_measure::context::layout::Layout;
use tg_policy::EventKind;
use tg_session::log::Entry;

pub use self::format::Format;
pub use self::recent::recent_calls;
use self::session::Session;
pub use self::tools::does;
use crate::protocol::catalogue::Catalogue;
use crate::protocol::field::Scope;
use crate::protocol::incoming::HarnessEvent;
use crate::protocol::table::Usage;
use crate::protocol::table::packed::Harness;
use crate::protocol::{json, tables};

/// The largest transcript that is read as one JSON document.
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// At least this many of the latest events are known again, in a session that repeats another's past.
const REMEMBERED: usize = 400_000;

/// What was passed over.
#[derive(Default, Serialize)]
pub struct Skipped {
    /// Lines that are not a whole JSON object.
    pub damaged: u64,
    /// Lines past the limit on length.
    pub too_long: u64,
    /// Calls whose tool or arguments no table knows.
    pub not_understood: u64,
}

/// How much of the past is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only tool calls, which spares parsing most lines.
    Calls,
    /// Also starts, prompts, results and compactions. What a resumed session repeats comes once.
    Sessions,
}

/// Takes an event, after the number of its line.
pub type Visit<'v> = &'v mut dyn FnMut(u64, Event<'_>);

/// A harness whose transcripts can be read.
struct Writer {
    harness: Harness<'static>,
    format: Format,
    usage: Option<Usage>,
    layout: Option<Layout>,
}

pub struct Reader<'m> {
    machine: &'m Machine,
    /// The directory of calls that name none.
    cwd: &'m str,
    detail: Detail,
    writers: Vec<Writer>,
    own_tables: Vec<Harness<'static>>,
    seen: Seen,
    pub skipped: Skipped,
}

/// The hashes of recent events, in two generations so that the oldest can be dropped.
#[derive(Default)]
struct Seen(HashSet<u64>, HashSet<u64>);

impl Seen {
    fn is_new(&mut self, hash: u64) -> bool {
        if self.0.len() >= REMEMBERED {
            self.1 = std::mem::take(&mut self.0);
        }
        !self.1.contains(&hash) && self.0.insert(hash)
    }
}

impl<'m> Reader<'m> {
    pub fn new(machine: &'m Machine, cwd: &'m str, detail: Detail) -> Self {
        let writers = Catalogue::load(machine).tables.into_iter().filter_map(|(name, table)| {
            let (format, harness) = (table.transcripts?, tables::named(&name, machine).ok()?);
            let usage = harness.usage().filter(|_| detail == Detail::Sessions);
            Some(Writer { harness, format, usage, layout: table.context })
        });
        let names = tables::user_names(machine);
        let own_tables =
            names.iter().filter_map(|name| tables::named(name, machine).ok()).collect();
        let (seen, skipped) = Default::default();
        Self { machine, cwd, detail, writers: writers.collect(), own_tables, seen, skipped }
    }

    /// Gives `visit` the events in `source`, which is the content of the file at `path`.
    pub fn read(&mut self, path: &Path, mut source: impl Read, visit: Visit<'_>) -> io::Result<()> {
        let mut session = Session::new(path, self.cwd, self.machine, self.detail, visit);
        let mut start = Vec::new();
        if path.extension().is_some_and(|it| it == "json") {
            source.by_ref().take(MAX_DOCUMENT_BYTES).read_to_end(&mut start)?;
            if let Some(lines) = self.lines_of_document(&start) {
                lines.iter().for_each(|line| self.line(line.to_string().as_bytes(), &mut session));
                return Ok(());
            }
        }
        let mut lines = Lines::new(Cursor::new(start).chain(source))?;
        while let Some(line) = lines.next_line()? {
            match line {
                Line::Text(text) => self.line(text, &mut session),
                Line::TooLong => {
                    session.line += 1;
                    self.skipped.too_long += 1;
                }
            }
        }
        Ok(())
    }

    /// The head and the messages of a transcript that is one document.
    fn lines_of_document(&self, bytes: &[u8]) -> Option<Vec<Value>> {
        let mut head = json::parse(bytes).ok()?;
        let mut keys = self.writers.iter().filter_map(|writer| writer.format.document.as_ref());
        let Value::Array(messages) = keys.find_map(|key| head.get_mut(key).map(Value::take))?
        else {
            return None;
        };
        Some([head].into_iter().chain(messages).collect())
    }

    fn line(&mut self, line: &[u8], session: &mut Session<'_>) {
        session.line += 1;
        if !line.is_empty() && self.events(line, session).is_none() {
            self.skipped.damaged += 1;
        }
        self.skipped.not_understood += std::mem::take(&mut session.not_understood);
    }

    /// Tells `session` what `line` reports. `None` if it is damaged.
    fn events(&mut self, line: &[u8], session: &mut Session<'_>) -> Option<()> {
        if Entry::is_meant(line) {
            session.logged(Entry::parse(line)?.into_call());
            return Some(());
        }
        if !line.starts_with(b"{") || !line.ends_with(b"}") {
            return None;
        }
        if let Some(writer) = session.writer.and_then(|index| self.writers.get(index)) {
            session.measure(line, writer);
            // Most of a transcript is prose and records of other things.
            if writer.format.marker.is_in(line) && !writer.format.may_fit(line, self.detail) {
                return Some(());
            }
        }
        let mut values = serde_json::Deserializer::from_slice(line).into_iter();
        let value = match values.next()? {
            // The hook ignores what follows a payload, but here that would lose calls unseen.
            Ok(value) => Some(value).filter(|_| values.byte_offset() == line.len())?,
            Err(_) => json::parse(line).ok()?,
        };
        let scope = Scope::new(&value, self.machine);
        let mut writers = self.writers.iter().enumerate();
        match writers.find(|(_, writer)| scope.holds(&writer.format.recognise)) {
            Some((index, writer)) => session.record(scope, (index, writer), &mut self.seen),
            None => self.sender(&value).into_iter().for_each(|it| _ = session.tell(it, &value)),
        }
        Some(())
    }

    /// The occasion of a hook's own payload.
    fn sender(&self, payload: &Value) -> Option<HarnessEvent> {
        // With a home, recognising the sender would read the user's tables again for every line.
        let nowhere = Machine::default();
        let bare = Scope::new(payload, &nowhere);
        let own = self.own_tables.iter().find(|table| tables::recognises(**table, bare));
        HarnessEvent::of(bare, own.copied(), None).ok()
    }
}

impl Writer {
    fn usual(&self, event: EventKind) -> Option<HarnessEvent> {
        HarnessEvent::usual(self.harness, event)
    }
}
