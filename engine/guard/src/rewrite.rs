//! Putting another call in the place of the agent's.
//!
//! The new call is then handled from the start, so every rule judges it. What the rules objected to
//! in the old one still holds, and a rewritten call is never approved.

use tg_base::Machine;
use tg_base::text::{clipped, printable};
use tg_judge::{Call, Finding, Question, Request, Rewriting, Verdict};
use tg_policy::compiled::Key;
use tg_policy::{Audience, Decision, EventKind, Parameters, Policy};
use tg_session::{Memory, State};

use crate::event::Event;
use crate::outcome::Effect;

/// A call that more rules than this want to rewrite is refused.
const MAX_REWRITES: usize = 8;
const MAX_SHOWN_CHARS: usize = 2000;

/// What has been done to a call so far.
#[derive(Default)]
pub(crate) struct Rewrites {
    /// What each rule that rewrote it said.
    made: Vec<Finding>,
    /// What was asked about its earlier forms.
    asked: Option<Finding>,
    questions: Vec<Question>,
}

impl Rewrites {
    /// The call to judge next, if a rule in `verdict` rewrites this one. Where that cannot be done,
    /// `verdict` becomes a refusal that names the call to make.
    pub fn next(
        &mut self,
        event: &Event<'_>,
        verdict: &mut Verdict,
        policy: &Policy,
    ) -> Option<Call> {
        let Rewriting { finding, request, only_suggests } = verdict.rewrite.take()?;
        if verdict.finding.as_ref().is_some_and(|it| it.decision == Decision::Deny) {
            return None;
        }
        let is_possible = event.can.rewrite && !only_suggests && self.made.len() < MAX_REWRITES;
        match request {
            Some(request) if is_possible && event.host.may_rewrite(&event.call) => {
                let mut call = Call { requests: vec![request], ..event.call.clone() };
                call.rewritten_by.push(finding.rule.clone());
                let asked = verdict.finding.take().filter(|it| it.decision.refuses());
                self.asked = self.asked.take().into_iter().chain(asked).min_by_key(|it| it.class);
                self.questions.append(&mut verdict.questions);
                self.made.push(finding);
                Some(call)
            }
            request => {
                let instead = request.map(|request| match request {
                    Request::Shell { .. } => format!("Run {} instead.", shown(&request, policy)),
                    _ => format!("Call it with {} instead.", shown(&request, policy)),
                });
                let instead = instead.or(finding.instead);
                verdict.finding = Some(Finding { decision: Decision::Deny, instead, ..finding });
                verdict.questions.clear();
                None
            }
        }
    }

    /// Adds the call's history to the `verdict` on its last form.
    pub fn conclude(mut self, call: &Call, verdict: &mut Verdict, policy: &Policy) {
        let (Some(first), Some(request)) = (self.made.first(), call.requests.first()) else {
            return;
        };
        let (rule, shown) = (&first.rule, shown(request, policy));
        let refusals = verdict.finding.take().into_iter().chain(self.asked);
        let refusal =
            refusals.filter(|it| it.decision.refuses()).min_by_key(|it| (it.decision, it.class));
        let is_denied = refusal.as_ref().is_some_and(|it| it.decision == Decision::Deny);
        verdict.finding = Some(match refusal {
            Some(refusal) => {
                let reason = format!("{} ({rule} rewrote the call as {shown}.)", refusal.reason);
                Finding { reason, ..refusal }
            }
            None => first.clone(),
        });
        if !is_denied {
            verdict.questions.append(&mut self.questions);
            verdict.effects.extend(self.made.into_iter().map(|made| Finding {
                decision: Decision::Note,
                instead: Some(format!("The call was rewritten as {shown}.")),
                once: None,
                with: Parameters { to: Some(Audience::Both), ..Parameters::default() },
                ..made
            }));
        }
    }
}

impl Event<'_> {
    /// What the harness must do for a call that was rewritten and goes on.
    pub(crate) fn rewriting(&self, verdict: &Verdict) -> Option<Effect> {
        let goes_on = !self.call.rewritten_by.is_empty() && !self.can.turns_down(verdict);
        self.call.requests.first().filter(|_| goes_on).cloned().map(Effect::Rewrite)
    }

    /// Keeps the news of a rewrite for the call's result, where the model cannot be told before.
    pub(crate) fn tell_late(
        &self,
        verdict: &Verdict,
        policy: &Policy,
        machine: &Machine,
    ) -> Option<Effect> {
        let memory = || Some(Memory::of(self.session.id.as_ref()?, machine));
        let topic = || format!("rewritten {}", State::hash(&self.call.requests));
        if self.call.event == EventKind::Result && policy.locate(Key::HasRewrites).is_some() {
            let news = memory()?.kept(&topic())?;
            memory()?.forget(&topic());
            return Some(Effect::TellModel(news));
        }
        self.rewriting(verdict).filter(|_| !self.can.note)?;
        let notes = verdict.effects.iter().filter(|it| self.call.rewritten_by.contains(&it.rule));
        memory()?.keep(&topic(), &Vec::from_iter(notes.map(Finding::message)).join("\n"));
        None
    }
}

fn shown(request: &Request, policy: &Policy) -> String {
    let text = match request {
        Request::Shell { command, .. } => command.clone(),
        Request::Mcp { arguments, .. } => arguments.to_string(),
        _ => String::new(),
    };
    let lines = clipped(&policy.mask(&text), MAX_SHOWN_CHARS);
    format!("`{}`", Vec::from_iter(lines.lines().map(printable)).join("\n"))
}
