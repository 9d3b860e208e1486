//! The lines of a report for people.

use std::fmt::{Display, Write};

use tg_base::paths;
use tg_base::text::printable;
use tg_measure::context::Damaged;

use super::Scope;
use crate::render::output::short_path;
use crate::render::page::figures::grouped;
use crate::render::style::{BAD, DIM, HEADING, WARN, paint};

/// The most rows of a list that are shown. JSON has them all.
const ROWS_SHOWN: usize = 10;

pub struct Sheet<'s> {
    scope: &'s Scope,
    text: String,
}

impl<'s> Sheet<'s> {
    pub(super) fn new(scope: &'s Scope) -> Self {
        Self { scope, text: String::new() }
    }

    pub(super) fn finish(self) -> String {
        format!("{}\n", self.text.trim_matches('\n'))
    }

    pub(super) fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Starts a paragraph with `title`, and `rest` after it.
    pub(super) fn heading(&mut self, title: &str, rest: impl Display) {
        self.line(format!("\n{}: {rest}", paint(HEADING, title)));
    }

    /// A paragraph of small print.
    pub(super) fn note(&mut self, note: impl Display) {
        self.line(format!("\n{}", paint(DIM, note)));
    }

    /// The first of `rows`, and how many are left out.
    pub(super) fn rows(&mut self, indent: usize, rows: Vec<String>) {
        rows.iter().take(ROWS_SHOWN).for_each(|row| self.line(format!("{:indent$}{row}", "")));
        if rows.len() > ROWS_SHOWN {
            let more = format!("and {} more", number(rows.len() - ROWS_SHOWN));
            self.line(format!("{:indent$}{}", "", paint(DIM, more)));
        }
    }

    pub(super) fn damaged(&mut self, damaged: &[Damaged]) {
        for Damaged { path, cause } in damaged {
            self.line(format!(
                "  {} {}: {}",
                paint(WARN, "skipped"),
                self.path(path),
                printable(cause)
            ));
        }
    }

    pub(super) fn failures(&mut self, failures: &[Damaged]) {
        for Damaged { path, cause } in failures {
            self.line(format!(
                "{} {}: {}",
                paint(BAD, "not written"),
                self.path(path),
                printable(cause)
            ));
        }
    }

    pub(super) fn saved(&mut self, saved: &super::save::Saved) {
        saved.written.iter().for_each(|path| self.line(format!("Wrote {}", self.path(path))));
        self.failures(&saved.failed);
    }

    /// `path` from the workspace or from the user's home, whichever is nearer.
    pub(super) fn path(&self, path: &str) -> String {
        let workspace = &self.scope.workspace;
        let is_project =
            workspace.directory != "/" && Some(&workspace.directory) != workspace.user.as_ref();
        match paths::below(path, &workspace.directory) {
            Some(rest) if is_project && !rest.is_empty() => printable(rest),
            _ => short_path(path, &self.scope.machine),
        }
    }
}

pub fn number(count: usize) -> String {
    grouped(count as u64)
}
