//! The answer to a call.

use std::rc::Rc;

use tg_policy::compiled::Provenance;
use tg_policy::{Class, Decision, Fact, Lasts, On, OnError, Once, Policy};

use crate::call::Request;
use crate::summary::{ActionSummary, Reach};
use crate::tally::MarkChange;

/// What every message starts with.
pub const SIGNATURE: &str = "token-guard [";

/// What the policy says about one call.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The strictest deny or ask, else an approval (`allow`). `None` means no objection, and the
    /// harness's own permissions decide.
    pub finding: Option<Finding>,
    /// If that is an ask, all that the rules ask about the call, strictest first.
    pub questions: Vec<Question>,
    /// What they would also ask, but for a remembered yes.
    pub answered: Vec<Question>,
    /// The matches of `note`, `mask`, `trim` and `trip` rules, which apply side by side.
    pub effects: Vec<Finding>,
    /// What the first `rewrite` rule that matches wants. The guard then judges the new call.
    pub rewrite: Option<Rewriting>,
    /// The matches that stand only if their rule's command fails. The guard runs those.
    pub checks: Vec<Finding>,
    /// The matches of rules in `observe` mode, which change nothing.
    pub observed: Vec<Finding>,
    /// The rules with `once = "crossing"` that are back under their thresholds.
    pub lapsed: Vec<String>,
    /// What the user should be told about the policy itself, such as a broken file.
    pub warnings: Vec<String>,
    /// The version of the policy whose rule spoke first. An action may be under its folder's own.
    pub provenance: Option<Provenance>,
    /// What the policy wants done if the answer cannot be delivered.
    pub on_error: OnError,
}

/// A verdict, and what it takes to act on it and to keep a record of the session.
pub struct Evaluation {
    /// The verdict.
    pub verdict: Verdict,
    /// Before a call, what it reads, changes or fetches. For a result, all that the call did.
    pub summaries: Vec<ActionSummary>,
    /// Which files the call may change, by the widest of its readings.
    pub reach: Reach,
    /// What it writes and deletes. Where a repository's untrusted files describe programs, this
    /// is the reading without them.
    pub changes: Vec<ActionSummary>,
    /// What it does to the marks, unless no policy that it falls under has any.
    pub marks: Option<Vec<MarkChange>>,
    /// The policy of the session's own directory.
    pub policy: Rc<Policy>,
    /// The root of the session's project, unless the event is a call that touches no file.
    pub project: Option<String>,
}

/// One rule's answer about one action.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The rule's id.
    pub rule: String,
    /// The class of the rule's pack.
    pub class: Class,
    /// The decision, after the mode was applied.
    pub decision: Decision,
    /// The kind of action that it is about.
    pub action: On,
    /// What that action acts on: the command, path, address, statement, ref or tool.
    pub subject: String,
    /// Why, with secrets masked and control characters escaped.
    pub reason: String,
    /// What to do instead.
    pub instead: Option<String>,
    /// How rarely the rule speaks, if not every time.
    pub once: Option<Once>,
    /// The rule's parameters.
    pub with: tg_policy::Parameters,
}

impl Finding {
    /// The text that the agent receives.
    pub fn message(&self) -> String {
        let Self { rule, reason, .. } = self;
        match &self.instead {
            Some(instead) => format!("{SIGNATURE}{rule}]: {reason} {instead}"),
            None => format!("{SIGNATURE}{rule}]: {reason}"),
        }
    }
}

/// Adds what one more policy says to what the earlier ones have, less their repeats.
pub(crate) fn add_new<T: PartialEq>(all: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !all.contains(item));
    all.append(&mut more);
}

/// What a `rewrite` rule wants of a call.
#[derive(Clone, Debug)]
pub struct Rewriting {
    /// What the rule says.
    pub finding: Finding,
    /// The request to make instead, or `None` if its edits cannot be made to this one.
    pub request: Option<Request>,
    /// Whether the rule is not trusted to do more than suggest it.
    pub only_suggests: bool,
}

/// What one rule asks about one action.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// What the rule says.
    pub finding: Finding,
    /// How far a yes reaches, if further than this call.
    pub reach: Option<Coverage>,
    /// The id of the remembered yes that answers it.
    pub answer: Option<String>,
    /// Whether the rule is locked, so that the user may be unable to lift it.
    pub is_locked: bool,
    /// Whether it rests on a mark, and so on something that the call does not show.
    pub tests_marks: bool,
}

/// The actions that one yes answers one rule for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// A digest that is equal for just those actions.
    pub key: String,
    /// The facts that they share, with their values as they may be shown.
    pub same: Vec<(Fact, Vec<String>)>,
    /// How long the yes lasts.
    pub lasts: Lasts,
    /// The root of the session's project.
    pub project: String,
}

impl Coverage {
    /// Such as "for host example.com in this session".
    pub fn in_words(&self) -> String {
        let each =
            |(fact, values): &(Fact, Vec<String>)| format!("{} {}", fact.name(), values.join(" "));
        match Vec::from_iter(self.same.iter().map(each)).join(", ") {
            same if same.is_empty() => format!("in this {}", self.lasts),
            same => format!("for {same} in this {}", self.lasts),
        }
    }
}
