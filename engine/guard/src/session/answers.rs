//! Telling from a result that the user said yes.
//!
//! No harness reports the answer to a question. But a call that was put to a person and then ran
//! was agreed to, so each question leaves a mark, which the call's result turns into its answers.

use serde::{Deserialize, Serialize};
use tg_base::text::digest;
use tg_judge::Verdict;
use tg_policy::{Decision, Fact};
use tg_session::answers::Yes;
use tg_session::marks::{Marks, Owner};

use super::Session;

const ASKED: &str = "asked";

/// A call that was put to a person.
#[derive(Serialize, Deserialize)]
struct Asked {
    /// A digest of what the tool was asked to do.
    call: String,
    /// What a yes leaves behind.
    answers: Vec<Yes>,
}

impl Session<'_> {
    /// Notes whether a person is asked about this call. An earlier question about the same call is
    /// void either way: it may have been declined, and what runs now is not its answer.
    pub fn note_question(&self, verdict: &Verdict) {
        let Some(marks) = self.marks().filter(|_| self.call.event.is_call()) else { return };
        _ = marks.clear(ASKED, &self.asked_key());
        let is_asked = verdict.finding.as_ref().is_some_and(|it| it.decision == Decision::Ask);
        if is_asked && self.event.can.ask && !self.event.is_unattended {
            let asked = Asked { call: self.call_digest(), answers: self.event.answers(verdict) };
            _ = marks.set(ASKED, &self.asked_key(), &asked, self.event.time);
        }
    }

    /// Remembers the answers to the call that has now run, if a person was asked about it.
    pub(super) fn take_answers(&self) -> Option<()> {
        let marks = self.marks()?;
        let asked = marks.get::<Asked>(ASKED, &self.asked_key())?.value;
        marks.clear(ASKED, &self.asked_key()).ok().filter(|()| asked.call == self.call_digest())?;
        asked.answers.iter().for_each(|yes| _ = yes.remember(self.event.time, self.machine));
        Some(())
    }

    /// Whether this session has a yes, to any rule, that reaches as far as `host`.
    pub(super) fn has_approved(&self, host: &str) -> bool {
        let all = self.marks().into_iter().flat_map(|marks| Yes::among(&marks, self.event.time));
        let mut hosts =
            all.filter_map(|mut yes| yes.value.same.remove(Fact::Host.name())).flatten();
        hosts.any(|approved| approved.eq_ignore_ascii_case(host))
    }

    fn marks(&self) -> Option<Marks> {
        Marks::of(Owner::Session(self.event.session.id.as_ref()?), self.machine)
    }

    fn asked_key(&self) -> String {
        format!("{} {}", self.call_hash(), self.event.session.agent.as_deref().unwrap_or_default())
    }

    fn call_digest(&self) -> String {
        digest(&format!("{:?}", self.call.requests))
    }
}
