//! `tg policy new`.

use std::{fs, io};

use anyhow::{Context, bail};
use serde_json::json;
use tg_base::{Machine, paths};
use tg_policy::layers::{FOLDER, POLICY_FILES};

use super::setup::setup;
use crate::cli::{Exit, here};
use crate::render::output::{self, say};
use crate::render::style::{DIM, GOOD, LITERAL, paint};

const IGNORED: &str = "git ignores the policy, so nobody else will get it. \
    `git check-ignore -v .token-guard` names the line to take out.";

/// Write a starter policy in this directory
///
/// The schema is written beside it, so that editors complete keys without a network. No file is
/// ever overwritten.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tg policy new\n  tg policy new --format yaml")]
pub struct Arguments {
    /// The policy's syntax
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Toml,
    #[value(alias = "yml")]
    Yaml,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let directory = here()?;
    let [spellings @ [toml, yaml, _], _] = POLICY_FILES;
    let relative = |name: &str| format!("{FOLDER}/{name}");
    if let Some(path) = spellings.map(relative).iter().find(|it| fs::symlink_metadata(it).is_ok()) {
        bail!("{path} is already there; edit it, and check it with `tg policy lint`");
    }
    let (name, starter) = match arguments.format {
        Format::Toml => (toml, include_str!("starter.toml")),
        Format::Yaml => (yaml, include_str!("starter.yaml")),
    };
    let schema = format!("{:#}\n", tg_policy::written::schema());
    let files = [
        (name, starter, "the policy"),
        (
            "policy.schema.json",
            &schema,
            "completion in editors; `tg policy schema` prints it afresh",
        ),
        (".gitignore", "policy.local.*\n", "keeps your own policy.local.toml out of git"),
    ];
    fs::create_dir_all(FOLDER).with_context(|| format!("{FOLDER} cannot be made"))?;
    let mut written = Vec::new();
    for (path, text, purpose) in files.map(|(name, text, purpose)| (relative(name), text, purpose))
    {
        match tg_base::file::create(&path, text.as_bytes(), tg_base::file::Access::Usual) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            result => result.with_context(|| format!("{path} cannot be written"))?,
        }
        written.push((path, purpose));
    }
    let policy = paths::join(&directory, &relative(name));
    let warning =
        tg_author::ignored::git_ignores(&policy, setup(&directory, machine)).then_some(IGNORED);
    if arguments.json {
        let written: Vec<_> = written.iter().map(|(path, _)| path).collect();
        output::json(&json!({ "written": written, "warnings": warning.as_slice() }))?;
        return Ok(Exit::Done);
    }
    let width = written.iter().map(|(path, _)| path.len()).max().unwrap_or(0);
    for (path, purpose) in &written {
        say!("{} {path:width$}  {}", paint(GOOD, "Wrote"), paint(DIM, purpose));
    }
    warning.iter().for_each(output::warning);
    say!("Edit the policy, then run `{}`.", paint(LITERAL, "tg policy lint"));
    Ok(Exit::Done)
}
