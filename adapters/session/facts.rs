//! The values of the `session.*` facts.

use std::path::Path;

use tg_base::paths;
use tg_judge::{ActionSummary, Call, FactQuery, FactSource, FactValue};
use tg_policy::{EventKind, Fact, On};
use tg_session::{Delivery, Happening, Record, SeenRange, State, saved};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Session, quietly};
use crate::protocol::incoming::HarnessEvent;

/// The limit that stands in where the harness does not give its window.
const WINDOW: &str = "context_window";

impl FactSource for Session<'_> {
    fn value_of(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        quietly(|| self.fact(fact, query))
    }

    fn has_crossed(&self) -> bool {
        quietly(|| self.with_state(|state| state.has_crossed)) == Some(true)
    }
}

impl Session<'_> {
    fn fact(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        use FactValue::{Bool, Number, Texts};
        let (call, summaries) = (query.call(), query.summaries());
        let touched = |only_changed: bool| {
            self.with_state(|state| {
                let files = state.touched.iter().filter(|(_, changed)| *changed || !only_changed);
                Texts(files.map(|(path, _)| path.clone()).collect())
            })
        };
        Some(match fact {
            Fact::SessionTokens => Number(self.tokens(call)?),
            Fact::SessionProjected => Number(self.tokens(call)? + self.incoming(query)),
            Fact::SessionWindow => Number(self.window(query)?),
            Fact::SessionPercent => {
                Number((self.tokens(call)? * 100).checked_div(self.window(query)?)?.min(100))
            }
            Fact::SessionCalls => Number(self.with_state(|state| state.calls)?),
            Fact::SessionLooks if summaries.iter().any(is_edit) => Number(0),
            Fact::SessionLooks => {
                let is_new = summaries.iter().any(is_look) && !self.is_echo(call);
                Number(self.with_state(|state| state.looks)? + u64::from(is_new))
            }
            Fact::SessionTouched => touched(false)?,
            Fact::SessionChanged => touched(true)?,
            Fact::SessionSubAgent => Bool(self.agent.is_some()),
            Fact::SessionHasScout => Bool(self.has_scout(query.project())),
            Fact::SessionApprovedHost => {
                Bool(self.id.is_some() && self.memory(call).has(&host_topic(query.host()?)))
            }
            Fact::ResultRepeats => {
                let sight = sight(call, summaries).filter(|_| !self.is_echo(call));
                Bool(sight.and_then(|it| self.with_state(|state| state.has_seen(it))) == Some(true))
            }
            Fact::ReadReplacementPercent => {
                let result = HarnessEvent::usual(self.occasion.harness, EventKind::Result)?;
                let most = result.row.replace?.max_bytes?;
                let bytes = query.number(Fact::ReadBytes)?;
                Number(bytes.saturating_mul(100).checked_div(most.into())?)
            }
            Fact::ResultSavedAt => Texts(vec![self.saved_at(call)?.to_owned()]),
            _ => return None,
        })
    }

    fn tokens(&self, call: &Call) -> Option<u64> {
        self.with_state(|state| match self.measured() {
            Some((tokens, _)) if state.measured != Some(tokens) => tokens,
            // Only a read that has come back is no longer expected. Before, it may be a repeat.
            _ => state.tokens((!call.event.is_call()).then(|| self.call_hash(call))),
        })
    }

    /// What the action adds, with the reads of the same call that came before it.
    fn incoming(&self, query: &FactQuery<'_>) -> u64 {
        if !query.call().event.is_call() {
            return query.number(Fact::ResultTokens).unwrap_or(0);
        }
        let (path, tokens) = (query.path(), query.number(Fact::ReadTokens).unwrap_or(0));
        let mut expected = self.expected.borrow_mut();
        expected.retain(|(other, _)| other.as_deref() != path);
        expected.push((path.map(str::to_owned), tokens));
        expected.iter().map(|(_, tokens)| tokens).sum()
    }

    fn window(&self, query: &FactQuery<'_>) -> Option<u64> {
        let known = self.window.or_else(|| self.measured()?.1);
        let known = known.or_else(|| self.with_state(|state| state.window)?);
        known.or_else(|| Some(query.policy().limit(WINDOW)? as u64))
    }

    fn has_scout(&self, project: &str) -> bool {
        let machine = self.machine();
        let place = |path: &str| match path.split_once('/')? {
            ("~", rest) => Some(paths::join(&machine.home()?, rest)),
            (first, rest) if first.starts_with('$') => {
                Some(paths::join(&paths::portable(machine.variable(first.get(1..)?)?), rest))
            }
            _ => Some(paths::join(project, path)),
        };
        self.occasion.harness.scouts().filter_map(place).any(|path| Path::new(&path).is_file())
    }

    /// Whether another installation has already recorded this result.
    fn is_echo(&self, call: &Call) -> bool {
        let what = Happening::Result(Delivery::default());
        let record = Record::now(self.call_hash(call), State::hash(&self.route), what);
        !self.route.is_empty()
            && call.event == EventKind::Result
            && self.with_state(|it| it.is_echo(&record)) == Some(true)
    }

    pub(super) fn saved_at(&self, call: &Call) -> Option<&str> {
        let start = call.project.as_ref().unwrap_or(&call.cwd);
        self.saved_at.get_or_init(|| saved::new_path(start, self.machine())).as_deref()
    }
}

pub(super) fn host_topic(host: &str) -> String {
    format!("host {}", host.to_lowercase())
}

pub(super) fn is_look(summary: &ActionSummary) -> bool {
    matches!(summary.on, On::Read | On::List | On::Search) && !summary.is_stored
}

/// Scratch files and `/dev/null` are written on the way, and are no work done.
pub(super) fn is_edit(summary: &ActionSummary) -> bool {
    summary.changes()
        && !summary.is_stored
        && summary.path.as_ref().is_some_and(|it| !it.starts_with("/dev/"))
}

/// The part of a file that the result shows, if the call shows one and changes nothing.
pub(super) fn sight(call: &Call, summaries: &[ActionSummary]) -> Option<SeenRange> {
    let mut reads = summaries.iter().filter(|summary| summary.on == On::Read && summary.is_shown());
    let read = reads.next().filter(|_| reads.next().is_none() && !summaries.iter().any(is_edit))?;
    let path = read.path.as_ref().filter(|_| call.outcome.failed != Some(true))?;
    let stamp = std::fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok()));
    Some(SeenRange {
        place: State::hash((path, read.range)),
        // Small enough for a reader that takes JSON's numbers as floating point.
        content: xxh3_64_with_seed(call.text.as_ref()?.as_bytes(), State::hash(stamp).into()) >> 11,
        pointed: false,
    })
}
