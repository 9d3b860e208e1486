//! Working out what an undo would do, and what it must leave alone.

use std::collections::BTreeSet;

use serde::Serialize;
use tg_base::paths::is_absolute;

use crate::committed::Versions;
use crate::compare::change;
use crate::error::Result;
use crate::git::UNMERGED;
use crate::look::Look;
use crate::refs::{BRANCHES, HEAD};
use crate::step::{Area, Author, Change, Head, SessionKey, Step};
use crate::timeline::Timeline;
use crate::version::{Version, covers};

const CHANGED_SINCE: &str = "it has changed again since";
const NOT_OWN: &str = "someone else may have changed it";
const ONLY_COPY: &str = "it may be the only copy of something that was not kept";
const CHECKED_OUT: &str = "it is checked out";

/// How much of a step is to be taken back.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    /// Only these files and folders, as steps name them. With none, all of it.
    pub paths: Vec<String>,
    /// Also what has changed again since.
    pub force: bool,
}

impl Wish {
    /// Whether `change` is among what it asks for.
    pub fn covers(&self, change: &Change) -> bool {
        let is_path = matches!(change.area, Area::File | Area::Index);
        self.paths.is_empty() || is_path && self.paths.iter().any(|it| covers(it, &change.path))
    }
}

/// What an undo would do.
#[derive(Debug, Default)]
pub struct Plan {
    /// Each from what is there now to what is to be there, in order.
    pub changes: Vec<Change>,
    /// What it leaves alone.
    pub left: Vec<Left>,
    /// The step that it takes back in full.
    pub(crate) undoes: Option<u64>,
}

impl Plan {
    /// Whether carrying it out would neither change anything nor tick off its step.
    pub fn is_idle(&self) -> bool {
        self.changes.is_empty() && self.undoes.is_none()
    }
}

/// Something that an undo leaves as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Left {
    /// Its kind.
    pub area: Area,
    /// Its path or name.
    pub path: String,
    /// Why.
    pub reason: String,
    /// Whether forcing would bring it back.
    pub can_force: bool,
}

impl Timeline {
    /// The newest call that has not been taken back and that changed some of `wish`, of `session` if
    /// one is given.
    pub fn last_call(&self, session: Option<SessionKey>, wish: &Wish) -> Option<Step> {
        let mut undone = BTreeSet::new();
        self.steps().find(|step| {
            let stands = !undone.contains(&step.number);
            undone.extend(step.undid.filter(|_| stands));
            let is_own =
                |it: &Change| wish.covers(it) && (it.author.is_call() || !wish.paths.is_empty());
            stands
                && !step.is_undo
                && session.is_none_or(|it| it == step.session)
                && step.differences().any(is_own)
        })
    }

    /// All that `step` changed, with the files that followed a move of `HEAD`.
    pub fn all_changes(&self, step: &Step) -> Result<Vec<Change>> {
        let mut changes = Vec::from_iter(step.differences().cloned());
        let Some((old, new)) = step.head.as_ref().filter(|_| self.repo.is_some()) else {
            return Ok(changes);
        };
        let _lock = self.store.lock(self.deadline)?;
        self.unpack_commits(step.number)?;
        let listed = BTreeSet::from_iter(step.changes.iter().map(|it| (it.area, it.path.as_str())));
        let [mut before, mut after] =
            self.differences([old, new].map(|it| it.commit.as_deref()))?;
        let others = |area, entries: &Versions| -> Vec<String> {
            entries.keys().filter(|it| !listed.contains(&(area, it.as_str()))).cloned().collect()
        };
        let staged = others(Area::Index, &before);
        changes.extend(staged.iter().map(|path| change(Area::Index, path, &before, &after)));
        let files = others(Area::File, &before);
        for side in [&mut before, &mut after] {
            side.retain(|path, _| files.binary_search(path).is_ok());
            *side = Look::new(self).checked_out(std::mem::take(side))?;
        }
        for path in &files {
            changes.push(Change {
                new_folders: usize::MAX,
                ..change(Area::File, path, &before, &after)
            });
        }
        Ok(changes)
    }

