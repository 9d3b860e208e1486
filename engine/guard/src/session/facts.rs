//! The values of the `session.*` facts.

use tg_judge::{ActionSummary, Coverage, FactQuery, FactSource, FactValue};
use tg_policy::{EventKind, Fact, Omit, On};
use tg_session::answers::Yes;
use tg_session::{Delivery, Happening, saved};

use super::{Session, quietly};
use crate::event::ContextSize;

/// The limit that stands in where the harness does not give its window.
const WINDOW: &str = "context_window";

impl FactSource for Session<'_> {
    fn value_of(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        quietly(|| self.fact(fact, query))
    }

    fn has_crossed(&self) -> bool {
        quietly(|| self.with_state(|state| state.has_crossed)) == Some(true)
    }

    fn remembered_yes(&self, reach: &Coverage) -> Option<String> {
        let session = self.event.session.id.as_deref();
        Some(Yes::find(reach, session, self.event.time, self.machine)?.id)
    }
}

impl Session<'_> {
    fn fact(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        use FactValue::{Bool, Number, Texts};
        let summaries = query.summaries();
        let touched = |only_changed: bool| {
            let all = self.touched.get_or_init(|| Some(self.ledger()?.borrow().touched()));
            let files = all.as_ref()?.iter().filter(|(_, changed)| *changed || !only_changed);
            Some(Texts(files.map(|(path, _)| path.clone()).collect()))
        };
        let saving = |omit| {
            let shorter = self.without(omit, summaries, query.policy());
            let left = shorter.map_or(u64::MAX, |it| it.text.chars().count() as u64);
            Some(Number(query.number(Fact::ResultChars)?.saturating_sub(left)))
        };
        Some(match fact {
            Fact::SessionTokens => Number(self.tokens()?),
            Fact::SessionProjected => Number(self.tokens()? + self.incoming(query)),
            Fact::SessionWindow => Number(self.window(query)?),
            Fact::SessionPercent => {
                Number((self.tokens()? * 100).checked_div(self.window(query)?)?.min(100))
            }
            Fact::SessionCalls => Number(self.with_state(|state| state.calls)?),
            Fact::SessionLooks if summaries.iter().any(is_edit) => Number(0),
            Fact::SessionLooks => {
                let is_new = summaries.iter().any(is_look) && !self.is_echo();
                Number(self.with_state(|state| state.looks)? + u64::from(is_new))
            }
            Fact::SessionTouched => touched(false)?,
            Fact::SessionChanged => touched(true)?,
            Fact::Unattended => Bool(self.event.is_unattended),
            Fact::SessionSubAgent => Bool(self.event.session.agent.is_some()),
            Fact::SessionHasScout => Bool(self.event.host.has_scout(query.project())),
            Fact::SessionApprovedHost => Bool(self.has_approved(query.host()?)),
            Fact::SessionIdleMinutes => Number(self.idle_minutes()?),
            Fact::SessionCacheExpired => {
                let lasts = self.event.host.last_request().and_then(|last| last.cache_minutes);
                Bool(self.idle_minutes().zip(lasts).is_some_and(|(idle, lasts)| idle >= lasts))
            }
            Fact::ResultRepeats => {
                Bool(self.beside_reads(summaries, query.policy()).is_some_and(|it| it.is_whole()))
            }
            Fact::ResultSeenChars => saving(Omit::Seen)?,
            Fact::ResultRerunChars => saving(Omit::Rerun)?,
            Fact::ResultPathChars => saving(Omit::Paths)?,
            Fact::ReadMaskedAtExit => Bool(self.event.host.waits_for_exit()),
            Fact::ReadReplacementPercent => {
                let most = self.event.host.max_replacement_bytes()?;
                let bytes = query.number(Fact::ReadBytes)?;
                Number(bytes.saturating_mul(100).checked_div(most.into())?)
            }
            Fact::ResultSavedAt => Texts(vec![self.saved_at()?.to_owned()]),
            _ => return None,
        })
    }

    fn tokens(&self) -> Option<u64> {
        self.with_state(|state| match self.measured() {
            Some(ContextSize { tokens, .. }) if state.measured != Some(tokens) => tokens,
            // Only a read that has come back is no longer expected. Before, it may be a repeat.
            _ => state.tokens((!self.call.event.is_call()).then(|| self.call_hash())),
        })
    }

    fn idle_minutes(&self) -> Option<u64> {
        let last = self.event.session.agent.is_none().then(|| self.event.host.last_request())??;
        self.event.time.duration_since(last.time).as_mins().try_into().ok()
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
        let known = self.event.host.window().or_else(|| self.measured()?.window);
        let known = known.or_else(|| self.with_state(|state| state.window)?);
        known.or_else(|| Some(query.policy().limit(WINDOW)? as u64))
    }

    /// Whether another installation has already recorded this result.
    pub(super) fn is_echo(&self) -> bool {
        let record = self.record_of(Happening::Result(Delivery::default()));
        !self.event.session.route.is_empty()
            && self.call.event == EventKind::Result
            && self.with_state(|state| state.is_echo(&record)) == Some(true)
    }

    pub(super) fn saved_at(&self) -> Option<&str> {
        let start = self.call.project.as_ref().unwrap_or(&self.call.cwd);
        self.saved_at.get_or_init(|| saved::new_path(start, self.machine)).as_deref()
    }
}

pub(super) fn is_look(summary: &ActionSummary) -> bool {
    matches!(summary.on, On::Read | On::List | On::Search) && !summary.is_stored
}

/// Scratch files and `/dev/null` are written on the way, and are no work done.
pub(super) fn is_edit(summary: &ActionSummary) -> bool {
    summary.changes()
        && !summary.is_stored
        && summary.path.as_ref().is_some_and(|path| !path.starts_with("/dev/"))
}
