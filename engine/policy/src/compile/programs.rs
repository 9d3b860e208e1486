//! Descriptions of programs to their compiled form.
//!
//! They cannot refer to lists or limits, so a table depends only on the layers that describe programs.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Compiler;
use super::condition::Scope;
use crate::compiled::{self, Condition, Key, Named, OptionSpec, Ref, Selector, Takes};
use crate::condition::{Style, operands};
use crate::facts::Fact;
use crate::merge::{Entry, Merged};
use crate::names::Names;
use crate::problem::{Code, Mark, Origin, suggest};
use crate::vocabulary::On;
use crate::written::{Many, Program, ProgramEffect, Switch, TextOr, Verb};

const SELECTORS: [(&str, Selector<'static>); 11] = [
    ("operands", Selector::Operands(0, 0)),
    ("first", Selector::Nth(0)),
    ("second", Selector::Nth(1)),
    ("third", Selector::Nth(2)),
    ("last", Selector::Last),
    ("after-first", Selector::Operands(1, 0)),
    ("after-second", Selector::Operands(2, 0)),
    ("before-last", Selector::Operands(0, 1)),
    ("after-dashes", Selector::AfterDashes),
    ("input", Selector::Input),
    ("assignments", Selector::Assignments),
];

fn texts(written: Option<&Many<String>>) -> impl Iterator<Item = &str> {
    written.into_iter().flat_map(|texts| texts.iter()).map(String::as_str)
}

impl<'s> Compiler<'s> {
    pub(super) fn programs(&mut self, merged: &Merged<'s>, table: u8) {
        let parents: HashSet<_> =
            merged.programs.keys().filter_map(|id| Some(id.rsplit_once(' ')?.0)).collect();
        let mut own_names = Vec::new();
        for (id, entry) in &merged.programs {
            let program = self.program(entry);
            let (parent, name) = id.split_at(id.rfind(' ').map_or(0, |space| space + 1));
            let prefix = parents.contains(id.as_str()).then(|| id.clone());
            let key =
                |key: &str| Key::Program(table, &format!("{parent}{}", key.to_lowercase())).hash();
            let aliases = texts(entry.value(|program| &program.aliases)).map(|alias| (alias, name));
            let others = texts(entry.value(|program| &program.also)).map(|other| (other, other));
            let named = |name: &str| {
                // `cmd:rd` is known to rules as `rd`, but `python:remove` is a name of its own.
                let bare =
                    ["powershell:", "cmd:"].iter().find_map(|shell| name.strip_prefix(shell));
                Named { name: bare.unwrap_or(name).to_lowercase(), prefix: prefix.clone(), program }
            };
            for (spelling, name) in aliases.chain(others) {
                let record = self.writer.add(&named(name));
                self.writer.index(key(spelling), record);
            }
            own_names.push((key(name), self.writer.add(&named(name))));
        }
        // A program's own description beats one that only lists its name.
        own_names.into_iter().for_each(|(key, named)| self.writer.index(key, named));
    }

    fn program(&mut self, entry: &Entry<'s, Program>) -> Ref {
        let declared = [
            (entry.value(|program| &program.flags), Takes::Nothing),
            (entry.value(|program| &program.options), Takes::Value),
            (entry.value(|program| &program.attached), Takes::Attached),
            (entry.value(|program| &program.commands), Takes::Command),
        ];
        let options = declared.into_iter().flat_map(|(options, takes)| {
            texts(options).map(move |spellings| OptionSpec { spellings, takes })
        });
        let dry_run = entry.get("dry_run", |program| &program.dry_run);
        let no_other_changes = entry.get("no_other_changes", |program| &program.no_other_changes);
        let mut program = compiled::Program {
            syntax: entry.value(|program| &program.syntax).copied(),
            options: options.collect(),
            first_operand: texts(entry.value(|program| &program.first_operand)).collect(),
            options_end: entry.value(|program| &program.options_end).copied(),
            dry_run: dry_run
                .map(|switch| self.switch(Some(switch.value), &switch.origin))
                .unwrap_or_default(),
            no_other_changes: no_other_changes
                .map(|switch| self.switch(Some(switch.value), &switch.origin))
                .unwrap_or_default(),
            pipe: entry.value(|program| &program.pipe).copied(),
            current: self.current(entry),
            effects: Vec::new(),
        };
        for (position, (verb, key, _)) in Program::default().effects().enumerate() {
            let Some(effects) = entry.get(key, |program| {
                program.effects().nth(position).map_or(&None, |(_, _, effects)| effects)
            }) else {
                continue;
            };
            for (index, effect) in effects.value.iter().enumerate() {
                let at = effects.origin.child(index);
                let (effect, from) = match effect {
                    TextOr::Table(effect) => (effect, &*effect.from),
                    TextOr::Text(from) => (&ProgramEffect::default(), std::slice::from_ref(from)),
                };
                if verb == Verb::Switches {
                    let setting = effect.setting.as_deref().unwrap_or_default();
                    self.check_setting(setting, &at.child("setting"), Mark::Value);
                }
                let record = self.effect(effect, from, &at, &mut program.options);
                program.effects.push((verb, record));
            }
        }
        self.writer.add(&program)
    }

    fn effect<'e>(
        &mut self,
        effect: &ProgramEffect,
        from: &'e [String],
        at: &Origin,
        options: &mut Vec<OptionSpec<'e>>,
    ) -> Ref {
        let names = Names::default();
        let mut globs = |key, globs: &Option<Many<String>>| {
            let patterns = self
                .gather(&operands(Style::Glob, &json!(globs.as_ref()?), &at.child(key)), &names);
            Some(self.patterns(Fact::Args, &patterns).0)
        };
        let (like, unlike) = (globs("like", &effect.like), globs("unlike", &effect.unlike));
        let from = self.selectors(from, &at.child("from"));
        for selector in &from {
            if let Selector::Option(spellings) = *selector
                && !options
                    .iter()
                    .any(|option| option.spellings.split(' ').any(|spelling| spelling == spellings))
            {
                options.push(OptionSpec { spellings, takes: Takes::ImpliedValue });
            }
        }
        let scope = Scope { names: &names, on: &[On::Run] };
        let compiled = compiled::ProgramEffect {
            guard: self.guard(effect.when.as_ref(), effect.unless.as_ref(), at, scope),
            from,
            default: effect.default.as_deref(),
            like,
            unlike,
            after: effect.after.as_deref(),
            before: effect.before.as_deref(),
            recursive: self.switch(effect.recursive.as_ref(), &at.child("recursive")),
            capped: self.switch(effect.capped.as_ref(), &at.child("capped")),
            skips_ignored: self.switch(effect.skips_ignored.as_ref(), &at.child("skips_ignored")),
            summary: self.switch(effect.summary.as_ref(), &at.child("summary")),
            sends: self.switch(effect.sends.as_ref(), &at.child("sends")),
            force: self.switch(effect.force.as_ref(), &at.child("force")),
            delete: self.switch(effect.delete.as_ref(), &at.child("delete")),
            output: effect.output,
            change: effect.change,
            content: self.selectors(&effect.content, &at.child("content")),
            sources: self.selectors(&effect.sources, &at.child("sources")),
            moves: effect.moves,
            merges: self.switch(effect.merges.as_ref(), &at.child("merges")),
            only: effect.only,
            endings: effect.endings.iter().map(String::as_str).collect(),
            excludes: self.selectors(&effect.excludes, &at.child("excludes")),
            ignore_file: effect.ignore_file.as_deref(),
            revision: self.selectors(&effect.revision, &at.child("revision")),
            reverse: self.switch(effect.reverse.as_ref(), &at.child("reverse")),
            strip: self.selectors(&effect.strip, &at.child("strip")),
            prefix: self.selectors(&effect.prefix, &at.child("prefix")),
            pattern: self.selectors(&effect.pattern, &at.child("pattern")),
            filters: self.selectors(&effect.filters, &at.child("filters")),
            names: effect.names.as_ref().map(|names| self.selectors(names, &at.child("names"))),
            host: self.selectors(&effect.host, &at.child("host")),
            lines: self.selectors(&effect.lines, &at.child("lines")),
            default_lines: effect.default_lines,
            bytes: self.selectors(&effect.bytes, &at.child("bytes")),
            from_end: effect.from_end,
            addresses: self.selectors(&effect.addresses, &at.child("addresses")),
            language: effect.language,
            file: effect.file,
            lookup: effect.lookup.as_deref(),
            same_shell: effect.same_shell,
            at_exit: effect.at_exit,
            remote: effect.remote,
            placeholder: effect
                .placeholder
                .as_ref()
                .map(|options| self.selectors(options, &at.child("placeholder"))),
            whole_lines: self.switch(effect.whole_lines.as_ref(), &at.child("whole_lines")),
            local: effect.local,
            form: effect.form,
            setting: effect.setting.as_deref(),
            manifests: effect.manifests.iter().map(String::as_str).collect(),
        };
        self.writer.add(&compiled)
    }

    fn selectors<'e>(&mut self, written: &'e [String], at: &Origin) -> Vec<Selector<'e>> {
        let selectors = written.iter().enumerate().filter_map(|(index, text)| {
            let named =
                SELECTORS.iter().find(|(name, _)| name == text).map(|(_, selector)| *selector);
            let selector = named.or(text.starts_with(['-', '/']).then_some(Selector::Option(text)));
            if selector.is_none() {
                let otherwise = "use `operands`, `first`, `last` or an option such as `--file`";
                let help = suggest(text, SELECTORS.map(|(name, _)| name), otherwise);
                self.report(
                    &at.child(index),
                    Code::BadValue,
                    format!("`{text}` selects no words"),
                    help,
                );
            }
            selector
        });
        selectors.collect()
    }

    fn switch(&mut self, switch: Option<&Switch>, at: &Origin) -> Condition {
        let Some(Switch(value)) = switch else { return Condition::default() };
        let scope = Scope { names: &Names::default(), on: &[On::Run] };
        match value {
            Value::Bool(holds) => Condition::constant(*holds),
            Value::Object(_) => self.condition(value, at, scope),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                self.condition(value, at, scope)
            }
            flags => self.condition(&json!({ "flags": flags }), at, scope),
        }
    }
}
