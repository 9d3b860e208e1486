//! What the breaker measures of one session. No session's edits or failures add to another's.

use serde::{Deserialize, Serialize};
use tg_snapshot::SessionKey;
use xxhash_rust::xxh3::xxh3_64;

use crate::edit::{Churn, Edit, reciprocity};
use crate::gauge::{Gauge, Hotspot, Oscillation, Risk};
use crate::recent::{keep_last, now};
use crate::run::Run;
use crate::settings::Settings;
use crate::streak::{Pattern, Streak};

const MAX_EDITS: usize = 12;
const MAX_CHURN: usize = 40;
const MAX_PLACES: usize = 64;
const MAX_PRINTS: usize = 200;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    pub gauge: Gauge,
    /// The commands that fail, the latest last.
    pub streaks: Vec<Streak>,
    /// Other commands than tests and builds fail all the time. They wait here until a failure repeats.
    pub suspects: Vec<Streak>,
    pub last_run_failed: bool,
    pub churn: Vec<Churn>,
    pub edits: Vec<Edit>,
    /// The places edited since the last run.
    pub edited: Vec<String>,
    /// The hashes of the lines that were added only to print, and the inverse of those they replaced.
    pub prints: Vec<u32>,
    /// How many edits and runs have shown a sign of a loop.
    pub signs: u64,
    /// When it last edited, in milliseconds since 1970.
    pub edited_at: i64,
}

impl Track {
    pub fn of(session: SessionKey) -> Self {
        Self { gauge: Gauge { session, ..Gauge::default() }, ..Self::default() }
    }

    /// Adds an edit. One that only prints is no attempt at a fix, and counts towards nothing.
    pub fn add_edit(&mut self, edit: &Edit, churn: Churn) {
        self.edited_at = now();
        self.edits.push(edit.clone());
        keep_last(&mut self.edits, MAX_EDITS);
        if let Some(lines) = churn.prints {
            self.streaks.iter_mut().for_each(|streak| streak.reruns = 0);
            self.prints.extend(lines);
            keep_last(&mut self.prints, MAX_PRINTS);
            return;
        }
        let (place, last) = (edit.place(), self.churn.iter().rfind(|it| it.file == churn.file));
        let is_rewrite = last.is_some_and(|last| churn.share_dropped_of(last) > 0.0);
        for streak in self.streaks.iter_mut().chain(&mut self.suspects) {
            streak.note_edit(&place, is_rewrite);
        }
        self.edited.retain(|it| *it != place);
        self.edited.push(place);
        self.churn.push(Churn { is_attempt: self.last_run_failed, ..churn });
        keep_last(&mut self.edited, MAX_PLACES);
        keep_last(&mut self.churn, MAX_CHURN);
    }

    /// Ends a round, which puts its edits to the test.
    pub fn add_run(&mut self, failed: bool) {
        self.last_run_failed = failed;
        self.edited.clear();
        self.churn.iter_mut().for_each(|it| it.was_run = true);
    }

    /// Takes out the streak of `command`, or starts one with the edits since the last run.
    pub fn take_streak(&mut self, command: &str) -> Streak {
        let take = |all: &mut Vec<Streak>| all.extract_if(.., |it| it.command == command).next();
        take(&mut self.streaks).or_else(|| take(&mut self.suspects)).unwrap_or_else(|| {
            let mut streak = Streak::of(command);
            self.edited.iter().for_each(|place| streak.note_edit(place, false));
            streak
        })
    }

    /// Forgets the failures, and the trip, of the commands that `run` has passed. Says whether there
    /// were any, other than suspects.
    pub fn cure(&mut self, run: &Run) -> bool {
        self.suspects.retain(|it| !run.cures(&it.command));
        self.gauge.trip.take_if(|trip| trip.command.as_ref().is_some_and(|it| run.cures(it)));
        let is_cured = self.streaks.extract_if(.., |it| run.cures(&it.command)).count() > 0;
        if is_cured {
            self.pass();
        }
        is_cured
    }

    /// Ends a round that passed.
    pub fn pass(&mut self) {
        self.add_run(false);
        self.churn.clear();
        if self.streaks.is_empty() {
            self.edits.clear();
            self.signs = 0;
        }
    }

    /// Lets writes pass and counts afresh, but remembers what still fails.
    pub fn restart(&mut self) {
        (self.gauge.trip, self.last_run_failed, self.signs) = (None, false, 0);
        self.streaks.iter_mut().for_each(Streak::restart);
        self.suspects.clear();
        self.edited.clear();
        self.churn.clear();
    }

