//! `tg policy trust`.

mod review;

use anyhow::Context;
use serde_json::json;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::compile::compile;
use tg_policy::layers::trust::Records;
use tg_policy::layers::{Home, Tier};
use tg_policy::{Library, Policy};

use self::review::{Change, Review};
use crate::builtin::BUILTIN;
use crate::cli::{Outcome, here};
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

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let path = Records::path(machine).context("HOME is not set, so trust cannot be recorded")?;
    let mut records = Records::read(&path).with_context(|| {
        format!("{path} cannot be read; update tg, or delete it to start again")
    })?;
    let library = Library::new(BUILTIN, machine.clone());
    if arguments.list {
        return list(&records, arguments, &library);
    }
    let directory = directory(arguments)?;
    let save = |records: &Records| {
        records.write(&path).with_context(|| format!("{path} cannot be written"))
    };
    if arguments.revoke {
        let is_here =
            |file: &String, _: &mut String| paths::below(&directory, directory_of(file)).is_some();
        let revoked: Vec<_> = records.files.extract_if(.., is_here).map(|(file, _)| file).collect();
        if !revoked.is_empty() {
            save(&records)?;
        }
        if arguments.json {
            output::json(&json!({ "revoked": revoked }))?;
        } else if revoked.is_empty() {
            say!("No policy is trusted here.");
        } else {
            revoked
                .iter()
                .for_each(|file| say!("No longer trusted: {}", short_path(file, machine)));
        }
        return Ok(Outcome::Done);
    }

    // What is shown and what is recorded come from one reading of the files.
    let homes = library.project_homes(&directory);
    let stack = library.stack(&homes);
    let policy = Policy::new(compile(&stack, &BUILTIN.policy()).image);
    let review = Review::new(&stack, &policy.overview().waiting);
    let in_force = stack.order();
    let untrusted =
        stack.tops_where(|layer| !layer.trusted).into_iter().filter(|top| in_force.contains(top));
    let files: Vec<_> = untrusted
        .filter_map(|top| Some((stack.layers.get(top)?.name.clone(), stack.digest(top))))
        .collect();
    // What a broken file says cannot be shown for sure, so it cannot be agreed to.
    let broken =
        policy.overview().layers.into_iter().filter(|layer| layer.broken && !layer.trusted);
    let broken: Vec<_> = broken.map(|layer| layer.name).collect();
    let is_recorded = !arguments.dry_run && broken.is_empty() && !files.is_empty();
    if is_recorded {
        records.files.extend(files.iter().cloned());
        save(&records)?;
        // This compiles and caches the policy, so that no call has to.
        library.policy(&homes);
    }

    let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
    if arguments.json {
        let Review { weakens, approves, runs, describes } = &review;
        output::json(&json!({
            "files": names, "recorded": is_recorded, "broken": broken,
            "weakens": weakens, "approves": approves, "runs": runs, "describes": describes,
        }))?;
    } else if !broken.is_empty() {
        policy.root().warnings.iter().for_each(output::error);
        say!("Nothing was trusted: a file with a mistake can only tighten.");
    } else if files.is_empty() {
        let state =
            if homes.is_empty() { "There is no project policy here" } else { "Already trusted" };
        say!("{state}.");
    } else {
        show(&review);
        let verb = if is_recorded { "Trusted" } else { "Would trust" };
        names.iter().for_each(|file| say!("{} {}", paint(GOOD, verb), short_path(file, machine)));
        if is_recorded {
            say!(
                "An edit to it, or to what it extends, ends this. So does `tg policy trust --revoke`."
            );
        }
    }
    Ok(Outcome::of(broken.is_empty()))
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

/// The directory that a project's file governs: the one above its hidden folder, if it is in one.
fn directory_of(file: &str) -> &str {
    let folder = paths::parent(file).unwrap_or(file);
    paths::parent(folder).filter(|_| paths::name(folder).starts_with('.')).unwrap_or(folder)
}

fn list(records: &Records, arguments: &Arguments, library: &Library) -> anyhow::Result<Outcome> {
    let state = |file: &String| {
        let stack = library.stack(&[Home::file(Tier::Project, file.clone())]);
        match stack.layers.iter().find(|layer| layer.name == *file && layer.tier == Tier::Project) {
            _ if !std::path::Path::new(file).exists() => (DIM, "missing"),
            Some(layer) if layer.trusted => (GOOD, "trusted"),
            _ => (WARN, "changed"),
        }
    };
    let rows = records.files.keys().map(|file| (file, state(file)));
    if arguments.json {
        let files: Vec<_> =
            rows.map(|(file, (_, state))| json!({ "path": file, "state": state })).collect();
        output::json(&json!({ "files": files }))?;
    } else if records.files.is_empty() {
        say!("No project's policy is trusted.");
    } else {
        for (file, (style, state)) in rows {
            say!("{}  {}", paint(style, state), short_path(file, library.machine()));
        }
    }
    Ok(Outcome::Done)
}

fn show(review: &Review) {
    if review.is_empty() {
        say!("This policy loosens no safety rule and approves nothing.");
    }
    for (heading, changes) in [
        ("Safety rules that change", &review.weakens),
        ("Calls that skip the prompt", &review.approves),
        ("Commands that run when you commit", &review.runs),
    ] {
        if !changes.is_empty() {
            say!("{}", paint(HEADING, heading));
        }
        for Change { how, rules } in changes {
            let colon = if rules.is_empty() { "" } else { ": " };
            say!("  {}{colon}{}", paint(LITERAL, printable(&rules.join(", "))), printable(how));
        }
    }
    if !review.describes.is_empty() {
        say!("{}", paint(HEADING, "Descriptions that safety rules go by"));
        say!("  {}", paint(LITERAL, printable(&review.describes.join(", "))));
    }
}
