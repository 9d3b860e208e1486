//! All that the breaker remembers of a project.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tg_snapshot::{Checkpoint, SessionKey};

use crate::gauge::{Circuit, Gauge};
use crate::history::History;
use crate::recent::keep_last;
use crate::settings::Settings;
use crate::track::Track;

const MAX_TRACKS: usize = 16;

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
    /// The working tree.
    pub root: String,
    /// The track that is being worked on. It is stored among the others.
    #[serde(skip)]
    pub track: Track,
    pub tracks: Vec<Track>,
    pub history: History,
    /// The timeline's number at the last pass, for a project with no checkpoints.
    pub passed_at: u64,
    #[serde(flatten)]
    pub older: Older,
    pub runs: u64,
    pub trips: u64,
    pub hypotheses: Vec<String>,
}

/// What release 0.1 kept here, and is now in the timeline.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Older {
    pub journal: Value,
    pub checkpoints: Vec<Checkpoint>,
    pub backups: Vec<Checkpoint>,
    pub is_migrated: bool,
}

impl Older {
    /// The checkpoints and backups that are not in the timeline yet.
    pub fn pending(&self) -> impl Iterator<Item = &Checkpoint> {
        self.checkpoints.iter().chain(&self.backups).filter(|_| !self.is_migrated)
    }

    pub fn is_pending(&self) -> bool {
        self.pending().next().is_some()
    }
}

impl State {
    /// Works on the track of `session` from here on, and starts one if it has none.
    pub fn enter(&mut self, session: SessionKey) {
        self.leave();
        self.track = match self.tracks.iter().position(|it| it.gauge.session == session) {
            Some(at) => self.tracks.remove(at),
            None => Track::of(session),
        };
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
    pub fn settle(&mut self, settings: &Settings) {
        self.leave();
        self.tracks.iter_mut().for_each(|it| it.assess(settings));
        self.tracks.sort_by_key(|it| (it.gauge.circuit() == Circuit::Open, it.gauge.active));
        keep_last(&mut self.tracks, MAX_TRACKS);
    }
}
