//! How much a memory is worth keeping. Age alone is a poor guide, as entries arrive in batches.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Entry, days_since};
use crate::context::Tuning;
use crate::context::wording::Wording;

/// How many entries of a store have each tag.
pub type Frequencies<'e> = BTreeMap<&'e str, usize>;

pub struct Scorer<'p> {
    tuning: Tuning<'p>,
    normative: Wording,
    time_bound: Wording,
    now: Timestamp,
}

impl<'p> Scorer<'p> {
    pub fn new(tuning: Tuning<'p>, now: Timestamp) -> Self {
        let normative = tuning.wording("memory_normative_wording");
        Self { tuning, normative, time_bound: tuning.wording("memory_time_bound_wording"), now }
    }

    /// Whether `entry` stays whatever its score.
    pub(super) fn protects(&self, entry: &Entry) -> bool {
        entry.uses > 0.0 || entry.is_pinned || self.normative.is_in(&entry.content)
    }

    pub(super) fn score(
        &self,
        entry: &Entry,
        frequencies: &Frequencies<'_>,
    ) -> anyhow::Result<f64> {
        let limit = |name: &str| self.tuning.number(name);
        let chars = entry.content.chars().count() as f64;
        let is_updated = entry.created.is_some() && entry.updated > entry.created;
        let is_passing = entry.uses == 0.0 && self.time_bound.is_in(&entry.content);
        let rarity = entry.tags().iter().filter_map(|tag| frequencies.get(tag.as_str()));
        let mut score = limit(&format!("memory_score_type_{}", entry.kind)).unwrap_or_default();
        for (weight, times) in [
            ("memory_score_use", entry.uses),
            ("memory_score_pinned", entry.is_pinned.into()),
            ("memory_score_normative", self.normative.is_in(&entry.content).into()),
            ("memory_score_updated", is_updated.into()),
            ("memory_score_linked", entry.has_links.into()),
            ("memory_score_long", (chars > limit("memory_long_chars")?).into()),
            ("memory_score_tag", rarity.map(|count| (*count as f64).sqrt().recip()).sum()),
            ("memory_penalty_short", -f64::from(chars < limit("memory_short_chars")?)),
            ("memory_penalty_time_bound", -f64::from(is_passing)),
        ] {
            score += limit(weight)? * times;
        }
        if let Some(changed) = entry.updated.max(entry.created) {
            let age =
                days_since(changed, self.now).max(0.0) / limit("memory_fresh_days_per_point")?;
            score += (limit("memory_score_fresh")? - age).max(0.0);
        }
        Ok(score)
    }
}
