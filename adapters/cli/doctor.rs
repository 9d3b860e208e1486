//! `tg doctor`.

use serde_json::json;
use tg_base::Machine;
use tg_base::text::printable;

use super::Exit;
use crate::install::health::{self, Ailment, Severity};
use crate::install::{Setup, git, in_force, mcp};
use crate::render::output::{self, say, short_path};
use crate::render::page::figures::counted;
use crate::render::style::{BAD, DIM, GOOD, HEADING, WARN, paint};

/// Find out why a guard is silent, and how to cure it
///
/// It checks hooks, the binary that they run, the harnesses' own switches, policies and adapter
/// tables. It changes nothing, and exits 1 if it finds a problem.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tg doctor\n  tg doctor --json")]
pub struct Arguments {
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let setup = Setup::new(machine)?;
    let harnesses = health::of_harnesses(&setup);
    let mut found: Vec<_> = harnesses.iter().flat_map(|it| it.ailments.clone()).collect();
    let git = git::health(&setup);
    let is_in_git = git.as_ref().is_some_and(|git| git.guarded);
    found.extend(git.into_iter().flat_map(|git| git.ailments));
    if found.is_empty() && !is_in_git && harnesses.iter().all(|it| it.files.is_empty()) {
        let message = "No harness was found, and no hook is installed.";
        let cure = "Run `tg init --target HARNESS`.";
        found.push(Ailment::problem("not-installed", "tg", message, cure));
    }
    found.extend(mcp::registration(&setup).ailments);
    let policy = in_force::read(&setup);
    found.extend(policy.ailments);
    found.extend(health::of_machine(&setup));
    found.sort_by_key(|it| it.severity);
    let problems = found.iter().filter(|it| it.severity == Severity::Problem).count();
    let mut guarded: Vec<_> =
        harnesses.iter().filter(|it| it.guarded && it.present).map(|it| &*it.name).collect();
    guarded.extend(is_in_git.then_some(crate::protocol::git::NAME));
    if arguments.json {
        output::json(&json!({
            "ok": problems == 0, "guarded": guarded, "policy_version": policy.version,
            "findings": found,
        }))?;
    } else {
        let guarded = if guarded.is_empty() { "none".to_owned() } else { guarded.join(", ") };
        let count = match problems {
            0 => paint(GOOD, "No problems.".to_owned()),
            _ => paint(BAD, counted(problems, "problem") + "."),
        };
        say!("{count} Guarded: {guarded}.");
        show(&found, machine);
    }
    Ok(Exit::of(problems == 0))
}

/// Each ailment, with its place and its cure.
pub fn show(ailments: &[Ailment], machine: &Machine) {
    for Ailment { severity, subject, file, message, cure, .. } in ailments {
        let label = match severity {
            Severity::Problem => paint(BAD, "problem"),
            Severity::Notice => paint(WARN, "notice"),
        };
        say!("\n{label} {}: {}", paint(HEADING, subject), printable(message));
        if let Some(file) = file {
            say!("  {}", paint(DIM, short_path(file, machine)));
        }
        say!("  {}", printable(cure));
    }
}
