//! Conditions in a normal form, and what can be proved of them without a call.
//!
//! Every answer errs towards "not proved", so that a warning built on one is never a false alarm.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use tg_policy::compile::{Names, reference};
use tg_policy::compiled::stars_match;
use tg_policy::facts::Type;
use tg_policy::problem::Origin;
use tg_policy::{Fact, written};

/// Comparing conditions takes the product of their sizes, so past this nothing is proved.
const MAX_PAIRS: usize = 10_000;

/// Alternatives, any of which must hold.
pub(crate) type Condition = BTreeSet<Alternative>;
/// Tests, all of which must hold.
pub(crate) type Alternative = BTreeSet<(Fact, Test)>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Test {
    Bool(bool),
    /// From the first count up to, but not including, the second.
    Within(u64, u64),
    Any(BTreeSet<Pattern>),
    Only(BTreeSet<Pattern>),
    Not(Box<Test>),
    Every(Vec<Test>),
    Either(Vec<Test>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Pattern {
    Literal(String),
    Glob(String),
    Regex(String),
    /// A path pattern, whether it is literal, and the directory that it starts from.
    Path(String, bool, Option<String>),
}

/// Reads the conditions of one layer. One with a mistake has no normal form.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'r> {
    pub names: &'r Names<'r>,
    pub base: Option<&'r str>,
}

impl Reader<'_> {
    pub fn condition(self, written: &written::Condition) -> Option<Condition> {
        let tables = written.0.as_array().map_or(std::slice::from_ref(&written.0), Vec::as_slice);
        let alternative = |table: &Value| {
            let mut tests = Alternative::new();
            self.table(table.as_object()?, "", &mut tests).map(|()| tests)
        };
        tables.iter().map(alternative).collect()
    }

    fn table(self, table: &Map<String, Value>, group: &str, into: &mut Alternative) -> Option<()> {
        for (key, value) in table {
            let name = format!("{group}{key}");
            match Fact::from_name(&name) {
                Some(fact) => _ = into.insert((fact, self.test(fact, value)?)),
                None => self.table(value.as_object()?, &format!("{name}."), into)?,
            }
        }
        Some(())
    }

    fn test(self, fact: Fact, value: &Value) -> Option<Test> {
        let kind = fact.declaration().kind;
        let is_text = !matches!(kind, Type::Bool | Type::Number | Type::Size);
        Some(match value {
            Value::Object(operators) => {
                let tests =
                    operators.iter().map(|(name, it)| self.operator(fact, name, it, is_text));
                Test::Every(tests.collect::<Option<_>>().filter(|_| !operators.is_empty())?)
            }
            Value::Array(items) if !is_text || items.iter().any(Value::is_object) => {
                Test::Either(items.iter().map(|it| self.test(fact, it)).collect::<Option<_>>()?)
            }
            _ if is_text => Test::Any(self.patterns(fact, "glob", value)?),
            _ if kind == Type::Bool => Test::Bool(value.as_bool()?),
            _ => Test::Within(self.from(value)?, self.past(value)?),
        })
    }

    fn operator(self, fact: Fact, operator: &str, value: &Value, is_text: bool) -> Option<Test> {
        Some(match (operator, is_text) {
            ("not", _) => Test::Not(Box::new(self.test(fact, value)?)),
            ("is", false) => self.test(fact, value)?,
            ("over", false) => Test::Within(self.past(value)?, u64::MAX),
            ("at_least", false) => Test::Within(self.from(value)?, u64::MAX),
            ("under", false) => Test::Within(0, self.from(value)?),
            ("is" | "regex", true) => Test::Any(self.patterns(fact, operator, value)?),
            ("only", true) => Test::Only(self.patterns(fact, "glob", value)?),
            ("all", true) => {
                let patterns = self.patterns(fact, "glob", value)?;
                Test::Every(patterns.into_iter().map(|one| Test::Any([one].into())).collect())
            }
            _ => return None,
        })
    }

    /// The first count that is not under `value`.
    fn from(self, value: &Value) -> Option<u64> {
        Some(self.names.number(value, &Origin::default()).ok()?.ceil() as u64)
    }

    /// The first count that is over `value`.
    fn past(self, value: &Value) -> Option<u64> {
        Some((self.names.number(value, &Origin::default()).ok()? as u64).saturating_add(1))
    }

    fn patterns(self, fact: Fact, style: &str, value: &Value) -> Option<BTreeSet<Pattern>> {
        let pattern = |text: String| match style {
            "regex" => Pattern::Regex(text),
            _ if fact.declaration().kind == Type::Path => {
                let is_anchored = text.trim_end_matches('/').contains('/') || style == "is";
                let base = self.base.filter(|_| is_anchored && !text.starts_with("**/"));
                Pattern::Path(text, style == "is", base.map(str::to_owned))
            }
            _ => {
                let text = if fact.ignores_case() { text.to_lowercase() } else { text };
                let is_glob = style != "is" && text.contains(['*', '?', '[', '{']);
                if is_glob { Pattern::Glob(text) } else { Pattern::Literal(text) }
            }
        };
        Some(match value {
            Value::Array(items) => {
                let sets = items.iter().map(|item| self.patterns(fact, style, item));
                sets.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
            }
            Value::Number(number) => [pattern(number.to_string())].into(),
            Value::String(text) => match reference(text) {
                Some(name) => {
                    self.names.list(name)?.iter().map(|it| pattern(it.value.clone())).collect()
                }
                None => [pattern(text.replace("$$", "$"))].into(),
            },
            _ => return None,
        })
    }
}

