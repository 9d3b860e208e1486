//! Real token use, session by session, and the static context that a cold start shows.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use crate::Error;
use crate::context::files::Damaged;
use crate::context::logs::Log;
use crate::context::{FORMAT_VERSION, Report, Saved, Scope};
use crate::transcript::{self, Source, Step, Summary, Tokens, ToolSurface};

const SESSIONS_KEPT: usize = 50;
const COLD_STARTS_KEPT: usize = 5;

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
    fn add(&mut self, requests: u64, tokens: Tokens) {
        self.requests += requests;
        self.prompt_tokens += tokens.prompt();
        self.cache_read_tokens += tokens.cache_read;
        self.cache_write_tokens += tokens.cache_write;
        self.output_tokens += tokens.output;
    }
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
        let (layouts, formats): (Vec<_>, Vec<_>) = scope.formats().unzip();
        let named = |path: &String| match Log::at(&scope.resolve(path)) {
            Ok(log) => Ok(((formats.len() == 1).then_some(0), log)),
            Err(damage) => Err(Error::Damaged(path.clone(), damage.cause)),
        };
        let mut logs: Vec<_> = match paths {
            [] => scope.logs(&mut probe.unreadable)?,
            _ => paths.iter().map(named).try_collect()?,
        };
        logs.retain(|(_, log)| since.is_none_or(|since| log.modified >= since));
        logs.sort_by_key(|(_, log)| log.modified);
        let sources =
            logs.iter().map(|(format, log)| Source { path: (&log.path).into(), format: *format });
        let (sources, mut logs) = (Vec::from_iter(sources), logs.into_iter().map(|(_, log)| log));
        let (mut usage, mut unknown) = (None::<Usage>, None);
        let mut totals = vec![None::<Usage>; layouts.len()];
        transcript::read(&sources, &formats, &|_| (), &mut |step| match step {
            Step::Request { format, request, again } => {
                usage.get_or_insert_default().add(1, request.tokens);
                let new =
                    again.map_or(request.tokens, |output| Tokens { output, ..Tokens::default() });
                if let Some(total) = totals.get_mut(format) {
                    total.get_or_insert_default().add(again.is_none().into(), new);
                }
            }
            Step::End(_, summary) => {
                match (summary.format.and_then(|it| layouts.get(it)), logs.next()) {
                    (Some(layout), Some(log)) => {
                        probe.add(&layout.name, log, &summary, usage.take())
                    }
                    (_, log) => unknown = unknown.take().or(log),
                }
            }
        });
        if let Some(log) = unknown {
            return Err(Error::UnknownLog(log.path));
        }
        for harness in &mut probe.harnesses {
            let mut all = layouts.iter().zip(&totals);
            harness.usage =
                all.find(|(layout, _)| layout.name == harness.harness).and_then(|it| *it.1);
        }
        if let Some(out) = out {
            probe.saved = Saved::json(&probe, out, "probe", scope)?;
        }
        Ok(probe)
    }

    fn add(&mut self, harness: &str, log: Log, summary: &Summary, usage: Option<Usage>) {
        let damage = summary.damage();
        self.unreadable.extend(damage.as_ref().map(|cause| Damaged::new(&log.path, cause)));
        if damage.is_some() && !summary.has_records {
            return;
        }
        self.bad_lines += summary.bad_lines;
        self.long_lines += summary.long_lines;
        let session = Session {
            harness: harness.to_owned(),
            path: log.path,
            modified: format!("{:.0}", log.modified),
            first_prompt_tokens: summary.opening.first.map(Tokens::prompt),
            static_tokens: summary.opening.static_tokens().ok(),
            reason: summary.opening.static_tokens().err(),
            usage,
            tool_surface: summary.tools,
        };
        if !self.harnesses.iter().any(|it| it.harness == harness) {
            self.harnesses.push(Totals { harness: harness.to_owned(), ..Totals::default() });
        }
        if let Some(totals) = self.harnesses.iter_mut().find(|it| it.harness == harness) {
            totals.sessions += 1;
            totals.tool_surface = summary.tools.or(totals.tool_surface);
        }
        self.sessions_scanned += 1;
        if session.static_tokens.is_some() {
            keep_last(&mut self.cold_starts, session.clone(), COLD_STARTS_KEPT);
        }
        keep_last(&mut self.sessions, session, SESSIONS_KEPT);
    }
}

fn keep_last(sessions: &mut Vec<Session>, session: Session, most: usize) {
    sessions.push(session);
    sessions.drain(..sessions.len().saturating_sub(most));
}
