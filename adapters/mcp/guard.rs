//! The advisory tools, for hosts that have no hooks. They judge and report, and record nothing.

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tg_guard::Event;
use tg_judge::trace::{RuleResult, RuleTrace};
use tg_judge::{Call, Request, Verdict};
use tg_policy::compiled::stars_match;
use tg_policy::layers::Tier;
use tg_policy::{Decision, Mode};

use super::project::{HARNESS, Project};
use super::tool::Tool;
use crate::install::{Setup, health, in_force};
use crate::protocol::field::Scope;
use crate::protocol::{requests, tables};

/// A long command line has hundreds, and the agent pays for each that is explained.
const MAX_ACTIONS: usize = 20;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read_only(
            "token_guard_check",
            "Whether the policy would allow, ask about or deny a tool call, and what to do instead. Runs nothing.",
            check,
        ),
        Tool::read_only(
            "token_guard_explain",
            "As token_guard_check, with the call's actions and each rule's tests and origin.",
            explain,
        ),
        Tool::read_only(
            "token_guard_status",
            "The policy in force: mode, rules and files.",
            status,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    /// Such as Bash, Read or Grep
    tool: String,
    /// Its arguments
    input: Map<String, Value>,
    /// Working directory
    path: Option<String>,
}

impl Check {
    fn into_call(self, project: &Project) -> anyhow::Result<Call> {
        let Self { tool, input, path } = self;
        let requests = requests_of(&tool, Scope::new(&input.into(), &project.machine))?;
        let (cwd, root) = (project.directory(path.as_deref())?, Some(project.root.clone()));
        Ok(Call {
            harness: HARNESS.to_owned(),
            tool,
            cwd,
            project: root,
            requests,
            ..Call::default()
        })
    }
}

fn check(check: Check, project: &Project) -> anyhow::Result<String> {
    let trace = project.guard().preview(&Event::new(check.into_call(project)?)).trace;
    Ok(Value::from(decision(trace.verdict)).to_string())
}

fn explain(check: Check, project: &Project) -> anyhow::Result<String> {
    let trace = project.guard().preview(&Event::new(check.into_call(project)?)).trace;
    let mut actions: Vec<_> = trace
        .actions
        .iter()
        .map(|action| {
            let rules: Vec<_> = action.rules.iter().filter_map(rule).collect();
            (
                rules.is_empty(),
                json!({ "action": action.on, "subject": action.subject, "rules": rules }),
            )
        })
        .collect();
    let omitted = actions.len().saturating_sub(MAX_ACTIONS);
    if omitted > 0 {
        actions.sort_by_key(|(has_no_rule, _)| *has_no_rule);
    }
    let mut answer = decision(trace.verdict);
    answer.insert("actions".into(), actions.into_iter().take(MAX_ACTIONS).map(|it| it.1).collect());
    answer.extend((omitted > 0).then(|| ("omitted".into(), omitted.into())));
    Ok(Value::from(answer).to_string())
}

fn decision(verdict: Verdict) -> Map<String, Value> {
    let mut answer = Map::from_iter([("decision".into(), Decision::Allow.word().into())]);
    if let Some(it) = verdict.finding {
        answer.insert("decision".into(), it.decision.word().into());
        answer.insert("rule".into(), it.rule.into());
        answer.insert("reason".into(), it.reason.into());
        answer.insert("instead".into(), it.instead.into());
    }
    let notes = verdict.effects.iter().filter(|effect| effect.decision == Decision::Note);
    let notes: Vec<_> = notes.map(|note| note.message()).chain(verdict.warnings).collect();
    answer.extend((!notes.is_empty()).then(|| ("notes".into(), notes.into())));
    answer
}

/// What a rule made of an action, if its `when` held or could not be decided.
fn rule(rule: &RuleTrace) -> Option<Value> {
    let (outcome, tests) = match rule.outcome {
        _ if rule.mode == Mode::Off => return None,
        RuleResult::NearMiss => return None,
        RuleResult::Matched => ("matched", &rule.when),
        RuleResult::Undecided => ("undecided", &rule.when),
        RuleResult::Lifted => ("lifted by an exception", &rule.when),
        RuleResult::Answered => ("answered by a remembered yes", &rule.when),
        RuleResult::Exempt => ("exempt", &rule.unless),
    };
    let tests = tests.iter().map(|it| format!("{} = {} (is {})", it.name, it.test, it.value));
    Some(json!({
        "rule": rule.id, "outcome": outcome, "decision": rule.decision, "mode": rule.mode,
        "origin": rule.origin, "tests": tests.collect::<Vec<_>>(),
    }))
}

/// The host is not known, so the tool is looked for in every harness's table, and then by family.
fn requests_of(name: &str, input: Scope) -> anyhow::Result<Vec<Request>> {
    let harnesses = [tables::default()].into_iter().chain(tables::built_in());
    let rows = harnesses.flat_map(|harness| harness.tools(|it| stars_match(it, '*', name)));
    let rows: Vec<_> = rows.filter(|row| !row.guess && input.holds(&row.when)).collect();
    let mut readings = rows.iter().map(|row| requests::of_tool(row, name, input));
    let found = readings.find(|it| !it.is_empty());
    let found = found.unwrap_or_else(|| requests::of_family(name, input));
    ensure!(
        !found.is_empty() || !rows.is_empty() && rows.iter().all(|row| !row.acts()),
        "the tool `{name}` is unknown, or `input` lacks its arguments; try Bash with a `command`, \
         or Read with a `file_path`"
    );
    Ok(found)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    path: Option<String>,
}

fn status(Status { path }: Status, project: &Project) -> anyhow::Result<String> {
    let setup = Setup { cwd: project.directory(path.as_deref())?, ..Setup::new(&project.machine)? };
    let policy = in_force::read(&setup);
    let files = policy.layers.iter().filter(|layer| layer.tier != Tier::Builtin);
    let harnesses = health::of_harnesses(&setup).into_iter().filter(|it| it.guarded && it.present);
    let answer = json!({
        "mode": policy.mode,
        "rules": policy.rules,
        "files": files.map(|layer| &layer.name).collect::<Vec<_>>(),
        "guarded": harnesses.map(|harness| harness.name).collect::<Vec<_>>(),
        "problems": policy.ailments.iter().map(|it| &it.message).collect::<Vec<_>>(),
    });
    Ok(answer.to_string())
}
