//! `tg policy replay`.

mod report;
mod sources;
mod spoken;

use std::path::PathBuf;

use anyhow::Context;
use tg_author::diff;
use tg_author::rehearsal::Rehearsal;
use tg_author::replay::Replay;
use tg_author::version::{self, Version};
use tg_base::Machine;

use self::sources::Input;
use super::setup::setup;
use crate::builtin::BUILTIN;
use crate::cli::{Exit, here};
use crate::protocol::transcripts::{Detail, Reader};

const EXAMPLES: &str = "\
Examples:
  tg policy replay
  tg policy replay --policy .token-guard --against HEAD
  tg policy replay --policy candidate.toml ~/.claude/projects payloads.jsonl
  tg policy replay --policy . --against origin/main --log";

/// Play past sessions through the guard, and show how often each rule would have spoken
///
/// Calls are only judged, never run, against the files as they are today. With `--policy`, it shows
/// what that policy would newly refuse or let through. Both policies then stand on this machine's
/// managed and user layers, and are taken as trusted.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// JSON Lines files, folders of them, or `-`: transcripts, decision logs or hook payloads
    /// [default: this machine's Claude Code, Codex and Gemini CLI transcripts]
    files: Vec<PathBuf>,
    /// A candidate policy: a file, a folder or a git revision
    #[arg(long, value_name = "CANDIDATE")]
    policy: Option<String>,
    /// The policy to compare it with [default: the project's, in this directory]
    #[arg(long, value_name = "OLD", requires = "policy")]
    against: Option<String>,
    /// Read this machine's decision log, in place of its transcripts
    #[arg(long)]
    log: bool,
    /// How many calls to show for each rule
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=100))]
    samples: u8,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let cwd = here()?;
    match &arguments.policy {
        Some(candidate) => compare(candidate, arguments, machine, cwd),
        None => rehearse(arguments, machine, &cwd),
    }
}

fn rehearse(arguments: &Arguments, machine: &Machine, cwd: &str) -> anyhow::Result<Exit> {
    let mut rehearsal = Rehearsal::new(BUILTIN, machine, arguments.samples.into())
        .context("a temporary folder cannot be made")?;
    let rehearsing = rehearsal.machine().clone();
    let reader = Reader::new(&rehearsing, cwd, Detail::Sessions);
    let mut input = Input::read(arguments, reader, (machine, cwd), &mut |event, place| {
        rehearsal.play(event, place);
    })?;
    input.warnings.extend(rehearsal.tally.warnings.iter().cloned());
    if arguments.json {
        spoken::json(&rehearsal.tally, &input)?
    } else {
        spoken::text(&rehearsal.tally, &input)
    }
    Ok(Exit::Done)
}

fn compare(
    candidate: &str,
    arguments: &Arguments,
    machine: &Machine,
    cwd: String,
) -> anyhow::Result<Exit> {
    let new = Version::named(candidate, &cwd)?;
    let old = match &arguments.against {
        Some(name) => Version::named(name, &cwd)?,
        None => Version::working_tree(&cwd),
    };
    let [before, after] = version::in_force(&old, &new, setup(&cwd, machine))?;
    let changes =
        diff::changes((&before.subject.stack, &old.top), (&after.subject.stack, &new.top));
    let untuned = version::untuned(machine);
    let policies = (before.subject.policy(), after.subject.policy());
    let replay = Replay {
        builtin: BUILTIN,
        machine: &untuned,
        old: policies.0.image(),
        new: policies.1.image(),
        only_tightens: before.errors.is_empty() && diff::only_tighten(&changes),
        samples: arguments.samples.into(),
    };
    let detail = if replay.needs_sessions() { Detail::Sessions } else { Detail::Calls };
    let (reader, mut input) = (Reader::new(&untuned, &cwd, detail), Input::default());
    let tally = replay.run(|feed| {
        input = Input::read(arguments, reader, (machine, &cwd), &mut |event, place| {
            feed.push(event, place.clone());
        })?;
        anyhow::Ok(())
    })?;
    input.warnings.extend(before.errors.iter().cloned());
    if changes.is_empty() {
        input
            .warnings
            .push("the two policies are the same; name the old one with --against".to_owned());
    }
    let report = report::Report { old: &old.name, new: &new.name, tally: &tally, input: &input };
    if arguments.json {
        report.json()?
    } else {
        report.text()
    }
    Ok(Exit::Done)
}
