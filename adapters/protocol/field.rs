//! Finds a table's fields in a payload, and tests its conditions.

use std::borrow::Cow;

use serde_json::Value;
use tg_base::{Machine, paths};
use tg_policy::compiled::stars_match;

use crate::protocol::table::{Condition, Field};

/// A payload, and the place in it where fields start.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub machine: &'a Machine,
    top: &'a Value,
    pub start: &'a Value,
    /// Whether the payload comes from Windows.
    pub is_windows: bool,
}

impl<'a> Scope<'a> {
    pub fn new(payload: &'a Value, machine: &'a Machine) -> Self {
        Self { machine, top: payload, start: payload, is_windows: cfg!(windows) }
    }

    /// The same payload, with fields starting at `start`.
    pub fn at(self, start: &'a Value) -> Self {
        Self { start, ..self }
    }

    /// The same payload, sent from a session in `directory`.
    pub fn in_directory(self, directory: &str) -> Self {
        Self { is_windows: paths::is_windows(directory), ..self }
    }

    /// Every value that `field` names, less nulls.
    pub fn values(self, field: &Field) -> Vec<&'a Value> {
        let mut found = Vec::new();
        places(&field.0).for_each(|place| self.find(place, &mut found));
        found
    }

    /// Every string that `field` names, those in arrays and variables too, less empty ones.
    pub fn texts(self, field: &Field) -> Vec<&'a str> {
        let (mut texts, mut found) = (Vec::new(), Vec::new());
        for place in places(&field.0) {
            texts.extend(place.strip_prefix('$').and_then(|name| self.machine.variable(name)));
            self.find(place, &mut found);
            texts.extend(found.drain(..).flat_map(elements).filter_map(Value::as_str));
        }
        texts.retain(|text| !text.is_empty());
        texts
    }

    /// The first of [`Self::texts`].
    pub fn text(self, field: &Field) -> Option<&'a str> {
        self.texts(field).first().copied()
    }

    /// The first number that `field` names, if it is positive. Models also send numbers as text.
    pub fn positive(self, field: &Field) -> Option<u64> {
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let first = self.values(field).into_iter().find_map(number)?;
        (first >= 1.0).then_some(first as u64)
    }

    pub fn holds(self, condition: &Condition) -> bool {
        let is_one_of = |(field, patterns): (&Field, &Vec<String>)| {
            let variables = places(&field.0).filter_map(|place| place.strip_prefix('$'));
            let variables = variables.filter_map(|name| self.machine.variable(name)).map(Cow::from);
            let mut spellings =
                self.values(field).into_iter().flat_map(elements).map(spelling).chain(variables);
            spellings.any(|value| patterns.iter().any(|pattern| stars_match(pattern, '*', &value)))
        };
        condition.has.iter().all(|field| self.has(field))
            && !condition.lacks.iter().any(|field| self.has(field))
            && condition.is.iter().all(is_one_of)
            && !condition.not.iter().any(is_one_of)
    }

    pub fn has(self, field: &Field) -> bool {
        let mut found = Vec::new();
        places(&field.0).any(|place| {
            self.find(place, &mut found);
            found.drain(..).any(|value| value.as_str() != Some(""))
                || place.strip_prefix('$').is_some_and(|name| self.machine.variable(name).is_some())
        })
    }

    /// The file at a table's `path`, which starts at `~`, at a `$VARIABLE` or in `project`.
    pub fn place(self, path: &str, project: Option<&str>) -> Option<String> {
        let (first, rest) = path.split_once('/').unwrap_or(("", path));
        Some(match first.strip_prefix('$') {
            Some(name) => paths::join(&paths::portable(self.machine.variable(name)?), rest),
            None if first == "~" => paths::join(&self.machine.home()?, rest),
            None => paths::join(&paths::portable(project?), path),
        })
    }

    fn find(self, place: &str, found: &mut Vec<&'a Value>) {
        match place.strip_prefix('/') {
            Some(path) => descend(self.top, path, found),
            None if place.starts_with('$') => {}
            None => descend(self.start, place.trim_start_matches('.'), found),
        }
    }
}

/// The files at `path`, whose name may hold a `*`.
pub fn expand(path: String) -> Vec<String> {
    match paths::parent(&path) {
        Some(folder) if paths::name(&path).contains('*') => {
            let entries = tg_base::file::entries(folder.as_ref()).map(|entry| paths::of(&entry));
            entries.filter(|it| stars_match(paths::name(&path), '*', paths::name(it))).collect()
        }
        _ => vec![path],
    }
}

fn places(field: &str) -> impl Iterator<Item = &str> {
    field.split('|').map(str::trim_ascii).filter(|place| !place.is_empty())
}

fn descend<'a>(value: &'a Value, path: &str, found: &mut Vec<&'a Value>) {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Null => {}
        _ if path.is_empty() => found.push(value),
        Value::Object(object) => object.get(key).into_iter().for_each(|v| descend(v, rest, found)),
        Value::Array(items) => match key.parse::<usize>() {
            Ok(index) => items.get(index).into_iter().for_each(|item| descend(item, rest, found)),
            Err(_) => items.iter().for_each(|item| descend(item, path, found)),
        },
        _ => {}
    }
}

/// The elements of an array, or any other value alone.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn spelling(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_reach_through_arrays_alternatives_and_variables() {
        let payload = serde_json::json!({"a": {"b": [{"c": "1"}, {"c": "2"}]}, "d": ""});
        let machine = Machine::new([("E".to_owned(), "3".to_owned())]);
        let scope = Scope::new(&payload, &machine).at(&payload["a"]);
        let texts = |field: &str| scope.texts(&Field(field.to_owned()));
        assert_eq!(texts("/d | b.c | $E"), ["1", "2", "3"]);
        assert_eq!(texts("/a.b.1.c"), ["2"]);
    }
}
