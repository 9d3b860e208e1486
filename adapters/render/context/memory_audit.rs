//! The state of memory, in a terminal and as Markdown.

use tg_base::text::printable;
use tg_measure::context::Damaged;
use tg_measure::context::memory::Size;
use tg_measure::context::memory::audit::{Audit, Audits, Duplicate, Mention};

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
        self.harnesses.iter().for_each(|audit| write_audit(audit, sheet));
        saved(sheet, &self.saved);
    }
}

fn write_audit(audit: &Audit, sheet: &mut Sheet) {
    let (entries, files) = (counted(audit.entries, "entry"), counted(audit.files.len(), "file"));
    let tokens = grouped(audit.tokens);
    sheet.heading(&audit.title, format!("{entries} in {files}, about {tokens} tokens"));
    for file in &audit.files {
        let remark = if audit.oversized.contains(&file.path) { "  too big" } else { "" };
        let (tokens, entries) = (grouped(file.tokens), counted(file.entries, "entry"));
        let (path, remark) = (sheet.path(&file.path), paint(WARN, remark));
        sheet.line(format!("  {tokens:>9} tokens {entries:>14}  {path}{remark}"));
    }
    damaged(sheet, &audit.damaged);
    let place = |sheet: &Sheet, Mention { id, path }: &Mention| {
        format!("{} in {}", printable(id), sheet.path(path))
    };
    sheet.line(format!("  Duplicates: {}", number(audit.duplicates.len())));
    let rows = audit.duplicates.iter().map(|Duplicate { excerpt, entries, .. }| {
        let places = Vec::from_iter(entries.iter().take(2).map(|entry| place(sheet, entry)));
        let places = paint(DIM, places.join("\n      "));
        format!("{} times: {}\n      {places}", entries.len(), printable(excerpt))
    });
    sheet.rows(4, rows.collect());
    for (title, list, needed) in lists(audit) {
        let count =
            list.map_or(format!("unknown, as no entry has {needed}"), |list| number(list.len()));
        sheet.line(format!("  {title}: {count}"));
        sheet.rows(4, list.into_iter().flatten().map(|entry| place(sheet, entry)).collect());
    }
}

/// The report as a Markdown file.
pub fn markdown(audits: &Audits) -> String {
    let place = |Mention { id, path }: &Mention| format!("{} in {}", escaped(id), escaped(path));
    let mut lines = vec!["# Memory audit\n\nTokens are estimates.".to_owned()];
    for audit in &audits.harnesses {
        lines.push(format!(
            "\n## {}\n\n| File | Entries | Tokens | |\n|---|--:|--:|---|",
            audit.title
        ));
        for Size { path, entries, tokens, .. } in &audit.files {
            let remark = if audit.oversized.contains(path) { "too big" } else { "" };
            lines.push(format!("| {} | {entries} | {tokens} | {remark} |", escaped(path)));
        }
        for Damaged { path, cause } in &audit.damaged {
            lines.push(format!("\nSkipped {}: {}", escaped(path), escaped(cause)));
        }
        lines.push(format!("\n### Duplicates: {}\n", audit.duplicates.len()));
        for duplicate in &audit.duplicates {
            lines.push(format!("- “{}”", escaped(&duplicate.excerpt)));
            lines.extend(duplicate.entries.iter().map(|entry| format!("  - {}", place(entry))));
        }
        for (title, list, _) in lists(audit) {
            let count = list.map_or("unknown".to_owned(), |list| number(list.len()));
            lines.push(format!("\n### {title}: {count}\n"));
            lines.extend(list.into_iter().flatten().map(|entry| format!("- {}", place(entry))));
        }
    }
    lines.join("\n") + "\n"
}
