//! Another program's settings file, in JSON, TOML or YAML as people save them.

use std::cell::OnceCell;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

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

    /// The offset of each line break.
    breaks: OnceCell<Vec<usize>>,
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
        match bytes_of(path, MAX_BYTES) {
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
                None => Ok(Self { value, text, ..Self::default() }),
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
        let config = Self { value: table.into(), text, spans: Some(spans), ..Self::default() };
        let Some(problem) = problems.first() else { return Ok(config) };
        let name = if format == Format::Yaml { "YAML" } else { "TOML" };
        let line = config.spans.as_ref().map(|it| config.line(it.find("", &problem.mark).start));
        Err(Damage { cause: format!("it is not valid {name} ({})", problem.message), line })
    }

    fn line(&self, offset: usize) -> u64 {
        let find = || memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        self.breaks.get_or_init(find).partition_point(|at| *at < offset) as u64 + 1
    }

    /// Every text in the file, in order.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        if let Some(spans) = &self.spans {
            self.gather(&self.value, &[], spans, &mut leaves);
        } else if let Ok(parsed) =
            parse_to_ast(&self.text, &Default::default(), &Default::default())
        {
            parsed.value.iter().for_each(|top| self.gather_json(top, &[], &mut leaves));
        }
        leaves
    }

    fn gather(&self, value: &Value, keys: &[String], spans: &Spans, out: &mut Vec<Leaf>) {
        let mut enter = |key, inner| self.gather(inner, &below(keys, key), spans, out);
        match value {
            Value::Object(table) => table.iter().for_each(|(key, inner)| enter(key.clone(), inner)),
            Value::Array(items) => {
                (0..).zip(items).for_each(|(at, item)| enter(format!("{at}"), item))
            }
            Value::String(text) => {
                let origin = keys.iter().fold(Origin::default(), |above, key| above.child(key));
                let line = self.line(spans.find(&origin.key, &Mark::Value).start);
                out.push(Leaf { keys: keys.to_vec(), text: text.clone(), line });
            }
            _ => {}
        }
    }

    fn gather_json(&self, value: &ast::Value<'_>, keys: &[String], out: &mut Vec<Leaf>) {
        match value {
            ast::Value::Object(table) => {
                for entry in &table.properties {
                    self.gather_json(&entry.value, &below(keys, entry.name.as_str()), out);
                }
            }
            ast::Value::Array(items) => {
                for (at, item) in items.elements.iter().enumerate() {
                    self.gather_json(item, &below(keys, at), out);
                }
            }
            ast::Value::StringLit(text) => {
                let line = self.line(text.start());
                out.push(Leaf { keys: keys.to_vec(), text: text.value.to_string(), line });
            }
            _ => {}
        }
    }
}

/// The keys that lead to `key` in what `keys` lead to.
pub(crate) fn below(keys: &[String], key: impl ToString) -> Vec<String> {
    [keys, &[key.to_string()]].concat()
}

/// The bytes of a regular file of at most `limit`.
pub(crate) fn bytes_of(path: &str, limit: u64) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    head_of(path, limit)
}

/// The first `limit` bytes of a regular file. Opening a pipe would wait for ever.
pub(crate) fn head_of(path: &str, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(limit).try_into().unwrap_or_default());
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The value at a dotted `path`. Each segment goes through `fill`, so it may hold dots after all.
pub fn at<'v>(value: &'v Value, path: &str, fill: impl Fn(&str) -> String) -> Option<&'v Value> {
    path.split('.').try_fold(value, |value, key| value.get(fill(key)))
}
