//! Whether some uncommitted work is one session's alone.

use std::collections::BTreeSet;

use tg_policy::Change as How;

use crate::error::Result;
use crate::git::Kind;
use crate::look::Look;
use crate::state::State;
use crate::step::{Author, SessionKey, Step};
use crate::timeline::Timeline;
use crate::version::{Version, covers};

impl Timeline {
    /// Whether `session` wrote all that doing `how` to the absolute `path` would lose, and it is kept.
    pub fn is_own_work(&self, session: SessionKey, path: &str, how: How) -> Result<bool> {
        let path = self.name_of(path);
        let steps = Vec::from_iter(self.recent_steps().filter(|it| it.session == session));
        let mut written = steps.iter().flat_map(Step::differences);
        if self.repo.is_none() || !written.any(|it| covers(&path, &it.path)) {
            return Ok(false);
        }
        let _lock = self.store.lock(self.deadline)?;
        let (mut look, mut state) = (Look::new(self), State::default());
        look.scan(&mut state)?;
        let scan = state.scan.unwrap_or_default();
        let is_at_stake = |kind: Kind| match how {
            How::Restore | How::Reset => kind == Kind::Changed,
            How::Clean => kind == Kind::Untracked,
            _ => kind != Kind::Filtered,
        };
        let is_unknown = |it: &String| {
            (covers(&path, it) || covers(it, &path))
                && !self.settings.skipped_if_ignored.has_name_of(it)
        };
        if is_at_stake(Kind::Ignored) && scan.unseen.iter().any(is_unknown) {
            return Ok(false);
        }
        let files = scan.kinds.iter().filter(|(it, kind)| covers(&path, it) && is_at_stake(**kind));
        let files = BTreeSet::from_iter(files.map(|(it, _)| it.as_str()));
        let committed = look.committed(scan.head.commit.as_deref(), &files)?;
        let is_own = |file: &&str| {
            let present = state.files.get(*file).unwrap_or(&Version::Missing);
            let staged = scan.staged.get(*file).and_then(Version::staged_object);
            let versions = versions_by(&steps, file, present, committed.get(*file));
            matches!(present, Version::Folder(_))
                || !matches!(present, Version::Unkept(..))
                    && versions.is_some_and(|all| {
                        staged.is_none() || all.iter().any(|it| it.blob() == staged)
                    })
        };
        Ok(!files.is_empty() && files.iter().all(is_own))
    }
}

/// The versions through which `steps`, newest first, took `file` from its `committed` one to the
/// `present` one, if nobody else had a hand in it. A program may only carry on what they wrote.
fn versions_by<'s>(
    steps: &'s [Step],
    file: &str,
    present: &'s Version,
    committed: Option<&Version>,
) -> Option<Vec<&'s Version>> {
    let mut versions = vec![present];
    for step in steps {
        let Some(change) = step.differences().find(|it| it.is_of_file() && it.path == file) else {
            continue;
        };
        let is_written = change.author.is_call() && !step.moves && !step.is_undo;
        if !is_written || versions.last() != Some(&&change.after) {
            return None;
        }
        if change.before == *committed.unwrap_or(&Version::Missing) {
            return (change.author == Author::Named).then_some(versions);
        }
        versions.push(&change.before);
    }
    None
}
