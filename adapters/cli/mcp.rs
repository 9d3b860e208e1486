//! `tg mcp`.

use tg_policy::Machine;

use super::Outcome;

/// Serve the guard's advisory tools over MCP, on stdio
///
/// Harnesses start this once `tg init` has told them to. It offers `token_guard_check` and
/// `token_guard_status` for the project that it is started in.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tg init --target mcp    Register it with every harness found")]
pub struct Arguments {}

pub fn run(machine: &Machine) -> anyhow::Result<Outcome> {
    crate::mcp::serve(machine).map(|()| Outcome::Done)
}
