//! Sending the agent back when it wants to end its turn, and letting it go in the end.
//!
//! Some harnesses would send it back for ever. So the tries are counted, from one prompt of the user's
//! to the next, and an agent whose tries cannot be counted is let go.

use tg_base::Machine;
use tg_judge::{Finding, Verdict};
use tg_policy::{Audience, Decision, EventKind, Parameters, Policy};
use tg_session::marks::{Marks, Owner};

use crate::event::Event;

const SENT_BACK: &str = "sent back";
const TRIES: &str = "finish_tries";
/// No policy holds an agent for longer.
const MAX_TRIES: u8 = 8;

impl Event<'_> {
    /// Turns a refusal of a finish into a note to the user once the agent has had its tries.
    pub(crate) fn bound_finish(&self, verdict: &mut Verdict, policy: &Policy, machine: &Machine) {
        let marks = || Marks::of(Owner::Session(self.session.id.as_ref()?), machine);
        let key = &self.session.installation;
        if self.is_users_prompt() {
            marks().iter().for_each(|marks| _ = marks.clear(SENT_BACK, key));
        }
        let is_finish = self.call.event == EventKind::Finish;
        let Some(finding) = verdict.finding.take_if(|it| is_finish && it.decision.refuses()) else {
            return;
        };
        let most = finding.with.tries.or_else(|| Some(policy.limit(TRIES)? as u8));
        let tries: u8 = marks().and_then(|it| it.get(SENT_BACK, key)).map_or(0, |it| it.value);
        let is_counted = |marks: Marks| marks.set(SENT_BACK, key, &(tries + 1), self.time).is_ok();
        verdict.questions.clear();
        if self.can.deny
            && tries < most.unwrap_or(1).min(MAX_TRIES)
            && marks().is_some_and(is_counted)
        {
            // Nobody is asked about a finish.
            verdict.finding = Some(Finding { decision: Decision::Deny, ..finding });
            return;
        }
        verdict.effects.push(Finding {
            decision: Decision::Note,
            instead: Some(format!(
                "The agent has finished all the same. It was sent back {}.",
                times(tries)
            )),
            with: Parameters { to: Some(Audience::User), ..Parameters::default() },
            ..finding
        });
    }
}

fn times(count: u8) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}
