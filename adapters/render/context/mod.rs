//! The reports of `tg context`, for people.

mod baseline;
mod capabilities;
mod doctor;
mod memory_archive;
pub mod memory_audit;
mod probe;
mod skills;

use tg_base::text::printable;
use tg_measure::context::{Damaged, Report, Saved, Scope};

use super::page::figures::grouped;
use super::sheet::Sheet;
use super::style::{BAD, WARN, paint};

/// A report that can be put into words.
pub trait Text: Report {
    fn write(&self, sheet: &mut Sheet);

    /// It as text, with colours that `anstream` can strip.
    fn text(&self, scope: &Scope) -> String {
        let mut sheet = Sheet::about(&scope.workspace.directory, &scope.machine);
        self.write(&mut sheet);
        sheet.finish()
    }
}

fn damaged(sheet: &mut Sheet, files: &[Damaged]) {
    for Damaged { path, cause } in files {
        let (path, cause) = (sheet.path(path), printable(cause));
        sheet.line(format!("  {} {path}: {cause}", paint(WARN, "skipped")));
    }
}

fn failures(sheet: &mut Sheet, files: &[Damaged]) {
    for Damaged { path, cause } in files {
        let (path, cause) = (sheet.path(path), printable(cause));
        sheet.line(format!("{} {path}: {cause}", paint(BAD, "not written")));
    }
}

fn saved(sheet: &mut Sheet, saved: &Saved) {
    saved.written.iter().for_each(|path| sheet.line(format!("Wrote {}", sheet.path(path))));
    failures(sheet, &saved.failed);
}

fn number(count: usize) -> String {
    grouped(count as u64)
}
