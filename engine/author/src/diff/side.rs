//! One merged policy, as the comparison asks about it.

use std::collections::BTreeMap;

use serde_json::Value;
use tg_base::paths;
use tg_policy::compile::holds::View;
use tg_policy::compile::{Names, reference};
use tg_policy::condition::Condition;
use tg_policy::merge::{Entry, Merged, Setting};
use tg_policy::problem::Origin;
use tg_policy::written::{self, Exception, Rule};
use tg_policy::{Decision, Fact, Mode, Stack};

use super::{Direction, single};
use crate::subject::references;

pub type RuleEntry<'s> = Entry<'s, Rule>;

pub struct Side<'s> {
    pub stack: &'s Stack,
    order: Vec<usize>,
    pub merged: Merged<'s>,
    pub names: Names<'s>,
    /// The directory that places are given from.
    top: &'s str,
    /// Whether it has only some of the policy's rules.
    is_partial: bool,
}

/// A `when` and an `unless`.
pub struct Guard<'s> {
    pub when: Condition<'s>,
    pub unless: Condition<'s>,
}

impl<'s> Guard<'s> {
    fn new(when: Option<&'s written::Condition>, unless: Option<&'s written::Condition>) -> Self {
        let parse =
            |written: &'s written::Condition| Condition::parse(&written.0, &Origin::default());
        Self {
            when: when.map_or_else(|| Condition::constant(true), parse),
            unless: unless.map_or_else(|| Condition::constant(false), parse),
        }
    }

    pub fn of_rule(rule: &RuleEntry<'s>) -> Self {
        Self::new(rule.value(|rule| &rule.when), rule.value(|rule| &rule.unless))
    }

    pub fn of_exception(exception: &'s Exception) -> Self {
        Self::new(exception.when.as_ref(), exception.unless.as_ref())
    }

    /// The names of the marks that it tests.
    pub fn marks(&self) -> Vec<String> {
        let clauses = self.when.0.iter().chain(&self.unless.0).flatten();
        let marks = clauses.filter_map(|it| it.fact).filter(|it| it.family() == Fact::Marks);
        marks.map(|it| it.key().to_owned()).collect()
    }

    /// Each list and limit, and what its growth does, given the `polarity` of holding more often.
    fn uses(&self, polarity: Direction) -> impl Iterator<Item = (&'s str, Direction)> + use<'s> {
        let sides = [(self.when.uses(), polarity), (self.unless.uses(), polarity.reversed())];
        sides.into_iter().flat_map(|(uses, polarity)| {
            uses.into_iter()
                .map(move |(name, growth)| (name, Direction::from(growth).through(polarity)))
        })
    }
}

impl<'s> Side<'s> {
    pub fn new(stack: &'s Stack, top: &'s str, order: Vec<usize>) -> Self {
        let merged = Merged::new(stack, &order);
        let names = Names::new(&merged, &mut Vec::new());
        Self { stack, order, names, merged, top, is_partial: false }
    }

    /// Only the rules that `view` holds, as its layers give them.
    pub fn held(stack: &'s Stack, top: &'s str, view: &View<'s>) -> Self {
        let mut side = Self::new(stack, top, view.order.clone());
        let held = view.held(&side.merged);
        side.merged.rules.retain(|id, _| held.contains(id));
        Self { is_partial: true, ..side }
    }

    /// The shortest `max_age_days` of any layer.
    pub fn max_age(&self) -> Option<Setting<f64>> {
        let given = self.order.iter().filter_map(|index| {
            let value = self.stack.layers.get(*index)?.file.max_age_days?;
            Some(Setting { value, origin: Origin::top(*index).child("max_age_days") })
        });
        given.min_by(|one, other| one.value.total_cmp(&other.value))
    }

    /// Where a setting is written, as `file:line`.
    pub fn locate(&self, origin: &Origin) -> String {
        let place = self.stack.locate(origin);
        paths::below(&place, self.top).unwrap_or(&place).to_owned()
    }

    /// The directory that paths written at `origin` start from, relative to the top.
    pub fn base(&self, origin: &Origin) -> &str {
        let base = self.stack.layers.get(origin.layer).and_then(|layer| layer.base.as_deref());
        base.and_then(|base| paths::below(base, self.top))
            .filter(|it| !it.is_empty())
            .unwrap_or(".")
    }

    /// What it does to the policy if `rule` matches more often.
    pub fn polarity(&self, rule: &RuleEntry<'s>) -> Direction {
        if self.merged.mode(rule) > Mode::Warn { Direction::Neutral } else { weight(rule) }
    }

    /// What it does to the policy if `exception` applies more often.
    pub fn lifting(&self, exception: &Exception) -> Direction {
        let named = exception.rule.iter().filter_map(|name| self.merged.rule_id(name));
        let named = named.filter_map(|id| self.merged.rules.get(id));
        let of_pack = self.merged.rules.values().filter(|rule| {
            rule.value(|rule| &rule.pack).is_some_and(|pack| exception.pack.contains(pack))
        });
        let lifted = named.chain(of_pack).map(|rule| self.polarity(rule));
        lifted.fold(Direction::Neutral, Direction::and).reversed()
    }

