//! Which lists and limits a setting depends on.

use std::collections::BTreeSet;

use tg_policy::compile::reference;
use tg_policy::condition::{Condition, Growth};
use tg_policy::merge::{Entry, Merged};
use tg_policy::problem::Origin;
use tg_policy::written::{self, ListEdit, Rule};

/// The names that `condition` itself refers to.
pub(crate) fn in_condition(condition: &written::Condition) -> impl Iterator<Item = &str> {
    Condition::parse(&condition.0, &Origin::default()).uses().into_iter().map(|(name, _)| name)
}

/// The names that a rule's `when` and `unless` depend on.
pub(crate) fn of_rule<'s>(rule: &Entry<'s, Rule>, merged: &Merged<'s>) -> BTreeSet<&'s str> {
    let conditions = [rule.value(|rule| &rule.when), rule.value(|rule| &rule.unless)];
    of(conditions.into_iter().flatten(), merged)
}

/// The names in `conditions`, and every list and limit that those refer to in turn.
pub(crate) fn of<'s>(
    conditions: impl IntoIterator<Item = &'s written::Condition>,
    merged: &Merged<'s>,
) -> BTreeSet<&'s str> {
    let (mut names, mut all) =
        (Vec::from_iter(conditions.into_iter().flat_map(in_condition)), BTreeSet::new());
    while let Some(name) = names.pop() {
        if all.insert(name) {
            names.extend(parts(name, merged).into_iter().map(|(part, _)| part));
        }
    }
    all
}

/// The lists or the limit that `name` is made from, and what their growth does to it.
pub(crate) fn parts<'s>(name: &str, merged: &Merged<'s>) -> Vec<(&'s str, Growth)> {
    let mut texts = Vec::new();
    for edit in merged.lists.get(name).into_iter().flat_map(|list| &list.0) {
        let (added, removed): (&[_], &[_]) = match edit.value {
            ListEdit::Replace(entries) => (entries, &[]),
            ListEdit::Edit(edits) => (&edits.add, &edits.remove),
        };
        texts.extend(added.iter().map(|text| (text.as_str(), Growth::Widens)));
        texts.extend(removed.iter().map(|text| (text.as_str(), Growth::Narrows)));
    }
    let limit = merged.limits.get(name).and_then(|limit| limit.value.0.as_str());
    texts.extend(limit.map(|text| (text, Growth::Widens)));
    texts.into_iter().filter_map(|(text, growth)| Some((reference(text)?, growth))).collect()
}

/// Where each of `names` was last set.
pub(crate) fn settings<'m>(
    names: &'m BTreeSet<&str>,
    merged: &'m Merged<'_>,
) -> impl Iterator<Item = &'m Origin> {
    let limits = names.iter().filter_map(|name| Some(&merged.limits.get(*name)?.origin));
    limits.chain(names.iter().filter_map(|name| Some(&merged.lists.get(*name)?.0.last()?.origin)))
}
