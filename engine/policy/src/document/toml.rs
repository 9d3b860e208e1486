//! TOML to a [`Document`].

use std::ops::Range;

use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Document, Spans, failure, lines_with_offsets};
use crate::problem::{Code, Origin, Problem};

pub(super) fn parse(text: &str) -> Result<Document, Problem> {
    let table = DeTable::parse(text).map_err(|error| {
        let message = error.message();
        failure(Code::Syntax, error.span().unwrap_or(0..0), message, help_for(message))
    })?;
    let mut spans = Spans::default();
    let table = convert_table(table.into_inner(), &Origin::default(), &mut spans);
    Ok(Document { table, spans })
}

fn help_for(message: &str) -> &'static str {
    if message.contains("escape") {
        "put text with backslashes in 'single quotes', where they stand for themselves"
    } else if message.contains("duplicate") {
        "merge the two entries, or rename one"
    } else {
        "mend the TOML here: text needs quotes, and every bracket and quote must be closed"
    }
}

fn convert_table(table: DeTable<'_>, at: &Origin, spans: &mut Spans) -> Map<String, Value> {
    let entries = table.into_iter().map(|(key, value)| {
        let value = convert(value, key.span(), at.child(key.get_ref()), spans);
        (key.into_inner().into_owned(), value)
    });
    entries.collect()
}

fn convert(value: Spanned<DeValue<'_>>, key: Range<usize>, at: Origin, spans: &mut Spans) -> Value {
    let span = value.span();
    let value = match value.into_inner() {
        DeValue::String(text) => text.into_owned().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map_or_else(|_| number.as_str().into(), Value::from),
        DeValue::Float(number) => number.as_str().parse::<f64>().map_or(Value::Null, Value::from),
        DeValue::Boolean(value) => value.into(),
        DeValue::Datetime(date) => date.to_string().into(),
        DeValue::Table(table) => convert_table(table, &at, spans).into(),
        DeValue::Array(items) => {
            let items = items.into_iter().enumerate();
            items
                .map(|(index, item)| (item.span(), index, item))
                .map(|(span, index, item)| convert(item, span, at.child(index), spans))
                .collect()
        }
    };
    spans.0.insert(at.key, (key, span));
    value
}

/// Where each entry starts: every line above the first header, then each header that is not a
/// table inside the entry before it.
pub(super) fn entry_starts(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut entry: Option<&str> = None;
    for (offset, line) in lines_with_offsets(text) {
        let Some(header) = line.trim_start().strip_prefix('[') else {
            if entry.is_none() && line.starts_with(char::is_alphabetic) {
                starts.push(offset);
            }
            continue;
        };
        let name = header.trim_start_matches('[').split([']', '\n']).next().unwrap_or_default();
        let rest = entry.and_then(|entry| name.strip_prefix(entry));
        let has_entries =
            entry.is_some_and(|entry| matches!(entry, "rules" | "packs" | "programs"));
        if has_entries || !rest.is_some_and(|rest| rest.starts_with('.')) {
            starts.push(offset);
            entry = Some(name);
        }
    }
    starts
}
