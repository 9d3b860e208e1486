//! Small views of logs and files, under the names that agent-token-sentinel gave them.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tg_trim::{Budget, Profiles, Query, Setting};

use super::bounded::Number;
use super::project::Project;
use super::tool::{Answer, Tool};
use crate::render::prune as words;

pub const INSTRUCTIONS: &str = "Distilled logs and pruned files cost less than whole ones.";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read_only("sentinel_distill_log", "Reduce a log to its errors and places.", distill),
        Tool::read_only(
            "sentinel_expand_log",
            "More of a recorded run's log: one failure, regex matches or a range of lines.",
            expand,
        ),
        Tool::read_only(
            "sentinel_prune_file",
            "Symbols of a source file (`fn`, `Class.method`) with the types and imports they use. No targets: an outline.",
            prune,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Distill {
    log: String,
    token_budget: Option<Number<40, 2000>>,
}

fn distill(Distill { log, token_budget }: Distill, project: &Project) -> anyhow::Result<Answer> {
    let guard = project.guard();
    let reader = project.reader(&guard);
    let (policy, root) = (guard.policy_in(reader.cwd), Path::new(&project.root));
    let (profiles, budget) = (Profiles::of(&policy), Budget::of(&policy));
    let budget = token_budget.map_or(budget, |Number(tokens)| budget.exactly(tokens));
    let may_read = |file: &Path| reader.may_read(&file.to_string_lossy()).is_ok();
    let setting = Setting { profiles: &profiles, root, may_read: &may_read, more: None };
    let distilled = tg_trim::analyse(log.as_bytes(), &profiles, root)?.render(&budget, &setting);
    let data = json!({
        "originalTokens": distilled.tokens_before,
        "distilledTokens": distilled.tokens_after,
        "reduction": format!("{:.1}%", distilled.reduction()),
    });
    Answer::with_data(distilled.text, &data)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Expand {
    /// Default: the latest
    run: Option<String>,
    failure: Option<Number<1>>,
    grep: Option<String>,
    context: Option<Number<0, 20>>,
    from: Option<Number<1>>,
    to: Option<Number<1>>,
    max_tokens: Option<Number<100, 8000>>,
}

fn expand(part: Expand, project: &Project) -> anyhow::Result<String> {
    let usual = Query::default();
    let query = Query {
        failure: part.failure.map(|it| it.0),
        grep: part.grep,
        context: part.context.map_or(usual.context, |it| it.0),
        from: part.from.map(|it| it.0),
        to: part.to.map(|it| it.0),
        max_tokens: part.max_tokens.map_or(usual.max_tokens, |it| it.0),
    };
    project.with_breaker(|it| Ok(tg_guard::reported::expand_log(it, part.run.as_deref(), &query)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Prune {
    file: String,
    #[serde(default)]
    targets: Vec<String>,
    line_numbers: Option<bool>,
}

fn prune(
    Prune { file, targets, line_numbers }: Prune,
    project: &Project,
) -> anyhow::Result<String> {
    // The policy is asked about the path as it was written, since a link's own name can be refused.
    project.path(&file)?;
    let pruned =
        project.reader(&project.guard()).prune(&file, &targets, line_numbers.unwrap_or(true))?;
    Ok(format!("{}\n\n{}", words::summary(&pruned), words::text(&pruned)).trim_end().to_owned())
}
