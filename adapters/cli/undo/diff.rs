//! `tg undo --diff`. An agent may run it, so it shows no more than the agent could read.

use std::collections::BTreeSet;

use similar::TextDiff;
use tg_base::{paths, text};
use tg_guard::{Guard, Reader};
use tg_snapshot::{Change, Timeline, Version};

/// What `changes` do to the text of files, with secrets masked.
pub fn of(changes: &[Change], timeline: &Timeline, guard: &Guard) -> String {
    let reader = Reader { guard, harness: "", cwd: timeline.root() };
    let is_private = |path: &str| {
        paths::is_absolute(path)
            || timeline.is_ignored(path)
            || !reader.may_quote_copy(&timeline.path(path))
    };
    // A secret file stays one under the name that a call has moved it to.
    let shown = BTreeSet::from_iter(changes.iter().flat_map(blobs));
    let mut private = BTreeSet::new();
    for change in timeline.steps().flat_map(|step| step.changes) {
        if blobs(&change).any(|it| shown.contains(it)) && is_private(&change.path) {
            private.extend(blobs(&change).map(str::to_owned));
        }
    }
    let policy = guard.policy_in(timeline.root());
    let diff = |change: &Change| {
        let Change { path, before, after, .. } = change;
        if is_private(path) || blobs(change).any(|it| private.contains(it)) {
            return format!("{path} is not shown, since it may hold secrets.\n");
        }
        let read = |version| text::decode(&timeline.content(version).ok()?).ok();
        let Some((old, new)) = read(before).zip(read(after)) else {
            return format!("{path} is not shown, since it is not text.\n");
        };
        let name = |side, version: &Version| match version.is_blank() {
            true => "/dev/null".to_owned(),
            false => format!("{side}/{path}"),
        };
        let (old, new) = (policy.mask(&old), policy.mask(&new));
        let diff = TextDiff::from_lines(old.as_str(), new.as_str());
        diff.unified_diff().header(&name("a", before), &name("b", after)).to_string()
    };
    changes.iter().filter(|it| it.is_of_file()).map(diff).collect()
}

fn blobs(change: &Change) -> impl Iterator<Item = &str> {
    change.before.blob().into_iter().chain(change.after.blob())
}
