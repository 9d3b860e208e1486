//! One line of a journal.

use serde::{Deserialize, Serialize};
use tg_policy::Decision;

const VERSION: u32 = 1;
/// What every line starts with.
const START: &[u8] = br#"{"tg_session":"#;

/// Something that happened to one agent. Readers ignore the keys that they do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "tg_session")]
    version: u32,
    /// When, in milliseconds since 1970.
    pub time: u64,
    /// A hash of what the tool was asked to do, which a call and its result share.
    pub call: u32,
    /// A hash of the installation that wrote it, since two may hear the same call.
    pub route: u32,
    /// What happened.
    #[serde(flatten)]
    pub what: Happening,
}

/// What a record says. Tokens are estimates, except in [`Happening::Measured`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Happening {
    /// Whose journal this is. It is the first line.
    Opened {
        /// The harness's id for the session.
        session: String,
        /// The sub-agent's id, if it is one.
        agent: Option<String>,
        /// The harness.
        harness: String,
        /// The project's root, or else the working directory.
        project: String,
    },
    /// The session started or was cleared, so its context is empty.
    Started,
    /// The session was resumed with its context.
    Resumed,
    /// The context was compacted.
    Compacted,
    /// The user sent a prompt.
    Prompt {
        /// Its size.
        tokens: u64,
    },
    /// The harness counted the context.
    Measured {
        /// Its count.
        tokens: u64,
        /// How many the model's context holds.
        window: Option<u64>,
    },
    /// A sizeable read was let through, and counts until its result comes.
    Expected {
        /// Its size.
        tokens: u64,
    },
    /// A tool returned.
    Result(Delivery),
    /// A rule stopped a call.
    Refused {
        /// The rule.
        rule: String,
        /// `deny`, or `ask`.
        decision: Decision,
        /// The id of the decision log's entry.
        id: Option<String>,
        /// Whether the user was put the question, so that a result of this call means consent.
        asked: bool,
        /// What the message cost, if the model was given it.
        tokens: u64,
        /// What the call would have put in the context, where that can be told.
        avoided: Option<u64>,
        /// Hashes of the files that it would have shown.
        files: Vec<u32>,
    },
    /// The user overrode a rule: by answering its question, or with `tg approve`.
    Approved {
        /// The rule.
        rule: String,
        /// The id of the decision log's entry.
        id: Option<String>,
        /// What the refusal was thought to have avoided.
        avoided: Option<u64>,
    },
    /// A rule told the model something.
    Note {
        /// The rule.
        rule: String,
        /// What that cost.
        tokens: u64,
    },
    /// A rule with `once = "crossing"` spoke.
    Crossed,
    /// A kind of record from a later release.
    #[serde(other)]
    Other,
}

/// A tool's result, as the model received it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    /// The harness's name for the tool.
    pub tool: String,
    /// What the model received.
    pub tokens: u64,
    /// The rule that shortened it, and what the model would have received otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trimmed: Option<(String, u64)>,
    /// The rule that masked secrets in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked: Option<String>,
    /// Whether the agent went back for something that had been cut or refused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_back: bool,
    /// Whether the call read, listed or searched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub looked: bool,
    /// The files that it showed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// The files that it wrote or deleted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// Given if it was compared with what the agent had seen, and is remembered in its turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sight: Option<Sight>,
}

/// What came of comparing a result with earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sight {
    /// Whether lines that the agent had already were left out.
    pub pointed: bool,
}

impl Record {
    /// A record of what happened at `time`.
    pub fn new(time: jiff::Timestamp, call: u32, route: u32, what: Happening) -> Self {
        Self { version: VERSION, time: time.as_millisecond() as u64, call, route, what }
    }

    /// The record in `line`. One that follows the torn remains of another is still found.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let whole = line.get(memchr::memmem::rfind(line, START)?..)?;
        serde_json::from_slice::<Self>(whole).ok().filter(|record| record.version == VERSION)
    }
}
