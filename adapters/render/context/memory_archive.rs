//! The entries that move from memory stores to archives.

use tg_base::text::printable;
use tg_measure::context::memory::archiving::Archiving;

use super::{Text, damaged, number, saved};
use crate::render::page::figures::{counted, grouped};
use crate::render::sheet::Sheet;
use crate::render::style::{WARN, paint};

impl Text for Archiving {
    fn write(&self, sheet: &mut Sheet) {
        for plan in &self.plans {
            sheet.heading(&printable(&plan.key), sheet.path(&plan.path));
            let [before, kept, pointers, moved] =
                [plan.before, plan.kept, plan.pointers, plan.moved].map(number);
            let moved = format!("moved {moved} (about {} tokens)", grouped(plan.moved_tokens));
            sheet.line(format!("  before {before}, kept {kept}, pointers {pointers}, {moved}"));
            if let Some(warning) = &plan.warning {
                sheet.line(format!("  {} {warning}", paint(WARN, "warning:")));
            }
            if let Some(archive) = &plan.archive {
                sheet.line(format!("  archive: {}", sheet.path(archive)));
            }
        }
        sheet.line("");
        damaged(sheet, &self.damaged);
        if self.is_capped {
            sheet.line(format!("`--keep` is held to {}, to leave room for pointers.", self.keep));
        }
        self.backups
            .iter()
            .for_each(|backup| sheet.line(format!("Backup: {}", sheet.path(backup))));
        if self.stores == 0 {
            sheet.line("No JSON memory store was found. Markdown memory is never archived.");
        } else if self.plans.is_empty() {
            let (stores, most) = (counted(self.stores, "store"), self.threshold);
            sheet.line(format!("Nothing to archive in {stores}: none has over {most} entries."));
        } else if !self.applied {
            sheet.line("Nothing was changed. `--apply` moves them.");
        }
        saved(sheet, &self.saved);
    }
}
