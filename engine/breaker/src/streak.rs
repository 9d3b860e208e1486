//! The failures of one command since it last passed.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::recent::keep_last;

/// How many fingerprints and rounds are remembered.
const MAX_REMEMBERED: usize = 64;
/// And how many files and single errors.
const MAX_HASHES: usize = 256;

/// What a failing run's output says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    /// The same for two runs of one failure, and for no other.
    pub fingerprint: String,
    /// How many tests or errors.
    pub count: usize,
    /// A short name for the first error, such as `TypeError`.
    pub name: String,
    /// The first error, on one line.
    pub error: String,
    /// The first failing tests.
    pub tests: Vec<String>,
    /// A hash of each error, by which it is known when it comes back among others.
    #[serde(skip)]
    pub errors: Vec<u32>,
}

/// How the latest fingerprints follow each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// In no telling way.
    #[default]
    None,
    /// A, A.
    Repeat,
    /// A, B, A.
    Cycle,
    /// A, B, A, B.
    PingPong,
}

impl Pattern {
    /// As rules and reports spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Repeat => "repeat",
            Self::Cycle => "cycle",
            Self::PingPong => "ping-pong",
        }
    }
}

/// What a failing run amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The first failure since a pass.
    First,
    /// A failure not seen before, or fewer of them than ever.
    Progress,
    /// A known failure, after an edit.
    Stuck,
    /// A known failure, with no edit since the last run.
    Rerun,
    /// A known failure, after a change has been carried on to another file.
    Spread,
    /// A failure of which too little is shown to tell it from another.
    Unseen,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Streak {
    pub command: String,
    pub last: Failure,
    /// The failures since the last progress, that one included.
    pub length: u64,
    /// How many of the last of those share a fingerprint.
    pub repeats: u64,
    /// How many runs in a row have had the last failure, with no attempt at a fix between.
    pub reruns: u64,
    /// The failures since their number last fell.
    stalled: u64,
    /// Whether the last run that counted got further than an earlier failure.
    pub is_advancing: bool,
    /// The places that each of the latest rounds edited.
    pub places: Vec<Vec<String>>,
    /// The places edited since the last run.
    pub edited: Vec<String>,
    /// Each failure that was seen, and how often.
    pub seen: Vec<(Failure, u64)>,
    /// The fingerprints of the last runs that counted.
    trail: Vec<String>,
    fewest: usize,
    /// The hashes of the files that were edited.
    files: Vec<u32>,
    /// Whether an edit since the last run was the first to its file, though not the first of all.
    has_new_file: bool,
    /// Whether one of them rewrote what the edit before it had written.
    has_rewrite: bool,
    /// How many failures have followed an edit.
    rounds: u64,
    /// The hash of each error, and the round in which it first showed.
    first_seen: Vec<(u32, u64)>,
    /// The rounds since the oldest error of the last failure first showed, that one included.
    age: u64,
}

impl Streak {
    pub fn of(command: &str) -> Self {
        Self { command: command.to_owned(), ..Self::default() }
    }

    /// Counts afresh, and keeps only what failed last.
    pub fn restart(&mut self) {
        *self = Self { last: std::mem::take(&mut self.last), ..Self::of(&self.command) };
    }

    /// The failures in a row, no fewer each time, through which one error has lasted or come back.
    pub fn stalled(&self) -> u64 {
        self.stalled.min(self.age)
    }

    /// Adds a failing run that is evidence of nothing else. Its edits wait for the next.
    pub fn fail_unseen(&mut self, failure: Failure) -> Step {
        if self.seen.is_empty() {
            (self.last, self.length) = (failure, 1);
        }
        Step::Unseen
    }

    /// Adds a failing run.
    pub fn fail(&mut self, failure: Failure) -> Step {
        let known = self.seen.iter_mut().find(|(it, _)| it.fingerprint == failure.fingerprint);
        let is_known = known.map(|(_, times)| *times += 1).is_some();
        let is_spread = self.has_new_file && !self.has_rewrite;
        let step = match () {
            () if self.seen.is_empty() => Step::First,
            () if !is_known || failure.count < self.fewest => Step::Progress,
            () if self.edited.is_empty() => Step::Rerun,
            () if is_spread => Step::Spread,
            () => Step::Stuck,
        };
        if !is_known {
            push(&mut self.seen, (Failure { tests: Vec::new(), ..failure.clone() }, 1));
        }
        if step != Step::Rerun {
            let (is_stuck, is_round) = (step == Step::Stuck, !self.edited.is_empty() && !is_spread);
            let is_same = self.trail.last() == Some(&failure.fingerprint);
            self.length = if is_stuck { self.length + 1 } else { 1 };
            self.repeats = if is_stuck && is_same { self.repeats + 1 } else { 1 };
            self.stalled = match step {
                Step::First => 1,
                _ if failure.count < self.last.count => 0,
                _ => self.stalled + u64::from(is_round),
            };
            self.rounds += u64::from(is_round);
            self.age = self.age_of(&failure.errors);
            self.fewest =
                if step == Step::First { failure.count } else { self.fewest.min(failure.count) };
            self.is_advancing = matches!(step, Step::Progress | Step::Spread);
            (self.has_new_file, self.has_rewrite) = (false, false);
            // What changes with no attempt at a fix is another view of the same round.
            self.trail.pop_if(|_| self.edited.is_empty());
            push(&mut self.trail, failure.fingerprint.clone());
            if !self.edited.is_empty() {
                push(&mut self.places, std::mem::take(&mut self.edited));
            }
        }
        let is_again = step == Step::Rerun && self.last.fingerprint == failure.fingerprint;
        self.reruns = if is_again { self.reruns + 1 } else { 1 };
        self.last = failure;
        step
    }

