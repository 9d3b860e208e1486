//! What the breaker makes of a call that has ended: a run for its streak, and a retry.

use std::cell::LazyCell;

use tg_breaker::{Breaker, Error, Log, Output, Run, changes_nothing, finds_nothing, is_run_output};
use tg_judge::{Finding, Request};
use tg_shell::Dialect;

use super::MORE_LOG;
use super::follow::{Follower, note, opened};

impl Follower<'_> {
    /// Records how the call ended, and adds to `effects` what the agent should hear.
    pub(super) fn follow_result(
        &self,
        has_edited: bool,
        effects: &mut Vec<Finding>,
    ) -> Result<(), Error> {
        let (summaries, policy) = (&self.evaluation.summaries, &*self.evaluation.policy);
        let (failure, is_work) = match self.event.call.requests.as_slice() {
            [Request::Shell { command, dialect, .. }] => {
                (self.follow_line(command, *dialect, effects)?, !changes_nothing(summaries, policy))
            }
            [Request::Mcp { .. }, ..] => (None, true),
            _ if self.writes_a_file() => (None, true),
            _ => return Ok(()),
        };
        let Some(mut retries) = self.retries() else { return Ok(()) };
        let has_worked = failure.is_none() && (is_work || self.writes_a_file());
        retries.settle(failure.is_some() && !has_edited, has_edited || has_worked);
        if let Some(count) = failure.and_then(|digest| retries.fail(digest)) {
            effects.extend(
                tg_breaker::notes_on_failures(self.judge, &self.event.call.cwd, count)
                    .into_iter()
                    .flatten(),
            );
        }
        self.keep(retries);
        Ok(())
    }

    /// Whether the call changes a file anywhere, other than by leaving its output there.
    fn writes_a_file(&self) -> bool {
        let is_output =
            |path: &str| path.starts_with("/dev/") || is_run_output(path, &self.evaluation.policy);
        let mut changes = self.evaluation.summaries.iter().filter(|action| action.changes());
        changes.any(|action| !action.path.as_deref().is_some_and(is_output))
    }

    fn text(&self) -> &str {
        self.event.call.text.as_deref().unwrap_or_default()
    }

    /// Records the run in `line`, if it has one. Gives the digest of its output if it failed.
    fn follow_line(
        &self,
        line: &str,
        dialect: Dialect,
        effects: &mut Vec<Finding>,
    ) -> Result<Option<u64>, Error> {
        let (summaries, policy, outcome) =
            (&self.evaluation.summaries, &*self.evaluation.policy, self.event.call.outcome);
        let counts = !Run::is_wrapped(summaries)
            && outcome.exit_code.is_none_or(|code| Run::counts(code.into(), policy));
        let root = LazyCell::new(|| self.root(None));
        let listed = Run::find(line, dialect, summaries, || root.clone(), policy);
        let directory = self.evaluation.project.as_ref().unwrap_or(&self.event.call.cwd);
        if let Some(run) = listed.as_ref().filter(|_| counts)
            && let Some(breaker) = self.breaker(None)?
        {
            let log = breaker.read_log(self.text().as_bytes())?;
            let output = Output::analysed(self.text(), log.analysis.clone(), directory, policy);
            let failed = run.has_failed(outcome.failed, log.analysis.outcome);
            match failed {
                Some(failed) => record(&breaker, run, failed.then_some(&output), log, effects)?,
                None if self.is_silent(run) && self.facts.awaits(run, breaker.root()) => {
                    breaker.doubt(run)?
                }
                None => {}
            }
            return Ok((failed == Some(true)).then(|| output.digest()));
        }
        let run = listed.or_else(|| Run::guess(line, dialect, summaries, || root.clone(), policy));
        let output = LazyCell::new(|| Output::read(self.text(), directory, policy));
        let failed = match (outcome.failed, &run) {
            (Some(true), _) => {
                let is_answer = outcome.exit_code.is_none_or(|code| code == 1)
                    && finds_nothing(summaries, output.shows_failure(), policy);
                !is_answer || run.is_some() && output.shows_failure()
            }
            (Some(false), Some(run)) if run.is_decisive() => false,
            (_, Some(_)) => output.shows_failure(),
            (None, None) => self.complains() && output.shows_failure(),
            (Some(false), None) => false,
        };
        let failure = failed.then(|| &*output).filter(|output| !output.is_waiting());
        if let Some(run) = run.filter(|_| counts && failed == failure.is_some())
            && (failed || root.as_ref().is_some_and(|root| self.facts.awaits(&run, root)))
            && let Some(breaker) =
                self.breaker(None)?.filter(|breaker| !failed || breaker.has_edited())
        {
            record(&breaker, &run, failure, breaker.read_log(self.text().as_bytes())?, effects)?;
        }
        Ok(failure.map(Output::digest))
    }

    /// Whether `run` printed nothing, as a compiler does that passes. A harness that takes no note on
    /// a result shows no output either.
    fn is_silent(&self, run: &Run) -> bool {
        run.is_decisive() && self.text().trim().is_empty() && self.event.can.note
    }

    /// Whether the output starts with a program's own name, and so is no text that it was to show.
    fn complains(&self) -> bool {
        let mut programs =
            self.evaluation.summaries.iter().filter_map(|action| action.words.first());
        programs.any(|program| {
            self.text().strip_prefix(program).is_some_and(|rest| rest.starts_with(": "))
        })
    }
}

fn record(
    breaker: &Breaker<'_>,
    run: &Run,
    failure: Option<&Output<'_>>,
    mut log: Log,
    effects: &mut Vec<Finding>,
) -> Result<(), Error> {
    if let Some(output) = failure {
        log.analysis.fingerprint = output.fingerprint();
    }
    let ran = breaker.record_run(run, failure.is_some(), &mut log, MORE_LOG)?;
    let closed = || note("The circuit breaker is closed again.".to_owned());
    effects.extend(ran.dead_end.map(opened).or_else(|| ran.closed.then(closed)));
    effects.extend(ran.notes);
    Ok(())
}
