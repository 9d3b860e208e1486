//! `tg status`.

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;
use tg_base::Machine;
use tg_measure::report::SoFar;
use tg_policy::layers::Tier;
use tg_session::log::filter::Filter;
use tg_snapshot::Usage;

use super::Exit;
use crate::install::Setup;
use crate::install::git::{self, GitHooks};
use crate::install::health::{self, Health, Severity};
use crate::install::in_force::{self, InForce};
use crate::install::mcp::{self, Registration};
use crate::render::output::{self, say, short_path};
use crate::render::page::figures::size;
use crate::render::report::text;
use crate::render::style::{BAD, DIM, GOOD, HEADING, LITERAL, WARN, paint};

/// Show what is in force here, from where, and for which harness
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tg status\n  tg status --json")]
pub struct Arguments {
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    #[serde(flatten)]
    policy: InForce,
    harnesses: Vec<Health>,
    mcp: Registration,
    git: Option<GitHooks>,
    /// For this project, unless the log cannot be read.
    so_far: Option<SoFar>,
    undo: Kept,
}

/// What is kept for `tg undo`.
#[derive(Serialize)]
struct Kept {
    /// For this project, if anything is.
    project: Option<Usage>,
    /// For all projects.
    total_bytes: u64,
}

impl Kept {
    fn read(machine: &Machine) -> Self {
        let timeline =
            crate::builtin::guard(machine.clone()).timeline(Path::new(".")).ok().flatten();
        let all = Usage::all(machine);
        let total_bytes = all.iter().map(|usage| usage.bytes).sum();
        let folder = timeline.map(|it| tg_base::paths::of(it.folder()));
        Self {
            project: all.into_iter().find(|it| Some(&it.folder) == folder.as_ref()),
            total_bytes,
        }
    }

    fn show(&self) {
        let (steps, bytes) = self.project.as_ref().map_or((0, 0), |it| (it.steps, it.bytes));
        let (steps, more) = (
            format!("{steps} step{}", if steps == 1 { "" } else { "s" }),
            paint(DIM, "see `tg undo --list`"),
        );
        say!(
            "  {:11}  {steps} in {} ({} for all projects)  {more}",
            "undo",
            size(bytes),
            size(self.total_bytes)
        );
    }
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let setup = Setup::new(machine)?;
    let here = Filter { project: super::report::this_project(machine)?, ..Filter::default() };
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        policy: in_force::read(&setup),
        harnesses: health::of_harnesses(&setup),
        mcp: mcp::registration(&setup),
        git: git::health(&setup),
        so_far: SoFar::gather(&here, machine, super::report::weights(machine)?).ok(),
        undo: Kept::read(machine),
    };
    if arguments.json {
        output::json(&report)?;
        return Ok(Exit::Done);
    }
    say!("{} in {}", paint(HEADING, "Policy"), short_path(&setup.cwd, machine));
    show_policy(&report.policy, machine);
    say!("\n{}", paint(HEADING, "Harnesses"));
    show_harnesses(&report.harnesses, machine);
    show_others(&report, machine);
    show_so_far(report.so_far.as_ref());
    report.undo.show();
    let ailments =
        report.harnesses.iter().flat_map(|it| &it.ailments).chain(&report.policy.ailments);
    let in_git = report.git.iter().flat_map(|git| &git.ailments);
    if ailments.chain(&report.mcp.ailments).chain(in_git).any(|it| it.severity == Severity::Problem)
    {
        say!("\n`{}` says what is wrong, and how to cure it.", paint(LITERAL, "tg doctor"));
    }
    Ok(Exit::Done)
}

fn show_so_far(so_far: Option<&SoFar>) {
    say!("\n{}", paint(HEADING, "So far in this project"));
    let Some(SoFar { denied, asked, overridden, net_at_cache_prices, .. }) = so_far else {
        return say!("  {}", paint(WARN, "The log cannot be read; `tg log` says why."));
    };
    say!("  {:11}  {denied} denied, {asked} asked about, {overridden} overridden", "refusals");
    let more = paint(DIM, "see `tg report --here`");
    say!("  {:11}  {}  {more}", "tokens", text::net(*net_at_cache_prices));
}

fn show_policy(policy: &InForce, machine: &Machine) {
    let origin =
        policy.mode_origin.as_ref().map_or("the default".into(), |it| short_path(it, machine));
    say!("  {:11}  {}  {}", "mode", policy.mode, paint(DIM, origin));
    let mut counts = policy.rules.iter().map(|(mode, count)| format!("{count} {mode}"));
    say!("  {:11}  {}", "rules", counts.join(", "));
    say!("  {:11}  {}", "on error", policy.on_error);
    let (built_in, others): (Vec<_>, Vec<_>) =
        policy.layers.iter().partition(|it| it.tier == Tier::Builtin);
    say!("  {:11}  {} files", Tier::Builtin, built_in.len());
    for layer in others {
        let remark = match (layer.broken, layer.trusted || policy.waiting.is_empty()) {
            (true, _) => paint(BAD, "  has mistakes, so it can only tighten"),
            (_, false) => paint(WARN, "  loosens no safety rule until `tg policy trust`"),
            _ => paint(DIM, ""),
        };
        say!("  {:11}  {}{remark}", layer.tier, short_path(&layer.name, machine));
    }
}

fn show_harnesses(harnesses: &[Health], machine: &Machine) {
    let (found, missing): (Vec<_>, Vec<_>) = harnesses.iter().partition(|it| it.present);
    for Health { name, guarded, files, .. } in found {
        let state = if *guarded { paint(GOOD, "guarded") } else { paint(BAD, "not guarded") };
        let files: Vec<_> = files.iter().map(|file| short_path(file, machine)).collect();
        if files.is_empty() {
            say!("  {name:11}  {state}");
        } else {
            say!("  {name:11}  {state:11}  {}", paint(DIM, files.join(", ")));
        }
    }
    if !missing.is_empty() {
        let names = missing.iter().map(|harness| &harness.name).join(", ");
        say!("  {}", paint(DIM, format!("{:11}  {names}", "not found")));
    }
}

fn show_others(Report { mcp, git, .. }: &Report, machine: &Machine) {
    say!("\n{}", paint(HEADING, "Elsewhere"));
    match mcp.harnesses.as_slice() {
        [] => say!("  {:11}  {}", "mcp", paint(DIM, "not installed")),
        names => say!("  {:11}  in {}", "mcp", names.join(", ")),
    }
    let Some(GitHooks { guarded, files, ailments }) = git else { return };
    let files: Vec<_> = files.iter().map(|file| short_path(file, machine)).collect();
    match (guarded, ailments.is_empty()) {
        (true, _) => {
            say!("  {:11}  {:11}  {}", "git", paint(GOOD, "guarded"), paint(DIM, files.join(", ")))
        }
        (false, true) => say!("  {:11}  {}", "git", paint(DIM, "not installed")),
        (false, false) => say!("  {:11}  {}", "git", paint(BAD, "not guarded")),
    }
}
