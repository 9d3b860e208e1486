//! The command line: a file for each subcommand, which parses, calls and prints.

pub mod older;

mod approve;
mod audit;
mod breaker;
mod changes;
mod child;
mod completions;
mod context;
mod contract;
mod cost;
mod distill;
mod doctor;
mod help;
mod hook;
mod init;
mod link;
mod log;
mod man;
mod mcp;
mod mcp_cost;
mod policy;
mod prune;
mod report;
mod run;
mod scan;
mod status;
mod test;
mod undo;
mod uninstall;
mod version;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tg_base::Machine;
use tg_guard::Guard;

use crate::protocol::field::Scope;
use crate::protocol::tables;
use crate::render::{output, style};

/// How a command ended. An `Err` in its place is wrong usage or unreadable input, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It did its job. Exits 0.
    Done,
    /// It found problems, and has reported them. Exits 1.
    Problems,
    /// It has an exit code of its own.
    Code(u8),
}

impl Exit {
    /// `Done` if all is well.
    pub fn of(all_is_well: bool) -> Self {
        if all_is_well { Self::Done } else { Self::Problems }
    }
}

/// The exit codes of a command that could not do its job. An older tool has its own.
#[derive(Clone, Copy)]
struct ErrorCodes {
    /// The command line is wrong.
    usage: u8,
    /// Anything else, such as unreadable input.
    failure: u8,
}

const USUAL_CODES: ErrorCodes = ErrorCodes { usage: 2, failure: 2 };

const EXAMPLES: &str = "\
Examples:
  tg init                                 Guard every agent on this machine
  tg policy explain --shell 'cat .env'    See how a command is judged, and why
  tg cost                                 See what your sessions cost, and why
  tg undo                                 Bring back what the last call changed
  tg doctor                               Find out why a guard is silent";

/// Guards the tool calls of AI coding agents with a declarative policy.
#[derive(Parser)]
#[command(name = "tg", version, styles = style::HELP, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Arguments),
    Status(status::Arguments),
    Doctor(doctor::Arguments),
    Test(test::Arguments),
    Uninstall(uninstall::Arguments),
    Policy(policy::Arguments),
    Approve(approve::Arguments),
    Undo(undo::Arguments),
    Log(log::Arguments),
    Cost(cost::Arguments),
    Report(report::Arguments),
    Audit(audit::Arguments),
    McpCost(mcp_cost::Arguments),
    Context(context::Arguments),
    Scan(scan::Arguments),
    Run(run::Arguments),
    Distill(distill::Arguments),
    Prune(prune::Arguments),
    Breaker(breaker::Arguments),
    Contract(contract::Arguments),
    Hook(hook::Arguments),
    Mcp(mcp::Arguments),
    Link(link::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
    Version(version::Arguments),
}

/// The working directory.
fn here() -> anyhow::Result<String> {
    Ok(tg_base::paths::current()?)
}

/// The project that the environment names, for a command that is not told.
fn named_root(machine: &Machine) -> Option<&Path> {
    let mut older = older::tools().into_values().flat_map(|tool| tool.directory_variables);
    let of_harness = || {
        let scope = Scope::new(&serde_json::Value::Null, machine);
        tables::built_in().find_map(|harness| scope.text(&harness.fields().project))
    };
    older.find_map(|name| machine.variable(&name)).or_else(of_harness).map(Path::new)
}

/// The breaker of the project at `root`, or that the environment names, or of the working directory.
fn breaker_of<'g>(
    guard: &'g Guard,
    root: Option<&Path>,
) -> anyhow::Result<tg_breaker::Breaker<'g>> {
    Ok(guard.breaker(root.or_else(|| named_root(guard.machine())).unwrap_or(Path::new(".")))?)
}

/// The description of every command and flag.
pub fn command() -> clap::Command {
    help::grouped(Cli::command())
}

/// Runs the command that the process was started with, and gives its exit code.
pub fn main() -> u8 {
    let mut words = std::env::args_os();
    let as_older_tool = words.next().and_then(|program| older::run(&program));
    as_older_tool.unwrap_or_else(|| run(words.collect(), USUAL_CODES))
}

/// Runs the command that `words` give, and gives its exit code.
fn run(words: Vec<OsString>, codes: ErrorCodes) -> u8 {
    // Clap takes longer to start than a call takes to judge, and its exit code for wrong usage
    // would read as a refusal.
    match words.as_slice() {
        [_, second, ..] if second == "--help" || second == "-h" => {}
        [first, second, rest @ ..] if first == "hook" && second == crate::protocol::git::NAME => {
            return crate::git_hook::run(rest.iter().cloned());
        }
        [first, rest @ ..] if first == "hook" => return crate::hook::run(rest.iter().cloned()),
        _ => {}
    }
    let command = match parse(&[&[OsString::from("tg")], words.as_slice()].concat()) {
        Ok(cli) => cli.command,
        Err(message) => {
            _ = message.print();
            return if message.use_stderr() { codes.usage } else { 0 };
        }
    };
    let machine = Machine::from_process();
    let outcome = match command {
        Command::Init(arguments) => init::run(&arguments, &machine),
        Command::Status(arguments) => status::run(&arguments, &machine),
        Command::Doctor(arguments) => doctor::run(&arguments, &machine),
        Command::Test(arguments) => test::run(&arguments, &machine),
        Command::Uninstall(arguments) => uninstall::run(&arguments, &machine),
        Command::Cost(arguments) => cost::run(&arguments, &machine),
        Command::Report(arguments) => report::run(&arguments, &machine),
        Command::Undo(arguments) => undo::run(&arguments, &machine),
        Command::Log(arguments) => log::run(&arguments, &machine),
        Command::Distill(arguments) => distill::run(&arguments, &machine),
        Command::Contract(arguments) => contract::run(&arguments, &machine),
        Command::Audit(arguments) => audit::run(&arguments, &machine),
        Command::McpCost(arguments) => mcp_cost::run(&arguments, &machine),
        Command::Scan(arguments) => scan::run(&arguments, &machine),
        Command::Approve(arguments) => approve::run(&arguments, &machine),
        Command::Prune(arguments) => prune::run(&arguments, &machine),
        Command::Context(arguments) => context::run(&arguments, &machine),
        Command::Run(arguments) => run::run(&arguments, &machine),
        Command::Breaker(arguments) => breaker::run(&arguments, &machine),
        Command::Mcp(arguments) => mcp::run(&arguments, &machine),
        Command::Hook(_) => Ok(Exit::Code(crate::hook::run(words.into_iter().skip(1)))),
        Command::Policy(arguments) => policy::run(&arguments, &machine),
        Command::Link(arguments) => link::run(&arguments, &machine),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Man(arguments) => man::run(&arguments),
        Command::Version(arguments) => version::run(&arguments),
    };
    match outcome {
        Ok(Exit::Done) => 0,
        Ok(Exit::Problems) => 1,
        Ok(Exit::Code(code)) => code,
        Err(error) => {
            output::error(format_args!("{error:#}"));
            codes.failure
        }
    }
}

/// A usage error quotes the wrong word, so it is made again from words that are printable.
fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    let matches = command().try_get_matches_from(words).map_err(|error| {
        let shown = words.iter().map(|word| tg_base::text::printable(&word.to_string_lossy()));
        command().try_get_matches_from(shown).err().unwrap_or(error)
    })?;
    Cli::from_arg_matches(&matches)
}
