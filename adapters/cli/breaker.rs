//! `tg breaker`.

use std::path::PathBuf;

use clap::value_parser;
use serde::Serialize;
use serde_json::json;
use tg_base::Machine;
use tg_breaker::{Breaker, Circuit, Error};
use tg_trim::Query;

use super::Exit;
use crate::render::breaker as words;
use crate::render::output::{self, say};

const OPEN: u8 = 3;
const EXAMPLES: &str = "\
Examples:
  tg breaker status                   See whether edits are refused, and why
  tg breaker rollback                 Take back the agent's edits since the last pass
  tg breaker reset                    Let edits through again
  tg breaker log --grep 'timeout'     Search the last run's output";

/// See, reset or roll back an agent that is going in circles
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
    /// The project, if not the one that holds the working directory
    #[arg(long, global = true, value_name = "DIRECTORY")]
    root: Option<PathBuf>,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show the breaker's state. Exits 3 if it is open for any session
    #[command(after_help = "Example:\n  tg breaker status --json")]
    Status,
    /// Close the breaker, and start counting afresh
    #[command(
        after_help = "Example:\n  tg breaker reset --hypothesis 'The fixture is shared between tests'"
    )]
    Reset {
        /// A new idea of the cause, which an agent must give
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        hypothesis: Option<String>,
    },
    /// Save the working tree, to roll back to
    #[command(
        after_help = "Examples:\n  tg breaker checkpoint 'before the refactoring'\n  tg breaker checkpoint --list"
    )]
    Checkpoint {
        /// What it is for
        label: Option<String>,
        /// Show the checkpoints and backups instead
        #[arg(long, conflicts_with = "label")]
        list: bool,
    },
    /// Take back the agent's edits, and nobody else's. Exits 1 if a file is skipped
    #[command(
        after_help = "Examples:\n  tg breaker rollback\n  tg breaker rollback backup-4-9c01e2     Undo a rollback"
    )]
    Rollback {
        /// A checkpoint or a backup. The default is where the failing command last passed
        id: Option<String>,
    },
    /// Show what was tried before the breaker last opened
    #[command(after_help = "Example:\n  tg breaker dead-ends --last 3")]
    DeadEnds {
        /// How many to show
        #[arg(long, value_name = "N", default_value_t = 1)]
        last: usize,
    },
    /// Show the rounds of edits and runs
    #[command(after_help = "Example:\n  tg breaker history")]
    History,
    /// Fold the rounds into a few lines
    #[command(after_help = "Example:\n  tg breaker compact")]
    Compact,
    /// Show more of a run's output
    #[command(
        after_help = "Examples:\n  tg breaker log --failure 2\n  tg breaker log run-7 --from 120 --to 160"
    )]
    Log(Part),
}

#[derive(clap::Args)]
struct Part {
    /// The run, such as run-7. The default is the latest
    run: Option<String>,
    /// Show this failure
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    failure: Option<u64>,
    /// Show the lines that match this regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Lines on each side of a failure or a match
    #[arg(long, value_name = "N", default_value_t = Query::default().context)]
    context: u64,
    /// The first line to show
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    from: Option<u64>,
    /// The last line to show
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    to: Option<u64>,
    /// The most tokens to show
    #[arg(long, value_name = "N", default_value_t = Query::default().max_tokens)]
    max_tokens: u64,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let mut breaker = super::breaker_of(&guard, arguments.root.as_deref())?;
    // An agent's hypothesis is about its own loop. A person's reset is for every session.
    if let Verb::Reset { hypothesis: Some(hypothesis) } = &arguments.verb {
        breaker = breaker.of_caller(&format!("reset {hypothesis}"));
    }
    match arguments.carry_out(&breaker) {
        // These are problems with the project, not with what was typed.
        Err(cause)
            if matches!(
                cause.downcast_ref(),
                Some(Error::NoRepository | Error::Snapshot(_) | Error::Busy)
            ) =>
        {
            output::error(tg_base::text::printable(&cause.to_string()));
            Ok(Exit::Problems)
        }
        outcome => outcome,
    }
}

impl Arguments {
    fn carry_out(&self, breaker: &Breaker<'_>) -> anyhow::Result<Exit> {
        match &self.verb {
            Verb::Status => {
                let status = breaker.status()?;
                self.show(&status, words::status)?;
                let is_open = status.status == Circuit::Open;
                return Ok(if is_open { Exit::Code(OPEN) } else { Exit::Done });
            }
            Verb::Rollback { id } => {
                let rollback = breaker.rollback(id.as_deref())?;
                self.show(&rollback, words::rollback)?;
                return Ok(Exit::of(rollback.skipped.is_empty()));
            }
            Verb::Reset { hypothesis } => {
                self.show(&breaker.reset(hypothesis.as_deref())?, words::reset)
            }
            Verb::Checkpoint { list: true, .. } => {
                self.show(&breaker.checkpoints()?, |all| words::checkpoints(all))
            }
            Verb::Checkpoint { label, .. } => {
                self.show(&breaker.checkpoint(label.as_deref())?, words::checkpoint)
            }
            Verb::DeadEnds { last } => {
                self.show(&breaker.dead_ends(*last)?, |all| words::dead_ends(all))
            }
            Verb::History => match breaker.history()?.trim_end() {
                "" => self.show_text(words::NO_HISTORY),
                history => self.show_text(history),
            },
            Verb::Compact => self.show(&breaker.compact()?, words::compaction),
            Verb::Log(Part { run, failure, grep, context, from, to, max_tokens }) => {
                let (grep, context, max_tokens) = (grep.clone(), *context, *max_tokens);
                let query =
                    Query { failure: *failure, grep, context, from: *from, to: *to, max_tokens };
                let text = tg_guard::reported::expand_log(breaker, run.as_deref(), &query)?;
                self.show_text(text.trim_end())
            }
        }?;
        Ok(Exit::Done)
    }

    fn show<T: Serialize>(
        &self,
        report: &T,
        words: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        if self.json {
            return output::json(report);
        }
        say!("{}", words(report));
        Ok(())
    }

    fn show_text(&self, text: &str) -> anyhow::Result<()> {
        self.show(&json!({ "text": text }), |_| text.to_owned())
    }
}
