//! The servers that configs declare. Nothing is started, and no placeholder is filled.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use tg_policy::compiled::stars_match;

use super::dialect::{Dialect, Keys};
use super::shape::faults;
use crate::config::{self, Config};

pub(super) const NO_LAUNCH: &str = "has no command or address";

/// Whose a config is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// The user's own, or one that they named.
    User,
    /// The repository's, so that whoever can commit chooses what it starts.
    Repo,
}

/// A file that may declare servers to a harness.
#[derive(Clone, Debug)]
pub struct Source {
    pub harness: String,
    /// The absolute path.
    pub path: String,
    pub scope: Scope,
    pub dialect: Dialect,
}

/// One server, as one config declares it to one harness.
#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    pub source: Source,
    /// Whether the harness loads it.
    pub enabled: bool,
    pub launch: Launch,
    only_tools: Option<Vec<String>>,
    hidden_tools: Vec<String>,
}

/// How a server is reached, as written. These values may be secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// A program that talks on its standard streams.
    Stdio {
        /// The program and its arguments.
        words: Vec<String>,
        environment: BTreeMap<String, String>,
        /// A file of more variables.
        environment_file: Option<String>,
        /// Where it starts, if not in the project.
        directory: Option<String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        /// More headers, each with a prefix and the variable that holds the rest of its value.
        header_variables: BTreeMap<String, (&'static str, String)>,
        /// Whether it is declared to use the older transport, HTTP with a separate event stream.
        is_older: bool,
    },
}

/// A config, or an entry of one, that is skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Damaged {
    /// The config's path.
    pub file: String,
    /// The line, where that is known.
    pub line: Option<u64>,
    /// Why, as a clause.
    pub cause: String,
}

/// What the configs say.
#[derive(Debug, Default)]
pub struct Declared {
    /// Each harness's servers, also those that are off. One that two harnesses load is here twice.
    pub servers: Vec<Server>,
    pub damaged: Vec<Damaged>,
}

impl Server {
    /// Whether the harness shows the model this tool of the server.
    pub fn shows(&self, tool: &str) -> bool {
        let is_in = |list: &[String]| list.iter().any(|it| stars_match(it, '*', tool));
        self.only_tools.as_deref().is_none_or(is_in) && !is_in(&self.hidden_tools)
    }

    /// Whether `other` is the same server with the same tools, whatever it is called.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.launch, &self.only_tools, &self.hidden_tools)
            == (&other.launch, &other.only_tools, &other.hidden_tools)
    }
}

/// Where a project's MCP servers may be declared, and how.
#[derive(Debug, Default)]
pub struct Configs {
    /// The project's root.
    pub project: String,
    /// The files that the harnesses read, the user's first.
    pub sources: Vec<Source>,
    /// Each file that a repository may have, as a path from any of its folders, and how it is written.
    pub in_repo: Vec<(String, Dialect)>,
    /// The harnesses that may keep a tool's schema from the model until that is needed.
    pub deferring: Vec<String>,
    /// The keys of a server's entry.
    pub keys: Keys,
}

impl Configs {
    /// The servers that all the sources declare.
    pub(super) fn declared(&self) -> Declared {
        declared(&self.sources, &self.keys, &self.project)
    }

    /// How the file at `path` in a repository is written, if it is a config.
    pub(crate) fn dialect_of(&self, path: &str) -> Option<&Dialect> {
        let is_at = |pattern| {
            stars_match(pattern, '*', path) || stars_match(&format!("*/{pattern}"), '*', path)
        };
        self.in_repo.iter().find(|(pattern, _)| is_at(pattern)).map(|(_, dialect)| dialect)
    }
}

/// The servers that `sources` declare for `project`.
pub(crate) fn declared(sources: &[Source], keys: &Keys, project: &str) -> Declared {
    let mut found = Declared::default();
    let mut switched_off: Vec<(&str, String)> = Vec::new();
    for source in sources {
        let mut skip = |line, cause| {
            let damaged = Damaged { file: source.path.clone(), line, cause };
            found.damaged.extend(Some(damaged).filter(|it| !found.damaged.contains(it)));
        };
        let config = match Config::read(&source.path) {
            Some(Ok(config)) => config,
            Some(Err(damage)) => {
                skip(damage.line, damage.cause);
                continue;
            }
            None => continue,
        };
        let faults = faults(&config, &source.path, &source.dialect, keys, project);
        faults.iter().for_each(|fault| skip(fault.line, fault.cause.clone()));
        let at = |path: &String| {
            config::at(&config.value, path, |key| key.replace("{project}", project))
        };
        let off = source.dialect.off_lists.iter().filter_map(at).flat_map(texts);
        switched_off.extend(off.map(|name| (source.harness.as_str(), name)));
        let mut names = Vec::new();
        for under in &source.dialect.under {
            let entries = match at(under) {
                Some(Value::Object(table)) => table.clone(),
                Some(Value::Array(rows)) if source.dialect.may_list(under) => {
                    named_rows(rows, keys)
                }
                _ => continue,
            };
            for (name, entry) in entries {
                let is_deeper = source.dialect.under.contains(&format!("{under}.{name}"));
                if names.contains(&name) || is_deeper || !entry.is_object() {
                    continue;
                }
                let entry = Entry(&entry, keys);
                match entry.server(&name, source) {
                    Some(server) => found.servers.push(server),
                    // Such an entry only switches off a server that is declared elsewhere.
                    None if !entry.is_enabled() => {
                        switched_off.push((&source.harness, name.clone()));
                    }
                    None if faults.is_empty() => {
                        skip(None, format!("the server `{name}` {NO_LAUNCH}"))
                    }
                    None => {}
                }
                names.push(name);
            }
        }
    }
    for server in &mut found.servers {
        server.enabled &= !switched_off.contains(&(&server.source.harness, server.name.clone()));
    }
    found
}

