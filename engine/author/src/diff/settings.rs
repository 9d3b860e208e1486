//! Changes to limits, lists, programs, secrets, logs and `on_error`.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::condition::negates;
use super::rules::without_defaults;
use super::side::Side;
use super::{Change, Comparison, Direction, Kind};

impl<'s> Comparison<'s> {
    pub(super) fn settings(&self) -> Vec<Change> {
        let mut polarities = self.old.polarities();
        for (name, polarity) in self.new.polarities() {
            let known = polarities.entry(name).or_default();
            *known = known.and(polarity);
        }
        let mut changes = Vec::from_iter(self.on_error());
        changes.extend(self.limits(&polarities));
        changes.extend(self.lists(&polarities));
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

    fn limits(&self, polarities: &BTreeMap<String, Direction>) -> Vec<Change> {
        let names = self.new.merged.limits.keys().chain(self.old.merged.limits.keys());
        let changes = names.collect::<IndexSet<_>>().into_iter().filter_map(|name| {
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
        let names = self.new.merged.lists.keys().chain(self.old.merged.lists.keys());
        let mut changes = Vec::new();
        for name in names.collect::<IndexSet<_>>() {
            let (old, new) = (self.old.entries(name), self.new.entries(name));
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
            let is_plain = |entries: &[&String]| !entries.iter().any(|entry| negates(entry));
            let is_reordered = !old.iter().chain(&new).all(|entry| !negates(entry))
                && shared(&old, &removed) != shared(&new, &added);
            if is_reordered || !is_plain(&added) || !is_plain(&removed) {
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
        let names = self.new.merged.logs.keys().chain(self.old.merged.logs.keys());
        let changes = names.collect::<IndexSet<_>>().into_iter().filter_map(|name| {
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
        let names = self.new.merged.secrets.keys().chain(self.old.merged.secrets.keys());
        let changes = names.collect::<IndexSet<_>>().into_iter().filter_map(|name| {
            let value = |side: &Side<'_>| {
                side.merged.secrets.get(name).map_or(Value::Null, |it| {
                    let it = it.value;
                    without_defaults(json!({
                        "regex": it.regex, "prefix": one_or_many(Some(&it.prefix)), "suffix": it.suffix,
                        "unless": one_or_many(it.unless.as_deref()),
                        "unless_after": one_or_many(it.unless_after.as_deref()),
                        "like": it.like, "mask_only": it.mask_only.then_some(true),
                        "files": one_or_many(Some(&it.files)),
                    }))
                })
            };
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

fn one_or_many(texts: Option<&[String]>) -> Value {
    match texts.unwrap_or_default() {
        [] => Value::Null,
        [only] => json!(only),
        several => json!(several),
    }
}

fn only_in<'e>(these: &'e [String], others: &[String]) -> Vec<&'e String> {
    let others: BTreeSet<_> = others.iter().collect();
    these.iter().filter(|entry| !others.contains(entry)).collect()
}

fn shared<'e>(entries: &'e [String], own: &[&String]) -> Vec<&'e String> {
    entries.iter().filter(|entry| !own.contains(entry)).collect()
}
