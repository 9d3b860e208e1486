//! What the breaker's answers say, in plain text that the CLI and the MCP tools share.

use itertools::Itertools;
use tg_base::text::printable;
use tg_breaker::{Checkpoint, Circuit, Compaction, DeadEnd, Edited, Ran, Reset, Rollback, Status};
use tg_judge::Finding;

pub const NO_HISTORY: &str = "No rounds recorded.";

pub fn status(status: &Status) -> String {
    let (state, risk) = (status.status.name(), status.assessment.level.word());
    let mut lines = vec![format!("Circuit {state}, risk {risk}.")];
    lines.extend(status.reasons.iter().map(|reason| format!("Opened: {reason}")));
    lines.extend(status.cooldown_seconds.map(|left| {
        format!("Edits are refused for {left} s more, or until a pass or `tg breaker reset`.")
    }));
    lines.extend(status.failing_command.as_ref().map(|command| format!("Failing: {command}")));
    let mut list = |title: &str, items: &[String], separator: &str| {
        lines.extend(
            (!items.is_empty()).then(|| format!("{title}: {}", printable(&items.join(separator)))),
        );
    };
    list("Signs", &status.assessment.reasons, "; ");
    let (shown, more) = status.touched_files.split_at(status.touched_files.len().min(20));
    let more = (!more.is_empty()).then(|| format!("and {} more", more.len()));
    list("Changed by the agent", &shown.iter().cloned().chain(more).collect::<Vec<_>>(), ", ");
    lines.push(match &status.last_checkpoint {
        Some(last) => checkpoint(last),
        None if status.git_available => "No checkpoint yet.".to_owned(),
        None => {
            "This is not a git repository: the breaker blocks, but cannot roll back.".to_owned()
        }
    });
    lines.extend(status.latest_dead_end.as_ref().map(|id| format!("Latest dead end: {id}")));
    lines.extend(status.config_warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n")
}

pub fn checkpoint(checkpoint: &Checkpoint) -> String {
    let Checkpoint { id, label, created_at, partial, .. } = checkpoint;
    let gaps =
        if *partial { " Some files are left out, for their size or for lack of time." } else { "" };
    format!("Checkpoint {id}: {label} ({created_at}).{gaps}")
}

pub fn checkpoints(all: &[Checkpoint]) -> String {
    let mut lines = all
        .iter()
        .map(|Checkpoint { id, created_at, label, .. }| format!("{id:<20} {created_at}  {label}"));
    if all.is_empty() { "No checkpoint yet.".to_owned() } else { lines.join("\n") }
}

pub fn reset(reset: &Reset) -> String {
    let hypothesis = reset.hypothesis.as_ref().map(|text| format!("\nHypothesis: {text}"));
    let (from, to) = (reset.from.name(), reset.to.name());
    format!("Circuit reset: {from} -> {to}.{}", hypothesis.unwrap_or_default())
}

pub fn rollback(rollback: &Rollback) -> String {
    let Rollback { checkpoint, restored, deleted, skipped, backup } = rollback;
    let mut lines = vec![match backup {
        Some(_) => format!("Rolled back to {checkpoint}."),
        None if skipped.is_empty() => format!("The agent has changed nothing since {checkpoint}."),
        None => format!("Nothing was rolled back to {checkpoint}."),
    }];
    lines.extend(restored.iter().map(|file| format!("  restored  {}", printable(file))));
    lines.extend(deleted.iter().map(|file| format!("  deleted   {}", printable(file))));
    lines.extend(
        skipped.iter().map(|it| format!("  skipped   {}: {}", printable(&it.file), it.reason)),
    );
    lines.extend(backup.as_ref().map(|id| format!("`tg breaker rollback {id}` undoes this.")));
    lines.join("\n")
}

pub fn edited(edited: &Edited) -> String {
    let mut edits = edited.edits.iter().map(|edit| {
        format!("Recorded {} (+{}/-{}).", printable(&edit.file), edit.added, edit.removed)
    });
    let recorded = if edited.edits.is_empty() { "Recorded no change." } else { &edits.join(" ") };
    match &edited.dead_end {
        Some(dead_end) => {
            format!("{recorded} Circuit TRIPPED.\n\n{}", dead_end.markdown().trim_end())
        }
        None => format!("{recorded} Risk {}.{}", edited.risk.word(), notes(&edited.notes)),
    }
}

fn notes(notes: &[Finding]) -> String {
    notes.iter().map(|note| format!("\n{}", note.message())).collect()
}

/// One line on how a run ended and what the breaker makes of it.
pub fn outcome(ran: &Ran) -> String {
    let circuit = match ran.circuit {
        Circuit::Closed if ran.closed => " Circuit CLOSED again.".to_owned(),
        Circuit::Closed => String::new(),
        Circuit::Open => " CIRCUIT OPEN: edits are refused.".to_owned(),
        half_open => format!(" Circuit {}.", half_open.name()),
    };
    if ran.passed {
        let checkpoint = match (&ran.checkpoint, &ran.checkpoint_fault) {
            (Some(taken), _) => format!(" Checkpoint {}.", taken.id),
            (None, Some(fault)) => format!(" No checkpoint: {}.", printable(fault)),
            (None, None) => String::new(),
        };
        return format!("Run passed ({}).{checkpoint}{circuit}", ran.id);
    }
    let fingerprint = ran.fingerprint.as_deref().and_then(|it| it.get(..12)).unwrap_or("none");
    let progress = if ran.progress { " (progress)" } else { "" };
    let (streak, risk) = (ran.streak, ran.risk.word());
    format!(
        "Run failed: streak {streak}{progress}, risk {risk}, fingerprint {fingerprint}.{circuit}"
    )
}

/// A run's distilled log, its outcome, and any warning or dead end.
pub fn ran(ran: &Ran) -> String {
    let dead_end = ran.dead_end.as_ref().map(|end| format!("\n{}", end.markdown().trim_end()));
    let outcome = outcome(ran) + &notes(&ran.notes);
    ran.distilled.iter().chain([&outcome]).chain(&dead_end).join("\n")
}

pub fn dead_ends(dead_ends: &[DeadEnd]) -> String {
    if dead_ends.is_empty() {
        return "No dead ends recorded.".to_owned();
    }
    dead_ends.iter().map(DeadEnd::markdown).join("\n").trim_end().to_owned()
}

pub fn compaction(compaction: &Compaction) -> String {
    let Compaction { text, tokens_before: before, tokens_after: after } = compaction;
    let freed = before.saturating_sub(*after);
    let Some(share) = (freed * 100).checked_div(*before) else { return NO_HISTORY.to_owned() };
    format!("{text}\n[{before} → {after} tokens: {freed} freed, {share}%]")
}
