//! Rules that run a command or rewrite one, which count only as trusted layers alone give them.
//!
//! An untrusted file could start a command without writing one, by changing a rule's mode, its
//! condition or a list. So such a rule is left out of every view that has an untrusted layer. A
//! rewrite that an untrusted file defines stays, but can only refuse the call and suggest its own.

use crate::layers::{Layer, Stack};
use crate::merge::{Entry, Merged};
use crate::vocabulary::Decision;
use crate::written::Rule;

impl Entry<'_, Rule> {
    /// The command that the rule runs, or how it rewrites one.
    pub fn command(&self) -> Option<String> {
        let edits = self.value(|rule| &rule.rewrite);
        match edits.filter(|_| self.decision() == Some(Decision::Rewrite)) {
            Some(edits) => Some(format!("rewrites {}", serde_json::to_string(edits).ok()?)),
            None => Some(self.value(|rule| &rule.with)?.command()?.to_owned()),
        }
    }
}

/// The rules of `merged` that have a command, each with its command.
pub(super) fn commands<'s>(merged: &Merged<'s>) -> Vec<(&'s str, String)> {
    merged.rules.iter().filter_map(|(id, rule)| Some((*id, rule.command()?))).collect()
}

/// The layers that may have a command run.
pub(super) fn may_run(stack: &Stack) -> Vec<usize> {
    stack.expand(stack.tops_where(Layer::may_loosen_safety))
}

/// Whether `rule` is a rewrite that only suggests its call, given the layers that `may_run`.
pub(super) fn only_suggests(rule: &Entry<'_, Rule>, may_run: &[usize]) -> bool {
    rule.decision() == Some(Decision::Rewrite) && !may_run.contains(&rule.origin().layer)
}

/// The rules that the layers `order` may not give.
pub(super) fn withheld<'s>(stack: &Stack, order: &[usize], merged: &Merged<'s>) -> Vec<&'s str> {
    let trusted = may_run(stack);
    if order.iter().all(|layer| trusted.contains(layer)) {
        return Vec::new();
    }
    let is_withheld =
        |rule: &Entry<'_, Rule>| rule.command().is_some() && !only_suggests(rule, &trusted);
    merged.rules.iter().filter(|(_, rule)| is_withheld(rule)).map(|(id, _)| *id).collect()
}
