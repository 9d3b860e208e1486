//! `tg context memory-audit`.

use jiff::Timestamp;
use serde::Serialize;
use tg_base::text::printable;
use tg_measure::context::FORMAT_VERSION;
use tg_measure::context::memory::audit::{Audit, Mention};

use super::save::{self, Saved};
use super::sheet::{Sheet, number};
use super::{Report, Scope};
use crate::render::page::figures::{counted, grouped};
use crate::render::sheet::escaped;
use crate::render::style::{DIM, WARN, paint};

/// Find duplicate, stale and untagged memories, and memory files that have grown too big
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tg context memory-audit\n  tg context memory-audit --harness claude --out reports"
)]
pub struct Arguments {
    /// Also write the report into this directory, as Markdown and as JSON
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

#[derive(Serialize)]
pub struct Audits {
    version: u32,
    harnesses: Vec<Audit>,
    #[serde(flatten)]
    saved: Saved,
}

pub(super) fn run(arguments: &Arguments, scope: &Scope) -> anyhow::Result<Audits> {
    let mut audits = report(scope)?;
    if let Some(out) = &arguments.out {
        let stem = format!("{}/memory-audit-{}", scope.resolve(out), save::stamp(Timestamp::now()));
        let (markdown, json) = (audits.markdown(), serde_json::to_string_pretty(&audits)? + "\n");
        audits.saved.add(&stem, ".md", &markdown);
        audits.saved.add(&stem, ".json", &json);
    }
    Ok(audits)
}

pub fn report(scope: &Scope) -> anyhow::Result<Audits> {
    let sites = scope.sound_sites()?;
    let audits = sites.iter().map(|site| Audit::of(site, scope.tuning(), Timestamp::now()));
    let mut harnesses = audits.collect::<anyhow::Result<Vec<_>>>()?;
    harnesses.retain(|audit| !audit.files.is_empty() || !audit.damaged.is_empty());
    Ok(Audits { version: FORMAT_VERSION, harnesses, saved: Saved::default() })
}

/// The lists of entries that an audit has, each with its title and what it needs of a format.
fn lists(audit: &Audit) -> [(String, Option<&Vec<Mention>>, &'static str); 2] {
    let stale = format!("Older than {} days", audit.stale_days);
    [
        ("Untagged".to_owned(), audit.untagged.as_ref(), "tags"),
        (stale, audit.stale.as_ref(), "dates"),
    ]
}

impl Report for Audits {
    fn is_fine(&self) -> bool {
        self.saved.failed.is_empty() && self.harnesses.iter().all(|audit| audit.damaged.is_empty())
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        if self.harnesses.is_empty() {
            sheet.line("No memory was found. `tg context doctor` says where it is looked for.");
        }
        for audit in &self.harnesses {
            let (entries, files) =
                (counted(audit.entries, "entry"), counted(audit.files.len(), "file"));
            sheet.heading(
                &audit.title,
                format!("{entries} in {files}, about {} tokens", grouped(audit.tokens)),
            );
            for file in &audit.files {
                let remark = if audit.oversized.contains(&file.path) { "  too big" } else { "" };
                let (tokens, entries) = (grouped(file.tokens), counted(file.entries, "entry"));
                sheet.line(format!(
                    "  {tokens:>9} tokens {entries:>14}  {}{}",
                    sheet.path(&file.path),
                    paint(WARN, remark)
                ));
            }
            sheet.damaged(&audit.damaged);
            let place = |sheet: &Sheet<'_>, it: &Mention| {
                format!("{} in {}", printable(&it.id), sheet.path(&it.path))
            };
            sheet.line(format!("  Duplicates: {}", number(audit.duplicates.len())));
            let rows = audit.duplicates.iter().map(|duplicate| {
                let places =
                    Vec::from_iter(duplicate.entries.iter().take(2).map(|it| place(sheet, it)))
                        .join("\n      ");
                format!(
                    "{} times: {}\n      {}",
                    duplicate.entries.len(),
                    printable(&duplicate.excerpt),
                    paint(DIM, places)
                )
            });
            sheet.rows(4, rows.collect());
            for (title, list, needed) in lists(audit) {
                let count = list.map_or(format!("unknown, as no entry has {needed}"), |list| {
                    number(list.len())
                });
                sheet.line(format!("  {title}: {count}"));
                sheet.rows(4, list.into_iter().flatten().map(|it| place(sheet, it)).collect());
            }
        }
        sheet.saved(&self.saved);
    }
}

impl Audits {
    fn markdown(&self) -> String {
        let place = |it: &Mention| format!("{} in {}", escaped(&it.id), escaped(&it.path));
        let mut lines = vec!["# Memory audit\n\nTokens are estimates.".to_owned()];
        for audit in &self.harnesses {
            lines.push(format!(
                "\n## {}\n\n| File | Entries | Tokens | |\n|---|--:|--:|---|",
                audit.title
            ));
            lines.extend(audit.files.iter().map(|file| {
                let remark = if audit.oversized.contains(&file.path) { "too big" } else { "" };
                format!(
                    "| {} | {} | {} | {remark} |",
                    escaped(&file.path),
                    file.entries,
                    file.tokens
                )
            }));
            lines.extend(
                audit
                    .damaged
                    .iter()
                    .map(|it| format!("\nSkipped {}: {}", escaped(&it.path), escaped(&it.cause))),
            );
            lines.push(format!("\n### Duplicates: {}\n", audit.duplicates.len()));
            for duplicate in &audit.duplicates {
                lines.push(format!("- “{}”", escaped(&duplicate.excerpt)));
                lines.extend(duplicate.entries.iter().map(|it| format!("  - {}", place(it))));
            }
            for (title, list, _) in lists(audit) {
                lines.push(format!(
                    "\n### {title}: {}\n",
                    list.map_or("unknown".to_owned(), |it| number(it.len()))
                ));
                lines.extend(list.into_iter().flatten().map(|it| format!("- {}", place(it))));
            }
        }
        lines.join("\n") + "\n"
    }
}
