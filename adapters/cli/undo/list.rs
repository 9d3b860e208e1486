//! `tg undo --list`.

use serde_json::{Value, json};
use tg_base::Machine;
use tg_base::text::{clipped, printable};
use tg_snapshot::{Area, Change, Step, Version, Wish};

use super::Arguments;
use super::report::name_of;
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, LITERAL, paint};

const MAX_STEPS: usize = 30;
const MAX_CHANGES: usize = 8;

pub fn show(
    mut steps: Vec<Step>,
    wish: &Wish,
    arguments: &Arguments,
    machine: &Machine,
) -> anyhow::Result<()> {
    for step in &mut steps {
        step.changes.retain(|it| it.before != it.after && wish.covers(it));
    }
    steps.retain(|step| !step.changes.is_empty());
    if arguments.json {
        return output::json(&steps.iter().map(as_json).collect::<Vec<_>>());
    }
    if steps.is_empty() {
        say!("No call has changed anything here yet.");
    }
    let most = if arguments.id.is_some() { usize::MAX } else { MAX_CHANGES };
    for Step { number, time, label, changes, .. } in steps.iter().take(MAX_STEPS) {
        let label = printable(&clipped(label, 72));
        say!("{:>4}  {:11}  {label}", paint(LITERAL, number), paint(DIM, ago(*time)));
        for change in changes.iter().take(most) {
            let doubt = if !change.author.is_call() { " (perhaps by someone else)" } else { "" };
            let name = printable(&short_path(&name_of(change), machine));
            say!("        {:8}  {name}{}", verb(change), paint(DIM, doubt));
        }
        if changes.len() > most {
            say!("        and {} more: see `tg undo {number} --list`", changes.len() - most);
        }
    }
    if steps.len() > MAX_STEPS {
        say!("{} earlier steps are not shown. Add `-- PATH` or `--json`.", steps.len() - MAX_STEPS);
    }
    Ok(())
}

fn verb(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        _ if change.area == Area::Index => "changed",
        (Version::Missing, _) => "created",
        (_, Version::Missing) => "deleted",
        _ => "changed",
    }
}

fn ago(time: i64) -> String {
    match (jiff::Timestamp::now().as_millisecond() - time) / 60_000 {
        ..1 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

fn as_json(step: &Step) -> Value {
    let change = |it: &Change| json!({ "area": it.area, "path": it.path, "change": verb(it), "author": it.author });
    json!({
        "id": step.number.to_string(),
        "time": jiff::Timestamp::from_millisecond(step.time).unwrap_or_default().to_string(),
        "session": step.session.file_name(),
        "label": step.label,
        "is_undo": step.is_undo,
        "changes": step.changes.iter().map(change).collect::<Vec<_>>(),
    })
}
