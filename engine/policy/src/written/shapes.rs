//! Values that may be written in more than one shape.
//!
//! Serde's untagged enums would hide a mistake inside a table behind "no variant matched", so the
//! shape is chosen first and the error keeps its path.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::StrDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_untagged::UntaggedEnumVisitor;

/// Facts and their tests, all of which must hold, or an array of such tables, any of which must.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Condition(pub Value);

/// `true`, `false`, the flags that turn it on, or a condition.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Switch(pub Value);

/// A number, or a size such as "80 KiB".
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Quantity(pub Value);

/// One value or an array of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Many<T>(pub Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Text, or the table that it is short for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum TextOr<T> {
    /// The short form.
    Text(String),
    /// The long form.
    Table(T),
}

/// An array replaces the list; `add` and `remove` edit it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ListEdit {
    /// The whole list.
    Replace(Vec<String>),
    /// Changes to the inherited list.
    Edit(Edits),
}

/// Changes to an inherited list.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Edits {
    /// Entries to add.
    pub add: Many<String>,
    /// Entries to take out.
    pub remove: Many<String>,
}

impl<T: JsonSchema> JsonSchema for Many<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Many{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": "array", "items": one }] })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("text or an array")
            .string(|text| Ok(Self(vec![T::deserialize(StrDeserializer::new(text))?])))
            .map(|table| Ok(Self(vec![table.deserialize()?])))
            .seq(|items| items.deserialize().map(Self))
            .deserialize(deserializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("text or a table")
            .string(|text| Ok(Self::Text(text.to_owned())))
            .map(|table| table.deserialize().map(Self::Table))
            .deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for ListEdit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("an array, or a table with `add` or `remove`")
            .map(|table| table.deserialize().map(Self::Edit))
            .seq(|items| items.deserialize().map(Self::Replace))
            .deserialize(deserializer)
    }
}
