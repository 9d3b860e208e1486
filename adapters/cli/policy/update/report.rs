//! What `tg policy update` did.

use serde::Serialize;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::layers::lock::{self, Lock, Source};

use super::fetcher::Target;
use super::store::Readers;
use crate::cli::policy::ignored;
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, WARN, paint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Change {
    Pinned,
    Updated,
    TagMoved,
    Unchanged,
    Removed,
}

/// One source of one lock.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    source: Source,
    change: Change,
    commit: String,
    previous: Option<String>,
    lock: String,
    copy: String,
    vendored: bool,
}

impl Row {
    pub fn between(old: &Lock, new: &Lock, target: &Target) -> Vec<Self> {
        let removed = old.pins.iter().filter(|pin| new.pin(&pin.source).is_none());
        let rows = new.pins.iter().chain(removed).map(|pin| {
            let before = old.pin(&pin.source);
            let change = match before {
                _ if new.pin(&pin.source).is_none() => Change::Removed,
                None => Change::Pinned,
                Some(before) if before.commit == pin.commit => Change::Unchanged,
                Some(_) if pin.source.tag.is_some() => Change::TagMoved,
                Some(_) => Change::Updated,
            };
            Self {
                source: pin.source.clone(),
                change,
                commit: pin.commit.clone(),
                previous: before.map(|before| before.commit.clone()).filter(|it| *it != pin.commit),
                lock: target.path.clone(),
                copy: paths::join(&target.copies.0, &lock::copy_name(&pin.source, &pin.commit)),
                vendored: target.copies.1 != Readers::Owner,
            }
        });
        rows.collect()
    }
}

#[derive(Default, Serialize)]
pub struct Report {
    pub sources: Vec<Row>,
    pub problems: Vec<String>,
    warnings: Vec<String>,
    /// What counts only after `tg policy trust`.
    pub waiting: Vec<String>,
}

impl Report {
    /// Warns of each shared lock and vendored copy that would not reach a clone.
    pub fn check_ignored(&mut self, machine: &Machine) {
        for row in self.sources.iter().filter(|row| row.change != Change::Removed) {
            let copy = row.vendored.then(|| paths::join(&row.copy, "policy.toml"));
            let mut files = [row.lock.clone()].into_iter().chain(copy);
            let warning = files.find_map(|file| ignored::warning(&file, machine));
            self.warnings.extend(warning.filter(|warning| !self.warnings.contains(warning)));
        }
    }

    pub fn show(&self, directory: &str, machine: &Machine) {
        let short = |commit: &String| commit.chars().take(12).collect::<String>();
        for rows in self.sources.chunk_by(|one, other| one.lock == other.lock) {
            let lock = rows.first().map_or("", |row| &row.lock);
            say!(
                "{}",
                paths::below(lock, directory).map_or_else(|| short_path(lock, machine), printable)
            );
            for row in rows {
                let (style, word) = match row.change {
                    Change::Pinned => (GOOD, "pinned"),
                    Change::Updated => (GOOD, "updated"),
                    Change::TagMoved => (WARN, "tag moved"),
                    Change::Unchanged => (DIM, "unchanged"),
                    Change::Removed => (DIM, "removed"),
                };
                let from = row.previous.iter().map(|it| short(it) + " -> ").collect::<String>();
                let vendored = if row.vendored { ", vendored" } else { "" };
                say!(
                    "  {:9}  {}  {from}{}{vendored}",
                    paint(style, word),
                    row.source,
                    short(&row.commit)
                );
            }
        }
        if self.sources.iter().any(|row| row.change == Change::TagMoved) {
            say!(
                "A tag now names another commit than the one that was pinned. Review that change."
            );
        }
        if self.sources.is_empty() && self.problems.is_empty() {
            say!("No policy in force here extends a git repository.");
        }
        self.warnings.iter().for_each(output::warning);
        if !self.waiting.is_empty() {
            say!("Some of the project's policy waits for your trust: run `tg policy trust`.");
        }
        self.problems.iter().for_each(|problem| output::error(printable(problem)));
    }
}
