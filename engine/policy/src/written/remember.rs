//! A rule's `remember`: how far a yes to its question reaches.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};
use serde_untagged::UntaggedEnumVisitor;

use super::shapes::{Condition, Many};
use crate::facts::Fact;
use crate::vocabulary::words;

words! {
    /// How long a yes lasts.
    Lasts {
        /// Until the session ends. Its sub-agents share it.
        Session = "session",
        /// In every session of the project, until the user forgets it.
        Project = "project",
    }
}

/// How far a yes reaches, or `None` where a file says `false`.
#[derive(Clone, Debug, Serialize)]
pub struct Remember(pub Option<Reach>);

/// The later actions that a yes also answers for.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    /// The facts whose values must be equal. With `[]`, a yes covers all that the rule asks about.
    #[schemars(schema_with = "fact_names")]
    pub same: Many<String>,
    /// How long it lasts.
    #[serde(rename = "for")]
    pub lasts: Lasts,
    /// Where this holds, the rule asks every time, and a yes is not remembered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless: Option<Condition>,
}

impl Reach {
    /// Whether a yes that reaches this far answers for nothing that `other` would ask about again,
    /// given the same `unless`.
    pub fn is_within(&self, other: &Self) -> bool {
        let has_all = |one: &Self, two: &Self| two.same.iter().all(|it| one.same.contains(it));
        // One more fact may be the only one that an action has, and so give it a reach.
        self.lasts <= other.lasts
            && (other.same.is_empty() || has_all(self, other) && has_all(other, self))
    }
}

impl<'de> Deserialize<'de> for Remember {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "`false`, or `{ same = [\"host\"], for = \"session\" }`";
        UntaggedEnumVisitor::new()
            .expecting(EXPECTED)
            .bool(|is_on| match is_on {
                true => Err(Error::invalid_type(Unexpected::Bool(true), &EXPECTED)),
                false => Ok(Self(None)),
            })
            .map(|table| table.deserialize().map(Some).map(Self))
            .deserialize(deserializer)
    }
}

impl JsonSchema for Remember {
    fn schema_name() -> Cow<'static, str> {
        "Remember".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "const": false }, generator.subschema_for::<Reach>()] })
    }
}

pub(super) fn fact_names(_: &mut SchemaGenerator) -> Schema {
    let (keyed, plain): (Vec<Fact>, Vec<Fact>) = Fact::ALL.iter().partition(|it| it.takes_key());
    let [keyed, plain] = [keyed, plain].map(|all| Vec::from_iter(all.into_iter().map(Fact::name)));
    let with_key = format!(r"^({})\.", keyed.join("|"));
    let one =
        json_schema!({ "anyOf": [{ "enum": plain }, { "type": "string", "pattern": with_key }] });
    json_schema!({ "anyOf": [one, { "type": "array", "items": one }] })
}
