//! Facts that neither the call nor the disk can give, such as what a session has read.

use tg_policy::compiled::marks::Mark;
use tg_policy::{Fact, Policy};

use super::{Subject, Value};
use crate::call::Call;
use crate::summary::ActionSummary;
use crate::tally::Recollection;
use crate::verdict::Coverage;

/// Knows some facts from outside the call. It is asked only when a rule still needs one.
pub trait FactSource {
    /// The value of `fact`, or `None` if this source has none, in which case tests of it are false.
    fn value_of(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue>;

    /// Whether a rule with `once = "crossing"` has spoken, and so may need to be made ready again.
    fn has_crossed(&self) -> bool {
        false
    }

    /// What earlier calls have left of `mark` in `project`, under `key` or else under all keys.
    fn recall(&self, _mark: &Mark, _project: &str, _key: Option<&str>) -> Option<Recollection> {
        None
    }

    /// The id of the user's yes that reaches this far, if one is remembered.
    fn remembered_yes(&self, _reach: &Coverage) -> Option<String> {
        None
    }
}

/// The value of a fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FactValue {
    /// It could not be found out.
    Unknown,
    /// True or false.
    Bool(bool),
    /// A count or a size.
    Number(u64),
    /// One text or many. Paths are absolute.
    Texts(Vec<String>),
}

/// The action that a source is asked about.
pub struct FactQuery<'q>(pub(super) &'q Subject<'q>);

impl FactQuery<'_> {
    /// The call that the action is part of.
    pub fn call(&self) -> &Call {
        self.0.call
    }

    /// The policy that governs it.
    pub fn policy(&self) -> &Policy {
        self.0.policy
    }

    /// The root of the session's project.
    pub fn project(&self) -> &str {
        self.0.disk.project()
    }

    /// The resolved path that it acts on, if that is known and on this machine.
    pub fn path(&self) -> Option<&str> {
        self.0.action?.file()?.target.local(self.0.disk)
    }

    /// What it does to that path.
    pub fn change(&self) -> Option<tg_policy::Change> {
        self.0.action?.file()?.change
    }

    /// The words of its command that are not options.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.0.command.into_iter().flat_map(|command| command.args()).map(|word| word.text.as_str())
    }

    /// The host that it reaches.
    pub fn host(&self) -> Option<&str> {
        self.0.action?.host()
    }

    /// For a result, what the call did.
    pub fn summaries(&self) -> &[ActionSummary] {
        self.0.summaries().unwrap_or_default()
    }

    /// The value of another fact, which is a count or a size.
    pub fn number(&self, fact: Fact) -> Option<u64> {
        match *self.0.value(fact, u64::MAX) {
            Value::Number(number) | Value::AtLeast(number) => Some(number),
            _ => None,
        }
    }
}
