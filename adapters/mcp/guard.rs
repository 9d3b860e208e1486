//! The advisory tools, for hosts that have no hooks. They judge and report, and record nothing.

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tg_judge::{Call, Request};
use tg_policy::Decision;
use tg_policy::layers::Tier;

use super::project::Project;
use super::tool::Tool;
use crate::install::{Setup, health, in_force};
use crate::protocol::field::{Scope, wildcard};
use crate::protocol::{requests, tables};

/// The value of the fact `harness` for a call that is only asked about.
const HARNESS: &str = "mcp";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read_only(
            "token_guard_check",
            "Whether the policy would allow, ask about or deny a tool call, and what to do instead. Runs nothing.",
            check,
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

fn check(Check { tool, input, path }: Check, project: &Project) -> anyhow::Result<String> {
    let requests = requests_of(&tool, Scope::new(&input.into(), &project.machine))?;
    let (cwd, root) = (project.directory(path.as_deref())?, Some(project.root.clone()));
    let call =
        Call { harness: HARNESS.to_owned(), tool, cwd, project: root, requests, ..Call::default() };
    // A judge of its own for each call, since the policy may change while the server runs.
    let verdict = crate::builtin::judge(project.machine.clone()).judge(&call);
    let mut answer = match verdict.finding {
        Some(it) => json!({
            "decision": it.decision, "rule": it.rule, "reason": it.reason, "instead": it.instead,
        }),
        None => json!({ "decision": Decision::Allow }),
    };
    let notes = verdict.effects.iter().filter(|effect| effect.decision == Decision::Note);
    let notes: Vec<_> = notes.map(|note| note.message()).chain(verdict.warnings).collect();
    if let Some(answer) = answer.as_object_mut().filter(|_| !notes.is_empty()) {
        answer.insert("notes".to_owned(), notes.into());
    }
    Ok(answer.to_string())
}

/// The host is not known, so the tool is looked for in every harness's table, and then by family.
fn requests_of(name: &str, input: Scope) -> anyhow::Result<Vec<Request>> {
    let harnesses = [tables::default()].into_iter().chain(tables::built_in());
    let rows = harnesses.flat_map(|harness| harness.tools(|it| wildcard(it, name)));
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
    /// A directory of the project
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
