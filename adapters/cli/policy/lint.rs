//! `tg policy lint`.

use std::path::PathBuf;

use tg_author::lint::{self, Diagnostic, Severity, report};
use tg_author::subject::find;
use tg_base::{Machine, paths};

use super::setup::{setup, short_place};
use crate::cli::{Exit, here};
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, GOOD, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy lint
  tg policy lint team.toml --strict
  tg policy lint --format sarif > policy.sarif";

/// Find every problem in a policy, each with its place and a fix
///
/// A file is checked on top of the built-in packs and, in a `.token-guard` folder, of the layers
/// before it, as if all were trusted. It exits 1 if there are errors.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Policy files or folders [default: the policy in force, and every other in the project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let directory = here()?;
    let setup = setup(&directory, machine);
    let subjects = find::subjects(&arguments.paths, setup)?;
    let format = if arguments.json { Format::Json } else { arguments.format };
    let root = if matches!(format, Format::Json) { directory.clone() } else { setup.project() };
    let name = |file: &str| match format {
        Format::Text => short_place(file, setup),
        _ => paths::below(file, &root).unwrap_or(file).to_owned(),
    };
    let mut diagnostics = lint::check(&subjects, setup);
    for Diagnostic { place, related, severity, .. } in &mut diagnostics {
        for place in related.iter_mut().map(|related| &mut related.place).chain([place]) {
            place.file = name(&place.file);
        }
        if arguments.strict {
            *severity = Severity::Error;
        }
    }
    let layers = subjects.iter().flat_map(|subject| {
        subject.focus.iter().filter_map(|index| subject.stack.layers.get(*index))
    });
    let files = layers.filter(|layer| paths::is_absolute(&layer.name));
    let files: Vec<_> = files.map(|layer| name(&layer.name)).collect();
    match format {
        Format::Text => output::print(report::text(&diagnostics)),
        Format::Json => output::json(&report::json(&diagnostics, &files))?,
        Format::Sarif => output::json(&report::sarif(&diagnostics))?,
        Format::Github => output::print(report::github(&diagnostics)),
    }
    let (errors, warnings) = report::tally(&diagnostics);
    if matches!(format, Format::Text | Format::Github) {
        summarise(errors, warnings, files.len());
    }
    Ok(Exit::of(errors == 0))
}

fn summarise(errors: usize, warnings: usize, files: usize) {
    let counts = [(BAD, errors, "error"), (WARN, warnings, "warning")].into_iter();
    let found: Vec<_> = counts
        .filter(|(_, count, _)| *count > 0)
        .map(|(style, count, noun)| paint(style, counted(count, noun)).to_string())
        .collect();
    match (found.as_slice(), files) {
        ([], 0) => say!("Only the built-in packs are in force; `tg policy new` starts a policy."),
        ([], _) => say!("{} in {}.", paint(GOOD, "No problems"), counted(files, "file")),
        (_, 0) => say!("{}.", found.join(" and ")),
        _ => say!("{} in {}.", found.join(" and "), counted(files, "file")),
    }
}
