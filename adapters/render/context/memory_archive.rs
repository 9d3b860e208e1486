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
            sheet.line(format!("  before {before}, kept {kept}, pointers {pointers}, moved {moved} (about {} tokens)", grouped(plan.moved_tokens)));
            plan.warning
                .iter()
                .for_each(|warning| sheet.line(format!("  {} {warning}", paint(WARN, "warning:"))));
            plan.archive
                .iter()
                .for_each(|archive| sheet.line(format!("  archive: {}", sheet.path(archive))));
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
            sheet.line(format!(
                "Nothing to archive in {}: none has over {} entries.",
                counted(self.stores, "store"),
                self.threshold
            ));
        } else if !self.applied {
            sheet.line("Nothing was changed. `--apply` moves them.");
        }
        saved(sheet, &self.saved);
    }
}
