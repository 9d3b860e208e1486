//! A harness's plugins and MCP servers.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use tg_base::paths;

use crate::config::Damage;
use crate::context::files::{self, Damaged, noting};
use crate::context::layout::Patches;
use crate::context::{Scope, Site};
use crate::mcp;

/// What offers tools to the model.
#[derive(Debug, Default, Serialize)]
pub struct Tools {
    /// The files that declare them.
    pub files: Vec<String>,
    /// Every plugin, on or off.
    pub plugins: Vec<String>,
    /// The plugins and servers that are off.
    pub disabled: Vec<String>,
    /// The MCP servers that are on.
    pub mcp_servers: Vec<String>,
    /// The tokens of their schemas, which no config shows.
    pub tokens: Option<u64>,
    /// Why that is unknown.
    pub reason: &'static str,
}

impl Tools {
    pub(crate) fn of(site: &Site<'_>, scope: &Scope, damaged: &mut Vec<Damaged>) -> Self {
        let reason = "only a running server lists its schemas: `tg mcp-cost` measures them";
        let mut tools = Self { reason, ..Self::default() };
        // Servers that a patch file mounts are read with its other plugins.
        if site.layout.patches.is_none() {
            tools.add_declared(site, scope, damaged);
        }
        for (name, is_on) in site.plugins() {
            tools.plugins.push(name.to_owned());
            tools.disabled.extend((!is_on).then(|| name.to_owned()));
        }
        if let Some(patches) = &site.layout.patches {
            tools.add_patched(site, patches, damaged);
        }
        tools
    }

    fn add_declared(&mut self, site: &Site<'_>, scope: &Scope, damaged: &mut Vec<Damaged>) {
        let (project, mut sources) = (&site.workspace.root, scope.mcp.sources.clone());
        sources.retain(|mcp::Source { harness, path, .. }| {
            let is_wanted = !site.workspace.is_alone || paths::below(path, project).is_some();
            *harness == site.layout.name && is_wanted && files::exists(path)
        });
        let declared = mcp::declared(&sources, &scope.mcp.keys, project);
        let names = |enabled| {
            let those = declared.servers.iter().filter(|server| server.enabled == enabled);
            those.map(|server| server.name.clone()).sorted().dedup().collect()
        };
        (self.mcp_servers, self.disabled) = (names(true), names(false));
        self.files = sources.into_iter().map(|source| source.path).collect();
        for mcp::Damaged { file, line, cause } in declared.damaged {
            if !site.damaged.iter().any(|known| known.path == file) {
                damaged.push(Damaged::new(&file, Damage { cause, line }));
            }
        }
    }

    fn add_patched(&mut self, site: &Site<'_>, patches: &Patches, damaged: &mut Vec<Damaged>) {
        let mut plugins = IndexMap::new();
        let paths = patches.files.iter().filter_map(|file| site.in_home(file));
        for path in paths.filter(|path| files::exists(path)) {
            apply(&noting(rows(&path), damaged).unwrap_or_default(), patches, &mut plugins);
            self.files.push(path);
        }
        for (id, plugin) in plugins {
            if plugin.is_disabled {
                self.disabled.push(id.clone());
            } else if plugin.is_server && !self.mcp_servers.contains(&id) {
                self.mcp_servers.push(id.clone());
            }
            self.plugins.push(id);
        }
    }
}

#[derive(Default)]
struct Plugin {
    is_server: bool,
    is_disabled: bool,
}

/// The rows of a patch file.
fn rows(path: &str) -> Result<Value, Damaged> {
    match files::read_yaml(path)? {
        rows @ (Value::Array(_) | Value::Null | Value::Object(_)) => Ok(rows),
        _ => Err(Damaged::new(path, "it is not a list of plugins")),
    }
}

/// Rows may be inserted or grouped, but the ids in a plugin's own `config` are not plugins.
fn apply(rows: &Value, patches: &Patches, plugins: &mut IndexMap<String, Plugin>) {
    match rows {
        Value::Array(rows) => rows.iter().for_each(|row| apply(row, patches, plugins)),
        Value::Object(row) => {
            if let Some(id) = row.get("id").and_then(Value::as_str) {
                let plugin = plugins.entry(id.to_owned()).or_default();
                plugin.is_server |= id.starts_with(&patches.server_prefix)
                    || row.get("name").is_some_and(|name| *name == patches.server_package);
                plugin.is_disabled =
                    row.get("disabled").map_or(plugin.is_disabled, |it| it == true);
            }
            let lists = row.values().filter(|value| value.is_array());
            lists.for_each(|rows| apply(rows, patches, plugins));
        }
        _ => {}
    }
}
