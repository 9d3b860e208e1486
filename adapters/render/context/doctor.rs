//! Where each harness's files are.

use tg_measure::context::doctor::{Check, Diagnosis, Harness, Status};

use super::{Text, damaged};
use crate::render::sheet::Sheet;
use crate::render::style::{BAD, DIM, GOOD, WARN, paint};

impl Text for Diagnosis {
    fn write(&self, sheet: &mut Sheet) {
        for Harness { harness, title, checks } in &self.harnesses {
            sheet.heading(title, paint(DIM, format!("--harness {harness}")));
            for Check { name, status, paths, damaged: skipped } in checks {
                let label = match status {
                    Status::Ok => paint(GOOD, "ok"),
                    Status::Absent => paint(DIM, "absent"),
                    Status::Warn => paint(WARN, "warn"),
                };
                let first = paths.first().map(|path| sheet.path(path)).unwrap_or_default();
                let more = (paths.len() > 1).then(|| format!(" and {} more", paths.len() - 1));
                let more = more.unwrap_or_default();
                sheet.line(format!("  {label:<8}{name:<10}{first}{more}").trim_end());
                damaged(sheet, skipped);
            }
        }
        sheet.heading("zstd", format!("{}, built in", paint(GOOD, "ok")));
        if !self.advice.is_empty() {
            let problem = paint(BAD, "A home is missing.");
            sheet.line(format!("\n{problem} Set its variable, or give `--dsh-home DIR`."));
            sheet.rows(2, self.advice.clone());
        }
    }
}
