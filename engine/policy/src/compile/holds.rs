//! Locks, trust and broken files: the views of a stack that are judged beside the whole.
//!
//! Whether a setting weakens a rule cannot be read off a file, so nothing here tries to. A view
//! leaves some layers out, its rules are compiled too, and the stricter verdict wins.

use std::collections::HashSet;

use crate::compiled::Hold;
use crate::layers::{Layer, MANAGED_FOLDER, Stack, Tier};
use crate::merge::{Entry, Merged};
use crate::problem::Origin;
use crate::vocabulary::Class;
use crate::written::Rule;

/// Some of a stack's layers, and which of their rules hold.
#[derive(Debug)]
pub struct View<'s> {
    /// The layers, earliest first.
    pub order: Vec<usize>,
    /// Why these rules hold.
    pub hold: Hold,
    /// The rules that hold.
    pub covers: Covers<'s>,
}

/// Which rules of a view hold.
#[derive(Debug)]
pub enum Covers<'s> {
    /// All of them.
    All,
    /// The safety rules.
    Safety,
    /// Those with these ids or aliases, and those in these packs.
    Named(HashSet<&'s str>, HashSet<&'s str>),
}

impl<'s> View<'s> {
    /// Whether the rule `id` of the merged view holds.
    pub fn holds(&self, id: &str, rule: &Entry<'s, Rule>, merged: &Merged<'s>) -> bool {
        match &self.covers {
            Covers::All => true,
            Covers::Safety => merged.class_of(rule) == Class::Safety,
            Covers::Named(rules, packs) => {
                rules.contains(id)
                    || rule
                        .0
                        .iter()
                        .flat_map(|part| part.value.aliases.iter())
                        .any(|alias| rules.contains(alias.as_str()))
                    || rule
                        .value(|rule| &rule.pack)
                        .is_some_and(|pack| packs.contains(pack.as_str()))
            }
        }
    }
}

/// The views to judge beside [`Stack::order`], given the layers that have errors.
pub fn views<'s>(stack: &'s Stack, broken: &HashSet<usize>) -> Vec<View<'s>> {
    let sound =
        |order: &[usize]| order.iter().copied().filter(|layer| !broken.contains(layer)).collect();
    let (whole, trusted) = (stack.order(), stack.order_of(|layer| layer.trusted));
    // A broken file's `root` must not shed the directories above it either.
    let is_sound = |layer: &Layer| {
        broken
            .iter()
            .filter_map(|index| stack.layers.get(*index))
            .all(|bad| !std::ptr::eq(bad, layer))
    };
    let mut views: Vec<_> = stack
        .layers
        .iter()
        .enumerate()
        .filter_map(|(index, layer)| lock(stack, index, layer))
        .collect();
    let unlocked = [
        (trusted.clone(), Hold::Untrusted, Covers::Safety),
        (sound(&whole), Hold::Broken, Covers::All),
        (sound(&stack.order_of(is_sound)), Hold::Broken, Covers::All),
        (sound(&trusted), Hold::Broken, Covers::Safety),
    ];
    let mut seen = vec![whole];
    for (order, hold, covers) in unlocked {
        if !seen.contains(&order) {
            // A view that holds only safety rules does not stand in for one that holds all.
            seen.extend(matches!(covers, Covers::All).then(|| order.clone()));
            if hold != Hold::Broken || !broken.is_empty() {
                views.push(View { order, hold, covers });
            }
        }
    }
    views
}

/// The view for the locks that one layer sets: the built-in and managed layers, and its own source.
fn lock<'s>(stack: &'s Stack, index: usize, layer: &'s Layer) -> Option<View<'s>> {
    let rules: Vec<_> = layer
        .file
        .rules
        .iter()
        .filter(|(_, rule)| rule.locked == Some(true))
        .map(|(id, _)| id.as_str())
        .collect();
    let packs: Vec<_> = layer
        .file
        .packs
        .iter()
        .filter(|(_, pack)| pack.locked == Some(true))
        .map(|(name, _)| name.as_str())
        .collect();
    let first =
        rules.first().map(|id| ("rules", id)).or(packs.first().map(|name| ("packs", name)))?;

    let tops =
        || stack.tops.iter().copied().filter_map(|index| Some((index, stack.layers.get(index)?)));
    let is_system = |layer: &Layer| {
        layer.tier == Tier::Builtin || crate::paths::below(&layer.name, MANAGED_FOLDER).is_some()
    };
    // Anyone can set `TG_MANAGED_POLICY`, so its file has no say in the locks of the layers before it.
    let system = stack.expand(tops().filter(|(_, top)| is_system(top)).map(|(index, _)| index));
    let is_system_lock = system.contains(&index);
    let mut order =
        if is_system_lock { system } else { stack.order_of(|top| top.tier <= Tier::Managed) };
    let siblings = stack.expand(stack.tops.iter().copied()).into_iter().filter(|other| {
        let other_repository = stack.layers.get(*other).and_then(|other| other.repository.as_ref());
        *other == index
            || other_repository.is_some() && other_repository == layer.repository.as_ref()
    });
    let own = stack.expand(siblings);
    // A lock on a rule that another file defines needs that definition too.
    let in_view: Vec<_> =
        order.iter().chain(&own).filter_map(|index| stack.layers.get(*index)).collect();
    let defines =
        |layer: &Layer, id: &str| layer.file.rules.get(id).is_some_and(|rule| rule.on.is_some());
    let foreign: Vec<_> =
        rules.iter().filter(|id| !in_view.iter().any(|layer| defines(layer, id))).collect();
    let earlier =
        stack.expand(stack.tops.iter().copied()).into_iter().take_while(|other| *other != index);
    let definers = earlier.filter(|other| {
        stack.layers.get(*other).is_some_and(|other| foreign.iter().any(|id| defines(other, id)))
    });
    for layer in stack.expand(definers).into_iter().chain(own) {
        order.extend(Some(layer).filter(|layer| !order.contains(layer)));
    }
    let hold = Hold::Locked(stack.locate(&Origin::top(index).child(first.0).child(first.1)));
    Some(View {
        order,
        hold,
        covers: Covers::Named(rules.into_iter().collect(), packs.into_iter().collect()),
    })
}
