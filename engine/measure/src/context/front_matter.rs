//! The `key: value` header of a Markdown file, with the place of every value.
//!
//! Harnesses accept headers that are not YAML, such as `globs: *.ts` or a description with a colon
//! in it. So each entry is parsed alone, and one that YAML refuses is taken as plain text.

use std::ops::Range;

use serde_json::Value;
use tg_base::text::line_of;

use crate::context::layout::{Condition, holds};
use crate::context::wording::collapsed;

const FENCE: &str = "---";

/// Why a header cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("line {0} of its front matter is not `key: value`")]
    Line(usize),
    #[error("its front matter is never closed")]
    Open,
    #[error("the value of `{0}` in its front matter is never closed")]
    OpenValue(String),
}

#[derive(Debug, Default)]
pub struct FrontMatter {
    pub entries: Vec<Entry>,
    /// Where the text after it starts, which is 0 if there is none.
    pub body: usize,
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub value: Value,
    /// The value as written, from after the colon to the end of its last line.
    pub span: Range<usize>,
}

impl FrontMatter {
    /// The header of `text`, which may have any line ends.
    pub fn parse(text: &str) -> Result<Self, Malformed> {
        let mut lines = lines(text).filter(|(_, line)| !line.trim().is_empty());
        if lines.next().is_none_or(|(_, line)| line.trim_end() != FENCE) {
            return Ok(Self::default());
        }
        let mut spans: Vec<(&str, Range<usize>)> = Vec::new();
        for (start, line) in lines {
            let end = start + line.len();
            if line.trim_end() == FENCE {
                let entries = spans.into_iter().map(|(key, span)| Entry::parse(text, key, span));
                return Ok(Self { entries: entries.collect::<Result<_, _>>()?, body: end });
            }
            let is_inside = line.starts_with([' ', '\t', '-', ']', '}']);
            match (line.split_once(':').filter(|_| !is_inside), spans.last_mut()) {
                _ if line.starts_with('#') => {}
                (Some((key, _)), _) => spans.push((key, start + key.len() + 1..end)),
                (None, Some((_, span))) if is_inside => span.end = end,
                _ => return Err(Malformed::Line(line_of(text.as_bytes(), start))),
            }
        }
        Err(Malformed::Open)
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    /// The value of `key` as text. That of a list is its items, with commas.
    pub fn text(&self, key: &str) -> Option<String> {
        self.entry(key).map(|entry| text_of(&entry.value))
    }

    pub fn holds(&self, condition: &Condition) -> bool {
        holds(condition, |key| self.text(key))
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text_of)).join(","),
        other => other.to_string(),
    }
}

impl Entry {
    fn parse(text: &str, key: &str, span: Range<usize>) -> Result<Self, Malformed> {
        let key = key.trim().trim_matches(['"', '\'']).to_owned();
        let written = text.get(span.clone()).unwrap_or_default();
        let value = match yaml_value(written) {
            Some(value) => value,
            None if is_left_open(written) => return Err(Malformed::OpenValue(key)),
            None => collapsed(written).into(),
        };
        Ok(Self { key, value, span })
    }
}

/// What YAML makes of the text that is `written` after a key's colon.
pub fn yaml_value(written: &str) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct Only<T> {
        value: T,
    }
    let yaml = format!("value: {written}\n");
    match serde_yaml::from_str::<Only<Value>>(&yaml).ok()?.value {
        // A name such as `1.10` keeps its spelling.
        Value::Number(number) => {
            let text = serde_yaml::from_str::<Only<String>>(&yaml).ok()?.value;
            Some(if text == number.to_string() { number.into() } else { text.into() })
        }
        value => Some(value),
    }
}

fn is_left_open(written: &str) -> bool {
    [('"', '"'), ('\'', '\''), ('[', ']'), ('{', '}')].into_iter().any(|(open, close)| {
        written.trim_start().strip_prefix(open).is_some_and(|rest| !rest.contains(close))
    })
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split(['\n', '\r']).scan(0, |offset, line| {
        let start = *offset;
        *offset += line.len() + 1;
        Some((start, line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_harnesses_read_them() {
        for (written, value) in [
            ("plain # note", "plain"),
            ("\"a \\\"b\\\"\"", "a \"b\""),
            ("'it''s'", "it's"),
            (">-\r\n  one\r\n  two", "one two"),
            ("|\n  one\n\n  # two", "one\n\n# two"),
            ("Use when: it rains", "Use when: it rains"),
            ("*.ts", "*.ts"),
            ("1.10", "1.10"),
            ("!src/** only", "!src/** only"),
            ("\n- a\n- b", "a,b"),
        ] {
            let header = FrontMatter::parse(&format!("---\nkey: {written}\nnext: 1\n---\nbody"));
            assert_eq!(header.unwrap().text("key").unwrap(), value);
        }
    }

    #[test]
    fn damage_is_named() {
        for text in ["---\na: 1\n", "---\na: \"b\n---\n", "---\na: [b\n---\n", "---\nprose\n---\n"]
        {
            assert!(FrontMatter::parse(text).is_err(), "{text}");
        }
    }
}
