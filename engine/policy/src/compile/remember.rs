//! A rule's `remember`, checked against the rule.

use itertools::Itertools;

use super::Compiler;
use super::condition::Scope;
use crate::compiled::{Condition, Remember};
use crate::facts::Fact;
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
        let mut same = Vec::new();
        for (index, name) in reach.same.iter().enumerate() {
            let at = origin.child("same").child(index);
            let Some(fact) = Fact::from_name(name) else {
                self.problems.push(Fact::unknown(name, &at).at(Mark::Value));
                continue;
            };
            let has = fact.declaration().on;
            if !rule.on().iter().any(|on| has.contains(on)) {
                let message = format!("nothing that this rule judges has `{name}`");
                let words = has.iter().map(|on| format!("`{on}`")).join(", ");
                self.report(&at, Code::BadValue, message, format!("it is a fact of {words}"));
            }
            same.push(fact);
        }
        Some(Remember { same: same.into_iter().sorted().dedup().collect(), lasts: reach.lasts })
    }
}
