//! The circuit breaker as the hook, the CLI and the MCP server meet it.
//!
//! [`open`] gives a project's [`Breaker`], which has every operation. [`reported`] has those that an
//! agent without hooks calls itself, and [`words`] has the text of each answer.

mod commands;
pub mod hook;
pub mod reported;
pub mod wrap;

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;
use tg_base::text::printable;
use tg_base::{Machine, paths};
pub use tg_breaker::Breaker;
use tg_judge::{Call, Judge};
use tg_policy::EventKind;
use tg_trim::{Profiles, Query};

use crate::protocol::field::Scope;
use crate::protocol::tables;

/// The word by which git's hooks find the session whose command line has started them.
pub const COMMIT: &str = "commit";

/// The project that the environment names, for a command that is not told.
pub fn named_root(machine: &Machine) -> Option<&Path> {
    let mut older =
        crate::cli::older::tools().into_values().flat_map(|tool| tool.directory_variables);
    let of_harness = || {
        let scope = Scope::new(&Value::Null, machine);
        tables::built_in().find_map(|harness| scope.text(&harness.fields().project))
    };
    older.find_map(|name| machine.variable(&name)).or_else(of_harness).map(Path::new)
}

/// The breaker of the project that holds `directory`, or else the one that the environment names,
/// or else the working directory's.
pub fn open<'j>(judge: &'j Judge, directory: Option<&Path>) -> anyhow::Result<Breaker<'j>> {
    let machine = judge.library().machine();
    let start = directory.or_else(|| named_root(machine)).unwrap_or(Path::new("."));
    let shown = || printable(&start.to_string_lossy());
    let start = start.canonicalize().with_context(|| format!("`{}` cannot be opened", shown()))?;
    ensure!(start.is_dir(), "`{}` is not a directory", shown());
    let call = Call { event: EventKind::Result, cwd: paths::of(&start), ..Call::default() };
    let evaluation = judge.judge_with(&call, &[]);
    let project = evaluation.project.unwrap_or(call.cwd);
    let breaker = Breaker::new(judge, evaluation.policy.clone(), &project)?;
    if breaker.has_state() || Path::new(&project).join(".git").exists() {
        return Ok(breaker);
    }
    // Without git, only the hook knows where the session began.
    let above = paths::ancestors(&project)
        .take_while(|it| Some(*it) != machine.home().as_deref() && *it != "/");
    let mut breakers =
        above.filter_map(|root| Breaker::new(judge, evaluation.policy.clone(), root).ok());
    Ok(breakers.find(Breaker::has_state).unwrap_or(breaker))
}

/// The part of the log of run `id`, or of the latest, that `query` asks for.
pub fn expand_log(
    breaker: &Breaker<'_>,
    id: Option<&str>,
    query: &Query,
) -> anyhow::Result<String> {
    let (id, file) = breaker.log_file(id)?;
    Ok(format!("{id}: {}", tg_trim::expand(&file, query, &Profiles::of(breaker.policy()))?))
}
