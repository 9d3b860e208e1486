//! What a question adds to its rule's message: how far a yes reaches.

use indexmap::{IndexMap, IndexSet};
use tg_judge::{Question, Verdict};
use tg_session::answers::Yes;

use crate::event::Event;

/// How many of the other answers that one yes gives are spelt out.
const MAX_NAMED: usize = 3;

impl Event<'_> {
    /// What a yes to the questions of `verdict` leaves behind.
    pub(crate) fn answers(&self, verdict: &Verdict) -> Vec<Yes> {
        let session = self.session.id.as_deref();
        let all = verdict.questions.iter().filter_map(|question| Yes::to(question, session));
        IndexMap::<_, _>::from_iter(all.map(|yes| (yes.id.clone(), yes))).into_values().collect()
    }

    /// The sentences that follow the question of `verdict`.
    pub(crate) fn terms(&self, verdict: &Verdict) -> String {
        let shown = verdict.finding.as_ref().map_or("", |finding| &finding.rule);
        let is_heard = !self.can.ask || !self.is_unattended;
        let reach = |question: &Question| {
            Yes::to(question, self.session.id.as_deref()).filter(|_| is_heard)?;
            let (rule, words) = (&question.finding.rule, question.reach.as_ref()?.in_words());
            Some(if rule == shown { words } else { format!("for the rule {rule} {words}") })
        };
        let reaches: IndexSet<_> = verdict.questions.iter().filter_map(reach).collect();
        let named = Vec::from_iter(reaches.iter().take(MAX_NAMED).cloned()).join(", and ");
        match reaches.len().saturating_sub(MAX_NAMED) {
            _ if named.is_empty() => String::new(),
            0 => format!(" A yes holds {named}."),
            more => format!(" A yes holds {named}, and for {more} more."),
        }
    }
}
