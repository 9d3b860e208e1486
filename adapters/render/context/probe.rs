//! Real token use.

use tg_base::text::printable;
use tg_measure::context::Damaged;
use tg_measure::context::probe::{Probe, Session, Totals};

use super::{Text, saved};
use crate::render::page::figures::{counted, grouped, size};
use crate::render::sheet::Sheet;
use crate::render::style::{DIM, paint};

impl Text for Probe {
    fn write(&self, sheet: &mut Sheet) {
        let skipped = [
            (self.bad_lines, "bad line"),
            (self.long_lines, "overlong line"),
            (self.unreadable.len() as u64, "unreadable log"),
        ];
        let skipped = skipped.into_iter().filter(|(count, _)| *count > 0);
        let skipped =
            String::from_iter(skipped.map(|(count, noun)| format!(", {}", counted(count, noun))));
        sheet.line(format!("Scanned {}{skipped}.", counted(self.sessions_scanned, "session")));
        let unreadable =
            |log: &Damaged| format!("{}: {}", sheet.path(&log.path), printable(&log.cause));
        sheet.rows(2, self.unreadable.iter().map(unreadable).collect());
        self.harnesses.iter().for_each(|totals| write_totals(totals, sheet));
        if !self.cold_starts.is_empty() {
            write_cold_starts(&self.cold_starts, sheet);
        } else if let Some(latest) = self.sessions.last() {
            let reason = latest.reason.unwrap_or_default();
            let text = format!("unknown, as no session started cold. Of the latest, {reason}.");
            sheet.heading("Static context", text);
            if let Some(tokens) = latest.first_prompt_tokens {
                sheet.line(format!("  Its first prompt had {} tokens.", grouped(tokens)));
            }
        }
        saved(sheet, &self.saved);
    }
}

fn write_cold_starts(sessions: &[Session], sheet: &mut Sheet) {
    let meaning = "the static context is the first prompt, less an estimate of the user's message";
    sheet.heading("Cold starts", meaning);
    let row = |[time, harness, first, fixed]: [&str; 4]| {
        format!("  {time:<22}{harness:<9}{first:>13}{fixed:>9}")
    };
    sheet.line(paint(DIM, row(["last written", "harness", "first prompt", "static"])));
    for session in sessions {
        let figures = [session.first_prompt_tokens, session.static_tokens];
        let [first, fixed] = figures.map(|tokens| tokens.map(grouped).unwrap_or_default());
        sheet.line(row([&session.modified, &session.harness, &first, &fixed]));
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
