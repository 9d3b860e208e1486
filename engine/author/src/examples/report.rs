//! All the examples of some policies, run and counted.

use std::collections::HashSet;

use serde::Serialize;
use tg_policy::layers::Tier;
use tg_policy::problem::{Code, Problem};

use super::{Case, ExampleResult, ExampleRunner, cases};
use crate::{Setup, Subject};

/// How the examples came out.
#[derive(Default, Serialize)]
pub struct Report {
    /// How many rules have any.
    pub rules: usize,
    /// How many passed.
    pub passed: usize,
    /// How many failed.
    pub failed: usize,
    /// Examples that no longer hold because a later layer tunes their rule.
    pub tuned: usize,
    /// Why.
    pub failures: Vec<Failure>,
}

/// A failing example, or a mistake that keeps part of the policy from being tested.
#[derive(Serialize)]
pub struct Failure {
    /// Its kind.
    pub code: Code,
    /// Where it is, as `file:line`.
    pub place: String,
    /// The rule, unless it is a mistake.
    pub rule: Option<String>,
    /// The example in one line.
    pub example: Option<String>,
    /// What is wrong.
    pub message: String,
    /// How to fix it.
    pub help: String,
}

impl Report {
    /// Runs the examples in focus. The built-in ones run too if `builtin`, or if no project has a
    /// policy. Places are given as `shorten` spells them.
    pub fn new(
        subjects: &[Subject],
        builtin: bool,
        setup: Setup<'_>,
        shorten: impl Fn(&str) -> String,
    ) -> Self {
        let mut layers = subjects.iter().flat_map(|subject| &subject.stack.layers);
        let builtin = builtin || !layers.any(|layer| layer.tier == Tier::Project);
        let mut report = Self::default();
        for (index, subject) in subjects.iter().enumerate() {
            report.add(subject, builtin && index == 0, setup);
        }
        report.failures.iter_mut().for_each(|failure| failure.place = shorten(&failure.place));
        report
    }

    fn add(&mut self, subject: &Subject, builtin: bool, setup: Setup<'_>) {
        let failure = |problem: &Problem, case: Option<&Case>| Failure {
            code: problem.code,
            place: subject.place(&problem.origin, &problem.mark).to_string(),
            rule: case.map(|case| case.rule.clone()),
            example: case.map(|case| case.label.clone()),
            message: problem.message.clone(),
            help: problem.help.clone(),
        };
        let mistakes = subject.problems().iter().filter(|problem| {
            let drops_a_rule = problem.code.breaks_file() || problem.code == Code::UnknownRule;
            drops_a_rule && subject.is_in_focus(&problem.origin)
        });
        self.failures.extend(mistakes.map(|problem| failure(problem, None)));

        let cases = cases(subject, setup, |origin| {
            subject.is_in_focus(origin) || builtin && subject.is_builtin(origin)
        });
        let runner = ExampleRunner::new(subject, setup.machine);
        self.rules += cases.iter().map(|case| &case.rule).collect::<HashSet<_>>().len();
        for case in &cases {
            match runner.run(case) {
                ExampleResult::Passed => self.passed += 1,
                ExampleResult::Tuned => self.tuned += 1,
                ExampleResult::NotCompiled => self.failed += 1,
                ExampleResult::Failed(problems) => {
                    self.failed += 1;
                    self.failures
                        .extend(problems.iter().map(|problem| failure(problem, Some(case))));
                }
            }
        }
    }
}
