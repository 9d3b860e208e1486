//! The references in instruction files that lead nowhere.

use tg_base::text::printable;
use tg_measure::context::references::Reference;
use tg_measure::context::references::capabilities::Capabilities;

use super::{Text, damaged, number};
use crate::render::page::figures::counted;
use crate::render::sheet::Sheet;
use crate::render::style::{BAD, DIM, GOOD, LITERAL, paint};

impl Text for Capabilities {
    fn write(&self, sheet: &mut Sheet) {
        for Reference { doc, line, text, finding } in &self.broken {
            let (doc, text) = (sheet.path(doc), paint(LITERAL, printable(text)));
            sheet.line(format!("{doc}:{line}: {} {text}", paint(BAD, "broken")));
            let reason = printable(finding.reason.as_deref().unwrap_or_default());
            sheet.line(format!("  {reason}: {}", paint(DIM, printable(&finding.resolved))));
        }
        damaged(sheet, &self.damaged);
        let style = if self.broken.is_empty() { GOOD } else { BAD };
        let broken = paint(style, format!("{} broken", number(self.broken.len())));
        let (ok, files) = (number(self.ok), counted(self.docs.len(), "file"));
        sheet.line(format!("\n{ok} ok, {broken}, in {files}."));
        if !self.unchecked.is_empty() {
            let count = number(self.unchecked.len());
            let note =
                format!("Unchecked, as examples or build output: {count}. `--json` lists them.");
            sheet.line(paint(DIM, note));
        }
    }
}
