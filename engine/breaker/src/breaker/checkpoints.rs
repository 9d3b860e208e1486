//! Taking checkpoints, and choosing the one to return to. They are places in the project's timeline.

use std::path::Path;

use tg_snapshot::{Checkpoint, Mark, SessionKey, Timeline};

use super::Breaker;
use crate::dead_end::Retreat;
use crate::error::{Error, Result};
use crate::state::State;

const MAX_LABEL_CHARACTERS: usize = 200;

/// What a checkpoint is taken for.
#[derive(Clone, PartialEq, Eq)]
pub enum CheckpointReason {
    FirstEdit,
    /// These commands have passed.
    Pass(Vec<String>),
    Request,
}

impl Breaker<'_> {
    /// The project's timeline, which a rehearsal leaves alone.
    pub(super) fn timeline(&self) -> Result<&Timeline> {
        let library = self.judge.library();
        let open = || {
            let settings = tg_snapshot::Settings::of(&self.policy, &library.builtin().policy());
            Some(Timeline::new(&self.root, settings, library.machine())?.until(self.deadline()))
        };
        let timeline = self.timeline.get_or_init(|| (!self.is_rehearsal()).then(open)?);
        timeline.as_ref().ok_or(Error::NoRepository)
    }

    pub(super) fn in_repository(&self) -> Result<&Timeline> {
        self.repo.as_ref().ok_or(Error::NoRepository).and_then(|_| self.timeline())
    }

    /// Keeps the working tree as it is now.
    pub fn checkpoint(&self, label: Option<&str>) -> Result<Checkpoint> {
        self.migrate()?;
        self.update(|state| {
            self.take_checkpoint(state, label.unwrap_or("on request"), CheckpointReason::Request)
        })
    }

    /// Even without a checkpoint, the edits so far are no longer the ones to take back.
    pub(super) fn take_checkpoint(
        &self,
        state: &mut State,
        label: &str,
        occasion: CheckpointReason,
    ) -> Result<Checkpoint> {
        state.history.settle();
        state.passed_at = self.timeline()?.record(label, SessionKey::UNKNOWN, false, Vec::new())?;
        let (timeline, last) = (self.in_repository()?, self.marks().pop());
        let taken = timeline.checkpoint(&self.brief(label, MAX_LABEL_CHARACTERS), |mark| {
            if let CheckpointReason::Pass(commands) = &occasion {
                (mark.checkpoint.green, mark.passed) = (true, commands.clone());
            }
            let is_same = |last: &Mark| last.checkpoint.tree == mark.checkpoint.tree;
            if let Some(last) =
                last.filter(|it| occasion != CheckpointReason::Request && is_same(it))
            {
                let green = last.checkpoint.green || mark.checkpoint.green;
                mark.checkpoint = Checkpoint { green, ..last.checkpoint };
                mark.passed.retain(|it| !last.passed.is_empty() && !last.passed.contains(it));
                mark.passed.extend(
                    last.passed.into_iter().filter(|_| occasion != CheckpointReason::FirstEdit),
                );
            }
        })?;
        // Passes of other commands must not push out the way back.
        let (marks, way_back) = (self.marks(), self.way_back(state).map(|it| it.number));
        let oldest = marks.iter().rev().skip(self.settings()?.max_checkpoints.0.max(1));
        oldest.filter(|it| Some(it.number) != way_back).for_each(|it| timeline.remove_mark(it));
        Ok(taken.checkpoint)
    }

    /// The checkpoints, oldest first.
    fn marks(&self) -> Vec<Mark> {
        let all = self.timeline().into_iter().flat_map(Timeline::marks);
        all.filter(|mark| !mark.is_backup).collect()
    }

    /// The newest checkpoint. While a command fails, the passes of other commands do not count.
    pub(super) fn way_back(&self, state: &State) -> Option<Mark> {
        let (marks, streak) = (self.marks(), state.track.streaks.last());
        let failing = state.track.gauge.trip.as_ref().and_then(|trip| trip.command.as_ref());
        let failing = failing.or(streak.map(|it| &it.command));
        let counts = |mark: &&Mark| {
            failing.is_none_or(|failing| mark.passed.is_empty() || mark.passed.contains(failing))
        };
        marks.iter().rfind(counts).or(marks.first()).cloned()
    }

    /// The folder that holds its state.
    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// The names of its checkpoints and backups, also those that are still in the repository.
    pub fn references(&self) -> Vec<String> {
        let marks = self.timeline().into_iter().flat_map(Timeline::marks);
        marks.map(|it| it.checkpoint.reference).chain(self.older_refs().0.into_keys()).collect()
    }

    /// Deletes its state, checkpoints and backups. Other working trees keep theirs.
    ///
    /// # Errors
    /// They cannot be deleted.
    pub fn purge(&self) -> Result<()> {
        let (lock, timeline) = (self.store.lock(self.deadline())?, self.timeline()?);
        timeline.delete_refs(self.older_refs().0.keys())?;
        timeline.remove_marks();
        drop(lock);
        Ok(std::fs::remove_dir_all(self.folder())?)
    }

    /// The checkpoints and then the backups, each oldest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.migrate()?;
        Ok(self.timeline()?.marks().into_iter().map(|mark| mark.checkpoint).collect())
    }

    /// Why a rollback that the policy asks for is not automatic. Any untrusted file counts, since
    /// one that only adds a `trip` rule would decide when files are overwritten.
    pub(super) fn awaits_trust(&self) -> Result<Option<String>> {
        if self.settings()?.auto_rollback.0 == 0 {
            return Ok(None);
        }
        Ok(self.policy.overview().layers.into_iter().find(|layer| !layer.trusted).map(|layer| {
            let name = tg_base::paths::below(&layer.name, &self.root).unwrap_or(&layer.name);
            format!("{} waits for the user's `tg policy trust`", tg_base::text::printable(name))
        }))
    }

    /// Rolls back, or proposes to, when the breaker has opened.
    pub(super) fn retreat(&self, state: &mut State) -> Result<Retreat> {
        let checkpoint = match (self.in_repository(), self.way_back(state)) {
            (Ok(_), Some(mark)) => mark.checkpoint.id,
            (Err(cause), _) => return Ok(Retreat::Unavailable { reason: cause.to_string() }),
            (_, None) => {
                return Ok(Retreat::Unavailable {
                    reason: "no checkpoint was taken before them".to_owned(),
                });
            }
        };
        let (files, mut withheld) = (self.touched(state), self.awaits_trust()?);
        if self.settings()?.auto_rollback.0 > 0 && withheld.is_none() && !files.is_empty() {
            match self.roll_back(state, None) {
                Ok(rollback) => return Ok(Retreat::Done(rollback)),
                Err(cause) => withheld = Some(cause.to_string()),
            }
        }
        Ok(Retreat::Proposed { checkpoint, files, withheld })
    }
}
