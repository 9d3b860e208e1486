//! The record of a trip: what was tried, so that it is not tried again.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tg_base::text::printable;

use crate::edit::Edit;
use crate::error::Result;
use crate::history::named;
use crate::recent::timestamp;
use crate::rollback::Rollback;
use crate::settings::Settings;
use crate::state::State;
use crate::store::Store;

const VERSION: u32 = 1;
const KEPT: u64 = 50;
const MAX_FINGERPRINTS: usize = 5;

/// What became of the agent's edits when the breaker opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Retreat {
    /// They were rolled back.
    Done(Rollback),
    /// They can be.
    Proposed {
        /// The checkpoint to return to.
        checkpoint: String,
        /// The files that the agent has changed since.
        files: Vec<String>,
        /// Why that was not done unasked, although the policy says so.
        withheld: Option<String>,
    },
    /// They cannot be.
    Unavailable {
        /// Why not.
        reason: String,
    },
}

/// A kind of fix that did not work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    /// Its name in `$approaches`.
    pub approach: String,
    /// Where it was tried, as `file#symbol`.
    pub location: String,
}

/// One failure, and how often it came.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    /// Its fingerprint.
    pub fingerprint: String,
    /// Its first error.
    pub error: String,
    /// How many runs had it.
    pub count: u64,
}

/// The record of one trip.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeadEnd {
    /// The version of this format.
    pub version: u32,
    /// `dead-end-` and the trip's number.
    pub id: String,
    /// When, as RFC 3339.
    pub created_at: String,
    /// The command that fails.
    pub command: Option<String>,
    /// What each `trip` rule said.
    pub reasons: Vec<String>,
    /// The kinds of fix that were tried.
    pub rejected_approaches: Vec<Rejected>,
    /// The most frequent failures.
    pub fingerprints: Vec<Sighting>,
    /// The last edits.
    pub edits: Vec<Edit>,
    /// What became of them.
    pub rollback: Retreat,
    /// What to do before the next edit.
    pub self_check: Vec<String>,
    /// What the breaker was then reset with.
    pub hypothesis: Option<String>,
}

impl Retreat {
    /// In a sentence or two.
    pub fn text(&self) -> String {
        let files = |files: &[String]| printable(&named(files));
        match self {
            Self::Unavailable { reason } => format!("The edits cannot be rolled back: {reason}."),
            Self::Proposed { files, .. } if files.is_empty() => {
                "There is no edit to roll back.".to_owned()
            }
            Self::Proposed { checkpoint, files: changed, withheld } => format!(
                "`tg breaker rollback` would return {} to {checkpoint}.{}",
                files(changed),
                withheld
                    .as_ref()
                    .map(|why| format!(" It was not done unasked: {why}."))
                    .unwrap_or_default()
            ),
            Self::Done(Rollback { checkpoint, restored, deleted, skipped, backup }) => {
                let mut text = format!("Rolled back to {checkpoint}.");
                let skipped: Vec<_> =
                    skipped.iter().map(|it| format!("{} ({})", it.file, it.reason)).collect();
                for (verb, list) in
                    [("Restored", restored), ("Deleted", deleted), ("Skipped", &skipped)]
                {
                    text.extend((!list.is_empty()).then(|| format!(" {verb} {}.", files(list))));
                }
                text.extend(
                    backup.as_ref().map(|id| format!(" `tg breaker rollback {id}` undoes it.")),
                );
                text
            }
        }
    }
}

pub fn id(trip: u64) -> String {
    format!("dead-end-{trip}")
}

impl DeadEnd {
    /// Of the trip that `state` has just had.
    pub(crate) fn of(state: &State, rollback: Retreat, settings: &Settings) -> Self {
        let trip = state.track.gauge.trip.clone().unwrap_or_default();
        let mut rejected_approaches = Vec::new();
        for edit in &state.track.edits {
            for approach in &edit.approaches {
                let rejected = Rejected { approach: approach.clone(), location: edit.place() };
                rejected_approaches
                    .extend(Some(rejected).filter(|it| !rejected_approaches.contains(it)));
            }
        }
        let seen = state.track.streaks.last().into_iter().flat_map(|streak| &streak.seen);
        let mut fingerprints: Vec<_> = seen
            .map(|(it, count)| Sighting {
                fingerprint: it.fingerprint.clone(),
                error: it.error.clone(),
                count: *count,
            })
            .collect();
        fingerprints.sort_by_key(|it| std::cmp::Reverse(it.count));
        fingerprints.truncate(MAX_FINGERPRINTS);
        Self {
            version: VERSION,
            id: id(state.trips),
            created_at: timestamp(),
            command: trip.command,
            reasons: trip.reasons,
            rejected_approaches,
            fingerprints,
            edits: state.track.edits.clone(),
            rollback,
            self_check: settings.self_check.iter().map(|step| printable(step)).collect(),
            hypothesis: None,
        }
    }

    /// For the agent and the user to read.
    pub fn markdown(&self) -> String {
        let mut text = format!("# {} ({})\n", self.id, self.created_at);
        let mut section = |title: &str, items: Vec<String>| {
            if !items.is_empty() {
                _ = writeln!(text, "\n## {title}\n- {}", items.join("\n- "));
            }
        };
        section("Why the breaker opened", self.reasons.clone());
        let rejected = self.rejected_approaches.iter();
        section(
            "Rejected approaches",
            rejected.map(|it| format!("{} at {}", it.approach, it.location)).collect(),
        );
        let sighting =
            |it: &Sighting| format!("{} ×{}: {}", short(&it.fingerprint), it.count, it.error);
        section("Failures", self.fingerprints.iter().map(sighting).collect());
        let edit = |it: &Edit| format!("{} (+{}/-{})", it.place(), it.added, it.removed);
        section("Last edits", self.edits.iter().map(edit).collect());
        section("Rollback", vec![self.rollback.text()]);
        section("Before the next edit", self.self_check.clone());
        section("Hypothesis after it", self.hypothesis.iter().cloned().collect());
        text
    }

    pub(crate) fn save(&self, trip: u64, store: &Store) -> Result<()> {
        let markdown = self.markdown();
        let files = [
            (path(store, trip, "json"), serde_json::to_string_pretty(self)? + "\n"),
            (path(store, trip, "md"), markdown.clone()),
            (store.folder.join("dead-ends/LATEST.md"), markdown),
        ];
        for (path, text) in files {
            tg_base::file::replace(&path, text.as_bytes(), tg_base::file::Access::Private)?;
        }
        for extension in ["json", "md"] {
            _ = fs::remove_file(path(store, trip.saturating_sub(KEPT), extension));
        }
        Ok(())
    }

    pub(crate) fn load(trip: u64, store: &Store) -> Option<Self> {
        serde_json::from_slice(&fs::read(path(store, trip, "json")).ok()?).ok()
    }
}

fn path(store: &Store, trip: u64, extension: &str) -> PathBuf {
    store.folder.join(format!("dead-ends/{}.{extension}", id(trip)))
}

/// As much of a fingerprint as people read.
pub fn short(fingerprint: &str) -> &str {
    fingerprint.get(..12).unwrap_or(fingerprint)
}
