//! Real token use, from session logs of any size. No message's text is kept.

pub(super) mod logs;

mod record;
mod session;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tg_base::lines::{Line, Lines};

use self::logs::Log;
pub use self::logs::open;
use self::session::{Reader, Replies};
pub use self::session::{ToolSurface, Usage};
use crate::Error;
use crate::context::files::{self, Damaged};
use crate::context::layout::Layout;
use crate::context::{FORMAT_VERSION, Report, Saved, Scope};

const SESSIONS_KEPT: usize = 50;
const COLD_STARTS_KEPT: usize = 5;
/// A log shows its format within this many lines.
const LINES_TO_RECOGNISE: usize = 500;

/// What some logs say.
#[derive(Default, Serialize)]
pub struct Probe {
    version: u32,
    /// The logs that were read, wholly or in part.
    pub sessions_scanned: usize,
    /// The lines that were not JSON.
    pub bad_lines: u64,
    /// The lines that were too long to read.
    pub long_lines: u64,
    /// The logs that could not be read to their end.
    pub unreadable: Vec<Damaged>,
    /// Each harness that has logs.
    pub harnesses: Vec<Totals>,
    /// The last sessions that show the static context, the latest last.
    pub cold_starts: Vec<Session>,
    /// The last sessions, the latest last.
    pub sessions: Vec<Session>,
    /// Where this was written.
    #[serde(flatten)]
    pub saved: Saved,
}

/// All the sessions of one harness.
#[derive(Debug, Default, Serialize)]
pub struct Totals {
    pub harness: String,
    pub sessions: usize,
    /// Their usage, if they have any. A reply that a resumed session repeats counts once.
    pub usage: Option<Usage>,
    pub tool_surface: Option<ToolSurface>,
}

/// One log.
#[derive(Clone, Debug, Serialize)]
pub struct Session {
    pub harness: String,
    pub path: String,
    pub modified: String,
    /// The whole prompt of its first request.
    pub first_prompt_tokens: Option<u64>,
    /// That less an estimate of the user's message, on a cold start.
    pub static_tokens: Option<u64>,
    /// Why that is unknown.
    pub reason: Option<&'static str>,
    /// Its usage, if it has any.
    pub usage: Option<Usage>,
    /// The tools of its last request, if they are logged.
    pub tool_surface: Option<ToolSurface>,
}

impl Report for Probe {
    fn is_fine(&self) -> bool {
        self.saved.failed.is_empty()
    }
}

impl Probe {
    /// Reads the logs at `paths`, or else those of every harness in `scope`, if they were written
    /// `since` then. The JSON goes to the file or folder `out`.
    pub fn of(
        scope: &Scope,
        paths: &[String],
        since: Option<Timestamp>,
        out: Option<&str>,
    ) -> Result<Self, Error> {
        let mut probe = Self { version: FORMAT_VERSION, ..Self::default() };
        let mut logs: Vec<_> = paths.iter().map(|path| named(path, scope)).try_collect()?;
        if paths.is_empty() {
            for site in scope.sound_sites()? {
                let found = logs::of(&site, &mut probe.unreadable);
                logs.extend(found.into_iter().map(|log| (site.layout, log)));
            }
        }
        logs.retain(|(_, log)| since.is_none_or(|since| log.modified >= since));
        logs.sort_by_key(|(_, log)| log.modified);
        let mut seen = Replies::new();
        for (layout, log) in logs {
            if let Some(format) = &layout.logs {
                probe.add(&layout.name, Reader::new(format), log, &mut seen);
            }
        }
        if let Some(out) = out {
            probe.saved = Saved::json(&probe, out, "probe", scope)?;
        }
        Ok(probe)
    }

