//! `tg policy diff`.

mod markdown;
mod words;

use serde_json::json;
use tg_author::diff::{Direction, Report};
use tg_author::version::Version;
use tg_base::Machine;
use tg_base::text::printable;

use self::words::Piece;
use super::setup::setup;
use crate::cli::{Exit, here};
use crate::render::output::{self, say};
use crate::render::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy diff HEAD                            What you have changed
  tg policy diff origin/main --format markdown   For a pull request
  tg policy diff v2:packs/ci.toml v3:packs/ci.toml
  tg policy diff old.toml new.yaml";

/// Show what changed between two policies, and which changes weaken it
///
/// The merged policies are compared, so moving or respelling a setting is no change. Managed and
/// user layers are left out, so every machine gives the same answer.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A file, a folder, a git revision, or REVISION:PATH
    old: String,
    /// The same [default: the working tree]
    new: Option<String>,
    /// How to report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 if a change weakens the policy, or may
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let cwd = here()?;
    let old = Version::named(&arguments.old, &cwd)?;
    let new = match &arguments.new {
        Some(name) => Version::named(name, &cwd)?,
        None => old.as_it_is_now(&cwd),
    };
    let report = Report::new(&old, &new, setup(&cwd, machine))?;
    match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => text(&report),
        Format::Markdown => output::print(markdown::page(&report, &old.name, &new.name)),
        Format::Json => {
            let Report { changes, examples, warnings } = &report;
            output::json(&json!({
                "old": old.name, "new": new.name, "may_weaken": report.may_weaken(),
                "changes": changes, "examples": examples, "warnings": warnings,
            }))?;
        }
    }
    Ok(Exit::of(!arguments.strict || !report.may_weaken()))
}

fn text(report: &Report) {
    let line = |pieces: Vec<Piece>| -> String {
        let shown = pieces.iter().map(|piece| match piece {
            Piece::Prose(text) => text.clone(),
            Piece::Name(text) => paint(LITERAL, printable(text)).to_string(),
            Piece::Value(text) => printable(text),
            Piece::Place(text) => paint(DIM, printable(text)).to_string(),
        });
        shown.collect()
    };
    for (direction, title, lines) in words::sections(report) {
        let style = match direction {
            Some(Direction::Weakens) => BAD,
            Some(Direction::Either) => WARN,
            Some(Direction::Tightens) => GOOD,
            Some(Direction::Neutral) | None => HEADING,
        };
        say!("{}", paint(style, title));
        lines.into_iter().for_each(|pieces| say!("  {}", line(pieces)));
        say!();
    }
    say!("{}", words::summary(report));
    for warning in &report.warnings {
        say!("{} in the old policy, {warning}", paint(WARN, "warning:"));
    }
}
