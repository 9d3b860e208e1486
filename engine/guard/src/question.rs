//! What a question adds to its rule's message: how far a yes reaches, and how to end it for good.

use indexmap::{IndexMap, IndexSet};
use tg_base::text::quoted;
use tg_judge::{Question, Verdict};
use tg_policy::Class;
use tg_session::answers::Yes;
use tg_session::log::Entry;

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

    /// The sentences that follow the question of `verdict`, whose `entry` is in the log.
    pub(crate) fn terms(&self, verdict: &Verdict, entry: &Entry) -> String {
        let shown = verdict.finding.as_ref().map_or("", |finding| &finding.rule);
        let is_heard = !self.can.ask || !self.is_unattended;
        let reach = |question: &Question| {
            Yes::to(question, self.session.id.as_deref()).filter(|_| is_heard)?;
            let (rule, words) = (&question.finding.rule, question.reach.as_ref()?.in_words());
            Some(if rule == shown { words } else { format!("for the rule {rule} {words}") })
        };
        let reaches: IndexSet<_> = verdict.questions.iter().filter_map(reach).collect();
        let named = Vec::from_iter(reaches.iter().take(MAX_NAMED).cloned()).join(", and ");
        let holds = match reaches.len().saturating_sub(MAX_NAMED) {
            _ if named.is_empty() => String::new(),
            0 => format!(" A yes holds {named}."),
            more => format!(" A yes holds {named}, and for {more} more."),
        };
        let command = last_command(&verdict.questions, shown, entry);
        // A yes answers these too, and the user could not guess them from the call.
        let hidden =
            verdict.questions.iter().filter(|it| it.tests_marks && it.finding.rule != shown);
        let hidden = hidden.map(|it| format!(" Also [{}]: {}", it.finding.rule, it.finding.reason));
        let also = String::from_iter(IndexSet::<_>::from_iter(hidden).into_iter().take(MAX_NAMED));
        also + &holds
            + &String::from_iter(command.map(|it| format!(" To stop asking for good: `{it}`.")))
    }
}

/// There is none for a locked rule, which is not the user's to lift.
fn last_command(questions: &[Question], shown: &str, entry: &Entry) -> Option<String> {
    let question = questions.iter().find(|question| question.finding.rule == shown)?;
    if questions.iter().any(|question| question.is_locked) {
        return None;
    }
    // An exception needs the call's exact text, or else a reach. And what a question about tokens
    // happens to be asked of is not what it is about.
    let has_reach = questions.iter().all(|question| question.reach.is_some());
    Some(if has_reach || !entry.altered && question.finding.class != Class::Economy {
        format!("tg policy allow {} --always", entry.id)
    } else {
        format!("tg policy off {}", quoted(shown))
    })
}
