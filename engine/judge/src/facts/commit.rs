//! The facts of a commit. Those of a staged file come from its blob, and not from the disk.

use std::collections::BTreeSet;

use tg_base::paths;
use tg_policy::{Fact, On};
use tg_repo::staged::{StagedFile, Status};

use super::{Subject, Value};
use crate::action::{Detail, Line};

impl<'s> Subject<'s> {
    /// `None` for a fact that a commit has as any action does.
    pub(super) fn commit_fact(&self, fact: Fact) -> Option<Value<'s>> {
        if !matches!(self.on, On::PreCommit | On::CommitMsg) {
            return None;
        }
        let all = &self.call.staged;
        let file = self.file().and_then(|file| all.get(file.staged?));
        let value = match fact {
            Fact::CommitPaths => {
                let kept = all.iter().filter(|file| file.status != Status::Deleted);
                Some(Value::many(kept.map(|file| paths::join(&self.disk.cwd, &file.path))))
            }
            Fact::CommitSections => Some(Value::many(all.iter().flat_map(sections))),
            Fact::LineText => self.line().map(|line| Value::one(&line.text)),
            Fact::LineNumber => self.line().map(|line| Value::Number(line.number)),
            Fact::Content if self.on == On::CommitMsg => self.call.text.as_deref().map(Value::one),
            Fact::Content => file.filter(|file| file.text.is_some()).map(|file| {
                let added = file.lines().filter(|(_, is_added)| *is_added);
                Value::one(added.flat_map(|(line, _)| [line, "\n"]).collect::<String>())
            }),
            Fact::FileText => file.and_then(|file| file.text.as_ref()).map(Value::one),
            Fact::FileBytes => file.and_then(|file| file.bytes).map(Value::Number),
            Fact::FileBinary => file.map(|file| Value::Bool(file.is_binary)),
            Fact::FileUnread => file.map(|file| {
                Value::Bool(file.bytes.is_some() && !file.is_binary && file.text.is_none())
            }),
            _ => return None,
        };
        Some(value.unwrap_or(Value::Absent))
    }

    /// Whether `fact` is the same for all of a commit's actions, so that one test of it will do.
    pub fn is_of_whole_commit(&self, fact: Fact) -> bool {
        matches!(
            (self.on, fact),
            (On::PreCommit, Fact::CommitPaths | Fact::CommitSections)
                | (On::CommitMsg, Fact::Content)
        )
    }

    pub(super) fn line(&self) -> Option<&'s Line> {
        match &self.action?.detail {
            Detail::Line(line) => Some(line),
            Detail::File(file) => file.line.as_ref(),
            _ => None,
        }
    }
}

/// The headings that git would give the file's hunks: the last line to start with a letter.
fn sections(file: &StagedFile) -> BTreeSet<&str> {
    let (mut heading, mut changed) = (None, BTreeSet::new());
    for (line, is_added) in file.lines() {
        heading = Some(line).filter(|line| line.starts_with(char::is_alphabetic)).or(heading);
        changed.extend(heading.filter(|_| is_added && !line.trim().is_empty()));
    }
    changed
}
