//! A tool: a function of typed arguments, whose schema is made from their type.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use anyhow::Context;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tg_base::text::printable;

use super::project::Project;

/// An error may quote an argument, which can be huge.
const MAX_ERROR_CHARACTERS: usize = 600;

type Run = dyn Fn(Value, &Project) -> anyhow::Result<Answer> + Send + Sync;

pub struct Tool {
    pub name: &'static str,
    /// Every session pays for this and for the schema, so both are kept short.
    pub description: &'static str,
    pub schema: Map<String, Value>,
    pub is_read_only: bool,
    run: Box<Run>,
}

/// Something to read that takes no arguments.
pub struct Resource {
    pub uri: &'static str,
    pub description: &'static str,
    pub media_type: &'static str,
    pub read: fn(&Project) -> anyhow::Result<String>,
}

/// The one block of text that a tool gives back.
pub struct Answer {
    pub text: String,
    pub is_error: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

impl Answer {
    /// `words`, a blank line, and `data` as JSON.
    pub fn with_data(words: impl Display, data: &impl Serialize) -> anyhow::Result<Self> {
        Ok(format!("{words}\n\n{}", serde_json::to_string(data)?).into())
    }

    /// Makes it an error, for when the agent has to stop.
    pub fn failing_if(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, is_error: false }
    }
}

impl Tool {
    /// A tool that changes nothing.
    pub fn read_only<A: DeserializeOwned + JsonSchema + 'static, R: Into<Answer> + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(A, &Project) -> anyhow::Result<R>,
    ) -> Self {
        let run = move |arguments, project: &Project| {
            let arguments = serde_path_to_error::deserialize(arguments).context("bad arguments")?;
            run(arguments, project).map(Into::into)
        };
        Self { name, description, schema: schema::<A>(), is_read_only: true, run: Box::new(run) }
    }

    /// A tool that changes the guard's own state, and no file of the project.
    pub fn recording<A: DeserializeOwned + JsonSchema + 'static, R: Into<Answer> + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(A, &Project) -> anyhow::Result<R>,
    ) -> Self {
        Self { is_read_only: false, ..Self::read_only(name, description, run) }
    }

    pub fn call(&self, arguments: Map<String, Value>, project: &Project) -> Answer {
        contained(|| (self.run)(arguments.into(), project))
            .unwrap_or_else(|text| Answer { text, is_error: true })
    }
}

/// The result of `work`, or what went wrong in words for the model. A panic does not end the server.
pub fn contained<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Result<T, String> {
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    result.map_err(|_| "tg failed inside; please report this")?.map_err(|cause| {
        printable(&format!("{cause:#}").chars().take(MAX_ERROR_CHARACTERS).collect::<String>())
    })
}

/// The schema of `A`, less all that tells a model nothing.
fn schema<A: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<A>();
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| ["type", "properties", "required"].contains(&key.as_str()));
    let properties = schema.entry("properties").or_insert(Map::new().into()).as_object_mut();
    for property in
        properties.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut)
    {
        property.retain(|key, _| {
            !["format", "default", "additionalProperties"].contains(&key.as_str())
        });
        // Some models refuse a list of types, and leaving an argument out says as much as null.
        if let Some(kind) = property.get_mut("type") {
            *kind = kind.get(0).unwrap_or(kind).clone();
        }
    }
    schema
}
