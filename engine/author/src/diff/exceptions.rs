//! Changes to exceptions, which have no names and are paired by what they say.

use itertools::Itertools;
use serde_json::{Value, json};
use tg_policy::compile::{day_of, today};
use tg_policy::merge::Setting;
use tg_policy::written::Exception;

use super::condition::{has_paths, shown};
use super::side::{Guard, Side};
use super::{Change, Comparison, Direction, Kind, without_defaults};

/// An exception, in the terms in which it is compared.
struct Lift<'s> {
    written: &'s Exception,
    /// The rules and packs that it lifts.
    name: String,
    guard: Guard<'s>,
    /// Its `when` and its `unless`, however they were spelt.
    conditions: [Value; 2],
    /// Where its paths start, if it has any.
    base: Option<String>,
    /// Its last day, or yesterday if that has passed.
    last_day: i64,
    polarity: Direction,
    place: String,
}

impl<'s> Lift<'s> {
    fn new(side: &Side<'s>, exception: &Setting<&'s Exception>) -> Self {
        let Setting { value: written, origin } = exception;
        let rules = written.rule.iter().map(|it| side.merged.rule_id(it).unwrap_or(it).to_owned());
        let packs = written.pack.iter().map(|pack| format!("pack {pack}"));
        let guard = Guard::of_exception(written);
        let last_day = written.expires.as_deref().and_then(day_of).unwrap_or(i64::MAX);
        Self {
            written,
            name: rules.chain(packs).sorted().dedup().join(", "),
            base: (has_paths(&guard.when) || has_paths(&guard.unless))
                .then(|| side.base(origin).to_owned()),
            conditions: [shown(&guard.when), shown(&guard.unless)],
            guard,
            last_day: last_day.max(today() - 1),
            polarity: side.lifting(written),
            place: side.locate(origin),
        }
    }

    /// What adding it does.
    fn effect(&self) -> Direction {
        if self.last_day < today() { Direction::Neutral } else { self.polarity }
    }

    fn summary(&self) -> Value {
        let [when, unless] = &self.conditions;
        without_defaults(json!({
            "when": when,
            "unless": unless,
            "reason": self.written.reason,
            "expires": self.written.expires,
        }))
    }
}

impl<'s> Comparison<'s> {
    pub(super) fn exceptions(&self) -> Vec<Change> {
        let lifts = |side: &Side<'s>| -> Vec<_> {
            side.merged.exceptions.iter().map(|it| Lift::new(side, it)).collect()
        };
        let (mut removed, mut added) = (lifts(&self.old), lifts(&self.new));
        let likenesses: [fn(&Lift<'_>, &Lift<'_>) -> bool; 3] = [
            |old, new| old.summary() == new.summary(),
            |old, new| old.conditions == new.conditions,
            |old, new| old.written.reason.is_some() && old.written.reason == new.written.reason,
        ];
        let mut changes = Vec::new();
        for is_alike in likenesses {
            added.retain(|new| {
                let twin = removed.iter().position(|old| {
                    let is_moved = old.base.is_some() && new.base.is_some() && old.base != new.base;
                    old.name == new.name && !is_moved && is_alike(old, new)
                });
                changes
                    .extend(twin.into_iter().flat_map(|at| self.edits(&removed.remove(at), new)));
                twin.is_none()
            });
        }
        let change = |lift: &Lift<'_>, direction| {
            Change::new(Kind::Exception, &lift.name, direction).at(lift.place.clone())
        };
        changes.extend(added.iter().map(|it| change(it, it.effect()).to(it.summary())));
        changes
            .extend(removed.iter().map(|it| change(it, it.effect().reversed()).from(it.summary())));
        changes
    }

    fn edits(&self, old: &Lift<'s>, new: &Lift<'s>) -> Vec<Change> {
        let mut changes = self.guards(&old.guard, &new.guard, old.effect().and(new.effect()));
        let longer = Direction::of_strictness(new.last_day, old.last_day);
        let fields = [
            ("expires", &old.written.expires, &new.written.expires, longer.through(new.polarity)),
            ("reason", &old.written.reason, &new.written.reason, Direction::Neutral),
        ];
        for (key, from, to, direction) in fields.into_iter().filter(|(_, from, to, _)| from != to) {
            let change = Change::new(Kind::Exception, "", direction);
            changes.push(change.of(key).from(json!(from)).to(json!(to)));
        }
        let named = |change| Change { kind: Kind::Exception, name: new.name.clone(), ..change };
        changes.into_iter().map(|change| named(change).at(new.place.clone())).collect()
    }
}
