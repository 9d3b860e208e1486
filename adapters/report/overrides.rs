//! The rules that users let calls through in spite of, and what would quiet each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use tg_author::exception::{self, Obstacle, Scope, Wish};
use tg_base::Machine;
use tg_policy::Library;
use tg_policy::document::Format;
use tg_session::log::{Entry, Match, Status, store};

use super::decisions::Decisions;
use crate::builtin::BUILTIN;
use crate::render::page::figures::counted;

const MAX_RULES: usize = 5;
const REASON: &str = "Why this call is safe.";

/// How often each call was let through, by rule and the id of its entry in the log.
#[derive(Default)]
pub struct Overrides(BTreeMap<String, BTreeMap<Option<String>, Seen>>);

/// `tg approve` is in both sources, an answered question only in a journal, and they expire apart.
#[derive(Default)]
struct Seen {
    in_log: u64,
    in_journals: u64,
}

#[derive(Serialize)]
pub struct Override {
    pub rule: String,
    overridden: u64,
    /// How often the rule refused.
    refused: u64,
    /// The call that was let through most often.
    pub call: Overridden,
    #[serde(flatten)]
    pub remedy: Remedy,
}

#[derive(Serialize)]
pub struct Overridden {
    id: Option<String>,
    pub times: u64,
    pub subject: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Remedy {
    Exception { command: String, additions: Vec<Addition> },
    None { obstacle: String },
}

/// What to add to one policy file.
#[derive(Serialize)]
pub struct Addition {
    pub file: String,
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
    ) -> anyhow::Result<Vec<Override>> {
        let ranked = self.0.iter().filter_map(|(rule, calls)| {
            let commonest = calls.iter().max_by_key(|(id, seen)| (id.is_some(), seen.times()))?;
            Some((rule, calls.values().map(Seen::times).sum::<u64>(), commonest))
        });
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_by_key(|(_, overridden, _)| Reverse(*overridden));
        ranked.truncate(MAX_RULES);
        let mut entries = BTreeMap::new();
        if !ranked.is_empty() {
            store::read(machine, |entry| {
                if ranked.iter().any(|(.., (id, _))| id.as_ref() == Some(&entry.id)) {
                    entries.insert(entry.id.clone(), entry);
                }
            })?;
        }
        let library = Library::new(BUILTIN, machine.clone());
        let described = ranked.into_iter().map(|(rule, overridden, (id, seen))| {
            let entry = id.as_ref().and_then(|id| entries.get(id));
            let found = entry.and_then(|entry| entry.matches().find(|it| it.rule == *rule));
            let counts = decisions.rules.iter().find(|it| it.rule == *rule);
            Override {
                rule: rule.clone(),
                overridden,
                refused: counts.map_or(0, |it| it.counts.refused()),
                call: Overridden {
                    id: id.clone(),
                    times: seen.times(),
                    subject: found.map(|it| format!("{} {}", it.action, it.subject)),
                },
                remedy: remedy(entry, &library)
                    .unwrap_or_else(|obstacle| Remedy::None { obstacle }),
            }
        });
        Ok(described.collect())
    }
}

impl Seen {
    fn times(&self) -> u64 {
        self.in_log.max(self.in_journals)
    }
}

impl Override {
    pub fn summary(&self) -> String {
        match self.refused {
            // The log no longer has them all.
            refused if refused < self.overridden => {
                format!("overridden {}", counted(self.overridden, "time"))
            }
            refused => format!("{} of {} overridden", self.overridden, counted(refused, "refusal")),
        }
    }
}

/// What `tg policy allow` would write, or why it would write nothing.
fn remedy(entry: Option<&Entry>, library: &Library) -> Result<Remedy, String> {
    let entry = entry.ok_or("the log no longer has the call")?;
    if !entry.event.is_call() {
        return Err("it is not a tool call, so write its exception by hand".to_owned());
    }
    if entry.altered {
        return Err("the call held a secret or was too long for the log".to_owned());
    }
    let (call, logged) = (entry.clone().into_call(), entry.refused_writes());
    let wish = Wish { call: &call, logged, reason: REASON, expires: None, scope: Scope::Nearest };
    let plan = exception::plan(&wish, library).map_err(|cause| format!("{cause:#}"))?;
    let plan = plan.map_err(|Obstacle(cause)| cause)?;
    match (plan.additions.is_empty(), plan.needs_trust) {
        (true, true) => return Err("the policy has one, which waits for `tg policy trust`".into()),
        (true, false) => return Err("by itself, the call is no longer refused".into()),
        (false, _) => {}
    }
    let additions = plan.additions.into_iter().map(|(target, exceptions)| Addition {
        text: exception::rendered(&exceptions, Format::of(&target.file)),
        file: target.file,
    });
    let trust = if plan.needs_trust { " && tg policy trust" } else { "" };
    let command = format!("tg policy allow {} --reason '{REASON}'{trust}", entry.id);
    Ok(Remedy::Exception { command, additions: additions.collect() })
}
