//! `tg policy trust`.

use anyhow::Context;
use serde_json::json;
use tg_author::diff::{Loosening, Review};
use tg_author::trust::{Consent, Ledger, Standing};
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::Library;

use crate::builtin::BUILTIN;
use crate::cli::{Exit, here};
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, HEADING, LITERAL, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy trust --dry-run    See what this project's policy would loosen
  tg policy trust              Let it
  tg policy trust --revoke     Take that back";

/// Let a project's policy loosen safety rules and approve calls
///
/// Until then it can only tighten them. Trust covers the files as they are now, with all that they
/// extend, and any edit ends it. Locks hold either way.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The directory whose policy is meant, if not the working one
    directory: Option<String>,
    /// Show what would change, and record nothing
    #[arg(long, conflicts_with_all = ["list", "revoke"])]
    dry_run: bool,
    /// List every trusted file
    #[arg(long, conflicts_with_all = ["revoke", "directory"])]
    list: bool,
    /// Stop trusting the policy of this directory
    #[arg(long)]
    revoke: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let library = Library::new(BUILTIN, machine.clone());
    let mut ledger = Ledger::open(&library)?;
    if arguments.list {
        return list(&ledger, arguments.json, machine);
    }
    let directory = directory(arguments)?;
    if arguments.revoke {
        let revoked = ledger.revoke(&directory)?;
        if arguments.json {
            output::json(&json!({ "revoked": revoked }))?;
        } else if revoked.is_empty() {
            say!("No policy is trusted here.");
        } else {
            revoked
                .iter()
                .for_each(|file| say!("No longer trusted: {}", short_path(file, machine)));
        }
        return Ok(Exit::Done);
    }

    let Consent { has_policy, files, review, broken, warnings, is_recorded } =
        ledger.trust(&directory, arguments.dry_run)?;
    if arguments.json {
        let Review { weakens, approves, runs, describes } = &review;
        output::json(&json!({
            "files": files, "recorded": is_recorded, "broken": broken,
            "weakens": weakens, "approves": approves, "runs": runs, "describes": describes,
        }))?;
    } else if !broken.is_empty() {
        warnings.iter().for_each(output::error);
        say!("Nothing was trusted: a file with a mistake can only tighten.");
    } else if files.is_empty() {
        let state = if has_policy { "Already trusted" } else { "There is no project policy here" };
        say!("{state}.");
    } else {
        show(&review);
        let verb = if is_recorded { "Trusted" } else { "Would trust" };
        files.iter().for_each(|file| say!("{} {}", paint(GOOD, verb), short_path(file, machine)));
        if is_recorded {
            say!(
                "An edit to it, or to what it extends, ends this. So does `tg policy trust --revoke`."
            );
        }
    }
    Ok(Exit::of(broken.is_empty()))
}

/// The directory without links, as the hook sees it. One that is gone can still be revoked.
fn directory(arguments: &Arguments) -> anyhow::Result<String> {
    let here = here()?;
    let Some(named) = &arguments.directory else { return Ok(here) };
    match std::fs::canonicalize(named) {
        Ok(real) if !real.is_dir() => anyhow::bail!("{} is not a directory", printable(named)),
        Ok(real) => Ok(paths::of(&real)),
        Err(_) if arguments.revoke => Ok(paths::join(&here, &paths::portable(named))),
        Err(cause) => Err(cause).with_context(|| format!("{} cannot be found", printable(named))),
    }
}

fn list(ledger: &Ledger<'_>, as_json: bool, machine: &Machine) -> anyhow::Result<Exit> {
    let rows = ledger.files().into_iter().map(|(file, standing)| match standing {
        Standing::Trusted => (file, (GOOD, "trusted")),
        Standing::Changed => (file, (WARN, "changed")),
        Standing::Missing => (file, (DIM, "missing")),
    });
    if as_json {
        let files: Vec<_> =
            rows.map(|(file, (_, state))| json!({ "path": file, "state": state })).collect();
        output::json(&json!({ "files": files }))?;
    } else if rows.len() == 0 {
        say!("No project's policy is trusted.");
    } else {
        for (file, (style, state)) in rows {
            say!("{}  {}", paint(style, state), short_path(file, machine));
        }
    }
    Ok(Exit::Done)
}

fn show(review: &Review) {
    if review.is_empty() {
        say!("This policy loosens no safety rule and approves nothing.");
    }
    for (heading, changes) in [
        ("Safety rules that change", &review.weakens),
        ("Calls that skip the prompt", &review.approves),
        ("Commands that rules run or rewrite", &review.runs),
    ] {
        if !changes.is_empty() {
            say!("{}", paint(HEADING, heading));
        }
        for Loosening { how, rules } in changes {
            let colon = if rules.is_empty() { "" } else { ": " };
            say!("  {}{colon}{}", paint(LITERAL, printable(&rules.join(", "))), printable(how));
        }
    }
    if !review.describes.is_empty() {
        say!("{}", paint(HEADING, "Descriptions that safety rules go by"));
        say!("  {}", paint(LITERAL, printable(&review.describes.join(", "))));
    }
}
