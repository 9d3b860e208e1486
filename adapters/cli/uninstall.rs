//! `tg uninstall`.

use std::path::Path;

use anyhow::Context;
use serde_json::json;
use tg_base::Machine;
use tg_base::text::printable;
use tg_snapshot::Usage;

use super::{Exit, changes};
use crate::install::plan::{FileEffect, Plan};
use crate::install::site::Reach;
use crate::install::{Setup, Target, copy};
use crate::render::output::{self, say, short_path};
use crate::render::page::figures::size;

const EXAMPLES: &str = "\
Examples:
  tg uninstall --dry-run          Show the changes as a diff, and make none
  tg uninstall --target cursor    Unhook one harness
  tg uninstall --purge            Also delete state and caches";

/// Take out what `tg init` put in, and nothing else
///
/// A file that has not changed since is given back byte for byte. Policies that you wrote stay.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A harness, `all`, `mcp`, `git`, `repo` or `repo:HARNESS` [default: all, and what you installed in this
    /// repository]
    #[arg(long, value_delimiter = ',', num_args = 1..)]
    target: Vec<Target>,
    /// Also delete state and caches: trust records, approvals, compiled policies, and all that `tg undo` and
    /// `tg breaker rollback` could bring back
    #[arg(long, conflicts_with = "target")]
    purge: bool,
    /// Also delete this project's breaker state, checkpoints and backups
    #[arg(long, conflicts_with = "purge")]
    purge_breaker: bool,
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let Arguments { target, purge, purge_breaker, dry_run, json } = arguments;
    let setup = Setup::new(machine)?;
    let mut plan = Plan::new(&setup);
    setup.select(target)?.into_iter().for_each(|site| plan.uninstall(site, false));
    for (reach, whole) in [(Reach::User, Target::All), (Reach::Repo, Target::Repo(None))] {
        if target.is_empty() {
            // Hooks that came with the clone are the team's.
            setup.sites(reach).for_each(|site| plan.uninstall(site, reach == Reach::Repo));
        }
        if target.is_empty() || target.contains(&whole) {
            plan.unset_mode(reach);
        }
    }
    setup.select_mcp(target, |_| true).into_iter().for_each(|site| plan.uninstall_mcp(site));
    if target.contains(&Target::Git) {
        plan.uninstall_git()?;
    } else if target.is_empty() {
        // It fails only where git finds no repository, and so no hooks.
        _ = plan.uninstall_git();
    }
    if !dry_run {
        plan.apply();
    }
    plan.changes.retain(|change| change.effect != FileEffect::Unchanged);
    let is_done = changes::all_made(&plan.changes);
    if target.is_empty() && is_done {
        plan.changes.extend(copy::remove(machine, *dry_run));
    }
    // The state holds the backups, which a file that could not be restored still needs.
    let mut purged: Vec<_> =
        [machine.state_dir(), machine.cache_dir()].into_iter().flatten().collect();
    purged.dedup();
    purged.retain(|directory| *purge && is_done && Path::new(directory).exists());
    let work = if purged.is_empty() { Vec::new() } else { purge_work(*dry_run, machine) };
    for directory in purged.iter().filter(|_| !dry_run) {
        std::fs::remove_dir_all(directory)
            .with_context(|| format!("{directory} cannot be deleted"))?;
    }
    if *purge_breaker && is_done {
        purged.extend(purge_this_breaker(*dry_run, machine)?);
    }
    if *json {
        let changes = changes::as_json(&plan.changes, *dry_run);
        output::json(
            &json!({ "dry_run": dry_run, "changes": changes, "purged": purged, "work": work }),
        )?;
        return Ok(Exit::of(is_done));
    }
    changes::show(&plan.changes, *dry_run, machine);
    let verb = if *dry_run { "Would delete" } else { "Deleted" };
    purged.iter().for_each(|directory| say!("{verb} {}", short_path(directory, machine)));
    work.iter().for_each(|what| say!("{verb} {}", printable(what)));
    if plan.changes.is_empty() && purged.is_empty() {
        say!("Nothing of token-guard's is installed.");
    }
    Ok(Exit::of(is_done))
}

/// The kept work that goes with the state directory, in words. What is still in a repository goes here.
fn purge_work(dry_run: bool, machine: &Machine) -> Vec<String> {
    let mut work = Vec::new();
    for Usage { root, bytes, steps, backups, .. } in Usage::all(machine) {
        let root = short_path(&root, machine);
        work.push(format!("the checkpoints and undo steps ({steps}, {}) of {root}", size(bytes)));
        work.extend(backups.iter().map(|id| format!("the rollback backup {id} of {root}")));
    }
    let refs = tg_breaker::purge_older_refs(machine, dry_run).into_iter();
    work.extend(refs.map(|(root, name)| format!("{name} of {}", short_path(&root, machine))));
    work
}

/// The folder of this project's breaker, if it had one, and its checkpoints and backups.
fn purge_this_breaker(dry_run: bool, machine: &Machine) -> anyhow::Result<Vec<String>> {
    let guard = crate::builtin::guard(machine.clone());
    let breaker = super::breaker_of(&guard, Some(Path::new(".")))?;
    let folder = breaker.has_state().then(|| breaker.folder().to_string_lossy().into_owned());
    let purged = Vec::from_iter(folder.into_iter().chain(breaker.references()));
    if !purged.is_empty() && !dry_run {
        breaker.purge()?;
    }
    Ok(purged)
}
