//! `tg policy test`.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;
use tg_author::examples::{self, Case, ExampleRunner};
use tg_author::subject::find;
use tg_author::{Setup, Subject};
use tg_base::Machine;
use tg_base::text::printable;
use tg_policy::layers::Tier;
use tg_policy::problem::{Code, Problem};

use super::setup::{setup, short_place};
use crate::cli::{Outcome, here};
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, DIM, GOOD, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy test
  tg policy test team.toml --builtin";

/// Run the examples that rules carry
///
/// Each rule must match its `examples.match` and let its `examples.pass` go, and the commands that
/// it advises must pass the policy. Files are judged as if trusted. Nothing is really run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Policy files or folders [default: the policy in force, and every other in the project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run the built-in packs' examples too, as happens when the project has no policy
    #[arg(long)]
    builtin: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    rules: usize,
    passed: usize,
    failed: usize,
    /// Examples that no longer hold because a later layer tunes their rule.
    tuned: usize,
    failures: Vec<Failure>,
}

/// A failing example, or a mistake that keeps part of the policy from being tested.
#[derive(Serialize)]
struct Failure {
    code: Code,
    place: String,
    rule: Option<String>,
    example: Option<String>,
    message: String,
    help: String,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let directory = here()?;
    let setup = setup(&directory, machine);
    let subjects = find::subjects(&arguments.paths, setup).map_err(anyhow::Error::msg)?;
    let mut layers = subjects.iter().flat_map(|subject| &subject.stack.layers);
    let builtin = arguments.builtin || !layers.any(|layer| layer.tier == Tier::Project);
    let mut report = Report::default();
    for (index, subject) in subjects.iter().enumerate() {
        report.add(subject, builtin && index == 0, setup);
    }
    if arguments.json {
        output::json(&report)?;
    } else {
        report.print();
    }
    Ok(Outcome::of(report.failures.is_empty()))
}

impl Report {
    fn add(&mut self, subject: &Subject, builtin: bool, setup: Setup<'_>) {
        let failure = |problem: &Problem, case: Option<&Case>| Failure {
            code: problem.code,
            place: short_place(&subject.place(&problem.origin, &problem.mark).to_string(), setup),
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

        let cases = examples::cases(subject, setup, |origin| {
            subject.is_in_focus(origin) || builtin && subject.is_builtin(origin)
        });
        let bench = ExampleRunner::new(subject, setup.machine);
        self.rules += cases.iter().map(|case| &case.rule).collect::<HashSet<_>>().len();
        for case in &cases {
            match bench.run(case) {
                examples::Outcome::Passed => self.passed += 1,
                examples::Outcome::Tuned => self.tuned += 1,
                examples::Outcome::NotCompiled => self.failed += 1,
                examples::Outcome::Failed(problems) => {
                    self.failed += 1;
                    self.failures.extend(problems.iter().map(|it| failure(it, Some(case))));
                }
            }
        }
    }

    fn print(&self) {
        for Failure { code, place, example, message, help, .. } in &self.failures {
            say!("{} {}  {}", paint(BAD, code), printable(message), paint(DIM, place));
            example.iter().for_each(|example| say!("    {example}"));
            help.lines().for_each(|line| say!("    {}", paint(DIM, printable(line))));
            say!();
        }
        let Self { rules, passed, failed, tuned, .. } = *self;
        let all = format!("{} of {}", counted(passed + failed, "example"), counted(rules, "rule"));
        match (passed, failed) {
            (0, 0) => say!("No rule has examples to run; `--builtin` runs the built-in packs'."),
            (_, 0) => say!("{} {all}.", paint(GOOD, "Passed")),
            _ => say!("{} {failed} of {all}.", paint(BAD, "Failed")),
        }
        if tuned > 0 {
            say!("Left out {}, whose rules a later layer tunes.", counted(tuned, "example"));
        }
        if self.failures.iter().any(|failure| failure.rule.is_none()) {
            say!("The policy has mistakes; `tg policy lint` points at each.");
        }
    }
}
