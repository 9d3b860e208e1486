//! Which files are broken, and what is said about them.

use itertools::Itertools;
use tg_base::paths;
use tg_base::text::printable;

use super::Compiler;
use crate::layers::{self, Tier};
use crate::merge::Merged;
use crate::problem::{Code, Problem};

/// Clearing a file of blame takes a compilation, so only the earliest few are tried.
const MAX_RETRIALS: usize = 4;

impl Compiler<'_> {
    /// The first breaking problem of each file that has one of its own making.
    ///
    /// A later file's bad limit or list is reported in the rules that use it too, and must not
    /// make their file count as broken.
    pub(super) fn breakages<'p>(&self, problems: &'p [Problem]) -> Vec<&'p Problem> {
        let mut firsts: Vec<_> = problems
            .iter()
            .filter(|problem| problem.code.breaks_file() && self.tier_of(problem) != Tier::Builtin)
            .unique_by(|problem| problem.origin.layer)
            .sorted_by_key(|problem| problem.origin.layer)
            .collect();
        let mut retrials = 0..MAX_RETRIALS;
        firsts.retain(|problem| {
            let tops = self.stack.tops_down_to(problem.origin.layer);
            tops.len() == self.stack.tops.len()
                || self.stack.problems.contains(problem)
                || retrials.next().is_none()
                || self.is_broken_with(tops, problem.origin.layer)
        });
        firsts
    }

    /// Why calls must ask: each managed or pinned source that cannot be loaded as it was meant.
    pub(super) fn unavailable(&self, breakages: &[&Problem]) -> Vec<String> {
        let mut unavailable = self.stack.unavailable.clone();
        for problem in breakages {
            let Some(layer) = self.stack.layers.get(problem.origin.layer) else { continue };
            let message = printable(&problem.message);
            let remedy = match &layer.repository {
                _ if self.stack.unavailable.iter().any(|said| said.ends_with(&message)) => continue,
                None if layer.tier != Tier::Managed => continue,
                _ if problem.code == Code::Version => "upgrade tg",
                None => "have the administrator run `tg policy lint`",
                Some(_) => "mend the pinned repository and run `tg policy update`",
            };
            let place = self.stack.locate_mark(&problem.origin, &problem.mark);
            let cause = format!("of {}: {}", paths::name(&place), problem.message);
            unavailable.push(layers::unavailable(remedy, &cause));
        }
        unavailable
    }

    /// One line for each file that is not wholly in force.
    pub(super) fn warnings(&self, problems: &[Problem], breakages: &[&Problem]) -> Vec<String> {
        use Code::{OlderSetting, UnknownPack, UnknownRule};
        let others = problems.iter().filter(|problem| {
            matches!(problem.code, UnknownRule | UnknownPack | OlderSetting)
                || problem.code.breaks_file() && breakages.is_empty()
        });
        let warning = |Problem { origin, mark, message, .. }: &Problem| {
            let place = self.stack.locate_mark(origin, mark);
            let is_lost = self.stack.layers.get(origin.layer).is_some_and(|layer| {
                origin.key.is_empty() && layer.translation.is_none() && layer.written().is_empty()
            });
            let left = if is_lost {
                "Nothing in this file applies"
            } else {
                "Rules without mistakes still apply"
            };
            printable(&format!("{place}: {message}. {left}; run `tg policy lint`."))
        };
        let all = breakages.iter().copied().chain(others);
        all.unique_by(|problem| problem.origin.layer).map(warning).collect()
    }

    fn is_broken_with(&self, tops: &[usize], layer: usize) -> bool {
        let order = self.stack.order_of(tops, |_| true);
        let mut trial = Compiler::new(self.stack, self.builtin);
        trial.whole(&Merged::new(self.stack, &order), &order);
        let mut own = trial.problems.iter().filter(|problem| problem.origin.layer == layer);
        own.any(|problem| problem.code.breaks_file())
    }

    fn tier_of(&self, problem: &Problem) -> Tier {
        self.stack.layers.get(problem.origin.layer).map_or(Tier::Builtin, |layer| layer.tier)
    }
}
