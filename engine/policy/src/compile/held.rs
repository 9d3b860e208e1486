//! Compiling the rules that a [view](super::holds) holds, beside those that all the layers give.

use std::collections::HashSet;

use itertools::Itertools;

use super::Compiler;
use super::commands::{commands, withheld};
use super::holds::View;
use super::index::Filed;
use crate::compiled::{Candidate, Hold, Ref};
use crate::merge::Merged;
use crate::vocabulary::{Decision, Mode, OnError, Once};
use crate::written::Reach;

/// One version of a rule.
pub(super) struct Version<'s> {
    pub id: &'s str,
    pub filed: Filed,
    once: Option<Once>,
    reach: Option<&'s Reach>,
    with: Option<&'s crate::Parameters>,
}

impl<'s> Version<'s> {
    fn approves(&self) -> bool {
        self.filed.candidate.decision == Decision::Allow
    }

    fn is_live_approval(&self) -> bool {
        self.approves() && self.filed.candidate.mode <= Mode::Warn
    }

    /// What decides where it matches.
    fn logic(&self) -> (&'s str, Ref, u32, u8) {
        let Candidate { rule, on, table, .. } = self.filed.candidate;
        (self.id, rule, on, table)
    }

    /// Whether it answers at least as strictly as `other` wherever that matches, if their programs
    /// are described alike. Equal records are stored once, so equal places mean equal conditions.
    fn stands_in_for(&self, other: &Self) -> bool {
        let (one, two) = (&self.filed.candidate, &other.filed.candidate);
        let decisions = (one.decision, two.decision);
        (one.rule, one.on, self.with) == (two.rule, two.on, other.with)
            && (one.decision == two.decision || decisions == (Decision::Deny, Decision::Ask))
            && one.mode <= two.mode.max(Mode::Warn)
            // Where a harness cannot ask, only a safety rule's question stops the call.
            && one.class <= two.class
            && (self.once.is_none() || self.once == other.once)
            && (one.decision != Decision::Ask
                || self.reach.is_none_or(|own| other.reach.is_some_and(|it| own.is_within(it))))
    }
}

/// The rules of all views.
pub(super) struct Rules<'s> {
    pub all: Vec<Version<'s>>,
    /// The rules that untrusted files change in a way that does not count yet.
    pub waiting: Vec<String>,
    pub on_error: OnError,
    /// The commands that all the layers would run, by rule.
    commands: Vec<(&'s str, String)>,
}

impl<'s> Compiler<'s> {
    /// The rules that all the layers give.
    pub(super) fn whole(&mut self, merged: &Merged<'s>, order: &[usize]) -> Rules<'s> {
        let all = self.versions(merged, order, None, |_| true);
        Rules { all, waiting: Vec::new(), on_error: on_error(merged), commands: commands(merged) }
    }

    /// Adds the rules that `view` holds, where they differ from those already there.
    pub(super) fn hold(&mut self, view: &View<'s>, rules: &mut Rules<'s>) {
        let merged = Merged::new(self.stack, &view.order);
        let (mut held, is_lock) = (view.held(&merged), matches!(view.hold, Hold::Locked(_)));
        let trusted = if view.hold == Hold::Untrusted { commands(&merged) } else { Vec::new() };
        held.extend(trusted.iter().map(|(id, _)| *id));
        let approvals: HashSet<_> =
            rules.all.iter().filter(|it| it.approves()).map(|it| it.id).collect();
        let is_needed = |id: &str| held.contains(id) || !is_lock && approvals.contains(id);
        let versions = self.versions(&merged, &view.order, Some(view.hold.clone()), is_needed);
        let mut changed = Vec::new();

        // An approval loosens, so it counts only if the view has it too.
        let live = versions.iter().filter(|version| version.is_live_approval());
        let vouched: HashSet<_> = live.map(Version::logic).collect();
        let compiled: HashSet<_> = versions.iter().map(|version| version.id).collect();
        rules.all.retain(|version| {
            let stays = !version.is_live_approval()
                || is_lock && !compiled.contains(version.id)
                || vouched.contains(&version.logic());
            changed.extend((!stays).then_some(version.id));
            stays
        });
        if !is_lock {
            rules.on_error = rules.on_error.min(on_error(&merged));
        }

        let present = rules.all.iter().into_group_map_by(|version| version.id);
        let mut missing = Vec::new();
        for version in versions {
            let Candidate { mode, table, .. } = version.filed.candidate;
            if version.approves() || mode == Mode::Off || !held.contains(version.id) {
                continue;
            }
            let twins = present.get(version.id).into_iter().flatten();
            let twins = twins.filter(|twin| twin.stands_in_for(&version));
            let tables: Vec<_> = twins.map(|twin| twin.filed.candidate.table).collect();
            changed.extend(tables.is_empty().then_some(version.id));
            missing.extend((!tables.contains(&table)).then_some(version));
        }
        rules.all.extend(missing);
        if view.hold == Hold::Untrusted {
            self.trusted_settings(&merged);
            changed.retain(|id| rules.commands.iter().all(|(other, _)| other != id));
            let untrusted = rules.commands.iter().filter(|command| !trusted.contains(command));
            changed.extend(untrusted.map(|(id, _)| *id));
            rules.waiting = changed.into_iter().map(str::to_owned).collect();
            rules.waiting.extend(self.descriptions_outside(&view.order));
        }
    }

    fn versions(
        &mut self,
        merged: &Merged<'s>,
        order: &[usize],
        held: Option<Hold>,
        keep: impl Fn(&str) -> bool,
    ) -> Vec<Version<'s>> {
        let table = self.table(merged, order);
        let compiled = self.rules(merged, table, held, keep).into_iter();
        let withheld = withheld(self.stack, order, merged);
        let versions = compiled.filter_map(|(id, filed)| {
            let rule = merged.rules.get(id).filter(|_| !withheld.contains(&id))?;
            let once = rule.value(|rule| &rule.once).copied();
            let reach = rule.value(|rule| &rule.remember).and_then(|it| it.0.as_ref());
            Some(Version { id, filed, once, reach, with: rule.value(|rule| &rule.with) })
        });
        versions.collect()
    }

    /// The programs, secrets and teams that layers in force describe, other than those of `order`.
    fn descriptions_outside(&self, order: &[usize]) -> Vec<String> {
        let others = self.stack.order().into_iter().filter(|index| !order.contains(index));
        let names = others.filter_map(|index| self.stack.layers.get(index)).flat_map(|layer| {
            let programs = layer.file.programs.keys().map(|name| format!("programs.{name}"));
            let teams = layer.file.teams.keys().map(|name| format!("teams.{name}"));
            let secrets = layer.file.secrets.keys().map(|kind| format!("secrets.{kind}"));
            programs.chain(secrets).chain(teams)
        });
        names.collect()
    }
}

fn on_error(merged: &Merged<'_>) -> OnError {
    merged.on_error.as_ref().map(|setting| setting.value).unwrap_or_default()
}
