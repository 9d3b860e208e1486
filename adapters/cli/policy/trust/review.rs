//! What trusting a directory's policy would let it change, in words.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use tg_policy::compile::{Names, reference};
use tg_policy::merge::{Entry, Merged};
use tg_policy::written::{Condition, Exception, Rule};
use tg_policy::{Decision, Mode, Stack};

/// How many entries of a list's change are named.
const SHOWN: usize = 5;

/// One change, and every rule that it touches.
#[derive(Serialize)]
pub struct Change {
    pub how: String,
    pub rules: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Review {
    /// Changes to safety rules. Whether one only tightens cannot be told, so all are listed.
    pub weakens: Vec<Change>,
    /// Rules that would skip the harness's prompt.
    pub approves: Vec<Change>,
    /// Commands that git's hooks would run.
    pub runs: Vec<Change>,
    /// The programs and secrets that are described.
    pub describes: Vec<String>,
}

struct Side<'s> {
    merged: Merged<'s>,
    names: Names<'s>,
}

impl<'s> Side<'s> {
    fn new(stack: &'s Stack, order: &[usize]) -> Self {
        let merged = Merged::new(stack, order);
        Self { names: Names::new(&merged, &mut Vec::new()), merged }
    }

    fn mode(&self, rule: &Entry<'s, Rule>) -> Mode {
        self.merged.mode_of(rule).map_or(Mode::Block, |mode| mode.value)
    }

    fn exceptions(&self, id: &str, rule: &Entry<'s, Rule>) -> Vec<&'s Exception> {
        let pack = rule.value(|rule| &rule.pack);
        let all = self.merged.exceptions.iter().map(|exception| exception.value);
        all.filter(|exception| {
            exception.rule.iter().any(|name| self.merged.rule_id(name) == Some(id))
                || pack.is_some_and(|pack| exception.pack.contains(pack))
        })
        .collect()
    }

    fn list(&self, name: &str) -> BTreeSet<&str> {
        self.names
            .list(name)
            .into_iter()
            .flat_map(|list| list.iter())
            .map(|it| it.value.as_str())
            .collect()
    }
}

impl Review {
    /// Puts each of the compiled policy's `waiting` in words.
    pub fn new(stack: &Stack, waiting: &[String]) -> Self {
        let (now, then) =
            (Side::new(stack, &stack.trusted_order()), Side::new(stack, &stack.order()));
        let mut review = Self::default();
        for id in waiting {
            match (now.merged.rules.get(id.as_str()), then.merged.rules.get(id.as_str())) {
                (None, None) => review.describes.push(id.clone()),
                (_, Some(new)) if is_approval(new) => add(&mut review.approves, summary(new), id),
                (_, Some(new)) if let Some(command) = command(new) => {
                    add(&mut review.runs, command.to_string(), id);
                }
                (Some(old), Some(new)) => {
                    for how in differences(id, (old, &now), (new, &then)) {
                        add(&mut review.weakens, how, id);
                    }
                }
                _ => add(&mut review.weakens, "is left out by `root`".to_owned(), id),
            }
        }
        let [old, new] = [&now, &then]
            .map(|side| side.merged.on_error.as_ref().map(|it| it.value).unwrap_or_default());
        if new > old {
            review
                .weakens
                .push(Change { how: format!("on_error {old} -> {new}"), rules: Vec::new() });
        }
        review
    }

    pub fn is_empty(&self) -> bool {
        [&self.weakens, &self.approves, &self.runs].iter().all(|changes| changes.is_empty())
            && self.describes.is_empty()
    }
}

fn add(changes: &mut Vec<Change>, how: String, id: &str) {
    match changes.iter_mut().find(|change| change.how == how) {
        Some(change) => change.rules.push(id.to_owned()),
        None => changes.push(Change { how, rules: vec![id.to_owned()] }),
    }
}

fn command<'s>(rule: &Entry<'s, Rule>) -> Option<&'s str> {
    rule.value(|rule| &rule.with)?.command()
}

