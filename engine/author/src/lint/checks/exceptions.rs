//! Exceptions that have expired, give no reason, repeat another or lift nothing.

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};

use tg_policy::compile::{day_of, today};
use tg_policy::merge::{self, Setting};
use tg_policy::problem::{Code, Mark};
use tg_policy::written::{Exception, Rule};
use tg_policy::{Mode, On};

use super::{Found, Guard, Layered, never};
use crate::lint::logic;

pub(super) fn check(policy: &Layered<'_>, found: &mut Found<'_>) {
    let mut packs: HashMap<&str, Reach> = HashMap::new();
    for rule in policy.merged.rules.values() {
        if let Some(pack) = rule.value(|rule| &rule.pack) {
            packs.entry(pack).or_default().add(rule, policy);
        }
    }
    let mut seen = HashMap::new();
    for exception @ Setting { value, origin } in &policy.merged.exceptions {
        if policy.subject.stack.is_damaged(origin) {
            continue;
        }
        if value.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            let help = "add `reason`, so that others can tell when it is no longer needed";
            found.warn(
                origin.problem(Code::NoReason, "the exception gives no reason", help).at(Mark::Key),
            );
        }
        if let Some(date) =
            value.expires.as_ref().filter(|it| day_of(it).is_some_and(|day| day < today()))
        {
            let message = format!("the exception expired after {date}, and lifts nothing");
            let help = "take it out, or give it a later day";
            found.error(origin.child("expires").problem(Code::Expired, message, help));
            continue;
        }
        let setting = |key, value| Setting { value, origin: origin.child(key) };
        let when = value.when.as_ref().map(|when| setting("when", when));
        let unless = value.unless.as_ref().map(|unless| setting("unless", unless));
        let Some(guard) = policy.guard(when, unless) else { continue };
        if let Some(cause) = why_unused(exception, &guard, &packs, policy) {
            let message = format!("the exception lifts nothing: {cause}");
            found.warn(
                origin.problem(Code::Unused, message, "mend it, or take it out").at(Mark::Key),
            );
            continue;
        }
        let lifted = [&value.rule, &value.pack].map(|names| names.iter().collect::<BTreeSet<_>>());
        match seen.entry((lifted, guard, &value.expires)) {
            Entry::Vacant(free) => _ = free.insert(origin),
            Entry::Occupied(first) => {
                let problem =
                    origin.problem(Code::Duplicate, "the exception repeats another", "take it out");
                found.warn_of_clash(problem.at(Mark::Key), first.get(), "the first is here");
            }
        }
    }
}

/// The actions that some rules judge, and whether any of them is on.
#[derive(Default)]
struct Reach {
    on: BTreeSet<On>,
    is_live: bool,
}

impl Reach {
    fn add<'s>(&mut self, rule: &merge::Entry<'s, Rule>, policy: &Layered<'s>) {
        self.on.extend(rule.on());
        // A variable or a top-level mode switches rules off for a while, and not for good.
        self.is_live |= policy.merged.mode_of(rule).is_none_or(|mode| {
            let is_variable =
                policy.subject.layer(&mode.origin).is_some_and(|it| it.name.starts_with('$'));
            mode.value != Mode::Off || mode.origin.key == "mode" || is_variable
        });
    }
}

fn why_unused(
    exception: &Setting<&Exception>,
    Guard { when, unless }: &Guard,
    packs: &HashMap<&str, Reach>,
    policy: &Layered<'_>,
) -> Option<String> {
    let (Exception { rule: ids, pack: names, .. }, merged) = (exception.value, &policy.merged);
    let mut reach = Reach::default();
    for id in ids.iter() {
        reach.add(merged.rules.get(merged.rule_id(id)?)?, policy);
    }
    for name in names.iter() {
        let pack = packs.get(name.as_str())?;
        reach.on.extend(&pack.on);
        reach.is_live |= pack.is_live;
    }
    let on: Vec<_> = reach.on.into_iter().collect();
    if on.is_empty() {
        return None;
    }
    if !reach.is_live {
        return Some("what it names is switched off".to_owned());
    }
    let causes = when.iter().map(|alternative| Some(never::why_dead(alternative, &on)?.1));
    let dead = causes.collect::<Option<Vec<_>>>().and_then(|mut causes| causes.pop());
    dead.or_else(|| {
        logic::implies(when, unless).then(|| "`unless` holds whenever `when` does".into())
    })
}
