//! YAML to a [`Document`], from the parser's events.
//!
//! Building the tree here gives each value its place and lets aliases be paid for as they expand.
//! Scalars follow the YAML 1.2 core schema, so `on` and `off` are words and not booleans.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value};

use super::{Document, Spans, failure, lines_with_offsets};
use crate::problem::{Code, Origin, Problem};

const MAX_DEPTH: usize = 64;
/// The most that anchors and aliases may copy, in about the bytes that the copies take.
const MAX_COPIED: usize = 16 << 20;
const WEIGHT_OF_A_VALUE: usize = 64;
const MERGE_KEY: &str = "<<";
const SYNTAX_HELP: &str = "mend the YAML here: indent with spaces, and quote text that starts with `*`, `{` or `-` or holds `: `";

/// With a `list_key`, a list is read as if it were under that key.
pub(super) fn parse(text: &str, list_key: Option<&str>) -> Result<Document, Problem> {
    let offsets =
        if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        text,
        offsets,
        spans: Spans::default(),
        anchors: HashMap::new(),
        copied: 0,
    };
    let mut table = None;
    loop {
        let (event, span) = reader.next()?;
        match event {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::SequenceStart(..) if let Some(key) = list_key.filter(|_| table.is_none()) => {
                let (rows, _) = reader.value(event, span, &Origin::default().child(key), 1)?;
                table = Some(Map::from_iter([(key.to_owned(), rows)]));
            }
            event => match reader.value(event, span.clone(), &Origin::default(), 0)?.0 {
                Value::Null => {}
                Value::Object(top) if table.is_none() => table = Some(top),
                _ => {
                    let help = "write one document of `key: value` entries";
                    return Err(failure(Code::WrongType, span, "a policy is one mapping", help));
                }
            },
        }
    }
    Ok(Document { table: table.unwrap_or_default(), spans: reader.spans })
}

struct Reader<'t> {
    parser: Parser<'t, StrInput<'t>>,
    text: &'t str,
    /// The byte offset of each character, since the parser counts characters. Empty for ASCII.
    offsets: Vec<usize>,
    spans: Spans,
    anchors: HashMap<usize, Value>,
    copied: usize,
}

impl<'t> Reader<'t> {
    fn byte(&self, marker: &Marker) -> usize {
        let at = marker.index();
        if self.offsets.is_empty() {
            at.min(self.text.len())
        } else {
            self.offsets.get(at).copied().unwrap_or(self.text.len())
        }
    }