fn is_approval(rule: &Entry<'_, Rule>) -> bool {
    let allows = Some(Decision::Allow);
    rule.0.first().is_some_and(|definition| definition.value.decision == allows)
        && rule.value(|rule| &rule.decision).copied() == allows
}

fn summary(rule: &Entry<'_, Rule>) -> String {
    let on = rule.value(|rule| &rule.on).into_iter().flat_map(|on| on.iter()).map(|on| on.word());
    let guard = guard(rule.value(|rule| &rule.when), rule.value(|rule| &rule.unless));
    format!("{} {guard}", on.collect::<Vec<_>>().join(", "))
}

fn guard(when: Option<&Condition>, unless: Option<&Condition>) -> String {
    let when = when.map_or_else(|| "always".to_owned(), |when| format!("when {}", when.0));
    unless.map_or(when.clone(), |unless| format!("{when} unless {}", unless.0))
}

type Version<'v, 's> = (&'v Entry<'s, Rule>, &'v Side<'s>);

fn differences<'s>(
    id: &str,
    (old, now): Version<'_, 's>,
    (new, then): Version<'_, 's>,
) -> Vec<String> {
    if then.mode(new) == Mode::Off {
        return vec!["turned off".to_owned()];
    }
    let fields = |(rule, side): Version<'_, 's>| {
        let word = |word: Option<&'static str>| word.unwrap_or("unset").to_owned();
        [
            ("mode", side.mode(rule).to_string()),
            ("decision", word(rule.value(|rule| &rule.decision).map(|it| it.word()))),
            ("class", side.merged.class_of(rule).to_string()),
            ("on_unknown", word(rule.value(|rule| &rule.on_unknown).map(|it| it.word()))),
            ("once", word(rule.value(|rule| &rule.once).map(|it| it.word()))),
        ]
    };
    let pairs =
        fields((old, now)).into_iter().zip(fields((new, then))).filter(|(old, new)| old != new);
    let mut hows: Vec<_> =
        pairs.map(|((key, old), (_, new))| format!("{key} {old} -> {new}")).collect();
    hows.extend(
        Some(summary(new)).filter(|it| *it != summary(old)).map(|it| format!("now judges {it}")),
    );

    let (known, exceptions) = (now.exceptions(id, old), then.exceptions(id, new));
    for exception in
        exceptions.iter().filter(|it| !known.iter().any(|old| std::ptr::eq(*old, **it)))
    {
        let reason =
            exception.reason.iter().map(|reason| format!(" ({reason})")).collect::<String>();
        hows.push(format!(
            "lifted {}{reason}",
            guard(exception.when.as_ref(), exception.unless.as_ref())
        ));
    }
    let guards = exceptions.iter().flat_map(|it| [it.when.as_ref(), it.unless.as_ref()]);
    let guards = guards.chain([new.value(|rule| &rule.when), new.value(|rule| &rule.unless)]);
    let names: BTreeSet<_> =
        guards.flatten().flat_map(|condition| references(&condition.0)).collect();
    hows.extend(names.into_iter().filter_map(|name| name_change(name, now, then)));
    if hows.is_empty() {
        hows.push("its parameters change, or where its paths start".to_owned());
    }
    hows
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => reference(text).into_iter().collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(table) => table.values().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

fn name_change(name: &str, now: &Side<'_>, then: &Side<'_>) -> Option<String> {
    if let Some((old, new)) = now.names.limit(name).zip(then.names.limit(name)) {
        return old.total_cmp(&new).is_ne().then(|| format!("limit {name} {old} -> {new}"));
    }
    let (old, new) = (now.list(name), then.list(name));
    let sides = [("gains", &new - &old), ("loses", &old - &new)];
    let sides = sides.iter().filter(|(_, entries)| !entries.is_empty()).map(|(verb, entries)| {
        let shown = entries.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
        let more =
            entries.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
        format!("{verb} {shown}{}", more.unwrap_or_default())
    });
    (old != new).then(|| format!("list {name} {}", sides.collect::<Vec<_>>().join("; ")))
}
