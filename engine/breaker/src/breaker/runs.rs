//! Recording runs, and finding their logs again.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tg_judge::{Call, Finding, Range, Request};
use tg_policy::{Class, Decision, EventKind};
use tg_shell::Dialect;
use tg_snapshot::Checkpoint;
use tg_trim::{Analysis, Budget, Profiles, Setting};
use xxhash_rust::xxh3::xxh3_64;

use super::Breaker;
use super::checkpoints::CheckpointReason;
use crate::dead_end::DeadEnd;
use crate::error::{Error, Result};
use crate::facts::{Measures, Sign};
use crate::gauge::{Circuit, Risk};
use crate::logs::{self, Log};
use crate::output::has_only_counts;
use crate::recent::keep_last;
use crate::run::Run;
use crate::state::State;
use crate::streak::{Failure, Step};

const MAX_STREAKS: usize = 12;
const MAX_TESTS: usize = 10;
const MAX_ERROR_CHARACTERS: usize = 160;

/// What recording a run came to.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    /// `run-` and its number, which names its log.
    pub id: String,
    /// What its streak is filed under.
    pub command: String,
    /// Whether it passed.
    pub passed: bool,
    /// Whether its pass closed the breaker.
    pub closed: bool,
    /// The checkpoint of a pass.
    pub checkpoint: Option<Checkpoint>,
    /// Why a pass in a repository has no checkpoint.
    pub checkpoint_fault: Option<String>,
    /// The command's failures since it last made progress.
    pub streak: u64,
    /// Whether this failure is a new one, or a smaller one, after an earlier failure.
    pub progress: bool,
    /// A failure's fingerprint.
    pub fingerprint: Option<String>,
    /// A failure's log, distilled.
    pub distilled: Option<String>,
    /// The breaker's state afterwards.
    pub circuit: Circuit,
    /// The risk afterwards.
    pub risk: Risk,
    /// The record of the trip, if it opened the breaker.
    pub dead_end: Option<DeadEnd>,
    /// What the agent should hear, if it did not.
    #[serde(skip)]
    pub notes: Vec<Finding>,
}

