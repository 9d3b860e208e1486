//! What is wrong with a config that parses: servers that its harness would not find or accept.
//!
//! Many configs are general settings, in which hooks and formatters have commands too. So outside a
//! file that is only for servers, a key is suspect only if its name is.

use serde_json::Value;
use tg_base::paths;
use tg_policy::compiled::stars_match;

use super::declared::{Entry, NO_LAUNCH};
use super::dialect::{Dialect, Keys, Misplaced};
use crate::config::{Config, Damage, below};

/// How far below a suspect key servers are looked for.
const MAX_DEPTH: usize = 3;

/// Each fault in the shape of `config`, which is the file at `path`.
pub fn faults(
    config: &Config,
    path: &str,
    dialect: &Dialect,
    keys: &Keys,
    project: &str,
) -> Vec<Damage> {
    let split =
        |under: &String| under.split('.').map(|key| key.replace("{project}", project)).collect();
    let mut shape = Shape {
        top: &config.value,
        places: dialect.under.iter().map(split).collect(),
        dialect,
        keys,
        names: Vec::new(),
        faults: Vec::new(),
    };
    for (under, place) in dialect.under.iter().zip(shape.places.clone()) {
        shape.check_place(under, &place);
    }
    shape.check_elsewhere(path);
    let leaves = if shape.faults.is_empty() { Vec::new() } else { config.leaves() };
    let line =
        |place: &[String]| leaves.iter().find(|it| it.keys.starts_with(place)).map(|it| it.line);
    shape.faults.into_iter().map(|(place, cause)| Damage { cause, line: line(&place) }).collect()
}

struct Shape<'a> {
    top: &'a Value,
    /// The keys that lead to each place where servers belong.
    places: Vec<Vec<String>>,
    dialect: &'a Dialect,
    keys: &'a Keys,
    /// The entries that are in such a place.
    names: Vec<&'a str>,
    faults: Vec<(Vec<String>, String)>,
}

fn children(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let named = value.as_object().into_iter().flatten().map(|(key, it)| (key.as_str(), it));
    named.chain(value.as_array().into_iter().flatten().map(|it| ("", it)))
}

/// Whether `key` is one of `patterns`, whatever its case and its separators.
fn is_like(patterns: &[String], key: &str) -> bool {
    let plain = key.trim_end().to_lowercase();
    let (first, rest) = plain.split_at(plain.ceil_char_boundary(1));
    let plain = first.trim().to_owned() + &rest.replace(['_', '-', '.', ' '], "");
    patterns.iter().any(|pattern| stars_match(pattern, '*', &plain))
}

