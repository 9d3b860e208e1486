//! `tg policy import`.

use tg_author::import::{self, Report, Written};
use tg_base::Machine;
use tg_base::text::printable;

use super::setup::setup;
use crate::cli::{Exit, here};
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, HEADING, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy import --dry-run    See what this project's settings would become
  tg policy import --user       Carry your own settings into your own policy";

/// Turn older tools' settings and Claude Code's permission lists into a policy
///
/// A project's shared settings go into its policy, and personal ones and variables into its local
/// policy. What a policy already says is kept, and no source is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Import the settings in your home directory, into your own policy
    #[arg(long)]
    user: bool,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let options = import::Options { user: arguments.user, dry_run: arguments.dry_run };
    let report = import::run(options, setup(&here()?, machine), |file| short_path(file, machine))?;
    if arguments.json {
        output::json(&report)?
    } else {
        show(&report, machine)
    }
    Ok(Exit::of(report.problems.is_empty()))
}

fn show(report: &Report, machine: &Machine) {
    report.sources.iter().for_each(|source| say!("Read {}", short_path(source, machine)));
    for Written { path, diff } in &report.files {
        let verb = if report.dry_run { "Would write" } else { "Wrote" };
        say!("{} {}", paint(GOOD, verb), short_path(path, machine));
        for line in diff.lines().filter(|_| report.dry_run) {
            say!("{}", paint(if line.starts_with('+') { GOOD } else { DIM }, printable(line)));
        }
    }
    if report.files.is_empty() && report.problems.is_empty() {
        let which = if report.sources.is_empty() { "here" } else { "new" };
        say!("There is nothing {which} to import.");
    }
    for group in report.not_carried.chunk_by(|one, other| one.source == other.source) {
        let source = short_path(group.first().map_or("", |left| &left.source), machine);
        say!("{}", paint(HEADING, format!("Not carried over from {source}")));
        group.iter().for_each(|left| say!("  {} ({})", printable(&left.setting), left.reason));
    }
    report.warnings.iter().for_each(output::warning);
    report.problems.iter().for_each(|problem| output::error(printable(problem)));
}
