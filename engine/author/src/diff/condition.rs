//! Which of two conditions implies the other, and how one is shown whatever its spelling.
//!
//! Implication is judged operator by operator. It may miss one that holds, and never claims one
//! that does not. Lint's normal form will not do here: it forgets the order that a `!` depends on,
//! and has none for a name without its value or for an old policy's mistake.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use tg_policy::compile::Names;
use tg_policy::condition::{Clause, Comparison, Condition, Operand, Style, Test};
use tg_policy::facts::Type;
use tg_policy::problem::Origin;

use super::{Direction, single};

/// The lists and limits that one side is read with. Without them, a name equals only itself.
#[derive(Clone, Copy)]
pub struct Terms<'t>(pub Option<&'t Names<'t>>);

/// A pattern. Text with no style is a list's name or a mistake.
type Pattern = (Option<Style>, String);

impl Terms<'_> {
    fn patterns(self, operands: &[Operand<'_>]) -> Vec<Pattern> {
        let of_operand = |operand: &Operand<'_>| match operand {
            Operand::Pattern(pattern) => vec![(Some(pattern.style), pattern.text.clone())],
            Operand::List(name, style, _) => match self.0.and_then(|names| names.list(name)) {
                Some(list) => {
                    list.iter().map(|entry| (Some(*style), entry.value.clone())).collect()
                }
                None => vec![(None, format!("{style:?} ${name}"))],
            },
            Operand::Mistake(problem) => vec![(None, problem.message.clone())],
        };
        operands.iter().flat_map(of_operand).collect()
    }

    /// Patterns, a match of any of which passes `test`.
    fn choices(self, test: &Test<'_>) -> Vec<Pattern> {
        match test {
            Test::Any(operands) => self.patterns(operands),
            Test::Either(tests) => tests.iter().flat_map(|test| self.choices(test)).collect(),
            _ => Vec::new(),
        }
    }

    /// Nothing is known of a size or a limit until it is resolved.
    fn number(self, amount: &Value) -> Option<f64> {
        self.0.map_or(amount.as_f64(), |names| names.number(amount, &Origin::default()).ok())
    }
}

/// What going from `old` to `new`, each read with its terms, does to a rule that refuses when it holds.
pub fn widening(
    old: &Condition<'_>,
    new: &Condition<'_>,
    [before, after]: [Terms<'_>; 2],
) -> Direction {
    match (entails(old, new, [before, after]), entails(new, old, [after, before])) {
        (true, true) => Direction::Neutral,
        (true, false) => Direction::Tightens,
        (false, true) => Direction::Weakens,
        (false, false) => Direction::Either,
    }
}

/// Whether `other` holds whenever `one` does.
fn entails(one: &Condition<'_>, other: &Condition<'_>, terms: [Terms<'_>; 2]) -> bool {
    let is_met = |wanted: &Clause<'_>, given: &[Clause<'_>]| {
        given
            .iter()
            .any(|given| given.name == wanted.name && implies(&given.test, &wanted.test, terms))
    };
    one.0
        .iter()
        .all(|given| other.0.iter().any(|all| all.iter().all(|wanted| is_met(wanted, given))))
}

/// Whether every value that passes the test `one` passes `other`.
fn implies(one: &Test<'_>, other: &Test<'_>, terms @ [ours, theirs]: [Terms<'_>; 2]) -> bool {
    match (one, other) {
        (Test::Either(tests), _) => tests.iter().all(|test| implies(test, other, terms)),
        (_, Test::Either(tests)) if tests.iter().any(|test| implies(one, test, terms)) => true,
        (Test::Every(given), Test::Every(all)) => {
            all.iter().all(|wanted| given.iter().any(|test| implies(test, wanted, terms)))
        }
        (Test::Not(one), Test::Not(other)) => implies(other, one, [theirs, ours]),
        (Test::Any(some), _) => is_subset(&ours.patterns(some), &theirs.choices(other)),
        (Test::Only(some), Test::Only(all)) => {
            is_subset(&ours.patterns(some), &theirs.patterns(all))
        }
        (Test::All(all), Test::All(some)) => is_subset(&theirs.patterns(some), &ours.patterns(all)),
        (Test::Compare(comparison, one, _), Test::Compare(same, other, _))
            if comparison == same =>
        {
            match (comparison, ours.number(one), theirs.number(other)) {
                (Comparison::Over | Comparison::AtLeast, Some(one), Some(other)) => one >= other,
                (Comparison::Under, Some(one), Some(other)) => one <= other,
                (_, None, None) => one == other,
                (_, one, other) => one == other,
            }
        }
        (Test::Bool(one), Test::Bool(other)) => one == other,
        (Test::Mistake(one), Test::Mistake(other)) => one.message == other.message,
        _ => false,
    }
}

fn is_subset(some: &[Pattern], all: &[Pattern]) -> bool {
    let is_ordered = some.iter().chain(all).any(|(_, text)| negates(text));
    some == all || !is_ordered && BTreeSet::from_iter(some).is_subset(&BTreeSet::from_iter(all))
}

/// Whether `pattern` may take paths away from those before it, so that order matters.
pub fn negates(pattern: &str) -> bool {
    pattern.starts_with('!')
}

/// Whether `condition` tests a path, which starts from the directory of its file.
pub fn has_paths(condition: &Condition<'_>) -> bool {
    let mut facts = condition.0.iter().flatten().filter_map(|clause| clause.fact);
    facts.any(|fact| fact.declaration().kind == Type::Path)
}

/// `condition` as a user would write it, or null if it always or never holds.
pub fn shown(condition: &Condition<'_>) -> Value {
    let table = |all: &Vec<Clause<'_>>| {
        let tests = all.iter().map(|clause| (clause.name.clone(), canonical(clause.written)));
        Value::from_iter(BTreeMap::from_iter(tests))
    };
    match condition.0.as_slice() {
        [] => Value::Null,
        [only] if only.is_empty() => Value::Null,
        [only] => table(only),
        several => several.iter().map(table).collect(),
    }
}

/// `test` with its keys and patterns sorted, and one pattern in place of an array of one.
fn canonical(test: &Value) -> Value {
    match test {
        Value::Array(items) => {
            let flat = items.iter().flat_map(|item| match canonical(item) {
                Value::Array(inner) => inner,
                one => vec![one],
            });
            let mut patterns: Vec<_> = flat.collect();
            if !patterns.iter().filter_map(Value::as_str).any(negates) {
                patterns.sort_by_cached_key(Value::to_string);
                patterns.dedup();
            }
            single(patterns.into())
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
