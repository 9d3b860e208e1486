//! What an undo did, or would do.

use serde::Serialize;
use tg_base::Machine;
use tg_base::text::printable;
use tg_snapshot::{Area, Change, Left, Step, Version};

use crate::render::output::{self, say, short_path};
use crate::render::style::{LITERAL, WARN, paint};

#[derive(Default, Serialize)]
pub struct Report {
    /// The step that is taken back.
    pub id: Option<String>,
    pub label: Option<String>,
    pub dry_run: bool,
    pub restored: Vec<String>,
    pub deleted: Vec<String>,
    /// What is put back in git's index, branches and stash.
    pub git: Vec<String>,
    pub skipped: Vec<Left>,
    /// The id that undoes this.
    pub undo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// What a person calls the thing at `path`.
pub fn name(area: Area, path: &str) -> String {
    match area {
        Area::File => path.to_owned(),
        Area::Index => format!("what is staged for {path}"),
        Area::Ref => path.replacen("refs/heads/", "branch ", 1),
        Area::Stash => format!("stash {}", path.get(..10).unwrap_or(path)),
    }
}

/// The same for `change`, with a slash after a folder.
pub fn name_of(change: &Change) -> String {
    let is_folder = change.area == Area::File && !change.is_of_file();
    name(change.area, &change.path) + if is_folder { "/" } else { "" }
}

impl Report {
    pub fn of(step: &Step, changes: &[Change], skipped: Vec<Left>) -> Self {
        let (id, label) = (Some(step.number.to_string()), Some(step.label.clone()));
        let mut report = Self { id, label, skipped, ..Self::default() };
        for change in changes {
            let names = match (change.area, &change.after) {
                (Area::File, Version::Missing) => &mut report.deleted,
                (Area::File, _) => &mut report.restored,
                _ => &mut report.git,
            };
            names.push(name_of(change));
        }
        report.deleted.sort();
        report
    }

    pub fn show(&self, machine: &Machine) {
        let (id, label) = (self.id.as_deref().unwrap_or_default(), self.label.as_deref());
        let lists = [&self.restored, &self.deleted, &self.git];
        let start = match (lists.iter().all(|it| it.is_empty()), self.dry_run) {
            (true, _) if self.skipped.is_empty() => "All is already as it was before",
            (true, _) => "Took back nothing of",
            (false, true) => "Would take back",
            (false, false) => "Took back",
        };
        say!("{start} step {id}: {}", printable(label.unwrap_or_default()));
        let verbs = if self.dry_run {
            ["restore", "delete", "reset"]
        } else {
            ["restored", "deleted", "reset"]
        };
        let shown = |name: &str| printable(&short_path(name, machine));
        for (verb, names) in verbs.into_iter().zip(lists) {
            names.iter().for_each(|name| say!("  {verb:8}  {}", shown(name)));
        }
        for Left { area, path, reason, .. } in &self.skipped {
            say!(
                "  {:8}  {}: {}",
                paint(WARN, "skipped"),
                shown(&name(*area, path)),
                printable(reason)
            );
        }
        if self.skipped.iter().any(|it| it.can_force) {
            let force = paint(LITERAL, format!("tg undo {id} --force"));
            say!("`{force}` takes back what was skipped, and keeps a copy of it.");
        }
        if let Some(undo) = &self.undo {
            say!("`{}` undoes this.", paint(LITERAL, format!("tg undo {undo}")));
        }
        if let Some(diff) = self.diff.as_ref().filter(|it| !it.is_empty()) {
            let lines = diff
                .lines()
                .map(|line| line.split('\t').map(printable).collect::<Vec<_>>().join("\t"));
            output::print(format_args!("\n{}\n", lines.collect::<Vec<_>>().join("\n")));
        }
    }
}
