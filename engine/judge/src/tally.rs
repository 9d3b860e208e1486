//! What one mark holds, and how a change moves that.
//!
//! Times are in nanoseconds since 1970. An action's is its call's plus its position, so that the
//! order inside a call holds too.

use serde::{Deserialize, Serialize};
use tg_policy::Ended;
use tg_policy::compiled::marks::{MAX_ENTRIES, Mark};

const SECOND: i64 = 1_000_000_000;
/// For each key, this many of the latest entries say what left them.
const TOLD: usize = 3;

/// What one action does to one mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MarkChange {
    /// The mark.
    pub mark: Mark,
    /// The root of the session's project.
    pub project: String,
    /// A digest of the values that it is kept apart by. Without one, a clearing takes them all.
    pub key: Option<String>,
    /// What is added, or `None` if it clears.
    pub adds: Option<Addition>,
    /// How the call must end first.
    pub ended: Option<Ended>,
    /// Whether the call's status is also the action's.
    pub decides_call: bool,
    /// Where in its call it takes effect.
    pub position: usize,
}

/// What one action adds to a mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    /// A digest of the value, for a mark that counts different ones.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// How much it counts for.
    pub amount: u64,
    /// The action in words, with secrets masked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    time: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(flatten)]
    added: Addition,
}

/// Some of a mark's entries, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally(Vec<Entry>);

/// What earlier calls have left of a mark.
#[derive(Default)]
pub struct Recollection {
    /// The entries. Some may be of other keys than the one asked for.
    pub tally: Tally,
    /// The time of the call that is judged.
    pub now: i64,
    /// Whether the entries hold that call too, because another hook has reported it.
    pub has_call: bool,
}

impl FromIterator<Self> for Tally {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut entries = Vec::from_iter(parts.into_iter().flat_map(|part| part.0));
        entries.sort_by_key(|entry| entry.time);
        Self(entries)
    }
}

impl MarkChange {
    /// When it takes effect, in a call that started at `start`.
    pub fn time(&self, start: i64) -> i64 {
        start.saturating_add(self.position as i64)
    }
}

impl Tally {
    /// Drops what was left by the time it was `cleared`, and what is too old `now`.
    pub fn forget(&mut self, mark: &Mark, cleared: i64, now: i64) {
        let oldest = mark.within.map_or(cleared, |it| cleared.max(now - i64::from(it) * SECOND));
        self.0.retain(|entry| entry.time > oldest);
    }

    /// Makes `change`, of a call that started at `start`. A clearing spares what came after that.
    pub fn apply(&mut self, change: &MarkChange, start: i64) {
        let (time, key) = (change.time(start), &change.key);
        let Some(added) = &change.adds else {
            return self.0.retain(|it| it.time > time || key.is_some() && it.key != *key);
        };
        let mut entry = Entry { time, key: key.clone(), added: added.clone() };
        // Unless each moment counts by itself, one entry holds all, and a long session costs no more.
        let merges = change.mark.is_distinct || change.mark.within.is_none();
        if let Some(earlier) = self.position_of(key, added).filter(|_| merges) {
            let earlier = self.0.remove(earlier);
            entry.time = time.max(earlier.time);
            entry.added.amount = added.amount.saturating_add(earlier.added.amount);
        }
        self.0.insert(self.0.partition_point(|other| other.time <= entry.time), entry);
        let untold = self.0.iter_mut().rev().filter(|entry| entry.key == *key).skip(TOLD);
        untold.for_each(|entry| entry.added.by.clear());
        self.0.drain(..self.0.len().saturating_sub(MAX_ENTRIES));
    }

    /// Takes back what `change` added, since its call came to nothing.
    pub fn take_back(&mut self, change: &MarkChange) -> Option<()> {
        let added = change.adds.as_ref()?;
        let position = self.position_of(&change.key, added)?;
        let amount = &mut self.0.get_mut(position)?.added.amount;
        *amount = amount.saturating_sub(added.amount);
        self.0.retain(|entry| entry.added.amount > 0);
        Some(())
    }

    fn position_of(&self, key: &Option<String>, added: &Addition) -> Option<usize> {
        self.0.iter().rposition(|entry| entry.key == *key && entry.added.value == added.value)
    }

    pub(crate) fn only(mut self, key: Option<&str>) -> Self {
        self.0.retain(|entry| key.is_none() || entry.key.as_deref() == key);
        self
    }

    pub(crate) fn count(&self, mark: &Mark) -> u64 {
        let added = self.0.iter().map(|entry| &entry.added);
        if mark.is_distinct {
            std::collections::BTreeSet::from_iter(added.map(|it| &it.value)).len() as u64
        } else {
            added.map(|it| it.amount).fold(0, u64::saturating_add)
        }
    }

    /// What left it, the latest first, each with the seconds since then.
    pub(crate) fn causes(&self, now: i64) -> impl Iterator<Item = (&str, i64)> {
        let told = self.0.iter().rev().filter(|entry| !entry.added.by.is_empty()).take(TOLD);
        told.map(move |entry| (entry.added.by.as_str(), (now - entry.time) / SECOND))
    }

    /// The seconds until the oldest entry counts no more.
    pub(crate) fn wait(&self, mark: &Mark, now: i64) -> Option<i64> {
        Some(i64::from(mark.within?) - (now - self.0.first()?.time) / SECOND)
    }
}
