//! Filing each rule under the rarest thing that it needs, so that a call meets few rules.
//!
//! An alternative is filed under one of its tests: under the values that the test names, or under
//! one short piece of each literal that its globs and regular expressions cannot match without.

use std::collections::{BTreeMap, HashMap};

use crate::compiled::image::Writer;
use crate::compiled::{Candidate, GRAM, Key, Plan};
use crate::facts::{Cost, Fact, Type};
use crate::vocabulary::On;

/// A bucket this small is cheaper to run through than another fact is to look up.
const SMALL_BUCKET: u32 = 8;

/// What a value must be, or hold, to match one pattern.
#[derive(Clone, Debug)]
pub(super) enum Need {
    Exact(String),
    /// All of these, in lower case.
    Literals(Vec<Vec<u8>>),
}

impl Need {
    pub fn is_usable(&self) -> bool {
        match self {
            Self::Exact(_) => true,
            Self::Literals(literals) => literals.iter().any(|literal| literal.len() >= GRAM),
        }
    }
}

/// A test that cannot hold unless one of its needs is met.
#[derive(Clone, Debug)]
struct Trigger {
    fact: Fact,
    /// For each need, whether it is exact and the keys of which any one would do.
    needs: Vec<(bool, Vec<u64>)>,
}

impl Trigger {
    fn new(fact: Fact, needs: Vec<Need>) -> Option<Self> {
        if fact.declaration().cost != Cost::Free || !needs.iter().all(Need::is_usable) {
            return None;
        }
        let keys = needs.iter().map(|need| match need {
            Need::Exact(text) => (true, vec![Key::Exact(fact, text).hash()]),
            Need::Literals(literals) => {
                let grams = literals.iter().flat_map(|literal| literal.windows(GRAM));
                (false, grams.map(|gram| Key::Gram(fact, gram).hash()).collect())
            }
        });
        Some(Self { fact, needs: keys.collect() })
    }
}

/// What the index knows of one alternative of a `when`.
#[derive(Clone, Debug)]
pub(super) struct Alternative {
    /// The actions for which it can hold.
    on: Vec<On>,
    triggers: Vec<Trigger>,
}

impl Alternative {
    /// From the fact of each test, and the test's needs where it has any.
    pub fn new(tests: impl Iterator<Item = (Fact, Option<Vec<Need>>)>) -> Self {
        let (mut on, mut triggers) = (On::ALL.to_vec(), Vec::new());
        let mut has_other_tests = false;
        for (fact, needs) in tests {
            has_other_tests |= !matches!(fact, Fact::Action | Fact::CommandLine);
            on.retain(|on| fact.declaration().on.contains(on));
            match needs {
                Some(needs) if fact == Fact::Action => on.retain(|on| {
                    needs.iter().any(|need| !matches!(need, Need::Exact(word) if word != on.word()))
                }),
                needs => triggers.extend(needs.and_then(|needs| Trigger::new(fact, needs))),
            }
        }
        // Each action has the whole command line, so looking that up costs a long call dearly.
        triggers.retain(|trigger| !has_other_tests || trigger.fact != Fact::CommandLine);
        Self { on, triggers }
    }
}

/// A rule that is in force.
#[derive(Clone)]
pub(super) struct Filed {
    pub candidate: Candidate,
    pub asks_if_unknown: bool,
    pub alternatives: Vec<Alternative>,
}

pub(super) fn write(rules: &[&Filed], writer: &mut Writer) {
    let mut counts: HashMap<u64, u32> = HashMap::new();
    let triggers =
        rules.iter().flat_map(|rule| rule.alternatives.iter().flat_map(|it| &it.triggers));
    for key in triggers.flat_map(|trigger| &trigger.needs).flat_map(|(_, keys)| keys) {
        *counts.entry(*key).or_default() += 1;
    }
    let rarest =
        |keys: &[u64]| keys.iter().map(|key| (counts.get(key).copied().unwrap_or(0), *key)).min();
    let cost = |trigger: &&Trigger| {
        let costs = trigger.needs.iter().filter_map(|(exact, keys)| {
            Some(rarest(keys)?.0.max(SMALL_BUCKET) + u32::from(!exact))
        });
        (costs.max(), trigger.fact)
    };

    let mut buckets: BTreeMap<u64, Vec<Candidate>> = BTreeMap::new();
    let mut by_file: BTreeMap<On, Vec<Candidate>> = BTreeMap::new();
    let mut plans = vec![Plan::default(); On::ALL.len()];
    for (rule, alternative) in
        rules.iter().flat_map(|rule| rule.alternatives.iter().map(move |it| (rule, it)))
    {
        let applies = |on: &On| rule.candidate.judges(*on) && alternative.on.contains(on);
        let plans =
            On::ALL.iter().zip(&mut plans).filter(|(on, _)| applies(on)).map(|(_, plan)| plan);
        let Some(trigger) = alternative.triggers.iter().min_by_key(cost) else {
            plans.for_each(|plan| plan.always.push(rule.candidate));
            continue;
        };
        if trigger.fact.declaration().kind == Type::Path || trigger.fact.name().starts_with("file.")
        {
            let kinds = On::ALL.iter().filter(|on| applies(on));
            kinds.for_each(|on| by_file.entry(*on).or_default().push(rule.candidate));
        }
        let unknown = rule.asks_if_unknown.then(|| Key::Unknown(trigger.fact).hash());
        for key in trigger.needs.iter().filter_map(|(_, keys)| Some(rarest(keys)?.1)).chain(unknown)
        {
            buckets.entry(key).or_default().push(rule.candidate);
        }
        for plan in plans {
            for (exact, _) in &trigger.needs {
                let facts = if *exact { &mut plan.exact } else { &mut plan.grams };
                facts.extend(Some(trigger.fact).filter(|fact| !facts.contains(fact)));
            }
        }
    }
    plans.iter_mut().for_each(|plan| plan.always.dedup());
    for (key, mut candidates) in buckets {
        candidates.dedup();
        let record = writer.add(&candidates);
        writer.index(key, record);
    }
    by_file.iter().for_each(|(on, candidates)| writer.file(Key::ByFile(*on), candidates));
    for (on, plan) in On::ALL.iter().zip(&plans) {
        writer.file(Key::Plan(*on), plan);
    }
}
