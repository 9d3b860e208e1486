//! Fills a config's placeholders as its harness would, and remembers what must not be printed.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::{Machine, paths, text};

use super::dialect::{Dialect, Meaning};
use crate::config::HIDDEN;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Hiding anything shorter would garble every message, and it can hardly be a secret.
const SHORTEST_SECRET: usize = 4;

pub(super) struct Filler<'f> {
    dialect: &'f Dialect,
    machine: &'f Machine,
    /// Where a placeholder's relative file is.
    folder: &'f str,
    pub project: &'f str,
    /// What had no value, each as a clause.
    pub missing: BTreeSet<String>,
    secrets: Vec<String>,
}

impl<'f> Filler<'f> {
    pub fn new(source: &'f super::Source, machine: &'f Machine, project: &'f str) -> Self {
        let folder = paths::parent(&source.path).unwrap_or(project);
        let (missing, secrets) = Default::default();
        Self { dialect: &source.dialect, machine, folder, project, missing, secrets }
    }

    pub fn fill(&mut self, written: &str) -> String {
        let (mut filled, mut rest) = (String::new(), written);
        while let Some(first) = rest.chars().next() {
            let found = self.dialect.placeholders.iter().filter_map(|(pattern, meaning)| {
                let (name, after) = take(pattern, rest)?;
                Some((pattern.len(), *meaning, name, after))
            });
            let Some((_, meaning, name, after)) = found.max_by_key(|(length, ..)| *length) else {
                filled.push(first);
                rest = rest.get(first.len_utf8()..).unwrap_or_default();
                continue;
            };
            let kept = rest.strip_suffix(after).filter(|_| self.dialect.keeps_unset);
            filled += self.value(meaning, name).as_deref().or(kept).unwrap_or_default();
            rest = after;
        }
        filled
    }

    /// `table` with its values filled, none of which may be printed.
    pub fn fill_secrets(&mut self, table: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let mut fill = |value: &str| {
            let filled = self.fill(value);
            self.keep_secret(filled)
        };
        table.iter().map(|(name, value)| (name.clone(), fill(value))).collect()
    }

    pub fn variable(&mut self, name: &str) -> Option<String> {
        let (name, fallback) = name.split_once(":-").map_or((name, None), |(a, b)| (a, Some(b)));
        let value = self.machine.variable(name).or(fallback);
        self.missing.extend(value.is_none().then(|| format!("{name} is not set")));
        Some(self.keep_secret(value?.to_owned()))
    }

    /// The `NAME=value` lines of the file at `path`.
    pub fn variables_in(&mut self, path: &str) -> Vec<(String, String)> {
        let path = self.fill(path);
        let text = self.read(self.project, &path).unwrap_or_default();
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let pairs = lines.filter_map(|line| line.trim_start_matches("export ").split_once('='));
        let unquoted = |value: &str| value.trim().trim_matches(['"', '\'']).to_owned();
        pairs.map(|(name, it)| (name.trim().to_owned(), self.keep_secret(unquoted(it)))).collect()
    }

    pub fn keep_secret(&mut self, value: String) -> String {
        // A server may quote a token without the `Bearer` before it.
        let parts = value.split_whitespace().next_back().into_iter().chain([value.as_str()]);
        self.secrets.extend(parts.filter(|it| it.len() >= SHORTEST_SECRET).map(str::to_owned));
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        value
    }

    /// `text`, which a server wrote, without the values that it was given.
    pub fn hide(&self, text: &str) -> String {
        let hidden = self.secrets.iter().fold(text.to_owned(), |text, it| text.replace(it, "\0"));
        hidden.replace('\0', HIDDEN)
    }

    fn value(&mut self, meaning: Meaning, name: &str) -> Option<String> {
        match meaning {
            Meaning::Variable => self.variable(name),
            Meaning::File => {
                let content = self.read(self.folder, name)?;
                Some(self.keep_secret(content.trim().to_owned()))
            }
            Meaning::Input => {
                self.missing.insert(format!("the harness would ask you for `{name}`"));
                None
            }
            Meaning::Project => Some(self.project.to_owned()),
            Meaning::ProjectName => Some(paths::name(self.project).to_owned()),
            Meaning::Home => self.machine.home(),
            Meaning::Separator => Some(std::path::MAIN_SEPARATOR.to_string()),
        }
    }

    fn read(&mut self, folder: &str, path: &str) -> Option<String> {
        let bytes = tg_base::file::read(self.machine.resolve(folder, path), MAX_FILE_BYTES);
        let text = bytes.ok().and_then(|bytes| text::decode(&bytes).ok());
        self.missing.extend(text.is_none().then(|| format!("{path} cannot be read")));
        text
    }
}

/// If `text` starts with `pattern`: the name that its `*` stands for, and what follows.
fn take<'t>(pattern: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
    let Some((open, close)) = pattern.split_once('*') else {
        return Some(("", text.strip_prefix(pattern)?));
    };
    let inner = text.strip_prefix(open)?;
    let found = if close.is_empty() {
        let end = inner.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        inner.split_at_checked(end.unwrap_or(inner.len()))
    } else {
        inner.split_once(close)
    };
    found.filter(|(name, _)| !name.is_empty())
}
