//! Changes to rules and to their modes.

use indexmap::IndexMap;
use serde_json::{Value, json};
use tg_policy::problem::Origin;
use tg_policy::written::Reach;
use tg_policy::{Class, Decision, Mode, OnUnknown};

use super::condition::{Terms, has_paths, shown, widening};
use super::side::{Guard, RuleEntry, Side, weight};
use super::{Change, Comparison, Direction, Kind, single, without_defaults};

impl<'s> Comparison<'s> {
    pub(super) fn rules(&self) -> Vec<Change> {
        let (old, new) = (&self.old, &self.new);
        let mut changes = Vec::new();
        // One setting can move the mode of a hundred rules, and is still one change.
        let mut modes: IndexMap<_, Change> = IndexMap::new();
        for (id, after) in &new.merged.rules {
            let Some(before) = old.merged.rules.get(id) else {
                let added = Change::new(Kind::Rule, id, new.polarity(after));
                changes.push(added.to(summary(new, after)).at(new.locate(&after.origin())));
                continue;
            };
            changes.extend(self.fields(id, before, after));
            if let Some(change) = self.mode(id, before, after) {
                let shift = (old.merged.mode(before), new.merged.mode(after));
                let key = (change.kind, change.name.clone(), shift);
                let all = modes.entry(key).or_insert_with(|| change.clone());
                all.direction = all.direction.and(change.direction);
                all.rules.extend((change.kind != Kind::Rule).then(|| (*id).to_owned()));
            }
        }
        for (id, before) in &old.merged.rules {
            if !new.merged.rules.contains_key(id) {
                let removed = Change::new(Kind::Rule, id, old.polarity(before).reversed());
                changes.push(removed.from(summary(old, before)).at(old.locate(&before.origin())));
            }
        }
        modes.into_values().chain(changes).collect()
    }

    /// A change in the mode in force, under the name of the setting that made it.
    pub(super) fn mode(
        &self,
        id: &str,
        before: &RuleEntry<'s>,
        after: &RuleEntry<'s>,
    ) -> Option<Change> {
        let (old, new) = (self.old.merged.mode(before), self.new.merged.mode(after));
        if old == new {
            return None;
        }
        let set = |side: &Side<'s>, rule| {
            let origin = side.merged.mode_of(rule)?.origin;
            let kind = match origin.key.split('.').next()? {
                "rules" => Kind::Rule,
                "packs" => Kind::Pack,
                _ => Kind::Policy,
            };
            Some((kind, side.locate(&origin)))
        };
        let settings = set(&self.old, before).into_iter().chain(set(&self.new, after));
        let (kind, place) = settings.max_by_key(|(kind, _)| *kind)?;
        let pack = after.value(|rule| &rule.pack).or(before.value(|rule| &rule.pack));
        let name = match kind {
            Kind::Policy => "",
            Kind::Pack => pack.map_or("", String::as_str),
            _ => id,
        };
        let direction = Direction::of_strictness(old.min(Mode::Observe), new.min(Mode::Observe));
        let direction = direction.through(weight(before).and(weight(after)));
        Some(
            Change::new(kind, name, direction).of("mode").from(json!(old)).to(json!(new)).at(place),
        )
    }

    pub(super) fn fields(
        &self,
        id: &str,
        before: &RuleEntry<'s>,
        after: &RuleEntry<'s>,
    ) -> Vec<Change> {
        let (old, new) = (&self.old, &self.new);
        // If either side does not enforce the rule, its mode is the change that counts.
        let is_enforced = old.merged.mode(before).max(new.merged.mode(after)) <= Mode::Warn;
        let polarity = weight(before).and(weight(after));
        let mut changes = self.guards(&Guard::of_rule(before), &Guard::of_rule(after), polarity);
        for ((key, from), (_, to)) in plain(old, before).into_iter().zip(plain(new, after)) {
            if from != to {
                let direction = match key {
                    "decision" => decisions(before.decision(), after.decision()),
                    "remember" => reaches(reach(before), reach(after)),
                    "locked" => Direction::of_strictness(to == true, from == true),
                    "class" => safety(old, before, new, after).through(polarity),
                    _ => moves(key, &from, &to).through(polarity),
                };
                changes.push(Change::new(Kind::Rule, "", direction).of(key).from(from).to(to));
            }
        }
        for change in &mut changes {
            change.name = id.to_owned();
            change.direction = if is_enforced { change.direction } else { Direction::Neutral };
            let key = change.key.as_deref().unwrap_or_default();
            change.place = new.locate(&written_at(after, key));
        }
        changes
    }

    /// Changes to a `when` or an `unless`, given what holding more often does to the policy.
    pub(super) fn guards(
        &self,
        before: &Guard<'_>,
        after: &Guard<'_>,
        polarity: Direction,
    ) -> Vec<Change> {
        let conditions = [
            ("when", &before.when, &after.when, polarity),
            ("unless", &before.unless, &after.unless, polarity.reversed()),
        ];
        let changes = conditions.into_iter().filter_map(|(key, before, after, polarity)| {
            // Where only a list or a limit changed, that is reported under its own name.
            if widening(before, after, [Terms(None); 2]) == Direction::Neutral {
                return None;
            }
            let terms = [&self.old, &self.new].map(|side| Terms(Some(&side.names)));
            let widening = widening(before, after, terms);
            let change = Change::new(Kind::Rule, "", widening.through(polarity)).of(key);
            (widening != Direction::Neutral).then(|| change.from(shown(before)).to(shown(after)))
        });
        changes.collect()
    }
}

