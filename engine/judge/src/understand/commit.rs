//! A commit to actions: one for each staged file and each added line that holds a secret, or one for
//! each line of its message. A line's action also has the facts of its file or its message.

use tg_base::paths;
use tg_policy::{Change, On, Output};
use tg_repo::staged::{StagedFile, Status};

use super::Walker;
use crate::action::{Detail, FileAction, Line, Target};

impl Walker<'_> {
    pub(super) fn commit(&mut self, on: On) {
        let call = self.call;
        let message = call.text.as_deref().filter(|_| on == On::CommitMsg).unwrap_or_default();
        for (text, number) in message.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
            let line = Line { number, text: text.to_owned() };
            self.emit(on, None, Output::File, Detail::Line(line));
        }
        for (index, staged) in call.staged.iter().enumerate() {
            let target = Target::new(&self.disk.cwd, &staged.path).keeping_link();
            let lines = self.lines_with_secrets(staged, &target);
            let change = Some(match staged.status {
                Status::Added => Change::Create,
                Status::Modified => Change::Edit,
                Status::Renamed => Change::Move,
                Status::Deleted => Change::Remove,
            });
            let file = FileAction { target, change, staged: Some(index), ..FileAction::default() };
            for line in [None].into_iter().chain(lines.into_iter().map(Some)) {
                self.emit_file(on, None, Output::File, FileAction { line, ..file.clone() });
            }
        }
        if self.actions.is_empty() {
            self.emit(on, None, Output::File, Detail::Event(Vec::new()));
        }
    }

    /// The whole file is scanned, since a secret of several lines may have only some of them new.
    fn lines_with_secrets(&self, staged: &StagedFile, target: &Target) -> Vec<Line> {
        let Some(text) = staged.text.as_deref().filter(|_| staged.is_added.contains(&true)) else {
            return Vec::new();
        };
        let (policy, table) = (self.tables)(paths::parent(&target.written).unwrap_or("/"));
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_at = |offset| breaks.partition_point(|at| *at < offset);
        let mut spans: Vec<_> = (policy.secrets(table, text.as_bytes()).iter())
            .map(|secret| (line_at(secret.bytes.start), line_at(secret.bytes.end - 1)))
            .collect();
        spans.dedup();
        let lines = spans.into_iter().filter_map(|(first, last)| {
            staged.is_added.get(first..=last).filter(|added| added.contains(&true))?;
            let start = first.checked_sub(1).and_then(|it| breaks.get(it)).map_or(0, |at| at + 1);
            let end = breaks.get(last).copied().unwrap_or(text.len());
            Some(Line { number: first as u64 + 1, text: text.get(start..end)?.to_owned() })
        });
        lines.collect()
    }
}
