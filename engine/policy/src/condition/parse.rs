//! A written condition to its tree, checking each fact and operator.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::{Clause, Comparison, Condition, Operand, Pattern, Style, Test};
use crate::facts::{Fact, Type};
use crate::names::reference;
use crate::problem::{Code, Mark, Origin, Problem, suggest, suggest_word};

const TEXT_OPERATORS: &[&str] = &["is", "regex", "not", "all", "only"];
const NUMBER_OPERATORS: &[&str] = &["is", "over", "at_least", "under", "not"];
const ANY_OPERATORS: &[&str] = &["is", "regex", "not", "all", "only", "over", "at_least", "under"];
const BOOL_OPERATORS: &[&str] = &["is", "not"];

static ONE: LazyLock<Value> = LazyLock::new(|| 1.into());

impl<'v> Condition<'v> {
    /// Reads what is `written` at `at`: a table of facts, or an array of them.
    pub fn parse(written: &'v Value, at: &Origin) -> Self {
        Self(match written {
            Value::Array(tables) => {
                items(tables, at).map(|(table, at)| alternative(table, at)).collect()
            }
            table => vec![alternative(table, at.clone())],
        })
    }
}

fn items<'v>(array: &'v [Value], at: &Origin) -> impl Iterator<Item = (&'v Value, Origin)> {
    array.iter().enumerate().map(|(index, item)| (item, at.child(index)))
}

fn alternative(written: &Value, origin: Origin) -> Vec<Clause<'_>> {
    if let Value::Object(table) = written {
        return clauses(table, "", &origin);
    }
    let help = "write it as `{ program = \"git\" }`";
    let test = Test::Mistake(wrong_type("a table of facts", written, &origin, help));
    vec![Clause { name: String::new(), fact: None, test, written, origin }]
}

fn clauses<'v>(table: &'v Map<String, Value>, group: &str, at: &Origin) -> Vec<Clause<'v>> {
    let mut all = Vec::new();
    for (key, written) in table {
        let (name, origin) = (format!("{group}{key}"), at.child(key));
        let fact = Fact::from_name(&name);
        let lacks_key = Fact::ALL.iter().any(|fact| fact.takes_key() && fact.name() == name);
        // A path among a tool's arguments goes on until a table holds only operators.
        let may_go_on = fact.map_or(group.is_empty(), |it| it.family() == Fact::McpArguments);
        let test = match (fact, written) {
            (_, Value::Object(nested)) if lacks_key || may_go_on && names_facts(nested) => {
                all.extend(clauses(nested, &format!("{name}."), &origin));
                continue;
            }
            (Some(fact), _) => test(fact, written, &origin),
            (None, _) if lacks_key => {
                let help = format!("write it as `{name}.NAME = …`");
                Test::Mistake(wrong_type("a table", written, &origin, &help))
            }
            (None, _) => Test::Mistake(Fact::unknown(&name, &origin)),
        };
        all.push(Clause { name, fact, test, written, origin });
    }
    all
}

/// Whether a table under an unknown name is a group of facts, rather than a misspelt fact's test.
fn names_facts(table: &Map<String, Value>) -> bool {
    table.keys().any(|key| !ANY_OPERATORS.contains(&key.as_str()))
}

fn test<'v>(fact: Fact, value: &'v Value, at: &Origin) -> Test<'v> {
    let kind = fact.declaration().kind;
    let is_text = is_text(kind, value);
    match value {
        Value::Object(table) if !table.is_empty() => Test::Every(
            table.iter().map(|(name, value)| operator(fact, name, value, at.child(name))).collect(),
        ),
        Value::Array(tests) if !is_text || tests.iter().any(Value::is_object) => {
            Test::Either(items(tests, at).map(|(item, at)| test(fact, item, &at)).collect())
        }
        _ if is_text => Test::Any(operands(Style::Glob, value, at)),
        Value::Bool(value) if matches!(kind, Type::Bool | Type::Any) => Test::Bool(*value),
        Value::Bool(is_left) if fact.family() == Fact::Marks => {
            let comparison = if *is_left { Comparison::AtLeast } else { Comparison::Under };
            Test::Compare(comparison, &ONE, at.clone())
        }
        _ if kind == Type::Bool => {
            let help = "write `true` or `false`, without quotes";
            Test::Mistake(wrong_type("true or false", value, at, help))
        }
        _ => Test::Compare(Comparison::Equal, value, at.clone()),
    }
}

