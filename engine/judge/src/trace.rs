//! The evaluator's own record of how it reached a verdict.
//!
//! Every text here has its secrets masked and its control characters escaped.

use tg_policy::compiled::{Hold, LayerInfo};
use tg_policy::{Class, Decision, Fact, Mode, On, Via};

pub use crate::call::Stated;
use crate::verdict::{Coverage, Finding, Verdict};

/// How a call was judged.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The answer, exactly as the hook gives it.
    pub verdict: Verdict,
    /// The call that is made instead, if rules have rewritten this one. Its actions come last.
    pub rewritten: Option<crate::Call>,
    /// The project's root.
    pub project: String,
    /// What the call would do, in order.
    pub actions: Vec<ActionTrace>,
    /// The layers of every policy that was consulted, earliest first.
    pub layers: Vec<LayerInfo>,
    /// The rules that untrusted files change, whose loosening or approval waits for trust.
    pub waiting: Vec<String>,
}

/// One thing that the call would do.
#[derive(Clone, Debug)]
pub struct ActionTrace {
    /// Its kind.
    pub on: On,
    /// Its route.
    pub via: Via,
    /// What it acts on: the command, path, address, statement, ref or tool.
    pub subject: String,
    /// How many wrappers and scripts deep its command is.
    pub depth: usize,
    /// The facts that are known from the call alone, with their values.
    pub facts: Vec<(Fact, serde_json::Value)>,
    /// The rules that matched or nearly did, by precedence. Rules that are off are among them.
    pub rules: Vec<RuleTrace>,
}

/// What one rule made of one action.
#[derive(Clone, Debug)]
pub struct RuleTrace {
    /// Its id.
    pub id: String,
    /// Its pack.
    pub pack: Option<String>,
    /// Its class.
    pub class: Class,
    /// Its decision, after the mode was applied.
    pub decision: Decision,
    /// Its mode.
    pub mode: Mode,
    /// Where it is defined, as `file:line`.
    pub origin: String,
    /// Where it is tuned, and where its mode is set.
    pub tuned: Vec<String>,
    /// Why this version of it is judged beside the one that all the layers give.
    pub held: Option<Hold>,
    /// How it came out.
    pub outcome: RuleResult,
    /// What it says, if it matched or asks for want of a fact.
    pub finding: Option<Finding>,
    /// How far a yes to its question reaches.
    pub reach: Option<Coverage>,
    /// The id of the remembered yes that answers it.
    pub answer: Option<String>,
    /// The tests of the `when` alternative that held, or else came nearest.
    pub when: Vec<TestTrace>,
    /// The tests of the `unless` alternative that held or could not be decided.
    pub unless: Vec<TestTrace>,
    /// The exceptions that matched the action.
    pub exceptions: Vec<ExceptionTrace>,
}

/// How a rule came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleResult {
    /// It matched.
    Matched,
    /// A fact that it needs is unknown. It has a finding if it asks in that case.
    Undecided,
    /// It matched, and an exception lifted it.
    Lifted,
    /// It would ask, and a remembered yes answers it.
    Answered,
    /// Its `when` held, and so did its `unless`.
    Exempt,
    /// One test of its `when` failed, and the others held.
    NearMiss,
}

/// One test of one fact.
#[derive(Clone, Debug)]
pub struct TestTrace {
    /// The fact.
    pub fact: Fact,
    /// Its name, with its key if it has one.
    pub name: String,
    /// For a mark, the latest actions that left it.
    pub causes: Vec<String>,
    /// The test, as written.
    pub test: String,
    /// The fact's value, in words.
    pub value: String,
    /// Whether it held, or `None` if that is unknown.
    pub held: Option<bool>,
}

/// An exception whose condition held.
#[derive(Clone, Debug)]
pub struct ExceptionTrace {
    /// Where it is written, as `file:line`.
    pub origin: String,
    /// Why it is needed.
    pub reason: String,
    /// Its last day, as written.
    pub expires: Option<String>,
    /// Whether that day has passed, so that it lifted nothing.
    pub expired: bool,
}
