//! What the breaker does about a call or an event once it is judged.
//!
//! Nothing here refuses anything, and a fault changes no verdict.

use std::rc::Rc;
use std::time::Duration;

use tg_breaker::{
    Breaker, BreakerFacts, DeadEnd, Edited, Error, Retries, Written, root_of, starts_tg,
};
use tg_judge::{Call, Evaluation, Finding, Judge, Request, Verdict};
use tg_policy::{Class, Decision, EventKind, On, Via};

use super::COMMIT;
use crate::event::{Event, Origin};
use crate::outcome::{Fault, contained};

/// With the three seconds that judging may take, this stays well within a hook's ten.
const PATIENCE: Duration = Duration::from_secs(4);

/// Follows one judged event.
pub struct Follower<'f> {
    pub judge: &'f Judge,
    pub facts: &'f BreakerFacts<'f>,
    pub event: &'f Event<'f>,
    /// What the call does, and its policy and project.
    pub evaluation: &'f Evaluation,
}

/// The files that a call changes in one project.
struct Writes<'w> {
    breaker: Breaker<'w>,
    files: Vec<&'w str>,
}

impl Follower<'_> {
    /// Keeps the record, and adds to `verdict` what the agent should hear.
    pub fn follow(&self, verdict: &mut Verdict, is_wrapped: bool) -> Result<(), Fault> {
        let trips = verdict.effects.iter().any(|effect| effect.decision == Decision::Trip);
        let is_prompt = self.event.call.event == EventKind::Prompt;
        if !(trips || is_prompt || self.facts.was_asked() || self.event.can.turns_down(verdict)) {
            return Ok(());
        }
        Ok(contained(|| self.act(verdict, trips, is_wrapped)).ok_or(Fault::Panic)??)
    }

    /// A sub-agent's prompt comes from the agent.
    fn is_from_user(&self) -> bool {
        self.event.origin != Origin::Automatic && self.event.session.agent.is_none()
    }

    pub(super) fn root(&self, path: Option<&str>) -> Option<String> {
        let found;
        let project = match &self.evaluation.project {
            Some(project) => project,
            // A command that names no file was judged without looking for its project.
            None => {
                let (cwd, project) = (self.event.call.cwd.clone(), self.event.call.project.clone());
                let call = Call { event: EventKind::Result, cwd, project, ..Call::default() };
                found = self.judge.judge_with(&call, &[]).project?;
                &found
            }
        };
        root_of(&self.event.call, project, path, self.judge.library().machine())
    }

    pub(super) fn breaker(&self, path: Option<&str>) -> Result<Option<Breaker<'_>>, Error> {
        let open =
            |root: String| Breaker::new(self.judge, Rc::clone(&self.evaluation.policy), &root);
        let breaker = self.root(path).map(open).transpose()?;
        Ok(breaker.map(|breaker| breaker.within(PATIENCE).of(self.event.sender().session)))
    }

    pub(super) fn retries(&self) -> Option<Retries<'_>> {
        Retries::of(&self.event.call, self.event.sender(), self.judge.library().machine())
    }

    /// A count that cannot be kept is lost in silence: it is not worth a fault on each call.
    pub(super) fn keep(&self, retries: Retries<'_>) {
        _ = retries.save(|| self.root(None).unwrap_or_default());
    }

    fn act(&self, verdict: &mut Verdict, trips: bool, is_wrapped: bool) -> Result<(), Error> {
        if trips && let Some(breaker) = self.breaker(None)? {
            let dead_end = breaker.trip(&verdict.effects)?;
            verdict.effects.extend(dead_end.map(opened));
        }
        match self.event.call.event {
            EventKind::Call if self.event.can.turns_down(verdict) => self.count_refusal(verdict),
            EventKind::Call => self.before(verdict, is_wrapped)?,
            EventKind::Result => self.after(verdict)?,
            EventKind::Prompt if self.event.can.turns_down(verdict) || !self.is_from_user() => {}
            EventKind::Prompt => self.prompt()?,
            _ => self.remind(verdict)?,
        }
        Ok(())
    }

    /// The notes go into the refusal, since not every harness passes on a note before a call.
    fn count_refusal(&self, verdict: &mut Verdict) {
        let Some((finding, mut retries)) = verdict.finding.as_mut().zip(self.retries()) else {
            return;
        };
        let count = retries.refuse(&finding.rule);
        let notes = count.and_then(|count| {
            tg_breaker::notes_on_refusals(self.judge, &self.event.call.cwd, count)
        });
        let Some(notes) = notes else { return };
        for note in notes {
            let text = finding.instead.as_mut().unwrap_or(&mut finding.reason);
            text.extend([" ", &note.reason]);
            text.extend(note.instead.iter().flat_map(|advice| [" ", advice]));
        }
        self.keep(retries);
    }

    fn prompt(&self) -> Result<(), Error> {
        self.retries().into_iter().for_each(Retries::clear);
        // With no state directory there is nothing to lift.
        self.breaker(None).ok().flatten().map_or(Ok(()), |breaker| breaker.prompt())
    }

    /// The command line, if the call is one.
    fn line(&self) -> Option<&str> {
        match self.event.call.requests.as_slice() {
            [Request::Shell { command, .. }] => Some(command),
            _ => None,
        }
    }

    fn writes(&self) -> Result<Option<Writes<'_>>, Error> {
        let summaries = || {
            self.evaluation
                .summaries
                .iter()
                .filter(|summary| summary.changes() && !summary.is_stored)
        };
        let by_shell = summaries().any(|summary| summary.via == Via::Shell);
        let paths = || {
            summaries()
                .flat_map(|summary| summary.path.iter().chain(&summary.link))
                .map(String::as_str)
        };
        let Some(breaker) =
            paths().find_map(|path| self.breaker(Some(path)).transpose()).transpose()?
        else {
            return Ok(None);
        };
        let mut files: Vec<_> =
            paths().filter_map(|path| breaker.relative(path, by_shell)).collect();
        files.sort_unstable();
        files.dedup();
        Ok((!files.is_empty()).then_some(Writes { breaker, files }))
    }

    fn before(&self, verdict: &mut Verdict, is_wrapped: bool) -> Result<(), Error> {
        if let Some(line) = self.line()
            && (is_wrapped
                || starts_tg(line)
                || self.facts.is_open_elsewhere() && line.contains(COMMIT))
            && let Some(breaker) = self.breaker(None)?
        {
            breaker.start_line(line)?;
        }
        if let Some(Writes { breaker, files }) = self.writes()?
            && let Some(cause) = breaker.announce(&files, self.line(), self.event.can.note)?
        {
            let cause = tg_base::text::printable(&cause.to_string());
            verdict
                .warnings
                .push(format!("no checkpoint was taken before the agent's edits: {cause}"));
        }
        Ok(())
    }

    fn after(&self, verdict: &mut Verdict) -> Result<(), Error> {
        let changes =
            self.evaluation.summaries.iter().any(|summary| summary.changes() && !summary.is_stored);
        let edited = match (self.line().filter(|_| changes), self.writes()?) {
            (Some(line), Some(Writes { breaker, .. })) => breaker.complete_line(line)?,
            (Some(line), None) => {
                self.breaker(None)?.map_or(Ok(None), |breaker| breaker.complete_line(line))?
            }
            // A tool that fails has written nothing, so any change is someone else's.
            (None, Some(Writes { breaker, files }))
                if self.event.call.outcome.failed == Some(true) =>
            {
                breaker.withdraw(&files);
                None
            }
            (None, Some(Writes { breaker, .. }))
                if self.judge.library().machine().is_rehearsal() =>
            {
                self.record_unmade_edits(&breaker)?
            }
            (None, Some(Writes { breaker, files })) => breaker.complete(&files)?,
            (None, None) => None,
        };
        let has_edited = edited.as_ref().is_some_and(|edited| !edited.edits.is_empty());
        if let Some(edited) = edited {
            verdict.effects.extend(edited.dead_end.map(opened).into_iter().chain(edited.notes));
        }
        if self.line().is_some_and(|line| starts_tg(line) || line.contains(COMMIT)) {
            self.breaker(None)?.iter().for_each(Breaker::end_line);
        }
        self.follow_result(has_edited, &mut verdict.effects)
    }

    /// In a rehearsal no file changes, so the edits are taken from what the tool was given.
    fn record_unmade_edits(&self, breaker: &Breaker<'_>) -> Result<Option<Edited>, Error> {
        let (call, mut all) = (&self.event.call, None::<Edited>);
        for request in &call.requests {
            let (path, old, new) = match request {
                Request::Write { path, content, .. } => (path, String::new(), content.clone()),
                Request::Edit { path, replacements } => {
                    let (old, new): (Vec<_>, Vec<_>) = replacements.iter().cloned().unzip();
                    (path, old.join("\n"), new.join("\n"))
                }
                _ => continue,
            };
            let path = tg_base::paths::join(&call.cwd, path);
            let Some(file) = breaker.relative(&path, false) else { continue };
            let mut edited = breaker.record_edit(file, Written::Texts(&old, Some(&new)))?;
            edited.notes.extend(all.into_iter().flat_map(|earlier| earlier.notes));
            all = Some(edited);
        }
        Ok(all)
    }

    fn remind(&self, verdict: &mut Verdict) -> Result<(), Error> {
        let wants = |finding: &Finding| finding.with.history == Some(true);
        let Some(note) = verdict.effects.extract_if(.., |note| wants(note)).next() else {
            return Ok(());
        };
        // There is nothing to tell of a problem that is old enough to be forgotten.
        let history = self.breaker(None)?.map(|breaker| breaker.reminder()).transpose()?.flatten();
        let told = history.map(|text| format!("{}\n{text}", note.reason));
        verdict.effects.extend(told.map(|reason| Finding { reason, ..note }));
        Ok(())
    }
}

pub(super) fn opened(dead_end: DeadEnd) -> Finding {
    note(format!("The circuit breaker is OPEN: edits are refused.\n\n{}", dead_end.markdown()))
}

pub(super) fn note(reason: String) -> Finding {
    Finding {
        rule: "breaker".to_owned(),
        class: Class::Economy,
        decision: Decision::Note,
        action: On::Result,
        subject: String::new(),
        reason,
        instead: None,
        once: None,
        with: Default::default(),
    }
}
