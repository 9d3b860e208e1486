//! An explanation for people: the verdict first, then each step that led to it.

use anstyle::Style;
use serde_json::Value;
use tg_author::Setup;
use tg_base::text::printable;
use tg_judge::Finding;
use tg_judge::trace::{ActionTrace, RuleResult, RuleTrace, TestTrace, Trace};
use tg_policy::compiled::{Hold, LayerInfo};
use tg_policy::layers::Tier;
use tg_policy::{Decision, Fact, Mode, On};

use super::super::setup::short_place;
use super::Explanation;
use crate::protocol::Envelope;
use crate::render::output::{self, clip, say, short_path};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

const MAX_ACTIONS: usize = 30;
const MAX_RULES: usize = 12;
const MAX_NEAR_MISSES: usize = 3;
/// The widest that a command, a test or a value is shown.
const SUBJECT_WIDTH: usize = 84;
const TEST_WIDTH: usize = 52;
const VALUE_WIDTH: usize = 40;

/// Whether a rule has a say in the verdict, or would have outside `observe` mode.
pub(super) fn is_match(rule: &RuleTrace) -> bool {
    let speaks = rule.outcome == RuleResult::Undecided && rule.finding.is_some();
    (rule.outcome == RuleResult::Matched || speaks) && rule.mode != Mode::Off
}

/// Whether a rule's `when` held, and its mode, its `unless` or an exception kept it quiet.
pub(super) fn is_set_aside(rule: &RuleTrace) -> bool {
    match rule.outcome {
        // A rule that is off as it was shipped is nobody's doing, and would be listed on every call.
        RuleResult::Matched => {
            let is_own = |place: &String| !place.starts_with("builtin:");
            let is_chosen = is_own(&rule.origin) || rule.tuned.iter().any(is_own);
            rule.mode == Mode::Off && rule.decision != Decision::Allow && is_chosen
        }
        RuleResult::Lifted | RuleResult::Answered | RuleResult::Exempt => rule.mode != Mode::Off,
        RuleResult::Undecided | RuleResult::NearMiss => false,
    }
}

/// Whether one failing or undecided test keeps a rule in force from matching.
pub(super) fn is_near_miss(rule: &RuleTrace) -> bool {
    matches!(rule.outcome, RuleResult::NearMiss | RuleResult::Undecided)
        && rule.mode != Mode::Off
        && !is_match(rule)
}

/// A rule, and the index of the action that it judged.
type Judged<'t> = (usize, &'t RuleTrace);

pub(super) fn select(trace: &Trace, keep: fn(&RuleTrace) -> bool) -> Vec<Judged<'_>> {
    let actions = trace.actions.iter().enumerate();
    let all =
        actions.flat_map(|(index, action)| action.rules.iter().map(move |rule| (index, rule)));
    all.filter(|(_, rule)| keep(rule)).collect()
}

pub(super) fn print(Explanation { call, trace, fault, envelope }: &Explanation, setup: Setup<'_>) {
    verdict(trace);
    trace.verdict.warnings.iter().chain(fault).for_each(output::warning);
    heading("Understood as", &format!("in {}", short_path(&call.cwd, setup.machine)));
    actions(trace, &call.cwd, setup);
    let select = |keep| select(trace, keep);
    let (mut matched, set_aside) = (select(is_match), select(is_set_aside));
    matched.sort_by_key(|(_, rule)| (rule.mode == Mode::Observe, decision_of(rule), rule.class));
    let near = nearest(select(is_near_miss), &[matched.as_slice(), &set_aside].concat());
    for (title, rules) in [("Matched", matched), ("Set aside", set_aside), ("Nearly matched", near)]
    {
        if !rules.is_empty() {
            heading(title, "");
            rules.iter().take(MAX_RULES).for_each(|it| rule(*it, trace.actions.len() > 1, setup));
            more(rules.len().saturating_sub(MAX_RULES));
        }
    }
    heading("Layers", "");
    layers(&trace.layers, &trace.waiting, setup);
    if let Some(envelope) = envelope {
        answer(envelope, &call.harness);
    }
}

/// Starts a section.
pub fn heading(title: &str, detail: &str) {
    let gap = if detail.is_empty() { "" } else { "  " };
    say!("\n{}{gap}{}", paint(HEADING, title), paint(DIM, detail));
}

