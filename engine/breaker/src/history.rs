//! The rounds of a debugging loop, each some edits and a run, and how they fold into a few lines.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::edit::Edit;
use crate::recent::keep_last;
use crate::streak::Failure;

const MAX_EDITS_OF_A_ROUND: usize = 12;
const MAX_ROUNDS: usize = 30;
const MAX_FOLDS: usize = 12;
/// How many approaches, places, errors or tests one line names.
const MAX_NAMED: usize = 3;
const MAX_ERROR_CHARACTERS: usize = 60;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Round {
    number: u64,
    edits: Vec<Edit>,
    command: String,
    /// The error and the distilled log, unless it passed.
    failure: Option<(String, String)>,
    reverted: bool,
}

/// Rounds, less all but what was tried and how it ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Fold {
    first: u64,
    last: u64,
    approaches: Vec<String>,
    places: Vec<String>,
    errors: Vec<(String, u64)>,
    passes: u64,
    reverted: bool,
    /// What the rounds took when they were whole.
    tokens: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    folds: Vec<Fold>,
    rounds: Vec<Round>,
    /// The edits since the last run.
    edits: Vec<Edit>,
    /// The number of the last round that passed, or was before a checkpoint.
    settled: u64,
}

impl Round {
    fn text(&self) -> String {
        let mut text =
            format!("Round {}{}:\n", self.number, if self.reverted { " (reverted)" } else { "" });
        for edit in &self.edits {
            _ = writeln!(text, "  Edited {} (+{}/-{})", edit.place(), edit.added, edit.removed);
            edit.excerpt.iter().for_each(|line| _ = writeln!(text, "    + {line}"));
        }
        let outcome = if self.failure.is_some() { "failed" } else { "passed" };
        _ = writeln!(text, "  `{}` {outcome}", self.command);
        for line in self.failure.iter().flat_map(|(_, log)| log.lines()) {
            _ = writeln!(text, "    {line}");
        }
        text
    }

    fn fold(&self) -> Fold {
        let error = |(error, _): &(String, String)| {
            (tg_base::text::clipped(error, MAX_ERROR_CHARACTERS), 1)
        };
        let mut fold = Fold {
            first: self.number,
            last: self.number,
            errors: self.failure.iter().map(error).collect(),
            passes: self.failure.is_none().into(),
            reverted: self.reverted,
            tokens: tg_tokens::estimate(self.text()),
            ..Fold::default()
        };
        for edit in &self.edits {
            add_new(&mut fold.approaches, edit.approaches.iter().cloned());
            add_new(&mut fold.places, [edit.place()]);
        }
        fold
    }
}

impl Fold {
    fn join(mut self, next: Self) -> Self {
        add_new(&mut self.approaches, next.approaches);
        add_new(&mut self.places, next.places);
        for (error, times) in next.errors {
            match self.errors.iter_mut().find(|(known, _)| *known == error) {
                Some((_, count)) => *count += times,
                None => self.errors.push((error, times)),
            }
        }
        keep_last(&mut self.errors, MAX_ROUNDS);
        self.reverted &= next.reverted;
        (self.last, self.passes, self.tokens) =
            (next.last, self.passes + next.passes, self.tokens + next.tokens);
        self
    }

    fn sentence(&self) -> String {
        let Self { first, last, .. } = self;
        let rounds =
            if first == last { format!("Round {first}") } else { format!("Rounds {first}-{last}") };
        let attempt = match (self.places.as_slice(), self.approaches.as_slice()) {
            ([], _) => "made no edit".to_owned(),
            (places, []) => format!("attempted edits at {}", named(places)),
            (places, approaches) => format!("attempted {} at {}", named(approaches), named(places)),
        };
        let counted = |what: &str, times: u64| {
            if times > 1 { format!("{what} ×{times}") } else { what.to_owned() }
        };
        let errors: Vec<_> =
            self.errors.iter().map(|(error, times)| counted(error, *times)).collect();
        let failed = (!errors.is_empty()).then(|| format!("failed with {}", named(&errors)));
        let passed = (self.passes > 0).then(|| counted("passed", self.passes));
        let ends: Vec<_> = failed.into_iter().chain(passed).collect();
        format!(
            "{rounds} {attempt}, {}.{}",
            ends.join(", "),
            if self.reverted { " Reverted." } else { "" }
        )
    }
}

