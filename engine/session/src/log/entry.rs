//! One line of the log.

use serde::{Deserialize, Serialize};
use tg_judge::{Call, Finding, Verdict};
use tg_policy::{Decision, EventKind, On, Policy};

use super::Attribution;
use super::scrub::Scrubber;
use super::store::Logged;
use super::stored::Stored;
use crate::fingerprint::call_id;

const VERSION: u32 = 1;
/// What every line starts with.
const START: &str = r#"{"tg_log":"#;
const MAX_MATCHES: usize = 16;
const MAX_REQUESTS: usize = 32;

/// A call, and what came of it.
pub struct Judged<'j> {
    /// The call.
    pub call: &'j Call,
    /// When it was made.
    pub time: jiff::Timestamp,
    /// The id of its session.
    pub session: Option<&'j str>,
    /// Whose it is.
    pub by: &'j Attribution,
    /// What the rules said.
    pub verdict: &'j Verdict,
    /// The question that the user had answered with `tg approve`.
    pub approved: Option<&'j Finding>,
    /// The arguments of an MCP tool that are the content of files, which is never logged.
    pub contents: &'j [String],
}

/// A call that a rule had a say in. Readers ignore the keys that they do not know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "tg_log")]
    version: u32,
    /// The same for the same call in the same directory, and the one that `tg approve` takes.
    pub id: String,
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
    /// What was reported.
    #[serde(default, skip_serializing_if = "EventKind::is_call")]
    pub event: EventKind,
    /// The harness's name for the tool.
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
    /// The rule's id.
    pub rule: String,
    /// Its decision.
    pub decision: Decision,
    /// What became of that.
    pub status: Status,
    /// The kind of action.
    pub action: On,
    /// What the action acts on.
    pub subject: String,
    /// The rule's reason.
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
    /// An earlier yes of the user's answered it.
    Remembered,
}

impl Status {
    /// As the log spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Enforced => "enforced",
            Self::Observed => "observed",
            Self::Approved => "approved",
            Self::Remembered => "remembered",
        }
    }
}

impl Entry {
    /// The entry for `judged`, masked by `policy`, if a rule had a say in it.
    pub fn new(judged: &Judged<'_>, policy: &Policy) -> Option<Self> {
        let scrubber = &mut Scrubber::new(policy, judged.contents);
        let Judged { call, session, verdict, approved, .. } = *judged;
        let answered = verdict.answered.iter().map(|question| &question.finding);
        let findings = (verdict.finding.iter().map(|it| (it, Status::Enforced)))
            .chain(approved.map(|it| (it, Status::Approved)))
            .chain(answered.filter(|it| Some(*it) != approved).map(|it| (it, Status::Remembered)))
            .chain(verdict.observed.iter().map(|it| (it, Status::Observed)));
        let mut matches =
            findings.take(MAX_MATCHES).map(|(it, status)| Match::new(it, status, scrubber));
        let (first, also) = (matches.next()?, matches.collect());
        let requests = call.requests.iter().take(MAX_REQUESTS);
        Some(Self {
            version: VERSION,
            id: call_id(call),
            time: format!("{:.3}", judged.time),
            harness: call.harness.clone(),
            session: session.map(|session| scrubber.label(session)),
            cwd: scrubber.text(&call.cwd),
            project: call.project.as_ref().map(|project| scrubber.text(project)),
            by: judged.by.clone(),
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

    /// When it was written, unless that is damaged.
    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.time.parse().ok()
    }

    /// What each rule said, the deciding one first.
    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        [&self.first].into_iter().chain(&self.also)
    }

    /// The rule, action and subject of each refusal. Judging the call again may not find these:
    /// what was written is not kept, and the disk and the session have moved on.
    pub fn refusals(&self) -> Vec<(String, On, String)> {
        let refusals = self.matches().filter(|it| it.decision.refuses());
        refusals.map(|it| (it.rule.clone(), it.action, it.subject.clone())).collect()
    }

    /// Those of them that are about a write.
    pub fn refused_writes(&self) -> Vec<(String, On, String)> {
        self.refusals().into_iter().filter(|(_, action, _)| *action == On::Write).collect()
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

impl Logged for Entry {
    const NAME: &str = "decisions";

    fn from_line(line: &[u8]) -> Option<Self> {
        Self::parse(line)
    }
}

impl Match {
    /// What came of it, in a word or two.
    pub fn outcome(&self) -> String {
        match self.status {
            Status::Enforced => self.decision.to_string(),
            Status::Observed => format!("would {}", self.decision),
            Status::Approved | Status::Remembered => self.status.word().to_owned(),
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
