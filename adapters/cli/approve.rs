//! `tg approve`.

use tg_base::Machine;
use tg_base::text::printable;
use tg_session::approvals::{self, GRANT_LASTS};

use super::Exit;
use crate::render::output::{self, say, short_path};
use crate::render::style::{GOOD, LITERAL, paint};

/// Let one refused call through, once
///
/// Where a harness cannot ask you, a safety rule's question becomes a refusal with an id. After
/// you approve it, the same call in the same directory passes once within ten minutes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tg approve 3f9a01c27b")]
pub struct Arguments {
    /// The id in the refusal
    id: String,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let request = approvals::grant(&arguments.id, machine)?;
    if arguments.json {
        output::json(&request)?;
    } else {
        let (tool, cwd) = (printable(&request.tool), short_path(&request.cwd, machine));
        say!("{} one call of {tool} by {} in {cwd}.", paint(GOOD, "Approved"), request.harness);
        say!("  {}: {}", paint(LITERAL, printable(&request.rule)), printable(&request.reason));
        say!("Tell the agent to repeat it within {} minutes.", GRANT_LASTS.as_secs() / 60);
    }
    Ok(Exit::Done)
}
