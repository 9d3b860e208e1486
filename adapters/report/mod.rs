//! What the rules decided, and what that saved or cost.
//!
//! Decisions come from the log and tokens from the sessions' journals. The terminal, the JSON and
//! the page all show one [`Report`].

pub mod page;
pub mod text;

mod charts;
mod context;
mod decisions;
mod overrides;
mod savings;
mod sessions;

use serde::Serialize;
use tg_base::Machine;
use tg_base::text::clipped;
use tg_session::log::filter::Filter;
use tg_session::log::store;

use self::context::Context;
use self::decisions::Decisions;
use self::overrides::{Override, Overrides};
use self::savings::Savings;
use self::sessions::Sessions;

const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    /// How many sessions have a journal.
    pub sessions: u64,
    decisions: Decisions,
    #[serde(rename = "estimated_tokens")]
    savings: Savings,
    /// The fullest contexts, fullest first.
    contexts: Vec<Context>,
    /// How often a user let a call through in spite of a rule.
    overridden: u64,
    /// The rules that this happened to most.
    overrides: Vec<Override>,
    /// The lines of the log and the journals that are damaged, or from a newer `tg`.
    damaged: u64,
    /// The journals that could not be read.
    unreadable: Vec<String>,
}

/// The totals of a report.
#[derive(Serialize)]
pub struct SoFar {
    pub denied: u64,
    pub asked: u64,
    pub overridden: u64,
    pub estimated_net_tokens: i64,
}

impl SoFar {
    pub fn gather(filter: &Filter, machine: &Machine) -> anyhow::Result<Self> {
        let (Report { decisions, savings, overridden, .. }, _) = Report::count(filter, machine)?;
        let (denied, asked) = (decisions.all.denied, decisions.all.asked);
        Ok(Self { denied, asked, overridden, estimated_net_tokens: savings.net })
    }
}

impl Report {
    /// Reads everything that passes `filter`.
    pub fn gather(filter: &Filter, machine: &Machine) -> anyhow::Result<Self> {
        let (mut report, overrides) = Self::count(filter, machine)?;
        report.overrides = overrides.with_remedies(&report.decisions, machine)?;
        Ok(report)
    }

    /// Everything but the overrides' exceptions, each of which compiles a policy.
    fn count(filter: &Filter, machine: &Machine) -> anyhow::Result<(Self, Overrides)> {
        let (mut counter, mut overrides) = (decisions::Counter::default(), Overrides::default());
        let damaged = store::read(machine, |entry| {
            for found in filter.matches(&entry) {
                counter.add(&entry, found);
                overrides.add_logged(&entry, found);
            }
        })?;
        let sessions = Sessions::read(filter, machine, &mut overrides);
        let report = Self {
            version: VERSION,
            sessions: sessions.ids.len() as u64,
            decisions: counter.finish(),
            savings: sessions.savings,
            contexts: sessions.fullest,
            overridden: overrides.total(),
            overrides: Vec::new(),
            damaged: damaged + sessions.damaged,
            unreadable: sessions.unreadable,
        };
        Ok((report, overrides))
    }

    pub fn is_empty(&self) -> bool {
        self.sessions == 0 && self.decisions.rules.is_empty()
    }

    /// What is missing from the figures.
    fn warnings(&self) -> Vec<String> {
        let lines = format!("Lines skipped as damaged or from a newer tg: {}.", self.damaged);
        (self.damaged > 0).then_some(lines).into_iter().chain(self.unreadable.clone()).collect()
    }
}
