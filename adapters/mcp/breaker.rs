//! The circuit breaker's tools and resources, under the names that agent-token-sentinel gave them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tg_breaker::{Circuit, Run, Status, Written};
use tg_guard::reported;

use super::bounded::{Short, integer};
use super::project::{HARNESS, Project};
use super::tool::{Answer, NoArguments, Resource, Tool};
use crate::render::breaker as words;

pub const INSTRUCTIONS: &str = "Unless token-guard's hooks are installed, call sentinel_guard_edit \
    before an edit, sentinel_record_edit after it, and sentinel_record_run after every test or \
    build. When the circuit is OPEN, stop editing, read sentinel://dead-ends and reset it with a \
    new hypothesis.";
/// How a distilled log's footer points to the rest. The run's id follows.
const MORE: &str = "sentinel_expand_log run=";
const DEAD_ENDS_SHOWN: usize = 3;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::recording("sentinel_guard_edit", "Before an edit: ALLOW, WARN or BLOCK.", guard_edit),
        Tool::recording(
            "sentinel_record_edit",
            "Record an edit. `file` alone is enough after sentinel_guard_edit.",
            record_edit,
        ),
        Tool::recording(
            "sentinel_record_run",
            "Record a test or build run, and get its log distilled.",
            record_run,
        ),
        Tool::read_only("sentinel_check_circuit", "The circuit's state and risk.", check_circuit),
        Tool::recording(
            "sentinel_reset_circuit",
            "Close the circuit, given a new idea of the cause (15+ characters).",
            reset_circuit,
        ),
        Tool::recording(
            "sentinel_checkpoint",
            "Save the working tree, to roll back to.",
            checkpoint,
        ),
        Tool::recording("sentinel_compact_history", "What was tried, in a few lines.", compact),
    ]
}

pub fn resources() -> Vec<Resource> {
    vec![
        Resource {
            uri: "sentinel://state",
            description: "The circuit breaker's state",
            media_type: "application/json",
            read: |project| project.with_breaker(|it| Ok(serde_json::to_string(&it.status()?)?)),
        },
        Resource {
            uri: "sentinel://dead-ends",
            description: "What was tried before the circuit last opened",
            media_type: "text/markdown",
            read: |project| {
                project.with_breaker(|it| Ok(words::dead_ends(&it.dead_ends(DEAD_ENDS_SHOWN)?)))
            },
        },
        Resource {
            uri: "sentinel://history",
            description: "The rounds of edits and runs",
            media_type: "text/plain",
            read: |project| {
                let history = project.with_breaker(|it| Ok(it.history()?))?;
                Ok(if history.trim().is_empty() { words::NO_HISTORY.to_owned() } else { history })
            },
        },
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GuardEdit {
    file: String,
    #[expect(dead_code, reason = "callers send it, but edits are judged by what they change")]
    intent: Option<Short<500>>,
}

fn guard_edit(GuardEdit { file, .. }: GuardEdit, project: &Project) -> anyhow::Result<Answer> {
    let file = project.path(&file)?;
    let guarded = project.with_breaker(|it| Ok(reported::guard_edit(it, &file, HARNESS)?))?;
    let words = format!("{}: {}", guarded.decision.to_uppercase(), guarded.reason);
    Ok(Answer::with_data(words, &guarded)?.failing_if(!guarded.allowed))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RecordEdit {
    file: String,
    /// Unified
    diff: Option<String>,
    before: Option<String>,
    after: Option<String>,
}

fn record_edit(edit: RecordEdit, project: &Project) -> anyhow::Result<Answer> {
    let written = match (edit.diff.as_deref(), edit.before.as_deref(), edit.after.as_deref()) {
        (Some(diff), ..) if !diff.is_empty() => Written::Diff(diff),
        (_, Some(before), after) => Written::Texts(before, after),
        (_, None, _) => Written::Disk,
    };
    let file = project.path(&edit.file)?;
    project.with_breaker(|it| {
        let edited = reported::record_edit(it, &file, written)?;
        let status = it.status()?;
        let reasons = [status.reasons, status.assessment.reasons].concat();
        Answer::with_data(
            words::edited(&edited),
            &json!({ "status": status.status, "reasons": reasons }),
        )
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RecordRun {
    command: String,
    #[serde(deserialize_with = "integer")]
    exit_code: i64,
    log: Option<String>,
}

fn record_run(run: RecordRun, project: &Project) -> anyhow::Result<Answer> {
    let (code, log) = (run.exit_code, run.log.unwrap_or_default());
    project.with_breaker(|it| {
        if !Run::counts(code, it.policy()) {
            let distilled = it.pass_over(&mut it.read_log(log.as_bytes())?, MORE)?;
            return Ok(format!("{distilled}\nRun not counted: exit code {code} is ignored.").into());
        }
        let ran = reported::record_run(it, &run.command, code, &log, MORE)?;
        Ok(Answer::from(words::ran(&ran)).failing_if(ran.circuit == Circuit::Open && !ran.passed))
    })
}

fn check_circuit(_: NoArguments, project: &Project) -> anyhow::Result<Answer> {
    let status = project.with_breaker(|it| Ok(it.status()?))?;
    Answer::with_data(words::status(&status), &flat(&status))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reset {
    hypothesis: String,
}

fn reset_circuit(Reset { hypothesis }: Reset, project: &Project) -> anyhow::Result<String> {
    project.with_breaker(|it| Ok(words::reset(&it.reset(Some(&hypothesis))?)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Checkpoint {
    label: Option<Short<200>>,
}

fn checkpoint(Checkpoint { label }: Checkpoint, project: &Project) -> anyhow::Result<Answer> {
    let label = label.map(|label| label.0);
    let taken = project.with_breaker(|it| Ok(it.checkpoint(label.as_deref())?))?;
    let data = json!({
        "id": taken.id, "ref": taken.reference, "commit": taken.commit, "label": taken.label,
        "createdAt": taken.created_at, "green": taken.green,
    });
    Answer::with_data(words::checkpoint(&taken), &data)
}

fn compact(_: NoArguments, project: &Project) -> anyhow::Result<String> {
    project.with_breaker(|it| Ok(words::compaction(&it.compact()?)))
}

/// `status` in the flat shape of `sentinel_check_circuit`.
fn flat(status: &Status) -> Value {
    let assessment = &status.assessment;
    let signals = [status.reasons.as_slice(), &assessment.reasons].concat();
    json!({
        "status": status.status, "risk": assessment.level, "signals": signals,
        "oscillation": assessment.oscillation, "fingerprintPattern": assessment.fingerprint_pattern,
        "hotspot": assessment.hotspot, "touchedFiles": status.touched_files,
        "lastCheckpoint": status.last_checkpoint, "latestDeadEnd": status.latest_dead_end,
        "gitAvailable": status.git_available, "tripCount": status.trip_count,
        "configWarnings": status.config_warnings,
    })
}
