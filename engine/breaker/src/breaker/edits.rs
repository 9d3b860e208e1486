//! Recording the agent's writes: announced before they happen, and completed afterwards.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use tg_base::paths;
use tg_judge::Finding;
use tg_snapshot::{Author, Change, Gap, Intent, Named, SessionKey, Timeline, Version};
use xxhash_rust::xxh3::xxh3_64;

use super::Breaker;
use super::checkpoints::CheckpointReason;
use crate::announcement::{self, Announcement};
use crate::dead_end::DeadEnd;
use crate::edit::{Churn, Edit, line_hashes, sides_of_diff};
use crate::error::{Error, Result};
use crate::facts::{self, Measures, Sign};
use crate::gauge::{Circuit, Gauge, Risk};
use crate::recent::{keep_last, now};
use crate::run::is_run_output;
use crate::settings::CodeLists;
use crate::state::{Head, State};

/// What the timeline calls a write that the agent reports itself.
const REPORTED: &str = "a reported edit";
const MAX_SESSIONS: usize = 8;
/// After this long a pause, the user has likely worked on the files, so an edit counts as a first.
const PAUSE_MS: i64 = 60 * 60 * 1000;
/// How long before `tg run` starts the command line that holds it may have been announced.
const SAME_LINE: Duration = Duration::from_secs(30);

/// What is told of a write besides its file.
#[derive(Clone, Copy, Debug)]
pub enum Written<'w> {
    /// Nothing: the file is compared with its snapshot, or else with the checkpoint.
    Disk,
    /// A unified diff.
    Diff(&'w str),
    /// The text before, and the text after unless that is on disk.
    Texts(&'w str, Option<&'w str>),
}

/// What recording some writes came to.
#[derive(Clone, Debug)]
pub struct Edited {
    /// The files that did change.
    pub edits: Vec<Edit>,
    /// The breaker's state afterwards.
    pub circuit: Circuit,
    /// The risk afterwards.
    pub risk: Risk,
    /// The record of the trip, if they opened the breaker.
    pub dead_end: Option<DeadEnd>,
    /// What the agent should hear, if they did not.
    pub notes: Vec<Finding>,
}