impl History {
    pub fn add_edit(&mut self, edit: &Edit) {
        self.edits.push(edit.clone());
        keep_last(&mut self.edits, MAX_EDITS_OF_A_ROUND);
    }

    /// Ends a round. Each `every` rounds before the newest are folded.
    pub fn add_run(&mut self, command: &str, failure: Option<(&Failure, &str)>, every: usize) {
        let number = self.latest() + 1;
        let failure = failure.map(|(failure, log)| (failure.name.clone(), log.to_owned()));
        let edits = std::mem::take(&mut self.edits);
        self.rounds.push(Round {
            number,
            edits,
            command: command.to_owned(),
            failure,
            reverted: false,
        });
        if self.rounds.len() > every.clamp(1, MAX_ROUNDS) {
            self.fold_all_but_newest();
        }
    }

    fn latest(&self) -> u64 {
        self.rounds.last().map_or(0, |round| round.number)
    }

    fn fold_all_but_newest(&mut self) {
        self.folds
            .extend(keep_last(&mut self.rounds, 1).iter().map(Round::fold).reduce(Fold::join));
        keep_last(&mut self.folds, MAX_FOLDS);
    }

    /// Folds all but the newest round, and joins the folds that tell the same story.
    pub fn compact(&mut self) {
        self.fold_all_but_newest();
        for fold in std::mem::take(&mut self.folds) {
            let is_alike =
                |it: &mut Fold| (it.passes, fold.passes) == (0, 0) && it.reverted == fold.reverted;
            let joined = match self.folds.pop_if(is_alike) {
                Some(earlier) => earlier.join(fold),
                None => fold,
            };
            self.folds.push(joined);
        }
    }

    /// The rounds so far are part of a checkpoint.
    pub fn settle(&mut self) {
        self.settled = self.latest();
    }

    /// The rounds since the last checkpoint were rolled back, or that was undone.
    pub fn revert(&mut self, reverted: bool) {
        self.rounds
            .iter_mut()
            .filter(|it| it.number > self.settled)
            .for_each(|it| it.reverted = reverted);
        self.folds
            .iter_mut()
            .filter(|it| it.last > self.settled)
            .for_each(|it| it.reverted = reverted);
    }

    /// What the rounds would take if none were folded.
    pub fn whole_tokens(&self) -> u64 {
        let rounds = self.rounds.iter().map(|round| round.fold().tokens);
        self.folds.iter().map(|fold| fold.tokens).chain(rounds).sum()
    }

    fn folded(&self) -> impl DoubleEndedIterator<Item = String> {
        self.folds.iter().map(|fold| format!("[Compacted]: {}\n", fold.sentence()))
    }

    /// The folds, and the other rounds whole.
    pub fn text(&self) -> String {
        self.folded().chain(self.rounds.iter().map(Round::text)).collect()
    }

    /// A line for each fold and each other round, from the newest back as far as `budget` lasts.
    pub fn summary(&self, budget: u64) -> String {
        let rounds = self.rounds.iter().map(|round| round.fold().sentence() + "\n");
        let mut spent = 0;
        let fits = |line: &String| {
            let is_newest = spent == 0;
            spent += tg_tokens::estimate(line);
            is_newest || spent <= budget
        };
        let lines: Vec<_> = self.folded().chain(rounds).rev().take_while(fits).collect();
        lines.into_iter().rev().collect()
    }
}

fn add_new(items: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for item in more {
        if items.len() < MAX_ROUNDS && !items.contains(&item) {
            items.push(item);
        }
    }
}

/// The first few of `items`, and how many more there are.
pub fn named(items: &[String]) -> String {
    let (shown, more) = items.split_at(items.len().min(MAX_NAMED));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    shown.join(", ") + &more
}
