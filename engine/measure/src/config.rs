//! Another program's settings file, in JSON, TOML or YAML as people save them.

use std::fmt;
use std::io::ErrorKind;

use jsonc_parser::common::Ranged;
use jsonc_parser::{ast, parse_to_ast};
use serde_json::Value;
use tg_base::text;
use tg_policy::document::{Document, Format, Spans};
use tg_policy::layers::older::JsonFile;
use tg_policy::problem::{Mark, Origin};

/// Claude Code keeps its history beside its servers, so this is generous.
pub(crate) const MAX_BYTES: u64 = 64 << 20;
/// The key that a YAML file which is a list is read as being under.
const ROWS: &str = "rows";

/// What is shown in the place of a value from such a file, which may be a secret.
pub const HIDDEN: &str = "[REDACTED]";

/// A file that parses.
#[derive(Debug, Default)]
pub struct Config {
    /// Its top-level table.
    pub value: Value,
    pub(crate) text: String,
    /// JSON has none, and is parsed again when places are wanted.
    spans: Option<Spans>,
}

/// Why a file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The cause, as a clause.
    pub cause: String,
    /// The line, from 1, where that is known.
    pub line: Option<u64>,
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)?;
        self.line.map_or(Ok(()), |line| write!(formatter, " at line {line}"))
    }
}

/// A text that a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The keys that lead to it. A position in an array is a key too.
    pub keys: Vec<String>,
    pub text: String,
    /// Its line, from 1.
    pub line: u64,
}

impl Config {
    /// Reads the file at `path`, in the format that its name says. `None` if there is none.
    pub fn read(path: &str) -> Option<Result<Self, Damage>> {
        match tg_base::links::check(path).and_then(|()| tg_base::file::read(path, MAX_BYTES)) {
            Ok(bytes) => Some(Self::parse(path, bytes)),
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            Err(it) => Some(Err(Damage { cause: format!("it cannot be read: {it}"), line: None })),
        }
    }

    pub(crate) fn parse(path: &str, bytes: Vec<u8>) -> Result<Self, Damage> {
        let format = Format::of(path);
        if format == Format::Toml && !path.to_ascii_lowercase().ends_with(".toml") {
            let JsonFile { text, value, corrupt, .. } = JsonFile::parse(Ok(bytes));
            return match corrupt {
                None => Ok(Self { value, text, spans: None }),
                Some((cause, at)) => {
                    let line =
                        (at.end > 0).then(|| text::line_of(text.as_bytes(), at.start) as u64);
                    Err(Damage { cause, line })
                }
            };
        }
        let text = text::decode(&bytes).map_err(|text::NotText { line }| Damage {
            cause: "it is neither UTF-8 nor UTF-16".to_owned(),
            line: Some(line as u64),
        })?;
        let mut problems = Vec::new();
        let Document { table, spans } = match format {
            Format::Yaml => Document::parse_any_yaml(&text, ROWS, &mut problems),
            Format::Toml => Document::parse(&text, format, 0, &mut problems),
        };
        let config = Self { value: table.into(), text, spans: Some(spans) };
        let Some(problem) = problems.first() else { return Ok(config) };
        let name = if format == Format::Yaml { "YAML" } else { "TOML" };
        let line = config.spans.as_ref().map(|spans| spans.find("", &problem.mark).start);
        let line = line.map(|offset| text::line_of(config.text.as_bytes(), offset) as u64);
        Err(Damage { cause: format!("it is not valid {name} ({})", problem.message), line })
    }

    /// Every text in the file, in order.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        let breaks = Vec::from_iter(memchr::memchr_iter(b'\n', self.text.as_bytes()));
        let mut add = |keys: &[String], text: &str, offset: usize| {
            let line = breaks.partition_point(|at| *at < offset) as u64 + 1;
            leaves.push(Leaf { keys: keys.to_vec(), text: text.to_owned(), line });
        };
        if let Some(spans) = &self.spans {
            visit(&self.value, &[], spans, &mut add);
        } else if let Ok(parsed) =
            parse_to_ast(&self.text, &Default::default(), &Default::default())
        {
            parsed.value.iter().for_each(|top| visit_json(top, &[], &mut add));
        }
        leaves
    }
}

/// Is given the keys that lead to a text, the text, and its offset in the file.
type Add<'a> = dyn FnMut(&[String], &str, usize) + 'a;

fn visit(value: &Value, keys: &[String], spans: &Spans, add: &mut Add<'_>) {
    let mut enter = |key, inner| visit(inner, &below(keys, key), spans, add);
    match value {
        Value::Object(table) => table.iter().for_each(|(key, inner)| enter(key.clone(), inner)),
        Value::Array(items) => (0..).zip(items).for_each(|(at, item)| enter(format!("{at}"), item)),
        Value::String(text) => {
            let origin = keys.iter().fold(Origin::default(), |above, key| above.child(key));
            add(keys, text, spans.find(&origin.key, &Mark::Value).start);
        }
        _ => {}
    }
}

fn visit_json(value: &ast::Value<'_>, keys: &[String], add: &mut Add<'_>) {
    match value {
        ast::Value::Object(table) => {
            for entry in &table.properties {
                visit_json(&entry.value, &below(keys, entry.name.as_str()), add);
            }
        }
        ast::Value::Array(items) => {
            for (at, item) in items.elements.iter().enumerate() {
                visit_json(item, &below(keys, at), add);
            }
        }
        ast::Value::StringLit(text) => add(keys, &text.value, text.start()),
        _ => {}
    }
}

/// The keys that lead to `key` in what `keys` lead to.
pub(crate) fn below(keys: &[String], key: impl ToString) -> Vec<String> {
    [keys, &[key.to_string()]].concat()
}

/// The value at a dotted `path`. Each segment goes through `fill`, so it may hold dots after all.
pub fn at<'v>(value: &'v Value, path: &str, fill: impl Fn(&str) -> String) -> Option<&'v Value> {
    path.split('.').try_fold(value, |value, key| value.get(fill(key)))
}
