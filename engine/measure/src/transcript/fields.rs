//! Finds where a record's wanted fields are, and decodes only those that are then asked for.
//!
//! Nearly all of a transcript is tool output, of which only the size matters. A JSON library would
//! unescape and copy it, and would turn down half a character in it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// What is nested deeper is damaged.
const MAX_DEPTH: usize = 500;
/// A string with no space or escape in this many bytes is an encoded image, and weighs this much.
const IMAGE_BYTES: usize = 6400;

/// A JSON pointer, or several with `|` between them. In a row with `each`, one without a leading
/// slash starts at the entry, and `.` is the entry itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(from = "String")]
pub struct Pointer(Vec<(String, u64)>);

impl From<String> for Pointer {
    fn from(text: String) -> Self {
        let paths = text.split('|').map(str::trim).filter(|path| !path.is_empty());
        Self(paths.map(|path| (path.to_owned(), xxh3_64(path.as_bytes()))).collect())
    }
}

/// Fields, each with the values that it may have. A last `*` is any text, and an empty value is none.
pub type Condition = BTreeMap<Pointer, Vec<String>>;

/// A tree of the keys that lead to wanted fields.
#[derive(Debug, Default)]
pub struct Wanted {
    /// The hashes of the pointers that end here.
    names: Vec<u64>,
    keys: IndexMap<String, Self>,
    /// The hash of this array's pointer, and what is wanted of each entry.
    entries: Option<(u64, Box<Self>)>,
}

impl Wanted {
    /// Adds `pointer`, from a row that goes through the array `each`, if it has one.
    pub fn add(&mut self, each: Option<&Pointer>, pointer: &Pointer) {
        let entry = each.and_then(|each| each.0.first());
        for (path, name) in &pointer.0 {
            let start = match entry {
                Some((array, name)) if !path.starts_with('/') => {
                    &mut *self.below(array).entries.get_or_insert((*name, Box::default())).1
                }
                _ => &mut *self,
            };
            let names = &mut start.below(path).names;
            names.extend((!names.contains(name)).then_some(*name));
        }
    }

    fn below(&mut self, path: &str) -> &mut Self {
        let keys = path.split('/').filter(|key| !["", "."].contains(key));
        keys.fold(self, |node, key| node.keys.entry(key.to_owned()).or_default())
    }
}

/// The wanted fields of one JSON value.
pub struct Record<'t> {
    fields: Vec<(u64, Json<'t>)>,
    /// The same for the entries of arrays.
    inner: Vec<(u64, Json<'t>)>,
    /// Each entry's array, and its part of `inner`.
    entries: Vec<(u64, Range<usize>)>,
}

impl<'t> Record<'t> {
    /// The value that `text` starts with, and what follows it. `None` if that is not JSON.
    pub fn parse(text: &'t [u8], wanted: &Wanted) -> Option<(Self, &'t [u8])> {
        let fields = Vec::with_capacity(24);
        let mut record = Self { fields, inner: Vec::new(), entries: Vec::new() };
        let rest = record.value(text, Some(wanted), false, 0)?;
        Some((record, rest.trim_ascii_start()))
    }

    fn value(
        &mut self,
        text: &'t [u8],
        wanted: Option<&Wanted>,
        is_inner: bool,
        depth: usize,
    ) -> Option<&'t [u8]> {
        let text = text.trim_ascii_start();
        let rest = match text.split_first().filter(|_| depth < MAX_DEPTH)? {
            (b'"', rest) => string(rest)?.1,
            (b'{', rest) => items(rest, b'}', |item| {
                let (key, rest) = string(item.strip_prefix(b"\"")?)?;
                let below = wanted.and_then(|it| it.keys.iter().find(|it| it.0.as_bytes() == key));
                let rest = rest.trim_ascii_start().strip_prefix(b":")?;
                self.value(rest, below.map(|it| it.1), is_inner, depth + 1)
            })?,
            (b'[', rest) => items(rest, b']', |item| {
                let (each, first) = (wanted.and_then(|it| it.entries.as_ref()), self.inner.len());
                let rest = self.value(item, each.map(|it| &*it.1), true, depth + 1)?;
                self.entries.extend(each.map(|(array, _)| (*array, first..self.inner.len())));
                Some(rest)
            })?,
            (b'-' | b'0'..=b'9' | b't' | b'f' | b'n', _) => {
                let ends = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte);
                text.get(text.iter().position(ends)?..)?
            }
            _ => return None,
        };
        if let Some(wanted) = wanted {
            let json = Json(text.get(..text.len() - rest.len())?);
            let found = if is_inner { &mut self.inner } else { &mut self.fields };
            let is_empty = matches!(json.0, b"null" | b"\"\"");
            found.extend(wanted.names.iter().filter(|_| !is_empty).map(|name| (*name, json)));
        }
        Some(rest)
    }

    /// The record, as the place where fields start.
    pub fn whole(&self) -> Fields<'_, 't> {
        Fields(&self.fields, &[])
    }

    /// Each entry of the array `each`, or without one the whole record.
    pub fn each<'r>(&'r self, each: Option<&'r Pointer>) -> impl Iterator<Item = Fields<'r, 't>> {
        let array = each.and_then(|each| each.0.first()).map(|(_, name)| name);
        let entries = self.entries.iter().filter(move |(name, _)| Some(name) == array);
        let entries = entries.filter_map(|(_, part)| self.inner.get(part.clone()));
        entries.map(|it| Fields(&self.fields, it)).chain(each.is_none().then(|| self.whole()))
    }
}

