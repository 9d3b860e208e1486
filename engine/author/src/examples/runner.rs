//! Judging examples, and saying which test decided when one fails.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::json;
use tg_base::Machine;
use tg_guard::Guard;
use tg_judge::trace::{self, ActionTrace, RuleTrace, Stated, TestTrace, Trace};
use tg_judge::{Call, Finding, Request};
use tg_policy::Decision;
use tg_policy::compiled::About;
use tg_policy::document::Format;
use tg_policy::problem::{Code, Problem};
use tg_policy::written::TextOr;
use tg_shell::Dialect;

use super::{Case, call, imagined_machine, steps};
use crate::past::Past;
use crate::{Subject, inline};

#[derive(Clone, Debug)]
pub enum ExampleResult {
    /// Its rule treats it as the example says.
    Passed,
    /// It does not, but a later layer has changed what the rule matches.
    Tuned,
    /// Its rule has a mistake, and is not in force.
    NotCompiled,
    Failed(Vec<Problem>),
}

/// Judges examples against one policy.
pub struct ExampleRunner<'s> {
    subject: &'s Subject,
    real: Guard,
    imagined: Guard,
    compiled: HashSet<String>,
}

impl<'s> ExampleRunner<'s> {
    /// A runner for `subject`. Examples that are not built in run on `machine`.
    pub fn new(subject: &'s Subject, machine: &Machine) -> Self {
        let policy = subject.policy();
        let rules = policy.overview().rules.into_iter();
        let about = rules.filter_map(|rule| policy.get::<About>(rule.about));
        Self {
            subject,
            real: subject.guard(machine.clone()),
            imagined: subject.guard(imagined_machine()),
            compiled: about.filter(|it| it.held.is_none()).map(|it| it.id).collect(),
        }
    }

    /// The verdict on a case, which may come from another policy, and what its own rule made of it.
    pub fn trace(&self, case: &Case) -> Option<Trace> {
        let (call, stated) = case.call.as_ref().ok()?;
        Some(self.explain(case, call, stated))
    }

    /// Whether the case's rule treats it as it says, and what the rule advises is let through.
    pub fn run(&self, case: &Case) -> ExampleResult {
        let (call, stated) = match &case.call {
            Err(problems) => return ExampleResult::Failed(problems.clone()),
            Ok(_) if !self.compiled.contains(&case.rule) => return ExampleResult::NotCompiled,
            Ok(call) => call,
        };
        let trace = self.explain(case, call, stated);
        let problems = match (judged(&trace, case).find(|(_, it)| matches(it)), case.should_match) {
            (None, false) => Vec::new(),
            (None, true) | (Some(_), false) if case.is_tuned => return ExampleResult::Tuned,
            (None, true) => vec![miss(case, &trace)],
            (Some((action, rule)), false) => vec![false_alarm(case, action, rule)],
            (Some(_), true) if case.decision == Some(Decision::Allow) => {
                self.beaten(case, &trace).into_iter().collect()
            }
            (Some(_), true) if case.decision == Some(Decision::Rewrite) => {
                wrong_rewrite(case, &trace).into_iter().collect()
            }
            (Some((_, rule)), true) => self.refused_advice(case, call, rule.finding.as_ref()),
        };
        if problems.is_empty() { ExampleResult::Passed } else { ExampleResult::Failed(problems) }
    }

    fn explain(&self, case: &Case, call: &Call, stated: &Stated) -> Trace {
        let guard = if case.is_builtin { &self.imagined } else { &self.real };
        let past = case.steps.first().and_then(|_| Past::new(guard.machine()).ok());
        let Some(past) = past else { return guard.trace(call, stated, Some(&case.rule)) };
        let marks =
            past.marks(call, steps::SESSION, steps::play(&case.steps, &past, guard.judge()));
        guard.judge().explain_rule(call, stated, &[&marks], &case.rule)
    }

    fn refused_advice(&self, case: &Case, call: &Call, finding: Option<&Finding>) -> Vec<Problem> {
        let advice = finding.filter(|it| it.decision.refuses()).and_then(|it| it.instead.as_ref());
        let dialect = match call.requests.first() {
            Some(Request::Shell { dialect: it @ (Dialect::PowerShell | Dialect::Cmd), .. }) => *it,
            _ => Dialect::Bash,
        };
        let commands = advice.into_iter().flat_map(|advice| advice.split('`').skip(1).step_by(2));
        let refused = commands.filter_map(|command| {
            let requests = vec![call::shell(command, dialect)];
            let call =
                Call { event: tg_policy::EventKind::Call, text: None, requests, ..call.clone() };
            let trace = self.explain(case, &call, &Stated::new());
            // The rule may be off here, and must not refuse its own advice where it is on.
            let own =
                judged(&trace, case).filter(|(_, it)| it.outcome != trace::RuleResult::Lifted);
            let own = own.filter(|(_, it)| matches(it)).filter_map(|(_, it)| it.finding.as_ref());
            let refusal =
                trace.verdict.finding.iter().chain(own).find(|it| it.decision.refuses())?;
            Some(case.advice.problem(
                Code::RefusedAdvice,
                format!("`{}` advises `{command}`, which `{}` refuses", case.rule, refusal.rule),
                "advise a command that passes, or take the backticks off what is not a command",
            ))
        });
        refused.collect()
    }

