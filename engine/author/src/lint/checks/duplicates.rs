//! Rules and entries of lists that repeat another.

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};

use serde_json::json;
use tg_policy::Mode;
use tg_policy::problem::{Code, Mark, Origin};
use tg_policy::written::ListEdit;

use super::{Found, Layered};

pub(super) fn check(policy: &Layered<'_>, found: &mut Found<'_>) {
    rules(policy, found);
    for edit in policy.merged.lists.values().flat_map(|list| &list.0) {
        match edit.value {
            ListEdit::Replace(list) => entries(list, &edit.origin, found),
            ListEdit::Edit(edits) => entries(&edits.add, &edit.origin.child("add"), found),
        }
    }
}

fn rules(policy: &Layered<'_>, found: &mut Found<'_>) {
    let mut seen = HashMap::new();
    for (id, rule) in &policy.merged.rules {
        let mode = policy.merged.mode(rule);
        let decision = rule.value(|rule| &rule.decision).filter(|_| mode != Mode::Off);
        let Some((decision, guard)) = decision.zip(policy.rule_guard(rule)) else { continue };
        // Notes apply side by side, so two that say different things are both heard.
        let words = rule.value(|rule| &rule.reason).filter(|_| !decision.refuses());
        let rest =
            json!([words, rule.value(|rule| &rule.with), rule.value(|rule| &rule.on_unknown)]);
        let on: BTreeSet<_> = rule.on().iter().collect();
        let is_locked = rule.value(|rule| &rule.locked) == Some(&true);
        let standing = (mode, is_locked, policy.merged.class_of(rule));
        match seen.entry((on, guard, decision, standing, rest.to_string())) {
            Entry::Vacant(free) => _ = free.insert((id, rule)),
            Entry::Occupied(taken) => {
                let (other, first) = taken.get();
                let problem = rule.origin().problem(
                    Code::Duplicate,
                    format!("`{id}` matches and decides exactly as `{other}` does"),
                    format!("take it out, and tune `{other}` if its words should change"),
                );
                found.warn_of_clash(problem.at(Mark::Key), &first.origin(), "the first is here");
            }
        }
    }
}

fn entries(list: &[String], at: &Origin, found: &mut Found<'_>) {
    // Around a `!`, a repeated path pattern puts back what that took out.
    if list.iter().any(|entry| entry.starts_with('!')) {
        return;
    }
    let mut seen = BTreeSet::new();
    for (index, entry) in list.iter().enumerate().filter(|(_, entry)| !seen.insert(*entry)) {
        let message = format!("`{entry}` is already in this list");
        found.warn(at.child(index).problem(Code::Duplicate, message, "take it out"));
    }
}
