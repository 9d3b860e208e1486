//! Edits our entry in a JSON or TOML file's table of MCP servers, and leaves the rest alone.

use anyhow::Context;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table};

use crate::install::line_ends;
use crate::install::settings::{self, input, is_empty};
use crate::protocol::MCP_SERVER;

/// The servers under one key of a file.
#[derive(Clone, Copy)]
pub struct Servers<'a> {
    pub path: &'a str,
    pub under: &'a str,
}

impl Servers<'_> {
    fn is_toml(self) -> bool {
        self.path.ends_with(".toml")
    }

    /// The text of a file that holds nothing.
    pub fn blank(self) -> &'static str {
        if self.is_toml() { "" } else { "{}\n" }
    }

    fn value(self, text: &str) -> anyhow::Result<Value> {
        if self.is_toml() {
            return toml::from_str(text).map_err(|error: toml::de::Error| {
                anyhow::anyhow!("it is not valid TOML: {}", error.message())
            });
        }
        Ok(settings::parse(text, self.under)?.to_serde_value().unwrap_or_default())
    }

    /// The entry that has our name, whoever wrote it.
    pub fn entry(self, text: &str) -> anyhow::Result<Option<Value>> {
        Ok(self.value(text)?.get(self.under).and_then(|servers| servers.get(MCP_SERVER)).cloned())
    }

    /// `text` with these keys set in our entry.
    pub fn set(self, text: &str, keys: Map<String, Value>) -> anyhow::Result<String> {
        if self.is_toml() {
            return self.edit_toml(text, |document| {
                let mut implicit = Table::new();
                implicit.set_implicit(true);
                let servers = document.entry(self.under).or_insert(implicit.into());
                let servers = servers.as_table_like_mut().context("its servers are no table")?;
                if !servers.contains_key(MCP_SERVER) {
                    servers.insert(MCP_SERVER, toml_edit::table());
                }
                let entry = servers.get_mut(MCP_SERVER).and_then(Item::as_table_like_mut);
                let entry = entry.context("its entry is no table")?;
                for (key, value) in keys {
                    entry.insert(&key, Item::Value(settings::toml_value(&value)?));
                }
                Ok(())
            });
        }
        let root = settings::parse(text, self.under)?;
        let servers = root.object_value_or_set().object_value_or_set(self.under);
        let entry = servers.object_value_or_set(MCP_SERVER);
        for (key, value) in keys {
            match entry.get(&key) {
                Some(property) => property.set_value(input(value)),
                None => drop(entry.append(&key, input(value))),
            }
        }
        Ok(root.to_string())
    }

    /// `text` without our entry, and without the table of servers if that leaves it empty and
    /// `original` did not have it.
    pub fn remove(self, text: &str, original: &str) -> anyhow::Result<String> {
        if self.is_toml() {
            return self.edit_toml(text, |document| {
                let servers = document.get_mut(self.under).and_then(Item::as_table_like_mut);
                servers.map(|servers| servers.remove(MCP_SERVER));
                Ok(())
            });
        }
        let root = settings::parse(text, self.under)?;
        let Some(servers) = root.object_value().and_then(|top| top.get(self.under)) else {
            return Ok(text.to_owned());
        };
        if let Some(entry) = servers.object_value().and_then(|all| all.get(MCP_SERVER)) {
            entry.remove();
        }

        let was_there = self.value(original).is_ok_and(|old| old.get(self.under).is_some());
        if !was_there && servers.object_value().is_some_and(is_empty) {
            servers.remove();
        }
        Ok(root.to_string())
    }

    fn edit_toml(
        self,
        text: &str,
        edit: impl FnOnce(&mut DocumentMut) -> anyhow::Result<()>,
    ) -> anyhow::Result<String> {
        line_ends::kept(text, |text| {
            let mut document: DocumentMut = text.parse().context("it is not valid TOML")?;
            edit(&mut document).map(|()| document.to_string())
        })
    }
}
