//! `tg`, the token-guard command.

mod breaker;
mod builtin;
mod cli;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod git_hook;
mod hook;
mod install;
mod log;
mod mcp;
mod measure;
mod protocol;
mod prune;
mod reader;
mod render;
mod report;
mod session;

/// Runs the command that the process was started with, and gives its exit code.
#[doc(hidden)]
pub fn run() -> u8 {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    if !program.as_encoded_bytes().ends_with(b"tg")
        && let Some(code) = cli::older::run(&program)
    {
        return code;
    }
    answer_hook(&mut arguments);
    cli::run(std::env::args_os().skip(1).collect(), cli::ErrorCodes::default())
}

/// Answers and exits, if `arguments` are a hook's. This goes before clap, which takes longer to
/// start than a call takes to judge, and whose exit code for wrong usage would read as a refusal.
fn answer_hook(arguments: &mut dyn Iterator<Item = std::ffi::OsString>) {
    let mut arguments = arguments.peekable();
    if arguments.next().is_some_and(|command| command == "hook")
        && !arguments.peek().is_some_and(|first| first == "--help" || first == "-h")
    {
        if arguments.next_if(|name| name == git_hook::NAME).is_some() {
            git_hook::run(arguments);
        }
        hook::run(&mut arguments);
    }
}