fn more(count: usize) {
    if count > 0 {
        say!("  {}", paint(DIM, format!("and {count} more, which `--json` lists")));
    }
}

fn style_of(decision: Decision) -> Style {
    match decision {
        Decision::Deny => BAD,
        Decision::Allow => GOOD,
        _ => WARN,
    }
}

pub(super) fn decision_of(rule: &RuleTrace) -> Decision {
    rule.finding.as_ref().map_or(rule.decision, |finding| finding.decision)
}

fn verdict(trace: &Trace) {
    let speak = |finding: &Finding| {
        let word = paint(style_of(finding.decision).bold(), finding.decision);
        say!("{word:5}  {}", paint(LITERAL, printable(&finding.rule)));
        let lines = [&finding.reason].into_iter().chain(&finding.instead);
        lines.filter(|line| !line.is_empty()).for_each(|line| say!("       {line}"));
        if finding.decision == Decision::Allow {
            say!("       {}", paint(DIM, "This is an approval: the harness does not ask."));
        }
    };
    match &trace.verdict.finding {
        Some(finding) => speak(finding),
        None if let Some(finding) =
            trace.verdict.observed.iter().find(|it| it.decision.refuses()) =>
        {
            say!(
                "{}  {} would {} this, but it only observes, so the harness's own permissions decide.",
                paint(GOOD.bold(), Decision::Allow),
                paint(LITERAL, printable(&finding.rule)),
                if finding.decision == Decision::Ask { "ask about" } else { "deny" }
            )
        }
        None => say!(
            "{}  No rule objects, so the harness's own permissions decide.",
            paint(GOOD.bold(), Decision::Allow)
        ),
    }
    trace.verdict.effects.iter().for_each(speak);
    for check in &trace.verdict.checks {
        speak(check);
        let command = printable(check.with.command().unwrap_or_default());
        say!("       {}", paint(DIM, format!("Only if `{command}` fails, which was not run.")));
    }
}

fn actions(trace: &Trace, cwd: &str, setup: Setup<'_>) {
    if trace.actions.is_empty() {
        say!("  nothing that a rule can judge");
    }
    // In a long script, the actions that a rule spoke of come before the rest.
    let is_shown = |(action, number): &(&ActionTrace, usize)| {
        *number <= MAX_ACTIONS / 2
            || trace.actions.len() <= MAX_ACTIONS
            || action.rules.iter().any(is_match)
    };
    let shown: Vec<_> = trace.actions.iter().zip(1..).filter(is_shown).take(MAX_ACTIONS).collect();
    let digits = trace.actions.len().to_string().len();
    let verbs = shown.iter().map(|(action, _)| action.on.word().len()).max().unwrap_or(0);
    for (action, number) in &shown {
        let indent = "  ".repeat(action.depth.min(8));
        let subject = clip(&short_place(&action.subject, setup), SUBJECT_WIDTH);
        let (number, verb) = (paint(DIM, number), paint(LITERAL, action.on));
        say!("  {number:>digits$}  {verb:verbs$}  {indent}{subject}");
        let facts = telling_facts(action, cwd, setup);
        if !facts.is_empty() {
            let facts = paint(DIM, clip(&facts, SUBJECT_WIDTH));
            say!("  {:digits$}  {:verbs$}  {indent}{facts}", "", "");
        }
    }
    more(trace.actions.len() - shown.len());
}

