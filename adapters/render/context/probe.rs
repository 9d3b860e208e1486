//! Real token use.

use tg_base::text::printable;
use tg_measure::context::probe::{Probe, Totals};

use super::{Text, saved};
use crate::render::page::figures::{counted, grouped, size};
use crate::render::sheet::Sheet;
use crate::render::style::{DIM, paint};

impl Text for Probe {
    fn write(&self, sheet: &mut Sheet) {
        let skipped = [
            (self.bad_lines as usize, "bad line"),
            (self.long_lines as usize, "overlong line"),
            (self.unreadable.len(), "unreadable log"),
        ];
        let skipped = skipped
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| format!(", {}", counted(*count, noun)));
        sheet.line(format!(
            "Scanned {}{}.",
            counted(self.sessions_scanned, "session"),
            String::from_iter(skipped)
        ));
        sheet.rows(
            2,
            self.unreadable
                .iter()
                .map(|it| format!("{}: {}", sheet.path(&it.path), printable(&it.cause)))
                .collect(),
        );
        self.harnesses.iter().for_each(|totals| write_totals(totals, sheet));
        if let Some(latest) = self.sessions.last().filter(|_| self.cold_starts.is_empty()) {
            let reason = latest.reason.unwrap_or_default();
            sheet.heading(
                "Static context",
                format!("unknown, as no session started cold. Of the latest, {reason}."),
            );
            latest.first_prompt_tokens.iter().for_each(|it| {
                sheet.line(format!("  Its first prompt had {} tokens.", grouped(*it)))
            });
        } else if !self.cold_starts.is_empty() {
            sheet.heading(
                "Cold starts",
                "the static context is the first prompt, less an estimate of the user's message",
            );
            sheet.line(paint(
                DIM,
                format!(
                    "  {:<22}{:<9}{:>13}{:>9}",
                    "last written", "harness", "first prompt", "static"
                ),
            ));
        }
        for session in &self.cold_starts {
            let [first, fixed] = [session.first_prompt_tokens, session.static_tokens]
                .map(|it| it.map(grouped).unwrap_or_default());
            sheet.line(format!(
                "  {:<22}{:<9}{first:>13}{fixed:>9}",
                session.modified, session.harness
            ));
        }
        saved(sheet, &self.saved);
    }
}

fn write_totals(totals: &Totals, sheet: &mut Sheet) {
    sheet.heading(&totals.harness, counted(totals.sessions, "session"));
    sheet.line(match totals.usage {
        Some(usage) => format!(
            "  Usage  {}: {} prompt tokens ({} from the cache), {} output",
            counted(usage.requests as usize, "request"),
            grouped(usage.prompt_tokens),
            grouped(usage.cache_read_tokens),
            grouped(usage.output_tokens),
        ),
        None => "  Usage  unknown: the logs record none".to_owned(),
    });
    sheet.line(match totals.tool_surface {
        Some(tools) => format!(
            "  Tools  {} in the latest request: {}, about {} tokens (a lower bound)",
            tools.count,
            size(tools.bytes as u64),
            grouped(tools.tokens),
        ),
        None => "  Tools  unknown: the logs list none".to_owned(),
    });
}
