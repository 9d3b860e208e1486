//! `tg contract`.

use std::path::PathBuf;

use anyhow::Context;
use serde::Serialize;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_guard::Finding;

use super::Exit;
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, HEADING, LITERAL, paint};

const EXAMPLES: &str = "\
Examples:
  tg contract                               What the first prompt of a session is given
  tg contract --touched src/a.rs,README.md  What follows once those files have been touched
  tg contract --sub-agent --json";

/// Show the output contract: its sections, their cost, and what would be injected
///
/// The contract is a few rules of style that shorten what the agent writes. Each section goes in
/// once a session, when there is evidence that it applies. A contract.md replaces or adds sections.
/// Where a harness has no prompt hook, paste the text into its instructions.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The directory that the session works in
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Files that the session has read or changed
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    touched: Vec<String>,
    /// Show what a sub-agent is given
    #[arg(long, alias = "subagente", alias = "subagent")]
    sub_agent: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    /// The project's own file.
    file: Option<String>,
    problem: Option<String>,
    sections: Vec<Section>,
    /// What would be injected, and an estimate of its tokens.
    text: String,
    tokens: u64,
}

#[derive(Serialize)]
struct Section {
    name: String,
    rule: String,
    own: bool,
    injected: bool,
    tokens: u64,
    text: String,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let shown = || printable(&arguments.path.to_string_lossy());
    let directory = arguments.path.canonicalize().with_context(shown)?;
    anyhow::ensure!(directory.is_dir(), "{} is not a directory", shown());
    let cwd = paths::of(&directory);
    let touched = arguments.touched.iter().map(|it| paths::join(&cwd, &paths::portable(it.trim())));
    let guard = crate::builtin::guard(machine.clone());
    let (contract, due) = guard.contract(&cwd, touched.collect(), arguments.sub_agent);

    let sections = contract.sections.iter().map(|section| Section {
        name: section.heading.clone(),
        rule: section.rule.clone(),
        own: section.is_own,
        injected: due.iter().any(|it| {
            it.with.section.as_ref().is_some_and(|headings| headings.contains(&section.heading))
        }),
        tokens: tg_tokens::estimate(&section.text),
        text: section.text.trim().to_owned(),
    });
    let text = due.iter().map(Finding::message).collect::<Vec<_>>().join("\n");
    let report = Report {
        file: contract.file.clone(),
        problem: contract.problem.clone(),
        sections: sections.collect(),
        tokens: tg_tokens::estimate(&text),
        text,
    };
    if arguments.json {
        output::json(&report)?;
    } else {
        print(&report, machine);
    }
    Ok(Exit::of(report.problem.is_none()))
}

fn print(report: &Report, machine: &Machine) {
    report.problem.iter().for_each(|problem| output::error(printable(problem)));
    let source = report.file.as_ref().map(|file| format!(", with {}", short_path(file, machine)));
    let source = format!("built in{}", source.unwrap_or_default());
    say!("{} {}", paint(HEADING, "Sections"), paint(DIM, source));
    let names: Vec<_> = report.sections.iter().map(|section| printable(&section.name)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    for (section, name) in report.sections.iter().zip(&names) {
        let state = if section.injected { paint(GOOD, "injected") } else { paint(DIM, "waiting ") };
        let own = if section.own { "  your own" } else { "" };
        say!("  {:width$}  {state}  about {:>3} tokens{own}", paint(LITERAL, name), section.tokens);
    }
    if report.text.is_empty() {
        return say!("\nNothing would be injected.");
    }
    let cost = format!("about {} tokens, once a session", report.tokens);
    say!("\n{} {}\n{}", paint(HEADING, "Injected"), paint(DIM, cost), report.text);
}
