//! The settings that programs are pointed by, and the teams. Both belong to a table, so that locks
//! and trust hold them as they hold a program's description.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Compiler;
use crate::compiled::{Key, Ref};
use crate::facts::Fact;
use crate::merge::{Entry, Merged};
use crate::problem::{Code, Mark, Origin};
use crate::written::Program;

impl<'s> Compiler<'s> {
    /// A program's `current`, in which a later layer replaces only the settings that it names.
    pub(super) fn current(&mut self, entry: &Entry<'s, Program>) -> Option<Ref> {
        let mut settings: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for part in &entry.0 {
            // A stranger's source could put any file or variable into a message.
            let is_trusted = self.trusted.contains(&part.origin.layer);
            for (name, sources) in &part.value.current {
                let at = part.origin.child("current").child(name);
                if at.key.contains(".subcommands.") {
                    let (message, help) =
                        ("a subcommand has no `current`", "give it to the program");
                    self.problems.push(at.problem(Code::UnknownKey, message, help).at(Mark::Key));
                }
                for (index, source) in sources.iter().enumerate() {
                    let used = source.split('{').skip(1).filter_map(|it| it.split('}').next());
                    used.for_each(|used| self.check_setting(used, &at.child(index), Mark::Value));
                }
                if is_trusted || sources.iter().all(|source| source.starts_with('-')) {
                    settings.insert(name, sources.iter().map(String::as_str).collect());
                }
            }
        }
        (!settings.is_empty()).then(|| self.writer.add(&Vec::from_iter(settings)))
    }

    /// Reports a key of `current` that no program's description gives.
    pub(super) fn check_key(&mut self, fact: Fact, at: &Origin, mark: Mark) {
        if fact.family() == Fact::Current {
            self.check_setting(fact.key(), at, mark);
        }
    }

    pub(super) fn check_setting(&mut self, name: &str, at: &Origin, mark: Mark) {
        let programs = self.stack.layers.iter().flat_map(|layer| layer.file.programs.values());
        let known = programs.flat_map(|program| program.current.keys()).map(String::as_str);
        if !known.clone().contains(&name) {
            let otherwise = "give its sources under `current` in a program's description";
            let help = self.suggest(name, known.unique(), otherwise);
            let message = format!("no program has a current `{name}`");
            self.problems.push(at.problem(Code::UnknownName, message, help).at(mark));
        }
    }

    pub(super) fn teams(&mut self, merged: &Merged<'s>, table: u8) {
        let teams = merged.teams.iter().map(|(name, members)| {
            (*name, Vec::from_iter(members.value.iter().map(|member| member.to_lowercase())))
        });
        let teams = Vec::from_iter(teams);
        if !teams.is_empty() {
            self.writer.file(Key::Teams(table), &teams);
        }
    }
}
