//! What trusting a directory's policy would let it change, in words.
//!
//! This is the comparison of the trusted layers with all of them, told rule by rule. The compiler
//! says which rules wait for trust, so no direction is needed, and none is relied on.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;
use tg_policy::written::Condition;
use tg_policy::{Decision, Mode, Stack};

use super::side::{Guard, RuleEntry, Side};
use super::{Change, Comparison, Direction};
use crate::subject::references;

/// How many entries of a list's change are named.
const SHOWN: usize = 5;

/// One change, and every rule that it touches.
#[derive(Serialize)]
pub struct Loosening {
    /// The change.
    pub how: String,
    /// The rules.
    pub rules: Vec<String>,
}

/// All that waits for trust.
#[derive(Default, Serialize)]
pub struct Review {
    /// Changes to safety rules. Whether one only tightens cannot be told, so all are listed.
    pub weakens: Vec<Loosening>,
    /// Rules that would skip the harness's prompt.
    pub approves: Vec<Loosening>,
    /// Commands that rules would run, and rewrites that they would make.
    pub runs: Vec<Loosening>,
    /// The programs, secrets and teams that are described.
    pub describes: Vec<String>,
}

impl Review {
    /// Puts each of the compiled policy's `waiting` in words.
    pub(crate) fn new(stack: &Stack, waiting: &[String]) -> Self {
        let [old, new] =
            [stack.trusted_order(), stack.order()].map(|order| Side::new(stack, "/", order));
        let (comparison, mut review) = (Comparison { old, new }, Self::default());
        for id in waiting {
            match [&comparison.old, &comparison.new].map(|side| side.merged.rules.get(id.as_str()))
            {
                [None, None] => review.describes.push(id.clone()),
                [_, Some(after)] if after.decision() == Some(Decision::Allow) => {
                    add(&mut review.approves, summary(after), id)
                }
                [_, Some(after)] if let Some(command) = after.command() => {
                    add(&mut review.runs, command, id)
                }
                [Some(before), Some(after)] => {
                    for how in comparison.in_words(id, before, after) {
                        add(&mut review.weakens, how, id);
                    }
                }
                _ => add(&mut review.weakens, "is left out by `root`".to_owned(), id),
            }
        }
        if let Some(change) =
            comparison.on_error().filter(|change| change.direction == Direction::Weakens)
        {
            review.weakens.push(Loosening { how: from_to(&change), rules: Vec::new() });
        }
        review
    }

    /// Whether trust changes nothing.
    pub fn is_empty(&self) -> bool {
        [&self.weakens, &self.approves, &self.runs].iter().all(|changes| changes.is_empty())
            && self.describes.is_empty()
    }
}

impl<'s> Comparison<'s> {
    /// All that changes for the rule `id`: its fields, its exceptions, and the names in those.
    fn in_words(&self, id: &str, before: &RuleEntry<'s>, after: &RuleEntry<'s>) -> Vec<String> {
        if self.new.merged.mode(after) == Mode::Off {
            return vec!["turned off".to_owned()];
        }
        let mut changes = self.fields(id, before, after);
        changes.extend(self.mode(id, before, after));
        let change = |key| changes.iter().find(|change| change.key.as_deref() == Some(key));
        let mut hows = Vec::from_iter(
            ["mode", "decision", "class"].into_iter().filter_map(change).map(from_to),
        );
        // The user agrees to what is written, so these count even where the meaning stays.
        let [old, new] = [before, after]
            .map(|rule| rule.value(|rule| &rule.on_unknown).map_or("unset", |value| value.word()));
        hows.extend((old != new).then(|| format!("on_unknown {old} -> {new}")));
        hows.extend(["once", "remember"].into_iter().filter_map(change).map(from_to));
        if summary(before) != summary(after) {
            hows.push(format!("now judges {}", summary(after)));
        }

        let (known, exceptions) =
            (self.old.exceptions_to(id, before), self.new.exceptions_to(id, after));
        for added in
            exceptions.iter().filter(|new| !known.iter().any(|old| std::ptr::eq(*old, **new)))
        {
            let reason =
                String::from_iter(added.reason.iter().map(|reason| format!(" ({reason})")));
            let guard = guard(added.when.as_ref(), added.unless.as_ref());
            hows.push(format!("lifted {guard}{reason}"));
        }
        let guards = exceptions.iter().flat_map(|lift| [lift.when.as_ref(), lift.unless.as_ref()]);
        let guards =
            guards.chain([after.value(|rule| &rule.when), after.value(|rule| &rule.unless)]);
        let marks = BTreeSet::from_iter(Guard::of_rule(after).marks());
        for Change { name, key, new, .. } in marks.iter().flat_map(|name| self.mark(name)) {
            hows.push(format!("mark {name} now has {} {new}", key.unwrap_or_default()));
        }
        let of_marks = marks.iter().filter_map(|name| self.new.merged.marks.get(name.as_str()));
        let of_marks = of_marks.flat_map(|mark| &mark.0).flat_map(|part| part.value.conditions());
        let names: BTreeSet<_> =
            guards.flatten().chain(of_marks).flat_map(references::in_condition).collect();
        hows.extend(names.into_iter().filter_map(|name| self.name_in_words(name)));
        if hows.is_empty() {
            hows.push("its parameters change, or where its paths start".to_owned());
        }
        hows
    }

    /// How the value of a limit or a list changes, even if that is by way of another.
    fn name_in_words(&self, name: &str) -> Option<String> {
        if let Some((old, new)) = self.old.names.limit(name).zip(self.new.names.limit(name)) {
            return old.total_cmp(&new).is_ne().then(|| format!("limit {name} {old} -> {new}"));
        }
        let [old, new] = [&self.old, &self.new]
            .map(|side| BTreeSet::from_iter(side.names.entries(name).unwrap_or_default()));
        let sides = [("gains", &new - &old), ("loses", &old - &new)];
        let sides = sides.iter().filter(|(_, entries)| !entries.is_empty());
        let sides = sides.map(|(verb, entries)| {
            let shown = entries.iter().take(SHOWN).join(", ");
            match entries.len().saturating_sub(SHOWN) {
                0 => format!("{verb} {shown}"),
                more => format!("{verb} {shown} and {more} more"),
            }
        });
        (old != new).then(|| format!("list {name} {}", sides.format("; ")))
    }
}

fn from_to(Change { key, old, new, .. }: &Change) -> String {
    let [old, new] = [old, new].map(|value| value.as_str().unwrap_or("unset"));
    format!("{} {old} -> {new}", key.as_deref().unwrap_or_default())
}

fn add(changes: &mut Vec<Loosening>, how: String, id: &str) {
    match changes.iter_mut().find(|change| change.how == how) {
        Some(change) => change.rules.push(id.to_owned()),
        None => changes.push(Loosening { how, rules: vec![id.to_owned()] }),
    }
}

fn summary(rule: &RuleEntry<'_>) -> String {
    let guard = guard(rule.value(|rule| &rule.when), rule.value(|rule| &rule.unless));
    format!("{} {guard}", rule.on().iter().join(", "))
}

fn guard(when: Option<&Condition>, unless: Option<&Condition>) -> String {
    let when = when.map_or_else(|| "always".to_owned(), |when| format!("when {}", when.0));
    unless.map_or(when.clone(), |unless| format!("{when} unless {}", unless.0))
}
