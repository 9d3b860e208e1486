//! All that the breaker remembers of a project.

use serde::{Deserialize, Serialize};
use tg_snapshot::checkpoint::Checkpoint;
use tg_snapshot::journal::{Journal, SessionKey};

use crate::history::History;
use crate::settings::Settings;
use crate::track::{Gauge, Track};

const MAX_TRACKS: usize = 16;

/// Whether writes pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Circuit {
    /// They do.
    #[default]
    Closed,
    /// They are refused.
    Open,
    /// They pass on trial, since the cooldown is over.
    HalfOpen,
}

impl Circuit {
    /// As rules spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half-open",
        }
    }

    /// As reports spell it.
    pub fn name(self) -> String {
        self.word().to_uppercase().replace('-', "_")
    }
}

/// How close the agent is to going in circles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// Nothing repeats.
    #[default]
    Low,
    /// A failure has come back.
    Medium,
    /// Edits oscillate, or there is a hot spot.
    High,
    /// The breaker is open.
    Critical,
}

impl Risk {
    /// As rules and reports spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

/// The file whose lines come back the most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Oscillation {
    /// The share of one edit's removed lines that came back, from 0 to 1.
    pub rate: f64,
    /// The file, if any did.
    pub file: Option<String>,
}

/// The function that was edited in the most failing rounds in a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hotspot {
    /// Whether those are `$hotspot_rounds` or more.
    pub hot: bool,
    /// Its file.
    pub file: Option<String>,
    /// Its name.
    pub symbol: Option<String>,
    /// How many rounds.
    pub rounds: usize,
}

/// Why and when the breaker opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trip {
    /// When the cooldown ends, in milliseconds since 1970.
    pub until: i64,
    /// The command whose pass closes it. With none, any pass does.
    pub command: Option<String>,
    /// What each `trip` rule said.
    pub reasons: Vec<String>,
    /// The number of its dead end.
    pub number: Option<u64>,
}

/// What every write needs to know, kept apart so that it can be read without the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub version: u32,
    /// A copy of each track's gauge.
    pub gauges: Vec<Gauge>,
    /// The sessions that have had their first checkpoint, hashed.
    pub sessions: Vec<SessionKey>,
    /// When an edit or a run was last recorded, in milliseconds since 1970.
    pub active: i64,
}

impl Head {
    /// The gauge that `session` goes by.
    pub fn gauge(&self, session: Option<SessionKey>) -> Gauge {
        let binding = self.gauges.iter().filter(|it| it.binds(session));
        binding.max_by_key(|it| it.gravity()).cloned().unwrap_or_default()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip)]
    pub head: Head,
    /// The working tree, whose repository has the refs of the checkpoints and backups.
    pub root: String,
    /// The track that is being worked on. It is stored among the others.
    #[serde(skip)]
    pub track: Track,
    pub tracks: Vec<Track>,
    pub history: History,
    pub journal: Journal,
    /// The journal's epoch at the last pass or checkpoint.
    pub baseline: u64,
    pub checkpoints: Vec<Checkpoint>,
    pub backups: Vec<Checkpoint>,
    /// Whether the writes of the newest backup's epoch are only planned.
    pub is_rolling_back: bool,
    pub runs: u64,
    pub trips: u64,
    pub hypotheses: Vec<String>,
}

impl State {
    /// The git refs that it keeps alive.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.checkpoints.iter().chain(&self.backups).map(|it| it.reference.as_str())
    }

    /// Works on the track of `session` from here on, and starts one if it has none.
    pub fn enter(&mut self, session: SessionKey) {
        self.leave();
        self.track = match self.tracks.iter().position(|it| it.gauge.session == session) {
            Some(at) => self.tracks.remove(at),
            None => Track::of(session),
        };
        self.journal.author = session;
    }

    /// Puts the track that was worked on back among the others, if anything was recorded in it.
    fn leave(&mut self) {
        self.tracks.extend(Some(std::mem::take(&mut self.track)).filter(|it| it.gauge.active > 0));
    }

    /// Every track.
    pub fn all(&mut self) -> impl Iterator<Item = &mut Track> {
        self.tracks.iter_mut().chain([&mut self.track])
    }

    /// Works on the track that `session` goes by.
    pub fn enter_gravest(&mut self, session: Option<SessionKey>) {
        let binding = self.all().map(|it| &it.gauge).filter(|it| it.binds(session));
        let gravest = binding.max_by_key(|it| it.gravity()).map(|it| it.session);
        self.enter(gravest.or(session).unwrap_or_default());
    }

    /// Whose a run of `command` is, when nobody says: the session that has edited since it failed,
    /// or else the one that edited last.
    pub fn runner(&mut self, command: &str) -> SessionKey {
        let rank = |track: &&mut Track| {
            let streak = track.streaks.iter().find(|it| it.command == command);
            (streak.is_some_and(|it| !it.edited.is_empty()), track.edited_at, track.gauge.active)
        };
        self.all().max_by_key(rank).map(|it| it.gauge.session).unwrap_or_default()
    }

    /// Makes it ready to be stored, with its gauges up to date.
    pub fn settle(&mut self, settings: Settings<'_>) {
        self.leave();
        self.tracks.iter_mut().for_each(|it| it.assess(settings));
        self.tracks.sort_by_key(|it| (it.gauge.circuit() == Circuit::Open, it.gauge.active));
        keep_last(&mut self.tracks, MAX_TRACKS);
    }

    /// The files that the agent has changed since the last pass or checkpoint.
    pub fn touched(&self) -> Vec<String> {
        let writes = self.journal.since(self.baseline).into_iter();
        writes.filter(|it| it.before != Some(it.after)).map(|it| it.file).collect()
    }
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// This second, as RFC 3339.
pub fn timestamp() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// Takes out all but the last `count` items, and gives them.
pub fn keep_last<T>(items: &mut Vec<T>, count: usize) -> Vec<T> {
    items.drain(..items.len().saturating_sub(count)).collect()
}
