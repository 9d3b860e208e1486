//! One file's lines as events: what the lines so far have said about those that follow.

use std::path::Path;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::{Map, Value};
use tg_base::{Machine, paths};
use tg_guard::{Call, ContextSize, Event, EventKind, Host};
use tg_measure::transcript::directory_above;
use xxhash_rust::xxh3::xxh3_64;

use super::format::Found;
use super::{Detail, Seen, Visit, Writer};
use crate::protocol::field::Scope;
use crate::protocol::incoming::HarnessEvent;
use crate::protocol::{Exchange, usage};

/// How many calls may wait for their results. Past that, the oldest is taken to have none.
const MAX_WAITING: usize = 64;

pub(super) struct Session<'s> {
    path: &'s Path,
    machine: &'s Machine,
    detail: Detail,
    visit: Visit<'s>,
    /// The number of the line that is being read.
    pub line: u64,
    /// Which harness has written the file, once that is known.
    pub writer: Option<usize>,
    /// The calls that no table knows, since this was last taken.
    pub not_understood: u64,
    directory: String,
    /// Where the session started, once it has.
    project: Option<String>,
    /// What every payload has.
    kept: Map<String, Value>,
    time: Option<Timestamp>,
    size: Option<ContextSize>,
    /// The payloads of the calls that have no result yet, by id.
    waiting: IndexMap<String, Value>,
}

impl<'s> Session<'s> {
    pub fn new(
        path: &'s Path,
        cwd: &str,
        machine: &'s Machine,
        detail: Detail,
        visit: Visit<'s>,
    ) -> Self {
        Self {
            path,
            machine,
            detail,
            visit,
            line: 0,
            writer: None,
            not_understood: 0,
            directory: cwd.to_owned(),
            project: None,
            kept: Map::new(),
            time: None,
            size: None,
            waiting: IndexMap::new(),
        }
    }

    /// Takes in a call from the decision log.
    pub fn logged(&mut self, call: Call) {
        if call.event.is_call() {
            (self.visit)(self.line, Event::new(call));
        }
    }

    /// Notes the harness's own count of its context, if `line` has one.
    pub fn measure(&mut self, line: &[u8], writer: &Writer) {
        let scope = Scope::new(&Value::Null, self.machine);
        if let Some(count) = writer.usage.as_ref().and_then(|it| usage::last_count(line, it, scope))
        {
            let count = count.filter(|(tokens, _)| *tokens >= usage::MIN_TOKENS);
            self.size = count.map(|(tokens, window)| ContextSize { tokens, window });
        }
    }

    /// Takes in a line of a transcript.
    pub fn record(&mut self, line: Scope, (index, writer): (usize, &Writer), seen: &mut Seen) {
        let format = &writer.format;
        if self.writer.replace(index) != Some(index)
            && let Some(directory) =
                format.directory_file.as_ref().and_then(|it| directory_above(self.path, it))
        {
            self.directory = directory;
        }
        let time = format.time.as_ref().and_then(|field| line.text(field));
        self.time = time.and_then(|time| time.parse().ok()).or(self.time);
        for Found { id, call, report } in
            format.read(line, self.detail, &mut self.directory, &mut self.kept)
        {
            // A record that is written again keeps its id and its time.
            let own = call.as_ref().and_then(|call| call.get("tool_input"));
            let own = own.or(report.as_ref().filter(|_| id.is_none()).map(|(_, payload)| payload));
            if let Some(own) = own.filter(|_| self.detail == Detail::Sessions || format.repeats)
                && time.is_some()
                && (id.is_some() || call.is_none())
                && !seen.is_new(xxh3_64(format!("{index} {id:?} {time:?} {own}").as_bytes()))
            {
                continue;
            }
            let mut payload = match (call, &id) {
                (Some(call), _) => {
                    let payload = laid_over(self.kept.clone().into(), call);
                    self.start(writer, &payload);
                    if !writer.usual(EventKind::Call).is_some_and(|it| self.tell(it, &payload)) {
                        continue;
                    }
                    if report.is_none() && self.detail == Detail::Sessions {
                        self.wait(id, payload);
                        continue;
                    }
                    payload
                }
                (None, Some(id)) if let Some(call) = self.waiting.shift_remove(id) => call,
                (None, Some(_)) => continue,
                (None, None) => self.kept.clone().into(),
            };
            let Some((name, more)) = report else { continue };
            payload = laid_over(payload, more);
            self.start(writer, &payload);
            let scope = Scope::new(&payload, self.machine);
            if let Some(occasion) = HarnessEvent::named(writer.harness, name, scope) {
                self.tell(occasion, &payload);
            }
        }
    }

    fn wait(&mut self, id: Option<String>, payload: Value) {
        self.waiting.extend(id.map(|id| (id, payload)));
        if self.waiting.len() > MAX_WAITING {
            self.waiting.shift_remove_index(0);
        }
    }

    /// No transcript records its start, so that is told before the first thing that it does record.
    fn start(&mut self, writer: &Writer, payload: &Value) {
        if self.project.is_some() || self.detail == Detail::Calls {
            return;
        }
        let (scope, fields) = (Scope::new(payload, self.machine), writer.harness.fields());
        let cwd = scope.text(&fields.cwd).map(paths::portable).filter(|it| paths::is_absolute(it));
        self.project = Some(cwd.unwrap_or_else(|| self.directory.clone()));
        // A sub-agent has no start of its own.
        if !scope.has(&fields.agent)
            && let Some(occasion) = writer.usual(EventKind::SessionStart)
        {
            self.tell(occasion, payload);
        }
    }

    /// Passes on the event of `payload`, unless it is not wanted or not understood.
    pub fn tell(&mut self, occasion: HarnessEvent, payload: &Value) -> bool {
        if self.detail == Detail::Calls && !occasion.row.is.is_call() {
            return false;
        }
        let mut exchange = Exchange::new(occasion, Scope::new(payload, self.machine));
        let mut incoming = exchange.read(|| Ok(self.directory.clone()));
        if incoming.fault.is_some() {
            self.not_understood += u64::from(incoming.call.event.is_call());
            return false;
        }
        if incoming.call.event == EventKind::Compact {
            self.size = None;
        }
        incoming.session.get_or_insert_with(|| self.path.to_string_lossy().into_owned());
        incoming.call.project = self.project.clone().or(incoming.call.project);
        let host = Past { exchange: &exchange, size: self.size };
        let event = exchange.event(incoming);
        (self.visit)(
            self.line,
            Event { time: self.time.unwrap_or(event.time), host: &host, ..event },
        );
        true
    }
}

/// `payload` with the keys of `more` that have a value.
fn laid_over(mut payload: Value, more: Value) -> Value {
    if let (Value::Object(payload), Value::Object(more)) = (&mut payload, more) {
        payload.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    payload
}

/// A harness as it was at one line of its transcript.
struct Past<'p> {
    exchange: &'p Exchange<'p>,
    size: Option<ContextSize>,
}

impl Host for Past<'_> {
    fn window(&self) -> Option<u64> {
        self.exchange.window()
    }

    fn context_size(&self) -> Option<ContextSize> {
        self.size
    }

    fn max_replacement_bytes(&self) -> Option<u32> {
        self.exchange.max_replacement_bytes()
    }

    fn renumbers(&self) -> bool {
        self.exchange.renumbers()
    }

    fn has_scout(&self, project: &str) -> bool {
        self.exchange.has_scout(project)
    }
}
