//! A condition as a typed tree: the one reading of it that the compiler, lint and diff share.
//!
//! Parsing never fails. A mistake stays in the tree where it was written, so the compiler reports
//! all of them in order, and the other readers can tell what is left. Lists and limits stay as
//! names, since their values depend on which layers are merged.

mod parse;

use serde_json::Value;

pub(crate) use self::parse::operands;
use crate::facts::Fact;
use crate::names::{Names, reference};
use crate::problem::{Origin, Problem};

/// Alternatives, any of which must hold. Of each, every clause must.
#[derive(Clone, Debug)]
pub struct Condition<'v>(pub Vec<Vec<Clause<'v>>>);

/// A test of one fact.
#[derive(Clone, Debug)]
pub struct Clause<'v> {
    /// The fact's dotted name.
    pub name: String,
    /// The fact, unless there is none of that name, in which case the test is a mistake.
    pub fact: Option<Fact>,
    /// The test.
    pub test: Test<'v>,
    /// The test as it was written, for reports.
    pub written: &'v Value,
    /// Where.
    pub origin: Origin,
}

/// A test of a fact's values.
#[derive(Clone, Debug)]
pub enum Test<'v> {
    /// The value is this.
    Bool(bool),
    /// The number compares so with a number, a size or a limit, which [`Names::number`] reads.
    Compare(Comparison, &'v Value, Origin),
    /// Some value matches one of these.
    Any(Vec<Operand<'v>>),
    /// Every value matches one of these.
    Only(Vec<Operand<'v>>),
    /// Each of these matches some value.
    All(Vec<Operand<'v>>),
    /// The test does not hold.
    Not(Box<Test<'v>>),
    /// All of these hold.
    Every(Vec<Test<'v>>),
    /// One of these holds.
    Either(Vec<Test<'v>>),
    /// What was written is no test.
    Mistake(Problem),
}

/// How a number is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// It is the same.
    Equal,
    /// It is greater.
    Over,
    /// It is the same or greater.
    AtLeast,
    /// It is less.
    Under,
}

/// What is written where patterns are expected.
#[derive(Clone, Debug)]
pub enum Operand<'v> {
    /// One pattern.
    Pattern(Pattern),
    /// The name of a list, each of whose entries is a pattern in this style.
    List(&'v str, Style, Origin),
    /// What was written is no pattern.
    Mistake(Problem),
}

/// One pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// How its text is read.
    pub style: Style,
    /// Its text.
    pub text: String,
    /// Where it is written, which for a list's entry is in the list.
    pub origin: Origin,
}

/// How a pattern's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    /// With wildcards.
    Glob,
    /// As it stands.
    Literal,
    /// As a regular expression.
    Regex,
}

/// What a longer list or a larger limit does to a condition that uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// It holds more often.
    Widens,
    /// It holds less often.
    Narrows,
    /// It holds of other values, as when a number must be equal.
    Shifts,
}

impl<'v> Condition<'v> {
    /// The condition that always holds, or never does.
    pub fn constant(holds: bool) -> Self {
        Self(if holds { vec![Vec::new()] } else { Vec::new() })
    }

    /// Each use of a list or a limit, by its name.
    pub fn uses(&self) -> Vec<(&'v str, Growth)> {
        self.0.iter().flatten().flat_map(|clause| clause.test.uses(false)).collect()
    }
}

impl<'v> Test<'v> {
    fn uses(&self, is_negated: bool) -> Vec<(&'v str, Growth)> {
        let growth = |widens| if widens == is_negated { Growth::Narrows } else { Growth::Widens };
        let lists = |operands: &[Operand<'v>], widens| {
            let lists = operands.iter().filter_map(|operand| match operand {
                Operand::List(name, ..) => Some((*name, growth(widens))),
                _ => None,
            });
            lists.collect()
        };
        match self {
            Self::Compare(comparison, amount, _) => {
                let growth = match comparison {
                    Comparison::Equal => Growth::Shifts,
                    _ => growth(*comparison == Comparison::Under),
                };
                Vec::from_iter(amount.as_str().and_then(reference).map(|name| (name, growth)))
            }
            Self::Any(operands) | Self::Only(operands) => lists(operands, true),
            Self::All(operands) => lists(operands, false),
            Self::Not(test) => test.uses(!is_negated),
            Self::Every(tests) | Self::Either(tests) => {
                tests.iter().flat_map(|test| test.uses(is_negated)).collect()
            }
            Self::Bool(_) | Self::Mistake(_) => Vec::new(),
        }
    }
}

impl Operand<'_> {
    /// The patterns that it stands for.
    pub fn patterns(&self, names: &Names<'_>) -> Result<Vec<Pattern>, Problem> {
        match self {
            Self::Pattern(pattern) => Ok(vec![pattern.clone()]),
            Self::List(name, style, origin) => {
                let list = names.list(name).ok_or_else(|| names.missing("list", name, origin))?;
                let patterns = list.iter().cloned().map(|entry| Pattern {
                    style: *style,
                    text: entry.value,
                    origin: entry.origin,
                });
                Ok(patterns.collect())
            }
            Self::Mistake(problem) => Err(problem.clone()),
        }
    }
}