impl Breaker<'_> {
    /// `path` from the root, if it is a part of the project that is tracked. What a command writes
    /// to ignored files and logs is its output, not an edit.
    pub fn relative<'p>(&self, path: &'p str, by_shell: bool) -> Option<&'p str> {
        let relative = paths::below(path, &self.root)?;
        let is_output = || {
            is_run_output(relative, &self.policy)
                || self
                    .repo
                    .as_ref()
                    .is_some_and(|repo| repo.is_ignored(relative, Path::new(path).is_dir()))
        };
        let is_gits = relative.split('/').any(|name| name.eq_ignore_ascii_case(".git"));
        (!(is_gits || by_shell && is_output())).then_some(relative)
    }

    /// Snapshots `files`, which the agent is about to write, after a checkpoint if this is the first
    /// edit of the session. `can_warn` is whether a note on the write reaches the agent beforehand.
    /// Gives why that checkpoint could not be taken.
    pub fn announce(
        &self,
        files: &[&str],
        line: Option<&str>,
        can_warn: bool,
    ) -> Result<Option<Error>> {
        let session = self.session.unwrap_or_default();
        let is_first =
            |head: &Head| !head.sessions.contains(&session) || now() - head.active > PAUSE_MS;
        let head = self.store.head();
        let is_warned_now = can_warn && head.gauge(self.session).owes_warning();
        let mut fault = None;
        if is_first(&head) {
            fault = self.migrate().err();
        }
        if is_first(&head) || is_warned_now {
            self.update(|state| {
                state.track.gauge.warned |= is_warned_now;
                if is_first(&state.head) {
                    fault = self
                        .begin(state, session)
                        .err()
                        .filter(|it| !matches!(it, Error::NoRepository))
                        .or(fault.take());
                }
                Ok(())
            })?;
        }
        for snapshot in files.iter().map(|file| self.snapshot(file)) {
            let line = line.map(|it| xxh3_64(it.as_bytes()));
            self.store.announce(&Announcement { line, session: self.session, ..snapshot })?;
        }
        Ok(fault)
    }

    fn begin(&self, state: &mut State, session: SessionKey) -> Result<()> {
        state.head.sessions.retain(|known| *known != session);
        state.head.sessions.push(session);
        keep_last(&mut state.head.sessions, MAX_SESSIONS);
        self.store.announced_within(Duration::ZERO);
        // The edits of an open problem are still the ones to take back.
        if state.all().all(|it| it.streaks.is_empty()) || self.touched(state).is_empty() {
            self.take_checkpoint(
                state,
                "before the agent's first edit",
                CheckpointReason::FirstEdit,
            )?;
        }
        Ok(())
    }

    fn snapshot(&self, file: &str) -> Announcement {
        let newest = || self.timeline().ok()?.steps().next().map(|step| step.number);
        let step = self.path(file).is_dir().then(|| newest().unwrap_or(0));
        Announcement { step, ..Announcement::take(Path::new(&self.root), file) }
    }

    /// Keeps `file` before a write that no hook will see.
    pub fn keep_file(&self, file: &str) -> Result<()> {
        let named =
            vec![Named { path: paths::child(&self.root, file), how: tg_policy::Change::Edit }];
        let (key, label) = (xxh3_64(file.as_bytes()), REPORTED.to_owned());
        let intent = Intent { key, agent: key, label, named, is_tool: true, ..Intent::default() };
        Ok(self.timeline()?.begin(intent).map(drop)?)
    }

    /// Forgets that `files` were announced, since the write has failed.
    pub fn withdraw(&self, files: &[&str]) {
        files.iter().for_each(|file| drop(self.store.redeem(file)));
    }

    /// Records what has become of those of `files` that were announced.
    pub fn complete(&self, files: &[&str]) -> Result<Option<Edited>> {
        let snapshots: Vec<_> = files.iter().filter_map(|file| self.store.redeem(file)).collect();
        if snapshots.is_empty() {
            return Ok(None);
        }
        self.update(|state| {
            let author = snapshots.iter().find_map(|it| it.session);
            self.record_in(state, author.unwrap_or_default());
            let lists = self.policy.settings()?;
            let changes = snapshots
                .iter()
                .flat_map(|before| self.compare(before, &snapshots, &lists, state))
                .collect();
            self.conclude(state, changes).map(Some)
        })
    }

    /// The same for all that the command `line` announced. Its paths cannot be worked out again
    /// once it has run: `rm *.txt` then names no file, and `mv a b` would move into `b`.
    pub fn complete_line(&self, line: &str) -> Result<Option<Edited>> {
        let mut announced = self.store.announced_within(Duration::MAX);
        announced.retain(|it| it.line == Some(xxh3_64(line.as_bytes())));
        self.complete(&announced.iter().map(|it| it.path.as_str()).collect::<Vec<_>>())
    }

    /// Records the writes of the command line that has just started `tg run`. The harness reports
    /// them only when the line ends, after the run that they belong before.
    pub fn complete_command_line(&self) -> Result<Option<Edited>> {
        let mut announced = self.store.announced_within(SAME_LINE);
        if !announced.is_empty() {
            self.timeline()?.catch_up()?;
        }
        announced.retain(|it| {
            it.line.is_some()
                && self.session.is_none_or(|own| it.session == Some(own))
                && !self.changed(it).is_empty()
        });
        self.complete(&announced.iter().map(|it| it.path.as_str()).collect::<Vec<_>>())
    }

    /// The files at or below the path of `before` that have changed since.
    fn changed(&self, before: &Announcement) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        if announcement::read(&self.path(&before.path)).0 != before.stamp {
            files.insert(before.path.clone());
        }
        if let Some((number, timeline)) = before.step.zip(self.timeline().ok()) {
            let steps = timeline.steps().take_while(|step| step.number > number);
            let named = steps.flat_map(|step| step.changes).filter(|it| {
                it.author == Author::Named && it.is_of_file() && it.before != it.after
            });
            files.extend(
                named.map(|it| it.path).filter(|it| Path::new(it).starts_with(&before.path)),
            );
        }
        files
    }

    /// Measures the edits since `before`, but for those that another of `all` is nearer to.
    fn compare(
        &self,
        before: &Announcement,
        all: &[Announcement],
        lists: &CodeLists,
        state: &State,
    ) -> Vec<(Edit, Churn)> {
        let is_nearer = |other: &Announcement, file: &str| {
            other.path.len() > before.path.len() && Path::new(file).starts_with(&other.path)
        };
        let files = self.changed(before).into_iter();
        let edit = |file: String| {
            // The lines of the files in a directory are not known.
            let (lines, bytes) = match file == before.path {
                true => (&*before.lines, announcement::read(&self.path(&file)).1),
                false => Default::default(),
            };
            Edit::between(&file, lines, &bytes, &state.track.prints, lists, &self.policy)
        };
        files.filter(|file| !all.iter().any(|it| is_nearer(it, file))).map(edit).collect()
    }

    /// Puts a reported write to `file` in the timeline, unless a hook has. Gives the session of that
    /// hook, and what the file held before if the write is news.
    fn add_to_timeline(
        &self,
        timeline: &Timeline,
        state: &State,
        file: &str,
    ) -> Result<(SessionKey, Option<Vec<u8>>)> {
        timeline.end(SessionKey::UNKNOWN, xxh3_64(file.as_bytes()), false)?;
        let (mark, after) = (self.way_back(state), timeline.version_of(file)?);
        let since = mark.as_ref().map_or(state.passed_at, |it| it.number);
        let last = timeline.steps().take_while(|step| step.number > since).find_map(|step| {
            step.differences()
                .find(|it| it.path == file && it.is_of_file())
                .map(|it| (step.session, it.after.clone()))
        });
        let before = match (last, mark) {
            (Some((session, known)), _) if known == after => return Ok((session, None)),
            (Some((_, known)), _) => Some(known),
            (None, Some(mark)) => timeline.versions_at(&mark, &[file].into())?.remove(file),
            (None, None) => None,
        };
        let before = before.unwrap_or(Version::Unkept(Gap::Late, 0));
        let text = timeline.content(&before)?;
        let change = Change { path: file.to_owned(), before, after, ..Change::default() };
        let changes = Vec::from_iter((change.before != change.after).then_some(change));
        timeline.record(REPORTED, SessionKey::UNKNOWN, false, changes)?;
        Ok((SessionKey::UNKNOWN, Some(text)))
    }

    /// Records a write to `file` that the agent reports itself.
    ///
    /// # Errors
    /// The diff changes no line, or the state cannot be kept.
    pub fn record_edit(&self, file: &str, written: Written<'_>) -> Result<Edited> {
        let no_diff =
            || Error::Refused("the diff has no line that starts with `+` or `-`".to_owned());
        let sides = match written {
            Written::Disk => None,
            Written::Diff(diff) => {
                sides_of_diff(diff).map(|(old, new)| Some((old, Some(new)))).ok_or_else(no_diff)?
            }
            Written::Texts(old, new) => Some((old.to_owned(), new.map(str::to_owned))),
        };
        let edited = self.update(|state| {
            let (snapshot, (stamp, bytes)) =
                (self.store.redeem(file), announcement::read(&self.path(file)));
            let added = self.timeline().ok().map(|it| self.add_to_timeline(it, state, file));
            let (author, earlier) = added.transpose()?.unwrap_or_default();
            let is_new = snapshot.as_ref().map_or(earlier.is_some(), |it| it.stamp != stamp);
            self.record_in(state, author);
            let lines = match (&sides, snapshot) {
                (Some((old, _)), _) => line_hashes(old.as_bytes()),
                (None, Some(snapshot)) => snapshot.lines,
                (None, None) => line_hashes(&earlier.unwrap_or_default()),
            };
            let after =
                sides.as_ref().and_then(|(_, new)| new.as_deref()).map_or(&*bytes, str::as_bytes);
            let lists = self.policy.settings()?;
            let change =
                Edit::between(file, &lines, after, &state.track.prints, &lists, &self.policy);
            let counts = is_new || sides.is_some() && change.0.added + change.0.removed > 0;
            self.conclude(state, counts.then_some(change).into_iter().collect())
        })?;
        // The next edit may come unannounced.
        self.store.announce(&self.snapshot(file))?;
        Ok(edited)
    }

    fn conclude(&self, state: &mut State, changes: Vec<(Edit, Churn)>) -> Result<Edited> {
        let (settings, track) = (self.settings()?, &mut state.track);
        let mut effects = Vec::new();
        // The warning that could not be given before the write.
        if let Some((edit, _)) = changes.first().filter(|_| track.gauge.owes_warning()) {
            effects = facts::hear(self.judge, &self.root, Some(&edit.file), &track.gauge, &[]);
            track.gauge.warned = true;
        }
        let is_stuck = track.streaks.last().is_some_and(|streak| !streak.is_advancing);
        let (mut edits, mut flip_flop, mut is_rework, mut is_attempt) =
            (Vec::new(), None, false, false);
        for (edit, churn) in changes {
            let counts = churn.prints.is_none() && track.last_run_failed;
            track.add_edit(&edit, churn);
            state.history.add_edit(&edit);
            if counts {
                // To mend a slip is to put lines back once. A loop has repeated, or does it twice.
                let is_loop = track.streak() > 1 || track.retries_lines();
                flip_flop =
                    flip_flop.or_else(|| track.flip_flop(true, settings).filter(|_| is_loop));
                is_rework |= is_stuck && (flip_flop.is_some() || track.drops_attempt(settings))
                    || track.streaks.last().is_some_and(|it| it.is_reworked(&edit.place()));
                is_attempt = true;
            }
            edits.push(edit);
        }
        track.assess(settings);
        if is_attempt {
            let (sign, signs) = (is_rework.then_some(Sign::Rework), track.signs);
            track.signs += u64::from(is_rework);
            // To take a bad edit back entirely is no oscillation, unless the next run says so.
            let flip_flop =
                flip_flop.filter(|file| self.is_rehearsal() || self.touched(state).contains(file));
            let gauge = Gauge { flip_flop, ..state.track.gauge.clone() };
            effects.extend(self.hear(&Measures {
                gauge,
                streak: None,
                is_stuck,
                sign,
                signs,
                failures: None,
            }));
        }
        let ((dead_end, notes), gauge) = (self.heed(state, effects)?, &state.track.gauge);
        Ok(Edited { edits, circuit: gauge.circuit(), risk: gauge.risk(), dead_end, notes })
    }
}