/// The fields of a rule other than its conditions and its mode, with their defaults.
fn plain<'s>(side: &Side<'s>, rule: &RuleEntry<'s>) -> [(&'static str, Value); 15] {
    let mut on = rule.on().to_vec();
    on.sort();
    on.dedup();
    let Guard { when, unless } = Guard::of_rule(rule);
    let bases = [("when", when), ("unless", unless)].map(|(key, condition)| {
        let base = has_paths(&condition).then(|| side.base(&written_at(rule, key)));
        base.filter(|base| *base != ".")
    });
    [
        ("on", json!(on)),
        ("decision", json!(rule.decision())),
        ("on_unknown", json!(rule.value(|rule| &rule.on_unknown).unwrap_or(&OnUnknown::Pass))),
        ("locked", json!(side.merged.lock_of(rule).is_some())),
        ("class", json!(side.merged.class_of(rule))),
        ("pack", json!(rule.value(|rule| &rule.pack))),
        ("paths start at", json!(bases.into_iter().flatten().next())),
        ("once", json!(rule.value(|rule| &rule.once))),
        ("remember", json!(reach(rule))),
        ("rewrite", single(json!(rule.value(|rule| &rule.rewrite)))),
        ("with", json!(rule.value(|rule| &rule.with))),
        ("reason", single(json!(rule.value(|rule| &rule.reason)))),
        ("instead", single(json!(rule.value(|rule| &rule.instead)))),
        ("description", json!(rule.value(|rule| &rule.description))),
        ("examples", without_defaults(json!(rule.value(|rule| &rule.examples)))),
    ]
}

/// What a change to the field `key` does to a rule that refuses.
fn moves(key: &str, from: &Value, to: &Value) -> Direction {
    let has_more = |one: &Value, other: &Value| {
        let other = other.as_array().map_or(&[][..], Vec::as_slice);
        one.as_array().into_iter().flatten().any(|action| !other.contains(action))
    };
    match key {
        "on" if !has_more(from, to) => Direction::Tightens,
        "on" if !has_more(to, from) => Direction::Weakens,
        "on_unknown" if *to == json!(OnUnknown::Ask) => Direction::Tightens,
        "once" if to.is_null() => Direction::Tightens,
        "on_unknown" => Direction::Weakens,
        "once" if from.is_null() => Direction::Weakens,
        "reason" | "instead" | "description" | "examples" => Direction::Neutral,
        // Another pack has other exceptions.
        _ => Direction::Either,
    }
}

fn reach<'s>(rule: &RuleEntry<'s>) -> Option<&'s Reach> {
    rule.value(|rule| &rule.remember)?.0.as_ref()
}

/// A yes reaches further if it lasts longer, if fewer facts must be equal, or with another `unless`.
fn reaches(old: Option<&Reach>, new: Option<&Reach>) -> Direction {
    let is_further = |one: Option<&Reach>, other: Option<&Reach>| {
        one.is_some_and(|one| {
            other.is_none_or(|other| {
                let is_freer = other.unless.is_some() && json!(one.unless) != json!(other.unless);
                is_freer
                    || one.lasts > other.lasts
                    || other.same.iter().any(|fact| !one.same.contains(fact))
            })
        })
    };
    match (is_further(new, old), is_further(old, new)) {
        (true, true) => Direction::Either,
        (true, false) => Direction::Weakens,
        (false, true) => Direction::Tightens,
        (false, false) => Direction::Neutral,
    }
}

fn decisions(old: Option<Decision>, new: Option<Decision>) -> Direction {
    let rank = |decision| match decision {
        Some(Decision::Deny) => Some(0),
        Some(Decision::Ask) => Some(1),
        Some(Decision::Note) | None => Some(2),
        Some(Decision::Allow) => Some(3),
        Some(Decision::Rewrite | Decision::Mask | Decision::Trim | Decision::Trip) => None,
    };
    rank(old)
        .zip(rank(new))
        .map_or(Direction::Either, |(old, new)| Direction::of_strictness(old, new))
}

/// Only a safety rule needs the user's trust to be loosened.
fn safety<'s>(
    old: &Side<'s>,
    before: &RuleEntry<'s>,
    new: &Side<'s>,
    after: &RuleEntry<'s>,
) -> Direction {
    let is_open = |side: &Side<'s>, rule| side.merged.class_of(rule) != Class::Safety;
    Direction::of_strictness(is_open(old, before), is_open(new, after))
}

/// Where the field `key` was last given, or else the rule's last table.
fn written_at(rule: &RuleEntry<'_>, key: &str) -> Origin {
    let origin = match key {
        "when" => rule.get(key, |rule| &rule.when).map(|setting| setting.origin),
        "unless" => rule.get(key, |rule| &rule.unless).map(|setting| setting.origin),
        _ => None,
    };
    origin.or_else(|| Some(rule.0.last()?.origin.child(key))).unwrap_or_default()
}

fn summary<'s>(side: &Side<'s>, rule: &RuleEntry<'s>) -> Value {
    let Guard { when, unless } = Guard::of_rule(rule);
    without_defaults(json!({
        "decision": rule.decision(),
        "mode": Some(side.merged.mode(rule)).filter(|mode| *mode != Mode::Block),
        "locked": side.merged.lock_of(rule).is_some().then_some(true),
        "on": single(json!(rule.value(|rule| &rule.on))),
        "when": shown(&when),
        "unless": shown(&unless),
        "rewrite": single(json!(rule.value(|rule| &rule.rewrite))),
        "run": rule.value(|rule| &rule.with).and_then(|with| with.command()),
    }))
}