/// The servers in a list that may hold other things too, and in which a row amends one before it.
fn named_rows(rows: &[Value], keys: &Keys) -> Map<String, Value> {
    let mut merged: Vec<Value> = Vec::new();
    for row in rows.iter().flat_map(|row| {
        let nested = Entry(row, keys).get(&keys.nested).and_then(Value::as_array);
        nested.map_or(std::slice::from_ref(row), Vec::as_slice)
    }) {
        let id = |row: &Value| Entry(row, keys).text(&keys.id);
        match merged.iter_mut().find(|earlier| id(row).is_some() && id(earlier) == id(row)) {
            Some(Value::Object(it)) => it.extend(row.as_object().cloned().unwrap_or_default()),
            _ => merged.push(row.clone()),
        }
    }
    let named = merged.into_iter().filter_map(|row| {
        let entry = Entry(&row, keys);
        let name = if keys.body.iter().any(|key| row.get(key).is_some()) {
            entry.text(&keys.body_name)?
        } else {
            entry.launch().and_then(|_| entry.text(&keys.name))?
        };
        Some((name, row))
    });
    named.collect()
}

pub(super) struct Entry<'e>(pub &'e Value, pub &'e Keys);

impl<'e> Entry<'e> {
    pub fn get(&self, spellings: &[String]) -> Option<&'e Value> {
        let tables = self.1.body.iter().filter_map(|key| self.0.get(key)).chain([self.0]);
        let mut values = tables.flat_map(|table| spellings.iter().filter_map(|key| table.get(key)));
        values.find(|value| !value.is_null())
    }

    fn text(&self, spellings: &[String]) -> Option<String> {
        self.get(spellings).and_then(scalar).filter(|text| !text.is_empty())
    }

    fn table(&self, spellings: &[String]) -> BTreeMap<String, String> {
        let entries = self.get(spellings).and_then(Value::as_object).into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), scalar(value)?))).collect()
    }

    pub fn is_enabled(&self) -> bool {
        let flag = |spellings| self.get(spellings).and_then(Value::as_bool);
        flag(&self.1.enabled) != Some(false) && flag(&self.1.disabled) != Some(true)
    }

    fn server(&self, name: &str, source: &Source) -> Option<Server> {
        Some(Server {
            name: name.to_owned(),
            source: source.clone(),
            enabled: self.is_enabled(),
            launch: self.launch()?,
            only_tools: self.get(&self.1.only_tools).map(texts).filter(|it| it != &["*"]),
            hidden_tools: self.get(&self.1.hidden_tools).map(texts).unwrap_or_default(),
        })
    }

    pub fn launch(&self) -> Option<Launch> {
        let keys = self.1;
        let mut words = self.get(&keys.command).map(texts).unwrap_or_default();
        if words.first().is_some_and(|program| !program.is_empty()) {
            words.extend(self.get(&keys.arguments).into_iter().flat_map(texts));
            return Some(Launch::Stdio {
                words,
                environment: self.table(&keys.environment),
                environment_file: self.text(&keys.environment_file),
                directory: self.text(&keys.directory),
            });
        }
        let plain = self.table(&keys.header_variables).into_iter().map(|(it, to)| (it, ("", to)));
        let bearer = self.text(&keys.bearer_variable);
        let bearer = bearer.map(|variable| ("Authorization".to_owned(), ("Bearer ", variable)));
        Some(Launch::Http {
            url: self.text(&keys.url)?,
            headers: self.table(&keys.headers),
            header_variables: plain.chain(bearer).collect(),
            is_older: self.text(&keys.transport).is_some_and(|it| it == "sse"),
        })
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// One text, or an array of them.
fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(scalar).collect()
}
