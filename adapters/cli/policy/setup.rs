//! What the commands that check a policy share: their setup, and short names for its files.

use serde_json::Value;
use tg_judge::Call;
use tg_lint::Setup;
use tg_policy::{Machine, paths, text};

use crate::builtin::BUILTIN;
use crate::cli::output::short_path;
use crate::protocol;

/// The setup for checking policies from `directory`.
pub fn setup<'a>(directory: &'a str, machine: &'a Machine) -> Setup<'a> {
    Setup { builtin: BUILTIN, machine, directory, read_payload }
}

/// The working directory.
pub fn here() -> anyhow::Result<String> {
    crate::hook::current_directory().map_err(anyhow::Error::msg)
}

/// A file or a `file:line` for people to read: from the working directory if it is below that.
pub fn short_place(place: &str, setup: Setup<'_>) -> String {
    match paths::below(place, setup.directory) {
        Some(rest) if !rest.is_empty() && setup.directory != "/" => text::printable(rest),
        _ => short_path(place, setup.machine),
    }
}

/// `count` and `noun`, in the plural if need be.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn read_payload(payload: &Value, directory: &str, machine: &Machine) -> Result<Call, String> {
    let incoming = protocol::call(payload, None, directory, machine)?;
    match incoming.fault {
        // A rule may be about a tool that no table knows, by its name.
        Some(fault) if incoming.call.tool.is_empty() => Err(fault),
        _ => Ok(incoming.call),
    }
}
