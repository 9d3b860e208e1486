//! The report as one HTML page.

use maud::{Markup, html};
use tg_base::Machine;
use tg_base::text::{clipped, printable};
use tg_measure::report::{Context, Counts, Decisions, Override, Remedy, Report, Savings};

use super::charts::{self, TONES};
use super::{balance, context_name, context_summary, override_summary, period_length, warnings};
use crate::render::output::short_path;
use crate::render::page::figures::{counted, grouped, rounded};
use crate::render::page::parts::{Tile, bar, block, code, legend, section, tiles};
use crate::render::page::{Page, Tone};

const MAX_RULES: usize = 20;
/// As many as the table beside it has rows.
const MAX_SAVING_RULES: usize = 8;
const SUBJECT_WIDTH: usize = 300;

/// The page for `report`, which covers `scope`. `advice` is for when there is nothing to show.
pub fn of<'p>(report: &Report, scope: &'p str, advice: &str, machine: &Machine) -> Page<'p> {
    let body = html! {
        @for warning in warnings(report) { section.warn { (printable(&warning)) } }
        @if report.is_empty() {
            (section("Nothing to report", advice, html! {}))
        } @else {
            (headlines(report))
        }
        @if !report.decisions.rules.is_empty() { (decisions(&report.decisions)) }
        @if !report.savings.rules.is_empty() { (savings(&report.savings)) }
        @if !report.contexts.is_empty() { (contexts(&report.contexts, machine)) }
        @if !report.overrides.is_empty() { (overrides(&report.overrides, machine)) }
        @if report.sessions > 0 { (method(&report.savings)) }
    };
    Page { title: "What the guard did", subtitle: scope, style: include_str!("page.css"), body }
}

fn tone_of(tokens: i64) -> Tone {
    match tokens {
        ..0 => Tone::Bad,
        0 => Tone::Muted,
        1.. => Tone::Good,
    }
}

fn headlines(report: &Report) -> Markup {
    let (all, net) = (report.decisions.all, report.savings.net);
    let plain = |label, count: u64, detail| Tile {
        label,
        value: grouped(count),
        detail,
        tone: Tone::Plain,
    };
    let sense = if net < 0 { "tg cost more than it saved" } else { "after what tg cost" };
    let (denied, asked) = (grouped(all.denied), grouped(all.asked));
    tiles(&[
        Tile {
            label: "Tokens avoided",
            value: rounded(net),
            detail: format!("Estimated at cache prices: {sense}"),
            tone: tone_of(net),
        },
        plain("Calls stopped", all.refused(), format!("{denied} denied, {asked} asked about")),
        plain("Overridden", report.overridden, "Let through by a user".to_owned()),
        plain(
            "Sessions",
            report.sessions,
            format!("About {} tokens of results", rounded(report.savings.delivered)),
        ),
    ])
}

fn decisions(decisions: &Decisions) -> Markup {
    // A kind that never came up gets no column.
    let kinds = |counts: Counts| {
        let all = TONES.into_iter().zip(Counts::NAMES).zip(counts.each()).zip(decisions.all.each());
        all.filter(|(_, overall)| *overall > 0).map(|((kind, count), _)| (kind, count))
    };
    let cells = |counts| {
        html! { @for (_, count) in kinds(counts) { td.number.muted[count == 0] { (grouped(count)) } } }
    };
    let most = decisions.rules.first().map_or(0, |rule| rule.counts.total());
    let by_rule = html! {
        table {
            thead { tr {
                th { "Rule" } th.wide {}
                @for ((_, name), _) in kinds(decisions.all) { th.number { (name) } }
            } }
            tbody { @for rule in decisions.rules.iter().take(MAX_RULES) { tr {
                td { (code(&rule.rule)) }
                td.wide { (bar(&Vec::from_iter(TONES.into_iter().zip(rule.counts.each())), most)) }
                (cells(rule.counts))
            } } }
            tfoot { tr {
                td { "All " (counted(decisions.rules.len() as u64, "rule")) } td.wide {}
                (cells(decisions.all))
            } }
        }
    };
    let key = legend(&Vec::from_iter(kinds(decisions.all).map(|(kind, _)| kind)));
    let over_time = html! { (charts::over_time(decisions)) (key) };
    html! {
        (section("Decisions over time", &format!("Per {}, in UTC.", period_length(decisions)), over_time))
        (section("Decisions by rule", "", by_rule))
    }
}