    fn next(&mut self) -> Result<(Event<'t>, Range<usize>), Problem> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.byte(&span.start)..self.byte(&span.end))),
            Some(Err(error)) => {
                let at = self.byte(error.marker());
                Err(failure(Code::Syntax, at..at, error.info(), SYNTAX_HELP))
            }
            None => Ok((Event::StreamEnd, self.text.len()..self.text.len())),
        }
    }

    /// The value that `event` starts, and all of its text.
    fn value(
        &mut self,
        event: Event<'t>,
        mut span: Range<usize>,
        at: &Origin,
        depth: usize,
    ) -> Result<(Value, Range<usize>), Problem> {
        if depth > MAX_DEPTH {
            let message = format!("values are nested more than {MAX_DEPTH} deep");
            return Err(failure(Code::TooLarge, span, &message, "flatten them"));
        }
        let (value, anchor) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (scalar(&text), anchor),
            // To YAML, an unquoted `!src/**` is a tag on empty text.
            Event::Scalar(.., Some(tag)) if !tag.is_yaml_core_schema() => {
                let help = "put text that starts with `!` in quotes";
                return Err(failure(Code::Syntax, span, "`!` starts a tag in YAML", help));
            }
            Event::Scalar(text, _, anchor, _) => {
                let quoted = self.text.get(span.clone()).and_then(quoted_length);
                span.end = quoted.map_or(span.end, |length| span.start + length);
                (text.into_owned().into(), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(&mut span, at, depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(&mut span, at, depth)?, anchor),
            Event::Alias(anchor) => {
                (self.anchors.get(&anchor).cloned().unwrap_or_default(), usize::MAX)
            }
            _ => return Err(failure(Code::Syntax, span, "a value is missing", SYNTAX_HELP)),
        };
        if anchor != 0 {
            self.copied = self.copied.saturating_add(weight(&value, depth));
            if self.copied > MAX_COPIED {
                let help = "name a list under `lists` and refer to it as `$name` instead";
                return Err(failure(Code::TooLarge, span, "the aliases expand too far", help));
            }
            self.anchors.insert(anchor, value.clone());
        }
        Ok((value, span))
    }

    fn sequence(
        &mut self,
        whole: &mut Range<usize>,
        at: &Origin,
        depth: usize,
    ) -> Result<Value, Problem> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                whole.end = if span.is_empty() { whole.end } else { span.end };
                return Ok(items.into());
            }
            let at = at.child(items.len());
            let (item, span) = self.value(event, span, &at, depth + 1)?;
            whole.end = span.end;
            self.spans.0.insert(at.key, (span.clone(), span));
            items.push(item);
        }
    }

    fn mapping(
        &mut self,
        whole: &mut Range<usize>,
        at: &Origin,
        depth: usize,
    ) -> Result<Value, Problem> {
        let (mut entries, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, key_span) = match self.next()? {
                (Event::Scalar(key, ..), span) => (key.into_owned(), span),
                (Event::MappingEnd, span) => {
                    whole.end = if span.is_empty() { whole.end } else { span.end };
                    break;
                }
                (_, span) => {
                    return Err(failure(Code::Syntax, span, "a key must be text", SYNTAX_HELP));
                }
            };
            if entries.contains_key(&key) {
                let help = "merge the two entries, or rename one";
                return Err(failure(Code::Syntax, key_span, "duplicate key", help));
            }
            let at = at.child(&key);
            let (event, span) = self.next()?;
            let (value, span) = self.value(event, span, &at, depth + 1)?;
            whole.end = span.end;
            self.spans.0.insert(at.key, (key_span, span));
            match value {
                Value::Object(_) if key == MERGE_KEY => merged.push(value),
                Value::Array(tables) if key == MERGE_KEY => merged.extend(tables),
                value => drop(entries.insert(key, value)),
            }
        }
        for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
            entries.entry(key).or_insert_with(|| value.clone());
        }
        Ok(entries.into())
    }
}

/// The length of the quoted text that `source` starts with. The parser's span runs on past it.
fn quoted_length(source: &str) -> Option<usize> {
    let mut characters = source.char_indices().peekable();
    let (_, quote) = characters.next().filter(|(_, first)| matches!(first, '"' | '\''))?;
    while let Some((at, character)) = characters.next() {
        let is_doubled = characters.peek().is_some_and(|(_, next)| *next == '\'');
        match (quote, character) {
            ('"', '\\') => _ = characters.next(),
            ('\'', '\'') if is_doubled => _ = characters.next(),
            _ if character == quote => return Some(at + 1),
            _ => {}
        }
    }
    None
}

fn scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        // Only a number that is written back the same, so that `0777` and `1.10` stay text.
        _ => match text.parse::<serde_json::Number>() {
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        },
    }
}

/// Aliases can nest values deeper than the text does, so depth past the limit weighs too much.
fn weight(value: &Value, depth: usize) -> usize {
    let inner = match value {
        _ if depth > MAX_DEPTH => MAX_COPIED,
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| weight(item, depth + 1)).sum(),
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| key.len() + weight(item, depth + 1)).sum()
        }
        _ => 0,
    };
    WEIGHT_OF_A_VALUE + inner
}

/// Where each entry starts: every top-level key, and every line at the first indentation below it.
pub(super) fn entry_starts(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut entry_indent = None;
    for (offset, line) in lines_with_offsets(text) {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if content.trim().is_empty() || content.starts_with(['#', '\t']) {
            continue;
        }
        if indent == 0 && !content.starts_with('-') {
            entry_indent = None;
            starts.push(offset);
        } else if indent == *entry_indent.get_or_insert(indent) {
            starts.push(offset);
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Mark;

    #[test]
    fn an_unquoted_negation_is_not_taken_for_empty_text() {
        let failure = parse("path:\n  - src/**\n  - !src/gen/**\n", None).err().unwrap();
        assert_eq!((failure.code, failure.mark), (Code::Syntax, Mark::Bytes(21..32)));
        assert_eq!(parse("path: !!str 1", None).ok().unwrap().table["path"], "1");
    }
}
