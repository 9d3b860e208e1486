//! A stack of layers to an image. This runs only when a policy has changed.
//!
//! Compiling never fails: whatever has a mistake is reported and left out, and the rest is kept.

mod broken;
mod commands;
mod condition;
mod held;
pub mod holds;
mod index;
mod logs;
mod message;
mod patterns;
mod programs;
mod regex;
mod rules;
mod secrets;
mod settings;

use std::collections::{BTreeMap, HashSet};

use self::held::Rules;
pub use self::rules::{day_of, today};
use crate::compiled::image::Writer;
use crate::compiled::{Key, LayerInfo, Overview, Policy, Root};
use crate::layers::Stack;
use crate::merge::Merged;
pub use crate::names::{List, Names, quantity, reference};
use crate::problem::Problem;
use crate::vocabulary::Mode;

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
    Compiler::new(stack, None).run(build)
}

struct Compiler<'s> {
    stack: &'s Stack,
    builtin: Option<&'s Policy>,
    writer: Writer,
    problems: Vec<Problem>,
    /// The record and the literals of each regular expression so far, by [`Key::Regex`].
    matchers: BTreeMap<u64, (Vec<u8>, regex::Literals)>,
    /// For each table of programs and secrets, the layers that it was made from.
    tables: Vec<Vec<usize>>,
}

impl<'s> Compiler<'s> {
    fn new(stack: &'s Stack, builtin: Option<&'s Policy>) -> Self {
        let problems = stack.problems.clone();
        Self {
            stack,
            builtin,
            writer: Writer::default(),
            problems,
            matchers: BTreeMap::new(),
            tables: Vec::new(),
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

        let mut seen = HashSet::new();
        let mut problems = std::mem::take(&mut self.problems);
        problems.retain(|problem| seen.insert(problem.clone()));
        let breakages = self.breakages(&problems);
        let broken: HashSet<_> = breakages.iter().map(|problem| problem.origin.layer).collect();
        let mut unavailable = self.unavailable(&breakages);
        let warnings = self.warnings(&problems, &breakages);

        for view in holds::views(self.stack, &broken) {
            self.hold(&view, &mut rules);
        }
        if self.tables.len() > MAX_TABLES {
            unavailable.push(format!(
                "locks need more than {MAX_TABLES} tables of programs: describe programs in fewer files"
            ));
        }
        let filed = rules.all.iter().map(|version| &version.filed);
        let in_force: Vec<_> = filed.filter(|rule| rule.candidate.mode != Mode::Off).collect();
        index::write(&in_force, &mut self.writer);
        index::write_ids(
            rules.all.iter().map(|version| (version.id, version.filed.candidate)),
            &mut self.writer,
        );
        let overview = self.overview(&order, &broken, &rules);
        let overview = self.writer.cold(&overview);
        let tables = self.tables.len().min(MAX_TABLES) as u8;
        let lookout = self.writer.hot(&self.stack.lookout());
        let root = self.writer.hot(&Root {
            build,
            on_error: rules.on_error,
            tables,
            warnings,
            unavailable,
            overview,
            lookout,
        });
        self.writer.index(Key::Root.hash(), root);
        for (key, (matcher, _)) in self.matchers.iter().filter(|_| self.builtin.is_none()) {
            let record = self.writer.raw(matcher, true);
            self.writer.index(*key, record);
        }
        Compilation { image: self.writer.finish(), problems }
    }

    /// The number of the table of programs and secrets that the layers `order` give.
    fn table(&mut self, merged: &Merged<'s>, order: &[usize]) -> u8 {
        let describes = |index: &usize| {
            self.stack.layers.get(*index).is_some_and(|layer| {
                !layer.file.programs.is_empty() || !layer.file.secrets.is_empty()
            })
        };
        let layers: Vec<_> = order.iter().copied().filter(describes).collect();
        let number = self.tables.iter().position(|table| *table == layers).unwrap_or_else(|| {
            let number = self.tables.len();
            self.tables.push(layers);
            if number < MAX_TABLES {
                self.programs(merged, number as u8);
                self.secrets(merged, number as u8);
            }
            number
        });
        if number < MAX_TABLES { number as u8 } else { 0 }
    }

    fn is_sound_since(&self, reported: usize) -> bool {
        self.problems.iter().skip(reported).all(|problem| !problem.code.breaks_file())
    }

    fn overview(&self, order: &[usize], broken: &HashSet<usize>, rules: &Rules<'_>) -> Overview {
        let trusted = self.stack.expand(self.stack.tops_where(|layer| layer.trusted));
        let layers = order.iter().filter_map(|index| {
            let layer = self.stack.layers.get(*index)?;
            let trusted = layer.trusted || trusted.contains(index);
            Some(LayerInfo {
                name: layer.name.clone(),
                tier: layer.tier,
                trusted,
                broken: broken.contains(index),
            })
        });
        let mut candidates: Vec<_> = rules.all.iter().map(|it| it.filed.candidate).collect();
        candidates.sort_unstable();
        let layers: Vec<_> = layers.collect();
        let can_wait = layers.iter().any(|layer| !layer.trusted);
        let waiting = if can_wait { rules.waiting.clone() } else { Vec::new() };
        Overview { layers, rules: candidates, waiting }
    }
}