fn savings(savings: &Savings) -> Markup {
    let rows = |lines: Vec<(Markup, i64)>| {
        let most = lines.iter().map(|(_, tokens)| tokens.unsigned_abs()).max().unwrap_or(0);
        html! { @for (label, tokens) in lines { tr {
            td { (label) }
            td.wide { (bar(&[(tone_of(tokens), tokens.unsigned_abs())], most)) }
            td.number { (rounded(tokens)) }
        } } }
    };
    let kinds = balance(savings).into_iter();
    let balance = html! {
        table.balance {
            tbody { (rows(kinds.map(|(label, tokens)| (html! { (label) }, tokens)).collect())) }
            tfoot { tr {
                td { "Net" } td.wide {} td.number.(tone_of(savings.net)) { (rounded(savings.net)) }
            } }
        }
    };
    let rules = savings.ranked().into_iter().take(MAX_SAVING_RULES);
    let by_rule = html! {
        table.balance { tbody { (rows(rules.map(|(rule, net)| (code(rule), net)).collect())) } }
    };
    html! {
        div.columns {
            (section("Tokens avoided and spent", "Estimates. Costs are negative.", balance))
            (section("Tokens by rule", "Estimates, before what the agent went back for.", by_rule))
        }
    }
}

fn contexts(contexts: &[Context], machine: &Machine) -> Markup {
    let any = |has: fn(&Context) -> bool, entry| contexts.iter().any(has).then_some(entry);
    let key = [
        Some((Tone::Accent, "in the context")),
        Some((Tone::Muted, "without tg, estimated")),
        any(|context| context.window.is_some(), (Tone::Bad, "the model's window")),
        any(|context| !context.compactions.is_empty(), (Tone::Other, "compacted or cleared")),
    ];
    let body = html! {
        div.columns {
            @for context in contexts {
                figure {
                    h3 { (code(&context_name(context))) " " (short_path(&context.owner.project, machine)) }
                    figcaption.dim {
                        (printable(&context.owner.harness)) ", "
                        (context.started.split('T').next().unwrap_or_default()) ": "
                        (context_summary(context))
                    }
                    (charts::filling(context))
                }
            }
        }
        (legend(&Vec::from_iter(key.into_iter().flatten())))
    };
    section("How the context filled", "The fullest sessions, in tokens, call by call.", body)
}

fn overrides(overrides: &[Override], machine: &Machine) -> Markup {
    let body = html! {
        @for rule in overrides {
            article {
                h3 { (code(&rule.rule)) " " span.dim { (override_summary(rule)) } }
                @if let Some(subject) = &rule.call.subject {
                    p { span.dim { (rule.call.times) "× " } (code(&clipped(subject, SUBJECT_WIDTH))) }
                }
                @match &rule.remedy {
                    Remedy::None { obstacle } => {
                        p.dim { "No exception to offer: " (printable(obstacle)) "." }
                    }
                    Remedy::Exception { command, additions } => {
                        @for addition in additions {
                            @let file = short_path(&addition.file, machine);
                            (block(&format!("# {file}\n{}", addition.text.trim())))
                        }
                        p { span.dim { "To add it: " } (code(command)) }
                    }
                }
            }
        }
    };
    let lead = "Each with the narrowest exception for the call that was let through most often.";
    section("Rules that people override", lead, body)
}

fn method(savings: &Savings) -> Markup {
    let body = html! {
        p.dim {
            "Tokens are estimated from text, and weighed as a bill weighs them: once as a cache "
            "write, and as a cache read in each later request. The unit is one input token that is "
            "not cached. A read that is refused twice counts once, and not at all if a user lets it "
            "through. Whatever the agent then reads of a refused or trimmed file is a cost. So is "
            "sending the context again for the "
            (counted(savings.extra_calls, "extra call")) " that tg caused."
        }
    };
    section("How tokens are counted", "", body)
}
