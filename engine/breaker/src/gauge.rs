//! The readings of one session that rules and reports go by.

use serde::{Deserialize, Serialize};
use tg_snapshot::SessionKey;

use crate::recent::now;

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

/// What a call needs to know of a track.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gauge {
    pub session: SessionKey,
    pub trip: Option<Trip>,
    /// The risk, but for a trip.
    pub risk: Risk,
    pub flip_flop: Option<String>,
    pub hotspot: Option<String>,
    /// Whether the agent was warned since the risk last changed.
    pub warned: bool,
    /// The command that failed last and has not passed since.
    pub failing: Option<String>,
    /// The hash of each command whose pass would change the track.
    pub awaited: Vec<u64>,
    /// When an edit or a run was last recorded, in milliseconds since 1970.
    pub active: i64,
}

impl Gauge {
    pub fn circuit(&self) -> Circuit {
        match &self.trip {
            None => Circuit::Closed,
            Some(trip) if now() < trip.until => Circuit::Open,
            Some(_) => Circuit::HalfOpen,
        }
    }

    pub fn risk(&self) -> Risk {
        if self.circuit() == Circuit::Open { Risk::Critical } else { self.risk }
    }

    /// Whether the next write is the one to warn of.
    pub fn owes_warning(&self) -> bool {
        !self.warned && (self.trip.is_some() || self.risk >= Risk::High)
    }

    /// Whether it has a say in what `session` may do. All have, for a caller with no session.
    pub fn binds(&self, session: Option<SessionKey>) -> bool {
        session.is_none_or(|session| session == self.session)
            || self.session == SessionKey::UNKNOWN && self.trip.is_some()
    }

    /// Of several, the greatest is the one to go by.
    pub fn gravity(&self) -> impl Ord + use<> {
        (self.circuit() == Circuit::Open, self.trip.is_some(), self.failing.is_some(), self.active)
    }
}