impl Test {
    /// Whether `other` holds whenever this does.
    fn implies(&self, other: &Self, fact: Fact) -> bool {
        match (self, other) {
            _ if self == other => true,
            _ if self.size().saturating_mul(other.size()) > MAX_PAIRS => false,
            (Self::Either(tests), _) => tests.iter().all(|test| test.implies(other, fact)),
            (_, Self::Every(tests)) => tests.iter().all(|test| self.implies(test, fact)),
            (Self::Every(tests), _) => tests.iter().any(|test| test.implies(other, fact)),
            (_, Self::Either(tests)) => tests.iter().any(|test| self.implies(test, fact)),
            (Self::Not(one), Self::Not(other)) => other.implies(one, fact),
            (_, Self::Not(other)) => self.is_disjoint(other, fact),
            (Self::Within(from, to), Self::Within(low, high)) => low <= from && to <= high,
            (Self::Any(some), Self::Any(all)) | (Self::Only(some), Self::Only(all)) => {
                covers(all, some)
            }
            _ => false,
        }
    }

    /// Whether this and `other` never hold together.
    fn excludes(&self, other: &Self, fact: Fact) -> bool {
        match (self, other) {
            _ if self.size().saturating_mul(other.size()) > MAX_PAIRS => false,
            (Self::Every(tests), one) | (one, Self::Every(tests)) => {
                tests.iter().any(|test| test.excludes(one, fact))
            }
            (Self::Not(negated), one) | (one, Self::Not(negated)) => one.implies(negated, fact),
            _ => self.is_disjoint(other, fact),
        }
    }

    fn is_disjoint(&self, other: &Self, fact: Fact) -> bool {
        match (self, other) {
            (Self::Bool(one), Self::Bool(other)) => one != other,
            (Self::Within(from, to), Self::Within(low, high)) => to <= low || high <= from,
            // Other facts have several values, or aliases.
            (Self::Any(one), Self::Any(other)) => {
                let declaration = fact.declaration();
                matches!(declaration.kind, Type::Word(_))
                    && !declaration.many
                    && one.iter().chain(other).all(|it| matches!(it, Pattern::Literal(_)))
                    && one.is_disjoint(other)
            }
            _ => false,
        }
    }

    /// Why no value passes, if that is so.
    fn impossibility(&self, fact: Fact) -> Option<&'static str> {
        const CONTRADICTION: &str = "contradicts itself";
        match self {
            Self::Any(patterns) if patterns.is_empty() => Some("has an empty list"),
            Self::Within(from, to) if from >= to => Some("is true of no count"),
            Self::Either(tests) if tests.iter().all(|it| it.impossibility(fact).is_some()) => {
                Some(if tests.is_empty() { "has an empty list" } else { CONTRADICTION })
            }
            Self::Every(tests) if self.size().saturating_pow(2) <= MAX_PAIRS => {
                let clash = tests.iter().any(|one| tests.iter().any(|it| one.excludes(it, fact)));
                let own = tests.iter().find_map(|test| test.impossibility(fact));
                own.or(clash.then_some(CONTRADICTION))
            }
            _ => None,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Not(test) => 1 + test.size(),
            Self::Every(tests) | Self::Either(tests) => {
                1 + tests.iter().map(Self::size).sum::<usize>()
            }
            _ => 1,
        }
    }

    /// The only texts that pass, if the test is a plain list of them.
    pub fn literals(&self) -> Option<Vec<&str>> {
        let Self::Any(patterns) = self else { return None };
        patterns
            .iter()
            .map(|it| if let Pattern::Literal(text) = it { Some(&**text) } else { None })
            .collect()
    }
}

/// Whether `all` matches whatever `some` does.
fn covers(all: &BTreeSet<Pattern>, some: &BTreeSet<Pattern>) -> bool {
    // A `!` takes paths out again, so more patterns can match less.
    let takes_out =
        |it: &Pattern| matches!(it, Pattern::Path(text, false, _) if text.starts_with('!'));
    let is_starred = |text: &str| {
        all.len().saturating_mul(some.len()) <= MAX_PAIRS
            && all.iter().any(|it| {
                matches!(it, Pattern::Glob(glob) if !glob.contains(['?', '[', '{', '\\']) && stars_match(glob, '*', text))
            })
    };
    !all.difference(some).any(takes_out)
        && some.difference(all).all(|it| matches!(it, Pattern::Literal(text) if is_starred(text)))
}

/// The fact whose tests keep `alternative` from ever holding, and what is wrong with them.
pub(crate) fn impossibility(alternative: &Alternative) -> Option<(Fact, &'static str)> {
    let own = alternative.iter().find_map(|(fact, test)| Some((*fact, test.impossibility(*fact)?)));
    own.or_else(|| Some((clash(alternative, alternative)?, "contradicts itself")))
}

/// A fact on which two alternatives cannot agree.
pub(crate) fn clash(one: &Alternative, other: &Alternative) -> Option<Fact> {
    let clashes = |(fact, test): &&(Fact, Test)| {
        other.iter().any(|(same, it)| same == fact && test.excludes(it, *fact))
    };
    one.iter().find(clashes).map(|(fact, _)| *fact)
}

/// Whether `other` holds whenever `one` does.
pub(crate) fn implies(one: &Condition, other: &Condition) -> bool {
    let entails = |given: &Alternative, wanted: &Alternative| {
        wanted.iter().all(|(fact, wanted)| {
            given.iter().any(|(same, given)| same == fact && given.implies(wanted, *fact))
        })
    };
    let is_small = one.len().saturating_mul(other.len()) <= MAX_PAIRS;
    one.difference(other).all(|given| {
        impossibility(given).is_some() || is_small && other.iter().any(|it| entails(given, it))
    })
}
