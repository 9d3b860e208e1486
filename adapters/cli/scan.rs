//! `tg scan`.

use std::path::PathBuf;

use serde_json::{Value, json};
use tg_author::report::sarif;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_measure::scan::{self, Check, Finding, Report, Status};

use super::Outcome;
use crate::install::servers;
use crate::measure::resolved;
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg scan                                Check this project
  tg scan --format sarif > scan.sarif    For a code scanning service";
/// How many of one check's findings the text shows.
const MAX_SHOWN: usize = 20;

/// Check a project's hygiene: exposed env files, and credentials where agents would meet them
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

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let guard = crate::builtin::guard(machine.clone());
    let judge = guard.judge();
    let path = resolved(arguments.path.as_deref().unwrap_or(".".as_ref()))?;
    let folder = paths::ancestors(&path).find(|it| std::path::Path::new(it).is_dir());
    let root = judge.project_of(folder.unwrap_or(&path));
    let only = arguments.path.as_ref().and_then(|_| paths::below(&path, &root)).unwrap_or_default();
    let report = scan::scan(judge, &root, only, &servers::configs(machine, &root, &[])?);
    match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => text(&report),
        Format::Json => output::json(&report)?,
        Format::Sarif => output::json(&as_sarif(&report))?,
    }
    let is_problem =
        |it: &Check| it.status == Status::Fail || arguments.strict && it.status == Status::Warn;
    Ok(Outcome::of(!report.checks.iter().any(is_problem)))
}

fn text(report: &Report) {
    for check in &report.checks {
        let (style, word) = match check.status {
            Status::Pass => (GOOD, "pass"),
            Status::Warn => (WARN, "warn"),
            Status::Fail => (BAD, "FAIL"),
            Status::NotApplicable => (DIM, "n/a"),
        };
        let title = check.title.as_ref().map(|it| printable(it) + " ").unwrap_or_default();
        say!("{:<4}  {title}{}", paint(style, word), paint(DIM, format!("[{}]", check.rule)));
        let shown = check.findings.get(..MAX_SHOWN).unwrap_or(&check.findings);
        for alike in shown.chunk_by(|one, next| one.fix == next.fix) {
            for Finding { file, line, reason, evidence, .. } in alike {
                let place = printable(file) + &line.map(|it| format!(":{it}")).unwrap_or_default();
                let evidence = evidence.as_ref().map(|it| format!("  {}", printable(it)));
                say!(
                    "      {}: {reason}{}",
                    paint(LITERAL, place),
                    paint(DIM, evidence.unwrap_or_default())
                );
            }
            alike.first().iter().flat_map(|it| &it.fix).for_each(|fix| say!("      Fix: {fix}"));
        }
        if let more @ 1.. = check.findings.len() - shown.len() {
            say!("      And {more} more, which --json lists.");
        }
    }
    let findings: u64 = report.checks.iter().map(|check| check.findings.len() as u64).sum();
    let score = paint(HEADING, format!("Score: {} of {}.", report.score, report.out_of));
    say!("\n{score} {} in {}.", counted(findings, "finding"), counted(report.files, "file"));
    report.warnings.iter().for_each(output::warning);
}

fn as_sarif(report: &Report) -> Value {
    let rules = report.checks.iter().map(|Check { rule, title, .. }| {
        json!({ "id": rule, "shortDescription": { "text": title.as_ref().unwrap_or(rule) } })
    });
    let results = report.checks.iter().flat_map(|check| {
        check.findings.iter().map(|Finding { file, line, is_error, reason, evidence, fix }| {
            let lines = [Some(reason), evidence.as_ref(), fix.as_ref()];
            let lines: Vec<_> = lines.into_iter().flatten().map(String::as_str).collect();
            let place = json!({
                "artifactLocation": { "uri": sarif::uri(file) },
                "region": { "startLine": line.unwrap_or(1) },
            });
            json!({
                "ruleId": check.rule,
                "level": if *is_error { "error" } else { "warning" },
                "message": { "text": sarif::escape(&lines.join("\n")) },
                "locations": [{ "physicalLocation": place }],
            })
        })
    });
    sarif::log(rules.collect(), results.collect())
}