    /// How to take `step` back. No file, branch or stash is changed.
    pub fn plan(&self, step: &Step, wish: &Wish) -> Result<Plan> {
        let is_in_git = step.changes.iter().any(|it| it.area != Area::File) && self.repo.is_some();
        let head = is_in_git.then(|| self.status()).transpose()?.map(|it| it.head);
        // A kill may have left `HEAD` where it was, where it is to be, or between.
        let is_in_place = step.head.as_ref().zip(head.as_ref()).is_none_or(|((old, new), now)| {
            [old, new].iter().any(|it| it.commit == now.commit)
                && [old, new].iter().any(|it| it.branch == now.branch)
        });
        let mut changes = match is_in_place || wish.force || !wish.paths.is_empty() {
            true => self.all_changes(step)?,
            false => step.differences().cloned().collect(),
        };
        changes.retain(|it| {
            wish.covers(it) && !(it.author == Author::Unrelated && wish.paths.is_empty())
        });
        if is_in_git {
            self.unpack_commits(step.number)?;
        }
        let mut plan =
            self.plan_changes(changes, wish.force, head.as_ref().map(|it| (it, is_in_place)))?;
        let is_final = |it: &Left| it.reason != CHANGED_SINCE;
        plan.undoes =
            (wish.paths.is_empty() && plan.left.iter().all(is_final)).then_some(step.number);
        Ok(plan)
    }

    /// How to take back `changes` to files.
    pub fn plan_files(&self, changes: Vec<Change>) -> Result<Plan> {
        self.plan_changes(changes, false, None)
    }

    /// `head` is where it is now, and whether that is where the step left it.
    fn plan_changes(
        &self,
        mut changes: Vec<Change>,
        force: bool,
        head: Option<(&Head, bool)>,
    ) -> Result<Plan> {
        let _lock = self.store.lock(self.deadline)?;
        let (mut index, mut refs, mut stashes) = <(Versions, Versions, Versions)>::default();
        if let Some((head, _)) = head {
            (index, refs, stashes) =
                (self.index()?, self.refs(head)?, self.stashes().into_iter().collect());
        }
        let branch =
            head.and_then(|(it, _)| it.branch.as_ref()).map(|it| format!("{BRANCHES}{it}"));
        let has_hole = changes
            .iter()
            .any(|it| matches!(it.before, Version::Unkept(..)) && it.after == Version::Missing);
        let is_in_place = head.is_none_or(|(_, is_in_place)| is_in_place);
        let moves_head = changes.iter().any(|it| it.area == Area::Ref && it.path == HEAD);
        let (mut look, mut plan) = (Look::new(self), Plan::default());
        changes.sort_by(|one, other| (one.area, &one.path).cmp(&(other.area, &other.path)));
        for Change { area, path, before: wanted, after, author, new_folders } in changes {
            let present = match area {
                Area::File => Some(look.again(&path, &after)),
                Area::Index => index.get(&path).cloned(),
                Area::Ref => refs.get(&path).cloned(),
                Area::Stash => stashes.get(&path).cloned(),
            };
            let present = present.unwrap_or_default();
            let is_created = wanted == Version::Missing;
            let is_beside_left = area == Area::Index && plan.left.iter().any(|it| it.path == path);
            let is_out_of_reach = area != Area::File && head.is_none();
            let is_conflict = area == Area::Index && wanted == Version::Git(UNMERGED.to_owned());
            if present == wanted || is_beside_left || is_out_of_reach || is_conflict {
                continue;
            }
            // A folder comes and goes with the files in it.
            let is_as_left =
                present == after || area == Area::File && present.is_blank() && after.is_blank();
            let objection = match (&wanted, &present) {
                (Version::Unkept(gap, _), _) | (_, Version::Unkept(gap, _)) => {
                    Some((gap.reason(), false))
                }
                _ if area == Area::Ref
                    && is_created
                    && !(moves_head && is_in_place)
                    && branch.as_ref() == Some(&path) =>
                {
                    Some((CHECKED_OUT, false))
                }
                _ if force => None,
                _ if !is_as_left || area == Area::Ref && path == HEAD && !is_in_place => {
                    Some((CHANGED_SINCE, true))
                }
                _ if !author.is_call() => Some((NOT_OWN, true)),
                _ if has_hole && is_created && area == Area::File => Some((ONLY_COPY, true)),
                _ => None,
            };
            match objection {
                Some(_) if wanted.is_blank() && present.is_blank() => {}
                Some((reason, can_force)) => {
                    plan.left.push(Left { area, path, reason: reason.to_owned(), can_force })
                }
                None => {
                    // Outside the project, no folder is known to be the call's but those it lists.
                    let new_folders = if is_absolute(&path) { 0 } else { new_folders };
                    plan.changes
                        .push(Change { new_folders, ..Change::new(area, &path, present, wanted) })
                }
            }
        }
        // Files go, from the deepest, before others take their place. A ref goes once nothing is on it.
        let mut gone = Vec::from_iter(
            plan.changes.extract_if(.., |it| it.area == Area::File && it.after == Version::Missing),
        );
        gone.reverse();
        plan.changes.sort_by_key(|it| {
            (it.area, it.after == Version::Missing, it.area == Area::Ref && it.path == HEAD)
        });
        plan.changes.splice(..0, gone);
        Ok(plan)
    }
}
