//! Facts that take a key, such as `env.CI`.
//!
//! With its key such a fact is a [`Fact`] like any other, so that tests, messages, examples,
//! remembered answers and marks need no second way to name one. To keep `Fact` a plain value, each
//! distinct name is kept once for the life of the process.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

use super::Fact;

/// The facts that take a key.
const FAMILIES: [Fact; 5] =
    [Fact::Env, Fact::Current, Fact::Option, Fact::McpArguments, Fact::Marks];

/// The whole name of a fact with its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Keyed(pub(super) &'static str);

impl Keyed {
    fn new(name: &str) -> Self {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
        names.insert(kept);
        Self(kept)
    }
}

impl<'de> Deserialize<'de> for Keyed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let wrong = || serde::de::Error::custom("not the name of a fact with its key");
        split(&name).map(|_| Self::new(&name)).ok_or_else(wrong)
    }
}

fn split(name: &str) -> Option<(Fact, &str)> {
    FAMILIES.into_iter().find_map(|family| {
        let key = name.strip_prefix(family.name())?.strip_prefix('.')?;
        (!key.is_empty()).then_some((family, key))
    })
}

impl Fact {
    /// Whether it means nothing until a dot and a key follow its name.
    pub fn takes_key(self) -> bool {
        FAMILIES.contains(&self)
    }

    /// The same fact with `key`.
    #[must_use]
    pub fn with_key(self, key: &str) -> Self {
        Self::Keyed(Keyed::new(&format!("{}.{key}", self.family().name())))
    }

    /// The fact without its key.
    #[must_use]
    pub fn family(self) -> Self {
        match self {
            Self::Keyed(Keyed(name)) => split(name).map_or(Self::Env, |(family, _)| family),
            plain => plain,
        }
    }

    /// Its key, or nothing.
    pub fn key(self) -> &'static str {
        match self {
            Self::Keyed(Keyed(name)) => split(name).map_or("", |(_, key)| key),
            _ => "",
        }
    }

    /// The fact that `name` spells, with its key if it takes one.
    pub fn from_name(name: &str) -> Option<Self> {
        let plain = Self::ALL.iter().copied().find(|fact| fact.name() == name && !fact.takes_key());
        plain.or_else(|| split(name).map(|(family, key)| family.with_key(key)))
    }
}
