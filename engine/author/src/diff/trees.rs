//! Two versions compared scope by scope, with the examples that they judge differently.

use itertools::Itertools;
use serde::Serialize;
use tg_policy::Decision;

use super::{Change, Direction};
use crate::examples::{self, Case, ExampleRunner};
use crate::version::{self, Version};
use crate::{Setup, Subject};

/// All that differs between two versions.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The changes, the most worrying first.
    pub changes: Vec<Scoped<Change>>,
    /// The examples of either version whose verdict changes.
    pub examples: Vec<Scoped<Flip>>,
    /// The mistakes in the old version, for which part of it was not in force.
    pub warnings: Vec<String>,
}

/// Something found in one directory's policy, and not in that of the directories above.
#[derive(Debug, Serialize)]
pub struct Scoped<T> {
    /// The directory, which is empty at the top.
    pub scope: String,
    /// What was found.
    #[serde(flatten)]
    pub found: T,
}

/// An example whose verdict changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Flip {
    /// Whether it is treated more or less strictly.
    pub direction: Direction,
    /// The example in one line.
    pub example: String,
    /// The old decision, or `None` for no objection.
    pub old: Option<Decision>,
    /// The new decision.
    pub new: Option<Decision>,
    /// The rule that gives the stricter of the two.
    pub rule: String,
}

impl Report {
    /// Compares every scope of either version.
    pub fn new(old: &Version, new: &Version, setup: Setup<'_>) -> Result<Self, version::Error> {
        let machine = version::untuned(setup.machine);
        let setup = Setup { machine: &machine, ..setup };
        let mut report = Self::default();
        for scope in old.scopes.union(&new.scopes) {
            let before = old.load(scope, &[], setup)?;
            let after = new.load(scope, &[], setup)?.sound("new policy")?;
            let fresh = before.errors.into_iter().filter(|it| !report.warnings.contains(it));
            report.warnings.extend(Vec::from_iter(fresh));
            let (before, after) = (before.subject, after.subject);
            let changes = super::changes((&before.stack, &old.top), (&after.stack, &new.top));
            if !changes.is_empty() {
                add(&mut report.changes, scope, changes);
                add(&mut report.examples, scope, flips(&before, &after, setup));
            }
        }
        report.changes.sort_by_key(|change| change.found.direction);
        report.examples.sort_by_key(|flip| flip.found.direction);
        Ok(report)
    }

    /// Whether anything in it may let a call through that the old version refused.
    pub fn may_weaken(&self) -> bool {
        let changes = self.changes.iter().map(|change| change.found.direction);
        let flips = self.examples.iter().map(|flip| flip.found.direction);
        changes.chain(flips).any(|direction| direction <= Direction::Either)
    }
}

/// Adds what was `found` in `scope`, less what it inherits from a scope above.
fn add<T: PartialEq>(all: &mut Vec<Scoped<T>>, scope: &str, mut found: Vec<T>) {
    let is_above = |above: &str| above.is_empty() || tg_base::paths::below(scope, above).is_some();
    found.retain(|it| !all.iter().any(|known| known.found == *it && is_above(&known.scope)));
    all.extend(found.into_iter().map(|found| Scoped { scope: scope.to_owned(), found }));
}

fn flips(before: &Subject, after: &Subject, setup: Setup<'_>) -> Vec<Flip> {
    let runners = [before, after].map(|subject| ExampleRunner::new(subject, setup.machine));
    let cases = [after, before].into_iter().flat_map(|it| examples::cases(it, setup, |_| true));
    let flip = |case: Case| {
        let [old, new] = runners.each_ref().map(|runner| runner.trace(&case)?.verdict.finding);
        // No objection lies between a question and an approval.
        let leniency = |decision| match decision {
            Some(Decision::Allow) => (Decision::Allow, true),
            other => (other.unwrap_or(Decision::Allow), false),
        };
        let [from, to] = [&old, &new].map(|finding| finding.as_ref().map(|it| it.decision));
        let direction = Direction::of_strictness(leniency(from), leniency(to));
        let rule = old.into_iter().chain(new).min_by_key(|finding| finding.decision)?.rule;
        (from != to).then_some(Flip { direction, example: case.label, old: from, new: to, rule })
    };
    // A built-in rule and the user's may have the same example, each in its own directory.
    cases
        .unique_by(|case| format!("{:?}", (&case.call, &case.steps)))
        .filter_map(flip)
        .unique()
        .collect()
}
