//! Layers to one policy in which every setting still knows where it was written.
//!
//! Merging copies nothing: an entry is the list of the tables that spoke of it, and a field is
//! taken from the last of them that gives it.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::layers::Stack;
use crate::problem::{Code, Mark, Origin, Problem, reach, suggest};
use crate::vocabulary::{Class, Decision, Mode, On, OnError};
use crate::written::{
    self, Exception, ListEdit, Log, Many, Pack, Program, Quantity, Rule, Signature,
};

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Setting<T> {
    /// The value.
    pub value: T,
    /// Where.
    pub origin: Origin,
}

/// The tables that speak of one pack, rule or program, earliest first.
#[derive(Debug)]
pub struct Entry<'s, T>(pub Vec<Setting<&'s T>>);

impl<T> Default for Entry<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'s, T> Entry<'s, T> {
    /// The field `key` from the last table that gives it.
    pub fn get<F>(
        &self,
        key: &str,
        field: impl Fn(&'s T) -> &'s Option<F>,
    ) -> Option<Setting<&'s F>> {
        self.0.iter().rev().find_map(|part| {
            Some(Setting { value: field(part.value).as_ref()?, origin: part.origin.child(key) })
        })
    }

    /// The field's value from the last table that gives it.
    pub fn value<F>(&self, field: impl Fn(&'s T) -> &'s Option<F>) -> Option<&'s F> {
        self.0.iter().rev().find_map(|part| field(part.value).as_ref())
    }

    /// Where it was defined.
    pub fn origin(&self) -> Origin {
        self.0.first().map(|part| part.origin.clone()).unwrap_or_default()
    }
}

impl<'s> Entry<'s, Rule> {
    /// The actions that the rule judges.
    pub fn on(&self) -> &'s [On] {
        self.value(|rule| &rule.on).map_or(&[], |on| on)
    }

    /// The rule's decision. One that was only silenced keeps its own.
    pub fn decision(&self) -> Option<Decision> {
        let mut decisions = self.0.iter().filter_map(|part| part.value.decision);
        let defined = decisions.next();
        decisions.next_back().filter(|tuned| *tuned != Decision::Allow).or(defined)
    }
}

/// A policy after layering.
#[derive(Debug, Default)]
pub struct Merged<'s> {
    /// The top-level mode.
    pub mode: Option<Setting<Mode>>,
    /// What happens when a call cannot be judged.
    pub on_error: Option<Setting<OnError>>,
    /// The limits.
    pub limits: IndexMap<&'s str, Setting<&'s Quantity>>,
    /// Each list's edits, in the order in which they apply.
    pub lists: IndexMap<&'s str, Entry<'s, ListEdit>>,
    /// The members of each team.
    pub teams: IndexMap<&'s str, Setting<&'s Many<String>>>,
    /// The packs.
    pub packs: IndexMap<&'s str, Entry<'s, Pack>>,
    /// The marks.
    pub marks: IndexMap<&'s str, Entry<'s, written::Mark>>,
    /// The rules by id, in the order first declared.
    pub rules: IndexMap<&'s str, Entry<'s, Rule>>,
    /// The id that each alias stands for.
    aliases: HashMap<&'s str, &'s str>,
    /// Every exception.
    pub exceptions: Vec<Setting<&'s Exception>>,
    /// Programs, and subcommands under names such as `git stash drop`.
    pub programs: IndexMap<String, Entry<'s, Program>>,
    /// The signatures of secrets.
    pub secrets: IndexMap<&'s str, Setting<&'s Signature>>,
    /// How each tool's output is read.
    pub logs: IndexMap<&'s str, Entry<'s, Log>>,
    /// Tunings of rules that are not defined.
    pub problems: Vec<Problem>,
}

impl<'s> Merged<'s> {
    /// Applies the layers `order` of `stack`.
    pub fn new(stack: &'s Stack, order: &[usize]) -> Self {
        let mut merged = Self::default();
        for &index in order {
            let Some(layer) = stack.layers.get(index) else { continue };
            let (file, top) = (&layer.file, Origin::top(index));
            if let Some(value) = file.mode {
                merged.mode = Some(Setting { value, origin: top.child("mode") });
            }
            if let Some(value) = file.on_error {
                merged.on_error = Some(Setting { value, origin: top.child("on_error") });
            }
            merged.limits.extend(settings(&file.limits, top.child("limits")));
            merged.teams.extend(settings(&file.teams, top.child("teams")));
            merged.secrets.extend(settings(&file.secrets, top.child("secrets")));
            append(&mut merged.lists, &file.lists, top.child("lists"));
            append(&mut merged.packs, &file.packs, top.child("packs"));
            append(&mut merged.logs, &file.logs, top.child("logs"));
            for (name, mark) in settings(&file.marks, top.child("marks")) {
                let Entry(parts) = merged.marks.entry(name).or_default();
                parts.retain(|_| mark.value.on.is_none());
                parts.push(mark);
            }
            for (id, rule) in settings(&file.rules, top.child("rules")) {
                merged.add_rule(id, rule, stack);
            }
            for (name, program) in settings(&file.programs, top.child("programs")) {
                merged.add_program(name.to_lowercase(), program);
            }
            for (index, value) in file.exceptions.iter().enumerate() {
                merged
                    .exceptions
                    .push(Setting { value, origin: top.child("exceptions").child(index) });
            }
        }
        merged
    }

