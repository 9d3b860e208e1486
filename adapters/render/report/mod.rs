//! What the guard did, in a terminal or on a page. The words that both use are here.

pub mod page;
pub mod text;

mod charts;

use jiff::Timestamp;
use tg_measure::report::{Avoided, Context, Decisions, Override, Period, Report, Savings, Spent};

use super::page::figures::{counted, rounded};

/// What is missing from the figures.
fn warnings(report: &Report) -> Vec<String> {
    let lines = format!("Lines skipped as damaged or from a newer tg: {}.", report.damaged);
    (report.damaged > 0).then_some(lines).into_iter().chain(report.unreadable.clone()).collect()
}

/// What was avoided and what was spent, by kind. Costs are negative.
fn balance(savings: &Savings) -> [(&'static str, i64); 7] {
    let Avoided { refused_reads, trimmed_results, repeated_reads } = savings.avoided;
    let Spent { refusals, notes, read_backs, extra_requests } = savings.spent;
    [
        ("Reads refused", refused_reads),
        ("Results trimmed", trimmed_results),
        ("Repeats answered with a pointer", repeated_reads),
        ("Refusal messages", -refusals),
        ("Notes to the agent", -notes),
        ("Going back for what was withheld", -read_backs),
        ("Extra requests", -extra_requests.unwrap_or(0)),
    ]
}

/// The length of a period, to follow "per".
fn period_length(decisions: &Decisions) -> String {
    match decisions.period_hours {
        1 => "hour".to_owned(),
        24 => "day".to_owned(),
        hours @ ..24 => format!("{hours} hours"),
        hours => format!("{} days", hours / 24),
    }
}

/// When `period` starts, no more exactly than its length calls for.
fn period_start(decisions: &Decisions, period: &Period) -> String {
    let form = match decisions.period_hours {
        ..24 => "%b %-d %H:%M",
        24 => "%b %-d",
        _ => "%Y-%m-%d",
    };
    let start = period.start.parse::<Timestamp>();
    start.map(|start| start.strftime(form).to_string()).unwrap_or_default()
}

/// Enough of the session's id for `--session`, and of the sub-agent's if it is one.
fn context_name(Context { owner, .. }: &Context) -> String {
    let start = |id: &str| id.chars().take(8).collect::<String>();
    let agent = owner.agent.as_ref().map(|id| format!(" (sub-agent {})", start(id)));
    start(&owner.session) + &agent.unwrap_or_default()
}

/// A context's figures, in a line.
fn context_summary(context: &Context) -> String {
    let kind = if context.measured { "peak" } else { "estimated peak" };
    let window =
        context.window.map(|tokens| format!(" of {}", rounded(tokens))).unwrap_or_default();
    let mut line =
        format!("{kind} {}{window}, {}", rounded(context.peak), counted(context.calls, "call"));
    if !context.compactions.is_empty() {
        line += &format!(", {}", counted(context.compactions.len(), "compaction"));
    }
    line
}

fn override_summary(&Override { overridden, refused, .. }: &Override) -> String {
    if refused < overridden {
        // The log no longer has them all.
        return format!("overridden {}", counted(overridden, "time"));
    }
    format!("{overridden} of {} overridden", counted(refused, "refusal"))
}
