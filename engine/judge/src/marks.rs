//! What a call does to the marks, and what a mark holds by the time of one of its actions.
//!
//! A [source](crate::FactSource) gives what earlier calls have left. To that comes what this call
//! is sure to have done so far, so that `pnpm test && git push` is judged as the two calls would be.

use std::collections::BTreeSet;

use tg_base::paths;
use tg_base::text::digest;
use tg_policy::compiled::Key;
use tg_policy::compiled::marks::{Mark, Trigger};
use tg_policy::facts::Type;
use tg_policy::{Ended, Fact};

use crate::evaluate::triggers;
use crate::facts::{Subject, Value};
use crate::order::Order;
use crate::resolver::Case;
use crate::tally::{Addition, MarkChange, Recollection, Tally};

/// The most keys, and the most values, that one action gives one mark.
const MAX_VALUES: usize = 64;
/// The key of what is only known when the command runs. No other key is equal to it.
const UNKNOWN: &str = "?";

/// What the actions of `cases` do to the marks, in the order in which it takes effect.
pub fn changes(cases: &[Case<'_>]) -> Vec<(MarkChange, Order)> {
    let (mut all, mut done) = (Vec::new(), BTreeSet::new());
    for case in cases {
        let subject = &case.subject;
        let Some(order) = subject.action.map(|action| action.order) else { continue };
        let triggers = triggers(subject.policy, subject.call).into_iter();
        let met = triggers.filter(|it| case.counts(it) && subject.decide(it).is_some());
        for trigger in met.filter_map(|it| subject.policy.get::<Trigger>(it.about)) {
            for change in subject.changes(&trigger, order) {
                // One action may be judged under several policies that share the mark.
                let value = change.adds.as_ref().map(|added| added.value.clone());
                let gist = (change.mark.id.clone(), change.key.clone(), value, change.ended);
                all.extend(done.insert((order.position, gist)).then_some((change, order)));
            }
        }
    }
    all.sort_by_key(|(change, _)| change.position);
    all
}

impl Subject<'_> {
    fn changes(&self, trigger: &Trigger, order: Order) -> Vec<MarkChange> {
        let keys = match self.keys(&trigger.per) {
            _ if trigger.per.is_empty() => vec![None],
            Some(keys) if !keys.is_empty() || trigger.clears => {
                keys.into_iter().map(Some).collect()
            }
            _ => vec![Some(UNKNOWN.to_owned())],
        };
        let additions = match trigger.clears {
            true => vec![None],
            false => self.additions(trigger).into_iter().map(Some).collect(),
        };
        // At one action a clearing comes first, and what waits for its end comes last.
        let position = trigger.ended.map_or(4 * order.position, |_| 4 * order.last() + 2);
        let change = |key: &Option<String>, adds: &Option<Addition>| MarkChange {
            mark: trigger.mark.clone(),
            project: self.disk.project().to_owned(),
            key: key.clone(),
            adds: adds.clone(),
            ended: trigger.ended,
            decides_call: order.decides_call(),
            position: position + usize::from(adds.is_some()),
        };
        keys.iter().flat_map(|key| additions.iter().map(move |adds| change(key, adds))).collect()
    }

    fn additions(&self, trigger: &Trigger) -> Vec<Addition> {
        let by = format!("{} {}", self.on, self.describe()).trim_end().to_owned();
        let addition = |value: String, amount| Addition { value, amount, by: by.clone() };
        match trigger.counted {
            None => vec![addition(String::new(), 1)],
            Some(fact) if trigger.mark.is_distinct => {
                let values = self.exact(fact).unwrap_or_else(|| vec![UNKNOWN.to_owned()]);
                values.iter().take(MAX_VALUES).map(|value| addition(short(value), 1)).collect()
            }
            Some(fact) => match *self.value(fact, u64::MAX) {
                Value::Number(amount @ 1..) => vec![addition(String::new(), amount)],
                ref texts @ Value::Texts(_) => {
                    let amounts = texts.numbers().filter(|amount| *amount > 0.0).take(MAX_VALUES);
                    let sum = amounts.reduce(|sum, amount| sum + amount);
                    Vec::from_iter(sum.map(|sum| addition(String::new(), sum.ceil() as u64)))
                }
                _ => Vec::new(),
            },
        }
    }

    /// A key for each combination of the values of `per`, unless one of them is not known.
    fn keys(&self, per: &[(Fact, bool)]) -> Option<Vec<String>> {
        let mut keys = vec![String::new()];
        for &(fact, is_path) in per {
            let mut values = self.exact(fact)?;
            // So that `ruff check a.py` can clear what an edit of that file has left.
            if is_path && fact.declaration().kind != Type::Path {
                let resolve =
                    |word: &String| self.disk.resolve(&paths::join(self.cwd(), word), false);
                values = values.iter().map(resolve).collect();
            }
            let longer =
                keys.iter().flat_map(|key| values.iter().map(move |it| format!("{key}{it:?}")));
            keys = longer.take(MAX_VALUES).collect();
        }
        Some(keys.iter().map(|key| short(key)).collect())
    }

    /// The mark `id` as this action finds it, with the time. Of several keys, the fullest counts, and
    /// an action that lacks the facts finds all keys together.
    fn recall(&self, id: &str) -> Option<(Mark, Tally, i64)> {
        let Trigger { mark, per, .. } = self.policy.find(Key::Mark(id))?;
        let keys = if per.is_empty() { Vec::new() } else { self.keys(&per)? };
        let keys = keys.iter().map(|key| Some(key.as_str())).chain(keys.is_empty().then_some(None));
        let here = self.action.map_or(0, |action| action.order.position);
        let changes = self.disk.mark_changes.borrow();
        let tallies = keys.map(|key| {
            let recalled =
                self.sources.iter().find_map(|it| it.recall(&mark, self.disk.project(), key));
            let Recollection { mut tally, now, has_call } = recalled.unwrap_or_default();
            let has_happened = |(change, order): &&(MarkChange, Order)| match change.ended {
                _ if change.mark.id != id => false,
                None if has_call => false,
                None => order.position < here + usize::from(change.adds.is_some()),
                Some(Ended::Any) => order.last() < here,
                Some(Ended::Success) => order.has_succeeded_by(here),
                Some(Ended::Failure) => false,
            };
            changes.iter().filter(has_happened).for_each(|(change, _)| tally.apply(change, now));
            (tally.only(key), now)
        });
        let (tally, now) = tallies.max_by_key(|(tally, _)| tally.count(&mark))?;
        Some((mark, tally, now))
    }

    /// The value of the fact `marks` for `key`, which is an id and maybe the part that is wanted.
    pub(crate) fn mark_fact(&self, key: &str) -> Value<'static> {
        let (id, part) = key.split_once('.').unwrap_or((key, ""));
        let Some((mark, tally, now)) = self.recall(id) else { return Value::Unknown };
        let texts = match part {
            "" => return Value::Number(tally.count(&mark)),
            "wait" => Vec::from_iter(tally.wait(&mark, now).map(time)),
            _ => {
                Vec::from_iter(BTreeSet::from_iter(tally.causes(now).map(|(by, _)| by.to_owned())))
            }
        };
        Value::Texts(texts.into_iter().map(|text| vec![text.into()]).collect())
    }

    /// What left the mark `id`, and how long ago.
    pub(crate) fn mark_causes(&self, id: &str) -> Vec<String> {
        let Some((_, tally, now)) = self.recall(id) else { return Vec::new() };
        let cause = |(by, seconds)| match seconds {
            ..1 => format!("{by}, just now"),
            _ => format!("{by}, {} ago", time(seconds)),
        };
        tally.causes(now).map(cause).collect()
    }
}

fn short(text: &str) -> String {
    digest(text).chars().take(12).collect()
}

/// Rounded up, so that whoever waits that long has waited enough.
fn time(seconds: i64) -> String {
    let seconds = seconds.max(1).unsigned_abs();
    match seconds {
        1 => "1 second".to_owned(),
        ..120 => format!("{seconds} seconds"),
        120..7200 => format!("{} minutes", seconds.div_ceil(60)),
        _ => format!("{} hours", seconds.div_ceil(3600)),
    }
}
