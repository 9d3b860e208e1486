//! The record that a session was guarded, which it leaves even if no rule ever speaks.

use serde::{Deserialize, Serialize};
use tg_judge::Call;
use tg_policy::{Mode, Policy};

use super::Attribution;
use super::scrub::Scrubber;
use super::store::Logged;

const VERSION: u32 = 1;

/// A session's first event under one version of the policy. Readers ignore unknown keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    #[serde(rename = "tg_session")]
    version: u32,
    /// When, as RFC 3339.
    pub time: String,
    /// The harness that reported it.
    pub harness: String,
    /// The session's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The working directory.
    pub cwd: String,
    /// Where the session started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Whose it is.
    #[serde(flatten)]
    pub by: Attribution,
    /// How many rules were able to refuse or ask.
    pub rules_enforced: u64,
    /// The policies that were past their `max_age_days`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    /// The default branch's locked rules that were not locked here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shed_locks: Vec<String>,
}

impl Opening {
    /// The record of the session that `call` is part of, with no lock shed.
    pub fn new(
        call: &Call,
        session: Option<&str>,
        time: jiff::Timestamp,
        by: Attribution,
        policy: &Policy,
    ) -> Self {
        let scrubber = Scrubber::new(policy, &[]);
        let rules = policy.overview().rules.into_iter();
        let enforced = rules.filter(|rule| rule.mode <= Mode::Warn && rule.decision.refuses());
        Self {
            version: VERSION,
            time: format!("{time:.3}"),
            harness: call.harness.clone(),
            session: session.map(|session| scrubber.label(session)),
            cwd: scrubber.label(&call.cwd),
            project: call.project.as_ref().map(|project| scrubber.label(project)),
            by,
            rules_enforced: enforced.count() as u64,
            stale: policy.root().provenance.stale(),
            shed_locks: Vec::new(),
        }
    }

    /// As the log has it, without the line's end.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// When it was written, unless that is damaged.
    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.time.parse().ok()
    }

    /// What was wrong with the policy, each in a few words.
    pub fn concerns(&self) -> Vec<String> {
        let unguarded = (self.rules_enforced == 0).then(|| "no rule is enforced".to_owned());
        let shed = self.shed_locks.iter().map(|lock| format!("the lock of {lock} is missing"));
        unguarded.into_iter().chain(self.stale.iter().cloned()).chain(shed).collect()
    }
}

impl Logged for Opening {
    const NAME: &str = "sessions";

    fn from_line(line: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(line).ok().filter(|opening| opening.version == VERSION)
    }
}