    /// The id of the rule that `name` is the id or an alias of.
    pub fn rule_id(&self, name: &str) -> Option<&'s str> {
        self.rules.get_key_value(name).map(|(id, _)| id).or_else(|| self.aliases.get(name)).copied()
    }

    fn pack_of(&self, rule: &Entry<'s, Rule>) -> Option<&Entry<'s, Pack>> {
        self.packs.get(rule.value(|rule| &rule.pack)?.as_str())
    }

    /// A rule's class.
    pub fn class_of(&self, rule: &Entry<'s, Rule>) -> Class {
        let class = self.pack_of(rule).and_then(|pack| pack.value(|pack| &pack.class));
        class.copied().unwrap_or(Class::Safety)
    }

    /// The mode that a rule is in.
    pub fn mode(&self, rule: &Entry<'s, Rule>) -> Mode {
        self.mode_of(rule).map_or(Mode::Block, |mode| mode.value)
    }

    /// Where a rule is first locked: by itself, or else by its pack. A later `false` lifts nothing.
    pub fn lock_of(&self, rule: &Entry<'s, Rule>) -> Option<Origin> {
        let own = rule.0.iter().find(|part| part.value.locked == Some(true));
        let of_pack = || self.pack_of(rule)?.0.iter().find(|part| part.value.locked == Some(true));
        Some(own.map(|part| &part.origin).or_else(|| Some(&of_pack()?.origin))?.child("locked"))
    }

    /// A rule's mode and what set it: the rule, else its pack, else the top level.
    pub fn mode_of(&self, rule: &Entry<'s, Rule>) -> Option<Setting<Mode>> {
        let owned = |mode: Setting<&Mode>| Setting { value: *mode.value, origin: mode.origin };
        let off = |origin| Setting { value: Mode::Off, origin };
        let approves = |rule: &Rule| rule.decision == Some(Decision::Allow);
        // Tuning a rule to `allow` silences it, and never turns it into an approval.
        let decision = rule.get("decision", |rule| &rule.decision);
        let silenced = decision
            .filter(|decision| *decision.value == Decision::Allow)
            .filter(|_| !rule.0.first().is_some_and(|definition| approves(definition.value)));
        let pack = self.pack_of(rule);
        let left_out =
            || pack?.get("optional", |pack| &pack.optional).filter(|optional| *optional.value);
        silenced
            .map(|decision| off(decision.origin))
            .or_else(|| rule.get("mode", |rule| &rule.mode).map(owned))
            .or_else(|| pack?.get("mode", |pack| &pack.mode).map(owned))
            .or_else(|| left_out().map(|optional| off(optional.origin)))
            .or_else(|| self.mode.clone())
    }

    fn add_rule(&mut self, name: &'s str, rule: Setting<&'s Rule>, stack: &Stack) {
        let id = self.rule_id(name).unwrap_or(name);
        self.aliases.extend(rule.value.aliases.iter().map(|alias| (alias.as_str(), id)));
        if let Some(entry) = self.rules.get_mut(id).filter(|_| rule.value.on.is_none()) {
            entry.0.push(rule);
        } else if rule.value.on.is_some() || stack.is_damaged(&rule.origin) {
            // A damaged rule's `on` may be the mistake. It is never enforced, but is still checked.
            self.rules.insert(id, Entry(vec![rule]));
        } else {
            let known = self.rules.keys().copied().take(reach(self.problems.len()));
            let is_whole = rule.value.when.is_some() && rule.value.decision.is_some();
            let help = suggest(name, known.filter(|_| !is_whole), "add `on` to define a new rule");
            let message = format!("there is no rule `{name}` to tune");
            self.problems.push(rule.origin.problem(Code::UnknownRule, message, help).at(Mark::Key));
        }
    }

    fn add_program(&mut self, name: String, program: Setting<&'s Program>) {
        for (end, _) in name.match_indices(' ') {
            self.programs.entry(name.get(..end).unwrap_or_default().to_owned()).or_default();
        }
        let subcommands = settings(&program.value.subcommands, program.origin.child("subcommands"));
        self.programs.entry(name.clone()).or_default().0.push(program);
        for (word, subcommand) in subcommands {
            self.add_program(format!("{name} {}", word.to_lowercase()), subcommand);
        }
    }
}

fn append<'s, T>(
    all: &mut IndexMap<&'s str, Entry<'s, T>>,
    own: &'s IndexMap<String, T>,
    at: Origin,
) {
    settings(own, at).for_each(|(name, part)| all.entry(name).or_default().0.push(part));
}

fn settings<T>(
    section: &IndexMap<String, T>,
    at: Origin,
) -> impl Iterator<Item = (&str, Setting<&T>)> {
    section
        .iter()
        .map(move |(name, value)| (name.as_str(), Setting { value, origin: at.child(name) }))
}
