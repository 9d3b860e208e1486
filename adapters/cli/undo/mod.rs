//! `tg undo`.

mod diff;
mod list;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_snapshot::{Step, Timeline, Wish};

use self::report::Report;
use super::Exit;
use crate::render::output::{self, say};

const EXAMPLES: &str = "\
Examples:
  tg undo                   Take back the last call that changed something
  tg undo --list            See the calls, and what each changed
  tg undo 12 --diff         See what taking back call 12 would change
  tg undo -- notes.md       Bring back one file";

/// Bring back what an agent's call changed or destroyed
///
/// A file that has changed again since is left alone and named, and the exit code is then 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A step from `--list`. The default is the last call that has not been taken back
    id: Option<u64>,
    /// Only these files and folders
    #[arg(last = true)]
    paths: Vec<PathBuf>,
    /// Show the steps, newest first
    #[arg(long, conflicts_with_all = ["diff", "dry_run", "force"])]
    list: bool,
    /// Show a diff of what would change, and change nothing
    #[arg(long)]
    diff: bool,
    /// Name what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also take back what has changed again since. That too can be undone
    #[arg(long)]
    force: bool,
    /// The project, if not the one that holds the working directory
    #[arg(long, value_name = "DIRECTORY")]
    root: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let start = arguments.root.as_deref().unwrap_or(Path::new("."));
    let timeline = guard.timeline(start)?.context("HOME is not set, so no work is kept")?;
    let caller = timeline.caller(tg_guard::runs_undo);
    timeline.catch_up()?;
    let here = paths::of(&start.canonicalize()?);
    let paths = arguments.paths.iter().map(|path| timeline.name_of(&resolved(&here, path)));
    let wish = Wish { paths: paths.collect(), force: arguments.force };
    let chosen = arguments.id.map(|id| chosen(&timeline, id)).transpose()?;
    if arguments.list {
        let steps = chosen.map_or_else(|| timeline.steps().collect(), |step| vec![step]);
        return list::show(steps, &wish, arguments, machine).map(|()| Exit::Done);
    }

    let Some(step) = chosen.or_else(|| timeline.last_call(caller, &wish)) else {
        if !wish.paths.is_empty() {
            bail!("no call that is kept has changed {}", printable(&wish.paths.join(" or ")));
        }
        match arguments.json {
            true => output::json(&Report::default())?,
            false => say!("There is nothing to undo."),
        }
        return Ok(Exit::Done);
    };
    let plan = timeline.plan(&step, &wish)?;
    let mut report = if arguments.dry_run || arguments.diff {
        let diff = arguments.diff.then(|| diff::of(&plan.changes, &timeline, &guard));
        Report { dry_run: true, diff, ..Report::of(&step, &plan.changes, plan.left) }
    } else if plan.is_idle() {
        Report::of(&step, &[], plan.left)
    } else {
        let (label, session) = (format!("tg undo {}", step.number), caller.unwrap_or_default());
        let done = timeline.restore(plan, &label, session, |_| Ok(()));
        let done = done.context("nothing was changed, since the files could not be saved first")?;
        let undo = (!done.changes.is_empty()).then(|| done.number.to_string());
        Report { undo, ..Report::of(&step, &done.changes, done.left) }
    };
    report.skipped.sort_by(|one, other| one.path.cmp(&other.path));
    match arguments.json {
        true => output::json(&report)?,
        false => report.show(machine),
    }
    Ok(Exit::of(report.skipped.is_empty() || arguments.diff))
}

fn chosen(timeline: &Timeline, id: u64) -> anyhow::Result<Step> {
    timeline.step(id).with_context(|| format!("there is no step {id}: `tg undo --list` shows them"))
}

/// `path` from `here`, with the links above it followed as far as they exist.
fn resolved(here: &str, path: &Path) -> String {
    let path = paths::join(here, &paths::portable(&path.to_string_lossy()));
    let real = paths::ancestors(&path).skip(1).find_map(|folder| {
        let real = paths::of(&Path::new(folder).canonicalize().ok()?);
        Some(paths::join(&real, paths::below(&path, folder)?))
    });
    real.unwrap_or(path)
}
