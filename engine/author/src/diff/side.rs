//! One merged policy, as the comparison asks about it.

use std::collections::BTreeMap;

use serde_json::Value;
use tg_base::paths;
use tg_policy::compile::holds::View;
use tg_policy::compile::{Names, reference};
use tg_policy::document::{Document, Format};
use tg_policy::layers::Tier;
use tg_policy::merge::{Entry, Merged};
use tg_policy::problem::Origin;
use tg_policy::written::{self, Exception, ListEdit, Rule};
use tg_policy::{Decision, Mode, Stack};

use super::Direction;
use super::condition::Condition;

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
#[derive(Clone, PartialEq)]
pub struct Guard {
    pub when: Condition,
    pub unless: Condition,
}

impl Guard {
    fn new(when: Option<&written::Condition>, unless: Option<&written::Condition>) -> Self {
        Self {
            when: Condition::new(when.map(|it| &it.0), true),
            unless: Condition::new(unless.map(|it| &it.0), false),
        }
    }

    pub fn of_rule(rule: &RuleEntry<'_>) -> Self {
        Self::new(rule.value(|it| &it.when), rule.value(|it| &it.unless))
    }

    pub fn of_exception(exception: &Exception) -> Self {
        Self::new(exception.when.as_ref(), exception.unless.as_ref())
    }

    fn uses(&self, polarity: Direction, visit: &mut dyn FnMut(&str, Direction)) {
        self.when.uses(polarity, visit);
        self.unless.uses(polarity.reversed(), visit);
    }
}

impl<'s> Side<'s> {
    pub fn new(stack: &'s Stack, top: &'s str, order: Vec<usize>) -> Self {
        let merged = Merged::new(stack, &order);
        Self {
            stack,
            order,
            names: Names::new(&merged, &mut Vec::new()),
            merged,
            top,
            is_partial: false,
        }
    }

    /// Only the rules that `view` holds, as its layers give them.
    pub fn held(stack: &'s Stack, top: &'s str, view: &View<'s>) -> Self {
        let mut side = Self::new(stack, top, view.order.clone());
        let held = view.held(&side.merged);
        side.merged.rules.retain(|id, _| held.contains(id));
        Self { is_partial: true, ..side }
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

    pub fn mode(&self, rule: &RuleEntry<'s>) -> Mode {
        self.merged.mode_of(rule).map_or(Mode::Block, |mode| mode.value)
    }

    pub fn is_locked(&self, rule: &RuleEntry<'s>) -> bool {
        // A later `locked = false` lifts nothing.
        let mut packs = self.merged.pack_of(rule).into_iter().flat_map(|pack| &pack.0);
        rule.0.iter().any(|part| part.value.locked == Some(true))
            || packs.any(|part| part.value.locked == Some(true))
    }

    /// What it does to the policy if `rule` matches more often.
    pub fn polarity(&self, rule: &RuleEntry<'s>) -> Direction {
        if self.mode(rule) > Mode::Warn { Direction::Neutral } else { weight(rule) }
    }

    /// What it does to the policy if `exception` applies more often.
    pub fn lifting(&self, exception: &Exception) -> Direction {
        let named = exception.rule.iter().filter_map(|name| self.merged.rule_id(name));
        let named = named.filter_map(|id| self.merged.rules.get(id));
        let of_pack = exception.pack.iter().flat_map(|pack| {
            self.merged.rules.values().filter(move |it| it.value(|it| &it.pack) == Some(pack))
        });
        let lifted = named.chain(of_pack).map(|rule| self.polarity(rule));
        lifted.fold(Direction::Neutral, Direction::and).reversed()
    }

    /// For each list and limit, what more entries or a larger number do to the policy.
    pub fn polarities(&self) -> BTreeMap<String, Direction> {
        let mut all = BTreeMap::new();
        let mut note = |name: &str, polarity| self.note(name, polarity, &mut all);
        for rule in self.merged.rules.values() {
            let polarity = self.polarity(rule);
            Guard::of_rule(rule).uses(polarity, &mut note);
            let with = rule.value(|it| &it.with).into_iter().flat_map(|with| &with.keep);
            with.for_each(|keep| mentions(&keep.0, Direction::Either.through(polarity), &mut note));
        }
        for exception in &self.merged.exceptions {
            Guard::of_exception(exception.value).uses(self.lifting(exception.value), &mut note);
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
        let layers = self.stack.layers.iter().filter(|layer| layer.tier == Tier::Builtin);
        layers.flat_map(|layer| layer.file.limits.keys().chain(layer.file.lists.keys()))
    }

    /// Adds a use of `name`, which is a use of the names that it is made from too.
    fn note(&self, name: &str, polarity: Direction, all: &mut BTreeMap<String, Direction>) {
        let known = all.entry(name.to_owned()).or_default();
        let before = std::mem::replace(known, known.and(polarity));
        if before == *known {
            return;
        }
        let mut parts = Vec::new();
        for edit in self.merged.lists.get(name).into_iter().flat_map(|list| &list.0) {
            let (added, removed): (&[_], &[_]) = match edit.value {
                ListEdit::Replace(entries) => (entries, &[]),
                ListEdit::Edit(edits) => (&edits.add, &edits.remove),
            };
            parts.extend(added.iter().map(|text| (text.as_str(), polarity)));
            parts.extend(removed.iter().map(|text| (text.as_str(), polarity.reversed())));
        }
        let limit = self.merged.limits.get(name).and_then(|limit| limit.value.0.as_str());
        for (text, polarity) in parts.into_iter().chain(limit.map(|text| (text, polarity))) {
            reference(text).into_iter().for_each(|name| self.note(name, polarity, all));
        }
    }

    /// The keys of each program and subcommand, by program and key.
    pub fn programs(&self) -> BTreeMap<(String, String), (Value, Origin)> {
        let mut all = BTreeMap::new();
        for index in self.order.iter().copied() {
            let layer = self.stack.layers.get(index).filter(|it| !it.file.programs.is_empty());
            let Some(layer) = layer else { continue };
            let document =
                Document::parse(&layer.text, Format::of(&layer.name), 0, &mut Vec::new());
            let programs = document.table.get("programs").unwrap_or(&Value::Null);
            gather(programs, "", &Origin::top(index).child("programs"), &mut all);
        }
        all
    }
}

/// What it does to the policy if `rule` is enforced more.
pub fn weight(rule: &RuleEntry<'_>) -> Direction {
    match rule.decision() {
        Some(Decision::Allow) => Direction::Weakens,
        Some(Decision::Note) | None => Direction::Neutral,
        Some(_) => Direction::Tightens,
    }
}

fn mentions(value: &Value, polarity: Direction, visit: &mut dyn FnMut(&str, Direction)) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| mentions(it, polarity, visit)),
        Value::Object(table) => table.values().for_each(|it| mentions(it, polarity, visit)),
        Value::String(text) => reference(text).into_iter().for_each(|name| visit(name, polarity)),
        _ => {}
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
            let value = match value.as_array().map(Vec::as_slice) {
                Some([only]) => only,
                _ => value,
            };
            if key == "subcommands" {
                gather(value, &format!("{name} "), &at.child(key), all);
            } else {
                all.insert((name.clone(), key.clone()), (value.clone(), at.child(key)));
            }
        }
    }
}
