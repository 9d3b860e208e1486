//! `tg policy test`.

use std::path::PathBuf;

use tg_author::examples::{Failure, Report};
use tg_author::subject::find;
use tg_base::Machine;
use tg_base::text::printable;

use super::setup::{setup, short_place};
use crate::cli::{Exit, here};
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

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let directory = here()?;
    let setup = setup(&directory, machine);
    let subjects = find::subjects(&arguments.paths, setup)?;
    let report =
        Report::new(&subjects, arguments.builtin, setup, |place| short_place(place, setup));
    if arguments.json {
        output::json(&report)?;
    } else {
        print(&report);
    }
    Ok(Exit::of(report.failures.is_empty()))
}

fn print(report: &Report) {
    for Failure { code, place, example, message, help, .. } in &report.failures {
        say!("{} {}  {}", paint(BAD, code), printable(message), paint(DIM, place));
        example.iter().for_each(|example| say!("    {example}"));
        help.lines().for_each(|line| say!("    {}", paint(DIM, printable(line))));
        say!();
    }
    let Report { rules, passed, failed, tuned, .. } = *report;
    let all = format!("{} of {}", counted(passed + failed, "example"), counted(rules, "rule"));
    match (passed, failed) {
        (0, 0) => say!("No rule has examples to run; `--builtin` runs the built-in packs'."),
        (_, 0) => say!("{} {all}.", paint(GOOD, "Passed")),
        _ => say!("{} {failed} of {all}.", paint(BAD, "Failed")),
    }
    if tuned > 0 {
        say!("Left out {}, whose rules a later layer tunes.", counted(tuned, "example"));
    }
    if report.failures.iter().any(|failure| failure.rule.is_none()) {
        say!("The policy has mistakes; `tg policy lint` points at each.");
    }
}
