//! `tg context capabilities`.

use std::collections::HashSet;
use std::fs;

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use tg_base::paths;
use tg_base::text::printable;
use tg_measure::context::references::{Checker, Reference, Runner, Status};
use tg_measure::context::rules::Rules;
use tg_measure::context::{Damaged, FORMAT_VERSION, Site, Workspace};

use super::sheet::{Sheet, number};
use super::{Report, Scope};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, DIM, GOOD, LITERAL, paint};

const USUAL_DOC: &str = "CAPABILITIES.md";
const EXAMPLES: &str = "\
Examples:
  tg context capabilities
  tg context capabilities --doc docs/TOOLS.md --base packages/api --fenced";

/// Find paths, scripts and make targets that instruction files name but that no longer exist
///
/// It reads inline code and links, runs nothing, and exits 1 if a reference is broken.
#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A Markdown file to check [default: CAPABILITIES.md and the project's instruction files]
    #[arg(long, value_name = "FILE")]
    pub doc: Vec<String>,
    /// Where relative paths start [default: the workspace]
    #[arg(long, value_name = "DIR")]
    pub base: Option<String>,
    /// Check the commands in shell code blocks too
    #[arg(long)]
    pub fenced: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(rename = "version")]
    _version: u32,
    runners: Vec<Runner>,
}

#[derive(Serialize)]
pub struct Capabilities {
    version: u32,
    base: String,
    pub docs: Vec<String>,
    /// How many references lead somewhere.
    ok: usize,
    broken: Vec<Reference>,
    /// Missing, but perhaps an example or a build's output.
    unchecked: Vec<Reference>,
    damaged: Vec<Damaged>,
}

pub fn report(arguments: &Arguments, scope: &Scope) -> anyhow::Result<Capabilities> {
    let directory = arguments.base.as_ref().map(|it| scope.folder(it)).transpose()?;
    let mut base =
        Workspace::new(directory.as_ref().unwrap_or(&scope.workspace.directory), &scope.machine);
    base.is_alone = true;
    let mut damaged = Vec::new();
    let docs = match arguments.doc.as_slice() {
        [] => instruction_files(&base, scope, &mut damaged),
        named => named.iter().map(|doc| scope.resolve(doc)).collect(),
    };
    ensure!(
        !docs.is_empty() || !damaged.is_empty(),
        "{} has no {USUAL_DOC} and no instruction file: name a file with `--doc`",
        printable(&base.directory)
    );
    base.is_alone = scope.workspace.is_alone;
    let runners = toml::from_str::<Table>(include_str!("runners.toml"))?.runners;
    let checker = Checker::new(&base, &scope.machine, &runners, scope.tuning());
    let mut references = Vec::new();
    for doc in &docs {
        match checker.check(doc, arguments.fenced) {
            Ok(found) => references.extend(found),
            Err(damage) if arguments.doc.is_empty() => damaged.push(damage),
            Err(Damaged { path, cause }) => bail!("{}: {cause}", printable(&path)),
        }
    }
    let mut those = |status| references.extract_if(.., |it| it.finding.status == status).collect();
    let (broken, unchecked) = (those(Status::Broken), those(Status::Unchecked));
    Ok(Capabilities {
        version: FORMAT_VERSION,
        base: base.directory.clone(),
        docs,
        ok: references.len(),
        broken,
        unchecked,
        damaged,
    })
}

/// The project's own, for any harness. The user's are about no one project.
fn instruction_files(base: &Workspace, scope: &Scope, damaged: &mut Vec<Damaged>) -> Vec<String> {
    let rules = scope
        .layouts
        .iter()
        .flat_map(|layout| Rules::of(&Site::new(layout, base, None), damaged).files);
    let all =
        [paths::join(&base.directory, USUAL_DOC)].into_iter().chain(rules.map(|file| file.path));
    let mut seen = HashSet::new();
    // An import may be a manifest or source.
    let is_prose = |path: &String| {
        paths::name(path)
            .rsplit_once('.')
            .is_none_or(|(stem, it)| stem.is_empty() || it.starts_with("md"))
    };
    all.filter(is_prose)
        .filter(|path| fs::canonicalize(path).is_ok_and(|real| seen.insert(real)))
        .collect()
}

impl Report for Capabilities {
    fn is_fine(&self) -> bool {
        self.broken.is_empty() && self.damaged.is_empty()
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        for Reference { doc, line, text, finding } in &self.broken {
            sheet.line(format!(
                "{}:{line}: {} {}",
                sheet.path(doc),
                paint(BAD, "broken"),
                paint(LITERAL, printable(text))
            ));
            let reason = printable(finding.reason.as_deref().unwrap_or_default());
            sheet.line(format!("  {reason}: {}", paint(DIM, printable(&finding.resolved))));
        }
        sheet.damaged(&self.damaged);
        let style = if self.broken.is_empty() { GOOD } else { BAD };
        let broken = paint(style, format!("{} broken", number(self.broken.len())));
        sheet.line(format!(
            "\n{} ok, {broken}, in {}.",
            number(self.ok),
            counted(self.docs.len(), "file")
        ));
        if !self.unchecked.is_empty() {
            let count = number(self.unchecked.len());
            sheet.line(paint(
                DIM,
                format!("Unchecked, as examples or build output: {count}. `--json` lists them."),
            ));
        }
    }
}
