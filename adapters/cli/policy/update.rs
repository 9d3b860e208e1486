//! `tg policy update`.

use tg_author::update::{self, Change, Report};
use tg_base::text::printable;
use tg_base::{Machine, paths};

use super::setup::setup;
use crate::cli::{Exit, here};
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy update             Follow each tag or branch, and pin where it is now
  tg policy update --locked    Fetch what is pinned, in CI or a new clone
  tg policy update --vendor    Keep the copies in the project, to be committed";

/// Fetch the git repositories that policies extend, and pin them
///
/// It covers the policies in force here, and uses your own git with your credentials. If a source
/// cannot be fetched or has a mistake, its lock stays as it was. Hooks never use the network.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Fetch exactly what is pinned, and change no lock
    #[arg(long)]
    locked: bool,
    /// Keep the copies beside the lock, from now on
    #[arg(long)]
    vendor: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let directory = here()?;
    let options = update::Options { locked: arguments.locked, vendor: arguments.vendor };
    let report = update::run(options, setup(&directory, machine))?;
    if arguments.json {
        output::json(&report)?
    } else {
        show(&report, &directory, machine)
    }
    Ok(Exit::of(report.problems.is_empty()))
}

fn show(report: &Report, directory: &str, machine: &Machine) {
    let short = |commit: &String| commit.chars().take(12).collect::<String>();
    for rows in report.sources.chunk_by(|one, other| one.lock == other.lock) {
        let lock = rows.first().map_or("", |row| &row.lock);
        let below = paths::below(lock, directory);
        say!("{}", below.map_or_else(|| short_path(lock, machine), printable));
        for row in rows {
            let (style, word) = match row.change {
                Change::Pinned => (GOOD, "pinned"),
                Change::Updated => (GOOD, "updated"),
                Change::TagMoved => (WARN, "tag moved"),
                Change::Unchanged => (DIM, "unchanged"),
                Change::Removed => (DIM, "removed"),
            };
            let from = row.previous.iter().map(|commit| short(commit) + " -> ").collect::<String>();
            let vendored = if row.vendored { ", vendored" } else { "" };
            let (word, commit) = (paint(style, word), short(&row.commit));
            say!("  {word:9}  {}  {from}{commit}{vendored}", row.source);
        }
    }
    if report.sources.iter().any(|row| row.change == Change::TagMoved) {
        say!("A tag now names another commit than the one that was pinned. Review that change.");
    }
    if report.sources.is_empty() && report.problems.is_empty() {
        say!("No policy in force here extends a git repository.");
    }
    report.warnings.iter().for_each(output::warning);
    if !report.waiting.is_empty() {
        say!("Some of the project's policy waits for your trust: run `tg policy trust`.");
    }
    report.problems.iter().for_each(|problem| output::error(printable(problem)));
}
