//! Older tools' settings and harnesses' permission lists, carried into policy files.
//!
//! What a policy already says is kept, and no source is changed.

mod draft;
mod permissions;
mod specifier;

use std::path::Path;

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::Serialize;
use serde_json::Value;
use tg_base::{Machine, paths};
use tg_policy::Stack;
use tg_policy::layers::older::JsonFile;
use tg_policy::layers::{FOLDER, Layer, POLICY_FILES, Tier};
use tg_policy::problem::Code;
use tg_policy::written::older::Permissions;
use tg_repo::Repo;

use self::draft::{Draft, Edit};
use self::permissions::Listing;
use crate::{FileError, Setup, ignored};

/// Why nothing is imported.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("HOME is not set, so no settings can be found")]
    NoHome,
    #[error("{0} is not valid TOML ({1}); run `tg policy lint`")]
    Invalid(String, String),
    #[error("add `{0}` to `extends` in {1}, then import again")]
    NotExtended(String, String),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What the user asks for.
#[derive(Clone, Copy)]
pub struct Options {
    /// Whether their own settings are meant, rather than the project's.
    pub user: bool,
    /// Whether nothing is written.
    pub dry_run: bool,
}

/// A setting that is not carried over.
#[derive(Serialize)]
pub struct Left {
    /// Its file.
    pub source: String,
    /// Its name.
    pub setting: String,
    /// Why.
    pub reason: String,
}

/// A policy file that is added to.
#[derive(Serialize)]
pub struct Written {
    /// Its path.
    pub path: String,
    /// The change, as a unified diff.
    pub diff: String,
}

/// What an import did, or would.
#[derive(Default, Serialize)]
pub struct Report {
    /// Whether nothing was written.
    pub dry_run: bool,
    /// The files and variables that were read.
    pub sources: Vec<String>,
    /// The policies that gain something.
    pub files: Vec<Written>,
    /// What was left out.
    pub not_carried: Vec<Left>,
    /// The sources that could not be read at all.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
}

/// Imports what applies in the working directory. A warning names a file as `shorten` spells it.
pub fn run(
    options: Options,
    setup: Setup<'_>,
    shorten: impl Fn(&str) -> String,
) -> Result<Report, Error> {
    let Setup { machine, directory: here, .. } = setup;
    let home = machine.home().ok_or(Error::NoHome)?;
    let root = Repo::discover(here, None, None).map(|repo| repo.root().to_owned());
    let root = root.filter(|root| *root != home).unwrap_or_else(|| here.to_owned());
    let is_user = options.user || root == home;
    let library = setup.library();
    let stack = library.stack(&if is_user { Vec::new() } else { library.project_homes(here) });
    let older = stack.older();

    let mut report = Report { dry_run: options.dry_run, ..Report::default() };
    let mut drafts = Drafts::default();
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
                let file = shorten(&layer.name);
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
            let draft = drafts.get(&folder, spellings)?;
            report.add_permissions(&path, (harness, table, anchor), draft);
        }
    }

    let edits = drafts.0.into_values().map(Draft::finish).collect::<Result<Vec<_>, _>>()?;
    let edits: Vec<_> = edits.into_iter().flatten().collect();
    for edit in &edits {
        report.files.push(Written { path: edit.path.clone(), diff: edit.diff() });
        report.warnings.extend(ignored::warning(&edit.path, setup));
    }
    if !options.dry_run && !edits.is_empty() {
        edits.iter().try_for_each(Edit::write)?;
        let library = setup.library();
        if !library.policy(&library.project_homes(here)).overview().waiting.is_empty() {
            let warning = "what approves or loosens counts only after `tg policy trust`";
            report.warnings.push(warning.to_owned());
        }
    }
    Ok(report)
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
#[derive(Default)]
struct Drafts(IndexMap<(String, [&'static str; 3]), Draft>);

impl Drafts {
    fn get(&mut self, folder: &str, spellings: [&'static str; 3]) -> Result<&mut Draft, Error> {
        Ok(match self.0.entry((folder.to_owned(), spellings)) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(free) => free.insert(Draft::open(folder, spellings)?),
        })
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
            let own = stack.problems.iter().filter(|problem| problem.origin.layer == index);
            let own = own.filter(|problem| problem.code == Code::OlderSetting);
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
        let file = JsonFile::read(path);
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
}