    /// Forgets the problem.
    pub fn close(&mut self) {
        self.restart();
        self.streaks.clear();
        self.edits.clear();
    }

    /// The latest edit, and the attempts at a fix in its file before it, the latest first.
    fn attempts(&self) -> Option<(&Churn, impl Iterator<Item = &Churn>)> {
        let (latest, earlier) = self.churn.split_last()?;
        Some((latest, earlier.iter().rev().filter(|it| it.is_attempt && it.file == latest.file)))
    }

    /// Whether the latest edit adds lines that an earlier attempt had added.
    pub fn retries_lines(&self) -> bool {
        self.attempts().is_some_and(|(latest, mut earlier)| earlier.any(|it| latest.adds_again(it)))
    }

    /// Whether the latest edit throws away the attempt before it, untried, and little else.
    pub fn drops_attempt(&self, settings: &Settings) -> bool {
        let dropped = self.attempts().and_then(|(latest, mut earlier)| {
            earlier.next().filter(|it| !it.was_run).map(|it| {
                latest.share_dropped_of(it)
                    * (it.added.len() as f64 / latest.removed.len() as f64).min(1.0)
            })
        });
        dropped > Some(settings.reciprocity_threshold)
    }

    /// Whether two edits to `file` have added the same line.
    fn adds_twice(&self, file: &str) -> bool {
        let edits: Vec<_> = self.churn.iter().filter(|it| it.file == file).collect();
        edits
            .iter()
            .enumerate()
            .any(|(at, later)| edits.iter().take(at).any(|it| later.adds_again(it)))
    }

    /// The worst oscillation, or with `latest_only`, that which the last edit completes.
    pub fn oscillation(&self, latest_only: bool, settings: &Settings) -> Oscillation {
        let window = settings.oscillation_window.0;
        let mut worst = Oscillation::default();
        for Churn { file, .. } in
            self.churn.iter().rev().take(if latest_only { 1 } else { MAX_CHURN })
        {
            let mut edits: Vec<_> = self.churn.iter().filter(|it| it.file == *file).collect();
            keep_last(&mut edits, window);
            let rate = reciprocity(&edits, latest_only);
            if rate > worst.rate {
                worst = Oscillation { rate, file: Some(file.clone()) };
            }
        }
        worst
    }

    /// The file of that oscillation, if it is over the threshold.
    pub fn flip_flop(&self, latest_only: bool, settings: &Settings) -> Option<String> {
        let Oscillation { rate, file } = self.oscillation(latest_only, settings);
        file.filter(|_| rate > settings.reciprocity_threshold)
    }

    pub fn hotspot(&self, settings: &Settings) -> Hotspot {
        let Some((place, rounds)) = self.streaks.last().and_then(Streak::hottest) else {
            return Hotspot::default();
        };
        let (file, symbol) = place.rsplit_once('#').unzip();
        let hot = rounds >= settings.hotspot_rounds.0;
        Hotspot { hot, file: file.map(str::to_owned), symbol: symbol.map(str::to_owned), rounds }
    }

    pub fn streak(&self) -> u64 {
        self.streaks.last().map_or(0, |it| it.length)
    }

    pub fn pattern(&self) -> Pattern {
        self.streaks.last().map_or(Pattern::None, Streak::pattern)
    }

    /// Brings the gauge up to date with the rest.
    pub fn assess(&mut self, settings: &Settings) {
        // Lines that come back once have been put right, unless the failure has come back too.
        let flip_flop = self
            .flip_flop(false, settings)
            .filter(|file| self.streak() > 1 || self.adds_twice(file));
        let hottest = self.streaks.last().and_then(Streak::hottest);
        let hotspot = hottest.filter(|_| self.hotspot(settings).hot).map(|(it, _)| it.to_owned());
        let risk = match self.streak() {
            _ if flip_flop.is_some() || hotspot.is_some() => Risk::High,
            0 | 1 => Risk::Low,
            _ => Risk::Medium,
        };
        let gauge = &mut self.gauge;
        gauge.warned &=
            gauge.trip.is_some() || (&flip_flop, &hotspot) == (&gauge.flip_flop, &gauge.hotspot);
        (gauge.risk, gauge.flip_flop, gauge.hotspot) = (risk, flip_flop, hotspot);
        gauge.failing = self.streaks.last().map(|streak| streak.command.clone());
        let all = self.streaks.iter().chain(&self.suspects);
        gauge.awaited = all.map(|it| xxh3_64(it.command.as_bytes())).collect();
    }
}