    /// What a change to the mark `name` does to the policy. It may be left or cleared more often.
    pub fn marking(&self, name: &str) -> Direction {
        let tests_it = |guard: Guard<'_>| guard.marks().iter().any(|mark| mark == name);
        let rules = self.merged.rules.values().filter(|rule| tests_it(Guard::of_rule(rule)));
        let exceptions = self.merged.exceptions.iter().map(|exception| exception.value);
        let exceptions = exceptions.filter(|it| tests_it(Guard::of_exception(it)));
        let users =
            rules.map(|rule| self.polarity(rule)).chain(exceptions.map(|it| self.lifting(it)));
        Direction::Either.through(users.fold(Direction::Neutral, Direction::and))
    }

    /// For each list and limit, what more entries or a larger number do to the policy.
    pub fn polarities(&self) -> BTreeMap<String, Direction> {
        let mut all = BTreeMap::new();
        let mut note = |(name, polarity)| self.note(name, polarity, &mut all);
        for rule in self.merged.rules.values() {
            let polarity = self.polarity(rule);
            let keep =
                rule.value(|rule| &rule.with).and_then(|with| with.keep.as_ref()?.0.as_str());
            let keep =
                keep.and_then(reference).map(|name| (name, Direction::Either.through(polarity)));
            Guard::of_rule(rule).uses(polarity).chain(keep).for_each(&mut note);
        }
        for (name, mark) in &self.merged.marks {
            let (conditions, polarity) =
                (mark.0.iter().flat_map(|it| it.value.conditions()), self.marking(name));
            conditions.flat_map(references::in_condition).for_each(|name| note((name, polarity)));
        }
        for exception in &self.merged.exceptions {
            Guard::of_exception(exception.value)
                .uses(self.lifting(exception.value))
                .for_each(&mut note);
        }
        // What a mechanism makes of a larger number or a longer list cannot be read off the policy.
        let unnamed = self.built_in_names().filter(|it| !self.is_partial && !all.contains_key(*it));
        for name in Vec::from_iter(unnamed) {
            self.note(name, Direction::Either, &mut all);
        }
        all
    }

    /// The limits and lists that mechanisms and commands may read by name.
    fn built_in_names(&self) -> impl Iterator<Item = &'s String> + use<'s> {
        self.stack
            .builtin()
            .flat_map(|layer| layer.file.limits.keys().chain(layer.file.lists.keys()))
    }

    /// Adds a use of `name`, which is a use of the names that it is made from too.
    fn note(&self, name: &str, polarity: Direction, all: &mut BTreeMap<String, Direction>) {
        let known = all.entry(name.to_owned()).or_default();
        let before = std::mem::replace(known, known.and(polarity));
        if before == *known {
            return;
        }
        for (part, growth) in references::parts(name, &self.merged) {
            self.note(part, Direction::from(growth).through(polarity), all);
        }
    }

    /// The exceptions that name the rule `id` or its pack.
    pub fn exceptions_to(&self, id: &str, rule: &RuleEntry<'s>) -> Vec<&'s Exception> {
        let pack = rule.value(|rule| &rule.pack);
        let lifts = |exception: &&Exception| {
            exception.rule.iter().any(|name| self.merged.rule_id(name) == Some(id))
                || pack.is_some_and(|pack| exception.pack.contains(pack))
        };
        self.merged.exceptions.iter().map(|exception| exception.value).filter(lifts).collect()
    }

    /// The keys of each program and subcommand, by program and key.
    pub fn programs(&self) -> BTreeMap<(String, String), (Value, Origin)> {
        let mut all = BTreeMap::new();
        for index in self.order.iter().copied() {
            let layer = self.stack.layers.get(index).filter(|it| !it.file.programs.is_empty());
            let Some(layer) = layer else { continue };
            let programs = &layer.written().shift_remove("programs").unwrap_or_default();
            gather(programs, "", &Origin::top(index).child("programs"), &mut all);
        }
        all
    }
}

/// What it does to the policy if `rule` is enforced more.
pub fn weight(rule: &RuleEntry<'_>) -> Direction {
    match rule.decision() {
        Some(Decision::Allow) => Direction::Weakens,
        // These run what the agent did not write.
        _ if rule.command().is_some() && !rule.decision().is_some_and(Decision::refuses) => {
            Direction::Either
        }
        Some(Decision::Note) | None => Direction::Neutral,
        Some(_) => Direction::Tightens,
    }
}

fn gather(
    programs: &Value,
    prefix: &str,
    at: &Origin,
    all: &mut BTreeMap<(String, String), (Value, Origin)>,
) {
    for (word, program) in programs.as_object().into_iter().flatten() {
        let (name, at) = (format!("{prefix}{}", word.to_lowercase()), at.child(word));
        for (key, value) in program.as_object().into_iter().flatten() {
            if key == "subcommands" {
                gather(value, &format!("{name} "), &at.child(key), all);
            } else if let ("current", Some(settings)) = (key.as_str(), value.as_object()) {
                for (setting, sources) in settings {
                    let (key, at) = (format!("current.{setting}"), at.child(key).child(setting));
                    all.insert((name.clone(), key), (single(sources.clone()), at));
                }
            } else {
                all.insert((name.clone(), key.clone()), (single(value.clone()), at.child(key)));
            }
        }
    }
}
