//! The values of limits and lists, which tests refer to as `$name`.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::merge::{Merged, Setting};
use crate::problem::{Code, Mark, Origin, Problem, reach, suggest};
use crate::written::ListEdit;

/// What references may copy in all, since lists that refer to lists can double at every step.
const MAX_COPIED_BYTES: usize = 64 << 20;
const MAX_REFERENCE_DEPTH: usize = 32;
const UNITS: [(&str, f64); 10] = [
    ("", 1.0),
    ("b", 1.0),
    ("k", 1e3),
    ("kb", 1e3),
    ("m", 1e6),
    ("mb", 1e6),
    ("gb", 1e9),
    ("kib", 1024.0),
    ("mib", 1024.0 * 1024.0),
    ("gib", 1024.0 * 1024.0 * 1024.0),
];

/// A list's entries, each with the place where it was added.
pub type List = Rc<[Setting<String>]>;

/// A merged policy's limits and lists, worked out. One with a mistake has no value.
#[derive(Debug, Default)]
pub struct Names<'s> {
    limits: HashMap<&'s str, Option<f64>>,
    lists: HashMap<&'s str, Option<List>>,
    names: Vec<&'s str>,
    searches: Cell<usize>,
    copied_bytes: usize,
}

/// The name in `$name`. `$$` starts text with a dollar.
pub fn reference(text: &str) -> Option<&str> {
    text.strip_prefix('$').filter(|name| !name.is_empty() && !name.starts_with(['$', '{']))
}

impl<'s> Names<'s> {
    /// Works out every limit and list of `merged`.
    pub fn new(merged: &Merged<'s>, problems: &mut Vec<Problem>) -> Self {
        let mut names = Self {
            names: merged.limits.keys().chain(merged.lists.keys()).copied().collect(),
            ..Self::default()
        };
        for name in merged.limits.keys() {
            names.resolve_limit(name, merged, problems);
        }
        for name in merged.lists.keys() {
            names.resolve(name, merged, &mut Vec::new(), problems);
        }
        names
    }

    /// The limit `name`.
    pub fn limit(&self, name: &str) -> Option<f64> {
        self.limits.get(name).copied().flatten()
    }

    /// The list `name`.
    pub fn list(&self, name: &str) -> Option<&List> {
        self.lists.get(name)?.as_ref()
    }

    /// The texts in the list `name`.
    pub fn entries(&self, name: &str) -> Option<Vec<&str>> {
        Some(self.list(name)?.iter().map(|entry| entry.value.as_str()).collect())
    }

