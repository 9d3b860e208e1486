//! What a journal adds up to. Every list is bounded, so a long session costs what a short one does.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::record::{Delivery, Happening, Record};

const MAX_WITHHELD: usize = 32;
const MAX_TOUCHED: usize = 50;
const MAX_OPEN: usize = 16;
/// A count that falls by this much, or by a tenth, may have lost results from anywhere in the context.
const PRUNED_TOKENS: u64 = 20_000;
/// Hooks that are started for one call all run within this time.
const SAME_CALL_MS: u64 = 10_000;
/// A session that has been idle for longer is taken up with nothing remembered.
const IDLE_MS: u64 = 7 * 24 * 60 * 60 * 1000;

/// One agent's context, as far as `tg` can tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// How often the context has been compacted or cleared.
    pub epoch: u32,
    /// The results so far.
    pub calls: u64,
    /// The reads, listings and searches since the last change or prompt.
    pub looks: u64,
    /// The harness's last count of the context.
    pub measured: Option<u64>,
    /// The estimated tokens since that count, or since the context was empty.
    pub estimated: u64,
    /// How many tokens the model's context holds, if the harness has said.
    pub window: Option<u64>,
    /// Whether a rule with `once = "crossing"` has spoken in this epoch.
    pub has_crossed: bool,
    /// The latest files that were read or changed, and whether each was changed. The ledger has all.
    pub touched: Vec<(String, bool)>,
    /// Whether the lines of a result have been remembered in this epoch.
    pub has_sights: bool,
    /// Whether a prompt has come since the last result.
    pub is_prompted: bool,
    time: u64,
    /// The reads whose results have not come, by call.
    expected: Vec<(u32, u64)>,
    /// The refusals that the user may yet override, by call.
    refusals: Vec<(u32, Refusal)>,
    /// Each time that the context lost its end: the results until then, and the tokens that stayed.
    losses: Vec<(u64, u64)>,
    /// Hashes of the files that were refused or cut.
    withheld: Vec<u32>,
    /// The latest records' events, routes and times.
    recent: Vec<(u32, u32, u64)>,
}

/// Where a result ends in the context.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    epoch: u32,
    /// The results that came before it.
    calls: u64,
    tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Refusal {
    rule: String,
    id: Option<String>,
    avoided: Option<u64>,
    asked: bool,
}

impl State {
    /// A short hash, as records hold them.
    pub fn hash(value: impl Hash) -> u32 {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        hasher.finish() as u32
    }

    /// The tokens in the context, with those of reads that are under way other than `call`.
    pub fn tokens(&self, call: Option<u32>) -> u64 {
        let others = self.expected.iter().filter(|(other, _)| Some(*other) != call);
        let counted = self.measured.unwrap_or(0).saturating_add(self.estimated);
        others.fold(counted, |sum, (_, tokens)| sum.saturating_add(*tokens))
    }

    /// Where the next result will end, if it has this many `tokens`.
    pub fn position(&self, tokens: u64) -> Position {
        let before = self.measured.unwrap_or(0).saturating_add(self.estimated);
        Position { epoch: self.epoch, calls: self.calls, tokens: before.saturating_add(tokens) }
    }

    /// Whether the result `at` is still in the context, at most `within` tokens from its end.
    pub fn holds(&self, at: Position, within: u64) -> bool {
        at.epoch == self.epoch
            && at.calls < self.calls
            && self.position(0).tokens.saturating_sub(at.tokens) <= within
            && !self.losses.iter().any(|(calls, kept)| *calls > at.calls && *kept < at.tokens)
    }

    /// Whether a read of the file at `path` was refused or cut.
    pub fn has_withheld(&self, path: &str) -> bool {
        self.withheld.contains(&Self::hash(path))
    }

    /// What to record if `call` has now run in spite of a rule. `by_question` limits it to a rule
    /// whose question the user was put.
    pub fn consent(&self, call: u32, by_question: bool) -> Option<Happening> {
        let (_, refusal) = self.refusals.iter().rfind(|(other, _)| *other == call)?;
        let Refusal { rule, id, avoided, asked } = refusal.clone();
        (asked || !by_question).then_some(Happening::Approved { rule, id, avoided })
    }

    /// Whether another installation has just recorded the same event.
    pub fn is_echo(&self, record: &Record) -> bool {
        let event = event_of(record);
        self.recent.iter().any(|(other, route, time)| {
            *other == event && *route != record.route && time.abs_diff(record.time) < SAME_CALL_MS
        })
    }

    /// Forgets the context if nothing has happened for a week before `now`.
    pub fn expire(&mut self, now: u64) {
        if self.time > 0 && now.saturating_sub(self.time) > IDLE_MS {
            *self = Self { epoch: self.epoch.wrapping_add(1), ..Self::default() };
        }
    }

