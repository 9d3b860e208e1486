//! The state of memory, in a terminal and as Markdown.

use tg_base::text::printable;
use tg_measure::context::memory::audit::{Audit, Audits, Mention};

use super::{Text, damaged, number, saved};
use crate::render::page::figures::{counted, grouped};
use crate::render::sheet::{Sheet, escaped};
use crate::render::style::{DIM, WARN, paint};

/// The lists of entries that an audit has, each with its title and what it needs of a format.
fn lists(audit: &Audit) -> [(String, Option<&Vec<Mention>>, &'static str); 2] {
    let stale = format!("Older than {} days", audit.stale_days);
    [
        ("Untagged".to_owned(), audit.untagged.as_ref(), "tags"),
        (stale, audit.stale.as_ref(), "dates"),
    ]
}

impl Text for Audits {
    fn write(&self, sheet: &mut Sheet) {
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
            damaged(sheet, &audit.damaged);
            let place = |sheet: &Sheet, it: &Mention| {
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
        saved(sheet, &self.saved);
    }
}

/// The report as a Markdown file.
pub fn markdown(audits: &Audits) -> String {
    let place = |it: &Mention| format!("{} in {}", escaped(&it.id), escaped(&it.path));
    let mut lines = vec!["# Memory audit\n\nTokens are estimates.".to_owned()];
    for audit in &audits.harnesses {
        lines.push(format!(
            "\n## {}\n\n| File | Entries | Tokens | |\n|---|--:|--:|---|",
            audit.title
        ));
        lines.extend(audit.files.iter().map(|file| {
            let remark = if audit.oversized.contains(&file.path) { "too big" } else { "" };
            format!("| {} | {} | {} | {remark} |", escaped(&file.path), file.entries, file.tokens)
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
