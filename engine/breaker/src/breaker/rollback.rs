//! Taking back the agent's steps since a checkpoint, and nobody else's.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::paths;
use tg_snapshot::{Author, Change, Mark, Plan, SessionKey, Step, Timeline, Version, Wish, merged};

use super::Breaker;
use crate::error::{Error, Result};
use crate::rollback::{Rollback, Skipped};
use crate::state::State;

impl Breaker<'_> {
    /// Takes back the agent's writes since the checkpoint `id`, or the one that the open problem
    /// began at. A backup's id undoes the rollback that saved it.
    ///
    /// # Errors
    /// There is no such checkpoint, or git fails. No file has then been changed.
    pub fn rollback(&self, id: Option<&str>) -> Result<Rollback> {
        self.migrate()?;
        self.update(|state| self.roll_back(state, id))
    }

    pub(super) fn roll_back(&self, state: &mut State, id: Option<&str>) -> Result<Rollback> {
        let timeline = self.in_repository()?;
        if timeline.settings().max_bytes == 0 {
            return Err(Error::Refused("no work is kept, since `undo_max_bytes` is 0".to_owned()));
        }
        timeline.catch_up()?;
        let is_named = |it: &Mark| {
            [&it.checkpoint.id, &it.checkpoint.reference].iter().any(|it| Some(it.as_str()) == id)
        };
        let target = match id {
            Some(id) => timeline.marks().into_iter().find(is_named).ok_or_else(|| {
                let id = self.brief(id, 80);
                format!("there is no checkpoint `{id}`: `tg breaker checkpoint --list` shows them")
            }),
            None => {
                let found = self.way_back(state).or_else(|| start_of_last_session(timeline));
                found.ok_or_else(|| "there is no checkpoint yet".to_owned())
            }
        };
        let target = target.map_err(Error::Refused)?;
        // After a trip, the edits to take back are those of the session that looped.
        let looper = Some(state.track.gauge.session).filter(|it| {
            *it != SessionKey::UNKNOWN && id.is_none() && state.track.gauge.trip.is_some()
        });
        let plan = match target.is_backup {
            true => timeline
                .plan(&timeline.step(target.number).unwrap_or_default(), &Wish::default())?,
            false => self.plan_since(&target, looper)?,
        };
        let (mut report, mut left) = (Rollback::default(), plan.left.clone());
        if !plan.changes.is_empty() {
            let label = format!("tg breaker rollback {}", target.checkpoint.id);
            let done = timeline.restore(plan, &label, SessionKey::UNKNOWN, |number| {
                let backup = timeline.new_mark(number, true, "before a rollback");
                timeline.save_mark(&backup).map(|()| report.backup = Some(backup.checkpoint.id))
            })?;
            for change in done.changes.into_iter().filter(Change::is_of_file) {
                let files = if change.after.is_blank() {
                    &mut report.deleted
                } else {
                    &mut report.restored
                };
                files.push(change.path);
            }
            report.deleted.sort();
            left = done.left;
            state.history.revert(!target.is_backup);
        }
        report.skipped =
            left.into_iter().map(|it| Skipped { file: it.path, reason: it.reason }).collect();
        Ok(Rollback { checkpoint: target.checkpoint.id, ..report })
    }

    fn plan_since(&self, target: &Mark, looper: Option<SessionKey>) -> Result<Plan> {
        let timeline = self.timeline()?;
        let (mut edits, authors) = self.edits_since(target.number);
        if let Some(looper) = looper {
            edits.retain_mut(|edit| {
                let Some(sessions) = authors.get(&edit.path) else { return true };
                edit.author = if sessions.len() > 1 { Author::Other } else { edit.author };
                sessions.contains(&looper)
            });
        }
        let files = edits.iter().filter(|it| it.is_of_file()).map(|it| it.path.as_str());
        let held = timeline.versions_at(target, &BTreeSet::from_iter(files))?;
        for edit in &mut edits {
            // Someone changed it between the checkpoint and the agent's first write.
            let differs = |it: &Version| {
                it.blob() != edit.before.blob() && !matches!(it, Version::Unkept(..))
            };
            if held.get(&edit.path).is_some_and(differs) {
                edit.author = Author::Other;
            }
        }
        Ok(timeline.plan_files(edits)?)
    }

    /// For each file, the steps after the one with `number` as one, and the sessions that made them.
    pub(super) fn edits_since(
        &self,
        number: u64,
    ) -> (Vec<Change>, BTreeMap<String, Vec<SessionKey>>) {
        let steps = self.timeline().into_iter().flat_map(Timeline::steps);
        let steps = Vec::from_iter(steps.take_while(|it| it.number > number));
        let (mut edits, mut authors) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        // A rollback leaves git alone, and so also the files that followed a checkout or a reset.
        for step in steps.iter().rev().filter(|it| it.head.is_none() && !it.is_unfinished) {
            for edit in step.differences().filter(|it| self.is_edit(step, it)) {
                edits.push(edit.clone());
                if step.session != SessionKey::UNKNOWN {
                    let sessions = authors.entry(edit.path.clone()).or_default();
                    sessions.extend(Some(step.session).filter(|it| !sessions.contains(it)));
                }
            }
        }
        (merged(edits.into_iter()), authors)
    }

    /// Both ends of a move count wherever they are, or one would be taken back without the other.
    fn is_edit(&self, step: &Step, change: &Change) -> bool {
        let by_shell = !(step.is_tool || step.is_undo);
        change.author != Author::Unrelated
            && (step.moves
                || !paths::is_absolute(&change.path)
                    && self.relative(&paths::child(&self.root, &change.path), by_shell).is_some())
    }

    /// The files that the agent has changed since the checkpoint that a rollback returns to.
    pub(super) fn touched(&self, state: &State) -> Vec<String> {
        let edits =
            self.edits_since(self.way_back(state).map_or(state.passed_at, |it| it.number)).0;
        edits
            .into_iter()
            .filter(|it| it.is_of_file() && it.before != it.after)
            .map(|it| it.path)
            .collect()
    }
}

/// A session that has only run scripts has no checkpoint, but its steps show where it began.
fn start_of_last_session(timeline: &Timeline) -> Option<Mark> {
    let calls = Vec::from_iter(timeline.steps().filter(|it| !it.is_undo));
    let session = calls.first()?.session;
    let first = calls.iter().take_while(|it| it.session == session).last()?;
    let mark =
        timeline.new_mark(first.number.saturating_sub(1), false, "before the agent's first edit");
    timeline.save_mark(&mark).ok().map(|()| mark)
}
