//! A policy that is being checked: its layers, taken at their word, and what they compile to.

pub mod find;
mod place;
pub(crate) mod references;

use std::sync::OnceLock;

use itertools::Itertools;
use tg_base::Machine;
use tg_guard::Guard;
use tg_policy::compile::{Compilation, compile};
use tg_policy::layers::{Layer, Tier};
use tg_policy::merge::Merged;
use tg_policy::problem::{Mark, Origin, Problem};
use tg_policy::{Builtin, Policy, Stack};

use self::place::Lines;
pub use self::place::Place;

/// One stack of layers, compiled as if every file were trusted.
pub struct Subject {
    /// The layers.
    pub stack: Stack,
    /// The layers that were asked about. The others are only what they stand on.
    pub focus: Vec<usize>,
    /// The layers in force, earliest first.
    pub(crate) order: Vec<usize>,
    compilation: Compilation,
    lines: Vec<OnceLock<Lines>>,
    builtin: Builtin,
}

impl Subject {
    /// Compiles `stack`, with every layer in focus that is not built in.
    pub(crate) fn new(mut stack: Stack, builtin: Builtin) -> Self {
        stack.trust_all();
        Self {
            focus: stack.layers.iter().positions(|layer| layer.tier != Tier::Builtin).collect(),
            order: stack.order(),
            compilation: compile(&stack, &builtin.policy()),
            lines: stack.layers.iter().map(|_| OnceLock::new()).collect(),
            stack,
            builtin,
        }
    }

    /// What the loader and the compiler found wrong, in any layer.
    pub(crate) fn problems(&self) -> &[Problem] {
        &self.compilation.problems
    }

    pub(crate) fn merged(&self) -> Merged<'_> {
        Merged::new(&self.stack, &self.order)
    }

    /// The compiled policy.
    pub fn policy(&self) -> Policy {
        Policy::new(self.compilation.image.clone())
    }

    /// A guard that holds every call on `machine` against this policy.
    pub(crate) fn guard(&self, machine: Machine) -> Guard {
        Guard::with_policy(self.builtin, machine, self.policy())
    }

    pub(crate) fn layer(&self, origin: &Origin) -> Option<&Layer> {
        self.stack.layers.get(origin.layer)
    }

    /// The text that `mark` means for the setting at `origin`.
    pub(crate) fn place(&self, origin: &Origin, mark: &Mark) -> Place {
        let Some((layer, lines)) = self.layer(origin).zip(self.lines.get(origin.layer)) else {
            return Place::default();
        };
        let lines = lines.get_or_init(|| Lines::new(&layer.text));
        lines.place(layer, layer.spans.find(&origin.key, mark))
    }

    /// Whether a setting is written in a layer that was asked about.
    pub(crate) fn is_in_focus(&self, origin: &Origin) -> bool {
        self.focus.contains(&origin.layer)
    }

    pub(crate) fn is_builtin(&self, origin: &Origin) -> bool {
        self.layer(origin).is_some_and(|layer| layer.tier == Tier::Builtin)
    }

    /// Whether `one` is written in a later layer than `other`.
    pub(crate) fn is_later(&self, one: &Origin, other: &Origin) -> bool {
        let position = |origin: &Origin| self.order.iter().position(|layer| *layer == origin.layer);
        position(one) > position(other)
    }
}
