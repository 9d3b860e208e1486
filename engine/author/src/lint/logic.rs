//! Conditions in a normal form, and what can be proved of them without a call.
//!
//! Every answer errs towards "not proved", so that a warning built on one is never a false alarm.

use std::collections::BTreeSet;

use tg_policy::Fact;
use tg_policy::compile::Names;
use tg_policy::compiled::stars_match;
use tg_policy::condition::{self as parsed, Comparison, Operand, Style};
use tg_policy::facts::Type;

/// Comparing conditions takes the product of their sizes, so past this nothing is proved.
const MAX_PAIRS: usize = 10_000;
const CONTRADICTION: &str = "contradicts itself";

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
    pub fn condition(self, condition: &parsed::Condition<'_>) -> Option<Condition> {
        let clause = |clause: &parsed::Clause<'_>| {
            let fact = clause.fact?;
            Some((fact, self.test(fact, &clause.test)?))
        };
        condition.0.iter().map(|all| all.iter().map(clause).collect()).collect()
    }

    fn test(self, fact: Fact, test: &parsed::Test<'_>) -> Option<Test> {
        let each =
            |tests: &[_]| tests.iter().map(|test| self.test(fact, test)).collect::<Option<_>>();
        Some(match test {
            parsed::Test::Bool(value) => Test::Bool(*value),
            // An argument may be a fraction, or below zero.
            parsed::Test::Compare(..) if fact.declaration().kind == Type::Any => return None,
            parsed::Test::Compare(comparison, amount, at) => {
                let number = self.names.number(amount, at).ok()?;
                // The first count that is not under it, and the first that is over it.
                let (from, past) = (number.ceil() as u64, (number as u64).saturating_add(1));
                match comparison {
                    Comparison::Equal => Test::Within(from, past),
                    Comparison::Over => Test::Within(past, u64::MAX),
                    Comparison::AtLeast => Test::Within(from, u64::MAX),
                    Comparison::Under => Test::Within(0, from),
                }
            }
            parsed::Test::Any(operands) => Test::Any(self.patterns(fact, operands)?),
            parsed::Test::Only(operands) => Test::Only(self.patterns(fact, operands)?),
            parsed::Test::All(operands) => {
                let patterns = self.patterns(fact, operands)?;
                Test::Every(patterns.into_iter().map(|one| Test::Any([one].into())).collect())
            }
            parsed::Test::Not(test) => Test::Not(Box::new(self.test(fact, test)?)),
            parsed::Test::Every(tests) => Test::Every(each(tests)?),
            parsed::Test::Either(tests) => Test::Either(each(tests)?),
            parsed::Test::Mistake(_) => return None,
        })
    }

    fn patterns(self, fact: Fact, operands: &[Operand<'_>]) -> Option<BTreeSet<Pattern>> {
        let normal = |parsed::Pattern { style, text, .. }| match style {
            Style::Regex => Pattern::Regex(text),
            _ if fact.declaration().kind == Type::Path => {
                let is_literal = style == Style::Literal;
                let is_anchored = text.trim_end_matches('/').contains('/') || is_literal;
                let base = self.base.filter(|_| is_anchored && !text.starts_with("**/"));
                Pattern::Path(text, is_literal, base.map(str::to_owned))
            }
            _ => {
                let text = if fact.ignores_case() { text.to_lowercase() } else { text };
                let is_glob = style == Style::Glob && text.contains(['*', '?', '[', '{']);
                if is_glob { Pattern::Glob(text) } else { Pattern::Literal(text) }
            }
        };
        let sets = operands.iter().map(|operand| operand.patterns(self.names).ok());
        Some(sets.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(normal).collect())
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

    /// Whether it has only path patterns with a `..` after their start, which match nothing.
    pub fn only_climbs(&self) -> bool {
        let climbs = |pattern: &Pattern| {
            matches!(pattern, Pattern::Path(text, ..)
                if !text.contains('{') && text.split('/').skip_while(|it| *it == "..").any(|it| it == ".."))
        };
        matches!(self, Self::Any(patterns) if patterns.iter().all(climbs))
    }

    /// The only texts that pass, if the test is a plain list of them.
    pub fn literals(&self) -> Option<Vec<&str>> {
        let Self::Any(patterns) = self else { return None };
        patterns
            .iter()
            .map(|pattern| if let Pattern::Literal(text) = pattern { Some(&**text) } else { None })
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
    let clashes = |(fact, test): &&(Fact, Test)| {
        alternative.iter().any(|(same, other)| same == fact && test.excludes(other, *fact))
    };
    own.or_else(|| Some((alternative.iter().find(clashes)?.0, CONTRADICTION)))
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
