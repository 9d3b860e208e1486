//! What an event does to the marks of its session.

use tg_base::Machine;
use tg_judge::{Call, Evaluation, Judge, Request, Verdict};
use tg_policy::{Decision, EventKind};
use tg_session::recorder::{Recorder, Reporter};

use crate::event::{Event, Origin};
use crate::outcome::contained;

impl Event<'_> {
    /// The marks as they were at its time.
    pub(crate) fn marks<'e>(&'e self, machine: &'e Machine) -> Recorder<'e> {
        Recorder::new(&self.call, self.reporter(), self.time, machine)
    }

    /// The marks, which it is about to change.
    pub(crate) fn marks_to_change<'e>(&'e self, machine: &'e Machine) -> Recorder<'e> {
        match machine.is_rehearsal() {
            true => self.marks(machine),
            false => Recorder::live(&self.call, self.reporter(), machine),
        }
    }

    fn reporter(&self) -> Reporter<'_> {
        Reporter {
            session: self.session.id.as_deref(),
            agent: self.session.agent.as_deref(),
            installation: &self.session.installation,
            route: &self.session.route,
        }
    }

    /// Whether it is a prompt that the user wrote. A harness may hand a guard's own words back as one.
    pub(crate) fn is_users_prompt(&self) -> bool {
        self.call.event == EventKind::Prompt
            && self.origin != Origin::Automatic
            && self.session.agent.is_none()
            && !self.call.text.iter().any(|text| text.trim_start().starts_with(tg_judge::SIGNATURE))
    }

    /// Records what it does to the marks, now that its `verdict` is final, and lets other hooks go on.
    pub(crate) fn record_marks(
        &self,
        marks: Recorder<'_>,
        evaluation: &Evaluation,
        verdict: &Verdict,
        judge: &Judge,
    ) {
        let has_happened = match self.call.event {
            EventKind::Prompt if !self.is_users_prompt() => false,
            _ => self.origin != Origin::Tentative && !self.can.turns_down(verdict),
        };
        let asks = verdict.finding.as_ref().is_some_and(|it| it.decision == Decision::Ask);
        contained(|| {
            if self.call.event == EventKind::Result {
                let unseen = || {
                    evaluation.marks.as_ref()?;
                    let call = Call { event: EventKind::Call, text: None, ..self.call.clone() };
                    Some(judge.mark_changes(&call, &Vec::new()))
                };
                marks.end(|| has_failed(&self.call, evaluation), unseen);
            }
            if let Some(changes) = evaluation.marks.clone().filter(|_| has_happened) {
                marks.begin(changes, asks && self.can.ask);
            }
        });
    }
}

/// Where the harness does not say how a command has ended, its output does.
fn has_failed(call: &Call, Evaluation { policy, project, .. }: &Evaluation) -> Option<bool> {
    if call.outcome.is_unfinished || call.outcome.failed.is_some() {
        return call.outcome.failed;
    }
    let (text, root) = (call.text.as_deref().unwrap_or_default(), project.as_ref()?);
    let is_command = call.requests.iter().any(|it| matches!(it, Request::Shell { .. }));
    Some(is_command && tg_breaker::Output::read(text, root, policy).shows_failure())
}