    fn add(&mut self, harness: &str, mut reader: Reader<'_>, log: Log, seen: &mut Replies) {
        if let Err(damage) = self.read(&log, &mut reader, seen) {
            self.unreadable.push(damage);
            if !reader.has_records {
                return;
            }
        }
        let tally = reader.finish();
        let session = Session {
            harness: harness.to_owned(),
            path: log.path,
            modified: format!("{:.0}", log.modified),
            first_prompt_tokens: tally.first.map(|first| first.prompt_tokens),
            static_tokens: tally.static_tokens().ok(),
            reason: tally.static_tokens().err(),
            usage: tally.first.map(|_| tally.usage),
            tool_surface: tally.tools,
        };
        if !self.harnesses.iter().any(|it| it.harness == harness) {
            self.harnesses.push(Totals { harness: harness.to_owned(), ..Totals::default() });
        }
        if let Some(totals) = self.harnesses.iter_mut().find(|it| it.harness == harness) {
            totals.sessions += 1;
            totals.tool_surface = tally.tools.or(totals.tool_surface);
            if session.usage.is_some() {
                totals.usage.get_or_insert_default().add(tally.new_usage);
            }
        }
        self.sessions_scanned += 1;
        if session.static_tokens.is_some() {
            keep_last(&mut self.cold_starts, session.clone(), COLD_STARTS_KEPT);
        }
        keep_last(&mut self.sessions, session, SESSIONS_KEPT);
    }

    fn read(&mut self, log: &Log, reader: &mut Reader, seen: &mut Replies) -> Result<(), Damaged> {
        if let Some(pointer) =
            reader.format.document.as_ref().filter(|_| log.path.ends_with(".json"))
        {
            let document = files::read_config(&log.path)?.value;
            let records = document.pointer(pointer).and_then(Value::as_array);
            records.into_iter().flatten().for_each(|record| reader.add(record, seen));
            return Ok(());
        }
        let unreadable = |cause| Damaged::new(&log.path, cause);
        let mut lines = open(&log.path).and_then(Lines::new).map_err(unreadable)?;
        let bad_before = self.bad_lines;
        while let Some(line) = lines.next_line().map_err(unreadable)? {
            match line {
                Line::Text([]) => {}
                Line::Text(text) => match reader.parse(text) {
                    Some(record) => reader.add(&record, seen),
                    None => self.bad_lines += 1,
                },
                Line::TooLong => {
                    self.long_lines += 1;
                    reader.add_gap();
                }
            }
        }
        if !reader.has_records && self.bad_lines > bad_before {
            self.bad_lines = bad_before;
            return Err(Damaged::new(&log.path, "it is neither JSON Lines nor zstd"));
        }
        Ok(())
    }
}

fn keep_last(sessions: &mut Vec<Session>, session: Session, most: usize) {
    sessions.push(session);
    sessions.drain(..sessions.len().saturating_sub(most));
}

/// The log that the user named `path`, and the harness that wrote it.
fn named<'s>(path: &str, scope: &'s Scope) -> Result<(&'s Layout, Log), Error> {
    let log = Log::at(&scope.resolve(path))
        .map_err(|damage| Error::Damaged(path.to_owned(), damage.cause))?;
    let logging = Vec::from_iter(scope.layouts.iter().filter(|layout| layout.logs.is_some()));
    let layout = match logging.as_slice() {
        [only] => Some(*only),
        several => recognise(several, &log),
    };
    Ok((layout.ok_or_else(|| Error::UnknownLog(path.to_owned()))?, log))
}

/// The one of `layouts` whose harness wrote `log`.
fn recognise<'l>(layouts: &[&'l Layout], log: &Log) -> Option<&'l Layout> {
    let mut lines = open(&log.path).and_then(Lines::new).ok()?;
    let reader = |layout: &&'l Layout| Some((*layout, Reader::new(layout.logs.as_ref()?)));
    let readers = Vec::from_iter(layouts.iter().filter_map(reader));
    for _ in 0..LINES_TO_RECOGNISE {
        let Line::Text(line) = lines.next_line().ok()?? else { continue };
        if let Some((layout, _)) = readers.iter().find(|(_, reader)| reader.knows(line)) {
            return Some(layout);
        }
    }
    None
}
