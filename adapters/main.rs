//! `tg`, the token-guard command.

mod builtin;
mod cli;
mod git_hook;
mod hook;
mod install;
mod log;
mod mcp;
mod protocol;
mod table;
mod transcripts;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The hook goes before clap, which takes longer to start than a call takes to judge, and whose
    // exit code for wrong usage would read as a refusal.
    let mut arguments = std::env::args_os().skip(1).peekable();
    if arguments.next().is_some_and(|command| command == "hook")
        && !arguments.peek().is_some_and(|first| first == "--help" || first == "-h")
    {
        if arguments.next_if(|name| name == git_hook::NAME).is_some() {
            git_hook::run(arguments);
        }
        hook::run(arguments);
    }
    cli::run()
}
