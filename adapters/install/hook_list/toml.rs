//! A TOML file with one array of hooks, each of which names its event.

use anyhow::{anyhow, ensure};
use serde_json::Value;
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, TomlError};

use super::{Handler, HookList};
use crate::install::{line_ends, settings};

pub struct Array<'a> {
    document: DocumentMut,
    /// The text as it was read, for its line ends.
    written: String,
    under: &'a str,
    event_key: &'a str,
}

impl<'a> Array<'a> {
    pub fn parse(text: &str, under: &'a str, event_key: &'a str) -> anyhow::Result<Self> {
        let invalid = |error: TomlError| anyhow!("it is not valid TOML: {}", error.message());
        let document: DocumentMut = text.replace("\r\n", "\n").parse().map_err(invalid)?;
        let is_array = |item: &Item| item.is_array() || item.is_array_of_tables();
        ensure!(document.get(under).is_none_or(is_array), "its `{under}` is not an array");
        Ok(Self { document, written: text.to_owned(), under, event_key })
    }
}

impl HookList for Array<'_> {
    fn handlers(&self) -> Vec<Handler> {
        let all: Value = ::toml::from_str(&self.document.to_string()).unwrap_or_default();
        let entries = all.get(self.under).and_then(Value::as_array).into_iter().flatten();
        let handler = |(index, entry): (usize, &Value)| {
            let keys = entry.as_object()?.clone();
            let event = keys.get(self.event_key)?.as_str()?.to_owned();
            let strings = keys.values().filter_map(Value::as_str).map(str::to_owned).collect();
            Some(Handler { event, index, strings, keys, position: index })
        };
        entries.enumerate().filter_map(handler).collect()
    }

    fn append(&mut self, _: &str, entry: Value) {
        match self.document.entry(self.under).or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(entries) => entries.push(table(&entry).into_table()),
            item => item.as_array_mut().into_iter().for_each(|entries| entries.push(table(&entry))),
        }
    }

    fn replace(&mut self, handler: &Handler, entry: Value) {
        let old = self.document.get_mut(self.under).and_then(|it| it.get_mut(handler.position));
        if let Some(old) = old.and_then(Item::as_table_like_mut) {
            old.clear();
            table(&entry).into_iter().for_each(|(key, it)| drop(old.insert(&key, it.into())));
        }
    }

    fn remove(&mut self, handler: &Handler, _: &Value) {
        match self.document.get_mut(self.under) {
            Some(Item::ArrayOfTables(entries)) => drop(entries.remove(handler.position)),
            Some(Item::Value(toml_edit::Value::Array(entries))) => {
                drop(entries.remove(handler.position))
            }
            _ => {}
        }
    }

    fn is_bare(&self) -> bool {
        self.document.to_string().trim().is_empty()
    }

    fn text(&self) -> String {
        line_ends::restored(&self.written, &self.document.to_string())
    }
}

fn table(entry: &Value) -> InlineTable {
    let keys = entry.as_object().into_iter().flatten();
    keys.filter_map(|(key, value)| Some((key.as_str(), settings::toml_value(value).ok()?)))
        .collect()
}
