//! The help of `tg hook`. The command itself is dispatched before clap.

const EXAMPLES: &str = "\
Examples:
  tg hook claude < payload.json
  tg hook copilot --event preToolUse < payload.json
  tg hook git --event pre-commit
  tg hook git --event commit-msg .git/COMMIT_EDITMSG";

/// Judge one payload on stdin, and answer in the harness's own format
///
/// Harnesses run this for each tool call, once `tg init` has told them to. It exits only as the
/// harness's table says, even on wrong usage.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The harness that the hook is installed for, as `tg status` names it
    harness: String,
    /// The event, for a harness whose payloads do not name it
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// A name for this installation, where another one hears the same calls
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
}
