//! Rules that name a command to run, which count only as trusted layers alone give them.
//!
//! An untrusted file could start a command without writing one, by changing a rule's mode, its
//! condition or a list. So such a rule is left out of every view that has an untrusted layer.

use crate::layers::{Layer, Stack};
use crate::merge::Merged;

/// The rules of `merged` that name a command, each with its command.
pub(super) fn commands<'s>(merged: &Merged<'s>) -> Vec<(&'s str, &'s str)> {
    let all = merged.rules.iter();
    all.filter_map(|(id, rule)| Some((*id, rule.value(|rule| &rule.with)?.command()?))).collect()
}

/// The rules that the layers `order` may not give.
pub(super) fn withheld<'s>(stack: &Stack, order: &[usize], merged: &Merged<'s>) -> Vec<&'s str> {
    let trusted = stack.expand(stack.tops_where(Layer::may_loosen_safety));
    if order.iter().all(|layer| trusted.contains(layer)) {
        return Vec::new();
    }
    commands(merged).into_iter().map(|(id, _)| id).collect()
}
