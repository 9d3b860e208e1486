//! The `[transcripts]` section of a table, and the payloads that its rows make of a line.

use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tg_base::paths;

use crate::protocol::field::Scope;
use crate::protocol::requests::locate;
use crate::protocol::table::{Condition, Field};

/// Where the tool calls are in a harness's logs. A row turns a line into the payload that the hook
/// would have had, and the rest of the table reads that.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Transcripts")]
pub struct Format {
    /// Text that nearly every line has.
    pub marker: Marker,
    /// What holds of such a line, and of no payload.
    pub recognise: Condition,
    /// For each line, or each entry of `each`, the first row that fits is used.
    rows: Vec<Row>,
}

/// One kind of line.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Row {
    /// Text without which the row cannot fit, so that most lines need not be parsed.
    marker: Marker,
    /// An array or a table, at each of whose entries the other fields start.
    each: Option<Field>,
    /// What holds of the line or the entry.
    when: Condition,
    /// The working directory of the calls that follow.
    directory: Option<Field>,
    /// The payload, in which `{field}` is that field's value and `{#}` the key of the entry.
    payload: Option<Value>,
}

/// Text to look for in a line.
#[derive(JsonSchema)]
pub struct Marker(#[schemars(with = "String")] Finder<'static>);

impl Marker {
    pub fn is_in(&self, line: &[u8]) -> bool {
        self.0.find(line).is_some()
    }
}

impl<'de> Deserialize<'de> for Marker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(Finder::new(&text).into_owned()))
    }
}

impl Format {
    /// Whether some row may fit `line`.
    pub fn may_fit(&self, line: &[u8]) -> bool {
        self.rows.iter().any(|row| row.marker.is_in(line))
    }

    /// The payloads of the calls in `line`, which may also move `directory`.
    pub fn payloads(&self, line: Scope, directory: &mut String) -> Vec<Value> {
        let (mut payloads, mut taken) = (Vec::new(), Vec::new());
        for row in &self.rows {
            for (key, entry) in row.entries(line) {
                let scope = line.at(entry);
                if taken.iter().any(|it| std::ptr::eq(*it, entry)) || !scope.holds(&row.when) {
                    continue;
                }
                taken.push(entry);
                if let Some(moved) = row.directory.as_ref().and_then(|field| scope.text(field)) {
                    *directory = paths::join(directory, &locate(moved, scope));
                }
                payloads.extend(row.payload.iter().map(|payload| filled(payload, key, scope)));
            }
        }
        payloads
    }
}

impl Row {
    fn entries<'l>(&self, line: Scope<'l>) -> Vec<(&'l str, &'l Value)> {
        let Some(each) = &self.each else { return vec![("", line.start)] };
        match line.values(each).first() {
            Some(Value::Array(items)) => items.iter().map(|item| ("", item)).collect(),
            Some(Value::Object(table)) => {
                table.iter().map(|(key, it)| (key.as_str(), it)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// `template` with its placeholders filled. One that stands alone keeps its value's type.
fn filled(template: &Value, key: &str, scope: Scope) -> Value {
    let value = |field: &str| match field {
        "#" => key.into(),
        _ => scope.values(&Field(field.to_owned())).first().map_or(Value::Null, |it| (*it).clone()),
    };
    match template {
        Value::Object(table) => {
            table.iter().map(|(name, it)| (name.clone(), filled(it, key, scope))).collect()
        }
        Value::String(text) => match Vec::from_iter(text.split(['{', '}'])).as_slice() {
            ["", field, ""] => value(field),
            pieces => {
                let text = |(position, piece): (usize, &&str)| match position % 2 {
                    0 => (*piece).to_owned(),
                    _ => value(piece).as_str().unwrap_or_default().to_owned(),
                };
                pieces.iter().enumerate().map(text).collect::<String>().into()
            }
        },
        other => other.clone(),
    }
}