/// Whether `value` is a pattern, or an array of them, to a fact of this `kind`.
fn is_text(kind: Type, value: &Value) -> bool {
    match (kind, value) {
        (Type::Bool | Type::Number | Type::Size, _) => false,
        (Type::Any, Value::Bool(_) | Value::Number(_)) => false,
        (Type::Any, Value::Array(items)) => items.iter().all(Value::is_string),
        _ => true,
    }
}

fn operator<'v>(fact: Fact, name: &str, value: &'v Value, at: Origin) -> Test<'v> {
    let allowed = match fact.declaration().kind {
        Type::Bool => BOOL_OPERATORS,
        Type::Number | Type::Size => NUMBER_OPERATORS,
        Type::Any => ANY_OPERATORS,
        _ => TEXT_OPERATORS,
    };
    match name {
        _ if !allowed.contains(&name) => {
            let message = format!("`{name}` is not an operator for `{}`", fact.name());
            let problem = at.problem(Code::UnknownKey, message, suggest_word(name, allowed));
            Test::Mistake(problem.at(Mark::Key))
        }
        "not" => Test::Not(Box::new(test(fact, value, &at))),
        "over" => Test::Compare(Comparison::Over, value, at),
        "at_least" => Test::Compare(Comparison::AtLeast, value, at),
        "under" => Test::Compare(Comparison::Under, value, at),
        "regex" => Test::Any(operands(Style::Regex, value, &at)),
        "is" if is_text(fact.declaration().kind, value) => {
            Test::Any(operands(Style::Literal, value, &at))
        }
        "only" => Test::Only(operands(Style::Glob, value, &at)),
        "all" => Test::All(operands(Style::Glob, value, &at)),
        _ => test(fact, value, &at),
    }
}

/// The patterns and lists in a value or an array.
pub(crate) fn operands<'v>(style: Style, value: &'v Value, at: &Origin) -> Vec<Operand<'v>> {
    let pattern = |text| Operand::Pattern(Pattern { style, text, origin: at.clone() });
    match value {
        Value::Array(array) => {
            items(array, at).flat_map(|(item, at)| operands(style, item, &at)).collect()
        }
        Value::Number(number) => vec![pattern(number.to_string())],
        Value::String(text) => vec![match reference(text) {
            Some(name) => Operand::List(name, style, at.clone()),
            None => pattern(text.replace("$$", "$")),
        }],
        Value::Object(table)
            if !table.is_empty() && table.keys().all(|key| key == "is" || key == "regex") =>
        {
            let style = |key| if key == "is" { Style::Literal } else { Style::Regex };
            table
                .iter()
                .flat_map(|(key, value)| operands(style(key), value, &at.child(key)))
                .collect()
        }
        _ => {
            let help = "write a pattern in quotes, or an array of them";
            vec![Operand::Mistake(wrong_type("text", value, at, help))]
        }
    }
}

fn wrong_type(expected: &str, found: &Value, at: &Origin, help: &str) -> Problem {
    at.problem(Code::WrongType, format!("expected {expected}, found `{found}`"), help)
}

impl Fact {
    /// The problem with the key at `at`, whose `name` is that of no fact.
    pub fn unknown(name: &str, at: &Origin) -> Problem {
        let known = Self::ALL.iter().map(|fact| fact.name());
        let help = suggest(name, known, "`tg policy show --facts` lists the facts");
        at.problem(Code::UnknownFact, format!("unknown fact `{name}`"), help).at(Mark::Key)
    }
}
