//! The descriptions of skills that are too long.

use tg_base::text::printable;
use tg_measure::context::Damaged;
use tg_measure::context::skills::shorten::{Change, Plan};
use tg_measure::context::skills::shortening::Shortening;

use super::{Text, damaged, failures};
use crate::render::page::figures::{counted, grouped};
use crate::render::sheet::Sheet;
use crate::render::style::{DIM, GOOD, WARN, paint};

impl Text for Shortening {
    fn write(&self, sheet: &mut Sheet) {
        let Plan { skills, changes, max_len, .. } = &self.plan;
        for Change { name, path, old, new, backup } in changes {
            sheet.heading(&printable(name), sheet.path(path));
            sheet.line(paint(DIM, format!("  - {}", printable(&old.replace('\n', " ")))));
            sheet.line(paint(GOOD, format!("  + {}", printable(new))));
            backup
                .iter()
                .for_each(|backup| sheet.line(format!("  backup: {}", sheet.path(backup))));
        }
        sheet.line("");
        let skipped =
            self.plan.skipped.iter().map(|path| Damaged::new(path, "it has no description"));
        damaged(sheet, &Vec::from_iter(skipped));
        damaged(sheet, &self.plan.damaged);
        failures(sheet, &self.failed);
        let (before, after) = (grouped(self.plan.tokens_before), grouped(self.plan.tokens_after));
        let skills = counted(*skills, "skill");
        let Some(warning) = self.warning else {
            return sheet.line(format!(
                "{skills}, about {before} tokens. No description is over {max_len} characters."
            ));
        };
        let over = format!("{} of {skills} over {max_len} characters", changes.len());
        sheet.line(format!("{over}: about {before} tokens, or {after} once shortened."));
        sheet.line(paint(WARN, warning));
        if self.applied {
            sheet.line(format!("Rewrote {}.", counted(changes.len() - self.failed.len(), "file")));
        } else {
            sheet.line("Nothing was changed. `--apply` rewrites them.");
        }
    }
}
