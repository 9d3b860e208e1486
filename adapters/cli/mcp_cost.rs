//! `tg mcp-cost`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tg_base::Machine;
use tg_base::text::printable;
use tg_measure::folders::{resolved, resolved_folder};
use tg_measure::mcp::cost::{Report, Status};

use super::Exit;
use crate::install::servers;
use crate::protocol::transcripts::recent_calls;
use crate::render::page::figures::counted;
use crate::render::style::{DIM, paint};
use crate::render::{mcp_cost, output};

const EXAMPLES: &str = "\
Examples:
  tg mcp-cost --list           See what is declared, and start nothing
  tg mcp-cost                  Measure your own servers
  tg mcp-cost --server docs    Measure one, which may be the repository's";
/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Measure the tokens that the tools of MCP servers add to every request
///
/// It starts or contacts each server that your harnesses declare, asks for its tools, and stops it.
/// A server that the repository declares is started only if you name it. No config is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The project [default: the one that holds this directory]
    path: Option<PathBuf>,
    /// Only list the servers
    #[arg(long)]
    list: bool,
    /// Only this server; `repo:NAME` for the repository's, if you have one of the same name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    server: Vec<String>,
    /// The time that each server gets [default: the limit `mcp_timeout_ms`]
    #[arg(long, value_name = "MILLISECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// More configs to read, whose servers are started as your own are
    #[arg(long, value_name = "FILE,FILE", value_delimiter = ',')]
    extra_files: Vec<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let judge = guard.judge();
    let project = match &arguments.path {
        Some(path) => resolved_folder(path)?,
        None => judge.project_of(&resolved(".".as_ref())?),
    };
    let policy = judge.policy_in(&project);
    let extra_files = arguments.extra_files.iter().map(|file| resolved(file));
    let configs =
        servers::configs(machine, &project, &extra_files.collect::<Result<Vec<_>, _>>()?)?;
    let mut report = Report::plan(&configs, &arguments.server, arguments.timeout, &policy)?;
    if !arguments.list {
        announce(&report);
        interruptibly(|interrupted| report.measure(&configs, &policy, machine, interrupted))?;
        report.count_calls(machine, recent_calls);
    }
    if arguments.json {
        output::json(&report)?;
    } else {
        output::print(mcp_cost::text(&report, machine));
    }
    let has_failed = report.servers.iter().any(|server| server.status == Status::Failed);
    Ok(Exit::of(!has_failed && report.damaged.is_empty()))
}

fn announce(report: &Report) {
    let due: Vec<_> = report.servers.iter().filter(|it| it.status == Status::Listed).collect();
    if !due.is_empty() {
        let each =
            due.iter().map(|it| format!("  {}: {}\n", printable(&it.name), printable(&it.target)));
        let (count, each) = (counted(due.len() as u64, "MCP server"), each.collect::<String>());
        _ = writeln!(anstream::stderr(), "Starting or contacting {count}:\n{}", paint(DIM, each));
    }
}

/// Servers have process groups of their own, which a terminal's Ctrl-C does not reach. So a signal
/// only tells `work` to stop them, and this process exits once it has.
fn interruptibly(work: impl FnOnce(&AtomicBool)) -> std::io::Result<()> {
    let [interrupted, is_over] = <[Arc<AtomicBool>; 2]>::default();
    #[cfg(unix)]
    for signal in signal_hook::consts::TERM_SIGNALS.iter().chain([&signal_hook::consts::SIGHUP]) {
        use signal_hook::flag::{register, register_conditional_shutdown};
        register_conditional_shutdown(*signal, INTERRUPTED, Arc::clone(&is_over))?;
        register(*signal, Arc::clone(&interrupted))?;
    }
    work(&interrupted);
    is_over.store(true, Ordering::SeqCst);
    if interrupted.load(Ordering::SeqCst) {
        output::error("interrupted; every server that was started has been stopped");
        std::process::exit(INTERRUPTED);
    }
    Ok(())
}