/// The facts that say something that the action's own line, or its command's, does not.
fn telling_facts(action: &ActionTrace, cwd: &str, setup: Setup<'_>) -> String {
    use Fact::*;
    let is_run = action.on == On::Run;
    let value_of = |wanted| action.facts.iter().find(|(fact, _)| *fact == wanted).map(|it| &it.1);
    let is_telling = |fact: Fact, value: &Value| match fact {
        Program | Flags | Options | Operands | Assigns | Remote | DryRun => is_run,
        // A program without subcommands has its first operand for one.
        Subcommand => is_run && value_of(Args) != value_of(Operands),
        Language => is_run && value != "bash",
        Cwd => value != cwd,
        Output => {
            !is_run && value != "shown" && matches!(action.on, On::Read | On::List | On::Search)
        }
        Path | FileName | FileFolders | FileKnown | CanRange | Content | Url | Obstacle => false,
        _ => !fact.declaration().on.contains(&On::Mcp),
    };
    let facts = action.facts.iter().filter(|(fact, value)| is_telling(*fact, value));
    let telling = facts.filter_map(|(fact, value)| match value {
        Value::Bool(false) => None,
        Value::Bool(true) => Some(fact.name().to_owned()),
        Value::Null => Some(format!("{} unknown", fact.name())),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(plain).collect();
            Some(format!("{} {}", fact.name(), items.join(" ")))
        }
        _ if *fact == Cwd => Some(format!("cwd {}", short_place(&plain(value), setup))),
        _ => Some(format!("{} {}", fact.name(), plain(value))),
    });
    telling.collect::<Vec<_>>().join(" · ")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The few near misses that passed the most tests, each rule once and the user's own first.
