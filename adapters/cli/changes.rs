//! Shows a plan, for `tg init` and `tg uninstall`.

use serde_json::{Value, json};
use similar::TextDiff;
use tg_base::Machine;
use tg_base::text::printable;

use crate::install::plan::{Change, FileEffect};
use crate::render::output::{say, short_path};
use crate::render::style::{BAD, DIM, GOOD, WARN, paint};

/// One line for each change, and under a dry run its diff.
pub fn show(changes: &[Change], dry_run: bool, machine: &Machine) {
    let width = changes.iter().map(|change| change.target.len()).max().unwrap_or_default();
    for change in changes {
        let (style, done, planned) = match change.effect {
            FileEffect::Create => (GOOD, "created", "would create"),
            FileEffect::Update => (GOOD, "updated", "would update"),
            FileEffect::Remove => (GOOD, "removed", "would remove"),
            FileEffect::Unchanged => (DIM, "unchanged", "unchanged"),
            FileEffect::Keep => (WARN, "kept", "would keep"),
            FileEffect::Fail => (BAD, "left alone", "cannot change"),
        };
        let (verb, room) = if dry_run { (planned, 13) } else { (done, 10) };
        let cause =
            change.cause.as_ref().map(|it| format!(": {}", printable(it))).unwrap_or_default();
        let path = short_path(&change.path, machine);
        say!("{:width$}  {:room$}  {path}{cause}", change.target, paint(style, verb));
        if let Some(copy) = change.copy.as_ref().filter(|_| change.effect != FileEffect::Fail) {
            let (verb, copy) =
                (if dry_run { "would save" } else { "saved" }, short_path(copy, machine));
            let why = "the file as it was, with text that tg did not write";
            say!("{:width$}  {:room$}  {copy}: {why}", change.target, paint(WARN, verb));
        }
        for line in diff(change).lines().filter(|_| dry_run) {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                _ => DIM,
            };
            say!("{}", paint(style, printable(&line.replace('\t', "    "))));
        }
    }
}

pub fn as_json(changes: &[Change], dry_run: bool) -> Value {
    let one = |change: &Change| {
        let Change { target, path, effect, cause, copy, .. } = change;
        let diff = dry_run.then(|| diff(change));
        json!({
            "target": target, "path": path, "effect": effect, "cause": cause, "copy": copy,
            "diff": diff,
        })
    };
    changes.iter().map(one).collect()
}

pub fn all_made(changes: &[Change]) -> bool {
    changes.iter().all(|change| change.effect != FileEffect::Fail)
}

fn diff(change: &Change) -> String {
    let [(old_name, old), (new_name, new)] =
        [&change.before, &change.after].map(|content| match content {
            Some(content) => (change.path.as_str(), content.text.as_str()),
            None => ("/dev/null", ""),
        });
    let diff = TextDiff::from_lines(old, new);
    diff.unified_diff().context_radius(2).header(old_name, new_name).to_string()
}