    /// An approval never beats a refusal, so its author wanted an exception.
    fn beaten(&self, case: &Case, trace: &Trace) -> Option<Problem> {
        let refusal = trace.verdict.finding.as_ref().filter(|it| it.decision.refuses())?;
        let exception = self.exception(case, &refusal.rule).unwrap_or_default();
        Some(case.origin.problem(
            Code::BeatenApproval,
            format!("`{}` approves this, but `{}` still refuses it", case.rule, refusal.rule),
            format!("an approval never beats a refusal; write an exception:\n{exception}"),
        ))
    }

    /// The exception that lifts `refusal` where the case's rule matches, in its file's format.
    fn exception(&self, case: &Case, refusal: &str) -> Option<String> {
        let layer = self.subject.layer(&case.origin)?;
        let rule = layer.file.rules.get(&case.rule)?;
        let reason = rule.reason.iter().flat_map(|it| it.iter()).find_map(|it| match it {
            TextOr::Text(text) => Some(text.as_str()),
            TextOr::Table(_) => None,
        });
        let fields = [
            ("rule", json!(refusal)),
            ("when", json!(rule.when)),
            ("unless", json!(rule.unless)),
            ("reason", json!(reason.unwrap_or("Why it is needed."))),
        ];
        let given = fields.iter().filter(|(_, value)| !value.is_null());
        Some(match Format::of(&layer.name) {
            Format::Toml => given.fold("[[exceptions]]".to_owned(), |text, (key, value)| {
                format!("{text}\n{key} = {}", inline::toml(value))
            }),
            Format::Yaml => {
                let lines: Vec<_> = given.map(|(key, value)| format!("{key}: {value}")).collect();
                format!("exceptions:\n  - {}", lines.join("\n    "))
            }
        })
    }
}

/// What the case's rule, as all the layers give it, made of each action.
fn judged<'t>(
    trace: &'t Trace,
    case: &Case,
) -> impl Iterator<Item = (&'t ActionTrace, &'t RuleTrace)> {
    let all = trace.actions.iter().flat_map(|it| it.rules.iter().map(move |rule| (it, rule)));
    all.filter(|(_, rule)| rule.id == case.rule && rule.held.is_none())
}

fn matches(rule: &RuleTrace) -> bool {
    match rule.outcome {
        trace::RuleResult::Matched | trace::RuleResult::Lifted => true,
        trace::RuleResult::Undecided => rule.finding.is_some(),
        _ => false,
    }
}

fn wrong_rewrite(case: &Case, trace: &Trace) -> Option<Problem> {
    let rewriting = trace.verdict.rewrite.as_ref().filter(|it| it.finding.rule == case.rule)?;
    let given = match &rewriting.request {
        Some(Request::Shell { command, .. }) => json!(command),
        Some(Request::Mcp { arguments, .. }) => arguments.clone(),
        _ => {
            let message = format!("`{}` matches this example, and cannot rewrite it", case.rule);
            let help = "none of its edits finds anything to replace, so the call would be refused";
            return Some(case.origin.problem(Code::Miss, message, help));
        }
    };
    let message = format!("`{}` rewrites this example differently", case.rule);
    let help = format!("it becomes {}", inline::toml(&given));
    let differs = case.becomes.as_ref().is_some_and(|wanted| *wanted != given);
    differs.then(|| case.origin.child("becomes").problem(Code::Miss, message, help))
}

fn miss(case: &Case, trace: &Trace) -> Problem {
    let failures = |rule: &RuleTrace| rule.when.iter().filter(|it| it.held != Some(true)).count();
    let help = match judged(trace, case).min_by_key(|(_, rule)| failures(rule)) {
        Some((action, rule)) if failures(rule) == 0 => {
            format!("for {}, `unless` applies: {}", name(action), describe(rule.unless.iter()))
        }
        Some((action, rule)) => {
            let failed = rule.when.iter().filter(|test| test.held != Some(true));
            format!("for {}, {}", name(action), describe(failed))
        }
        None if trace.actions.is_empty() => {
            "the call does nothing that a rule can judge".to_owned()
        }
        None => {
            let actions = trace.actions.iter().take(5).map(name).join(", ");
            format!("the rule is about none of the call's actions: {actions}")
        }
    };
    case.origin.problem(Code::Miss, format!("`{}` misses this example", case.rule), help)
}

fn false_alarm(case: &Case, action: &ActionTrace, rule: &RuleTrace) -> Problem {
    let tests = match describe(rule.when.iter().chain(&rule.unless)) {
        tests if tests.is_empty() => "the rule has no `when`, so it matches every one".to_owned(),
        tests => tests,
    };
    let message = format!("`{}` matches an example that should pass", case.rule);
    case.origin.problem(Code::FalseAlarm, message, format!("for {}, {tests}", name(action)))
}

fn name(action: &ActionTrace) -> String {
    format!("`{} {}`", action.on, action.subject)
}

fn describe<'t>(tests: impl Iterator<Item = &'t TestTrace>) -> String {
    let described = tests.map(|TestTrace { name, test, value, held, .. }| match held {
        Some(held) => {
            let verb = if *held { "holds" } else { "fails" };
            let value = if value.is_empty() { "there is none" } else { value };
            format!("`{name} = {test}` {verb} ({value})")
        }
        None => format!("`{name} = {test}` cannot be decided"),
    });
    described.format("; ").to_string()
}
