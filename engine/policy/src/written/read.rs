//! A parsed document to the written types, one entry at a time.
//!
//! A mistake is reported, taken out, and the entry read again, so that one run finds them all. An
//! entry that had one is listed as damaged: it is still checked, but never enforced.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::PolicyFile;
use crate::problem::{Code, Mark, Origin, Problem, suggest_word};

/// An entry with more mistakes than this is given up on.
const MAX_MISTAKES: usize = 50;

pub(crate) struct Reader<'p> {
    pub problems: &'p mut Vec<Problem>,
    /// The [`Origin::key`] of each entry that had a mistake.
    pub damaged: HashSet<String>,
}

impl Reader<'_> {
    pub fn file(&mut self, mut table: Map<String, Value>, top: &Origin) -> PolicyFile {
        normalise(&mut table);
        let exceptions = match table.get_mut("exceptions") {
            Some(Value::Array(items)) => std::mem::take(items),
            _ => Vec::new(),
        };
        let exceptions = exceptions.into_iter().enumerate();
        let at = top.child("exceptions");
        PolicyFile {
            limits: self.section(&mut table, top, "limits"),
            lists: self.section(&mut table, top, "lists"),
            teams: self.section(&mut table, top, "teams"),
            packs: self.section(&mut table, top, "packs"),
            marks: self.section(&mut table, top, "marks"),
            rules: self.section(&mut table, top, "rules"),
            programs: self.section(&mut table, top, "programs"),
            secrets: self.section(&mut table, top, "secrets"),
            logs: self.section(&mut table, top, "logs"),
            exceptions: exceptions
                .map(|(index, item)| self.entry(item, &at.child(index)).unwrap_or_default())
                .collect(),
            ..self.entry(table.into(), top).unwrap_or_default()
        }
    }

    fn section<T: DeserializeOwned>(
        &mut self,
        table: &mut Map<String, Value>,
        top: &Origin,
        key: &str,
    ) -> IndexMap<String, T> {
        let Some(Value::Object(entries)) = table.get_mut(key) else { return IndexMap::new() };
        let at = top.child(key);
        let read =
            |(name, value): (String, _)| Some((name.clone(), self.entry(value, &at.child(name))?));
        std::mem::take(entries).into_iter().filter_map(read).collect()
    }

    fn entry<T: DeserializeOwned>(&mut self, mut value: Value, at: &Origin) -> Option<T> {
        let empty = value.as_object().into_iter().flatten().filter(|(_, value)| value.is_null());
        for key in empty.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            let (message, help) = (format!("`{key}` has no value"), "give it one, or take it out");
            let problem = at.child(&key).problem(Code::WrongType, message, help);
            self.report(problem.at(Mark::Key), at);
            remove(&mut value, &[Segment::Map { key }]);
        }
        // How many items were taken off the front of each array.
        let mut dropped: HashMap<String, usize> = HashMap::new();
        for _ in 0..MAX_MISTAKES {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(entry) => return Some(entry),
                Err(error) => error,
            };
            let path: Vec<_> = error.path().iter().cloned().collect();
            let place = path.iter().fold(at.clone(), |place, segment| match segment {
                Segment::Seq { index } => {
                    place.child(index + dropped.get(&place.key).unwrap_or(&0))
                }
                Segment::Map { key } => place.child(key),
                Segment::Enum { .. } | Segment::Unknown => place,
            });
            self.report(describe(&error.inner().to_string(), &place), at);
            remove(&mut value, &path)?;
            if let (Some(Segment::Seq { index: 0 }), Some((array, _))) =
                (path.last(), place.key.rsplit_once('.'))
            {
                *dropped.entry(array.to_owned()).or_default() += 1;
            }
        }
        None
    }

    fn report(&mut self, problem: Problem, entry: &Origin) {
        self.problems.push(problem);
        self.damaged.insert(entry.key.clone());
    }
}

/// Gives a document the shape that it would have in TOML: no empty sections, and no dotted keys.
pub(crate) fn normalise(table: &mut Map<String, Value>) {
    table.retain(|_, value| !value.is_null());
    if let Some(Value::Object(rules)) = table.get_mut("rules") {
        rules.values_mut().filter_map(Value::as_object_mut).for_each(nest_dotted_keys);
    }
}

/// YAML has no dotted keys, but `examples.match` should mean there what it does in TOML.
fn nest_dotted_keys(table: &mut Map<String, Value>) {
    let dotted: Vec<_> = table.keys().filter(|key| key.contains('.')).cloned().collect();
    for key in &dotted {
        let Some((outer, inner)) = key.split_once('.') else { continue };
        if table.get(outer).is_none_or(Value::is_object)
            && let Some(value) = table.shift_remove(key)
            && let Value::Object(nested) = table.entry(outer).or_insert_with(|| Map::new().into())
        {
            nested.insert(inner.to_owned(), value);
        }
    }
}

/// Takes out the value at `path`. An array's item is replaced by a sound neighbour if it has one,
/// so that later items keep their indexes.
fn remove(value: &mut Value, path: &[Segment]) -> Option<()> {
    let (segment, rest) = path.split_first()?;
    match (value, segment) {
        (Value::Object(table), Segment::Map { key }) => {
            remove(table.get_mut(key)?, rest).or_else(|| table.shift_remove(key).map(drop))
        }
        (Value::Array(items), Segment::Seq { index }) => remove(items.get_mut(*index)?, rest)
            .or_else(|| {
                match index.checked_sub(1) {
                    Some(before) => *items.get_mut(*index)? = items.get(before)?.clone(),
                    None => drop(items.drain(..items.len().min(1))),
                }
                Some(())
            }),
        _ => None,
    }
}

/// Serde's message in the policy's own terms.
fn describe(error: &str, at: &Origin) -> Problem {
    let mut quoted = error.split('`').skip(1).step_by(2);
    let (name, known) = (quoted.next().unwrap_or_default(), quoted.collect::<Vec<_>>());
    if error.starts_with("unknown field") {
        at.problem(Code::UnknownKey, format!("unknown key `{name}`"), suggest_word(name, &known))
            .at(Mark::Key)
    } else if error.starts_with("unknown variant") {
        let message = format!("`{name}` is not a value that this key takes");
        at.problem(Code::BadValue, message, suggest_word(name, &known))
    } else if error.starts_with("missing field") {
        at.problem(Code::MissingKey, format!("`{name}` is missing"), format!("add `{name}`"))
    } else {
        let (found, expected) = error.split_once(", expected ").unwrap_or((error, "another value"));
        let found = found.split_once(": ").map_or(found, |(_, found)| found);
        let expected = plain_type(expected).unwrap_or(expected);
        let found = plain_type(found).unwrap_or("something else");
        let message = format!("expected {expected}, found {found}");
        at.problem(Code::WrongType, message, format!("write {expected} here"))
    }
}

fn plain_type(serde_name: &str) -> Option<&'static str> {
    Some(match serde_name.trim_start_matches("a ").split(' ').next()? {
        "string" | "variant" => "text",
        "boolean" => "true or false",
        "sequence" => "an array",
        "map" | "struct" => "a table",
        "integer" | "u8" | "u64" => "a whole number",
        "floating" => "a fraction",
        "f64" => "a number",
        "null" | "unit" => "nothing",
        "enum" => "a word",
        _ => return None,
    })
}