    /// Adds `record`, and says whether it counted, which an echo does not.
    pub fn add(&mut self, record: &Record) -> bool {
        if self.is_echo(record) {
            return false;
        }
        self.expire(record.time);
        self.time = record.time;
        push(&mut self.recent, (event_of(record), record.route, record.time), MAX_OPEN);
        match &record.what {
            Happening::Started => {
                self.touched.clear();
                self.empty();
            }
            Happening::Compacted => self.empty(),
            Happening::Resumed => self.lose_after(0),
            Happening::Prompt { tokens } => {
                self.take_in(*tokens);
                (self.looks, self.is_prompted) = (0, true);
                self.refusals.iter_mut().for_each(|(_, refusal)| refusal.asked = false);
            }
            Happening::Measured { tokens, window } => self.measure(*tokens, *window),
            Happening::Expected { tokens } => {
                // A harness that reports no results leaves these open, and they did come in.
                let oldest = push(&mut self.expected, (record.call, *tokens), MAX_OPEN);
                self.take_in(oldest.map_or(0, |(_, tokens)| tokens));
            }
            Happening::Result(delivery) => self.deliver(record.call, delivery),
            Happening::Refused { rule, id, asked, tokens, avoided, files, .. } => {
                self.take_in(*tokens);
                let (rule, id) = (rule.clone(), id.clone());
                let refusal = Refusal { rule, id, avoided: *avoided, asked: *asked };
                push(&mut self.refusals, (record.call, refusal), MAX_OPEN);
                files.iter().for_each(|file| _ = push(&mut self.withheld, *file, MAX_WITHHELD));
            }
            Happening::Approved { .. } => self.refusals.retain(|(call, _)| *call != record.call),
            Happening::Note { tokens, .. } => self.take_in(*tokens),
            Happening::Crossed => self.has_crossed = true,
            Happening::Opened { .. } | Happening::Other => {}
        }
        true
    }

    fn take_in(&mut self, tokens: u64) {
        self.estimated = self.estimated.saturating_add(tokens);
    }

    fn empty(&mut self) {
        *self = Self {
            epoch: self.epoch.wrapping_add(1),
            calls: self.calls,
            window: self.window,
            time: self.time,
            touched: std::mem::take(&mut self.touched),
            recent: std::mem::take(&mut self.recent),
            ..Self::default()
        };
    }

    fn lose_after(&mut self, tokens: u64) {
        // A loss that is too old to list is taken for a loss of everything.
        if push(&mut self.losses, (self.calls, tokens), MAX_OPEN).is_some() {
            self.losses.iter_mut().take(1).for_each(|(_, kept)| *kept = 0);
        }
    }

    /// Takes in the harness's own count of the context.
    pub fn measure(&mut self, tokens: u64, window: Option<u64>) {
        self.window = window.or(self.window);
        // The same count again is that of the same turn, whose results it does not hold yet.
        if self.measured == Some(tokens) {
            return;
        }
        // Harnesses also compact, or drop old results, without telling any hook.
        match self.measured {
            Some(before) if tokens < before / 2 => self.empty(),
            Some(before) if tokens < before - (before / 10).min(PRUNED_TOKENS) => {
                self.lose_after(0)
            }
            // The user may have gone back to an earlier prompt.
            Some(before) if tokens < before => self.lose_after(tokens),
            _ => {}
        }
        (self.measured, self.estimated) = (Some(tokens), 0);
        self.expected.clear();
    }

    fn deliver(&mut self, call: u32, delivery: &Delivery) {
        self.expected.retain(|(other, _)| *other != call);
        self.take_in(delivery.tokens);
        self.calls += 1;
        self.looks =
            if delivery.changed.is_empty() { self.looks + u64::from(delivery.looked) } else { 0 };
        let reads = delivery.read.iter().map(|path| (path, false));
        for (path, is_changed) in reads.chain(delivery.changed.iter().map(|path| (path, true))) {
            let earlier = self.touched.iter().position(|(other, _)| other == path);
            let was_changed = earlier.is_some_and(|index| self.touched.remove(index).1);
            push(&mut self.touched, (path.clone(), is_changed || was_changed), MAX_TOUCHED);
        }
        if delivery.trimmed.is_some() && delivery.sight.is_none() {
            for path in &delivery.read {
                push(&mut self.withheld, Self::hash(path), MAX_WITHHELD);
            }
        }
        self.has_sights |= delivery.sight.is_some();
        self.is_prompted = false;
    }
}

fn event_of(record: &Record) -> u32 {
    let rule = match &record.what {
        Happening::Note { rule, .. } => rule.as_str(),
        _ => "",
    };
    State::hash((record.call, std::mem::discriminant(&record.what), rule))
}

/// Adds `item`, and gives the oldest one if that makes more than `most`.
fn push<T>(items: &mut Vec<T>, item: T, most: usize) -> Option<T> {
    items.push(item);
    (items.len() > most).then(|| items.remove(0))
}
