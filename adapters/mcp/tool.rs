//! A tool: a function of typed arguments, whose schema is made from their type.

use std::panic::{self, AssertUnwindSafe};

use anyhow::Context;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tg_policy::text::printable;

use super::project::Project;

/// An error may quote an argument, which can be huge.
const MAX_ERROR_CHARACTERS: usize = 400;

type Run = dyn Fn(Value, &Project) -> anyhow::Result<String> + Send + Sync;

pub struct Tool {
    pub name: &'static str,
    /// Every session pays for this and for the schema, so both are kept short.
    pub description: &'static str,
    pub schema: Map<String, Value>,
    pub is_read_only: bool,
    run: Box<Run>,
}

impl Tool {
    /// A tool that changes nothing.
    pub fn read_only<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(A, &Project) -> anyhow::Result<String>,
    ) -> Self {
        let schema = SchemaSettings::default().into_generator().into_root_schema_for::<A>();
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        schema.retain(|key, _| !["$schema", "title"].contains(&key.as_str()));
        // Some models refuse a list of types, and leaving an argument out says as much as null.
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        let properties = properties.into_iter().flat_map(Map::values_mut);
        for kind in properties.filter_map(|property| property.get_mut("type")) {
            *kind = kind.get(0).unwrap_or(kind).clone();
        }
        let run = move |arguments, project: &Project| {
            run(serde_path_to_error::deserialize(arguments).context("bad arguments")?, project)
        };
        Self { name, description, schema, is_read_only: true, run: Box::new(run) }
    }

    /// The tool's answer, or what went wrong in words for the model.
    pub fn call(&self, arguments: Map<String, Value>, project: &Project) -> Result<String, String> {
        let result =
            panic::catch_unwind(AssertUnwindSafe(|| (self.run)(arguments.into(), project)));
        result.map_err(|_| "tg failed inside; please report this")?.map_err(|cause| {
            printable(&format!("{cause:#}").chars().take(MAX_ERROR_CHARACTERS).collect::<String>())
        })
    }
}
