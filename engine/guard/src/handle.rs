//! Handling one event, step by step. A step that fails or panics changes no safety verdict.

use std::mem;

use tg_breaker::BreakerFacts;
use tg_judge::{Call, Evaluation, FactSource, Finding, Judge, Request, Verdict};
use tg_policy::EventKind;
use tg_session::approvals;

use crate::breaker::Follower;
use crate::complaints;
use crate::event::{Event, Origin};
use crate::guard::Guard;
use crate::outcome::{Effect, Fault, Outcome, contained};
use crate::rewrite::Rewrites;
use crate::session::{Answered, Session, place_in_workspace};
use crate::undo::{Keeper, UndoFacts};

impl Guard {
    /// Judges `event`, acts on the verdict and records it.
    pub fn handle(&self, mut event: Event<'_>) -> Outcome {
        place_in_workspace(&mut event, self.machine());
        match event.call.event {
            EventKind::PreCommit | EventKind::CommitMsg => self.handle_commit(event),
            _ if event.origin == Origin::Review => self.review(event),
            _ => self.handle_with(event, Judge::judge_with, Rewrites::default()),
        }
    }

    /// The reply alone, for a call that will not run. It uses up no approval and no note.
    fn review(&self, event: Event<'_>) -> Outcome {
        let Some(preview) = self.judge.library().in_time(|| contained(|| self.preview(&event)))
        else {
            return self.handle_with(event, Judge::judge_with, Rewrites::default());
        };
        let mut verdict = preview.trace.verdict;
        let fault = self.redeem(&event, &mut verdict).err();
        let Outcome { reply, verdict, .. } = event.outcome(verdict);
        let faults = event.faults.into_iter().chain(fault).collect();
        Outcome { reply, effects: Vec::new(), verdict, faults }
    }

    fn handle_with(
        &self,
        mut event: Event<'_>,
        judge: fn(&Judge, &Call, &[&dyn FactSource]) -> Evaluation,
        mut rewrites: Rewrites,
    ) -> Outcome {
        let mut faults = mem::take(&mut event.faults);
        let event = &event;
        let mut marks = event.marks_to_change(self.machine());
        let session = Session::new(event, self.machine());
        let breaker = BreakerFacts::of(event.sender(), self.machine());
        let undo = UndoFacts::of(event, self.machine());

        let (mut evaluation, mut verdict) = (None, Verdict::default());
        if !faults.iter().any(|fault| matches!(fault, Fault::Unreadable(_))) {
            session.begin();
            let judge = || {
                contained(|| judge(&self.judge, &event.call, &[&session, &breaker, &undo, &marks]))
            };
            evaluation = self.judge.library().in_time(judge);
            faults.extend(evaluation.is_none().then_some(Fault::Panic));
        }
        if let Some(evaluation) = &mut evaluation {
            verdict = mem::take(&mut evaluation.verdict);
            if let Some(call) = rewrites.next(event, &mut verdict, &evaluation.policy) {
                drop(marks);
                return self.handle_with(
                    Event { faults, ..event.with_call(call) },
                    judge,
                    rewrites,
                );
            }
            rewrites.conclude(&event.call, &mut verdict, &evaluation.policy);
            if !verdict.checks.is_empty() && !self.machine().is_rehearsal() {
                // Other hooks must not wait for the marks while a command runs.
                marks = event.marks_to_change(self.machine());
                contained(|| complaints::settle(&mut verdict, evaluation, &event.call.cwd));
            }
            event.bound_finish(&mut verdict, &evaluation.policy, self.machine());
            session.apply_contract(&evaluation.policy, &mut verdict);
            session.drop_repeats(&mut verdict);
            verdict.warnings.extend(self.open_session(event, &evaluation.policy));
        }
        self.apply_on_error(event, &faults, &mut verdict);
        let approved = self.redeem(event, &mut verdict).unwrap_or_else(|fault| {
            faults.push(fault);
            None
        });

        let mut rewritten = None;
        if let Some(evaluation) = &evaluation {
            event.record_marks(marks, evaluation, &verdict, &self.judge);
            let follower = Follower { judge: &self.judge, facts: &breaker, event, evaluation };
            let keeper = Keeper { judge: &self.judge, event, evaluation };
            // The breaker goes by the steps that have ended, and its checkpoint comes before this call.
            keeper.end(&mut verdict);
            rewritten = follower.wrapped(&verdict);
            faults.extend(follower.follow(&mut verdict, rewritten.is_some()).err());
            keeper.begin(&mut verdict, rewritten.as_deref());
        }

        session.note_question(&verdict);
        let policy = evaluation.as_ref().map(|evaluation| evaluation.policy.clone());
        let entry = self.log(event, &verdict, approved.as_ref(), policy);
        entry.iter().for_each(|entry| event.cite(entry, &mut verdict));
        let id = entry.map(|entry| entry.id);
        let mut outcome = Outcome { faults, ..event.outcome(verdict) };
        let wrapping = rewritten.map(|line| Effect::Rewrite(Request::bash(line)));
        outcome.effects.extend(wrapping.or_else(|| event.rewriting(&outcome.verdict)));

        if let Some(evaluation) = &evaluation {
            let (replacement, delivered) = session.mask_and_trim(evaluation, &outcome.verdict);
            outcome.effects.extend(replacement);
            let news = event.tell_late(&outcome.verdict, &evaluation.policy, self.machine());
            outcome.effects.extend(news);
            let (verdict, is_approved) = (&outcome.verdict, approved.is_some());
            session.record(Answered { evaluation, verdict, delivered, id, is_approved });
        }
        outcome
    }

    /// Takes the question out of `verdict` if the user has answered it with `tg approve`.
    fn redeem(&self, event: &Event<'_>, verdict: &mut Verdict) -> Result<Option<Finding>, Fault> {
        let (call, can) = (&event.call, event.can);
        let route = (event.origin != Origin::Review).then_some(event.session.route.as_str());
        let Some(shown) = &verdict.finding else {
            let answered = verdict.answered.first();
            let approved = answered.filter(|_| approvals::use_up(call, route, self.machine()));
            return Ok(approved.map(|question| question.finding.clone()));
        };
        if !can.puts(shown) {
            return Ok(None);
        }
        let others = verdict.questions.iter().map(|question| &question.finding);
        let all = Vec::from_iter([shown].into_iter().chain(others).filter(|it| can.puts(it)));
        match approvals::redeem(call, &all, event.answers(verdict), route, self.machine()) {
            Ok(is_approved) => Ok(verdict.finding.take_if(|_| is_approved)),
            // The harness's own prompt still works.
            Err(_) if can.ask => Ok(None),
            Err(cause) => Err(cause.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_while_judging_is_a_fault_and_no_refusal() {
        let guard = Guard::new(Default::default(), Default::default());
        let event = Event::call("/", Request::bash("ls"));
        let outcome = guard.handle_with(event, |_, _, _| panic!("a bug"), Rewrites::default());
        assert!(outcome.verdict.finding.is_none() && matches!(outcome.faults[..], [Fault::Panic]));
    }
}
