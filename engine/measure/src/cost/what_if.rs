//! What each request would have cost with other habits.
//!
//! The habits save some of the same tokens. So every combination of them is played through, and each
//! is then credited only with what it adds to those that are advised before it.

use super::Settings;
use super::context::Turn;
use super::prices::{Amount, Rates};
use super::words::Kind;
use crate::context::layout::Lever;

/// A combination is a number, in which the first of these is the lowest bit.
pub const HABITS: [Lever; 3] =
    [Lever::CompactSooner, Lever::CompactBeforePause, Lever::LongerCache];
const COMBINATIONS: usize = 1 << HABITS.len();
const HOUR_SECONDS: f64 = 3600.0;
/// A context is not compacted unless it is this many times what would be left.
const WORTH_COMPACTING: f64 = 1.5;

/// What each combination would have saved.
pub type Saved = [Amount; COMBINATIONS];

/// The tokens that each combination would have dropped from one context by now.
#[derive(Default)]
pub struct WhatIf([f64; COMBINATIONS]);

impl WhatIf {
    /// Plays one request. Nobody can act before a subagent's pause, and its cache is not theirs to set.
    pub fn play(
        &mut self,
        turn: &Turn,
        rates: &Rates,
        is_main: bool,
        settings: &Settings,
        saved: &mut Saved,
    ) {
        let missed = turn.miss.map_or(0.0, |(tokens, _)| tokens);
        let is_pause = is_main && matches!(turn.miss, Some((_, Kind::Pause)));
        let left = turn.fixed + settings.cost_tokens_after_compacting;
        for (combination, (dropped, saved)) in self.0.iter_mut().zip(saved).enumerate() {
            let [sooner, before_pause, longer] = [0, 1, 2].map(|bit| combination >> bit & 1 == 1);
            let hour_extra = rates.hour_extra.filter(|_| longer && is_main);
            let is_rescued = hour_extra.is_some() && is_pause && turn.gap <= HOUR_SECONDS;
            *dropped =
                if turn.is_replaced { 0.0 } else { dropped.min(turn.prompt - turn.fixed).max(0.0) };
            let size = turn.prompt - *dropped;
            let is_over =
                |limit: f64| size > limit.max(WORTH_COMPACTING * left) && !turn.is_replaced;
            let is_ahead = before_pause
                && is_pause
                && !is_rescued
                && is_over(settings.cost_pause_context_tokens);
            let mut written = 0.0;
            if is_ahead || sooner && is_over(settings.cost_compact_tokens) {
                // The summary's own request reads the context, which is cold if this one was.
                let cold = if is_ahead || is_rescued { 0.0 } else { (missed - *dropped).max(0.0) };
                written = settings.cost_tokens_after_compacting;
                *saved = *saved - rates.read * (size - cold) - rates.new * (cold + written);
                *saved = *saved - rates.output * settings.cost_summary_tokens;
                *dropped = turn.prompt - left;
            }
            let dropped_cold = dropped.min(missed);
            *saved += rates.new * dropped_cold;
            *saved += rates.read * (*dropped - dropped_cold);
            if let Some(extra) = hour_extra {
                let rescued = if is_rescued { missed - dropped_cold } else { 0.0 };
                written += turn.uncached - dropped_cold - rescued;
                saved.cost += rescued * (rates.new.cost - rates.read.cost) - written * extra;
            }
        }
    }
}
