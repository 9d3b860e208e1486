//! `tg policy import`.

mod draft;
mod permissions;

use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use serde_json::Value;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::layers::older::JsonFile;
use tg_policy::layers::{FOLDER, Layer, POLICY_FILES, Tier};
use tg_policy::problem::Code;
use tg_policy::written::older::Permissions;
use tg_policy::{Library, Stack};
use tg_repo::Repo;

use self::draft::{Draft, Edit};
use self::permissions::Listing;
use super::ignored;
use crate::builtin::BUILTIN;
use crate::cli::{Outcome, here};
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, HEADING, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy import --dry-run    See what this project's settings would become
  tg policy import --user       Carry your own settings into your own policy";

/// Turn older tools' settings and Claude Code's permission lists into a policy
///
/// A project's shared settings go into its policy, and personal ones and variables into its local
/// policy. What a policy already says is kept, and no source is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Import the settings in your home directory, into your own policy
    #[arg(long)]
    user: bool,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Left {
    source: String,
    setting: String,
    reason: String,
}

#[derive(Serialize)]
struct Written {
    path: String,
    diff: String,
}

#[derive(Default, Serialize)]
struct Report {
    dry_run: bool,
    sources: Vec<String>,
    files: Vec<Written>,
    not_carried: Vec<Left>,
    /// The sources that could not be read at all.
    problems: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let here = here()?;
    let home = machine.home().context("HOME is not set, so no settings can be found")?;
    let root = Repo::discover(&here, None, None).map(|repo| repo.root().to_owned());
    let root = root.filter(|root| *root != home).unwrap_or_else(|| here.clone());
    let is_user = arguments.user || root == home;
    let library = Library::new(BUILTIN, machine.clone());
    let stack = library.stack(&if is_user { Vec::new() } else { library.project_homes(&here) });
    let older = stack.older();

    let mut report = Report { dry_run: arguments.dry_run, ..Report::default() };
    let mut drafts = Drafts(Vec::new());
    let [shared, local] = POLICY_FILES;
    let folder = if is_user { user_folder(&home, machine) } else { paths::join(&root, FOLDER) };
    let personal = if is_user { shared } else { local };
    for (index, layer) in stack.layers.iter().enumerate().filter(|(_, it)| it.translation.is_some())
    {
        let draft = match (layer.tier, &layer.base) {
            (Tier::Environment, _) => drafts.get(&folder, personal)?,
            (Tier::User, _) if is_user => drafts.get(&folder, shared)?,
            // A file in a part of a monorepo governs that part, and so must its policy.
            (Tier::Project, Some(base)) if paths::below(base, &root).is_some() => {
                drafts.get(&paths::join(base, FOLDER), shared)?
            }
            (Tier::Project, _) => drafts.get(&folder, shared)?,
            _ => {
                let file = short_path(&layer.name, machine);
                report.warnings.push(format!("{file} is your own; `--user` imports it"));
                continue;
            }
        };
        report.add_layer(&stack, index, layer, draft);
    }
    for (name, meaning) in
        older.variables.iter().filter(|(name, _)| machine.variable(name).is_some())
    {
        meaning.not_carried.iter().for_each(|reason| report.leave("the environment", name, reason));
    }
    for (harness, table) in &older.permissions {
        let user_anchor =
            format!("~/{}", table.user.rsplit_once('/').map_or("", |(folder, _)| folder));
        let files = if is_user {
            vec![(paths::join(&home, &table.user), shared, user_anchor.as_str())]
        } else {
            vec![
                (paths::join(&root, &table.project), shared, "."),
                (paths::join(&root, &table.local), local, "."),
            ]
        };
        for (path, spellings, anchor) in
            files.into_iter().filter(|(path, ..)| Path::new(path).is_file())
        {
            report.add_permissions(
                &path,
                (harness, table, anchor),
                drafts.get(&folder, spellings)?,
            );
        }
    }

    let edits =
        drafts.0.into_iter().map(|(_, draft)| draft.finish()).collect::<Result<Vec<_>, _>>()?;
    let edits: Vec<_> = edits.into_iter().flatten().collect();
    for edit in &edits {
        report.files.push(Written { path: edit.path.clone(), diff: edit.diff() });
        report.warnings.extend(ignored::warning(&edit.path, machine));
    }
    if !arguments.dry_run && !edits.is_empty() {
        edits.iter().try_for_each(Edit::write)?;
        let library = Library::new(BUILTIN, machine.clone());
        if !library.policy(&library.project_homes(&here)).overview().waiting.is_empty() {
            report
                .warnings
                .push("what approves or loosens counts only after `tg policy trust`".to_owned());
        }
    }
    if arguments.json {
        output::json(&report)?
    } else {
        report.show(machine)
    }
    Ok(Outcome::of(report.problems.is_empty()))
}

