//! The report in a terminal.

use tg_base::Machine;
use tg_base::text::{clipped, printable};
use tg_measure::report::{Context, Counts, Decisions, Override, Remedy, Report, Savings};

use super::{
    balance, context_name, context_summary, override_summary, period_length, period_start, warnings,
};
use crate::render::output::{say, short_path};
use crate::render::page::figures::{counted, grouped, rounded};
use crate::render::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

const MAX_RULES: usize = 12;
const LABEL_WIDTH: usize = 34;
const SPARK_WIDTH: u64 = 32;
const SUBJECT_WIDTH: usize = 100;

pub fn show(report: &Report, machine: &Machine) {
    if !report.decisions.rules.is_empty() {
        decisions(&report.decisions);
    }
    if report.sessions > 0 {
        savings(&report.savings);
    }
    if !report.contexts.is_empty() {
        say!("\n{}", paint(HEADING, "Fullest contexts"));
        let names =
            Vec::from_iter(report.contexts.iter().map(|context| printable(&context_name(context))));
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
        for (name, context) in names.iter().zip(&report.contexts) {
            let (name, summary) = (paint(LITERAL, name), context_summary(context));
            say!("  {name:width$}  {}  {summary}", filling(context));
        }
    }
    if !report.overrides.is_empty() {
        say!("\n{}", paint(HEADING, "Overridden most"));
        report.overrides.iter().for_each(|rule| overridden(rule, machine));
    }
}

pub fn warn(report: &Report) {
    warnings(report).iter().for_each(|warning| say!("{}", paint(WARN, printable(warning))));
}

/// The net saving in a phrase that says which way it went.
pub fn net(tokens: i64) -> String {
    match tokens {
        0 => "none avoided on balance".to_owned(),
        net @ 1.. => format!("about {} avoided, net of costs", rounded(net)),
        net => format!("about {} more spent than avoided", rounded(-net)),
    }
}

fn decisions(decisions: &Decisions) {
    let row = |cells: [String; 4]| cells.map(|cell| format!("{cell:>10}")).concat();
    let figures = |counts: Counts| {
        row(counts.each().map(|count| if count == 0 { "·".to_owned() } else { grouped(count) }))
    };
    let names = row(Counts::NAMES.map(str::to_owned));
    say!("\n{:LABEL_WIDTH$}  {}", paint(HEADING, "Decisions"), paint(DIM, names));
    for rule in decisions.rules.iter().take(MAX_RULES) {
        say!("  {:LABEL_WIDTH$}{}", paint(LITERAL, printable(&rule.rule)), figures(rule.counts));
    }
    if decisions.rules.len() > 1 {
        let all = format!("All {}", counted(decisions.rules.len() as u64, "rule"));
        say!("  {all:LABEL_WIDTH$}{}", figures(decisions.all));
    }
    if let [first, .., last] = decisions.periods.as_slice() {
        let totals = Vec::from_iter(decisions.periods.iter().map(|period| period.counts.total()));
        let most = totals.iter().copied().max().unwrap_or_default();
        let [from, to] = [first, last].map(|period| period_start(decisions, period));
        let caption =
            format!("{from} to {to} UTC, at most {most} per {}", period_length(decisions));
        say!("\n  {}\n  {}", sparkline(&totals, most), paint(DIM, caption));
    }
}

fn savings(savings: &Savings) {
    say!("\n{}: {}", paint(HEADING, "Tokens at cache prices, estimated"), net(savings.net));
    let lines = balance(savings).into_iter();
    for (label, tokens) in lines.filter(|(_, tokens)| *tokens != 0) {
        let figure = paint(if tokens < 0 { BAD } else { GOOD }, rounded(tokens));
        say!("  {label:LABEL_WIDTH$}{figure:>10}");
    }
    let (delivered, extra) =
        (rounded(savings.delivered), counted(savings.extra_calls, "extra call"));
    let aside = format!("Results that reached the model came to {delivered}. tg caused {extra}.");
    say!("  {}", paint(DIM, aside));
}

fn filling(context: &Context) -> String {
    let column = |call: u64| (call * SPARK_WIDTH).div_ceil(context.calls.max(1));
    let heights = (1..=SPARK_WIDTH).map(|at| {
        let within = context.points.iter().filter(|point| column(point.call) == at);
        let before = context.points.iter().rfind(|point| column(point.call) < at);
        let highest = within.max_by_key(|point| point.tokens).or(before);
        highest.map_or(0, |point| point.tokens.unsigned_abs())
    });
    let full = context.window.unwrap_or(0).max(context.peak.unsigned_abs());
    sparkline(&Vec::from_iter(heights), full)
}

fn sparkline(values: &[u64], full: u64) -> String {
    let level = |value: &u64| (value * 8).div_ceil(full.max(1)) as usize;
    values.iter().filter_map(|value| "·▁▂▃▄▅▆▇█".chars().nth(level(value))).collect()
}

fn overridden(rule: &Override, machine: &Machine) {
    say!("  {}: {}", paint(LITERAL, printable(&rule.rule)), override_summary(rule));
    if let Some(subject) = &rule.call.subject {
        say!("    {}× {}", rule.call.times, printable(&clipped(subject, SUBJECT_WIDTH)));
    }
    match &rule.remedy {
        Remedy::None { obstacle } => say!("    No exception to offer: {}.", printable(obstacle)),
        Remedy::Exception { command, additions } => {
            for addition in additions {
                say!("    This would quiet it, in {}:", short_path(&addition.file, machine));
                for line in addition.text.trim().lines() {
                    say!("      {}", paint(DIM, printable(line)));
                }
            }
            say!("    To add it: {}", paint(LITERAL, command));
        }
    }
}
