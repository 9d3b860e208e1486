//! The merged policy as plain data, which is also what `--json` prints.

use std::cell::LazyCell;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tg_policy::compile::{Names, compile};
use tg_policy::compiled::{About, Hold, LayerInfo};
use tg_policy::condition::Condition;
use tg_policy::merge::{Entry, Merged, Setting};
use tg_policy::problem::Origin;
use tg_policy::{Class, Decision, Fact, Mode, OnError, Policy};

use crate::Setup;

/// The policy in force in one directory.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the rest are named after the sections of a policy")]
pub struct Shown {
    version: u8,
    /// The layers, earliest first.
    pub layers: Vec<LayerInfo>,
    /// What is wrong with them.
    pub warnings: Vec<String>,
    /// The rules whose loosening waits for trust.
    pub waiting: Vec<String>,
    /// The settings at the top level.
    pub settings: Vec<Named>,
    pub limits: Vec<Named>,
    /// The lists, with their entries worked out.
    pub lists: Vec<Named>,
    /// The teams, with their members.
    pub teams: Vec<Named>,
    pub packs: Vec<Table>,
    pub marks: Vec<Table>,
    pub rules: Vec<Rule>,
    /// The exceptions, by position.
    pub exceptions: Vec<Table>,
    pub programs: Vec<Table>,
}

/// A value, and the places that set or edit it.
#[derive(Serialize)]
pub struct Named {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Value,
    /// The places, earliest first.
    pub origins: Vec<String>,
}

/// A table after layering.
#[derive(Serialize)]
pub struct Table {
    /// Its name.
    pub id: String,
    /// Where it is defined.
    pub origin: String,
    /// Its keys, as written.
    #[serde(flatten)]
    pub keys: Map<String, Value>,
    /// Where each key that a later layer gives is written.
    pub tuned: Map<String, Value>,
}

/// A rule after layering.
#[derive(Serialize)]
pub struct Rule {
    /// What is written of it.
    #[serde(flatten)]
    pub table: Table,
    /// The class of its pack.
    pub class: Class,
    /// Its mode, from the rule, its pack or the top level.
    pub effective_mode: Mode,
    /// Where that is set.
    pub mode_origin: Option<String>,
    /// The stricter version of it that a lock, a lack of trust or an error keeps in force.
    pub held: Option<Held>,
}

/// A version of a rule that later layers cannot loosen.
#[derive(Clone, Serialize)]
pub struct Held {
    /// Its decision.
    pub decision: Decision,
    /// What holds it, in words.
    pub by: &'static str,
}

impl Table {
    /// The text under `key`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.keys.get(key)?.as_str()
    }

    /// The texts under a key that takes one or several.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        let value = self.keys.get(key);
        let items = value.and_then(Value::as_array).into_iter().flatten();
        items.chain(value).filter_map(Value::as_str)
    }
}

impl Shown {
    /// The policy of the working directory. The programs are many, and are left out unless `with_programs`.
    pub fn in_force(setup: Setup<'_>, with_programs: bool) -> Self {
        let library = setup.library();
        let stack = &library.stack(&library.project_homes(setup.directory));
        let policy = Policy::new(compile(stack, &setup.builtin.policy()).image);
        let (merged, overview) = (Merged::new(stack, &stack.order()), policy.overview());
        let documents: Vec<_> =
            stack.layers.iter().map(|layer| LazyCell::new(|| layer.written())).collect();
        let written = |origin: &Origin, path: [&str; 2]| {
            let section = documents.get(origin.layer)?.get(path[0])?;
            let item = || section.get(path[1].parse::<usize>().ok()?);
            section.get(path[1]).or_else(item)?.as_object().cloned()
        };
        let table = |id: &str, origins: Vec<Origin>| {
            let origin = origins.first().map(|origin| stack.locate(origin)).unwrap_or_default();
            let mut table =
                Table { id: id.to_owned(), origin, keys: Map::new(), tuned: Map::new() };
            for (position, origin) in origins.iter().enumerate() {
                let path = origin.key.split_once('.').unwrap_or_default();
                for (key, value) in written(origin, path.into()).unwrap_or_default() {
                    if position > 0 {
                        table.tuned.insert(key.clone(), stack.locate(&origin.child(&key)).into());
                    }
                    table.keys.insert(key, value);
                }
            }
            table
        };
        let held = held_rules(&policy);
        let rules = merged.rules.iter().map(|(id, rule)| Rule {
            table: table(id, origins(rule)),
            class: merged.class_of(rule),
            effective_mode: merged.mode(rule),
            held: held.get(*id).cloned(),
            mode_origin: merged.mode_of(rule).map(|mode| stack.locate(&mode.origin)),
        });
        let programs = merged.programs.iter().filter(|_| with_programs);
        let programs = programs.map(|(name, program)| table(name, origins(program)));
        let exceptions = merged.exceptions.iter().enumerate();
        let exceptions =
            exceptions.map(|(index, lift)| table(&index.to_string(), vec![lift.origin.clone()]));
        let named = |name: &str, value, origins: Vec<Origin>| Named {
            name: name.to_owned(),
            value,
            origins: origins.iter().map(|origin| stack.locate(origin)).collect(),
        };
        let names = Names::new(&merged, &mut Vec::new());
        let lists = merged.lists.iter().map(|(name, edits)| {
            named(name, names.entries(name).unwrap_or_default().into(), origins(edits))
        });
        let limits = merged
            .limits
            .iter()
            .map(|(name, limit)| named(name, limit.value.0.clone(), vec![limit.origin.clone()]));
        let teams = merged.teams.iter();
        let teams = teams.map(|(name, it)| named(name, json!(it.value), vec![it.origin.clone()]));
        let (mode, mode_origins) = or_default(&merged.mode, Mode::Block);
        let (on_error, on_error_origins) = or_default(&merged.on_error, OnError::default());
        Self {
            version: 1,
            layers: overview.layers,
            warnings: policy.root().warnings.clone(),
            waiting: overview.waiting,
            settings: vec![
                named("mode", mode, mode_origins),
                named("on_error", on_error, on_error_origins),
            ],
            limits: limits.collect(),
            lists: lists.collect(),
            teams: teams.collect(),
            packs: merged.packs.iter().map(|(name, pack)| table(name, origins(pack))).collect(),
            marks: merged.marks.iter().map(|(name, mark)| table(name, origins(mark))).collect(),
            rules: rules.collect(),
            exceptions: exceptions.collect(),
            programs: programs.filter(|program| !program.keys.is_empty()).collect(),
        }
    }

