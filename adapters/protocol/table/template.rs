//! JSON with `{placeholders}` in its strings.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// A JSON object whose strings may hold placeholders.
// Kept as text, so that opening a table does not pay for answers that are not given.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Template(#[schemars(with = "Map<String, Value>")] String);

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Map::deserialize(deserializer).map(|object| Self(Value::Object(object).to_string()))
        } else {
            String::deserialize(deserializer).map(Self)
        }
    }
}

impl Template {
    /// The object as JSON text, with its placeholders still in it.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The object with each `{name}` replaced by its value.
    pub fn fill(&self, values: &[(&str, &str)]) -> Value {
        let mut object = serde_json::from_str(&self.0).unwrap_or_default();
        fill_strings(&mut object, values);
        object
    }
}

fn fill_strings(value: &mut Value, values: &[(&str, &str)]) {
    match value {
        Value::String(text) => *text = fill(text, values),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_strings(item, values)),
        Value::Object(object) => object.values_mut().for_each(|item| fill_strings(item, values)),
        _ => {}
    }
}

/// `text` with each `{name}` replaced, in one pass, so that braces in a value stay text.
pub fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| {
            values.iter().find(|(key, _)| *key == name).map(|(_, value)| [*value, rest])
        });
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}

/// The names of the placeholders in `text`.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    names.filter(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase()))
}
