//! `tg init`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use tg_base::Machine;
use tg_policy::Mode;

use super::{Exit, changes, doctor};
use crate::install::copy::KeptCopy;
use crate::install::health::{self, Ailment};
use crate::install::mcp::Serves;
use crate::install::plan::Plan;
use crate::install::site::{Reach, Site};
use crate::install::{Setup, Target};
use crate::render::output::{self, say, short_path};
use crate::render::style::{LITERAL, paint};

const EXAMPLES: &str = "\
Examples:
  tg init                          Guard every harness found on this machine
  tg init --dry-run                Show the changes as a diff, and make none
  tg init --target claude,codex    Guard these two
  tg init --target repo            Write hooks that travel with this repository
  tg init --target git             Check this repository's commits in git's own hooks
  tg init --mode warn              Ask in place of refusing";

/// Guard the agents on this machine
///
/// It installs the hook, the MCP entry, the scout subagent and the token-economy skill.
/// Settings are merged: everything else in them stays as it is, and a second run changes nothing.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A harness, `all`, `mcp`, `git`, `repo` or `repo:HARNESS` [default: the harnesses that are found]
    #[arg(long, value_delimiter = ',', num_args = 1..)]
    target: Vec<Target>,
    /// How far rules are enforced, written to your policy, or with `repo` to the repository's
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::WORDS)
        .try_map(|word| Mode::from_word(&word).ok_or("it is not a mode")))]
    mode: Option<Mode>,
    /// Take out the hooks of the Node token-guard and of token-sentinel
    #[arg(long)]
    replace_older: bool,
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let setup = Setup::new(machine)?;
    let mut sites = setup.select(&arguments.target)?;
    if arguments.target.is_empty() {
        sites.extend(setup.sites(Reach::User).filter(Site::is_present).map(|it| setup.host(it)));
    }
    let mut plan = Plan::new(&setup);
    sites.iter().for_each(|site| plan.install(*site, arguments.replace_older));
    // The older tools put their hooks in the project, unless told otherwise.
    let in_repo = sites.iter().map(|site| Site { reach: Reach::Repo, ..*site });
    let mut left: Vec<Ailment> = Vec::new();
    for site in sites.iter().copied().chain(in_repo) {
        match health::older(site) {
            Some(_) if arguments.replace_older => plan.retire_older(site),
            Some(offer) if left.iter().all(|it| it.file != offer.file) => left.push(offer),
            _ => {}
        }
    }
    let served = setup.select_mcp(&arguments.target, |site| site.is_present());
    // Instructions that were written for the older tools name theirs.
    let wants_all = arguments.target.contains(&Target::Mcp) || arguments.replace_older;
    let serves = if wants_all { Serves::All } else { Serves::Few };
    left.extend(
        served.iter().filter_map(|it| plan.install_mcp(*it, serves, arguments.replace_older)),
    );
    let in_git = arguments.target.contains(&Target::Git);
    if in_git {
        left.extend(plan.install_git(&setup.program)?);
    }
    let is_found = in_git || !sites.is_empty() || !served.is_empty();
    if let Some(mode) = arguments.mode {
        sites.iter().for_each(|site| plan.set_mode(site.reach, mode));
        if sites.is_empty() && is_found {
            plan.set_mode(Reach::User, mode);
        }
    }
    // It comes first, so that no hook is left naming a file that could not be written.
    let copy = KeptCopy::needed(machine).filter(|_| is_found);
    let copied = copy.as_ref().map(|copy| copy.refresh(arguments.dry_run)).transpose()?;
    if !arguments.dry_run {
        plan.apply();
        let is_chosen = |name: &String| sites.iter().any(|site| site.name == name);
        let chosen = health::of_harnesses(&setup).into_iter().filter(|it| is_chosen(&it.name));
        let is_news = |it: &Ailment| {
            !["older-tool", "unreadable-settings", "not-installed"].contains(&it.code)
        };
        left.extend(chosen.flat_map(|health| health.ailments).filter(is_news));
    }
    plan.changes.splice(..0, copied);
    let is_done = is_found && changes::all_made(&plan.changes);
    if arguments.json {
        let changes = changes::as_json(&plan.changes, arguments.dry_run);
        let dry_run = arguments.dry_run;
        output::json(&json!({ "dry_run": dry_run, "changes": changes, "remaining": left }))?;
        return Ok(Exit::of(is_done));
    }
    changes::show(&plan.changes, arguments.dry_run, machine);
    doctor::show(&left, machine);
    let typed = |command| paint(LITERAL, command);
    if !is_found {
        say!("No harness was found. Name one, as in `{}`.", typed("tg init --target claude"));
    } else if is_done && !arguments.dry_run && !sites.is_empty() {
        let (test, trust) = (typed("tg test"), typed("tg policy trust"));
        say!("\nRestart any agent that is running. `{test}` proves that the hooks work.");
        if let Some(folder) = copy.as_ref().and_then(|copy| copy.folder_to_add(machine)) {
            say!(
                "To type `{}` yourself, add {} to PATH.",
                typed("tg"),
                short_path(folder, machine)
            );
        }
        let loosens = arguments.mode.is_some_and(|mode| mode != Mode::Block);
        if loosens && sites.iter().any(|site| site.reach == Reach::Repo) {
            say!("A repository's mode loosens safety rules only after `{trust}`.");
        }
    }
    Ok(Exit::of(is_done))
}
