//! A stack of layers to an image. This runs only when a policy has changed.
//!
//! Compiling never fails: whatever has a mistake is reported and left out, and the rest is kept.

mod condition;
pub mod holds;
mod index;
mod message;
mod names;
mod patterns;
mod programs;
mod regex;
mod rules;
mod secrets;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::index::Filed;
pub use self::names::{List, Names, reference};
pub use self::rules::{day_of, today};
use crate::compiled::image::Writer;
use crate::compiled::{Candidate, Hold, Key, LayerInfo, Overview, Policy, Root};
use crate::layers::{Stack, Tier};
use crate::merge::Merged;
use crate::problem::Problem;
use crate::vocabulary::{Decision, Mode, OnError};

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

/// The rules of all views.
struct Rules<'s> {
    all: Vec<(&'s str, Filed)>,
    waiting: Vec<String>,
    on_error: OnError,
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
        let table = self.table(&merged, &order);
        let all = self.rules(&merged, table, None, |_, _| true);
        let mut rules = Rules { all, waiting: Vec::new(), on_error: on_error(&merged) };

        let mut seen = HashSet::new();
        let mut problems = std::mem::take(&mut self.problems);
        problems.retain(|problem| seen.insert(problem.clone()));
        let tier = |layer: usize| self.stack.layers.get(layer).map(|layer| layer.tier);
        let breaking: Vec<_> = problems
            .iter()
            .filter(|problem| {
                problem.code.breaks_file() && tier(problem.origin.layer) != Some(Tier::Builtin)
            })
            .collect();
        let broken: HashSet<_> = breaking.iter().map(|problem| problem.origin.layer).collect();
        let managed =
            breaking.iter().find(|problem| tier(problem.origin.layer) == Some(Tier::Managed));
        let mut unavailable = self.stack.unavailable.clone();
        unavailable.extend(managed.filter(|_| unavailable.is_empty()).map(|problem| {
            format!("{}: ask its administrator to run `tg policy lint`", self.describe(problem))
        }));
        let warnings = self.warnings(&problems);

        for view in holds::views(self.stack, &broken) {
            self.hold(&view, &mut rules);
        }
        let in_force: Vec<_> = rules
            .all
            .iter()
            .map(|(_, rule)| rule)
            .filter(|rule| rule.candidate.mode != Mode::Off)
            .collect();
        index::write(&in_force, &mut self.writer);
        let overview = self.overview(&order, &broken, &rules);
        let overview = self.writer.cold(&overview);
        let tables = self.tables.len().try_into().unwrap_or(u8::MAX);
        let root = self.writer.hot(&Root {
            build,
            on_error: rules.on_error,
            tables,
            warnings,
            unavailable,
            overview,
        });
        self.writer.index(Key::Root.hash(), root);
        for (key, (matcher, _)) in self.matchers.iter().filter(|_| self.builtin.is_none()) {
            let record = self.writer.raw(matcher, false);
            self.writer.index(*key, record);
        }
        Compilation { image: self.writer.finish(), problems }
    }

    /// Adds the rules that `view` holds, where they differ from those already there.
    fn hold(&mut self, view: &holds::View<'s>, rules: &mut Rules<'s>) {
        let merged = Merged::new(self.stack, &view.order);
        let table = self.table(&merged, &view.order);
        let approves = |rule: &Filed| rule.candidate.decision == Decision::Allow;
        let held = self.rules(&merged, table, Some(view.hold.clone()), |id, rule| {
            view.holds(id, rule, &merged)
                || rule.value(|rule| &rule.decision) == Some(&Decision::Allow)
        });
        let logic = |Candidate { rule, on, table, .. }: Candidate| (rule, on, table);
        let mut changed = Vec::new();
        if !matches!(view.hold, Hold::Locked(_)) {
            // An approval loosens, so it counts only if the view has it too.
            let vouched: HashSet<_> = held
                .iter()
                .filter(|(_, rule)| approves(rule) && rule.candidate.mode <= Mode::Warn)
                .map(|(id, rule)| (*id, logic(rule.candidate)))
                .collect();
            rules.all.retain(|(id, rule)| {
                let stays = !approves(rule)
                    || rule.candidate.mode == Mode::Off
                    || vouched.contains(&(*id, logic(rule.candidate)));
                changed.extend((!stays).then_some(*id));
                stays
            });
            rules.on_error = rules.on_error.min(on_error(&merged));
        }
        let mut present: HashMap<_, Vec<_>> = HashMap::new();
        for (id, rule) in &rules.all {
            present.entry((*id, logic(rule.candidate))).or_default().push(rule.candidate);
        }
        for (id, rule) in
            held.into_iter().filter(|(_, rule)| !approves(rule) && rule.candidate.mode != Mode::Off)
        {
            let twins = present.get(&(id, logic(rule.candidate))).into_iter().flatten();
            if !twins.into_iter().any(|twin| is_as_strict(twin, &rule.candidate)) {
                changed.push(id);
                rules.all.push((id, rule));
            }
        }
        if view.hold == Hold::Untrusted {
            rules.waiting = changed.into_iter().map(str::to_owned).collect();
        }
    }

    /// The number of the table of programs and secrets that the layers `order` give.
    fn table(&mut self, merged: &Merged<'s>, order: &[usize]) -> u8 {
        let describes = |index: &usize| {
            self.stack.layers.get(*index).is_some_and(|layer| {
                !layer.file.programs.is_empty() || !layer.file.secrets.is_empty()
            })
        };
        let layers: Vec<_> = order.iter().copied().filter(describes).collect();
        let known = self.tables.iter().position(|table| *table == layers);
        let number = known.unwrap_or(self.tables.len()).try_into().unwrap_or(u8::MAX - 1);
        if known.is_none() {
            self.tables.push(layers);
            self.programs(merged, number);
            self.secrets(merged, number);
        }
        number
    }

    fn is_sound_since(&self, reported: usize) -> bool {
        self.problems.iter().skip(reported).all(|problem| !problem.code.breaks_file())
    }

    fn describe(&self, problem: &Problem) -> String {
        format!("{}: {}", self.stack.locate_mark(&problem.origin, &problem.mark), problem.message)
    }

    /// One line for each file that is not wholly in force.
    fn warnings(&self, problems: &[Problem]) -> Vec<String> {
        use crate::problem::Code::{UnknownPack, UnknownRule};
        let mut files = HashSet::new();
        let serious = problems.iter().filter(|problem| {
            problem.code.breaks_file() || matches!(problem.code, UnknownRule | UnknownPack)
        });
        let firsts = serious.filter(|problem| files.insert(problem.origin.layer));
        let warning = |problem| {
            format!(
                "{}. The sound rules stay in force; run `tg policy lint`.",
                self.describe(problem)
            )
        };
        firsts.map(|problem| crate::text::printable(&warning(problem))).collect()
    }

    fn overview(&self, order: &[usize], broken: &HashSet<usize>, rules: &Rules<'_>) -> Overview {
        let trusted = self.stack.order_of(|layer| layer.trusted);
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
        let mut candidates: Vec<_> = rules.all.iter().map(|(_, rule)| rule.candidate).collect();
        candidates.sort_unstable();
        Overview { layers: layers.collect(), rules: candidates, waiting: rules.waiting.clone() }
    }
}

fn on_error(merged: &Merged<'_>) -> OnError {
    merged.on_error.as_ref().map(|setting| setting.value).unwrap_or_default()
}

/// Whether `one` answers at least as strictly as `other` whenever both match.
fn is_as_strict(one: &Candidate, other: &Candidate) -> bool {
    let enforced = one.mode <= other.mode.max(Mode::Warn);
    enforced
        && (one.decision == other.decision
            || (one.decision, other.decision) == (Decision::Deny, Decision::Ask))
}
