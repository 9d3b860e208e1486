//! A rule's `with`: the parameters of its decision.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::{Many, Quantity};
use crate::vocabulary::{Audience, Decision, Omit, On};

/// Parameters of a rule's decision. Each belongs to one kind of rule.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// For `trim`, how many characters stay. Without it or `omit`, only the message does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<Quantity>,
    /// For `trim`, what is left out. The rest stays, and `keep` does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omit: Option<Omit>,
    /// For a `note`, who is told. Without it, the model is, or else the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Audience>,
    /// For a `note`, the headings in a project's contract.md that replace its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<Many<String>>,
    /// For a `note`, whether it adds what the breaker saw tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<bool>,
    /// A command that must fail for the rule to match. `{path}` and other facts are filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// On `finish`, how often the agent is sent back for one prompt. Without it, `$finish_tries`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tries: Option<u8>,
    /// On `scan`, the check's short code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// On `scan`, the check's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// On `scan`, what a pass adds to the score. Without it, 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<u64>,
    /// On `scan`, the file that a finding about the whole project is shown at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// On `scan`, whether a check whose `when` holds nowhere is left out of the score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}

impl Parameters {
    /// The command of `run`, unless it is missing or empty.
    pub fn command(&self) -> Option<&str> {
        self.run.as_deref().filter(|command| !command.is_empty())
    }

    /// Each key that means nothing to a rule with this `decision` and `on`, and what it is for.
    pub(crate) fn misplaced(
        &self,
        decision: Decision,
        on: &[On],
    ) -> Vec<(&'static str, &'static str)> {
        let trim = (decision == Decision::Trim, "`decision = \"trim\"`");
        let note = (decision == Decision::Note, "`decision = \"note\"`");
        let speaks = decision.refuses() || decision == Decision::Note;
        let check =
            (speaks && !on.contains(&On::Scan), "`deny`, `ask` or `note`, and not on `scan`");
        let finish = (on.contains(&On::Finish), "`on = \"finish\"`");
        let scan = (on.contains(&On::Scan), "`on = \"scan\"`");
        let keys = [
            ("keep", self.keep.is_some(), trim),
            ("omit", self.omit.is_some(), trim),
            ("to", self.to.is_some(), note),
            ("section", self.section.is_some(), note),
            ("history", self.history.is_some(), note),
            ("run", self.run.is_some(), check),
            ("tries", self.tries.is_some(), finish),
            ("code", self.code.is_some(), scan),
            ("title", self.title.is_some(), scan),
            ("points", self.points.is_some(), scan),
            ("file", self.file.is_some(), scan),
            ("optional", self.optional.is_some(), scan),
        ];
        let wrong = keys.into_iter().filter(|(_, is_set, (fits, _))| *is_set && !fits);
        wrong.map(|(key, _, (_, place))| (key, place)).collect()
    }
}
