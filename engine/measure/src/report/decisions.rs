//! The log's matches, counted by rule and by time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use tg_policy::Decision;
use tg_session::log::{Entry, Match, Status};

const HOUR: i64 = 3600;
const MAX_PERIODS: i64 = 62;
/// The lengths of a period in hours. The first that keeps to [`MAX_PERIODS`] is taken.
const LENGTHS: [i64; 4] = [1, 6, 24, 7 * 24];

/// What the rules decided.
#[derive(Serialize)]
pub struct Decisions {
    /// All of it.
    #[serde(flatten)]
    pub all: Counts,
    /// Busiest first.
    pub rules: Vec<RuleCounts>,
    /// The length of a period.
    pub period_hours: i64,
    /// Every period from the first decision's to the last one's.
    pub periods: Vec<Period>,
}

/// How often each thing was decided.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    /// Calls that were denied.
    pub denied: u64,
    /// Calls that were asked about.
    pub asked: u64,
    /// Matches of rules in `observe` mode.
    pub observed: u64,
    /// Calls that a rule approved, so that the harness did not ask.
    pub allowed: u64,
}

/// What one rule decided.
#[derive(Serialize)]
pub struct RuleCounts {
    /// Its id.
    pub rule: String,
    /// How often.
    #[serde(flatten)]
    pub counts: Counts,
}

/// A stretch of time.
#[derive(Serialize)]
pub struct Period {
    /// In RFC 3339.
    pub start: String,
    /// What was decided in it.
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Default)]
pub(super) struct Counter {
    all: Counts,
    by_rule: BTreeMap<String, Counts>,
    by_hour: BTreeMap<i64, Counts>,
}

impl Counts {
    /// The names of [`Self::each`].
    pub const NAMES: [&str; 4] = ["denied", "asked", "observed", "allowed"];

    /// The four counts, in order.
    pub fn each(self) -> [u64; 4] {
        [self.denied, self.asked, self.observed, self.allowed]
    }

    /// The calls that were stopped.
    pub fn refused(self) -> u64 {
        self.denied + self.asked
    }

    /// All four together.
    pub fn total(self) -> u64 {
        self.each().iter().sum()
    }

    fn plus(self, other: &Self) -> Self {
        Self {
            denied: self.denied + other.denied,
            asked: self.asked + other.asked,
            observed: self.observed + other.observed,
            allowed: self.allowed + other.allowed,
        }
    }
}

impl Counter {
    pub fn add(&mut self, entry: &Entry, found: &Match) {
        let mut one = Counts::default();
        match (found.status, found.decision) {
            (Status::Observed, _) => one.observed = 1,
            (Status::Enforced, Decision::Deny) => one.denied = 1,
            (Status::Enforced, Decision::Ask) => one.asked = 1,
            (Status::Enforced, Decision::Allow) => one.allowed = 1,
            // What the user let through was counted when it was asked about.
            _ => return,
        }
        let hour = entry.timestamp().map(|time| time.as_second().div_euclid(HOUR));
        let of_hour = hour.map(|hour| self.by_hour.entry(hour).or_default());
        let of_rule = self.by_rule.entry(found.rule.clone()).or_default();
        [&mut self.all, of_rule].into_iter().chain(of_hour).for_each(|sum| *sum = sum.plus(&one));
    }

    pub fn finish(self) -> Decisions {
        let (period_hours, periods) = periods(&self.by_hour).unwrap_or((1, Vec::new()));
        let rules = self.by_rule.into_iter().map(|(rule, counts)| RuleCounts { rule, counts });
        let mut rules = Vec::from_iter(rules);
        rules.sort_by_key(|rule| Reverse(rule.counts.total()));
        Decisions { all: self.all, rules, period_hours, periods }
    }
}

fn periods(by_hour: &BTreeMap<i64, Counts>) -> Option<(i64, Vec<Period>)> {
    let (first, last) = (*by_hour.keys().next()?, *by_hour.keys().next_back()?);
    let fits = |length: &i64| last.div_euclid(*length) - first.div_euclid(*length) < MAX_PERIODS;
    let length = LENGTHS.into_iter().chain((2..).map(|weeks| weeks * 7 * 24)).find(fits)?;
    let starts = (first.div_euclid(length)..=last.div_euclid(length)).map(|index| index * length);
    let periods = starts.map(|start| Period {
        start: Timestamp::from_second(start * HOUR).unwrap_or(Timestamp::MIN).to_string(),
        counts: (by_hour.range(start..start + length))
            .fold(Counts::default(), |sum, (_, counts)| sum.plus(counts)),
    });
    Some((length, periods.collect()))
}