/// The content of the string whose opening quote was just before `text`, and what follows it.
fn string(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut from = 0;
    loop {
        let end = from + memchr::memchr(b'"', text.get(from..)?)?;
        let content = text.get(..end)?;
        if content.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return Some((content, text.get(end + 1..)?));
        }
        from = end + 1;
    }
}

/// What follows the bracket `close`, once `item` has taken each item before it.
fn items<'t>(
    text: &'t [u8],
    close: u8,
    mut item: impl FnMut(&'t [u8]) -> Option<&'t [u8]>,
) -> Option<&'t [u8]> {
    let mut text = text.trim_ascii_start();
    while *text.first()? != close {
        text = match item(text)?.trim_ascii_start() {
            [b',', rest @ ..] => rest.trim_ascii_start(),
            rest => return rest.strip_prefix(&[close]),
        };
    }
    text.get(1..)
}

/// The fields of a record, and of one of its entries. Those that are null or empty are left out.
#[derive(Clone, Copy)]
pub struct Fields<'r, 't>(&'r [(u64, Json<'t>)], &'r [(u64, Json<'t>)]);

impl<'t> Fields<'_, 't> {
    /// Each of the fields that `pointer` names.
    pub fn all(self, pointer: &Pointer) -> impl Iterator<Item = Json<'t>> {
        pointer.0.iter().filter_map(move |(path, name)| {
            let fields = if path.starts_with('/') { self.0 } else { self.1 };
            fields.iter().find(|(known, _)| known == name).map(|(_, json)| *json)
        })
    }

    pub fn first(self, pointer: &Pointer) -> Option<Json<'t>> {
        self.all(pointer).next()
    }

    pub fn text(self, pointer: &Pointer) -> Option<String> {
        self.first(pointer).map(|json| json.text().into_owned())
    }

    /// The sum of their counts.
    pub fn count(self, pointer: &Pointer) -> u64 {
        self.all(pointer).map(Json::count).sum()
    }

    /// A hash of their values, unless none is there.
    pub fn hash(self, pointer: &Pointer) -> Option<u64> {
        let more =
            |seed: Option<u64>, json: Json| Some(xxh3_64_with_seed(json.0, seed.unwrap_or(0)));
        self.all(pointer).fold(None, more)
    }

    pub fn holds(self, condition: &Condition) -> bool {
        condition.iter().all(|(pointer, allowed)| {
            let value = self.first(pointer).map_or(&[][..], Json::bare);
            allowed.iter().any(|it| match it.as_bytes() {
                [start @ .., b'*'] => !value.is_empty() && value.starts_with(start),
                whole => whole == value,
            })
        })
    }

    /// Whether `when` holds and `unless` does not.
    pub fn fit(self, when: &Condition, unless: Option<&Condition>) -> bool {
        self.holds(when) && !unless.is_some_and(|unless| self.holds(unless))
    }
}

/// A value as it is written.
#[derive(Clone, Copy)]
pub struct Json<'t>(pub &'t [u8]);

impl<'t> Json<'t> {
    /// Without the quotes of a string, but with its escapes.
    pub fn bare(self) -> &'t [u8] {
        if let [b'"', content @ .., b'"'] = self.0 { content } else { self.0 }
    }

    /// A string's text, or any other value's JSON.
    pub fn text(self) -> Cow<'t, str> {
        let decoded = self.0.contains(&b'\\').then(|| serde_json::from_slice(self.0).ok());
        decoded.flatten().map_or_else(|| String::from_utf8_lossy(self.bare()), Cow::Owned)
    }

    /// Bounded, so that no figure in a damaged record can overflow a sum.
    fn count(self) -> u64 {
        let number = str::from_utf8(self.bare()).ok().and_then(|it| it.parse::<f64>().ok());
        number.map_or(0, |number| u64::from(number as u32))
    }

    /// Its size as text.
    pub fn bytes(self) -> usize {
        let (mut rest, mut size) = (self.0, self.0.len());
        while size > IMAGE_BYTES
            && !self.0.starts_with(b"\"")
            && let Some((content, after)) =
                memchr::memchr(b'"', rest).and_then(|quote| string(rest.get(quote + 1..)?))
        {
            let start = content.get(..IMAGE_BYTES);
            if start.is_some_and(|start| memchr::memchr2(b' ', b'\\', start).is_none()) {
                size -= content.len() - IMAGE_BYTES;
            }
            rest = after;
        }
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pointer(text: &str) -> Pointer {
        text.to_owned().into()
    }

    #[test]
    fn fields_are_found_past_escapes_and_in_entries() {
        let (list, mut wanted) = (pointer("/list"), Wanted::default());
        wanted.add(Some(&list), &pointer("name | /a/b"));
        let text = br#"{"x": "\\\"\ud800\\", "a": {"b": "1\n"}, "list": [{"name": "n"}, 7]} more"#;
        let (record, rest) = Record::parse(text, &wanted).unwrap();
        let names = record.each(Some(&list)).map(|it| it.text(&pointer("name | /a/b")).unwrap());
        assert_eq!(
            (Vec::from_iter(names), rest),
            (vec!["n".to_owned(), "1\n".into()], &b"more"[..])
        );
    }

    #[test]
    fn no_start_of_a_record_reads_as_one() {
        let text = br#"{"a": [1.5e3, "}\"", {"b": null}], "c": {}}"#;
        let whole = (0..=text.len())
            .filter(|end| Record::parse(&text[..*end], &Wanted::default()).is_some());
        assert_eq!(Vec::from_iter(whole), [text.len()]);
        assert!(Record::parse(&[b'['; 100_000], &Wanted::default()).is_none());
    }
}
