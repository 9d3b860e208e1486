//! A policy as the evaluator reads it: checked, resolved, and cut into small records.
//!
//! Opening one costs the same whatever its size. A record is found through the index and decoded
//! only when a call needs it.

mod automaton;
pub(crate) mod image;
pub mod lists;
mod logs;
pub mod marks;
mod masking;
mod patterns;
mod program;
mod provenance;
mod secrets;
mod settings;

use serde::{Deserialize, Serialize};

pub(crate) use self::automaton::{Automaton, Matcher, syntax};
pub use self::image::{Key, Policy, Ref};
pub use self::logs::{LogFormat, LogPatterns, Role};
pub(crate) use self::patterns::{Anchor, Glob, PathPattern, PatternSet};
pub use self::patterns::{Patterns, Roots, stars_match};
pub use self::program::{Named, OptionSpec, Program, ProgramEffect, Selector, Takes};
pub use self::provenance::Provenance;
pub use self::secrets::Secret;
pub(crate) use self::secrets::{Purpose, Signature, SignatureGroup};
pub use self::settings::{Count, SettingsError};
use crate::facts::Fact;
use crate::layers::Tier;
use crate::vocabulary::{Class, Decision, Mode, On, OnError, Once};

/// The length of the pieces of text that globs and regular expressions are indexed by.
pub const GRAM: usize = 4;

/// What every call needs of a policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Root {
    /// Identifies the compiler and the built-in packs.
    pub build: u64,
    /// What happens when a call cannot be judged.
    pub on_error: OnError,
    /// How many tables of programs and secrets its rules are judged with. There is more than one
    /// only if a lock or a lack of trust sets a layer's own descriptions aside.
    pub tables: u8,
    /// What the user should be told about broken files.
    pub warnings: Vec<String>,
    /// The values of `policy.unavailable`.
    pub unavailable: Vec<String>,
    /// Which version it is.
    pub provenance: Provenance,
    /// The [`Overview`].
    pub overview: Ref,
    /// The older tools' files and variables that a call looks for.
    pub lookout: Ref,
}

/// What only reports need of a policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    /// The layers in force, earliest first.
    pub layers: Vec<LayerInfo>,
    /// Every rule, also those that are off, in the order of [`Candidate`].
    pub rules: Vec<Candidate>,
    /// What waits for trust: the rules that untrusted files loosen or make approvals of, and
    /// their descriptions, as `programs.NAME` and `secrets.KIND`.
    pub waiting: Vec<String>,
}

/// One layer of a compiled policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LayerInfo {
    /// The file's path, `builtin:NAME` or `$VARIABLE`.
    pub name: String,
    /// Whose it is.
    pub tier: Tier,
    /// Whether it may loosen safety rules.
    pub trusted: bool,
    /// Whether it has errors, so that it may only tighten.
    pub broken: bool,
}

/// How to find the rules that may match one kind of action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The rules that no value of the action could rule out.
    pub always: Vec<Candidate>,
    /// The facts whose values are looked up whole, by [`Key::Exact`].
    pub exact: Vec<Fact>,
    /// The facts whose values are looked up piece by piece, by [`Key::Gram`].
    pub grams: Vec<Fact>,
}

/// A rule in the index. Candidates sort by precedence, so the first refusal that matches wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Candidate {
    /// Its decision, after the mode was applied.
    pub decision: Decision,
    /// Its class.
    pub class: Class,
    /// Its position among the rules as declared.
    pub position: u32,
    /// Its mode.
    pub mode: Mode,
    /// Whether it speaks once each time that its threshold is crossed.
    pub is_crossing: bool,
    /// Whether it matches only if its command fails.
    pub has_check: bool,
    /// The table of programs and secrets that it is judged with.
    pub table: u8,
    /// The actions that it judges, a bit for each.
    pub on: u32,
    /// The [`Rule`].
    pub rule: Ref,
    /// The [`About`].
    pub about: Ref,
}

impl Candidate {
    /// Whether it judges this kind of action.
    pub fn judges(&self, on: On) -> bool {
        self.on & Self::bits(&[on]) != 0
    }

    pub(crate) fn bits(on: &[On]) -> u32 {
        on.iter().fold(0, |bits, on| bits | 1 << *on as u32)
    }
}

