//! A scan's report in a terminal, and as SARIF.

use serde_json::{Value, json};
use tg_author::lint::report::sarif;
use tg_base::text::printable;
use tg_measure::scan::{Check, Finding, Report, Status};

use super::output::{self, say};
use super::page::figures::counted;
use super::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

/// How many of one check's findings the text shows.
const MAX_SHOWN: usize = 20;

pub fn show(report: &Report) {
    for check in &report.checks {
        let (style, word) = match check.status {
            Status::Pass => (GOOD, "pass"),
            Status::Warn => (WARN, "warn"),
            Status::Fail => (BAD, "FAIL"),
            Status::NotApplicable => (DIM, "n/a"),
        };
        let title = check.title.as_ref().map(|title| printable(title) + " ").unwrap_or_default();
        say!("{:<4}  {title}{}", paint(style, word), paint(DIM, format!("[{}]", check.rule)));
        let shown = check.findings.get(..MAX_SHOWN).unwrap_or(&check.findings);
        for alike in shown.chunk_by(|one, next| one.fix == next.fix) {
            for Finding { file, line, reason, evidence, .. } in alike {
                let place =
                    printable(file) + &line.map(|line| format!(":{line}")).unwrap_or_default();
                let evidence = evidence.as_ref().map(|text| format!("  {}", printable(text)));
                let evidence = paint(DIM, evidence.unwrap_or_default());
                say!("      {}: {reason}{evidence}", paint(LITERAL, place));
            }
            if let Some(Finding { fix: Some(fix), .. }) = alike.first() {
                say!("      Fix: {fix}");
            }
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

pub fn as_sarif(report: &Report) -> Value {
    let rules = report.checks.iter().map(|Check { rule, title, .. }| {
        let help = format!("Each result gives its fix. `tg policy show {rule}` prints the check.");
        sarif::rule(rule, title.as_ref().unwrap_or(rule), &help)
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
    let warnings = report.warnings.iter().map(
        |warning| json!({ "level": "warning", "message": { "text": sarif::escape(warning) } }),
    );
    sarif::log(rules.collect(), results.collect(), warnings.collect())
}
