//! Parsed conditions to compiled ones, with their lists and limits filled in.

use itertools::Itertools;
use serde_json::Value;

use super::Compiler;
use super::index::{Alternative, Need};
use crate::compiled::{Clause, Condition, Test};
use crate::condition::{self as parsed, Comparison, Operand, Pattern};
use crate::facts::Fact;
use crate::names::{Names, reference};
use crate::problem::{Code, Mark, Origin};
use crate::vocabulary::On;

/// What a condition is compiled against.
#[derive(Clone, Copy)]
pub(super) struct Scope<'c> {
    pub names: &'c Names<'c>,
    /// The actions that it will be asked about.
    pub on: &'c [On],
}

/// A test, and needs of which it meets one whenever it holds. `None` if nothing is certain.
type Indexed = (Test, Option<Vec<Need>>);

impl Compiler<'_> {
    pub(super) fn condition(&mut self, value: &Value, at: &Origin, scope: Scope<'_>) -> Condition {
        self.indexed_condition(value, at, scope).0
    }

    /// The condition, and for each alternative the tests that it could be indexed by.
    pub(super) fn indexed_condition(
        &mut self,
        value: &Value,
        at: &Origin,
        scope: Scope<'_>,
    ) -> (Condition, Vec<Alternative>) {
        let (mut alternatives, mut indexed) = (Vec::new(), Vec::new());
        for all in parsed::Condition::parse(value, at).0 {
            let mut clauses =
                Vec::from_iter(all.into_iter().filter_map(|clause| self.clause(clause, scope)));
            // Of the facts that cost nothing to know, the command line may be by far the longest.
            clauses.sort_by_key(|(Clause { fact, .. }, _)| {
                (fact.declaration().cost, *fact == Fact::CommandLine, *fact)
            });
            indexed.push(Alternative::new(
                clauses.iter_mut().map(|(clause, needs)| (clause.fact, needs.take())),
            ));
            alternatives.push(clauses.into_iter().map(|(clause, _)| clause).collect());
        }
        (Condition(alternatives), indexed)
    }

    fn clause(
        &mut self,
        clause: parsed::Clause<'_>,
        scope: Scope<'_>,
    ) -> Option<(Clause, Option<Vec<Need>>)> {
        let Some(fact) = clause.fact else {
            if let parsed::Test::Mistake(problem) = clause.test {
                self.problems.push(problem);
            }
            return None;
        };
        self.check_availability(fact, &clause.origin, scope.on);
        let fact = self.keyed(fact, false, &clause.origin);
        let (test, needs) = self.test(fact, clause.test, scope.names);
        let written = self.writer.add(&describe(clause.written, scope.names));
        Some((Clause { fact, test, written }, needs))
    }

    /// The facts with these `names`, each of which one of the actions `on` must have.
    pub(super) fn facts(&mut self, names: &[String], at: &Origin, on: &[On]) -> Vec<Fact> {
        let names = names.iter().enumerate();
        names.filter_map(|(index, name)| self.fact(name, &at.child(index), on)).collect()
    }

    pub(super) fn fact(&mut self, name: &str, at: &Origin, on: &[On]) -> Option<Fact> {
        let Some(fact) = Fact::from_name(name).filter(|fact| fact.family() != Fact::Marks) else {
            self.problems.push(Fact::unknown(name, at).at(Mark::Value));
            return None;
        };
        self.check_key(fact, at, Mark::Value);
        let has = fact.declaration().on;
        if !on.iter().any(|on| has.contains(on)) {
            let message = format!("nothing in `on` has the fact `{name}`");
            let words = has.iter().map(|on| format!("`{on}`")).join(", ");
            self.report(at, Code::BadValue, message, format!("it is a fact of {words}"));
        }
        Some(fact)
    }

    fn check_availability(&mut self, fact: Fact, at: &Origin, on: &[On]) {
        let has = fact.declaration().on;
        if !on.is_empty() && !on.iter().any(|on| has.contains(on)) {
            let words = |on: &[On]| on.iter().map(|on| format!("`{on}`")).join(", ");
            let message =
                format!("{} has no `{}`, so this test never holds", words(on), fact.name());
            let help = format!("it is a fact of {}", words(has));
            self.problems.push(at.problem(Code::NeverMatches, message, help).at(Mark::Key));
        }
    }

    fn test(&mut self, fact: Fact, test: parsed::Test<'_>, names: &Names<'_>) -> Indexed {
        let mut each = |tests: Vec<_>| -> (Vec<_>, Vec<_>) {
            tests.into_iter().map(|test| self.test(fact, test, names)).unzip()
        };
        match test {
            parsed::Test::Bool(value) => (Test::Bool(value), None),
            parsed::Test::Compare(comparison, amount, at) => {
                let number =
                    names.number(amount, &at).map_err(|problem| self.problems.push(problem));
                (between(comparison, number.unwrap_or(0.0)), None)
            }
            // Lines are counted for each pattern apart, so that one kind cannot pay for another.
            parsed::Test::Any(operands) if fact.opposite().is_some() => {
                let patterns = self.gather(&operands, names);
                let each = patterns.chunks(1).map(|one| Test::Any(self.patterns(fact, one).0));
                (Test::Either(each.collect()), None)
            }
            parsed::Test::Any(operands) => {
                let patterns = self.gather(&operands, names);
                let (set, needs) = self.patterns(fact, &patterns);
                (Test::Any(set), Some(needs))
            }
            parsed::Test::Only(operands) => {
                let patterns = self.gather(&operands, names);
                (Test::Only(self.patterns(fact, &patterns).0), None)
            }
            parsed::Test::All(operands) => {
                let patterns = self.gather(&operands, names);
                let (sets, needs): (Vec<_>, Vec<_>) =
                    patterns.chunks(1).map(|one| self.patterns(fact, one)).unzip();
                (Test::Every(sets.into_iter().map(Test::Any).collect()), needs.into_iter().next())
            }
            parsed::Test::Not(test) => (Test::Not(Box::new(self.test(fact, *test, names).0)), None),
            parsed::Test::Every(tests) => {
                let (tests, needs) = each(tests);
                let usable =
                    needs.into_iter().flatten().find(|needs| needs.iter().all(Need::is_usable));
                (Test::Every(tests), usable)
            }
            parsed::Test::Either(tests) => {
                let (tests, needs) = each(tests);
                let needs: Option<Vec<_>> = needs.into_iter().collect();
                (Test::Either(tests), needs.map(|needs| needs.concat()))
            }
            parsed::Test::Mistake(problem) => {
                self.problems.push(problem);
                (Test::Either(Vec::new()), None)
            }
        }
    }

    /// The patterns that `operands` stand for. Each faulty one is reported.
    pub(super) fn gather(&mut self, operands: &[Operand<'_>], names: &Names<'_>) -> Vec<Pattern> {
        let (patterns, problems): (Vec<_>, Vec<_>) =
            operands.iter().map(|operand| operand.patterns(names)).partition_result();
        self.problems.extend(problems);
        patterns.into_iter().flatten().collect()
    }
}

fn between(comparison: Comparison, number: f64) -> Test {
    match comparison {
        Comparison::Equal => Test::Between(number, number),
        Comparison::Over => Test::Between(number.next_up(), f64::INFINITY),
        Comparison::AtLeast => Test::Between(number, f64::INFINITY),
        Comparison::Under => Test::Between(f64::NEG_INFINITY, number.next_down()),
    }
}

/// A test in TOML's inline form, with the values of limits.
fn describe(value: &Value, names: &Names<'_>) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| describe(item, names)).join(", "))
        }
        Value::Object(table) => {
            let entries =
                table.iter().map(|(key, value)| format!("{key} = {}", describe(value, names)));
            format!("{{ {} }}", entries.format(", "))
        }
        Value::String(text) => match reference(text).map(|name| names.limit(name)) {
            Some(Some(limit)) => format!("{text} ({limit})"),
            Some(None) => text.clone(),
            None if text.contains('\\') => format!("'{text}'"),
            None => value.to_string(),
        },
        other => other.to_string(),
    }
}
