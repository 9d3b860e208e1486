//! Changes to limits, lists, marks, teams, programs, secrets, logs and the keys at the top.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};
use tg_policy::merge::Setting;

use super::condition::negates;
use super::side::Side;
use super::{Change, Comparison, Direction, Kind, single, without_defaults};

impl<'s> Comparison<'s> {
    pub(super) fn settings(&self) -> Vec<Change> {
        let mut polarities = self.old.polarities();
        for (name, polarity) in self.new.polarities() {
            let known = polarities.entry(name).or_default();
            *known = known.and(polarity);
        }
        let mut changes = Vec::from_iter(self.on_error());
        changes.extend(self.max_age());
        changes.extend(self.limits(&polarities));
        changes.extend(self.lists(&polarities));
        changes.extend(
            names(&self.new.merged.marks, &self.old.merged.marks).flat_map(|it| self.mark(it)),
        );
        changes.extend(self.teams());
        changes.extend(self.programs());
        changes.extend(self.secrets());
        changes.extend(self.logs());
        changes
    }

    pub(super) fn on_error(&self) -> Option<Change> {
        let value = |side: &Side<'_>| side.merged.on_error.as_ref().map(|it| it.value);
        let (old, new) =
            (value(&self.old).unwrap_or_default(), value(&self.new).unwrap_or_default());
        let place = self.place(|side| Some(side.merged.on_error.as_ref()?.origin.clone()));
        let change = Change::new(Kind::Policy, "", Direction::of_strictness(old, new));
        (old != new).then(|| change.of("on_error").from(json!(old)).to(json!(new)).at(place))
    }

    fn max_age(&self) -> Option<Change> {
        let (old, new) = (self.old.max_age(), self.new.max_age());
        let [from, to] = [&old, &new].map(|it| it.as_ref().map(|it| it.value));
        let is_longer = to.unwrap_or(f64::INFINITY) > from.unwrap_or(f64::INFINITY);
        let direction = if is_longer { Direction::Weakens } else { Direction::Tightens };
        let change = Change::new(Kind::Policy, "", direction).of("max_age_days");
        let place = self.place(|side| Some(side.max_age()?.origin));
        (from != to).then(|| change.from(json!(from)).to(json!(to)).at(place))
    }