/// The user's folder that has a policy already, else the usual one.
fn user_folder(home: &str, machine: &Machine) -> String {
    let [names, _] = POLICY_FILES;
    let has_policy =
        |folder: &String| names.iter().any(|name| Path::new(folder).join(name).exists());
    let (usual, other) = (machine.config_dir(), paths::join(home, FOLDER));
    usual.filter(|usual| has_policy(usual) || !has_policy(&other)).unwrap_or(other)
}

/// The policy files that are added to, each opened once.
struct Drafts(Vec<(String, Draft)>);

impl Drafts {
    fn get(&mut self, folder: &str, spellings: [&str; 3]) -> anyhow::Result<&mut Draft> {
        let key = format!("{folder}/{}", spellings.concat());
        if self.0.iter().all(|(known, _)| *known != key) {
            self.0.push((key.clone(), Draft::open(folder, spellings)?));
        }
        let draft = self.0.iter_mut().find(|(known, _)| *known == key);
        draft.map(|(_, draft)| draft).context("the policy cannot be opened")
    }
}

impl Report {
    fn leave(&mut self, source: &str, setting: &str, reason: &str) {
        let [source, setting, reason] = [source, setting, reason].map(str::to_owned);
        self.not_carried.push(Left { source, setting, reason });
    }

    fn add_layer(&mut self, stack: &Stack, index: usize, layer: &Layer, draft: &mut Draft) {
        let Some(translation) = &layer.translation else { return };
        self.sources.push(layer.name.clone());
        if translation.is_skipped {
            let own = stack
                .problems
                .iter()
                .filter(|it| it.origin.layer == index && it.code == Code::OlderSetting);
            self.problems.extend(own.map(|problem| problem.message.clone()));
        }
        for (setting, reason) in &translation.not_carried {
            self.leave(&layer.name, setting, reason);
        }
        for key in draft.add(&translation.policy) {
            self.leave(&layer.name, &key, "the policy already sets it otherwise");
        }
    }

    fn add_permissions(&mut self, path: &str, from: (&str, &Permissions, &str), draft: &mut Draft) {
        let (harness, table, anchor) = from;
        let file = JsonFile::parse(std::fs::read(path));
        self.problems.extend(file.corrupt.map(|(cause, _)| format!("{path} is skipped: {cause}")));
        let Some(Value::Object(lists)) = file.value.get(&table.key) else { return };
        self.sources.push(path.to_owned());
        for (key, entries) in lists {
            let (Some(decision), Some(entries)) = (table.lists.get(key), entries.as_array()) else {
                self.leave(path, &format!("{}.{key}", table.key), "it is not a list of rules");
                continue;
            };
            let listing = Listing { harness, tools: &table.tools, decision: *decision, anchor };
            for entry in entries {
                match entry.as_str().ok_or("it is not text").and_then(|entry| listing.rule(entry)) {
                    Ok((id, rule)) => draft.add_rule(&id, &rule),
                    Err(reason) => {
                        let entry = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
                        self.leave(path, &format!("{key}: {entry}"), reason);
                    }
                }
            }
        }
    }

    fn show(&self, machine: &Machine) {
        self.sources.iter().for_each(|source| say!("Read {}", short_path(source, machine)));
        for Written { path, diff } in &self.files {
            let verb = if self.dry_run { "Would write" } else { "Wrote" };
            say!("{} {}", paint(GOOD, verb), short_path(path, machine));
            for line in diff.lines().filter(|_| self.dry_run) {
                say!("{}", paint(if line.starts_with('+') { GOOD } else { DIM }, printable(line)));
            }
        }
        if self.files.is_empty() && self.problems.is_empty() {
            say!(
                "There is nothing {}to import.",
                if self.sources.is_empty() { "here " } else { "new " }
            );
        }
        for group in self.not_carried.chunk_by(|one, other| one.source == other.source) {
            let source = short_path(group.first().map_or("", |left| &left.source), machine);
            say!("{}", paint(HEADING, format!("Not carried over from {source}")));
            group.iter().for_each(|left| say!("  {} ({})", printable(&left.setting), left.reason));
        }
        self.warnings.iter().for_each(output::warning);
        self.problems.iter().for_each(|problem| output::error(printable(problem)));
    }
}
