//! What differs between a project as it was before a call, and as it is now.

use std::collections::BTreeSet;

use crate::committed::Versions;
use crate::error::Result;
use crate::git::Kind;
use crate::look::Look;
use crate::state::{Scan, State, holds};
use crate::step::{Area, Change, Intent};
use crate::version::{Gap, Version, folders_above};

impl Look<'_> {
    /// The project now, and each change since `before`. If `HEAD` has moved, also what has not changed.
    pub fn compare(&mut self, intent: &Intent, before: &State) -> Result<(State, Vec<Change>)> {
        let mut after = State { whole: before.whole.clone(), ..State::default() };
        // Without git, which the call may have deleted, the files that were kept can still be compared.
        if before.scan.is_some() {
            _ = self.scan(&mut after);
        }
        self.add_named_folders(intent, &mut after);
        for (path, old) in &before.files {
            if self.is_still_unkept(path, old) || !after.files.contains_key(path) {
                after.files.insert(path.clone(), self.again(path, old));
            }
        }
        let scans = before.scan.as_ref().zip(after.scan.as_ref());
        let has_moved = scans.is_some_and(|(old, new)| old.head.commit != new.head.commit);
        let mut earlier = Versions::new();
        let mut were_clean = BTreeSet::new();
        for path in after.files.keys().filter(|path| !before.files.contains_key(*path)) {
            let scans = scans.filter(|(old, _)| !holds(&old.unseen, path));
            let kind = scans.and_then(|(_, new)| new.kinds.get(path));
            if holds(&before.whole, path) {
                earlier.insert(path.clone(), Version::Missing);
            } else if let Some(kind) = kind {
                earlier.insert(path.clone(), Version::Missing);
                let may_be_committed = has_moved || matches!(kind, Kind::Changed | Kind::Filtered);
                were_clean.extend(may_be_committed.then_some(path.as_str()));
            }
        }
        let commit = before.scan.as_ref().and_then(|scan| scan.head.commit.as_deref());
        match self.committed(commit, &were_clean) {
            Ok(committed) => earlier.extend(committed),
            // Git still has these, and the rest must not be lost for their sake.
            Err(_) => earlier.extend(
                were_clean.iter().map(|it| ((*it).to_owned(), Version::Unkept(Gap::Late, 0))),
            ),
        }

        let mut changes = Vec::new();
        for (path, old) in before.files.iter().chain(&earlier) {
            let new = after.files.get(path).cloned().unwrap_or_default();
            if has_moved || *old != new {
                let is_new = |it: &&str| !matches!(before.files.get(*it), Some(Version::Folder(_)));
                let new_folders = folders_above(path).take_while(is_new).count();
                changes.push(Change {
                    new_folders,
                    ..Change::new(Area::File, path, old.clone(), new)
                });
            }
        }
        if let Some((old, new)) = scans {
            changes.extend(self.in_index(old, new).unwrap_or_default());
            let mut refs = between(Area::Ref, &old.refs, &new.refs);
            if !refs.is_empty() {
                let elsewhere = self.timeline.branches_elsewhere();
                refs.retain(|change| !elsewhere.contains(&change.path));
            }
            changes.extend(refs.into_iter().chain(between(
                Area::Stash,
                &old.stashes,
                &new.stashes,
            )));
        }
        Ok((after, changes))
    }

    fn in_index(&self, old: &Scan, new: &Scan) -> Result<Vec<Change>> {
        let has_moved = old.head.commit != new.head.commit;
        let paths = BTreeSet::from_iter(old.staged.keys().chain(new.staged.keys()));
        // What is not staged is as `HEAD` has it.
        let entries = |scan: &Scan| -> Result<Versions> {
            let others = paths.iter().filter(|it| !scan.staged.contains_key(**it));
            let others = others.map(|it| it.as_str()).collect();
            let mut entries = self.timeline.tree(scan.head.commit.as_deref(), &others)?;
            entries.extend(scan.staged.clone());
            Ok(entries)
        };
        let (before, after) = (entries(old)?, entries(new)?);
        let changes = paths.iter().map(|path| change(Area::Index, path, &before, &after));
        Ok(changes.filter(|it| has_moved || it.before != it.after).collect())
    }
}

pub fn change(area: Area, path: &str, before: &Versions, after: &Versions) -> Change {
    let [before, after] = [before, after].map(|it| it.get(path).cloned().unwrap_or_default());
    Change::new(area, path, before, after)
}

fn between(area: Area, before: &Versions, after: &Versions) -> Vec<Change> {
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let differing = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
    differing.map(|name| change(area, name, before, after)).collect()
}