    fn age_of(&mut self, errors: &[u32]) -> u64 {
        let mut oldest = self.rounds;
        for error in errors {
            let known = self.first_seen.extract_if(.., |(it, _)| it == error).next();
            let (_, round) = known.unwrap_or((*error, self.rounds));
            self.first_seen.push((*error, round));
            oldest = oldest.min(round);
        }
        keep_last(&mut self.first_seen, MAX_HASHES);
        self.rounds - oldest + 1
    }

    /// Whether `place` was edited in the last two rounds too, and the errors are no fewer.
    pub fn is_reworked(&self, place: &str) -> bool {
        let has_it = |round: &&Vec<String>| round.iter().any(|it| it == place);
        self.stalled >= 2 && self.places.iter().rev().take_while(has_it).count() >= 2
    }

    pub fn note_edit(&mut self, place: &str, is_rewrite: bool) {
        let file = xxh3_64(place.rsplit_once('#').map_or(place, |it| it.0).as_bytes()) as u32;
        if !self.files.contains(&file) {
            self.has_new_file |= !self.files.is_empty();
            self.files.push(file);
            keep_last(&mut self.files, MAX_HASHES);
        }
        self.has_rewrite |= is_rewrite;
        if !self.edited.iter().any(|it| it == place) {
            push(&mut self.edited, place.to_owned());
        }
    }

    pub fn pattern(&self) -> Pattern {
        match self.trail.as_slice() {
            _ if self.length < 2 => Pattern::None,
            [.., one, two] if one == two => Pattern::Repeat,
            [.., a, b, c, d] if a == c && b == d => Pattern::PingPong,
            [.., a, _, c] if a == c => Pattern::Cycle,
            _ => Pattern::None,
        }
    }

    /// The `file#symbol` that was edited in the most failing rounds in a row, up to now.
    pub fn hottest(&self) -> Option<(&str, usize)> {
        let rounds =
            |place: &String| self.places.iter().rev().take_while(|it| it.contains(place)).count();
        let named = self.places.last()?.iter().filter(|place| place.contains('#'));
        named.map(|place| (place.as_str(), rounds(place))).max_by_key(|(_, rounds)| *rounds)
    }
}

fn push<T>(items: &mut Vec<T>, item: T) {
    items.push(item);
    keep_last(items, MAX_REMEMBERED);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a fingerprint and a count, after an edit unless it ends with `!`.
    fn after(runs: &str) -> (Streak, Step) {
        let (mut streak, mut step) = (Streak::default(), Step::First);
        for run in runs.split(' ') {
            if !run.ends_with('!') {
                streak.note_edit("a.js#f", false);
            }
            let (fingerprint, count) = run.trim_end_matches('!').split_at(1);
            let (fingerprint, count) = (fingerprint.to_owned(), count.parse().unwrap_or(1));
            let errors = run.chars().take(1).map(u32::from).collect();
            step = streak.fail(Failure { fingerprint, count, errors, ..Failure::default() });
        }
        (streak, step)
    }

    #[test]
    fn runs_are_measured() {
        for (runs, step, length, repeats, stalled, pattern) in [
            ("A", Step::First, 1, 1, 1, Pattern::None),
            ("A A A", Step::Stuck, 3, 3, 3, Pattern::Repeat),
            ("A A! A! A!", Step::Rerun, 1, 1, 1, Pattern::None),
            ("A A B", Step::Progress, 1, 1, 1, Pattern::None),
            ("A B A", Step::Stuck, 2, 1, 3, Pattern::Cycle),
            ("A B A B", Step::Stuck, 3, 1, 3, Pattern::PingPong),
            ("A B! A!", Step::Rerun, 1, 1, 1, Pattern::None),
            ("A B! A", Step::Stuck, 2, 1, 2, Pattern::None),
            ("A B C A B C", Step::Stuck, 4, 1, 4, Pattern::None),
            ("A5 A4 A3", Step::Progress, 1, 1, 0, Pattern::None),
            ("A5 B6 A4", Step::Progress, 1, 1, 0, Pattern::None),
        ] {
            let (it, last) = after(runs);
            let measured = (last, it.length, it.repeats, it.stalled(), it.pattern());
            assert_eq!(measured, (step, length, repeats, stalled, pattern), "{runs}");
        }
    }

    #[test]
    fn a_hot_spot_counts_only_rounds_with_an_edit() {
        assert_eq!(after("A B B! C").0.hottest(), Some(("a.js#f", 3)));
    }
}
