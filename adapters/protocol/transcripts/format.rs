//! The `[transcripts]` section of a table, and the payloads that its rows make of a line.

use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tg_base::paths;

use super::Detail;
use crate::protocol::field::Scope;
use crate::protocol::requests::locate;
use crate::protocol::table::{Condition, Field};

/// Where the events are in a harness's logs. A row turns a line into the payloads that the hook
/// would have had, and the rest of the table reads those.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Transcripts")]
pub struct Format {
    /// Text that nearly every line has.
    pub marker: Marker,
    /// What holds of such a line, and of no payload.
    pub recognise: Condition,
    /// When a line was written.
    pub time: Option<Field>,
    /// The file, in a folder above a transcript, that holds its working directory.
    pub directory_file: Option<String>,
    /// In a transcript that is one JSON document, the key of the array that holds its lines.
    pub document: Option<String>,
    /// Whether a line is written again each time that it grows.
    #[serde(default)]
    pub repeats: bool,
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
    /// Keys for every payload from here on, written like `payload`.
    keeps: Option<Value>,
    /// The id that joins a call and its result. A row with only this says that the call did not run.
    id: Option<Field>,
    /// A call's payload, in which `{field}` is that field's value and `{#}` the key of the entry.
    payload: Option<Value>,
    /// Any other event, such as the call's result.
    report: Option<Report>,
}

/// An event that is not a call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Report {
    /// The harness's name for it.
    event: String,
    /// Its payload. A result also has the keys of its call's.
    payload: Value,
    /// The end of a heading that the transcript has before a text, and the hook does not.
    heading_ends: Option<String>,
}

/// What one row makes of a line or an entry.
pub(super) struct Found<'f> {
    pub id: Option<String>,
    pub call: Option<Value>,
    /// An event's name, and its payload.
    pub report: Option<(&'f str, Value)>,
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
    /// Whether some row that matters to `detail` may fit `line`.
    pub(super) fn may_fit(&self, line: &[u8], detail: Detail) -> bool {
        let matters = |row: &&Row| {
            detail == Detail::Sessions || row.payload.is_some() || row.directory.is_some()
        };
        self.rows.iter().filter(matters).any(|row| row.marker.is_in(line))
    }

    /// The events in `line`, which may also move `directory` and add to what is `kept`.
    pub(super) fn read(
        &self,
        line: Scope,
        detail: Detail,
        directory: &mut String,
        kept: &mut Map<String, Value>,
    ) -> Vec<Found<'_>> {
        let (mut found, mut taken) = (Vec::new(), Vec::new());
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
                let fill = |template: &Value| filled(template, key, scope);
                if let Some(Value::Object(more)) = row.keeps.as_ref().map(fill) {
                    kept.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
                }
                let report = row.report.as_ref().filter(|_| detail == Detail::Sessions);
                found.push(Found {
                    id: row.id.as_ref().and_then(|field| scope.text(field)).map(str::to_owned),
                    call: row.payload.as_ref().map(fill),
                    report: report
                        .map(|it| (it.event.as_str(), it.without_heading(fill(&it.payload)))),
                });
            }
        }
        found
    }
}

impl Report {
    fn without_heading(&self, mut payload: Value) -> Value {
        for value in payload.as_object_mut().into_iter().flat_map(Map::values_mut) {
            let parts = value.as_str().zip(self.heading_ends.as_deref());
            if let Some((_, text)) = parts.and_then(|(text, end)| text.split_once(end)) {
                *value = text.into();
            }
        }
        payload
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
