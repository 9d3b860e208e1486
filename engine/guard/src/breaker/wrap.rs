//! Sending a run through `tg run`, for a harness that cannot replace a failed command's output.
//!
//! The harness then checks its own permissions against the new command, so this is off unless a
//! trusted file turns it on.

use tg_base::text::quoted;
use tg_breaker::Run;
use tg_judge::{Call, Judge, Request, Verdict};
use tg_policy::compiled::stars_match;
use tg_policy::{EventKind, Policy};
use tg_shell::Dialect;
use tg_shell::ast::CommandKind;

use super::follow::Follower;

const SWITCH: &str = "auto_wrap_tests";

impl Follower<'_> {
    /// The command line that sends this call through `tg run`, if the policy wants that.
    pub fn wrapped(&self, verdict: &Verdict) -> Option<String> {
        let (call, policy) = (&self.event.call, &self.evaluation.policy);
        let [Request::Shell { command, dialect: Dialect::Bash, .. }] = call.requests.as_slice()
        else {
            return None;
        };
        let is_on = |limit: Option<f64>| limit.is_some_and(|value| value > 0.0);
        let is_wanted = self.event.can.wrap
            && verdict.finding.as_ref().is_none_or(|finding| !finding.decision.refuses())
            && is_on(policy.limit(SWITCH))
            && is_on(policy.trusted_limit(SWITCH));
        let line = is_wanted.then(|| wrapped(command, call, self.judge, policy))?;
        line.filter(|_| self.event.host.may_rewrite(call))
    }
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
