//! TOML and YAML text to one tree of values, with the place of every key.
//!
//! A syntax error costs only the entry that it is in: that entry is blanked and the rest is parsed
//! again. A parser's own recovery could keep half a rule, which would then refuse the wrong calls.

mod toml;
mod yaml;

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};

use crate::problem::{Code, Mark, Origin, Problem};

/// Past this many syntax errors the file is hardly a policy, and nothing is kept.
const MAX_SYNTAX_ERRORS: usize = 20;
/// The most text that is parsed again after errors, so that a huge broken file is refused quickly.
const MAX_REPARSED_BYTES: usize = 8 << 20;

/// The syntax of a policy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// TOML.
    Toml,
    /// YAML.
    Yaml,
}

impl Format {
    /// The format that a file's name says.
    pub fn of(name: &str) -> Self {
        let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        if matches!(extension.as_str(), "yaml" | "yml") { Self::Yaml } else { Self::Toml }
    }
}

/// A parsed file.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The top-level table.
    pub table: Map<String, Value>,
    /// Where each key and value is.
    pub spans: Spans,
}

/// The places of keys and values, by [`Origin::key`].
#[derive(Clone, Debug, Default)]
pub struct Spans(HashMap<String, (Range<usize>, Range<usize>)>);

impl Spans {
    /// The bytes that `mark` means for the setting `key`, or for the nearest one above it.
    pub fn find(&self, key: &str, mark: &Mark) -> Range<usize> {
        match (mark, self.0.get(key).or_else(|| self.nearest(key))) {
            (Mark::Bytes(bytes), _) => bytes.clone(),
            (Mark::Key, Some((key, _))) => key.clone(),
            (Mark::Value, Some((_, value))) => value.clone(),
            (_, None) => 0..0,
        }
    }

    /// Places `key` at `bytes`, unless it has a place already.
    pub(crate) fn add(&mut self, key: String, bytes: Range<usize>) {
        self.0.entry(key).or_insert((bytes.clone(), bytes));
    }

    fn nearest(&self, key: &str) -> Option<&(Range<usize>, Range<usize>)> {
        let (mut walked, mut found) = (Origin::default(), None);
        for segment in key.split('.') {
            let next = walked.child(segment);
            let spans = self.0.get(&next.key);
            // A single value may stand where an array is expected, and has no index.
            if spans.is_some() || segment != "0" {
                walked = next;
            }
            found = spans.or(found);
        }
        found
    }
}

/// Why a parser gave up at `bytes`.
fn failure(code: Code, bytes: Range<usize>, message: &str, help: &str) -> Problem {
    Origin::default().problem(code, message, help).at(Mark::Bytes(bytes))
}

impl Document {
    /// Parses another program's YAML, which may also be a list. That is put under `list_key`.
    pub fn parse_any_yaml(text: &str, list_key: &str, problems: &mut Vec<Problem>) -> Self {
        yaml::parse(text, Some(list_key))
            .map_err(|problem| problems.push(problem))
            .unwrap_or_default()
    }

    /// Parses the text of layer `layer`, keeping every entry that is sound.
    pub fn parse(text: &str, format: Format, layer: usize, problems: &mut Vec<Problem>) -> Self {
        let mut remaining = text.to_owned();
        for attempt in 1..=MAX_SYNTAX_ERRORS {
            let parsed = match format {
                Format::Toml => toml::parse(&remaining),
                Format::Yaml => yaml::parse(&remaining, None),
            };
            let problem = match parsed {
                Ok(document) => return document,
                Err(problem) => problem,
            };
            let (code, bytes) = (problem.code, Spans::default().find("", &problem.mark));
            let entry = entry_around(&remaining, bytes.start, format);
            problems.push(Problem { origin: Origin::top(layer), ..problem });
            if code != Code::Syntax || entry.is_empty() || attempt * text.len() > MAX_REPARSED_BYTES
            {
                break;
            }
            // Spaces of the same length keep every other span true.
            remaining.replace_range(entry.clone(), &format!("{}\n", " ".repeat(entry.len() - 1)));
        }
        Self::default()
    }
}

/// The lines of the rule, exception or other entry that holds the byte at `offset`.
fn entry_around(text: &str, offset: usize, format: Format) -> Range<usize> {
    let starts = match format {
        Format::Toml => toml::entry_starts(text),
        Format::Yaml => yaml::entry_starts(text),
    };
    let offset = offset.min(text.trim_end().len().saturating_sub(1));
    let next = starts.partition_point(|start| *start <= offset);
    let start = next.checked_sub(1).and_then(|index| starts.get(index));
    start.copied().unwrap_or(0)..starts.get(next).copied().unwrap_or(text.len())
}

fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        let start = *offset;
        *offset += line.len();
        Some((start, line))
    })
}
