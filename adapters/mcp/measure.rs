//! What the repository and the agent's own set-up cost. These tools only read.

use std::path::Path;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Deserialize;
use tg_measure::audit;
use tg_measure::context::Selection;
use tg_measure::context::baseline::{self, Baseline};
use tg_measure::context::doctor::Diagnosis;
use tg_measure::context::memory::audit::Audits;
use tg_measure::context::references::capabilities::{self, Capabilities};

use super::project::Project;
use super::tool::Tool;
use crate::render::context::Text;
use crate::{install, render};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read_only("token_audit", "What a folder costs in tokens, and where.", audit),
        Tool::read_only(
            "token_context",
            "What every request starts with (baseline), where it is kept (doctor), dead references in instruction files or `doc` (capabilities), or stale memories.",
            context,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Audit {
    path: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    #[serde(alias = "markdown")]
    Md,
    Json,
}

fn audit(Audit { path, format }: Audit, project: &Project) -> anyhow::Result<String> {
    let folder = project.directory(path.as_deref())?;
    let guard = crate::builtin::guard(project.machine.clone());
    // It is given no past calls, since a replay would show the agent what other sessions did.
    let report =
        audit::Report::of(Path::new(&folder), &audit::Options::default(), guard.judge(), &|| {})?;
    Ok(match format {
        Format::Text => without_colour(&render::audit::text(&report)),
        Format::Md => render::audit::markdown(&report),
        Format::Json => serde_json::to_string(&report)?,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Context {
    report: Verb,
    harness: Option<String>,
    doc: Option<String>,
}

/// The verbs of `tg context` that change nothing and show no session's text.
#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Verb {
    Baseline,
    Doctor,
    Capabilities,
    MemoryAudit,
}

fn context(Context { report, harness, doc }: Context, project: &Project) -> anyhow::Result<String> {
    ensure!(doc.is_none() || report == Verb::Capabilities, "`doc` is only for capabilities");
    let selection = Selection { harnesses: Vec::from_iter(harness), ..Selection::default() };
    let scope = &install::context::scope(&selection, &project.directory(None)?, &project.machine)?;
    let text = match report {
        Verb::Baseline => Baseline::of(scope, &baseline::Options::default())?.text(scope),
        Verb::Doctor => Diagnosis::of(scope).text(scope),
        Verb::MemoryAudit => Audits::of(scope)?.text(scope),
        Verb::Capabilities => {
            let doc = doc.map(|doc| project.readable(&doc)).transpose()?;
            let options = capabilities::Options { docs: doc.as_slice(), ..Default::default() };
            let report = Capabilities::of(scope, &options)?;
            // An instruction file that was found may be a link, or import a file from elsewhere.
            report.docs.iter().try_for_each(|doc| project.readable(doc).map(drop))?;
            report.text(scope)
        }
    };
    Ok(scope.policy.mask(&without_colour(&text)))
}

fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
