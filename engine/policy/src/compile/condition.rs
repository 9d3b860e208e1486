//! Conditions as written to clauses, checking each fact and test.

use serde_json::{Map, Value};

use super::Compiler;
use super::index::{Alternative, Need};
use super::patterns::{Pattern, Style};
use crate::compiled::{Clause, Condition, Test};
use crate::facts::{Fact, Type};
use crate::names::{Names, reference};
use crate::problem::{Code, Mark, Origin, suggest, suggest_word};
use crate::vocabulary::On;

const TEXT_OPERATORS: &[&str] = &["is", "regex", "not", "all", "only"];
const NUMBER_OPERATORS: &[&str] = &["is", "over", "at_least", "under", "not"];
const BOOL_OPERATORS: &[&str] = &["is", "not"];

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
        let tables = match value {
            Value::Array(tables) => {
                tables.iter().enumerate().map(|(index, table)| (table, at.child(index))).collect()
            }
            table => vec![(table, at.clone())],
        };
        let (mut alternatives, mut indexed) = (Vec::new(), Vec::new());
        for (table, at) in tables {
            let mut clauses = Vec::new();
            match table {
                Value::Object(table) => self.clauses(table, "", &at, scope, &mut clauses),
                other => self.wrong_type(
                    "a table of facts",
                    other,
                    &at,
                    "write it as `{ program = \"git\" }`",
                ),
            }
            clauses.sort_by_key(|(clause, _)| (clause.fact.declaration().cost, clause.fact));
            indexed.push(Alternative::new(
                clauses.iter_mut().map(|(clause, needs)| (clause.fact, needs.take())),
            ));
            alternatives.push(clauses.into_iter().map(|(clause, _)| clause).collect());
        }
        (Condition(alternatives), indexed)
    }

    fn clauses(
        &mut self,
        table: &Map<String, Value>,
        group: &str,
        at: &Origin,
        scope: Scope<'_>,
        clauses: &mut Vec<(Clause, Option<Vec<Need>>)>,
    ) {
        for (key, value) in table {
            let (name, at) = (format!("{group}{key}"), at.child(key));
            match (Fact::from_name(&name), value) {
                (Some(fact), _) => {
                    self.check_availability(fact, &at, scope.on);
                    let (test, needs) = self.test(fact, value, &at, scope.names);
                    let written = self.writer.cold(&describe(value, scope.names));
                    clauses.push((Clause { fact, test, written }, needs));
                }
                (None, Value::Object(nested)) if group.is_empty() && names_facts(nested) => {
                    self.clauses(nested, &format!("{name}."), &at, scope, clauses);
                }
                (None, _) => {
                    let help = suggest(
                        &name,
                        Fact::ALL.iter().map(|fact| fact.name()),
                        "`tg policy show --facts` lists the facts",
                    );
                    self.problems.push(
                        at.problem(Code::UnknownFact, format!("unknown fact `{name}`"), help)
                            .at(Mark::Key),
                    );
                }
            }
        }
    }

    fn check_availability(&mut self, fact: Fact, at: &Origin, on: &[On]) {
        let has = fact.declaration().on;
        if !on.is_empty() && !on.iter().any(|on| has.contains(on)) {
            let words =
                |on: &[On]| on.iter().map(|on| format!("`{on}`")).collect::<Vec<_>>().join(", ");
            let message =
                format!("{} has no `{}`, so this test never holds", words(on), fact.name());
            self.problems.push(
                at.problem(Code::NeverMatches, message, format!("it is a fact of {}", words(has)))
                    .at(Mark::Key),
            );
        }
    }

    fn test(&mut self, fact: Fact, value: &Value, at: &Origin, names: &Names<'_>) -> Indexed {
        let kind = fact.declaration().kind;
        let is_text = !matches!(kind, Type::Bool | Type::Number | Type::Size);
        match value {
            Value::Object(operators) if !operators.is_empty() => {
                let tests = operators
                    .iter()
                    .map(|(name, value)| self.operator(fact, name, value, &at.child(name), names));
                let (tests, needs): (Vec<_>, Vec<_>) = tests.unzip();
                (
                    Test::Every(tests),
                    needs.into_iter().flatten().find(|needs| needs.iter().all(Need::is_usable)),
                )
            }
            Value::Array(items) if !is_text || items.iter().any(Value::is_object) => {
                let tests = items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.test(fact, item, &at.child(index), names));
                let (tests, needs): (Vec<_>, Vec<_>) = tests.unzip();
                (
                    Test::Either(tests),
                    needs.into_iter().collect::<Option<Vec<_>>>().map(|needs| needs.concat()),
                )
            }
            _ if is_text => self.any(fact, Style::Glob, value, at, names),
            Value::Bool(value) if kind == Type::Bool => (Test::Bool(*value), None),
            other if kind == Type::Bool => {
                self.wrong_type(
                    "true or false",
                    other,
                    at,
                    "write `true` or `false`, without quotes",
                );
                (Test::Either(Vec::new()), None)
            }
            _ => self.between(value, at, names, |number| (number, number)),
        }
    }

    fn operator(
        &mut self,
        fact: Fact,
        operator: &str,
        value: &Value,
        at: &Origin,
        names: &Names<'_>,
    ) -> Indexed {
        let allowed = match fact.declaration().kind {
            Type::Bool => BOOL_OPERATORS,
            Type::Number | Type::Size => NUMBER_OPERATORS,
            _ => TEXT_OPERATORS,
        };
        match operator {
            _ if !allowed.contains(&operator) => {
                let message = format!("`{operator}` is not an operator for `{}`", fact.name());
                self.problems.push(
                    at.problem(Code::UnknownKey, message, suggest_word(operator, allowed))
                        .at(Mark::Key),
                );
                (Test::Either(Vec::new()), None)
            }
            "not" => (Test::Not(Box::new(self.test(fact, value, at, names).0)), None),
            "over" => self.between(value, at, names, |number| (number.next_up(), f64::INFINITY)),
            "at_least" => self.between(value, at, names, |number| (number, f64::INFINITY)),
            "under" => self.between(value, at, names, |number| (0.0, number.next_down())),
            "regex" => self.any(fact, Style::Regex, value, at, names),
            "is" if allowed == TEXT_OPERATORS => self.any(fact, Style::Literal, value, at, names),
            "only" => {
                let patterns = self.gather(Style::Glob, value, at, names);
                (Test::Only(self.patterns(fact, &patterns).0), None)
            }
            "all" => {
                let patterns = self.gather(Style::Glob, value, at, names);
                let (sets, needs): (Vec<_>, Vec<_>) =
                    patterns.chunks(1).map(|one| self.patterns(fact, one)).unzip();
                (Test::Every(sets.into_iter().map(Test::Any).collect()), needs.into_iter().next())
            }
            _ => self.test(fact, value, at, names),
        }
    }

    fn any(
        &mut self,
        fact: Fact,
        style: Style,
        value: &Value,
        at: &Origin,
        names: &Names<'_>,
    ) -> Indexed {
        let patterns = self.gather(style, value, at, names);
        let (set, needs) = self.patterns(fact, &patterns);
        (Test::Any(set), Some(needs))
    }

    fn between(
        &mut self,
        value: &Value,
        at: &Origin,
        names: &Names<'_>,
        bounds: fn(f64) -> (f64, f64),
    ) -> Indexed {
        let number = names.number(value, at).map_err(|problem| self.problems.push(problem));
        let (low, high) = bounds(number.unwrap_or(0.0));
        (Test::Between(low, high), None)
    }

    /// The patterns in a value, an array or a list.
    pub(super) fn gather(
        &mut self,
        style: Style,
        value: &Value,
        at: &Origin,
        names: &Names<'_>,
    ) -> Vec<Pattern> {
        let one = |text| vec![Pattern { style, text, origin: at.clone() }];
        match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .flat_map(|(index, item)| self.gather(style, item, &at.child(index), names))
                .collect(),
            Value::Number(number) => one(number.to_string()),
            Value::String(text) => match reference(text).map(|name| (name, names.list(name))) {
                None => one(text.replace("$$", "$")),
                Some((_, Some(list))) => list
                    .iter()
                    .map(|entry| Pattern {
                        style,
                        text: entry.value.clone(),
                        origin: entry.origin.clone(),
                    })
                    .collect(),
                Some((name, None)) => {
                    self.problems.push(names.missing("list", name, at));
                    Vec::new()
                }
            },
            Value::Object(table)
                if !table.is_empty() && table.keys().all(|key| key == "is" || key == "regex") =>
            {
                let style = |key| if key == "is" { Style::Literal } else { Style::Regex };
                table
                    .iter()
                    .flat_map(|(key, value)| self.gather(style(key), value, &at.child(key), names))
                    .collect()
            }
            other => {
                self.wrong_type(
                    "text",
                    other,
                    at,
                    "write a pattern in quotes, or an array of them",
                );
                Vec::new()
            }
        }
    }

    fn wrong_type(&mut self, expected: &str, found: &Value, at: &Origin, help: &str) {
        self.problems.push(at.problem(
            Code::WrongType,
            format!("expected {expected}, found `{found}`"),
            help,
        ));
    }
}

/// Whether a table under an unknown name is a group of facts, rather than a misspelt fact's test.
fn names_facts(table: &Map<String, Value>) -> bool {
    table.keys().any(|key| {
        !TEXT_OPERATORS.contains(&key.as_str()) && !NUMBER_OPERATORS.contains(&key.as_str())
    })
}

/// A test in TOML's inline form, with the values of limits.
fn describe(value: &Value, names: &Names<'_>) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(|item| describe(item, names)).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(table) => {
            let entries =
                table.iter().map(|(key, value)| format!("{key} = {}", describe(value, names)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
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
