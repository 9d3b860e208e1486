//! One agent's context, request by request, and which cause each billed token falls to.
//!
//! The provider's counts say how much the context grew. Estimates only divide that growth among the
//! things that came in, so the parts always add up to the bill.

use std::sync::Arc;

use jiff::Timestamp;

use super::Settings;
use super::prices::{Amount, Rates};
use super::words::{Group, Kind};
use crate::transcript::{Model, Request};

/// A context that falls below this share of its size has been replaced, not edited.
const REPLACED_BELOW: f64 = 0.6;
/// An estimate may be this many times too low. Growth beyond that is not in the transcript.
const MAX_STRETCH: f64 = 2.0;

/// A cause's kind, and its number in the ledger.
pub type Cause = (Kind, usize);

#[derive(Default)]
pub struct Context {
    held: Vec<Held>,
    last: Option<Last>,
    has_used_cache: bool,
}

/// The tokens of one cause.
struct Held {
    cause: Cause,
    /// Those that the last request had too.
    old: f64,
    new: f64,
}

struct Last {
    prompt: f64,
    output: f64,
    time: Option<Timestamp>,
    model: Arc<Model>,
}

/// How a request's prompt came about.
pub struct Turn {
    pub prompt: f64,
    /// The tokens that were not read from the cache.
    pub uncached: f64,
    /// The tokens of the fixed start.
    pub fixed: f64,
    /// Whether the conversation so far was dropped.
    pub is_replaced: bool,
    /// The tokens that could have been read from the cache and were not, and why.
    pub miss: Option<(f64, Kind)>,
    /// The seconds since the last request.
    pub gap: f64,
}

impl Held {
    fn is_fixed(&self) -> bool {
        self.cause.0.group() == Group::FixedStart
    }
}

impl Context {
    pub fn is_new(&self) -> bool {
        self.last.is_none()
    }

    /// Notes something that came in, at its estimated size.
    pub fn add(&mut self, cause: Cause, tokens: f64) {
        match self.held.iter_mut().find(|held| held.cause == cause) {
            Some(held) => held.new += tokens,
            None => self.held.push(Held { cause, old: 0.0, new: tokens }),
        }
    }

    fn sum(&self, part: impl Fn(&Held) -> f64) -> f64 {
        self.held.iter().map(part).sum()
    }

    /// The old tokens of the fixed start, and those of the conversation.
    fn old(&self) -> [f64; 2] {
        [true, false]
            .map(|is_fixed| self.sum(|it| if it.is_fixed() == is_fixed { it.old } else { 0.0 }))
    }

    /// Fits what is held to the prompt of `request`. `cause` gives the cause that has no name.
    pub fn advance(
        &mut self,
        request: &Request,
        was_compacted: bool,
        settings: &Settings,
        cause: &mut dyn FnMut(Kind) -> Cause,
    ) -> Turn {
        let (prompt, read) = (request.tokens.prompt() as f64, request.tokens.cache_read as f64);
        let (output, time, model) =
            (request.tokens.output as f64, request.time, Arc::clone(&request.model));
        let last = self.last.replace(Last { prompt, output, time, model });
        let before = last.as_ref().map_or(0.0, |last| last.prompt);
        let is_replaced = last.is_some() && (was_compacted || prompt < REPLACED_BELOW * before);
        let (filler, stretch) = match &last {
            None => (Kind::Harness, 1.0),
            Some(_) if is_replaced => (Kind::Summary, 1.0),
            Some(_) => (Kind::Unseen, MAX_STRETCH),
        };
        // The count of the last reply has its thinking, but may have been logged before its end.
        let said = self.sum(|it| if it.cause.0 == Kind::Said { it.new } else { 0.0 });
        let counted = last.as_ref().filter(|_| !is_replaced).map_or(0.0, |last| last.output);
        self.add(cause(Kind::Said), (counted - said).max(0.0));
        self.held.iter_mut().filter(|it| is_replaced && !it.is_fixed()).for_each(|it| it.old = 0.0);
        let left = self.fit(prompt, said.max(counted), stretch);
        self.add(cause(filler), left);

        let gap =
            last.as_ref().and_then(|last| Some(time?.duration_since(last.time?).as_secs_f64()));
        let reason = match gap.unwrap_or(0.0) {
            _ if last.is_some_and(|last| last.model.name != request.model.name) => {
                Kind::ModelChange
            }
            gap if gap > settings.cost_pause_seconds => Kind::Pause,
            _ if is_replaced || prompt < before => Kind::Rewrite,
            _ if request.miss_reason.is_some() => Kind::StatedMiss,
            _ => Kind::OtherMiss,
        };
        self.has_used_cache |= read > 0.0 || request.tokens.cache_write > 0;
        let missed = self.sum(|it| it.old) - read;
        let is_miss =
            missed > settings.cost_miss_tokens && (self.has_used_cache || reason == Kind::Pause);
        let fixed = self.sum(|it| if it.is_fixed() { it.old + it.new } else { 0.0 });
        Turn {
            prompt,
            uncached: prompt - read,
            fixed,
            is_replaced,
            miss: is_miss.then_some((missed, reason)),
            gap: gap.unwrap_or(0.0),
        }
    }

    /// Scales what is held so that it is at most `prompt`, and gives what is left of that.
    fn fit(&mut self, prompt: f64, said: f64, stretch: f64) -> f64 {
        let ([fixed, rest], new) = (self.old(), self.sum(|it| it.new));
        // In a context that shrank, what is new is kept and the old conversation makes way.
        let grown = prompt - fixed - rest;
        let room = if grown >= 0.0 { grown } else { new.min(prompt - fixed).max(0.0) };
        let (kept_fixed, kept_rest) = (share(prompt, fixed), share(prompt - fixed - room, rest));
        let stretched = if new > said { ((room - said) / (new - said)).min(stretch) } else { 1.0 };
        for held in &mut self.held {
            held.old *= if held.is_fixed() { kept_fixed } else { kept_rest };
            held.new *= match held.cause.0 {
                _ if room < new => room / new,
                Kind::Said => 1.0,
                _ => stretched,
            };
        }
        (prompt - self.sum(|it| it.old + it.new)).max(0.0)
    }

    /// Tells `charge` each cause's tokens in the prompt, and what they were billed outside a miss.
    /// The cache holds a prompt's start, so the fixed start is read first and what is new last.
    pub fn settle(
        &mut self,
        turn: &Turn,
        read: f64,
        rates: &Rates,
        mut charge: impl FnMut(Cause, f64, Amount),
    ) {
        let ([fixed, rest], new) = (self.old(), self.sum(|it| it.new));
        let rate = |cached: f64, is_missed: bool| {
            let mut rate = rates.read * cached;
            rate += rates.new * if is_missed { 0.0 } else { 1.0 - cached };
            rate
        };
        let of_fixed = rate(share(read, fixed), turn.miss.is_some());
        let of_rest = rate(share(read - fixed, rest), turn.miss.is_some());
        let of_new = rate(share(read - fixed - rest, new), false);
        self.held.retain(|held| held.old + held.new > 0.0);
        for held in &mut self.held {
            let mut amount = of_new * held.new;
            amount += if held.is_fixed() { of_fixed } else { of_rest } * held.old;
            (held.old, held.new) = (held.old + held.new, 0.0);
            charge(held.cause, held.old, amount);
        }
    }
}

/// How much of `whole` is covered by `part`, from 0 to 1.
fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 }
}
