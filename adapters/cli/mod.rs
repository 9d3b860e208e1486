//! The command line: a file for each subcommand, which parses, calls and prints.

pub mod older;

mod approve;
mod audit;
mod breaker;
mod changes;
mod child;
mod completions;
pub mod context;
mod contract;
mod distill;
mod doctor;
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
mod uninstall;
mod version;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use tg_base::Machine;

use crate::render::{output, style};

/// How a command ended. An `Err` in its place is wrong usage or unreadable input, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did its job. Exits 0.
    Done,
    /// It found problems, and has reported them. Exits 1.
    Problems,
    /// It has an exit code of its own.
    Exit(u8),
}

impl Outcome {
    /// `Done` if all is well.
    pub fn of(all_is_well: bool) -> Self {
        if all_is_well { Self::Done } else { Self::Problems }
    }
}

/// The exit codes of a command that could not do its job. An older tool has its own.
#[derive(Clone, Copy)]
pub struct ErrorCodes {
    /// The command line is wrong.
    pub usage: u8,
    /// Anything else, such as unreadable input.
    pub failure: u8,
}

impl Default for ErrorCodes {
    fn default() -> Self {
        Self { usage: 2, failure: 2 }
    }
}

const EXAMPLES: &str = "\
Examples:
  tg init                                 Guard every agent on this machine
  tg policy explain --shell 'cat .env'    See how a command is judged, and why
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
    Log(log::Arguments),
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
    crate::hook::current_directory().map_err(anyhow::Error::msg)
}

/// The description of every command and flag.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that `words` give, and gives its exit code.
pub fn run(words: Vec<OsString>, codes: ErrorCodes) -> u8 {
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
        Command::Report(arguments) => report::run(&arguments, &machine),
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
        Command::Hook(_) => crate::hook::run(&mut words.into_iter().skip(1)),
        Command::Policy(arguments) => policy::run(&arguments, &machine),
        Command::Link(arguments) => link::run(&arguments, &machine),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Man(arguments) => man::run(&arguments),
        Command::Version(arguments) => version::run(&arguments),
    };
    match outcome {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Problems) => 1,
        Ok(Outcome::Exit(code)) => code,
        Err(error) => {
            output::error(format_args!("{error:#}"));
            codes.failure
        }
    }
}

/// A usage error quotes the wrong word, so it is made again from words that are printable.
fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(words).map_err(|error| {
        let shown = words.iter().map(|word| tg_base::text::printable(&word.to_string_lossy()));
        Cli::try_parse_from(shown).err().unwrap_or(error)
    })
}
