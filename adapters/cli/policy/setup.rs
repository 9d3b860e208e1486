//! What the commands that check a policy share: their setup, and short names for its files.

use serde_json::Value;
use tg_author::Setup;
use tg_base::{Machine, paths, text};
use tg_judge::{Call, Request};
use tg_shell::Dialect;

use crate::builtin::BUILTIN;
use crate::protocol;
use crate::protocol::table::packed::Harness;
use crate::protocol::table::tools as table;
use crate::protocol::table::tools::Tool;
use crate::render::output::short_path;

/// The setup for checking policies from `directory`.
pub fn setup<'a>(directory: &'a str, machine: &'a Machine) -> Setup<'a> {
    let tool_for = |request: &Request| tool_for(request, protocol::tables::default());
    Setup { builtin: BUILTIN, machine, directory, read_payload, tool_for }
}

/// The name of the tool that `harness` usually makes `request` with.
pub fn tool_for(request: &Request, harness: Harness<'_>) -> String {
    let makes = |tool: &Tool| match request {
        Request::Shell { dialect, .. } => tool.shell.as_ref().is_some_and(|shell| {
            matches!(shell.dialect, table::Dialect::PowerShell) == (*dialect == Dialect::PowerShell)
        }),
        Request::Read { .. } => tool.read.is_some(),
        Request::Write { .. } | Request::Edit { .. } => tool.write.is_some(),
        Request::Upload { .. } => tool.upload.is_some(),
        Request::Delete { .. } => tool.delete.is_some(),
        Request::List { .. } => tool.list.is_some(),
        Request::Search { .. } => tool.search.is_some(),
        Request::Fetch { .. } => tool.fetch.is_some(),
        Request::WebSearch { .. } => tool.web_search.is_some(),
        Request::Agent { .. } => tool.agent.is_some(),
        Request::Mcp { .. } => false,
    };
    let tool = harness.tools(|_| true).find(makes);
    tool.and_then(|tool| tool.names.into_iter().next()).unwrap_or_default()
}

/// A file or a `file:line` for people to read: from the working directory if it is below that.
pub fn short_place(place: &str, setup: Setup<'_>) -> String {
    match paths::below(place, setup.directory) {
        Some(rest) if !rest.is_empty() && setup.directory != "/" => text::printable(rest),
        _ => short_path(place, setup.machine),
    }
}

fn read_payload(
    payload: &Value,
    directory: &str,
    machine: &Machine,
) -> Result<Call, Box<dyn std::error::Error>> {
    let mut exchange = protocol::Exchange::of(payload, None, machine)?;
    let incoming = exchange.read(|| Ok(directory.to_owned()));
    match incoming.fault {
        // A rule may be about a tool that no table knows, by its name.
        Some(fault) if incoming.call.tool.is_empty() => Err(fault.into()),
        _ => Ok(incoming.call),
    }
}
