//! A rule's `remember`, checked against the rule.

use itertools::Itertools;

use super::Compiler;
use super::condition::Scope;
use crate::compiled::{Condition, Remember};
use crate::merge::{Entry, Setting};
use crate::problem::{Code, Mark};
use crate::vocabulary::Decision;
use crate::written::Rule;

impl<'s> Compiler<'s> {
    pub(super) fn asks_again(&mut self, rule: &Entry<'s, Rule>, scope: Scope<'_>) -> Condition {
        let unless = rule.get("remember", |rule| &rule.remember).and_then(|remember| {
            Some((remember.value.0.as_ref()?.unless.as_ref()?, remember.origin.child("unless")))
        });
        unless.map_or(Condition::constant(false), |(it, at)| self.condition(&it.0, &at, scope))
    }

    pub(super) fn remember(&mut self, rule: &Entry<'s, Rule>) -> Option<Remember> {
        let Setting { value, origin } = rule.get("remember", |rule| &rule.remember)?;
        let reach = value.0.as_ref()?;
        // A layer may turn another's question into a denial, and leave its `remember` behind.
        if rule.0.iter().all(|part| part.value.decision != Some(Decision::Ask)) {
            let message = "`remember` means nothing to this rule";
            let help = "it is for a rule with `decision = \"ask\"`";
            self.problems.push(origin.problem(Code::UnknownKey, message, help).at(Mark::Key));
        }
        let same = self.facts(&reach.same, &origin.child("same"), rule.on());
        Some(Remember { same: same.into_iter().sorted().dedup().collect(), lasts: reach.lasts })
    }
}
