//! The work that a call has destroyed without naming it.

use std::collections::BTreeSet;

use crate::git::Kind;
use crate::state::State;
use crate::step::{Area, Author, Change, Step};
use crate::timeline::Timeline;
use crate::version::Version;

impl Timeline {
    /// The files whose uncommitted content `step` has left no copy of.
    pub(crate) fn vanished(&self, step: &Step, before: &State, after: &State) -> Vec<String> {
        let Some(old) = &before.scan else { return Vec::new() };
        let is_stashing = |it: &Change| it.area == Area::Stash && it.before == Version::Missing;
        if step.changes.iter().any(is_stashing) {
            return Vec::new();
        }
        // After a commit, a file is as committed too.
        let new = after.scan.as_ref().filter(|_| step.head.is_none() || self.was_reset());
        let is_reverted = |it: &Change| {
            new.is_some_and(|new| !new.is_uncommitted(&it.path))
                && old.kinds.get(&it.path) == Some(&Kind::Changed)
                && self.without_spaces(&it.before) != self.without_spaces(&it.after)
        };
        let elsewhere = BTreeSet::from_iter(after.files.values().filter_map(Version::blob));
        let mut lost: Vec<_> =
            step.differences().filter(|it| it.author == Author::Program).collect();
        lost.retain(|it| {
            it.area == Area::File
                && old.is_uncommitted(&it.path)
                && it.before.blob().is_some_and(|blob| !elsewhere.contains(blob))
                && !self.settings.not_work.has_part_of(&it.path)
                && (it.is_erasure() || is_reverted(it))
        });
        if step.changes.iter().any(|it| it.area == Area::Ref) {
            let committed = self.sizes(&lost.iter().filter_map(|it| it.before.blob()).collect());
            let committed = committed.unwrap_or_default();
            lost.retain(|it| it.before.blob().is_some_and(|blob| !committed.contains_key(blob)));
        }
        if !lost.is_empty() {
            let earlier = Vec::from_iter(self.recent_steps().filter(|it| it.number < step.number));
            lost.retain(|it| !is_generated(it, &earlier));
        }
        lost.into_iter().map(|it| it.path.clone()).collect()
    }

    fn without_spaces(&self, version: &Version) -> Vec<u8> {
        let mut bytes = self.content(version).unwrap_or_default();
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes
    }
}

/// Whether programs alone made the file, which they can do again. `earlier` is newest first.
fn is_generated(lost: &Change, earlier: &[Step]) -> bool {
    let mut version = &lost.before;
    for step in earlier {
        let Some(change) = step.differences().find(|it| it.is_of_file() && it.path == lost.path)
        else {
            continue;
        };
        let is_by_git = step.changes.iter().any(|it| matches!(it.area, Area::Ref | Area::Stash));
        if change.author != Author::Program || change.after != *version || is_by_git {
            return false;
        }
        if change.before == Version::Missing {
            return true;
        }
        version = &change.before;
    }
    false
}
