//! The actions of the events of a session.

use std::collections::BTreeSet;

use tg_base::paths;
use tg_policy::{On, Output, Via};

use super::Walker;
use crate::action::{Detail, FileAction, Target};
use crate::disk::Entry;
use crate::summary::ActionSummary;

/// A project's root with more entries than this is not looked through.
const MAX_ENTRIES: usize = 2000;
/// The files that a call has written after this many are not looked at.
const MAX_WRITTEN: usize = 64;

impl Walker<'_> {
    /// One action for the event, and a read for each file that comes with it.
    pub(super) fn event(&mut self, on: On) {
        self.emit(on, None, Output::Shown, Detail::Event(Vec::new()));
        self.call.requests.iter().for_each(|request| self.request(request));
    }

    /// One action for the result, and one for each file that the call has written. What it did was
    /// judged before it ran, and is now only a fact.
    pub(super) fn result(&mut self) {
        self.call.requests.iter().for_each(|request| self.request(request));
        self.actions.retain(|action| !action.spares_path());
        let summaries = Vec::from_iter(self.actions.drain(..).map(|it| it.summary(self.disk)));
        // A command may write a file and fail later. A tool that fails has written nothing.
        let may_have_run =
            |it: &ActionSummary| it.via == Via::Shell || self.call.outcome.failed != Some(true);
        let writes =
            summaries.iter().filter(|it| it.on == On::Write && !it.is_stored && may_have_run(it));
        let written =
            BTreeSet::from_iter(writes.filter_map(|it| it.path.clone()).take(MAX_WRITTEN));
        self.emit(On::Result, None, Output::Shown, Detail::Event(summaries));
        for path in written {
            if self.call.is_example || matches!(self.disk.entry(&path), Entry::File(_)) {
                self.emit_file(
                    On::AfterWrite,
                    None,
                    Output::File,
                    FileAction::on(Target::new("/", &path)),
                );
            }
        }
    }

    /// One action for each part of the project.
    pub(super) fn scan(&mut self) {
        for (index, part) in self.call.scanned.iter().enumerate() {
            // Git ignores and tracks a link by its own name.
            let target = Target::new(&self.disk.cwd, &part.path).keeping_link();
            let file = FileAction { target, staged: Some(index), ..FileAction::default() };
            self.emit_file(On::Scan, None, Output::Shown, file);
        }
    }

    /// One action for the event, and one for each hidden file in the project's root and git's settings.
    pub(super) fn session_start(&mut self) {
        self.event(On::SessionStart);
        let project = self.disk.project();
        let names = self.disk.names(project, MAX_ENTRIES).into_iter().flatten();
        for name in names.filter(|name| name.starts_with('.')).chain([".git/config".to_owned()]) {
            if matches!(self.disk.entry(&paths::join(project, &name)), Entry::File(_)) {
                let file = FileAction::on(Target::new(project, &name));
                self.emit_file(On::SessionStart, None, Output::Shown, file);
            }
        }
    }
}
