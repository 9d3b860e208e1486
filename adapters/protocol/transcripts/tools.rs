//! What a tool does, where a transcript's arguments are not read.

use serde_json::Value;
use tg_base::Machine;
use tg_measure::cost::Does;
use tg_policy::compiled::stars_match;

use crate::protocol::field::Scope;
use crate::protocol::{mcp_names, tables};

/// What the tool `name` of `harness` does whatever its arguments are.
pub fn does(harness: &str, name: &str, machine: &Machine) -> Does {
    let scope = Scope::new(&Value::Null, machine);
    let table = tables::named(harness, machine).unwrap_or_default();
    let mut rows = table.tools(|pattern| stars_match(pattern, '*', name));
    let Some(row) = rows.find(|row| scope.holds(&row.when)) else { return Does::Unknown };
    if let Some((server, _)) = row.mcp.and_then(|it| mcp_names::readings(&it, name, scope).pop()) {
        return Does::Server(server);
    }
    let actions = [
        ("run", row.shell.is_some()),
        ("read", row.read.is_some()),
        ("write", row.write.is_some() || row.patch.is_some()),
        ("list", row.list.is_some()),
        ("search", row.search.is_some()),
        ("fetch", row.fetch.is_some() || row.web_search.is_some()),
        ("agent", row.agent.is_some()),
    ];
    actions.into_iter().find(|(_, does)| *does).map_or(Does::Unknown, |(it, _)| Does::Action(it))
}