    /// The names that a slip may have been meant for.
    pub(crate) fn all(&self) -> impl Iterator<Item = &'s str> {
        self.names.iter().copied().take(reach(self.searches.replace(self.searches.get() + 1)))
    }

    /// A number, a size with a unit, or a limit.
    pub fn number(&self, value: &Value, at: &Origin) -> Result<f64, Problem> {
        if let Some(name) = value.as_str().and_then(reference) {
            return self.limit(name).ok_or_else(|| self.missing("limit", name, at));
        }
        let number = value.as_f64().or_else(|| quantity(value.as_str()?));
        number.filter(|number| *number >= 0.0).ok_or_else(|| {
            let help =
                "write a number such as 400, a size such as \"80 KiB\", or \"$name\" for a limit";
            at.problem(Code::WrongType, format!("expected a number, found `{value}`"), help)
        })
    }

    /// Why `$name` cannot be used as a `kind`.
    pub(crate) fn missing(&self, kind: &str, name: &str, at: &Origin) -> Problem {
        let of_kind = if kind == "list" {
            self.lists.contains_key(name)
        } else {
            self.limits.contains_key(name)
        };
        let (message, help) = if of_kind {
            (format!("the {kind} `{name}` has a mistake"), format!("mend it under `{kind}s`"))
        } else if self.limits.contains_key(name) || self.lists.contains_key(name) {
            (
                format!("`{name}` is not a {kind}"),
                "numbers are compared with limits, and text with lists".to_owned(),
            )
        } else {
            let otherwise =
                format!("define it under `{kind}s`, or write `$${name}` for a dollar sign");
            (format!("there is no {kind} `{name}`"), suggest(name, self.all(), &otherwise))
        };
        at.problem(Code::UnknownName, message, help)
    }

    /// Works out the limit `name` after those that it follows. Those in a cycle have no value.
    fn resolve_limit(&mut self, name: &str, merged: &Merged<'s>, problems: &mut Vec<Problem>) {
        let (mut chain, mut next) = (Vec::new(), Some(name));
        while let Some((&name, limit)) = next.and_then(|name| merged.limits.get_key_value(name))
            && !self.limits.contains_key(name)
        {
            self.limits.insert(name, None);
            chain.push((name, limit));
            next = limit.value.0.as_str().and_then(reference);
        }
        for (name, limit) in chain.into_iter().rev() {
            let value = self.number(&limit.value.0, &limit.origin);
            self.limits.insert(name, value.map_err(|problem| problems.push(problem)).ok());
        }
    }

    fn resolve(
        &mut self,
        name: &'s str,
        merged: &Merged<'s>,
        open: &mut Vec<&'s str>,
        problems: &mut Vec<Problem>,
    ) -> Option<List> {
        if let Some(list) = self.lists.get(name) {
            return list.clone();
        }
        let edits = merged.lists.get(name)?;
        open.push(name);
        let mut entries: Vec<Setting<String>> = Vec::new();
        for (position, edit) in edits.0.iter().enumerate() {
            let mut expand = |texts, at| self.expand(texts, &at, merged, open, problems);
            match edit.value {
                ListEdit::Replace(texts) => entries = expand(texts, edit.origin.clone()),
                ListEdit::Edit(edits) => {
                    entries.extend(expand(&edits.add, edit.origin.child("add")));
                    let removed = expand(&edits.remove, edit.origin.child("remove"));
                    let removed: HashSet<_> = removed.iter().map(|it| &it.value).collect();
                    entries.retain(|entry| !removed.contains(&entry.value));
                    if position == 0 {
                        let others = merged.lists.keys().copied().filter(|other| *other != name);
                        let others = others.take(reach(problems.len()));
                        let help = suggest(name, others, "define it as an array");
                        let message = format!("there is no list `{name}` to edit");
                        let problem = edit.origin.problem(Code::UnknownName, message, help);
                        problems.push(problem.at(Mark::Key));
                    }
                }
            }
        }
        open.pop();
        self.lists.entry(name).or_insert(Some(entries.into())).clone()
    }

    fn expand(
        &mut self,
        texts: &'s [String],
        at: &Origin,
        merged: &Merged<'s>,
        open: &mut Vec<&'s str>,
        problems: &mut Vec<Problem>,
    ) -> Vec<Setting<String>> {
        let mut entries = Vec::new();
        for (origin, text) in texts.iter().enumerate().map(|(index, text)| (at.child(index), text))
        {
            let Some(name) = reference(text) else {
                entries.push(Setting { value: text.replace("$$", "$"), origin });
                continue;
            };
            if open.contains(&name) || open.len() > MAX_REFERENCE_DEPTH {
                let help = "use `{ add = […] }` to extend a list";
                let message = format!("the list `{name}` includes itself");
                problems.push(origin.problem(Code::BadValue, message, help));
                continue;
            }
            match self.resolve(name, merged, open, problems) {
                Some(list) if self.copied_bytes <= MAX_COPIED_BYTES => {
                    let bytes = |it: &Setting<String>| {
                        size_of_val(it) + it.value.len() + it.origin.key.len()
                    };
                    self.copied_bytes += list.iter().map(bytes).sum::<usize>();
                    entries.extend(list.iter().cloned())
                }
                Some(_) => {
                    let message = format!(
                        "lists include more than {} MiB of each other",
                        MAX_COPIED_BYTES >> 20
                    );
                    let help = "include each list once";
                    problems.push(origin.problem(Code::TooLarge, message, help));
                    return Vec::new();
                }
                None => problems.push(self.missing("list", name, &origin)),
            }
        }
        entries
    }
}

/// The number that text such as `400` or `80 KiB` stands for.
pub fn quantity(text: &str) -> Option<f64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, factor) = UNITS.iter().find(|(unit, _)| text.strip_prefix(number) == Some(unit))?;
    Some(number.trim().parse::<f64>().ok()? * factor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stack;
    use tg_base::Machine;

    #[test]
    fn limits_follow_each_other_in_any_order_but_not_in_a_circle() {
        let text = "limits = { a = '$b', b = '$c', c = 7, x = '$y', y = '$x' }";
        let stack = Stack::load(&[("policy.toml", text)], &Machine::default(), &[]);
        let mut problems = Vec::new();
        let names = Names::new(&Merged::new(&stack, &stack.order()), &mut problems);
        assert_eq!((names.limit("a"), names.limit("x"), problems.len()), (Some(7.0), None, 2));
    }
}
