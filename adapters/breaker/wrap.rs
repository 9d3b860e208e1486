//! Sending a run through `tg run`, for a harness that cannot replace a failed command's output.
//!
//! The harness then checks its own permissions against the new command, so this is off unless a
//! trusted file turns it on.

use serde_json::Value;
use tg_breaker::Run;
use tg_judge::{Call, Judge, Request};
use tg_policy::compiled::stars_match;
use tg_policy::{EventKind, Policy};
use tg_shell::Dialect;
use tg_shell::ast::CommandKind;

use crate::protocol::field::Scope;
use crate::protocol::incoming::HarnessEvent;
use crate::protocol::requests::quoted;

/// The part of an answer that rewrites `call`, if it is to be wrapped.
pub fn answer(
    occasion: &HarnessEvent,
    scope: Scope,
    call: &Call,
    judge: &Judge,
    policy: &Policy,
) -> Option<Value> {
    let rewrite = occasion.row.rewrite.as_ref()?;
    let [Request::Shell { command, dialect: Dialect::Bash, .. }] = call.requests.as_slice() else {
        return None;
    };
    let is_on = |limit: Option<f64>| limit.is_some_and(|value| value > 0.0);
    let name = "auto_wrap_tests";
    if !is_on(policy.limit(name))
        || !is_on(policy.trusted_limit(name))
        || !scope.holds(&rewrite.when)
    {
        return None;
    }
    let mut input = scope.values(&occasion.harness.fields().input).first()?.as_object()?.clone();
    input.insert(rewrite.command.clone(), wrapped(command, call, judge, policy)?.into());
    let mut answer = rewrite.stdout.fill(&[("event", &occasion.name)]);
    *answer.pointer_mut(&rewrite.input)? = input.into();
    Some(answer)
}

/// Only the last command is wrapped, so that a `cd` or an `export` before it stays in the agent's shell.
fn wrapped(line: &str, call: &Call, judge: &Judge, policy: &Policy) -> Option<String> {
    let is_exempt =
        policy.list("unwrapped_commands").iter().any(|glob| stars_match(glob, '*', line));
    if is_exempt || line.chars().count() as f64 > policy.limit("max_wrapped_chars")? {
        return None;
    }
    let script = tg_shell::parse(line, Dialect::Bash).script;
    let [last] = script.last()?.pipeline.as_slice() else { return None };
    let CommandKind::Simple(simple) = &last.kind else { return None };
    let line = line.trim_end();
    let before = line.strip_suffix(" 2>&1").unwrap_or(line).strip_suffix(&simple.source)?;
    let summaries =
        judge.judge_with(&Call { event: EventKind::Result, ..call.clone() }, &[]).summaries;
    let run = Run::find(line, Dialect::Bash, &summaries, || None, policy)?;
    // The new shell would not know the old one's variables.
    if !run.is_last() || Run::is_wrapped(&summaries) || simple.source.contains('$') {
        return None;
    }
    let program = std::env::current_exe().ok()?;
    Some(format!(
        "{before}{} run --wrapped --shell bash -- {}",
        quoted(program.to_str()?),
        quoted(&simple.source)
    ))
}
