//! One line of the log.

use serde::{Deserialize, Serialize};
use tg_judge::{Call, Finding};
use tg_policy::{Decision, EventKind, On};

use super::Judged;
use super::scrub::Scrubber;
use super::stored::Stored;
use crate::protocol::envelope::{approval_id, fingerprint};

const VERSION: u32 = 1;
/// What every line starts with.
const START: &str = r#"{"tg_log":"#;
const MAX_MATCHES: usize = 16;
const MAX_REQUESTS: usize = 32;

/// A call that a rule had a say in. Readers ignore the keys that they do not know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "tg_log")]
    version: u32,
    /// The same for the same call in the same directory, and the one that `tg approve` takes.
    pub id: String,
    pub time: String,
    pub harness: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    pub cwd: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "EventKind::is_call")]
    pub event: EventKind,
    pub tool: String,
    /// The match that decided the call, or else the first that was observed.
    #[serde(flatten)]
    first: Match,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    also: Vec<Match>,
    requests: Vec<Stored>,
    /// Whether a secret was masked or a text cut, so that this is not quite the call that was made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub altered: bool,
}

/// What one rule said of one action.
#[derive(Clone, Serialize, Deserialize)]
pub struct Match {
    pub rule: String,
    pub decision: Decision,
    pub status: Status,
    pub action: On,
    pub subject: String,
    pub reason: String,
}

/// What became of a rule's decision.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The harness was given it.
    Enforced,
    /// The rule is in `observe` mode.
    Observed,
    /// The user had let the call through with `tg approve`.
    Approved,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Enforced => "enforced",
            Self::Observed => "observed",
            Self::Approved => "approved",
        }
    }
}

impl Entry {
    pub(super) fn new(judged: &Judged<'_>, scrubber: &mut Scrubber<'_>) -> Option<Self> {
        let Judged { call, session, verdict, approved, .. } = *judged;
        let findings = (verdict.finding.iter().map(|it| (it, Status::Enforced)))
            .chain(approved.map(|it| (it, Status::Approved)))
            .chain(verdict.observed.iter().map(|it| (it, Status::Observed)));
        let mut matches =
            findings.take(MAX_MATCHES).map(|(it, status)| Match::new(it, status, scrubber));
        let (first, also) = (matches.next()?, matches.collect());
        let requests = call.requests.iter().take(MAX_REQUESTS);
        Some(Self {
            version: VERSION,
            id: approval_id(&fingerprint(call)).to_owned(),
            time: format!("{:.3}", jiff::Timestamp::now()),
            harness: call.harness.clone(),
            session: session.map(|session| scrubber.label(session)),
            cwd: scrubber.text(&call.cwd),
            project: call.project.as_ref().map(|project| scrubber.text(project)),
            event: call.event,
            tool: scrubber.label(&call.tool),
            first,
            also,
            requests: requests.map(|request| Stored(scrubber.request(request))).collect(),
            altered: scrubber.has_altered || call.requests.len() > MAX_REQUESTS,
        })
    }

    /// Whether `line` is, or was meant to be, a line of the log.
    pub fn is_meant(line: &[u8]) -> bool {
        line.starts_with(START.as_bytes())
    }

    /// The entry in `line`. One that follows the torn remains of another is still found.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let read = |text| serde_json::from_slice::<Self>(text).ok();
        let after_tear = || {
            let text = String::from_utf8_lossy(line);
            serde_json::from_str(text.get(text.rfind(START)?..)?).ok()
        };
        read(line).or_else(after_tear).filter(|entry| entry.version == VERSION)
    }

    /// As the log has it, without the line's end.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.time.parse().ok()
    }

    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        [&self.first].into_iter().chain(&self.also)
    }

    /// The rule, action and subject of each refused write. What was written is not kept, so
    /// judging the call again may not find these.
    pub fn refused_writes(&self) -> Vec<(String, On, String)> {
        let refusals = self.matches().filter(|it| it.decision.refuses() && it.action == On::Write);
        refusals.map(|it| (it.rule.clone(), it.action, it.subject.clone())).collect()
    }

    /// The call, as far as it was kept.
    pub fn into_call(self) -> Call {
        Call {
            event: self.event,
            harness: self.harness,
            tool: self.tool,
            cwd: self.cwd,
            project: self.project,
            requests: self.requests.into_iter().map(|stored| stored.0).collect(),
            ..Call::default()
        }
    }
}

impl Match {
    /// What came of it, in a word or two.
    pub fn outcome(&self) -> String {
        match self.status {
            Status::Enforced => self.decision.to_string(),
            Status::Observed => format!("would {}", self.decision),
            Status::Approved => self.status.word().to_owned(),
        }
    }

    fn new(finding: &Finding, status: Status, scrubber: &Scrubber<'_>) -> Self {
        Self {
            rule: finding.rule.clone(),
            decision: finding.decision,
            status,
            action: finding.action,
            subject: scrubber.label(&finding.subject),
            reason: scrubber.label(&finding.reason),
        }
    }
}