fn nearest<'t>(mut misses: Vec<Judged<'t>>, shown: &[Judged<'t>]) -> Vec<Judged<'t>> {
    let passed = |rule: &RuleTrace| rule.when.iter().filter(|test| test.held == Some(true)).count();
    let is_builtin = |rule: &RuleTrace| rule.origin.starts_with("builtin:");
    // Many built-in rules are about one program, and that alone does not make them near.
    let shares_more = |rule: &RuleTrace| {
        rule.when.iter().any(|test| test.held == Some(true) && test.fact != Fact::Program)
            || rule.when.iter().all(|test| test.fact != Fact::Program && test.held.is_some())
    };
    // Nor is one that is about another file or another command.
    let is_about_another = |rule: &RuleTrace| {
        use Fact::{CanRange, Command, CommandLine, FileName, Path, Subcommand, Wrappers};
        let names_it = |fact| {
            matches!(
                fact,
                Path | FileName | Subcommand | Command | CommandLine | Wrappers | CanRange
            )
        };
        rule.when
            .iter()
            .any(|test| test.held == Some(false) && (names_it(test.fact) || test.value == "0"))
    };
    misses.retain(|(_, rule)| !is_builtin(rule) || shares_more(rule) && !is_about_another(rule));
    misses.sort_by_key(|(_, rule)| (is_builtin(rule), std::cmp::Reverse(passed(rule))));
    let mut seen: std::collections::HashSet<_> = shown.iter().map(|(_, rule)| &rule.id).collect();
    misses.into_iter().filter(|(_, rule)| seen.insert(&rule.id)).take(MAX_NEAR_MISSES).collect()
}

fn rule((index, rule): Judged<'_>, is_numbered: bool, setup: Setup<'_>) {
    let decision = decision_of(rule);
    let style = if is_match(rule) && rule.mode != Mode::Observe { style_of(decision) } else { DIM };
    let action = if is_numbered { format!(" on {}", index + 1) } else { String::new() };
    let (id, place) = (paint(LITERAL, printable(&rule.id)), short_place(&rule.origin, setup));
    say!("  {:5} {id}{action}  {}", paint(style, decision), paint(DIM, place));

    let when = rule.when.iter().filter(|it| !is_near_miss(rule) || it.held != Some(true));
    let when = when.filter(|_| rule.outcome != RuleResult::Exempt).map(|test| ("", test));
    tests(&when.chain(rule.unless.iter().map(|test| ("unless ", test))).collect::<Vec<_>>(), setup);
    for remark in remarks(rule, setup) {
        say!("        {remark}");
    }
}

fn tests(tests: &[(&str, &TestTrace)], setup: Setup<'_>) {
    let written = |(prefix, test): &(&str, &TestTrace)| {
        clip(&format!("{prefix}{} = {}", test.name, test.test), TEST_WIDTH)
    };
    let width = tests.iter().map(|test| written(test).chars().count()).max().unwrap_or(0);
    for entry @ (_, test) in tests {
        let mark = match test.held {
            Some(true) => paint(GOOD, "✓"),
            Some(false) => paint(BAD, "✗"),
            None => paint(WARN, "?"),
        };
        if test.test.trim_matches('"') == test.value {
            say!("        {mark} {}", written(entry));
        } else {
            let value = match test.held {
                None => "not known".to_owned(),
                _ if test.value.is_empty() => "there is none".to_owned(),
                _ => format!("is {}", clip(&short_place(&test.value, setup), VALUE_WIDTH)),
            };
            say!("        {mark} {:width$}  {}", written(entry), paint(DIM, value));
        }
        for cause in &test.causes {
            say!("          {}", paint(DIM, format!("left by {}", short_place(cause, setup))));
        }
    }
}

/// What else bears on a rule: its exceptions, its mode, its tunings and what holds it.
fn remarks(rule: &RuleTrace, setup: Setup<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    if is_near_miss(rule) {
        return remarks;
    }
    if rule.outcome == RuleResult::Undecided {
        remarks.push("it asks because a fact cannot be known".to_owned());
    }
    if let Some(reach) = &rule.reach {
        let reach = short_place(&reach.in_words(), setup);
        remarks.push(match &rule.answer {
            Some(id) => {
                let forget = paint(DIM, format!("tg approve --forget {id}"));
                format!("you said yes, which holds {reach}  {forget}")
            }
            None => format!("a yes holds {reach}"),
        });
    }
    for exception in &rule.exceptions {
        let (place, reason) = (short_place(&exception.origin, setup), &exception.reason);
        let what = match &exception.expires {
            Some(day) if exception.expired => {
                format!("an exception {} on {day}", paint(WARN, "expired"))
            }
            Some(day) => format!("lifted by an exception until {day}"),
            None => "lifted by an exception".to_owned(),
        };
        let colon = if reason.is_empty() { "" } else { ": " };
        remarks.push(format!("{what}{colon}{reason}  {}", paint(DIM, place)));
    }
    let tuned: Vec<_> = rule.tuned.iter().map(|place| short_place(place, setup)).collect();
    let what = match rule.mode {
        Mode::Block => "tuned at",
        Mode::Warn => "in warn mode, where a deny asks",
        Mode::Observe => "in observe mode, which changes nothing",
        Mode::Off => "switched off",
    };
    if !tuned.is_empty() {
        remarks.push(format!("{what}  {}", paint(DIM, tuned.join(", "))));
    }
    remarks.extend(rule.held.as_ref().map(|hold| match hold {
        Hold::Locked(place) => format!("held by a lock  {}", paint(DIM, short_place(place, setup))),
        Hold::Untrusted => "held until you trust the files that loosen it".to_owned(),
        Hold::Broken => "held because a file that changes it has errors".to_owned(),
    }));
    remarks
}

/// Lists the layers, with the built-in ones on one line, and the rules that are `waiting` for trust.
pub fn layers(layers: &[LayerInfo], waiting: &[String], setup: Setup<'_>) {
    let (builtin, own): (Vec<_>, Vec<_>) = layers.iter().partition(|it| it.tier == Tier::Builtin);
    let width = layers.iter().map(|layer| layer.tier.word().len()).max().unwrap_or(0);
    say!("  {:width$}  {}", paint(DIM, Tier::Builtin), counted(builtin.len(), "file"));
    for layer in own {
        let state = match layer {
            _ if layer.broken => format!("  {}", paint(BAD, "has errors")),
            _ if !layer.trusted => {
                format!("  {}", paint(DIM, "not trusted, so it cannot loosen safety"))
            }
            _ => String::new(),
        };
        say!("  {:width$}  {}{state}", paint(DIM, layer.tier), short_place(&layer.name, setup));
    }
    if !waiting.is_empty() {
        let rules = clip(&printable(&waiting.join(", ")), TEST_WIDTH);
        say!("  {} for `tg policy trust`: changes to {rules}", paint(WARN, "Waiting"));
    }
}

fn answer(Envelope { stdout, stderr, exit_code, .. }: &Envelope, harness: &str) {
    heading("Answer", &format!("to {}", printable(harness)));
    for (stream, text) in [("stdout", stdout), ("stderr", stderr)] {
        text.lines().for_each(|line| say!("  {}  {}", paint(DIM, stream), printable(line)));
    }
    let silence = if stdout.is_empty() && stderr.is_empty() { ", with no output" } else { "" };
    say!("  {}    {exit_code}{silence}", paint(DIM, "exit"));
}
