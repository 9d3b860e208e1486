//! Lists, limits and marks that nothing refers to, which is how a misspelt tuning shows.

use std::collections::HashSet;

use itertools::Itertools;
use tg_policy::problem::{Code, Mark, reach, suggest};
use tg_policy::written::ListEdit;

use super::{Found, Layered};
use crate::Subject;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Every `$name` and `{name}` in the layers of `subjects`, since a nested policy may be the only
/// user of a list. Reading the text finds them in programs and messages as well as in conditions.
pub(super) fn mentioned(subjects: &[Subject]) -> HashSet<&str> {
    let layers = subjects.iter().flat_map(|subject| &subject.stack.layers);
    let lines = layers.unique_by(|layer| &layer.name).flat_map(|layer| layer.text.lines());
    let code = lines.filter(|line| !line.trim_start().starts_with('#'));
    let starts = code.flat_map(|line| line.split(['$', '{']).skip(1));
    starts.filter_map(|rest| rest.split(|it| !is_in_name(it)).next()).collect()
}

pub(super) fn check(policy: &Layered<'_>, mentioned: &HashSet<&str>, found: &mut Found<'_>) {
    let merged = &policy.merged;
    for (name, mark) in &merged.marks {
        let texts = policy.subject.stack.layers.iter().map(|layer| layer.text.as_str());
        let words = texts.flat_map(|text| text.split(|it| !is_in_name(it) || it == '.'));
        if words.filter(|word| word == name).count() <= mark.0.len() {
            let (message, help) = (
                format!("nothing tests the mark `{name}`"),
                format!("test it in a rule as `marks.{name}`, or take it out"),
            );
            found.warn(mark.origin().problem(Code::Unused, message, help).at(Mark::Key));
        }
    }
    let limits = merged.limits.iter().map(|(name, limit)| ("limit", *name, &limit.origin));
    // The compiler reports an edit of a list that does not exist.
    let lists = merged.lists.iter().filter_map(|(name, list)| {
        let first = list.0.first().filter(|it| matches!(it.value, ListEdit::Replace(_)))?;
        Some(("list", *name, &first.origin))
    });
    // Commands read the built-in ones by name.
    let is_built_in = |name: &str| {
        let mut files = policy.subject.stack.builtin().map(|layer| &layer.file);
        files.any(|file| file.limits.contains_key(name) || file.lists.contains_key(name))
    };
    let (used, unused): (Vec<_>, Vec<_>) = limits.chain(lists).partition(|(_, name, _)| {
        mentioned.contains(name) || !name.chars().all(is_in_name) || is_built_in(name)
    });
    for (reported, (kind, name, origin)) in unused.into_iter().enumerate() {
        let known = used.iter().take(reach(reported)).filter(|it| it.0 == kind).map(|it| it.1);
        let help = suggest(name, known, &format!("refer to it as `${name}`, or take it out"));
        let message = format!("nothing uses the {kind} `{name}`");
        found.warn(origin.problem(Code::Unused, message, help).at(Mark::Key));
    }
}