    /// Whatever can be shown by name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let tables = self
            .rules
            .iter()
            .map(|rule| &rule.table)
            .chain(&self.packs)
            .chain(&self.marks)
            .chain(&self.programs);
        let named = self.limits.iter().chain(&self.lists).chain(&self.teams);
        tables.map(|table| table.id.as_str()).chain(named.map(|it| it.name.as_str()))
    }

    /// Keeps only what is called `name`, a pack's rules, and those rules' marks and exceptions.
    pub fn narrow(&mut self, name: &str) {
        let answers =
            |it: &Table, name: &str| it.id == name || it.texts("aliases").any(|it| it == name);
        self.rules
            .retain(|rule| answers(&rule.table, name) || rule.table.text("pack") == Some(name));
        self.exceptions.retain(|exception| {
            self.rules.iter().any(|Rule { table, .. }| {
                exception.texts("rule").any(|name| answers(table, name))
                    || exception.texts("pack").any(|pack| table.text("pack") == Some(pack))
            })
        });
        self.waiting.retain(|id| self.rules.iter().any(|rule| rule.table.id == *id));
        self.packs.retain(|pack| pack.id == name);
        let conditions =
            self.rules.iter().flat_map(|it| ["when", "unless"].map(|key| it.table.keys.get(key)));
        let conditions = conditions.flatten().map(|it| Condition::parse(it, &Origin::default()));
        let tested =
            Vec::from_iter(conditions.flat_map(|it| it.0).flatten().filter_map(|it| it.fact));
        self.marks
            .retain(|mark| mark.id == name || tested.contains(&Fact::Marks.with_key(&mark.id)));
        self.programs.retain(|it| {
            answers(it, name)
                || it.texts("also").any(|other| other == name)
                || it.id.split(' ').next() == Some(name)
        });
        let name = name.trim_start_matches('$');
        self.limits.retain(|limit| limit.name == name);
        self.lists.retain(|list| list.name == name);
        self.teams.retain(|team| team.name == name);
    }
}

fn held_rules(policy: &Policy) -> HashMap<String, Held> {
    // The strictest version comes first, and so is collected last.
    let held = policy.overview().rules.into_iter().rev().filter_map(|rule| {
        let About { id, held, .. } = policy.get(rule.about)?;
        let by = match held? {
            Hold::Locked(_) => "a lock",
            Hold::Untrusted => "a lack of trust",
            Hold::Broken => "a file's errors",
        };
        Some((id, Held { decision: rule.decision, by }))
    });
    held.collect()
}

fn origins<T>(entry: &Entry<'_, T>) -> Vec<Origin> {
    entry.0.iter().map(|part| part.origin.clone()).collect()
}

fn or_default<T: Serialize>(setting: &Option<Setting<T>>, default: T) -> (Value, Vec<Origin>) {
    setting
        .as_ref()
        .map_or((json!(default), Vec::new()), |it| (json!(it.value), vec![it.origin.clone()]))
}
