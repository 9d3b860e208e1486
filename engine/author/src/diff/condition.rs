//! Conditions in a form that does not depend on how they were spelt, and which implies which.
//!
//! Implication is judged by structure alone. It may miss one that holds, and never claims one
//! that does not.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use tg_policy::Fact;
use tg_policy::compile::{Names, reference};
use tg_policy::facts::Type;
use tg_policy::problem::Origin;

use super::Direction;

/// Alternatives, each of them tests by the dotted name of their fact.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Vec<BTreeMap<String, Value>>);

impl Condition {
    /// The condition as `written`, or else the one that always or never holds.
    pub fn new(written: Option<&Value>, when_absent: bool) -> Self {
        let Some(written) = written else {
            return Self(if when_absent { vec![BTreeMap::new()] } else { Vec::new() });
        };
        let tests = |table: &Value| {
            let mut tests = BTreeMap::new();
            flatten(table, "", &mut tests);
            tests
        };
        Self(items(written).iter().map(tests).collect())
    }

    /// The same condition, with the values of its lists and limits.
    pub fn resolved(&self, names: &Names<'_>) -> Self {
        let tests = |tests: &BTreeMap<String, Value>| {
            let resolved = tests.iter().map(|(fact, test)| {
                let kind = Fact::from_name(fact).map(|fact| fact.declaration().kind);
                let is_number = matches!(kind, Some(Type::Number | Type::Size));
                (fact.clone(), canonical(&resolve(test, is_number, names)))
            });
            resolved.collect()
        };
        Self(self.0.iter().map(tests).collect())
    }

    /// What going from `self` to `new` does to a rule that refuses when it holds.
    pub fn widening(&self, new: &Self) -> Direction {
        match (self.implies(new), new.implies(self)) {
            (true, true) => Direction::Neutral,
            (true, false) => Direction::Tightens,
            (false, true) => Direction::Weakens,
            (false, false) => Direction::Either,
        }
    }

    fn implies(&self, other: &Self) -> bool {
        self.0.iter().all(|have| {
            other.0.iter().any(|wanted| {
                wanted.iter().all(|(fact, test)| have.get(fact).is_some_and(|it| implies(it, test)))
            })
        })
    }

    /// Whether it tests a path, which starts from the directory of its file.
    pub fn has_paths(&self) -> bool {
        let mut facts = self.0.iter().flat_map(BTreeMap::keys).filter_map(|it| Fact::from_name(it));
        facts.any(|fact| fact.declaration().kind == Type::Path)
    }

    /// Tells `visit` of each `$name`, and of what more entries or a larger number there do, given
    /// the `polarity` of the condition holding more often.
    pub fn uses(&self, polarity: Direction, visit: &mut dyn FnMut(&str, Direction)) {
        for (fact, test) in self.0.iter().flatten() {
            let kind = Fact::from_name(fact).map(|fact| fact.declaration().kind);
            uses(test, matches!(kind, Some(Type::Number | Type::Size)), polarity, visit);
        }
    }

    /// The condition as a user would write it, or `None` if it always or never holds.
    pub fn to_value(&self) -> Option<Value> {
        let table = |tests: &BTreeMap<String, Value>| tests.clone().into_iter().collect::<Value>();
        match self.0.as_slice() {
            [] => None,
            [only] => (!only.is_empty()).then(|| table(only)),
            several => Some(several.iter().map(table).collect()),
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn flatten(table: &Value, group: &str, tests: &mut BTreeMap<String, Value>) {
    for (key, value) in table.as_object().into_iter().flatten() {
        let name = format!("{group}{key}");
        if Fact::from_name(&name).is_none() && value.is_object() {
            flatten(value, &format!("{name}."), tests);
        } else {
            tests.insert(name, canonical(value));
        }
    }
}

/// Whether `pattern` may take paths away from those before it, so that order matters.
pub fn negates(pattern: &str) -> bool {
    pattern.starts_with('!')
}

fn has_negation(patterns: &[Value]) -> bool {
    patterns.iter().filter_map(Value::as_str).any(negates)
}

/// `test` with its keys and patterns sorted, and one pattern in place of an array of one.
fn canonical(test: &Value) -> Value {
    match test {
        Value::Array(patterns) => {
            let patterns: Vec<_> = patterns.iter().map(canonical).collect();
            let mut patterns: Vec<_> = patterns.iter().flat_map(items).cloned().collect();
            if !has_negation(&patterns) {
                patterns.sort_by_cached_key(Value::to_string);
                patterns.dedup();
            }
            <[_; 1]>::try_from(patterns).map_or_else(Value::from, |[only]| only)
        }
        Value::Object(table) => {
            let mut table: Map<_, _> =
                table.iter().map(|(key, value)| (key.clone(), canonical(value))).collect();
            table.sort_keys();
            table.into()
        }
        other => other.clone(),
    }
}

fn resolve(test: &Value, is_number: bool, names: &Names<'_>) -> Value {
    let inner = |value| resolve(value, is_number, names);
    match test {
        Value::Array(patterns) => patterns.iter().map(inner).collect(),
        Value::Object(table) => table.iter().map(|(key, it)| (key.clone(), inner(it))).collect(),
        _ if is_number => names.number(test, &Origin::default()).map_or(Value::Null, Value::from),
        Value::String(text) => match reference(text).and_then(|name| names.list(name)) {
            Some(list) => list.iter().map(|entry| entry.value.as_str()).collect(),
            None => text.replace("$$", "$").into(),
        },
        other => other.clone(),
    }
}

/// Whether every value that passes the test `one` passes `other`.
fn implies(one: &Value, other: &Value) -> bool {
    let (Value::Object(have), Value::Object(wanted)) = (one, other) else {
        return is_subset(one, other);
    };
    wanted.iter().all(|(operator, wanted)| {
        have.get(operator).is_some_and(|have| match operator.as_str() {
            _ if have == wanted => true,
            "over" | "at_least" => is_at_most(wanted, have),
            "under" => is_at_most(have, wanted),
            "not" => implies(wanted, have),
            "all" => is_subset(wanted, have),
            _ => is_subset(have, wanted),
        })
    })
}

/// Nothing is known of a size or a limit until it is resolved to a number.
fn is_at_most(one: &Value, other: &Value) -> bool {
    one.as_f64().zip(other.as_f64()).is_some_and(|(one, other)| one <= other)
}

fn is_subset(one: &Value, other: &Value) -> bool {
    let (some, all) = (items(one), items(other));
    one == other
        || !has_negation(some) && !has_negation(all) && some.iter().all(|it| all.contains(it))
}

fn uses(
    test: &Value,
    is_number: bool,
    polarity: Direction,
    visit: &mut dyn FnMut(&str, Direction),
) {
    match test {
        Value::Array(tests) => tests.iter().for_each(|it| uses(it, is_number, polarity, visit)),
        Value::Object(table) => {
            for (operator, test) in table {
                match operator.as_str() {
                    "over" | "at_least" | "all" => uses(test, false, polarity.reversed(), visit),
                    "under" => uses(test, false, polarity, visit),
                    "not" => uses(test, is_number, polarity.reversed(), visit),
                    _ => uses(test, is_number, polarity, visit),
                }
            }
        }
        Value::String(text) => {
            // A number that must be equal is neither a floor nor a ceiling.
            let polarity = if is_number { Direction::Either.through(polarity) } else { polarity };
            reference(text).into_iter().for_each(|name| visit(name, polarity));
        }
        _ => {}
    }
}
