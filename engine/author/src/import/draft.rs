//! A policy file that is being added to. What it already says is never changed.

use std::path::Path;

use serde_json::{Map, Value, json};
use similar::TextDiff;
use tg_base::paths;
use tg_base::user_file::{self, Content};
use tg_policy::document::Format;
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table};

use super::Error;
use crate::error::cannot_be;
use crate::{FileError, edit};

/// One file's content before and after.
pub struct Edit {
    pub path: String,
    before: Content,
    after: String,
}

impl Edit {
    fn new(path: String, before: Content, after: &str) -> Self {
        let newline = if before.text.contains("\r\n") { "\r\n" } else { "\n" };
        Self { path, before, after: after.replace('\n', newline) }
    }

    pub fn diff(&self) -> String {
        TextDiff::from_lines(&self.before.text, &self.after)
            .unified_diff()
            .context_radius(1)
            .to_string()
    }

    pub fn write(&self) -> Result<(), FileError> {
        user_file::write(&self.path, &self.before.with(self.after.clone()))
            .map_err(cannot_be("written", &self.path))
    }
}

pub struct Draft {
    path: String,
    before: Content,
    document: DocumentMut,
    /// What the file said at the start, and the rules that have been added since.
    said: Value,
    is_changed: bool,
    /// The YAML policy that must extend this file, since only TOML can be edited with its comments.
    yaml: Option<String>,
}

impl Draft {
    /// The policy that has these `spellings` in `folder`, or a new one.
    pub fn open(folder: &str, spellings: [&str; 3]) -> Result<Self, Error> {
        let [toml, yamls @ ..] = spellings.map(|name| paths::join(folder, name));
        let yaml =
            yamls.into_iter().find(|path| Path::new(path).exists() && !Path::new(&toml).exists());
        let [name, ..] = spellings;
        let path = if yaml.is_some() {
            paths::join(folder, &name.replace("policy", "imported"))
        } else {
            toml
        };
        let before = read(&path)?;
        let text = if before.text.trim().is_empty() { "version = 1\n" } else { &before.text };
        let text = text.replace("\r\n", "\n");
        let invalid = |cause: &str| Error::Invalid(path.clone(), cause.to_owned());
        let said: toml::Table = toml::from_str(&text).map_err(|error| invalid(error.message()))?;
        let document =
            text.parse().map_err(|error: toml_edit::TomlError| invalid(error.message()))?;
        Ok(Self { said: json!(said), document, path, before, is_changed: false, yaml })
    }

    /// Adds settings, and gives the keys that the file sets otherwise.
    pub fn add(&mut self, policy: &Map<String, Value>) -> Vec<String> {
        let mut clashes = Vec::new();
        for (section, entries) in policy {
            entries.as_array().into_iter().flatten().for_each(|item| self.push(section, item));
            for (name, value) in entries.as_object().into_iter().flatten() {
                // A pack or a rule is tuned field by field. A list's edit is one value.
                let settings = match value.as_object().filter(|_| section != "lists") {
                    Some(fields) => {
                        fields.iter().map(|(key, it)| (vec![section, name], key, it)).collect()
                    }
                    None => vec![(vec![section], name, value)],
                };
                for (tables, key, value) in settings {
                    let keys: Vec<_> =
                        tables.iter().chain([&key]).map(|key| key.as_str()).collect();
                    let said = keys.iter().try_fold(&self.said, |table, key| table.get(key));
                    match said.map(|said| said == value) {
                        Some(true) => {}
                        None if self.set(&tables, key, value).is_some() => {}
                        _ => clashes.push(keys.join(".")),
                    }
                }
            }
        }
        clashes
    }

    /// Adds a rule under `id` or the first free id like it, unless one does the same already.
    pub fn add_rule(&mut self, id: &str, rule: &Value) {
        let rules = self.said.get("rules").and_then(Value::as_object).cloned().unwrap_or_default();
        let is_same = |other: &Value| {
            ["on", "when", "unless", "decision"].iter().all(|key| other.get(key) == rule.get(key))
        };
        if rules.values().any(is_same) {
            return;
        }
        let mut ids =
            [id.to_owned()].into_iter().chain((2..=rules.len() + 2).map(|n| format!("{id}-{n}")));
        let id = ids.find(|id| !rules.contains_key(id)).unwrap_or_default();
        for (key, value) in rule.as_object().into_iter().flatten() {
            self.set(&[&"rules".to_owned(), &id], key, value);
        }
        let rules =
            self.said.as_object_mut().map(|said| said.entry("rules").or_insert(Map::new().into()));
        if let Some(Value::Object(rules)) = rules {
            rules.insert(id, rule.clone());
        }
    }

    /// The files to write.
    pub fn finish(self) -> Result<Vec<Edit>, Error> {
        if !self.is_changed {
            return Ok(Vec::new());
        }
        let name = paths::name(&self.path).to_owned();
        let mut edits = vec![Edit::new(self.path, self.before, &self.document.to_string())];
        if let Some(path) = self.yaml {
            let before = read(&path)?;
            let text = before.text.replace("\r\n", "\n");
            let mut code = text.lines().filter_map(|line| line.split('#').next());
            let is_extended = code.any(|line| line.contains(&name));
            if !is_extended {
                let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                let edited = format!("{text}{end}extends: [{name}]\n");
                if !edit::only_sets(
                    &text,
                    &edited,
                    Format::Yaml,
                    &["extends"],
                    Some(&json!([name])),
                ) {
                    return Err(Error::NotExtended(name, path));
                }
                edits.push(Edit::new(path, before, &edited));
            }
        }
        Ok(edits)
    }

    fn set(&mut self, tables: &[&String], key: &str, value: &Value) -> Option<()> {
        let mut item = self.document.as_item_mut();
        for name in tables {
            let mut table = Table::new();
            table.set_implicit(true);
            let new = if item.is_table() {
                Item::Table(table)
            } else {
                toml_edit::value(InlineTable::new())
            };
            item = item.as_table_like_mut()?.entry(name).or_insert(new);
        }
        item.as_table_like_mut()?.insert(key, toml_edit::value(inline(value)));
        self.is_changed = true;
        Some(())
    }

    fn push(&mut self, section: &str, entry: &Value) {
        if self.said.get(section).and_then(Value::as_array).is_some_and(|said| said.contains(entry))
        {
            return;
        }
        let toml_edit::Value::InlineTable(table) = inline(entry) else { return };
        match self.document.entry(section).or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(tables) => tables.push(table.into_table()),
            Item::Value(toml_edit::Value::Array(items)) => items.push(table),
            _ => return,
        }
        self.is_changed = true;
    }
}

fn read(path: &str) -> Result<Content, FileError> {
    Ok(user_file::read_to_edit(path).map_err(cannot_be("read", path))?.unwrap_or_default())
}

fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Object(table) => {
            table.iter().map(|(key, value)| (key.as_str(), inline(value))).collect()
        }
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(0.0).into(), Into::into)
        }
        Value::Bool(truth) => (*truth).into(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
