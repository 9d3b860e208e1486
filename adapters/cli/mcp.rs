//! `tg mcp`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::json;
use tg_base::Machine;

use super::Exit;
use crate::mcp::Group;
use crate::render::output::{self, say};
use crate::render::style::{DIM, HEADING, LITERAL, paint};

const EXAMPLES: &str = "\
Examples:
  tg init --target mcp       Register it with every harness found
  tg mcp --list              The tools, and what each group costs a session
  tg mcp --tools guard,trim  Serve only these groups";

/// Serve the guard's tools over MCP, on stdio
///
/// Harnesses start this once `tg init` has told them to. No tool runs a command that it is given
/// or changes a file of the project.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The groups of tools to serve [default: all]
    #[arg(long, value_name = "GROUPS", value_delimiter = ',')]
    tools: Vec<Group>,
    /// The project [default: SENTINEL_ROOT, CLAUDE_PROJECT_DIR, or the one around this directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// List the tools and their tokens, and serve nothing
    #[arg(long)]
    list: bool,
    /// List as JSON
    #[arg(long, requires = "list")]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let mut groups = Group::value_variants().to_vec();
    groups.retain(|group| arguments.tools.is_empty() || arguments.tools.contains(group));
    if !arguments.list {
        let root = arguments.root.as_deref().or_else(|| super::named_root(machine));
        return crate::mcp::serve(&groups, root, machine).map(|()| Exit::Done);
    }
    let total: u64 = groups.iter().map(|group| group.tokens()).sum();
    if arguments.json {
        let listing = |group: Group| {
            let tools = Vec::from_iter(group.tools().iter().map(|tool| tool.name));
            json!({ "group": group, "tokens": group.tokens(), "tools": tools })
        };
        let groups: Vec<_> = groups.into_iter().map(listing).collect();
        output::json(&json!({ "version": 1, "tokens": total, "groups": groups }))?;
        return Ok(Exit::Done);
    }
    for group in groups {
        let value = group.to_possible_value().unwrap_or_default();
        let cost = format!("about {} tokens", group.tokens());
        say!("{}  {}", paint(HEADING, value.get_name()), paint(DIM, cost));
        for tool in group.tools() {
            say!("  {:26}{}", paint(LITERAL, tool.name), tool.description);
        }
    }
    say!("\nAbout {total} tokens in all, with the instructions. `--tools` chooses groups.");
    Ok(Exit::Done)
}
