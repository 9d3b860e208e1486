//! `tg`, the token-guard command.

mod breaker;
mod builtin;
mod cli;
mod git_hook;
mod hook;
mod install;
mod layouts;
mod log;
mod mcp;
mod measure;
mod page;
mod protocol;
mod prune;
mod reader;
mod report;
mod session;
mod table;
mod transcripts;

/// Runs the command that the process was started with, and gives its exit code.
#[doc(hidden)]
pub fn run() -> u8 {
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