impl Breaker<'_> {
    fn logs(&self) -> PathBuf {
        self.store.folder.join("logs")
    }

    /// The run in the shell command `line`, started in `directory`, if it holds one.
    pub fn find_run(&self, line: &str, directory: &str) -> Option<Run> {
        let request =
            Request::Shell { command: line.to_owned(), dialect: Dialect::Bash, directory: None };
        let (event, cwd) = (EventKind::Result, directory.to_owned());
        let call = Call { event, cwd, requests: vec![request], ..Call::default() };
        Run::find(
            line,
            Dialect::Bash,
            &self.judge.judge_with(&call, &[]).summaries,
            || Some(self.root.clone()),
            &self.policy,
        )
    }

    /// The same for a command that was reported as a run, and so is one whatever its name.
    pub fn reported_run(&self, line: &str, directory: &str) -> Run {
        self.find_run(line, directory).unwrap_or_else(|| Run::reported(line, &self.policy))
    }

    /// Reads a command's output to its end, in bounded memory.
    ///
    /// # Errors
    /// Only those of reading.
    pub fn read_log(&self, output: impl Read) -> io::Result<Log> {
        Log::read(output, &self.logs(), Path::new(&self.root), &self.policy)
    }

    /// `analysis` within the policy's budget for a failure that was seen `repeats` times before.
    /// `more` tells how to see the rest.
    pub fn distil(&self, analysis: &Analysis, repeats: u64, more: Option<&str>) -> String {
        let may_read = |path: &Path| {
            let (path, range) = (path.to_string_lossy().into_owned(), Some(Range::Other));
            let request = Request::Read { path, glob: false, range, can_range: true };
            let call = Call { cwd: self.root.clone(), requests: vec![request], ..Call::default() };
            self.judge
                .judge(&call)
                .finding
                .is_none_or(|it| !it.decision.refuses() || it.class != Class::Safety)
        };
        let (profiles, root) = (&Profiles::of(&self.policy), Path::new(&self.root));
        let setting = Setting { profiles, root, may_read: &may_read, more };
        analysis.render(&Budget::of(&self.policy).repeated(repeats), &setting).text
    }

    /// Records that `run` has passed or failed. A failure's footer has `more` and then the run's id.
    pub fn record_run(&self, run: &Run, failed: bool, log: &mut Log, more: &str) -> Result<Ran> {
        self.update(|state| {
            let runner = state.runner(&run.name());
            self.record_in(state, runner);
            let ran = if failed {
                self.fail(state, run, log, more)?
            } else {
                self.pass(state, run, log)?
            };
            state.track.assess(self.settings()?);
            Ok(Ran {
                command: run.name(),
                circuit: state.track.gauge.circuit(),
                risk: state.track.gauge.risk(),
                ..ran
            })
        })
    }

    /// Whether the session has edited here. Until then, no command of its can be the test of an edit.
    pub fn has_edited(&self) -> bool {
        self.store.head().sessions.contains(&self.session.unwrap_or_default())
    }

    /// Counts the failures of `run` afresh, since it may well have passed.
    pub fn doubt(&self, run: &Run) -> Result<()> {
        self.update(|state| {
            if state.track.gauge.trip.is_none() {
                state.track.cure(run);
            }
            Ok(())
        })
    }

    /// Keeps the log of a run that does not count, and gives it distilled.
    pub fn pass_over(&self, log: &mut Log, more: &str) -> Result<String> {
        let (_, more) = self.update(|state| self.keep(state, log, more))?;
        Ok(self.distil(&log.analysis, 0, more.as_deref()))
    }

    /// Gives the run its id and, if its log could be kept, `more` with that id.
    fn keep(
        &self,
        state: &mut State,
        log: &mut Log,
        more: &str,
    ) -> Result<(String, Option<String>)> {
        state.runs = state.runs.max(logs::numbers(&self.logs()).pop().unwrap_or(0)) + 1;
        let id = format!("run-{}", state.runs);
        let is_kept = log.keep(state.runs, &self.logs(), self.settings()?.max_logs.0);
        let more = is_kept.then(|| format!("{more}{id}"));
        Ok((id, more))
    }

    fn pass(&self, state: &mut State, run: &Run, log: &mut Log) -> Result<Ran> {
        let (name, had_trip) =
            (run.name(), state.all().filter(|it| it.gauge.trip.is_some()).count());
        let is_failing = !state.track.streaks.is_empty();
        // The sessions share their files, so what passes for one passes for all.
        let cured = state.all().map(|it| it.cure(run)).filter(|it| *it).count();
        if run.is_guessed && cured == 0 {
            return Ok(Ran { passed: true, ..Ran::default() });
        }
        let (id, _) = self.keep(state, log, "")?;
        // That `ls` works says nothing of the tests that fail.
        if !run.is_listed && is_failing && cured == 0 {
            return Ok(Ran { id, passed: true, ..Ran::default() });
        }
        state.track.gauge.trip.take_if(|trip| trip.command.is_none());
        state.track.pass();
        state.history.add_run(&name, None, self.settings()?.compact_every.0);
        let closed = state.all().filter(|it| it.gauge.trip.is_some()).count() < had_trip;
        let ran = Ran { id, passed: true, closed, ..Ran::default() };
        // A checkpoint would put the edits of another session's loop beyond a rollback.
        if state.tracks.iter().any(|it| it.gauge.circuit() == Circuit::Open) {
            return Ok(ran);
        }
        let occasion = CheckpointReason::Pass(run.cured());
        let taken = self.take_checkpoint(state, &format!("`{name}` passed"), occasion);
        let fault = taken.as_ref().err().filter(|it| !matches!(it, Error::NoRepository));
        Ok(Ran { checkpoint_fault: fault.map(Error::to_string), checkpoint: taken.ok(), ..ran })
    }

    fn fail(&self, state: &mut State, run: &Run, log: &mut Log, more: &str) -> Result<Ran> {
        let (command, failure) = (run.name(), self.failure(&log.analysis));
        let is_known = state.track.streaks.iter().any(|it| it.command == command);
        let mut streak = state.track.take_streak(&command);
        let step = if !run.is_whole && has_only_counts(&log.analysis, &self.policy.settings()?) {
            streak.fail_unseen(failure.clone())
        } else {
            streak.fail(failure.clone())
        };
        let is_stuck = step == Step::Stuck;
        let is_stalled = streak.stalled() + 1 >= self.settings()?.max_stalled_failures.0 as u64;
        if run.is_guessed && !(is_known || is_stuck || is_stalled) {
            state.track.suspects.push(streak);
            keep_last(&mut state.track.suspects, MAX_STREAKS);
            return Ok(Ran::default());
        }
        let (id, more) = self.keep(state, log, more)?;
        let repeats = streak.repeats.saturating_sub(1);
        let distilled = self.distil(&log.analysis, repeats, more.as_deref());
        let every = self.settings()?.compact_every.0;
        state.history.add_run(&command, Some((&failure, &distilled)), every);
        let track = &mut state.track;
        track.streaks.push(streak);
        keep_last(&mut track.streaks, MAX_STREAKS);
        track.add_run(true);
        track.assess(self.settings()?);
        let is_new = !matches!(step, Step::Rerun | Step::Spread | Step::Unseen);
        let sign = is_stalled.then_some(Sign::Stall).or(is_stuck.then_some(Sign::Repeat));
        let (sign, signs) = (sign.filter(|_| is_new), track.signs);
        track.signs += u64::from(sign.is_some());
        let (gauge, streak) = (track.gauge.clone(), track.streaks.last());
        let failures = streak.filter(|_| self.session.is_none()).map(|it| it.reruns);
        let mut effects = self.hear(&Measures { gauge, streak, is_stuck, sign, signs, failures });
        effects.retain(|it| is_new || it.decision == Decision::Note);
        let (dead_end, notes) = self.heed(state, effects)?;
        Ok(Ran {
            id,
            streak: state.track.streak(),
            progress: step == Step::Progress,
            fingerprint: Some(failure.fingerprint),
            distilled: Some(distilled),
            dead_end,
            notes,
            ..Ran::default()
        })
    }

    fn failure(&self, analysis: &Analysis) -> Failure {
        let brief = |text: &str| self.brief(text, MAX_ERROR_CHARACTERS);
        let errors = [
            analysis.lead().map(|lead| lead.error_within(MAX_ERROR_CHARACTERS)),
            Some(analysis.error.clone()),
            analysis.tail.last().cloned(),
        ];
        let error = errors.into_iter().flatten().find(|it| !it.trim().is_empty());
        let error = brief(error.as_deref().unwrap_or("no output"));
        let tests = analysis.failures.iter().map(|it| &it.test).filter(|test| !test.is_empty());
        // A test that wants one value and gets another each time has one error.
        let errors = analysis.failures.iter().map(|it| {
            let what = if it.expected.is_empty() { it.error() } else { it.expected.clone() };
            format!("{} {what} {:?}", it.test, it.frames.first().map(|frame| &frame.file))
        });
        let errors = errors.chain([analysis.fingerprint.clone()]);
        Failure {
            errors: errors.map(|it| xxh3_64(it.as_bytes()) as u32).collect(),
            fingerprint: analysis.fingerprint.clone(),
            count: analysis.count as usize,
            name: brief(if analysis.error.is_empty() { &error } else { &analysis.error }),
            error,
            tests: tests.take(MAX_TESTS).map(|test| brief(test)).collect(),
        }
    }

    /// The id and the file of the log of run `id`, which is `run-3` or `3`, or of the latest.
    ///
    /// # Errors
    /// There is no such log.
    pub fn log_file(&self, id: Option<&str>) -> Result<(String, PathBuf)> {
        let kept = logs::numbers(&self.logs());
        let (Some(first), Some(last)) = (kept.first(), kept.last()) else {
            return Err(Error::Refused("no run has been recorded in this project".to_owned()));
        };
        let number =
            id.map_or(Some(*last), |id| id.strip_prefix("run-").unwrap_or(id).parse().ok());
        let number = number.filter(|number| kept.contains(number)).ok_or_else(|| {
            let id = self.brief(id.unwrap_or_default(), 40);
            Error::Refused(format!("there is no log `{id}`: run-{first} to run-{last} are kept"))
        })?;
        Ok((format!("run-{number}"), logs::path(&self.logs(), number)))
    }
}
