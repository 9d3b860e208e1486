//! The rules that users let calls through in spite of, and what would quiet each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use tg_base::Machine;
use tg_session::log::{Entry, Match, Status, store};

use super::decisions::Decisions;

const MAX_RULES: usize = 5;
/// Trying an exception compiles a policy, so only a rule's commonest calls are tried.
const MAX_CALLS: usize = 8;

/// Says what would let logged calls pass, given how often each was let through.
pub type Remedies<'r> = dyn Fn(&[(&Entry, u64)]) -> Remedy + 'r;

/// How often each call was let through, by rule and the id of its entry in the log.
#[derive(Default)]
pub(super) struct Overrides(BTreeMap<String, BTreeMap<Option<String>, Seen>>);

/// `tg approve` is in both sources, an answered question only in a journal, and they expire apart.
#[derive(Default)]
struct Seen {
    in_log: u64,
    in_journals: u64,
}

/// A rule that users let calls through in spite of.
#[derive(Serialize)]
pub struct Override {
    pub rule: String,
    pub overridden: u64,
    pub refused: u64,
    /// The call that was let through most often.
    pub call: Overridden,
    /// What would let the calls that were let through pass.
    #[serde(flatten)]
    pub remedy: Remedy,
}

/// A call that was let through.
#[derive(Serialize)]
pub struct Overridden {
    id: Option<String>,
    /// How often.
    pub times: u64,
    /// What it did, if the log still has it.
    pub subject: Option<String>,
}

/// What would let a refused call pass.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Remedy {
    /// An exception would.
    Exception {
        /// The command that adds it.
        command: String,
        /// What that would write.
        additions: Vec<Addition>,
    },
    /// None can be offered.
    None {
        /// Why, as a clause.
        obstacle: String,
    },
}

/// What to add to one policy file.
#[derive(PartialEq, Eq, Serialize)]
pub struct Addition {
    /// The file.
    pub file: String,
    /// The lines.
    pub text: String,
}

impl Overrides {
    pub fn add_logged(&mut self, entry: &Entry, found: &Match) {
        if found.status == Status::Approved {
            self.seen(&found.rule, Some(&entry.id)).in_log += 1;
        }
    }

    pub fn add_journalled(&mut self, rule: &str, id: Option<&str>) {
        self.seen(rule, id).in_journals += 1;
    }

    fn seen(&mut self, rule: &str, id: Option<&str>) -> &mut Seen {
        // It goes into a command for the user to run.
        let id = id.filter(|id| store::is_id(id)).map(str::to_owned);
        self.0.entry(rule.to_owned()).or_default().entry(id).or_default()
    }

    pub fn total(&self) -> u64 {
        self.0.values().flat_map(BTreeMap::values).map(Seen::times).sum()
    }

    /// The rules that were overridden most.
    pub fn with_remedies(
        self,
        decisions: &Decisions,
        machine: &Machine,
        remedy: &Remedies<'_>,
    ) -> Result<Vec<Override>, store::Error> {
        let ranked = self.0.iter().map(|(rule, calls)| {
            let mut commonest = Vec::from_iter(calls.iter().rev());
            commonest.sort_by_key(|(id, seen)| Reverse((id.is_some(), seen.times())));
            commonest.truncate(MAX_CALLS);
            (rule, calls.values().map(Seen::times).sum::<u64>(), commonest)
        });
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_by_key(|(_, overridden, _)| Reverse(*overridden));
        ranked.truncate(MAX_RULES);
        let mut entries = BTreeMap::new();
        if !ranked.is_empty() {
            store::read(machine, |entry| {
                let mut calls = ranked.iter().flat_map(|(.., calls)| calls);
                if calls.any(|(id, _)| id.as_ref() == Some(&entry.id)) {
                    entries.insert(entry.id.clone(), entry);
                }
            })?;
        }
        let logged = |id: &Option<String>| entries.get(id.as_ref()?);
        let described = ranked.into_iter().filter_map(|(rule, overridden, calls)| {
            let answered = calls.iter().filter_map(|(id, seen)| Some((logged(id)?, seen.times())));
            let (id, seen) = *calls.first()?;
            let entry = logged(id);
            let found = entry.and_then(|entry| entry.matches().find(|found| found.rule == *rule));
            let counts = decisions.rules.iter().find(|counted| counted.rule == *rule);
            Some(Override {
                rule: rule.clone(),
                overridden,
                refused: counts.map_or(0, |counted| counted.counts.refused()),
                call: Overridden {
                    id: id.clone(),
                    times: seen.times(),
                    subject: found.map(|found| format!("{} {}", found.action, found.subject)),
                },
                remedy: remedy(&Vec::from_iter(answered)),
            })
        });
        Ok(described.collect())
    }
}

impl Seen {
    fn times(&self) -> u64 {
        self.in_log.max(self.in_journals)
    }
}
