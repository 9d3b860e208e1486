//! What differs between two merged policies, and which way each difference moves the verdicts.
//!
//! Only what is in force is compared, so a setting's file, place, order and spelling do not count.

mod condition;
mod direction;
mod exceptions;
mod review;
mod rules;
mod settings;
mod side;
mod trees;

use itertools::iproduct;
use serde::Serialize;
use serde_json::{Value, json};
use tg_policy::Stack;
use tg_policy::compile::holds;
use tg_policy::problem::Origin;

pub use self::direction::Direction;
pub use self::review::{Loosening, Review};
use self::side::Side;
pub use self::trees::{Flip, Report, Scoped};

/// What a change is to. Of the first three, a later one overrides an earlier one's mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "they are named after the sections of a policy")]
pub enum Kind {
    /// A setting at the top level.
    Policy,
    Pack,
    Rule,
    /// An exception, named by what it lifts.
    Exception,
    Mark,
    Limit,
    List,
    Team,
    Program,
    Secret,
    Log,
}

/// One difference.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Which way it moves the policy.
    pub direction: Direction,
    /// What it is to.
    pub kind: Kind,
    /// The name of that.
    pub name: String,
    /// The part of it that changed, if not the whole.
    pub key: Option<String>,
    /// What was there, or null.
    pub old: Value,
    /// What is there now, or null.
    pub new: Value,
    /// The rules that a pack's or the policy's mode reaches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Where it is written, or was, as `file:line`.
    pub place: String,
}

impl Change {
    fn new(kind: Kind, name: &str, direction: Direction) -> Self {
        let (old, new, name) = (Value::Null, Value::Null, name.to_owned());
        Self { direction, kind, name, key: None, old, new, rules: Vec::new(), place: String::new() }
    }

    fn gist(&self) -> (Direction, Kind, &str, Option<&str>) {
        (self.direction, self.kind, &self.name, self.key.as_deref())
    }

    fn of(self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self }
    }

    fn from(self, old: Value) -> Self {
        Self { old, ..self }
    }

    fn to(self, new: Value) -> Self {
        Self { new, ..self }
    }

    fn at(self, place: String) -> Self {
        Self { place, ..self }
    }
}

struct Comparison<'s> {
    old: Side<'s>,
    new: Side<'s>,
}

impl Comparison<'_> {
    fn changes(&self) -> Vec<Change> {
        [self.rules(), self.exceptions(), self.settings()].concat()
    }

    /// The place of a setting in the new policy, or else in the old one.
    fn place(&self, origin: impl Fn(&Side<'_>) -> Option<Origin>) -> String {
        let sides = [&self.new, &self.old].into_iter();
        let places = sides.filter_map(|side| Some(side.locate(&origin(side)?)));
        // A setting that falls back to the built-in one changed where it was taken out.
        places.min_by_key(|place| place.starts_with("builtin:")).unwrap_or_default()
    }
}

/// The changes from `old` to `new`, the most worrying first. Each stack comes with the directory
/// that its places are given from.
pub fn changes(old: (&Stack, &str), new: (&Stack, &str)) -> Vec<Change> {
    let [before, after] = [old, new].map(|(stack, top)| Side::new(stack, top, stack.order()));
    let mut changes = Comparison { old: before, new: after }.changes();
    // A locked rule is also judged without the later layers, which can hide a change to it.
    let (old_locks, new_locks) = (holds::locks(old.0), holds::locks(new.0));
    for (one, other) in iproduct!(&old_locks, &new_locks) {
        let (mut old, mut new) = (Side::held(old.0, old.1, one), Side::held(new.0, new.1, other));
        old.merged.rules.retain(|id, _| new.merged.rules.contains_key(id));
        new.merged.rules.retain(|id, _| old.merged.rules.contains_key(id));
        if new.merged.rules.is_empty() {
            continue;
        }
        for change in (Comparison { old, new }).changes() {
            let is_told = changes.iter().any(|told| told.gist() == change.gist());
            changes.extend((!is_told && change.direction != Direction::Neutral).then_some(change));
        }
    }
    changes.sort_by_key(|change| change.direction);
    changes
}

/// The item of an array of one, and any other value as it is.
fn single(value: Value) -> Value {
    match value {
        Value::Array(mut items) if items.len() == 1 => items.pop().unwrap_or_default(),
        other => other,
    }
}

/// `value` without the keys that say nothing.
fn without_defaults(value: Value) -> Value {
    let says_nothing =
        |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    match value {
        Value::Array(items) => items.into_iter().map(without_defaults).collect(),
        Value::Object(table) => {
            let given = table.into_iter().filter(|(_, value)| !says_nothing(value));
            given.map(|(key, value)| (key, without_defaults(value))).collect()
        }
        other => other,
    }
}

/// Whether the new policy is sure to refuse all that the old one does.
pub fn only_tighten(changes: &[Change]) -> bool {
    changes.iter().all(|change| change.direction >= Direction::Tightens)
}
