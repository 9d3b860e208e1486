//! What the rules decided, and what that saved or cost.
//!
//! Decisions come from the log and tokens from the sessions' journals. The terminal, the JSON and
//! the page all show one [`Report`].

mod context;
mod decisions;
mod overrides;
mod savings;
mod sessions;

use serde::Serialize;
use tg_base::Machine;
use tg_session::log::filter::Filter;
use tg_session::log::store;

pub use self::context::{Context, Owner, Point};
pub use self::decisions::{Counts, Decisions, Period, RuleCounts};
use self::overrides::Overrides;
pub use self::overrides::{Addition, Overridden, Override, Remedies, Remedy};
pub use self::savings::{Avoided, Savings, Spent};
use self::sessions::Sessions;
use crate::Weights;

const VERSION: u32 = 1;

/// What the guard did. It serialises as `--json` prints it.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub sessions: u64,
    pub decisions: Decisions,
    /// With each token counted once.
    estimated_tokens: Savings,
    /// As a bill counts them, in input tokens that are not cached.
    #[serde(rename = "at_cache_prices")]
    pub savings: Savings,
    /// The fullest contexts, fullest first.
    pub contexts: Vec<Context>,
    /// How often a user let a call through in spite of a rule.
    pub overridden: u64,
    /// The rules that this happened to most.
    pub overrides: Vec<Override>,
    /// The lines of the log and the journals that are damaged, or from a newer `tg`.
    pub damaged: u64,
    /// The journals that could not be read.
    pub unreadable: Vec<String>,
}

/// The totals of a report.
#[derive(Serialize)]
pub struct SoFar {
    pub denied: u64,
    pub asked: u64,
    pub overridden: u64,
    /// The tokens avoided, less those spent.
    pub estimated_net_tokens: i64,
    /// The same as a bill counts them.
    pub net_at_cache_prices: i64,
}

impl SoFar {
    /// The totals of everything that passes `filter`.
    pub fn gather(
        filter: &Filter,
        machine: &Machine,
        weights: Weights,
    ) -> Result<Self, store::Error> {
        let (report, _) = Report::count(filter, machine, weights)?;
        Ok(Self {
            denied: report.decisions.all.denied,
            asked: report.decisions.all.asked,
            overridden: report.overridden,
            estimated_net_tokens: report.estimated_tokens.net,
            net_at_cache_prices: report.savings.net,
        })
    }
}

impl Report {
    /// Reads everything that passes `filter`.
    pub fn gather(
        filter: &Filter,
        machine: &Machine,
        weights: Weights,
        remedy: &Remedies<'_>,
    ) -> Result<Self, store::Error> {
        let (mut report, overrides) = Self::count(filter, machine, weights)?;
        report.overrides = overrides.with_remedies(&report.decisions, machine, remedy)?;
        Ok(report)
    }

    /// Everything but the overrides' exceptions, each of which compiles a policy.
    fn count(
        filter: &Filter,
        machine: &Machine,
        weights: Weights,
    ) -> Result<(Self, Overrides), store::Error> {
        let (mut counter, mut overrides) = (decisions::Counter::default(), Overrides::default());
        let damaged = store::read(machine, |entry| {
            for found in filter.matches(&entry) {
                counter.add(&entry, found);
                overrides.add_logged(&entry, found);
            }
        })?;
        let sessions = Sessions::read(filter, machine, weights, &mut overrides);
        let report = Self {
            version: VERSION,
            sessions: sessions.ids.len() as u64,
            decisions: counter.finish(),
            estimated_tokens: sessions.savings,
            savings: sessions.billed,
            contexts: sessions.fullest,
            overridden: overrides.total(),
            overrides: Vec::new(),
            damaged: damaged + sessions.damaged,
            unreadable: sessions.unreadable,
        };
        Ok((report, overrides))
    }

    /// Whether nothing was recorded that passes the filter.
    pub fn is_empty(&self) -> bool {
        self.sessions == 0 && self.decisions.rules.is_empty()
    }
}