impl<'a> Shape<'a> {
    fn at(&self, place: &[String]) -> Option<&'a Value> {
        place.iter().try_fold(self.top, |value, key| value.get(key))
    }

    fn is_server(&self, value: &Value) -> bool {
        Entry(value, self.keys).launch().is_some()
    }

    /// Whether `value` is a server, or holds one that is not also declared where it belongs.
    fn holds_server(&self, value: &Value, depth: usize) -> bool {
        let holds =
            |(name, child)| !self.names.contains(&name) && self.holds_server(child, depth - 1);
        self.is_server(value) || depth > 0 && children(value).any(holds)
    }

    fn check_place(&mut self, under: &String, place: &[String]) {
        let key = place.last().cloned().unwrap_or_default();
        let is_mixed = self.dialect.mixed_lists.contains(under);
        match self.at(place) {
            None | Some(Value::Null) => {}
            Some(Value::Array(rows)) if rows.is_empty() || self.dialect.may_list(under) => {
                for (index, row) in rows.iter().enumerate() {
                    if let Some(fault) = self.row_fault(row, is_mixed) {
                        let cause = format!("entry {} of `{key}` {fault}", index + 1);
                        self.faults.push((below(place, index), cause));
                    }
                }
            }
            Some(Value::Object(table)) => {
                for (name, entry) in table {
                    let place = below(place, name);
                    let is_aside =
                        is_like(&self.keys.misplaced.asides, name) && !self.is_server(entry);
                    if !is_aside && !self.places.contains(&place) {
                        self.names.push(name);
                        let cause =
                            self.entry_fault(entry).map(|it| format!("the server `{name}` {it}"));
                        self.faults.extend(cause.map(|cause| (place, cause)));
                    }
                }
            }
            Some(_) => {
                self.faults.push((place.to_vec(), format!("`{key}` is not a table of servers")))
            }
        }
    }

    fn row_fault(&self, row: &Value, is_mixed: bool) -> Option<String> {
        let (keys, entry) = (self.keys, Entry(row, self.keys));
        if !row.is_object() {
            Some("is not a table".to_owned())
        } else if is_mixed {
            let is_server = entry.get(&keys.body_name).is_some();
            (is_server && !self.is_server(row) && entry.is_enabled()).then(|| NO_LAUNCH.to_owned())
        } else if self.is_server(row) {
            entry.get(&keys.name).map_or(Some("has no name".to_owned()), |_| self.entry_fault(row))
        } else {
            (entry.get(&keys.reference).is_none() && entry.is_enabled())
                .then(|| NO_LAUNCH.to_owned())
        }
    }

    /// An entry that only has a server's settings may amend one that another file declares.
    fn entry_fault(&self, value: &Value) -> Option<String> {
        let (keys, entry) = (self.keys, Entry(value, self.keys));
        if !value.is_object() {
            return Some("is not a table".to_owned());
        }
        let settings = [
            &keys.arguments,
            &keys.environment,
            &keys.headers,
            &keys.enabled,
            &keys.only_tools,
            &keys.hidden_tools,
        ];
        let amends =
            settings.iter().any(|it| entry.get(it).is_some()) && entry.get(&keys.command).is_none();
        if !self.is_server(value) && entry.is_enabled() && !amends {
            return Some(NO_LAUNCH.to_owned());
        }
        let wrong = |spellings: &'a [String], is_right: fn(&Value) -> bool| {
            let is_wrong = |found: &Value| !found.is_null() && !is_right(found);
            spellings.iter().find(|key| value.get(key).is_some_and(is_wrong))
        };
        let table =
            wrong(&keys.environment, Value::is_object).or(wrong(&keys.headers, Value::is_object));
        let list =
            wrong(&keys.arguments, Value::is_array).map(|key| format!("needs a list as `{key}`"));
        list.or(table.map(|key| format!("needs a table as `{key}`")))
    }

    fn check_elsewhere(&mut self, path: &str) {
        let Misplaced { names, likely, asides, files, bare_beside } = &self.keys.misplaced;
        let Some(right) = self.dialect.under.iter().find(|it| !it.contains('.')) else { return };
        let is_beside = |name: &String| std::path::Path::new(path).with_file_name(name).exists();
        let is_only_for_servers = self.names.is_empty()
            && files.iter().any(|it| stars_match(it, '*', paths::name(path)))
            && !bare_beside.iter().any(is_beside);
        if is_only_for_servers && self.is_server(self.top) {
            let cause = format!("its server needs a name, under `{right}`");
            return self.faults.push((Vec::new(), cause));
        }
        // Beside each right place a likely name is suspect, and one level down only a sure one.
        let mut tables = vec![(Vec::new(), true)];
        let parents = self.places.iter().filter_map(|it| Some(it.split_last()?.1.to_vec()));
        tables.extend(parents.filter(|it| it.len() > 1).map(|it| (it, true)));
        let inner = children(self.top).filter(|(key, _)| !is_like(asides, key));
        tables.extend(inner.map(|(key, _)| (below(&[], key), false)));
        for (table, is_near) in tables {
            for (key, value) in self.at(&table).into_iter().flat_map(children) {
                let place = below(&table, key);
                let is_known =
                    self.places.iter().any(|it| it.starts_with(&place) || place.starts_with(it));
                let is_reported = self.faults.iter().any(|(faulty, _)| place.starts_with(faulty));
                if is_known || is_reported || is_like(asides, key) {
                    continue;
                }
                let is_suspect = is_near && (is_only_for_servers || is_like(likely, key));
                let is_new = |(name, _): (&str, _)| !self.names.contains(&name);
                let is_filled =
                    children(value).any(is_new) || value.as_str().is_some_and(|it| !it.is_empty());
                if is_like(names, key) && is_filled
                    || is_suspect && self.holds_server(value, MAX_DEPTH)
                {
                    let dotted = place.join(".");
                    let cause = format!("`{dotted}` holds a server, which belongs under `{right}`");
                    self.faults.push((place, cause));
                }
            }
        }
    }
}
