//! `tg distill`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::json;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_trim::{Budget, Profiles, Setting};

use super::{Exit, here};
use crate::render::output::{self, say};

const EXAMPLES: &str = "\
Examples:
  npm test 2>&1 | tg distill
  tg distill build.log --budget 400
  tg distill ci.log --json";

/// Reduce a test or build log to its errors, failing tests and places
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The log, or - for standard input
    file: Option<PathBuf>,
    /// The most tokens to print [default: 150, and more for several failures]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
    /// The project that the log is about [default: the working directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Report as JSON, with every failure and the fingerprint
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let here = here()?;
    let root = arguments.root.as_ref().map(|root| paths::portable(&root.to_string_lossy()));
    let root = root.map_or(here.clone(), |root| paths::join(&here, &root));
    if !Path::new(&root).is_dir() {
        bail!("the root {} is not a directory", printable(&root));
    }
    let guard = crate::builtin::guard(machine.clone());
    let policy = guard.policy_in(&root);
    let profiles = Profiles::of(&policy);
    let analysis = match &arguments.file {
        Some(file) if file.as_os_str() != "-" => File::open(file)
            .and_then(|log| tg_trim::analyse(log, &profiles, root.as_ref()))
            .with_context(|| format!("cannot read {}", printable(&file.to_string_lossy())))?,
        None if io::stdin().is_terminal() => bail!("name a log, or pipe one in"),
        _ => tg_trim::analyse(io::stdin().lock(), &profiles, root.as_ref())
            .context("cannot read standard input")?,
    };
    let budget = Budget::of(&policy);
    let budget = arguments.budget.map_or(budget, |tokens| budget.exactly(tokens));
    let may_read =
        |file: &Path| tg_guard::Reader { guard: &guard, harness: "", cwd: &root }.may_quote(file);
    let setting =
        Setting { profiles: &profiles, root: root.as_ref(), may_read: &may_read, more: None };
    let distilled = analysis.render(&budget, &setting);
    if arguments.json {
        let mut report = serde_json::to_value(&analysis)?;
        if let Some(report) = report.as_object_mut() {
            report.shift_remove("tokens");
            report.insert("text".into(), json!(distilled.text));
            report.insert("tokens_before".into(), json!(distilled.tokens_before));
            report.insert("tokens_after".into(), json!(distilled.tokens_after));
        }
        output::json(&report)?;
    } else {
        say!("{}", distilled.text);
    }
    Ok(Exit::Done)
}
