//! Settings that try to loosen a locked rule. They are harmless, and do not do what they say.
//!
//! Each lock's view comes from the compiler, and is compared here with what all the layers give.

use std::collections::{HashMap, HashSet};

use tg_policy::compile::holds::{self, View};
use tg_policy::merge::{Entry, Merged};
use tg_policy::problem::{Code, Mark, Origin};
use tg_policy::written::Rule;
use tg_policy::{Decision, OnUnknown};

use super::{Found, Layered};
use crate::lint::logic;
use crate::subject::references;

pub(super) fn check(whole: &Layered<'_>, found: &mut Found<'_>) {
    let (subject, mut reported) = (whole.subject, HashSet::new());
    for view in holds::locks(&subject.stack).iter().filter(|view| view.order != subject.order) {
        let locked = Layered::new(subject, Merged::new(&subject.stack, &view.order));
        let (held, mut exceptions) = (view.held(&locked.merged), exceptions_outside(view, whole));
        for (id, rule) in locked.merged.rules.iter().filter(|(id, _)| held.contains(*id)) {
            let (Some(lock), Some(later)) =
                (locked.merged.lock_of(rule), whole.merged.rules.get(id))
            else {
                continue;
            };
            let pack = rule.value(|rule| &rule.pack).map(String::as_str);
            let targets = [("rule", Some(*id)), ("pack", pack)].into_iter();
            let lifting =
                targets.filter_map(|(kind, name)| exceptions.remove(&(kind, name?))).flatten();
            let attempts = lifting.map(|origin| (origin, "this exception does not lift it"));
            for (origin, what) in attempts.chain(loosenings((rule, &locked), (later, whole))) {
                let is_outside =
                    !view.order.contains(&origin.layer) && !subject.is_later(&lock, &origin);
                // A top-level mode is the usual way to relax everything that can be relaxed.
                let is_usual = origin.key == "mode" && subject.is_builtin(&lock);
                if is_outside && !is_usual && reported.insert(origin.clone()) {
                    let help =
                        "take this out, or ask whoever keeps the lock to make the change there";
                    let problem =
                        origin.problem(Code::Locked, format!("`{id}` is locked, so {what}"), help);
                    found.warn_of_clash(problem.at(Mark::Key), &lock, "the lock is here");
                }
            }
        }
    }
}

/// Where the exceptions that `view` leaves out name each rule and each pack.
fn exceptions_outside<'s>(
    view: &View<'_>,
    whole: &Layered<'s>,
) -> HashMap<(&'static str, &'s str), Vec<Origin>> {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for exception in
        whole.merged.exceptions.iter().filter(|it| !view.order.contains(&it.origin.layer))
    {
        for (kind, names) in [("rule", &exception.value.rule), ("pack", &exception.value.pack)] {
            for (index, name) in names.iter().enumerate() {
                let name = whole.merged.rule_id(name).filter(|_| kind == "rule").unwrap_or(name);
                all.entry((kind, name))
                    .or_default()
                    .push(exception.origin.child(kind).child(index));
            }
        }
    }
    all
}

/// The settings of the later version of a rule that may make it looser than the locked one.
fn loosenings<'s>(
    (rule, locked): (&Entry<'s, Rule>, &Layered<'s>),
    (later, whole): (&Entry<'s, Rule>, &Layered<'s>),
) -> Vec<(Origin, &'static str)> {
    let mut found = Vec::new();
    let mode = locked.merged.mode(rule);
    let later_mode = whole.merged.mode_of(later).filter(|later| later.value > mode);
    found.extend(later_mode.map(|setting| (setting.origin, "this does not relax it")));
    let decision = rule.value(|rule| &rule.decision).copied().unwrap_or(Decision::Note);
    let later_decision =
        later.get("decision", |rule| &rule.decision).filter(|later| *later.value > decision);
    found.extend(later_decision.map(|setting| (setting.origin, "this does not relax it")));
    let unlocked = later.get("locked", |rule| &rule.locked).filter(|later| !*later.value);
    found.extend(unlocked.map(|setting| (setting.origin, "a later layer cannot unlock it")));
    let passes = later.get("on_unknown", |rule| &rule.on_unknown).filter(|later| {
        *later.value == OnUnknown::Pass
            && rule.value(|rule| &rule.on_unknown) == Some(&OnUnknown::Ask)
    });
    found.extend(passes.map(|setting| (setting.origin, "this does not relax it")));

    const NARROWS: &str = "it still matches whatever this takes away";
    if !rule.on().iter().all(|on| later.on().contains(on)) {
        found.push((later.origin().child("on"), NARROWS));
    }
    let Some((before, after)) = locked.rule_guard(rule).zip(whole.rule_guard(later)) else {
        return found;
    };
    let sides = [
        (logic::implies(&before.when, &after.when), later.get("when", |rule| &rule.when)),
        (logic::implies(&after.unless, &before.unless), later.get("unless", |rule| &rule.unless)),
    ];
    for condition in sides.into_iter().filter(|(is_as_wide, _)| !is_as_wide).filter_map(|it| it.1) {
        let names = references::of([condition.value], &whole.merged);
        let settings = references::settings(&names, &whole.merged).cloned();
        found.extend(settings.chain([condition.origin]).map(|origin| (origin, NARROWS)));
    }
    found
}
