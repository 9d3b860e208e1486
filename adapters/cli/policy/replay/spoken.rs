//! How often each rule would have spoken, for people and for programs.

use std::cmp::Reverse;

use itertools::Itertools;
use serde_json::json;
use tg_author::rehearsal::{Heard, Tally, Voice};
use tg_base::text::{clipped, printable, quoted};
use tg_policy::Decision;

use super::sources::Input;
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{DIM, HEADING, LITERAL, paint};

const SHOWN_CHARS: usize = 100;
const HEADINGS: [&str; 4] = [
    "Would have stopped the agent",
    "Would have changed a call or a result",
    "Would have spoken without stopping it",
    "Only observed",
];

/// The position of a rule's heading.
fn group(voice: &Voice) -> usize {
    match voice.decision {
        _ if voice.observed => 3,
        Decision::Deny | Decision::Ask | Decision::Trip => 0,
        Decision::Rewrite | Decision::Mask | Decision::Trim => 1,
        _ => 2,
    }
}

fn rows(tally: &Tally) -> Vec<(&Voice, &Heard)> {
    tally
        .rules
        .iter()
        .sorted_by_key(|(voice, heard)| (group(voice), Reverse(heard.count)))
        .collect()
}

fn per_thousand(count: u64, tally: &Tally) -> f64 {
    (100_000.0 * count as f64 / tally.calls.max(1) as f64).round() / 100.0
}

pub fn json(tally: &Tally, input: &Input) -> anyhow::Result<()> {
    let rules = rows(tally).into_iter().map(|(voice, heard)| {
        json!({
            "rule": voice.rule,
            "decision": voice.decision,
            "observed": voice.observed,
            "count": heard.count,
            "per_1000_calls": per_thousand(heard.count, tally),
            "sessions": heard.sessions.len(),
            "samples": heard.samples,
            "turn_off": format!("tg policy off {}", quoted(&voice.rule)),
        })
    });
    output::json(&json!({
        "files": input.files,
        "sessions": tally.sessions,
        "calls": tally.calls,
        "stops": tally.stops,
        "stops_per_1000_calls": per_thousand(tally.stops, tally),
        "rules": Vec::from_iter(rules),
        "skipped": input.skipped,
        "warnings": input.warnings,
    }))
}

pub fn text(tally: &Tally, input: &Input) {
    let rows = rows(tally);
    for alike in rows.chunk_by(|one, next| group(one.0) == group(next.0)) {
        let heading = alike.first().and_then(|(voice, _)| HEADINGS.get(group(voice)));
        say!("{}", paint(HEADING, heading.copied().unwrap_or_default()));
        for (voice, heard) in alike {
            say!(
                "  {} ({}): {} in {}, {} per 1,000 calls",
                paint(LITERAL, printable(&voice.rule)),
                voice.decision.word(),
                counted(heard.count, "time"),
                counted(heard.sessions.len(), "session"),
                per_thousand(heard.count, tally)
            );
            for sample in &heard.samples {
                let place = paint(DIM, format!("{}:{}", sample.place.file, sample.place.line));
                say!("    {}  {place}", printable(&clipped(&sample.subject, SHOWN_CHARS)));
            }
        }
        say!();
    }
    say!(
        "Replayed {} in {}: {}, or {} per 1,000 calls. Nothing was run or changed.",
        counted(tally.calls, "call"),
        counted(tally.sessions, "session"),
        counted(tally.stops, "stop"),
        per_thousand(tally.stops, tally)
    );
    input.show();
    if let Some((voice, _)) = rows.first() {
        let rule = printable(&quoted(&voice.rule));
        say!("\n{}", paint(HEADING, "To tune a rule"));
        say!("  See what it tests:      tg policy show {rule}");
        say!("  Let one call through:   tg policy allow --shell 'COMMAND' --reason 'WHY'");
        say!("  Turn it off:            tg policy off {rule}");
    }
}
