//! A JSON settings file as people save it, with the place of every key.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;
use tg_base::{file, links, text};

use crate::document::{Document, Format};
use crate::layers::MAX_FILE_BYTES;
use crate::problem::Mark;

/// A file that should hold one JSON object. Comments and trailing commas are allowed.
#[derive(Clone, Debug, Default)]
pub struct JsonFile {
    /// Its text, decoded.
    pub text: String,
    /// Its object, or null.
    pub value: Value,
    /// Why it has no object, and where that shows.
    pub corrupt: Option<(String, Range<usize>)>,
    spans: HashMap<String, Range<usize>>,
}

impl JsonFile {
    /// Reads a file that may have come with a project.
    pub fn read(path: &str) -> Self {
        Self::parse(links::check(path).and_then(|()| file::read(path, MAX_FILE_BYTES)))
    }

    /// Parses what reading the file gave.
    pub fn parse(bytes: io::Result<Vec<u8>>) -> Self {
        Self::decode(bytes, Self::from_json)
    }

    /// The same of a YAML file. An entry with a mistake is left out, and the rest is kept.
    pub(super) fn parse_yaml(bytes: io::Result<Vec<u8>>) -> Self {
        Self::decode(bytes, Self::from_yaml)
    }

    fn decode(bytes: io::Result<Vec<u8>>, parse: fn(String) -> Self) -> Self {
        let bytes = bytes.map_err(|error| format!("it cannot be read: {error}"));
        let text = bytes.map(|bytes| text::decode_lossy(&bytes));
        text.map_or_else(|cause| Self { corrupt: Some((cause, 0..0)), ..Self::default() }, parse)
    }

    fn from_json(text: String) -> Self {
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_non_finite_numbers: false,
            ..ParseOptions::default()
        };
        let mut file = Self::default();
        match jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &options) {
            Ok(parsed) => match parsed.value {
                Some(ast::Value::Object(object)) => {
                    file.add_spans(&object, "");
                    file.value = ast::Value::Object(object).into();
                }
                Some(_) => file.corrupt = Some(("it is not a JSON object".to_owned(), 0..0)),
                None => {}
            },
            Err(error) => {
                let cause = format!("it is not valid JSON ({})", error.kind());
                file.corrupt = Some((cause, error.range().start..error.range().end));
            }
        }
        Self { text, ..file }
    }

    fn from_yaml(text: String) -> Self {
        let mut problems = Vec::new();
        let Document { table, spans } = Document::parse(&text, Format::Yaml, 0, &mut problems);
        let keys = table.iter().flat_map(|(key, value)| {
            let nested = value.as_object().into_iter().flat_map(|nested| nested.keys());
            nested.map(move |inner| format!("{key}.{inner}")).chain([key.clone()])
        });
        let corrupt = problems.first().filter(|_| table.is_empty());
        Self {
            text,
            corrupt: corrupt.map(|it| (it.message.clone(), spans.find("", &it.mark))),
            spans: keys.map(|key| (key.clone(), spans.find(&key, &Mark::Key))).collect(),
            value: table.into(),
        }
    }

    /// The value of a dotted key and the bytes of its entry. Null is no value.
    pub(super) fn get(&self, key: &str) -> Option<(Value, Range<usize>)> {
        let value = key.split('.').try_fold(&self.value, |value, segment| value.get(segment))?;
        Some((value.clone(), self.spans.get(key)?.clone())).filter(|_| !value.is_null())
    }

    /// No mapped key is more than two deep.
    fn add_spans(&mut self, object: &ast::Object<'_>, prefix: &str) {
        for entry in &object.properties {
            let key = format!("{prefix}{}", entry.name.as_str());
            if let Some(nested) = entry.value.as_object().filter(|_| prefix.is_empty()) {
                self.add_spans(nested, &format!("{key}."));
            }
            self.spans.insert(key, entry.range.start..entry.range.end);
        }
    }
}
