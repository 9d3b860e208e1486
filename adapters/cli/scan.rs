//! `tg scan`.

use std::path::PathBuf;

use tg_base::{Machine, paths};
use tg_measure::folders::resolved;
use tg_measure::scan::{self, Check, Status};

use super::Exit;
use crate::install::servers;
use crate::render::{self, output};

const EXAMPLES: &str = "\
Examples:
  tg scan                                Check this project
  tg scan --format sarif > scan.sarif    For a code scanning service";

/// Find exposed env files, and credentials where agents would meet them
///
/// The checks are the rules with `on = "scan"`, so a policy can tune them, make exceptions and add
/// more. Secrets are never printed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A project, or one folder or file of it [default: the project that holds this directory]
    path: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let judge = guard.judge();
    let path = resolved(arguments.path.as_deref().unwrap_or(".".as_ref()))?;
    let folder = paths::ancestors(&path).find(|it| std::path::Path::new(it).is_dir());
    let root = judge.project_of(folder.unwrap_or(&path));
    let only = arguments.path.as_ref().and_then(|_| paths::below(&path, &root)).unwrap_or_default();
    let report = scan::scan(judge, &root, only, &servers::configs(machine, &root, &[])?);
    match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => render::scan::show(&report),
        Format::Json => output::json(&report)?,
        Format::Sarif => output::json(&render::scan::as_sarif(&report))?,
    }
    let is_problem =
        |it: &Check| it.status == Status::Fail || arguments.strict && it.status == Status::Warn;
    Ok(Exit::of(!report.checks.iter().any(is_problem)))
}
