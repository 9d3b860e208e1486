//! A verdict to the reply and the notes that a harness can deliver.

use tg_judge::{Finding, Verdict};
use tg_policy::{Audience, Class, Decision, EventKind, On, OnError, Parameters};
use tg_session::call_id;
use tg_session::log::Entry;

use crate::event::Event;
use crate::outcome::{Effect, Fault, Outcome, Reply};

impl Event<'_> {
    /// `verdict` as this event's harness can deliver it. What it cannot refuse or ask becomes a note,
    /// and a note that the model cannot be told goes to the user.
    pub fn outcome(&self, verdict: Verdict) -> Outcome {
        let (can, mut reply) = (self.can, Reply::Pass);
        let mut for_model = Vec::new();
        if let Some(finding) = &verdict.finding {
            match finding.decision {
                _ if can.needs_approval(finding) => reply = Reply::Deny(self.plea(finding)),
                Decision::Deny if can.deny => reply = Reply::Deny(finding.message()),
                Decision::Ask if can.ask => reply = Reply::Ask(finding.message()),
                Decision::Allow if can.approve => reply = Reply::Approve(finding.message()),
                decision => for_model.extend(decision.refuses().then(|| finding.message())),
            }
        }
        let mut for_user: Vec<_> =
            verdict.warnings.iter().map(|warning| format!("token-guard: {warning}")).collect();
        for note in verdict.effects.iter().filter(|effect| effect.decision == Decision::Note) {
            let (to_model, to_user) = match note.with.to {
                Some(Audience::Model) => (can.note, false),
                Some(Audience::User) => (false, true),
                Some(Audience::Both) => (can.note, true),
                None => (true, false),
            };
            for_model.extend(to_model.then(|| note.message()));
            for_user.extend(to_user.then(|| note.message()));
        }
        if !can.note {
            for_user.append(&mut for_model);
        }
        let for_model = for_model.into_iter().map(Effect::TellModel);
        let effects = for_model.chain(for_user.into_iter().map(Effect::TellUser)).collect();
        Outcome { reply, effects, verdict, faults: Vec::new() }
    }

    fn plea(&self, finding: &Finding) -> String {
        // A refused prompt is shown to the user, and never to the model.
        if self.call.event == EventKind::Prompt {
            let (message, id) = (finding.message(), call_id(&self.call));
            return format!(
                "{message} To send this prompt as it is, run `tg approve {id}` and send it again."
            );
        }
        format!(
            "{} If this call is needed, ask the user to run `tg approve {}` in their own terminal, \
             then repeat it unchanged.",
            finding.message(),
            call_id(&self.call)
        )
    }

    /// Ends a question with its terms, and a refusal with its id in the log. A plea names that itself.
    pub(crate) fn cite(&self, entry: &Entry, verdict: &mut Verdict) {
        let Some(finding) = verdict.finding.as_ref().filter(|it| it.decision.refuses()) else {
            return;
        };
        let mut end =
            if self.can.puts(finding) { self.terms(verdict, entry) } else { String::new() };
        if !self.can.needs_approval(finding) {
            end.extend([" (id ", &entry.id, ")"]);
        }
        if let Some(finding) = &mut verdict.finding {
            finding.instead.as_mut().unwrap_or(&mut finding.reason).push_str(&end);
        }
    }
}

/// Makes `verdict` at least as strict as `on_error`, since `faults` kept the call from being judged.
pub fn apply_on_error(on_error: OnError, faults: &[Fault], verdict: &mut Verdict) {
    let (decision, class) = match on_error {
        OnError::Deny => (Decision::Deny, Class::Safety),
        OnError::Ask => (Decision::Ask, Class::Safety),
        OnError::Allow => return,
    };
    if verdict
        .finding
        .as_ref()
        .is_none_or(|other| (decision, class) < (other.decision, other.class))
    {
        verdict.finding = Some(Finding {
            rule: "on_error".to_owned(),
            class,
            decision,
            action: On::Run,
            subject: String::new(),
            reason: format!("This call could not be judged: {}.", Fault::brief(faults)),
            instead: Some("Tell the user, who can run `tg doctor`.".to_owned()),
            once: None,
            with: Parameters::default(),
        });
    }
}
