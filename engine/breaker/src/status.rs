//! Reports on a project's breaker. Their JSON names are those that agent-token-sentinel has.

use serde::Serialize;
use tg_snapshot::Checkpoint;

use crate::dead_end;
use crate::gauge::{Circuit, Hotspot, Oscillation, Risk};
use crate::recent::now;
use crate::settings::Settings;
use crate::state::State;
use crate::streak::Pattern;

/// The breaker as it is now.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Whether writes pass.
    pub status: Circuit,
    /// Why it opened, unless it is closed.
    pub reasons: Vec<String>,
    /// How long an open breaker stays open.
    pub cooldown_seconds: Option<i64>,
    /// The command that failed last and has not passed since.
    pub failing_command: Option<String>,
    /// How often it has opened.
    pub trip_count: u64,
    /// That command's failures since it last made progress.
    pub consecutive_failures: u64,
    /// What has been measured.
    pub assessment: Assessment,
    /// The files that the agent has changed since the last pass or checkpoint.
    pub touched_files: Vec<String>,
    /// The checkpoint that a rollback returns to.
    pub last_checkpoint: Option<Checkpoint>,
    /// The id of the newest dead end.
    pub latest_dead_end: Option<String>,
    /// Whether the project is a git repository.
    pub git_available: bool,
    /// What is wrong with the settings, or does not count yet.
    pub config_warnings: Vec<String>,
}

/// How close the agent is to going in circles, and why.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    /// The risk.
    pub level: Risk,
    /// The signs of it.
    pub reasons: Vec<String>,
    /// What the `trip` rules said.
    pub trip_reasons: Vec<String>,
    /// The file whose lines come back the most.
    pub oscillation: Oscillation,
    /// How the latest failures follow each other.
    pub fingerprint_pattern: Pattern,
    /// The function that is edited round after round.
    pub hotspot: Hotspot,
    /// The failures since the last progress.
    pub consecutive_failures: u64,
}

/// What a reset did.
#[derive(Clone, Debug, Serialize)]
pub struct Reset {
    /// The state before it.
    pub from: Circuit,
    /// The state after it.
    pub to: Circuit,
    /// The hypothesis as it is stored.
    pub hypothesis: Option<String>,
}

/// The history, folded.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    /// A line for each fold and for the newest round, and the open problem.
    pub text: String,
    /// What the rounds take unfolded.
    pub tokens_before: u64,
    /// What `text` takes.
    pub tokens_after: u64,
}

impl Status {
    pub(crate) fn of(
        state: &State,
        touched_files: Vec<String>,
        last_checkpoint: Option<Checkpoint>,
        git_available: bool,
        warnings: Vec<String>,
        settings: &Settings,
    ) -> Self {
        let (track, gauge, streak) = (&state.track, &state.track.gauge, state.track.streak());
        let reasons = gauge.trip.as_ref().map(|trip| trip.reasons.clone()).unwrap_or_default();
        let (oscillation, hotspot) = (track.oscillation(false, settings), track.hotspot(settings));
        let signs = [
            (streak > 1).then(|| format!("{streak} failures in a row")),
            gauge.flip_flop.as_ref().map(|it| {
                format!("{:.0}% of removed lines came back in {it}", oscillation.rate * 100.0)
            }),
            gauge
                .hotspot
                .as_ref()
                .map(|it| format!("{it} was edited in {} failing rounds", hotspot.rounds)),
        ];
        let left = gauge.trip.as_ref().map(|trip| trip.until - now()).filter(|left| *left > 0);
        Self {
            status: gauge.circuit(),
            cooldown_seconds: left.map(|left| (left - 1) / 1000 + 1),
            failing_command: gauge.failing.clone(),
            trip_count: state.trips,
            consecutive_failures: streak,
            assessment: Assessment {
                level: gauge.risk(),
                reasons: signs.into_iter().flatten().collect(),
                trip_reasons: reasons.clone(),
                oscillation,
                fingerprint_pattern: track.pattern(),
                hotspot,
                consecutive_failures: streak,
            },
            reasons,
            touched_files,
            last_checkpoint,
            latest_dead_end: (state.trips > 0).then(|| dead_end::id(state.trips)),
            git_available,
            config_warnings: warnings,
        }
    }
}
