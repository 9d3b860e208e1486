//! Locks, trust and broken files: the views of a stack that are judged beside the whole.
//!
//! Whether a setting weakens a rule cannot be read off a file, so nothing here tries to. A view
//! leaves some layers out, its rules are compiled too, and the stricter verdict wins.

use std::collections::HashSet;

use tg_base::paths;

use crate::compiled::Hold;
use crate::layers::{Layer, MANAGED_FOLDER, Stack, Tier};
use crate::merge::Merged;
use crate::problem::Origin;
use crate::vocabulary::Class;

/// This many broken files, the earliest, are also kept from loosening each other.
const MAX_BROKEN_APART: usize = 4;

/// Some of a stack's layers, and which of their rules hold.
#[derive(Clone, Debug)]
pub struct View<'s> {
    /// The layers, earliest first.
    pub order: Vec<usize>,
    /// Why these rules hold.
    pub hold: Hold,
    covers: Covers<'s>,
}

/// Which rules of a view hold.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Covers<'s> {
    All,
    Safety,
    /// Those with these ids or aliases, and those in these packs.
    Named(HashSet<&'s str>, HashSet<&'s str>),
}

impl<'s> View<'s> {
    /// The ids of the rules that hold, given the view's layers merged.
    pub fn held(&self, merged: &Merged<'s>) -> HashSet<&'s str> {
        let all = merged.rules.iter();
        match &self.covers {
            Covers::All => all.map(|(id, _)| *id).collect(),
            Covers::Safety => all
                .filter(|(_, rule)| merged.class_of(rule) == Class::Safety)
                .map(|(id, _)| *id)
                .collect(),
            Covers::Named(names, packs) => {
                let in_packs = all.filter(|(_, rule)| {
                    rule.value(|rule| &rule.pack).is_some_and(|pack| packs.contains(pack.as_str()))
                });
                let named = names.iter().filter_map(|name| merged.rule_id(name));
                in_packs.map(|(id, _)| *id).chain(named).collect()
            }
        }
    }
}

/// The views that locks hold, if no layer has errors.
pub fn locks(stack: &Stack) -> Vec<View<'_>> {
    let mut views = views(stack, &HashSet::new());
    views.retain(|view| matches!(view.hold, Hold::Locked(_)));
    views
}

/// The views to judge beside [`Stack::order`], given the layers that have errors.
///
/// Locks come first, so that a rule which trust could not loosen is not said to wait for it.
pub(crate) fn views<'s>(stack: &'s Stack, broken: &HashSet<usize>) -> Vec<View<'s>> {
    let whole = stack.order();
    let mut views: Vec<View<'s>> = Vec::new();
    let mut add = |order: Vec<usize>, hold: Hold, covers: &Covers<'s>| {
        let is_known = |view: &View<'s>| view.order == order && view.covers == *covers;
        // A lock that nothing follows is still listed, since callers learn from it what is locked.
        if (order != whole || matches!(hold, Hold::Locked(_))) && !views.iter().any(is_known) {
            views.push(View { order, hold, covers: covers.clone() });
        }
    };
    for (index, layer) in stack.layers.iter().enumerate() {
        let Some((hold, covers)) = locks_of(stack, index, layer) else { continue };
        for order in lock_orders(stack, index, layer) {
            let repaired = without_broken(&order, broken);
            [order].into_iter().chain(repaired).for_each(|order| add(order, hold.clone(), &covers));
        }
    }
    let trusted = stack.tops_where(Layer::may_loosen_safety);
    add(stack.trusted_order(), Hold::Untrusted, &Covers::Safety);
    for (tops, covers) in [(&stack.tops, Covers::All), (&trusted, Covers::Safety)] {
        // A broken file's `root` must not shed the directories above it either.
        let order = stack.order_of(tops, |top| !broken.contains(&top));
        for order in without_broken(&order, broken) {
            add(order, Hold::Broken, &covers);
        }
    }
    views
}

/// `order` without its broken layers, and then with each of them alone, if it has any.
fn without_broken(order: &[usize], broken: &HashSet<usize>) -> Vec<Vec<usize>> {
    let present: Vec<_> = order.iter().copied().filter(|layer| broken.contains(layer)).collect();
    let keeping = |kept: Option<usize>| {
        let stays = |layer: &usize| !broken.contains(layer) || kept == Some(*layer);
        order.iter().copied().filter(stays).collect()
    };
    let alone = present.iter().take(MAX_BROKEN_APART).map(|layer| keeping(Some(*layer)));
    present.first().map(|_| keeping(None)).into_iter().chain(alone).collect()
}

/// What one layer locks, and where it first does.
fn locks_of<'s>(stack: &Stack, index: usize, layer: &'s Layer) -> Option<(Hold, Covers<'s>)> {
    let rules = layer.file.rules.iter().filter(|(_, rule)| rule.locked == Some(true));
    let packs = layer.file.packs.iter().filter(|(_, pack)| pack.locked == Some(true));
    let rules = rules.map(|(id, _)| id.as_str());
    let packs = packs.map(|(name, _)| name.as_str());
    let first_rule = rules.clone().next().map(|id| ("rules", id));
    let (section, name) = first_rule.or(packs.clone().next().map(|name| ("packs", name)))?;
    let place = stack.locate(&Origin::top(index).child(section).child(name));
    Some((Hold::Locked(place), Covers::Named(rules.collect(), packs.collect())))
}

/// The choices of layers that one layer's locks are judged with.
fn lock_orders(stack: &Stack, index: usize, layer: &Layer) -> Vec<Vec<usize>> {
    let system = stack.expand(stack.tops_where(|top| {
        top.tier == Tier::Builtin
            || top.tier == Tier::Managed && paths::below(&top.name, MANAGED_FOLDER).is_some()
    }));
    let managed = stack.expand(stack.tops_where(|top| top.tier <= Tier::Managed));
    if layer.tier <= Tier::Managed {
        return vec![if system.contains(&index) { system } else { managed }];
    }
    let mut so_far = stack.order_of(stack.tops_down_to(index), |_| true);
    let is_own = |other: &usize| {
        let is_sibling =
            |other: &Layer| other.repository == layer.repository && other.lock == layer.lock;
        *other == index
            || layer.repository.is_some() && stack.layers.get(*other).is_some_and(is_sibling)
    };
    so_far.truncate(so_far.iter().rposition(is_own).map_or(0, |last| last + 1));
    let own = stack.expand(so_far.iter().copied().filter(is_own));
    // An older tool's file gives its keys up to a later one, so it is no ground for a lock.
    so_far
        .retain(|other| stack.layers.get(*other).is_some_and(|other| other.translation.is_none()));
    vec![
        [managed, own.clone()].concat(),
        // Anyone can set `TG_MANAGED_POLICY`, so its file may tighten others' locks but not lift them.
        [system, own].concat(),
        // The rule may rest on what an earlier file defines: itself, a list, a limit or a program.
        so_far,
    ]
}
