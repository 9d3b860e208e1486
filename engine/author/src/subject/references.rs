//! Which lists and limits a setting depends on.

use std::collections::BTreeSet;

use serde_json::Value;
use tg_policy::compile::reference;
use tg_policy::merge::{Entry, Merged};
use tg_policy::problem::Origin;
use tg_policy::written::{ListEdit, Rule};

/// Adds each `$name` in a condition or a limit to `names`.
pub(crate) fn in_value<'v>(value: &'v Value, names: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => names.extend(reference(text)),
        Value::Array(items) => items.iter().for_each(|item| in_value(item, names)),
        Value::Object(table) => table.values().for_each(|item| in_value(item, names)),
        _ => {}
    }
}

/// The names that a rule's `when` and `unless` depend on.
pub(crate) fn of_rule<'s>(rule: &Entry<'s, Rule>, merged: &Merged<'s>) -> BTreeSet<&'s str> {
    let mut names = Vec::new();
    let conditions = [rule.value(|rule| &rule.when), rule.value(|rule| &rule.unless)];
    conditions.into_iter().flatten().for_each(|condition| in_value(&condition.0, &mut names));
    closure(names, merged)
}

/// `names`, and every list and limit that they refer to in turn.
pub(crate) fn closure<'s>(mut names: Vec<&'s str>, merged: &Merged<'s>) -> BTreeSet<&'s str> {
    let mut all = BTreeSet::new();
    while let Some(name) = names.pop() {
        if !all.insert(name) {
            continue;
        }
        if let Some(limit) = merged.limits.get(name) {
            in_value(&limit.value.0, &mut names);
        }
        for edit in merged.lists.get(name).iter().flat_map(|list| &list.0) {
            let entries: [&[String]; 2] = match edit.value {
                ListEdit::Replace(entries) => [entries, &[]],
                ListEdit::Edit(edits) => [&edits.add, &edits.remove],
            };
            names.extend(entries.into_iter().flatten().filter_map(|entry| reference(entry)));
        }
    }
    all
}

/// Where each of `names` was last set.
pub(crate) fn settings<'m>(
    names: &'m BTreeSet<&str>,
    merged: &'m Merged<'_>,
) -> impl Iterator<Item = &'m Origin> {
    let limits = names.iter().filter_map(|name| Some(&merged.limits.get(*name)?.origin));
    limits.chain(names.iter().filter_map(|name| Some(&merged.lists.get(*name)?.0.last()?.origin)))
}
