//! A stack of layers to an image. This runs only when a policy has changed.
//!
//! Compiling never fails: whatever has a mistake is reported and left out, and the rest is kept.

mod broken;
mod commands;
mod condition;
mod cost;
mod current;
mod held;
pub mod holds;
mod index;
mod logs;
mod marks;
mod message;
mod patterns;
mod programs;
mod regex;
mod remember;
mod rewrite;
mod rules;
mod secrets;
mod settings;

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use self::held::Rules;
pub use self::rules::{day_of, today};
use crate::compiled::image::Writer;
use crate::compiled::{Hold, Key, LayerInfo, Overview, Policy, Provenance, Root};
use crate::layers::Stack;
use crate::merge::Merged;
pub use crate::names::{List, Names, quantity, reference};
use crate::problem::{Code, Origin, Problem, reach, suggest};
use crate::vocabulary::{Decision, Mode};

/// Each table of programs and secrets costs a call one more reading of its command.
const MAX_TABLES: usize = 32;

/// A compiled policy and everything that was wrong with it.
#[derive(Clone, Debug)]
pub struct Compilation {
    /// The bytes for [`Policy::new`].
    pub image: Vec<u8>,
    /// The stack's problems and the compiler's, each once.
    pub problems: Vec<Problem>,
}

/// Compiles `stack`, reusing the automata of the compiled `builtin` packs.
pub fn compile(stack: &Stack, builtin: &Policy) -> Compilation {
    Compiler::new(stack, Some(builtin)).run(builtin.root().build)
}

/// Compiles the built-in packs themselves. `build` must change whenever they or the compiler do.
pub fn compile_builtin(stack: &Stack, build: u64) -> Compilation {
    compile_builtin_for(stack, build, tg_base::paths::IGNORES_CASE)
}

/// The same for the system that `tg` is being built for, which need not be this one.
pub fn compile_builtin_for(stack: &Stack, build: u64, paths_ignore_case: bool) -> Compilation {
    Compiler { paths_ignore_case, ..Compiler::new(stack, None) }.run(build)
}

struct Compiler<'s> {
    stack: &'s Stack,
    builtin: Option<&'s Policy>,
    paths_ignore_case: bool,
    writer: Writer,
    problems: Vec<Problem>,
    /// The record and the literals of each regular expression so far, by [`Key::Regex`].
    matchers: BTreeMap<u64, (Vec<u8>, regex::Literals)>,
    /// For each table of programs and secrets, the layers that it was made from.
    tables: Vec<Vec<usize>>,
    /// The layers that are trusted, or that a trusted one extends.
    trusted: HashSet<usize>,
    work: cost::Work,
    marks: marks::Marks<'s>,
}

impl<'s> Compiler<'s> {
    fn new(stack: &'s Stack, builtin: Option<&'s Policy>) -> Self {
        Self {
            stack,
            builtin,
            paths_ignore_case: tg_base::paths::IGNORES_CASE,
            writer: Writer::default(),
            problems: stack.problems.clone(),
            matchers: BTreeMap::new(),
            tables: Vec::new(),
            trusted: stack.expand(stack.tops_where(|layer| layer.trusted)).into_iter().collect(),
            work: cost::Work::default(),
            marks: marks::Marks::default(),
        }
    }

