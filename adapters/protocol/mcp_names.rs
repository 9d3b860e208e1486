//! Splits a harness's one name for an MCP tool into the server and the tool.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;
use tg_base::{file, text};

use super::field::Scope;
use super::table::tools::Mcp;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each server and tool that `name` may stand for. There is at least one.
pub fn readings(row: &Mcp, name: &str, scope: Scope) -> Vec<(String, String)> {
    let name = name.strip_prefix(&row.prefix).unwrap_or(name);
    let separator = row.separator.as_deref();
    let after = |server: &str| name.strip_prefix(server)?.strip_prefix(separator?);
    let split = |it| if row.split_last { name.rsplit_once(it) } else { name.split_once(it) };
    let (head, tail) = separator.and_then(split).unwrap_or(("", name));
    // A server's name may hold the separator, so a name given apart decides where to split.
    let server = scope.text(&row.server);
    let tool = scope.text(&row.tool).or_else(|| after(server?)).unwrap_or(tail);
    let mut usual = Some((server.unwrap_or(head).to_owned(), tool.to_owned()));

    let is_ambiguous = separator.is_some_and(|it| name.matches(it).nth(1).is_some());
    let mut found = Vec::new();
    for path in row.declared_in.iter().filter(|_| is_ambiguous) {
        for server in declared(row, path, scope).unwrap_or_default() {
            let Some(tool) = after(&server) else { continue };
            found.push((server.clone(), tool.to_owned()));
            // A project's file only adds a reading, or it could take a tool out from under a rule.
            usual = usual.filter(|_| !path.starts_with(['~', '$']));
        }
    }
    found.extend(usual);
    found.sort();
    found.dedup();
    found
}

fn declared(row: &Mcp, path: &str, scope: Scope) -> Option<Vec<String>> {
    let path = scope.place(path, scope.text(&row.directory))?;
    let text = text::decode_lossy(&file::read(path, MAX_FILE_BYTES).ok()?);
    let settings = CstRootNode::parse(&text, &ParseOptions::default()).ok()?.to_serde_value()?;
    let tables = Scope::new(&settings, scope.machine).values(&row.declared_under);
    Some(
        tables.into_iter().filter_map(Value::as_object).flat_map(|it| it.keys().cloned()).collect(),
    )
}
