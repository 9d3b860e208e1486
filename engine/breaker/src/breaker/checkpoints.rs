//! Taking checkpoints, and returning to them.

use std::path::Path;

use tg_snapshot::checkpoint::{self, Checkpoint, NAMESPACE};
use tg_snapshot::git::Git;
use tg_snapshot::journal::SessionKey;
use tg_snapshot::rollback::{self, Rollback, Skipped, Step};
use tg_snapshot::stamp::{Stamp, folders_above};
use xxhash_rust::xxh3::xxh3_64;

use super::Breaker;
use crate::dead_end::Retreat;
use crate::error::{Error, Result};
use crate::expiry;
use crate::recent::{keep_last, now, timestamp};
use crate::state::State;

const MAX_LABEL_CHARACTERS: usize = 200;
const MIN_BACKUPS: usize = 20;

/// What a checkpoint is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckpointReason {
    FirstEdit,
    Pass,
    Request,
}

impl Breaker<'_> {
    fn git(&self) -> Result<Git<'_>> {
        let repo =
            self.repo.as_ref().filter(|_| !self.is_rehearsal()).ok_or(Error::NoRepository)?;
        Ok(Git { repo, scratch: &self.scratch, deadline: self.deadline() })
    }

    /// Commits the working tree to a private ref.
    pub fn checkpoint(&self, label: Option<&str>) -> Result<Checkpoint> {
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
        state.baseline = state.journal.advance();
        state.history.settle();
        let (git, green) = (self.git()?, occasion == CheckpointReason::Pass);
        let (tree, partial) = checkpoint::write_tree(git)?;
        let is_same =
            |last: &&mut Checkpoint| occasion != CheckpointReason::Request && last.tree == tree;
        if let Some(last) = state.checkpoints.last_mut().filter(is_same) {
            (last.epoch, last.green, last.partial) = (state.baseline, last.green || green, partial);
            return Ok(last.clone());
        }
        let mut taken = Checkpoint {
            green,
            partial,
            tree,
            ..self.draft("cp", "checkpoints", label, state.baseline)
        };
        taken.commit = checkpoint::commit_tree(git, &taken.tree, &taken.reference, &taken.label)?;
        state.checkpoints.push(taken.clone());
        self.forget_oldest(state, git, self.settings()?.max_checkpoints.0.max(1));
        Ok(taken)
    }

    /// All the working trees of a repository share its refs, so a number alone would not do.
    fn draft(&self, prefix: &str, folder: &str, label: &str, epoch: u64) -> Checkpoint {
        let salt = xxh3_64(format!("{} {}", self.root, now()).as_bytes()) >> 40;
        let id = format!("{prefix}-{epoch}-{salt:06x}");
        Checkpoint {
            reference: format!("{NAMESPACE}/{folder}/{id}"),
            id,
            commit: String::new(),
            label: self.brief(label, MAX_LABEL_CHARACTERS),
            created_at: timestamp(),
            green: false,
            partial: false,
            tree: String::new(),
            epoch,
        }
    }

    fn forget_oldest(&self, state: &mut State, git: Git<'_>, most: usize) {
        let mut dropped = keep_last(&mut state.checkpoints, most);
        // A backup may be the only copy of some work, so no setting makes them fewer.
        dropped.extend(keep_last(&mut state.backups, most.max(MIN_BACKUPS)));
        checkpoint::delete(git, dropped.iter().map(|it| it.reference.as_str()));
        let oldest = state.checkpoints.iter().chain(&state.backups).map(|it| it.epoch).min();
        state.journal.writes.retain(|write| Some(write.epoch) >= oldest);
    }

    /// The folder that holds its state.
    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// The checkpoints and backups in its repository that no working tree's state knows of.
    pub fn stray_refs(&self) -> Vec<String> {
        let machine = self.judge.library().machine();
        self.repo.as_ref().map(|repo| expiry::stray_refs(repo, machine)).unwrap_or_default()
    }

    /// Deletes its state, its refs and the stray ones. Other working trees keep theirs.
    ///
    /// # Errors
    /// The state cannot be read or deleted.
    pub fn purge(&self) -> Result<()> {
        let lock = self.store.lock(self.deadline())?;
        if let Ok(git) = self.git() {
            let (state, strays) = (self.load()?, self.stray_refs());
            checkpoint::delete(git, state.references().chain(strays.iter().map(String::as_str)));
        }
        drop(lock);
        Ok(std::fs::remove_dir_all(self.folder())?)
    }

    /// What the newest checkpoint holds of `file`.
    pub(super) fn at_checkpoint(&self, state: &State, file: &str) -> Option<Vec<u8>> {
        let commit = state.checkpoints.last().map_or("HEAD", |it| &it.commit);
        Some(checkpoint::read(self.git().ok()?, commit, &[file]).ok()?.remove(file)?.bytes)
    }

    /// The checkpoints and then the backups, each oldest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let State { checkpoints, backups, .. } = self.load()?;
        Ok([checkpoints, backups].concat())
    }

    /// Takes back the agent's writes since the checkpoint `id`, or the newest. A backup's id undoes
    /// the rollback that saved it.
    ///
    /// # Errors
    /// There is no such checkpoint, or git fails. No file has then been changed.
    pub fn rollback(&self, id: Option<&str>) -> Result<Rollback> {
        self.update(|state| self.roll_back(state, id))
    }

    fn roll_back(&self, state: &mut State, id: Option<&str>) -> Result<Rollback> {
        let git = self.git()?;
        let target = match id {
            Some(id) => state
                .checkpoints
                .iter()
                .chain(&state.backups)
                .find(|it| it.id == id || it.reference == id),
            None => state.checkpoints.last(),
        };
        let target = target.cloned().ok_or_else(|| {
            Error::Refused(match id {
                Some(id) => format!(
                    "there is no checkpoint `{}`: `tg breaker checkpoint --list` shows them",
                    self.brief(id, 80)
                ),
                None => "there is no checkpoint yet".to_owned(),
            })
        })?;
        let mut writes = state.journal.since(target.epoch);
        let is_undoing = state.backups.iter().any(|backup| backup.id == target.id);
        if is_undoing {
            let all = &state.journal.writes;
            writes.retain(|write| {
                all.iter().any(|it| it.epoch == target.epoch && it.file == write.file)
            });
        }
        // After a trip, the edits to take back are those of the session that looped.
        let looper = Some(state.track.gauge.session).filter(|it| *it != SessionKey::UNKNOWN);
        if let Some(looper) = looper.filter(|_| id.is_none() && state.track.gauge.trip.is_some()) {
            writes.retain(|it| it.authors.is_empty() || it.authors.contains(&looper));
            writes.iter_mut().for_each(|it| it.shared |= it.authors.len() > 1);
        }
        let (steps, skipped) = rollback::plan(git, &target, &writes)?;
        let mut report = Rollback { checkpoint: target.id, skipped, ..Rollback::default() };
        if steps.is_empty() {
            return Ok(report);
        }
        report.backup = Some(self.back_up(state, &steps, git)?);
        for step in steps {
            match step.apply(Path::new(&self.root)) {
                Ok(()) if step.wanted.stamp == Stamp::Missing => report.deleted.push(step.file),
                Ok(()) => report.restored.push(step.file),
                Err(cause) => {
                    report.skipped.push(Skipped { file: step.file, reason: cause.to_string() })
                }
            }
        }
        self.recover(state);
        state.history.revert(!is_undoing);
        self.forget_oldest(state, git, self.settings()?.max_checkpoints.0.max(1));
        Ok(report)
    }

    /// Saves what `steps` will overwrite, and that they are about to, before any is taken.
    fn back_up(&self, state: &mut State, steps: &[Step], git: Git<'_>) -> Result<String> {
        let mut backup =
            self.draft("backup", "backups", "before a rollback", state.journal.advance());
        let files: Vec<_> = steps
            .iter()
            .map(|it| (it.file.as_str(), it.present.stamp, it.present.bytes.as_slice()))
            .collect();
        backup.commit = checkpoint::commit_files(git, &files, &backup.reference)?;
        for Step { file, present, wanted, .. } in steps {
            let new_folders = folders_above(file).take_while(|it| !self.path(it).is_dir()).count();
            state.journal.record(file, Some(present.stamp), wanted.stamp, new_folders);
        }
        let id = backup.id.clone();
        state.backups.push(backup);
        state.is_rolling_back = true;
        self.store.save(state)?;
        Ok(id)
    }

    /// Ends a rollback, also one that was killed: the steps that were not taken leave the journal.
    pub(super) fn recover(&self, state: &mut State) {
        if !std::mem::take(&mut state.is_rolling_back) {
            return;
        }
        let epoch = state.journal.epoch;
        state.journal.writes.retain(|write| {
            let path = self.path(&write.file);
            write.epoch != epoch || {
                rollback::remove_draft(&path);
                Some(Stamp::of(&path)) != write.before
            }
        });
        state.journal.advance();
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
        let current = state.checkpoints.last().filter(|it| it.epoch >= state.baseline);
        let checkpoint = match (self.git(), current) {
            (Ok(_), Some(checkpoint)) => checkpoint.id.clone(),
            (Err(cause), _) => return Ok(Retreat::Unavailable { reason: cause.to_string() }),
            (_, None) => {
                return Ok(Retreat::Unavailable {
                    reason: "no checkpoint was taken before them".to_owned(),
                });
            }
        };
        let (files, mut withheld) = (state.touched(), self.awaits_trust()?);
        if self.settings()?.auto_rollback.0 > 0 && withheld.is_none() && !files.is_empty() {
            match self.roll_back(state, None) {
                Ok(rollback) => return Ok(Retreat::Done(rollback)),
                Err(cause) => withheld = Some(cause.to_string()),
            }
        }
        Ok(Retreat::Proposed { checkpoint, files, withheld })
    }
}
