//! How much a memory is worth keeping. Age alone is a poor guide, as entries arrive in batches.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use tg_policy::{Policy, SettingsError};

use super::{Entry, days_since};
use crate::context::wording::Wording;

/// The weights that policies/context.toml explains.
#[derive(Deserialize)]
struct Weights {
    memory_score_use: f64,
    memory_score_pinned: f64,
    memory_score_normative: f64,
    memory_score_updated: f64,
    memory_score_linked: f64,
    memory_score_long: f64,
    memory_score_tag: f64,
    memory_score_fresh: f64,
    memory_penalty_short: f64,
    memory_penalty_time_bound: f64,
    memory_long_chars: f64,
    memory_short_chars: f64,
    memory_fresh_days_per_point: f64,
    #[serde(default)]
    memory_normative_wording: Wording,
    #[serde(default)]
    memory_time_bound_wording: Wording,
}

pub struct Scorer<'p> {
    /// It may give a weight to any type of entry, so those are looked up by name.
    policy: &'p Policy,
    weights: Weights,
    now: Timestamp,
}

impl<'p> Scorer<'p> {
    pub fn new(policy: &'p Policy, now: Timestamp) -> Result<Self, SettingsError> {
        Ok(Self { policy, weights: policy.settings()?, now })
    }

    /// Whether `entry` stays whatever its score.
    pub(super) fn protects(&self, entry: &Entry) -> bool {
        entry.uses > 0.0 || entry.is_pinned || self.is_normative(entry)
    }

    fn is_normative(&self, entry: &Entry) -> bool {
        self.weights.memory_normative_wording.is_in(&entry.content)
    }

    /// `frequencies` says how many entries of the store have each tag.
    pub(super) fn score(&self, entry: &Entry, frequencies: &HashMap<&str, usize>) -> f64 {
        let weights = &self.weights;
        let chars = entry.content.chars().count() as f64;
        let is_updated = entry.created.is_some() && entry.updated > entry.created;
        let is_passing =
            entry.uses == 0.0 && weights.memory_time_bound_wording.is_in(&entry.content);
        let rarity = entry.tags().iter().filter_map(|tag| frequencies.get(tag.as_str()));
        let mut score =
            self.policy.limit(&format!("memory_score_type_{}", entry.kind)).unwrap_or_default();
        for (weight, times) in [
            (weights.memory_score_use, entry.uses),
            (weights.memory_score_pinned, entry.is_pinned.into()),
            (weights.memory_score_normative, self.is_normative(entry).into()),
            (weights.memory_score_updated, is_updated.into()),
            (weights.memory_score_linked, entry.has_links.into()),
            (weights.memory_score_long, (chars > weights.memory_long_chars).into()),
            (weights.memory_score_tag, rarity.map(|count| (*count as f64).sqrt().recip()).sum()),
            (weights.memory_penalty_short, -f64::from(chars < weights.memory_short_chars)),
            (weights.memory_penalty_time_bound, -f64::from(is_passing)),
        ] {
            score += weight * times;
        }
        if let Some(changed) = entry.updated.max(entry.created) {
            let age = days_since(changed, self.now).max(0.0) / weights.memory_fresh_days_per_point;
            score += (weights.memory_score_fresh - age).max(0.0);
        }
        score
    }
}