    /// A rule may spare a team's members or single them out, so a change can go either way.
    fn teams(&self) -> Vec<Change> {
        let changes = names(&self.new.merged.teams, &self.old.merged.teams).filter_map(|name| {
            let members = |side: &Side<'_>| {
                json!(side.merged.teams.get(name).map(|it| BTreeSet::from_iter(it.value.iter())))
            };
            let (from, to) = (members(&self.old), members(&self.new));
            let place = self.place(|side| Some(side.merged.teams.get(name)?.origin.clone()));
            let change = Change::new(Kind::Team, name, Direction::Either);
            (from != to).then(|| change.from(from).to(to).at(place))
        });
        changes.collect()
    }

    fn limits(&self, polarities: &BTreeMap<String, Direction>) -> Vec<Change> {
        let changes = names(&self.new.merged.limits, &self.old.merged.limits).filter_map(|name| {
            let growth = match (self.old.names.limit(name), self.new.names.limit(name)) {
                (old, new) if old == new => return None,
                (Some(old), Some(new)) if new > old => Direction::Tightens,
                (Some(_), Some(_)) => Direction::Weakens,
                // The rules that start or cease to use it are the change.
                _ => Direction::Neutral,
            };
            let written = |side: &Side<'_>| json!(side.merged.limits.get(name).map(|it| it.value));
            let polarity = polarities.get(*name).copied().unwrap_or_default();
            let change = Change::new(Kind::Limit, name, growth.through(polarity));
            let place = self.place(|side| Some(side.merged.limits.get(name)?.origin.clone()));
            let (from, to) = (written(&self.old), written(&self.new));
            // A limit that only follows another is reported under that one.
            (from != to).then(|| change.from(from).to(to).at(place))
        });
        changes.collect()
    }

    fn lists(&self, polarities: &BTreeMap<String, Direction>) -> Vec<Change> {
        let mut changes = Vec::new();
        for name in names(&self.new.merged.lists, &self.old.merged.lists) {
            let (old, new) = (self.old.names.entries(name), self.new.names.entries(name));
            let place =
                self.place(|side| Some(side.merged.lists.get(name)?.0.last()?.origin.clone()));
            let change = |direction| Change::new(Kind::List, name, direction).at(place.clone());
            let polarity = polarities.get(*name).copied().unwrap_or_default();
            let (old, new) = match (old, new) {
                (old, new) if old == new => continue,
                (Some(old), Some(new)) => (old, new),
                (old, new) => {
                    changes.push(change(Direction::Neutral).from(json!(old)).to(json!(new)));
                    continue;
                }
            };
            let (added, removed) = (only_in(&new, &old), only_in(&old, &new));
            let is_reordered = old.iter().chain(&new).any(|entry| negates(entry))
                && only_in(&old, &removed) != only_in(&new, &added);
            if is_reordered || added.iter().chain(&removed).any(|entry| negates(entry)) {
                let change = change(Direction::Either.through(polarity));
                changes.push(change.from(json!(old)).to(json!(new)));
                continue;
            }
            if !added.is_empty() {
                changes.push(change(polarity).of("entries").to(json!(added)));
            }
            if !removed.is_empty() {
                changes.push(change(polarity.reversed()).of("entries").from(json!(removed)));
            }
        }
        changes
    }

    /// A change for each key of the mark `name`, or one for the whole if it comes or goes.
    pub(super) fn mark(&self, name: &str) -> Vec<Change> {
        let [old, new] = [&self.old, &self.new].map(|side| {
            let parts =
                side.merged.marks.get(name)?.0.iter().map(|it| without_defaults(json!(it.value)));
            let keys = parts.filter_map(|part| part.as_object().cloned()).flatten();
            Some(Value::from_iter(keys.map(|(key, value)| (key, single(value)))))
        });
        let place = self.place(|side| Some(side.merged.marks.get(name)?.0.last()?.origin.clone()));
        let change = |direction| Change::new(Kind::Mark, name, direction).at(place.clone());
        let (Some(Value::Object(before)), Some(Value::Object(after))) = (&old, &new) else {
            // The rules that start or cease to test it are the change.
            let whole = change(Direction::Neutral).from(json!(old)).to(json!(new));
            return Vec::from_iter((old != new).then_some(whole));
        };
        let direction = self.old.marking(name).and(self.new.marking(name));
        let keys = after.keys().chain(before.keys()).unique();
        let changes = keys.filter(|key| before.get(*key) != after.get(*key)).map(|key| {
            let direction = if key == "description" { Direction::Neutral } else { direction };
            change(direction).of(key).from(json!(before.get(key))).to(json!(after.get(key)))
        });
        changes.collect()
    }

    /// A description decides which actions a command has, and so what any rule may see.
    fn programs(&self) -> Vec<Change> {
        let (old, new) = (self.old.programs(), self.new.programs());
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        let changes = keys.into_iter().filter_map(|key| {
            let (before, after) = (old.get(key), new.get(key));
            let place = after.map(|(_, origin)| self.new.locate(origin));
            let place = place.or_else(|| before.map(|(_, origin)| self.old.locate(origin)))?;
            let (from, to) = (json!(before.map(|it| &it.0)), json!(after.map(|it| &it.0)));
            let change = Change::new(Kind::Program, &key.0, Direction::Either).of(&key.1);
            (from != to).then(|| change.from(from).to(to).at(place))
        });
        changes.collect()
    }

    fn logs(&self) -> Vec<Change> {
        let changes = names(&self.new.merged.logs, &self.old.merged.logs).filter_map(|name| {
            let tables = |side: &Side<'_>| -> Vec<Value> {
                let parts = side.merged.logs.get(name).into_iter().flat_map(|entry| &entry.0);
                parts.map(|part| without_defaults(json!(part.value))).collect()
            };
            let (old, new) = (tables(&self.old), tables(&self.new));
            let shared = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
            let own = |tables: &[Value]| json!(tables.get(shared..).filter(|own| !own.is_empty()));
            let place =
                self.place(|side| Some(side.merged.logs.get(name)?.0.get(shared)?.origin.clone()));
            let change = Change::new(Kind::Log, name, Direction::Either);
            (old != new).then(|| change.from(own(&old)).to(own(&new)).at(place))
        });
        changes.collect()
    }

    fn secrets(&self) -> Vec<Change> {
        let changes = names(&self.new.merged.secrets, &self.old.merged.secrets).filter_map(|name| {
            let value = |side: &Side<'_>| {
                let Some(Setting { value: kind, .. }) = side.merged.secrets.get(name) else { return Value::Null };
without_defaults(json!({
                    "regex": kind.regex, "prefix": single(json!(kind.prefix)), "suffix": kind.suffix,
                    "unless": single(json!(kind.unless)),
                    "unless_after": single(json!(kind.unless_after)),
                    "like": kind.like, "mask_only": kind.mask_only.then_some(true),
                    "files": single(json!(kind.files)),
                })) };
            let (from, to) = (value(&self.old), value(&self.new));
            let direction = match (&from, &to) {
                (Value::Null, _) => Direction::Tightens,
                (_, Value::Null) => Direction::Weakens,
                _ => Direction::Either,
            };
            let place = self.place(|side| Some(side.merged.secrets.get(name)?.origin.clone()));
            let change = Change::new(Kind::Secret, name, direction);
            (from != to).then(|| change.from(from).to(to).at(place))
        });
        changes.collect()
    }
}

/// The names in either section, those of the `new` one first.
fn names<'m, K: Eq + Hash, T>(
    new: &'m IndexMap<K, T>,
    old: &'m IndexMap<K, T>,
) -> impl Iterator<Item = &'m K> {
    new.keys().chain(old.keys()).unique()
}

fn only_in<'e>(these: &[&'e str], others: &[&str]) -> Vec<&'e str> {
    let others: BTreeSet<_> = others.iter().collect();
    these.iter().copied().filter(|entry| !others.contains(entry)).collect()
}
