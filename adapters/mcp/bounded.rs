//! Arguments whose bounds are stated once, for both the schema and the check.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// JSON Schema counts `2.0` as an integer, and some hosts send every number so.
fn whole(number: &serde_json::Number) -> Option<f64> {
    number.as_f64().filter(|it| it.fract() == 0.0)
}

/// Reads any whole number.
pub fn integer<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let number = serde_json::Number::deserialize(input)?;
    let fault = || D::Error::custom(format!("{number} is not a whole number"));
    whole(&number).map(|it| it as i64).ok_or_else(fault)
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Number")]
pub struct Number<const MIN: u64, const MAX: u64 = { u64::MAX }>(pub u64);

impl<const MIN: u64, const MAX: u64> TryFrom<serde_json::Number> for Number<MIN, MAX> {
    type Error = String;

    fn try_from(number: serde_json::Number) -> Result<Self, String> {
        let whole = whole(&number).filter(|it| *it >= 0.0).map(|it| it as u64);
        whole.filter(|it| (MIN..=MAX).contains(it)).map(Self).ok_or_else(|| match MAX {
            u64::MAX => format!("{number} is not a whole number of {MIN} or more"),
            _ => format!("{number} is not a whole number from {MIN} to {MAX}"),
        })
    }
}

impl<const MIN: u64, const MAX: u64> JsonSchema for Number<MIN, MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("Number{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        match MAX {
            u64::MAX => json_schema!({ "type": "integer", "minimum": MIN }),
            _ => json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX }),
        }
    }
}

/// A text of at most `MAX` characters.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Short<const MAX: usize>(pub String);

impl<const MAX: usize> TryFrom<String> for Short<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.chars().count() {
            length if length > MAX => {
                Err(format!("it has {length} characters, and may have {MAX}"))
            }
            _ => Ok(Self(text)),
        }
    }
}

impl<const MAX: usize> JsonSchema for Short<MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("Short{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "maxLength": MAX })
    }
}
