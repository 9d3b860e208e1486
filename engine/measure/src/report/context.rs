//! How one agent's context filled.

use serde::Serialize;
use tg_session::{Happening, Record, State};

use super::savings::amount;

/// More would not show on a chart.
const MAX_POINTS: usize = 200;

/// One agent's context, call by call.
#[derive(Default, Serialize)]
pub struct Context {
    /// Whose it is.
    #[serde(flatten)]
    pub owner: Owner,
    /// The time of its first record, in RFC 3339.
    pub started: String,
    /// How many tokens the model's context holds, if the harness has said.
    pub window: Option<u64>,
    /// Whether the harness gave counts of its own. If not, only what `tg` saw is in the figures.
    pub measured: bool,
    /// The most tokens that it held.
    pub peak: i64,
    /// The calls that returned or were refused.
    pub calls: u64,
    /// The calls after which it was compacted or cleared.
    pub compactions: Vec<u64>,
    /// Its size after some of them.
    pub points: Vec<Point>,
    /// The net saving since the context was last empty.
    #[serde(skip)]
    saved: i64,
}

/// Whose journal it is.
#[derive(Default, Serialize)]
pub struct Owner {
    pub session: String,
    pub agent: Option<String>,
    pub harness: String,
    /// Where the session started.
    pub project: String,
}

/// The size of a context at one time.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Point {
    /// How many calls had returned or been refused.
    pub call: u64,
    /// Its tokens.
    pub tokens: i64,
    /// What they would have been without the guard.
    pub estimated_without_tg: i64,
}

impl Context {
    pub(super) fn empty(&mut self) {
        self.saved = 0;
        // A harness may report one compaction twice: before it, and as a start after it.
        if self.calls > self.compactions.last().copied().unwrap_or(0) {
            self.compactions.push(self.calls);
        }
    }

    /// Adds a record, with the state after it and what it did to the net saving.
    pub(super) fn add(&mut self, record: &Record, state: &State, gain: i64) {
        if self.points.is_empty() {
            let time = i64::try_from(record.time).ok();
            let time = time.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
            self.started = time.map(|time| format!("{time:.0}")).unwrap_or_default();
        }
        self.saved += gain;
        match record.what {
            Happening::Measured { .. } => self.measured = true,
            Happening::Result(_) | Happening::Refused { .. } => self.calls += 1,
            _ => {}
        }
        let tokens = amount(state.tokens(None));
        (self.peak, self.window) = (self.peak.max(tokens), state.window);
        let estimated_without_tg = (tokens + self.saved).max(0);
        let point = Point { call: self.calls, tokens, estimated_without_tg };
        if self.points.last() != Some(&point) {
            self.points.push(point);
        }
    }

    /// Keeps the lowest and the highest point of each stretch, so that peaks and drops survive.
    pub(super) fn thin_out(&mut self) {
        let stretch = self.points.len().div_ceil(MAX_POINTS / 2).max(1);
        let kept = self.points.chunks(stretch).flat_map(|points| {
            let heights = || points.iter().enumerate().map(|(index, point)| (point.tokens, index));
            let mut ends = [heights().min(), heights().max()].map(|end| end.unwrap_or_default().1);
            ends.sort_unstable();
            ends.into_iter().filter_map(|index| points.get(index))
        });
        self.points = kept.chain(self.points.last()).copied().collect();
        self.points.dedup();
    }
}
