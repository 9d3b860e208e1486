//! Git's hooks. Whoever commits mends everything before trying again, so all findings are given.

use tg_breaker::BreakerFacts;
use tg_judge::{Finding, Review, Verdict};
use tg_policy::{Class, Decision, Mode};

use crate::breaker::COMMIT;
use crate::checks;
use crate::event::Event;
use crate::guard::Guard;
use crate::outcome::{Outcome, Reply};

impl Guard {
    /// The verdict's `effects` are every finding, strictest first. Its `finding` rejects the commit.
    pub(crate) fn handle_commit(&self, event: Event<'_>) -> Outcome {
        if !event.faults.is_empty() {
            let reply =
                if self.could_reject(&event) { Reply::Deny(String::new()) } else { Reply::Pass };
            return Outcome { reply, faults: event.faults, ..Outcome::default() };
        }
        let breaker = BreakerFacts::of_caller(COMMIT, self.machine());
        let Review { findings, mut observed, warnings } =
            self.judge.review_with(&event.call, &[&breaker]);
        let effects = checks::settle(findings, &event.call.cwd, event.host);
        // Watching a rule starts no command, so nothing is known of its check.
        observed.retain(|finding| finding.with.run.is_none());
        let finding = effects.iter().find(|finding| rejects_commit(finding)).cloned();
        let reply = finding.as_ref().map(Finding::message).map_or(Reply::Pass, Reply::Deny);
        let verdict = Verdict { finding, effects, observed, warnings, ..Verdict::default() };
        self.log(&event, &verdict, None, None);
        Outcome { reply, verdict, ..Outcome::default() }
    }

    /// Whether any rule is in force that could refuse `event`. With none, the hook is switched off.
    fn could_reject(&self, event: &Event<'_>) -> bool {
        let rules = self.policy_in(&event.call.cwd).overview().rules;
        // The circuit breaker's rule is about the commit as such, whatever is staged.
        rules.iter().filter(|rule| rule.class != Class::Economy).any(|rule| {
            event.call.event.on().is_some_and(|on| rule.judges(on))
                && rule.mode <= Mode::Warn
                && rule.decision.refuses()
        })
    }
}

/// Git cannot ask, so a safety rule's question rejects, and any other is a warning.
pub fn rejects_commit(finding: &Finding) -> bool {
    finding.decision == Decision::Deny
        || (finding.decision, finding.class) == (Decision::Ask, Class::Safety)
}