/// What decides whether a rule matches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rule {
    /// When it matches.
    pub guard: Guard,
    /// Whether it asks when it cannot be decided.
    pub asks_if_unknown: bool,
    /// Where no yes is remembered. It is here so that locks and trust see a change to its lists.
    pub asks_again: Condition,
    /// Each [`Exception`] that names it.
    pub exceptions: Vec<Ref>,
    /// How it rewrites a call.
    pub edits: Vec<Edit>,
    /// Whether it is not trusted to, and so can only refuse the call and suggest its own.
    pub only_suggests: bool,
}

/// One edit of a rewrite.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// Where it is made.
    pub when: Condition,
    /// The [`written::Edit`](crate::written::Edit), as JSON.
    pub written: String,
}

/// A `when` and an `unless`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Guard {
    /// What must hold.
    pub when: Condition,
    /// What must not.
    pub unless: Condition,
}

/// Lifts a rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exception {
    /// When it applies.
    pub guard: Guard,
    /// The last day on which it does, counted from 1970, and as written.
    pub expires: Option<(i64, String)>,
    /// Where it is written.
    pub origin: String,
    /// Why it is needed.
    pub reason: String,
}

/// What is needed of a rule once it has matched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    /// Its id.
    pub id: String,
    /// Its pack.
    pub pack: Option<String>,
    /// Where it is defined.
    pub origin: String,
    /// Where it is tuned, and where its mode is set.
    pub tuned: Vec<String>,
    /// Why this version of it is judged beside the one that all the layers give.
    pub held: Option<Hold>,
    /// The wordings of its reason.
    pub reason: Vec<Wording>,
    /// The wordings of its advice.
    pub instead: Vec<Wording>,
    /// How often it speaks.
    pub once: Option<Once>,
    /// How far a yes to its question reaches.
    pub remember: Option<Remember>,
    /// Whether it or its pack is locked.
    pub is_locked: bool,
    /// Its parameters, as a JSON object.
    pub with: String,
}

impl About {
    /// The rule's parameters.
    pub fn parameters(&self) -> crate::Parameters {
        serde_json::from_str(&self.with).unwrap_or_default()
    }
}

/// How far a yes reaches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remember {
    /// The facts whose values a later action must share.
    pub same: Vec<Fact>,
    /// How long it lasts.
    pub lasts: crate::Lasts,
}

/// Why later layers cannot loosen a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    /// It is locked, at this place.
    Locked(String),
    /// The files that change it are not trusted.
    Untrusted,
    /// The files that change it have errors.
    Broken,
}

/// One wording of a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wording {
    /// When it is used.
    pub when: Condition,
    /// Its text and placeholders.
    pub pieces: Vec<Piece>,
}

/// A piece of a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Piece {
    /// Fixed text.
    Text(String),
    /// A fact's value in prose.
    Fact(Fact),
    /// A fact's value inside a command, where it must be quoted.
    Argument(Fact),
}

/// Alternatives, any of which must hold; of each, every clause must. Clauses run cheapest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Condition(pub Vec<Vec<Clause>>);

impl Condition {
    /// The condition that always holds, or never does.
    pub fn constant(holds: bool) -> Self {
        Self(if holds { vec![Vec::new()] } else { Vec::new() })
    }
}

/// A test of one fact.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    /// The fact.
    pub fact: Fact,
    /// The test.
    pub test: Test,
    /// The test as text, for reports.
    pub written: Ref,
}

/// A test of a fact's values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    /// The value is this.
    Bool(bool),
    /// The number is within these bounds, both included.
    Between(f64, f64),
    /// Some value matches these [`Patterns`].
    Any(Ref),
    /// Every value matches these [`Patterns`].
    Only(Ref),
    /// The test does not hold.
    Not(Box<Test>),
    /// All of these hold.
    Every(Vec<Test>),
    /// One of these holds.
    Either(Vec<Test>),
}

impl Test {
    /// How far a count must go for this test to be decided.
    pub fn enough(&self) -> u64 {
        match self {
            Self::Between(low, high) if high.is_finite() => {
                (low.max(*high) as u64).saturating_add(1)
            }
            Self::Between(low, _) => low.ceil() as u64,
            Self::Not(test) => test.enough(),
            Self::Every(tests) | Self::Either(tests) => {
                tests.iter().map(Self::enough).max().unwrap_or(0)
            }
            Self::Bool(_) | Self::Any(_) | Self::Only(_) => 0,
        }
    }
}
