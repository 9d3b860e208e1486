//! Picking values out of structured data: an MCP tool's arguments, or a program's settings.

use serde_json::Value;
use tg_policy::document::{Document, Format};

/// The text of a file of settings.
pub enum Settings {
    /// JSON or YAML.
    Tree(Value),
    Ini(tg_repo::Config),
}

impl Settings {
    /// Such files often have no ending, so the first character tells their syntax.
    pub fn parse(text: &str) -> Self {
        match text.trim_start().chars().next() {
            Some('[') => Self::Ini(tg_repo::Config::parse(text)),
            Some('{') => Self::Tree(serde_json::from_str(text).unwrap_or_default()),
            _ => Self::Tree(Document::parse(text, Format::Yaml, 0, &mut Vec::new()).table.into()),
        }
    }

    pub fn get(&self, path: &[&str]) -> Option<String> {
        match self {
            Self::Tree(value) => select(value, path).into_iter().next(),
            Self::Ini(settings) => settings.get(&path.join(".")).map(str::to_owned),
        }
    }
}

/// The values at `path`, as text. A step is a key, a position, `*` for every key, or `KEY=VALUE`
/// for the tables that have that value. Without a position, an array stands for each of its items.
pub fn select(value: &Value, path: &[&str]) -> Vec<String> {
    let each = |item| select(item, path);
    let Some((step, rest)) = path.split_first() else {
        return match value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().flat_map(each).collect(),
            Value::String(text) => vec![text.clone()],
            other => vec![other.to_string()],
        };
    };
    match value {
        Value::Array(items) => match step.parse::<usize>() {
            Ok(position) => items.get(position).map(|it| select(it, rest)).unwrap_or_default(),
            Err(_) => items.iter().flat_map(each).collect(),
        },
        Value::Object(table) if *step == "*" => {
            table.values().flat_map(|item| select(item, rest)).collect()
        }
        Value::Object(_) if let Some((key, wanted)) = step.split_once('=') => {
            let has_it = select(value, &[key]).iter().any(|found| found == wanted);
            if has_it { select(value, rest) } else { Vec::new() }
        }
        // A key may have dots of its own, as `System.Title` has.
        Value::Object(table) => {
            let splits = (1..=path.len()).map(|length| path.split_at(length));
            let found = splits.filter_map(|(key, rest)| Some((table.get(&key.join("."))?, rest)));
            found.flat_map(|(item, rest)| select(item, rest)).collect()
        }
        // Some tools take a table as its JSON text.
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => select(&inner, path),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_path_leads_through_tables_arrays_and_json_text() {
        let value = json!({
            "a": { "b": 1.5, "c": null }, "System.Title": "t", "text": "{\"k\": true}",
            "items": [{ "name": "x", "tags": ["p", "q"] }, { "name": "y", "tags": ["r"] }],
        });
        for (path, wanted) in [
            ("a.b", "1.5"),
            ("a.c", ""),
            ("b", ""),
            ("*.b", "1.5"),
            ("System.Title", "t"),
            ("text.k", "true"),
            ("items.tags", "p q r"),
            ("items.1.name", "y"),
            ("items.name=x.tags", "p q"),
        ] {
            let steps = Vec::from_iter(path.split('.'));
            assert_eq!(super::select(&value, &steps).join(" "), wanted, "{path}");
        }
    }
}