    fn run(mut self, build: u64) -> Compilation {
        let order = self.stack.order();
        let merged = Merged::new(self.stack, &order);
        self.problems.extend(merged.problems.iter().cloned());
        self.check_packs(&merged);
        self.logs(&merged);
        let mut rules = self.whole(&merged, &order);
        self.settings(&merged);

        let problems: Vec<_> = self.problems.drain(..).unique().collect();
        let breakages = self.breakages(&problems);
        let broken: HashSet<_> = breakages.iter().map(|problem| problem.origin.layer).collect();
        let mut unavailable = self.unavailable(&breakages);
        let warnings = self.warnings(&problems, &breakages);

        self.earlier_limits(&order, &broken);

        let views = holds::views(self.stack, &broken);
        // An untrusted file's locks must not use up the tables before this view has one.
        for view in views.iter().filter(|view| view.hold == Hold::Untrusted) {
            self.table(&Merged::new(self.stack, &view.order), &view.order);
        }
        views.iter().for_each(|view| self.hold(view, &mut rules));
        if self.tables.len() > MAX_TABLES {
            unavailable.push(format!(
                "locks need more than {MAX_TABLES} tables of programs: describe programs in fewer files"
            ));
        }
        let filed = rules.all.iter().map(|version| &version.filed);
        let in_force: Vec<_> = filed.filter(|rule| rule.candidate.mode != Mode::Off).collect();
        index::write(&in_force, &mut self.writer);
        self.file_marks();
        if in_force.iter().any(|rule| rule.candidate.decision == Decision::Rewrite) {
            self.writer.file(Key::HasRewrites, &true);
        }
        // Every version of each rule is filed under its id, for running its examples.
        let by_id =
            rules.all.iter().sorted_by_key(|version| version.id).chunk_by(|version| version.id);
        for (id, versions) in &by_id {
            let candidates: Vec<_> = versions.map(|version| version.filed.candidate).collect();
            self.writer.file(Key::Rule(id), &candidates);
        }
        let overview = self.writer.add(&self.overview(&order, &broken, &rules));
        let lookout = self.writer.add(&self.stack.lookout());
        let (on_error, tables) = (rules.on_error, self.tables.len().min(MAX_TABLES) as u8);
        if order.iter().any(|layer| !self.trusted.contains(layer)) {
            self.writer.file(Key::HasUntrusted, &true);
        }
        let provenance = Provenance::of(self.stack);
        let root =
            Root { build, on_error, tables, warnings, unavailable, provenance, overview, lookout };
        self.writer.file(Key::Root, &root);
        for (key, (matcher, _)) in self.matchers.iter().filter(|_| self.builtin.is_none()) {
            let record = self.writer.raw(matcher);
            self.writer.index(*key, record);
        }
        Compilation { image: self.writer.finish(), problems }
    }

    /// The number of the table of programs, secrets and teams that the layers `order` give.
    fn table(&mut self, merged: &Merged<'s>, order: &[usize]) -> u8 {
        let describes = |index: &usize| {
            self.stack.layers.get(*index).is_some_and(|layer| {
                let file = &layer.file;
                !file.programs.is_empty() || !file.secrets.is_empty() || !file.teams.is_empty()
            })
        };
        let layers: Vec<_> = order.iter().copied().filter(describes).collect();
        let number = self.tables.iter().position(|table| *table == layers).unwrap_or_else(|| {
            let number = self.tables.len();
            self.tables.push(layers);
            if number < MAX_TABLES {
                self.programs(merged, number as u8);
                self.secrets(merged, number as u8);
                self.teams(merged, number as u8);
            }
            number
        });
        if number < MAX_TABLES { number as u8 } else { 0 }
    }

    fn report(&mut self, at: &Origin, code: Code, message: String, help: impl Into<String>) {
        self.problems.push(at.problem(code, message, help));
    }

    /// Help that offers the nearest of the policy's own `names`, or else says `otherwise`.
    fn suggest(
        &self,
        written: &str,
        names: impl Iterator<Item = &'s str>,
        otherwise: &str,
    ) -> String {
        suggest(written, names.take(reach(self.problems.len())), otherwise)
    }

    fn is_sound_since(&self, reported: usize) -> bool {
        self.problems.iter().skip(reported).all(|problem| !problem.code.breaks_file())
    }

    fn overview(&self, order: &[usize], broken: &HashSet<usize>, rules: &Rules<'_>) -> Overview {
        let layers = order.iter().filter_map(|index| {
            let layer = self.stack.layers.get(*index)?;
            let trusted = layer.trusted || self.trusted.contains(index);
            Some(LayerInfo {
                name: layer.name.clone(),
                tier: layer.tier,
                trusted,
                broken: broken.contains(index),
            })
        });
        let candidates = rules.all.iter().map(|version| version.filed.candidate).sorted().collect();
        let layers: Vec<_> = layers.collect();
        let can_wait = layers.iter().any(|layer| !layer.trusted);
        let waiting = if can_wait { rules.waiting.clone() } else { Vec::new() };
        Overview { layers, rules: candidates, waiting }
    }
}
