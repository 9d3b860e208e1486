//! The older tools' files and variables as layers, mapped as the built-in packs say.
//!
//! Such a layer keeps the text that the user wrote, so that a report points at their own line.
//! A bad value is reported and leaves the default; it never makes the file count as broken.

mod json;
mod values;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::json::JsonFile;
pub use self::values::literal_glob;
use super::{Home, Layer, Owner, Stack, Tier};
use crate::document::{Document, Format};
use crate::problem::{Code, Mark, Origin};
use crate::written::Exception;
use crate::written::older::{Older, OlderKey};
use tg_base::{Machine, paths};

/// What a call must look for, kept in the built-in image so that nothing is parsed to learn it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lookout {
    /// Files, from the user's home directory.
    pub in_home: Vec<String>,
    /// Files, from any directory, and how many directories are searched for each.
    pub in_tree: Vec<(String, usize)>,
    /// The same, for git's hooks only.
    pub for_commits: Vec<(String, usize)>,
    pub variables: Vec<String>,
}

/// What an older tool's file or variable comes to.
#[derive(Clone, Debug, Default)]
pub struct Translation {
    /// The same settings as a policy.
    pub policy: Map<String, Value>,
    /// The keys that have no effect, and why.
    pub not_carried: Vec<(String, String)>,
    /// Whether it is kept from loosening safety rules, whoever wrote it.
    pub economy_only: bool,
    /// Whether it is a corrupt file, of which nothing counts.
    pub is_skipped: bool,
}

/// One key that has a value.
#[derive(Clone)]
struct Given<'o> {
    key: &'o str,
    meaning: &'o OlderKey,
    value: Value,
    span: Range<usize>,
}

/// An older tool's file, read.
pub(super) struct Read<'o> {
    pub path: String,
    kind: &'o str,
    text: String,
    given: Vec<Given<'o>>,
    corrupt: Option<(String, Range<usize>)>,
    /// The keys that should hold an object of settings, and do not.
    misshapen: BTreeMap<&'o str, Range<usize>>,
}

impl Stack {
    /// The built-in packs' account of the older tools.
    pub fn older(&self) -> Older {
        self.builtin().find_map(|layer| layer.file.older.clone()).unwrap_or_default()
    }

    pub(crate) fn lookout(&self) -> Lookout {
        let Older { files, variables, .. } = self.older();
        let in_home = files.iter().flat_map(|(name, file)| {
            file.homes.iter().map(move |folder| format!("{folder}/{name}"))
        });
        let variables = variables.into_iter().filter(|(_, meaning)| meaning.not_carried.is_none());
        let in_tree = |commits_only: bool| {
            let wanted = files.iter().filter(|(_, file)| file.commits_only == commits_only);
            wanted.map(|(name, file)| (name.clone(), file.levels)).collect()
        };
        Lookout {
            in_home: in_home.collect(),
            in_tree: in_tree(false),
            for_commits: in_tree(true),
            variables: variables.map(|(name, _)| name).collect(),
        }
    }

