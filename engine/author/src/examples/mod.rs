//! Rules' examples, run through the real evaluator.
//!
//! [`cases`] turns what is written into calls, and an [`ExampleRunner`] judges them. An example is about its
//! own rule's conditions: a mode, an exception or another rule does not change whether it matches.

mod call;
mod report;
mod runner;
mod steps;

use tg_base::Machine;
use tg_judge::Call;
use tg_judge::trace::Stated;
use tg_policy::Decision;
use tg_policy::compile::Names;
use tg_policy::merge::{Entry, Merged};
use tg_policy::problem::{Origin, Problem};
use tg_policy::written::{Rule, TextOr};

pub use self::call::label;
pub use self::report::{Failure, Report};
pub(crate) use self::runner::{ExampleResult, ExampleRunner};
use crate::subject::references;
use crate::{Setup, Subject};

/// Built-in examples run for a user who does not exist, so that no machine changes their result.
const IMAGINED_HOME: &str = "/home/dev";
const IMAGINED_PROJECT: &str = "/home/dev/project";

fn imagined_machine() -> Machine {
    Machine::new([("HOME".to_owned(), IMAGINED_HOME.to_owned())])
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub rule: String,
    /// The decision that the rule is defined with.
    pub decision: Option<Decision>,
    /// Whether the rule should match it, or else let it pass.
    pub should_match: bool,
    pub origin: Origin,
    /// Where a fault in the rule's advice is shown.
    pub advice: Origin,
    /// The example in one line.
    pub label: String,
    /// Whether it is built in, and so runs on an imagined machine.
    pub is_builtin: bool,
    /// Whether a later layer changes the rule's conditions, or their lists or limits.
    pub is_tuned: bool,
    /// The call and the facts that are stated with it, or why there is none.
    pub call: Result<(Call, Stated), Vec<Problem>>,
    /// What has happened before it.
    pub steps: Vec<steps::Step>,
    /// What a rule that rewrites must make of it.
    pub becomes: Option<serde_json::Value>,
}

/// The examples of `subject` that are written at a place that passes `keep`, rule by rule.
pub(crate) fn cases(
    subject: &Subject,
    setup: Setup<'_>,
    keep: impl Fn(&Origin) -> bool,
) -> Vec<Case> {
    let merged = subject.merged();
    let names = Names::new(&merged, &mut Vec::new());
    let (imagined, project) = (imagined_machine(), setup.project());
    let mut cases = Vec::new();
    for (id, rule) in &merged.rules {
        let examples = rule.get("examples", |rule| &rule.examples);
        let Some(examples) = examples.filter(|examples| keep(&examples.origin)) else { continue };
        let is_builtin = subject.is_builtin(&examples.origin);
        let base = subject.layer(&examples.origin).and_then(|layer| layer.base.as_deref());
        let reader = call::Reader {
            setup: match base {
                _ if is_builtin => {
                    Setup { machine: &imagined, directory: IMAGINED_PROJECT, ..setup }
                }
                base => Setup { directory: base.unwrap_or(&project), ..setup },
            },
            is_project: base.is_none(),
            on: rule.on(),
            names: &names,
        };
        let is_tuned = is_tuned(rule, &examples.origin, &merged, subject);
        let advice = rule.get("instead", |rule| &rule.instead).map(|instead| instead.origin);
        let advice = advice.filter(|origin| subject.is_in_focus(origin));
        let sides = [("match", &examples.value.matching), ("pass", &examples.value.passing)];
        for (side, written) in sides {
            cases.extend(written.iter().enumerate().map(|(index, example)| {
                let origin = examples.origin.child(side).child(index);
                let (steps, call) = match reader.steps(example, &origin) {
                    Ok(steps) => (steps, reader.read(example, &origin)),
                    Err(problems) => (Vec::new(), Err(problems)),
                };
                Case {
                    rule: (*id).to_owned(),
                    decision: rule.0.first().and_then(|definition| definition.value.decision),
                    should_match: side == "match",
                    label: label(example),
                    is_builtin,
                    is_tuned,
                    steps,
                    becomes: match example {
                        TextOr::Table(example) => example.becomes.clone(),
                        TextOr::Text(_) => None,
                    },
                    call: call.map(|(call, stated)| (Call { is_example: true, ..call }, stated)),
                    advice: advice.clone().unwrap_or_else(|| origin.clone()),
                    origin,
                }
            }));
        }
    }
    cases
}

fn is_tuned<'s>(
    rule: &Entry<'s, Rule>,
    examples: &Origin,
    merged: &Merged<'s>,
    subject: &Subject,
) -> bool {
    let conditions = rule.0.iter().filter(|part| {
        part.value.when.is_some() || part.value.unless.is_some() || part.value.on_unknown.is_some()
    });
    let names = references::of_rule(rule, merged);
    let mut settings =
        conditions.map(|part| &part.origin).chain(references::settings(&names, merged));
    settings.any(|setting| subject.is_later(setting, examples))
}
