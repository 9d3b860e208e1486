//! What a replay found, for people and for programs.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;
use tg_author::replay::{Difference, Seen, Shift, Tally};
use tg_base::text::printable;
use tg_policy::Decision;

use super::sources::Input;
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{DIM, HEADING, LITERAL, paint};

pub struct Report<'r> {
    pub old: &'r str,
    pub new: &'r str,
    pub tally: &'r Tally,
    pub input: &'r Input,
}

#[derive(Serialize)]
struct Row<'r> {
    #[serde(flatten)]
    difference: &'r Difference,
    #[serde(flatten)]
    seen: &'r Seen,
}

impl Report<'_> {
    fn rows(&self) -> Vec<Row<'_>> {
        let rows = self.tally.differences.iter().map(|(difference, seen)| Row { difference, seen });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| (row.difference.shift, Reverse(row.seen.calls)));
        rows
    }

    pub fn json(&self) -> anyhow::Result<()> {
        output::json(&json!({
            "old": self.old,
            "new": self.new,
            "files": self.input.files,
            "calls": self.tally.calls,
            "unchanged": self.tally.unchanged,
            "skipped": self.input.skipped,
            "differences": self.rows(),
            "warnings": self.input.warnings,
        }))
    }

    pub fn text(&self) {
        let Tally { calls, unchanged, .. } = *self.tally;
        for rows in self.rows().chunk_by(|one, next| one.difference.shift == next.difference.shift)
        {
            let title = rows.first().map(|row| match row.difference.shift {
                Shift::Refused => "Newly refused",
                Shift::Observed => "Observed: would be refused in block mode",
                Shift::LetThrough => "Newly let through",
                Shift::Approved => "Newly approved without a prompt",
                Shift::Rewritten => "Newly rewritten",
            });
            say!("{}", paint(HEADING, title.unwrap_or_default()));
            rows.iter().for_each(show);
            say!();
        }
        say!(
            "Replayed {} from {} through {}, against {}: {} unchanged.",
            counted(calls, "call"),
            counted(self.input.files, "file"),
            printable(self.new),
            printable(self.old),
            if unchanged == calls { "all".to_owned() } else { unchanged.to_string() }
        );
        self.input.show();
    }
}

fn show(Row { difference, seen }: &Row<'_>) {
    let word = |decision: Option<Decision>| decision.map_or("pass", Decision::word);
    let (rule, calls) = (paint(LITERAL, printable(&difference.rule)), counted(seen.calls, "call"));
    say!("  {rule}: {calls}, {} -> {}", word(difference.old), word(difference.new));
    for sample in &seen.samples {
        let place = paint(DIM, format!("{}:{}", sample.place.file, sample.place.line));
        say!("    {} {}  {place}", sample.action, printable(&sample.subject));
    }
}