    /// Reads those of `homes` that are older tools' files, and leaves each key to the last one.
    ///
    /// A default cannot be said in a policy, so `true` undoes an earlier `false` by taking it out.
    pub(super) fn read_older<'o>(&mut self, older: &'o Older, homes: &[Home]) -> Vec<Read<'o>> {
        let mut files: Vec<Read<'o>> = Vec::new();
        for home in homes.iter().filter(|home| home.is_file) {
            let mut kinds = older.files.iter();
            let Some((kind, file)) =
                kinds.find(|(name, _)| home.path.ends_with(&format!("/{name}")))
            else {
                continue;
            };
            let bytes = self.consult_own_file(&home.path, home.tier);
            let json = match Format::of(kind) {
                Format::Yaml => JsonFile::parse_yaml(bytes),
                Format::Toml => JsonFile::parse(bytes),
            };
            let is_skipped = json.corrupt.is_some()
                || file.skipped_if.iter().any(|(key, value)| json.value.get(key) == Some(value));
            let given = file.keys.iter().filter(|_| !is_skipped).filter_map(|(key, meaning)| {
                let (value, span) =
                    json.get(key).or(meaning.default.clone().map(|it| (it, 0..0)))?;
                Some(Given { key, meaning, value, span })
            });
            let mut given: Vec<_> = given.collect();
            for earlier in files.iter_mut().filter(|earlier| earlier.kind == kind) {
                let has = |key: &str| given.iter().any(|given| given.key == key);
                earlier.given.retain(|earlier| !has(earlier.key));
                let moves = |it: &mut Given<'_>| it.meaning.adds_to.as_deref().is_some_and(has);
                let moved: Vec<_> = earlier.given.extract_if(.., moves).collect();
                given.extend(moved.into_iter().map(|moved| Given { span: 0..0, ..moved }));
            }
            let groups = file.keys.keys().filter_map(|key| Some(key.split_once('.')?.0));
            let groups = groups.filter_map(|group| Some((group, json.get(group)?)));
            let misshapen = groups.filter(|(_, (value, _))| !value.is_object());
            let misshapen = misshapen.map(|(group, (_, span))| (group, span)).collect();
            let replaced = file.replaces.as_deref().filter(|_| !given.is_empty());
            files.iter_mut().filter(|it| Some(it.kind) == replaced).for_each(|it| it.given.clear());
            let JsonFile { text, corrupt, .. } = json;
            files.push(Read { path: home.path.clone(), kind, text, given, corrupt, misshapen });
        }
        files
    }

    pub(super) fn add_older_file(&mut self, read: Read<'_>, owner: &Owner) -> usize {
        let is_skipped = read.corrupt.is_some();
        let start = Translation { economy_only: true, is_skipped, ..Translation::default() };
        let top = Origin::top(self.layers.len());
        for (group, bytes) in read.misshapen {
            let message = format!("`{group}` is not an object, so its defaults are used");
            let problem =
                top.problem(Code::OlderSetting, message, "write it as `{ \"key\": value }`");
            self.problems.push(problem.at(Mark::Bytes(bytes)));
        }
        if let Some((cause, bytes)) = read.corrupt {
            let message = format!("{} is skipped: {cause}", paths::name(&read.path));
            let problem = top.problem(Code::OlderSetting, message, "mend the file, or delete it");
            self.problems.push(problem.at(Mark::Bytes(bytes)));
        }
        self.add_translation(read.path, read.text, read.given, owner, start)
    }

    pub(super) fn add_older_variables(&mut self, older: &Older, machine: &Machine) {
        for (key, meaning) in &older.variables {
            let Some(text) = machine.variable(key) else { continue };
            // To these tools, any other value of a variable meant nothing.
            if meaning.not_carried.is_none() && values::policy_for(meaning, &text.into()).is_ok() {
                let given = vec![Given { key, meaning, value: text.into(), span: 0..0 }];
                let owner = Owner::new(Tier::Environment, None);
                let (name, start) = (format!("${key}"), Translation::default());
                let layer = self.add_translation(name, text.into(), given, &owner, start);
                self.tops.push(layer);
            }
        }
    }

    /// Leaves to a policy the exceptions that it has imported from an older file beside it.
    pub(super) fn drop_imported_exceptions(&mut self) {
        let key = |layer: &Layer, it: &Exception| {
            json!([layer.tier, layer.base, it.rule, it.pack, it.when, it.unless, it.expires])
        };
        for top in self
            .tops_where(|layer| layer.translation.is_some() && !layer.file.exceptions.is_empty())
        {
            let policies = self.layers.iter().filter(|layer| layer.translation.is_none());
            let imported: Vec<_> = policies
                .flat_map(|layer| layer.file.exceptions.iter().map(|it| key(layer, it)))
                .collect();
            if let Some(layer) = self.layers.get_mut(top)
                && layer.file.exceptions.iter().all(|it| imported.contains(&key(layer, it)))
            {
                layer.file.exceptions.clear();
            }
        }
    }

    fn add_translation(
        &mut self,
        name: String,
        text: String,
        given: Vec<Given<'_>>,
        owner: &Owner,
        start: Translation,
    ) -> usize {
        let top = Origin::top(self.layers.len());
        let (mut document, mut not_carried) = (Document::default(), Vec::new());
        for Given { key, meaning, value, span } in given {
            let policy = values::policy_for(meaning, &value).or_else(|expected| {
                let found: String = value.to_string().chars().take(40).collect();
                let message =
                    format!("`{key}` is `{found}` and not {expected}, so its default is used");
                let problem = top.problem(Code::OlderSetting, message, format!("write {expected}"));
                self.problems.push(problem.at(Mark::Bytes(span.clone())));
                not_carried.push((key.to_owned(), format!("it is not {expected}")));
                values::policy_for(meaning, meaning.default.as_ref().unwrap_or(&Value::Null))
            });
            let mut policy = policy.unwrap_or_default();
            let missing = self.drop_undefined(&mut policy);
            let reason = missing
                .filter(|_| policy.is_empty())
                .map(|name| format!("this tg has no `{name}`"));
            not_carried
                .extend(meaning.not_carried.clone().or(reason).map(|why| (key.to_owned(), why)));
            values::merge(&mut document.table, policy);
            for (section, entries) in &document.table {
                let names: Vec<_> = match entries {
                    Value::Object(entries) => entries.keys().cloned().collect(),
                    Value::Array(items) => {
                        (0..items.len()).map(|index| index.to_string()).collect()
                    }
                    _ => Vec::new(),
                };
                document.spans.add(section.clone(), span.clone());
                names
                    .iter()
                    .for_each(|name| document.spans.add(format!("{section}.{name}"), span.clone()));
            }
        }
        let translation = Translation { policy: document.table.clone(), not_carried, ..start };
        let index = self.add_document(name, text, document, owner);
        if let Some(layer) = self.layers.get_mut(index) {
            layer.translation = Some(translation);
        }
        index
    }

    /// Takes out whatever tunes a pack, a rule or a list that no built-in file defines, and names one.
    fn drop_undefined(&self, policy: &mut Map<String, Value>) -> Option<String> {
        let mut missing = None;
        let mut is_defined = |section: &str, name: &str| {
            let is_defined = self.builtin().any(|layer| match section {
                "pack" | "packs" => layer.file.packs.contains_key(name),
                "rule" | "rules" => layer.file.rules.contains_key(name),
                "lists" => layer.file.lists.contains_key(name),
                _ => true,
            });
            missing = missing.take().or((!is_defined).then(|| name.to_owned()));
            is_defined
        };
        policy.retain(|section, entries| match entries {
            Value::Object(entries) => {
                entries.retain(|name, _| is_defined(section, name));
                !entries.is_empty()
            }
            Value::Array(exceptions) => {
                exceptions.retain(|exception| {
                    ["rule", "pack"].into_iter().all(|key| {
                        let names =
                            exception.get(key).and_then(Value::as_array).into_iter().flatten();
                        names.filter_map(Value::as_str).all(|name| is_defined(key, name))
                    })
                });
                !exceptions.is_empty()
            }
            _ => true,
        });
        missing
    }
}
