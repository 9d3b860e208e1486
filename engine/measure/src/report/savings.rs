//! Tokens kept out of the context, less what that cost. Where in doubt, a saving is not counted.

use std::collections::BTreeMap;

use serde::Serialize;
use tg_session::{Delivery, Happening, Record};

/// Sums of estimates.
#[derive(Default, Serialize)]
pub struct Savings {
    /// What was avoided less what was spent. It is negative if `tg` cost more than it saved.
    pub net: i64,
    /// What was kept out of the context.
    pub avoided: Avoided,
    /// What the guard put into it.
    pub spent: Spent,
    /// What all results came to, as the model received them.
    pub delivered: i64,
    /// Refusals that the model had to answer, and read-backs.
    pub extra_calls: u64,
    /// Each rule's net. Read-backs belong to no rule.
    pub rules: BTreeMap<String, i64>,
}

/// Tokens that were kept out, by how.
#[derive(Default, Serialize)]
pub struct Avoided {
    /// By refusing a read.
    pub refused_reads: i64,
    /// By trimming a result.
    pub trimmed_results: i64,
    /// By answering a repeated read with a pointer.
    pub repeated_reads: i64,
}

/// Tokens that were put in, by why.
#[derive(Default, Serialize)]
pub struct Spent {
    /// The messages of refusals.
    pub refusals: i64,
    /// Notes to the agent.
    pub notes: i64,
    /// What the agent read of things that were withheld.
    pub read_backs: i64,
}

/// What one agent has been refused since its context was last empty.
#[derive(Default)]
pub(super) struct Refusals {
    /// The saving that is booked for each thing withheld, and to which rule.
    booked: BTreeMap<Withheld, (String, i64)>,
    by_call: BTreeMap<u32, Withheld>,
    /// The call that the user has just let through.
    approved: Option<u32>,
}

/// Files, where they are known, so that trying one by a second route saves nothing more.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Withheld {
    Files(Vec<u32>),
    Call(u32),
}

impl Savings {
    /// The rules that moved the net, furthest first.
    pub fn ranked(&self) -> Vec<(&str, i64)> {
        let mut rules = Vec::from_iter(self.rules.iter().map(|(rule, net)| (rule.as_str(), *net)));
        rules.retain(|(_, net)| *net != 0);
        rules.sort_by_key(|(_, net)| std::cmp::Reverse(net.abs()));
        rules
    }

    pub(super) fn add(&mut self, record: &Record, refusals: &mut Refusals) {
        match &record.what {
            Happening::Refused { rule, tokens, avoided, files, .. } => {
                self.spent.refusals -= self.book(rule, -amount(*tokens));
                self.extra_calls += u64::from(*tokens > 0);
                let withheld = match files.as_slice() {
                    [] => Withheld::Call(record.call),
                    files => Withheld::Files(files.to_vec()),
                };
                refusals.by_call.insert(record.call, withheld.clone());
                if let Some(avoided) = avoided.map(amount)
                    && !refusals.booked.contains_key(&withheld)
                {
                    self.avoided.refused_reads += self.book(rule, avoided);
                    refusals.booked.insert(withheld, (rule.clone(), avoided));
                }
            }
            Happening::Approved { .. } => {
                let withheld = refusals.by_call.remove(&record.call);
                let booked = withheld.and_then(|what| refusals.booked.remove(&what));
                if let Some((rule, booked)) = booked {
                    self.avoided.refused_reads += self.book(&rule, -booked);
                }
                refusals.approved = Some(record.call);
            }
            Happening::Note { rule, tokens } => {
                self.spent.notes -= self.book(rule, -amount(*tokens))
            }
            Happening::Result(delivery) => {
                let was_approved = refusals.approved.take_if(|call| *call == record.call).is_some();
                self.deliver(delivery, was_approved);
            }
            _ => {}
        }
    }

    fn deliver(&mut self, delivery: &Delivery, was_approved: bool) {
        let tokens = amount(delivery.tokens);
        self.delivered += tokens;
        // Without `tg` there would have been no second read, so trimming one saves nothing.
        if delivery.read_back && !was_approved {
            self.extra_calls += 1;
            self.spent.read_backs += tokens;
            self.net -= tokens;
        } else if let Some((rule, whole)) = &delivery.trimmed {
            let gain = self.book(rule, amount(*whole) - tokens);
            if delivery.sight.is_some_and(|sight| sight.pointed) {
                self.avoided.repeated_reads += gain;
            } else {
                self.avoided.trimmed_results += gain;
            }
        }
    }

    /// Adds `gain` to the net and to the rule's, and gives it back for the account that it goes to.
    fn book(&mut self, rule: &str, gain: i64) -> i64 {
        self.net += gain;
        *self.rules.entry(rule.to_owned()).or_default() += gain;
        gain
    }
}

/// Bounded, so that no figure in a damaged journal can overflow a sum.
pub fn amount(tokens: u64) -> i64 {
    u32::try_from(tokens).unwrap_or(u32::MAX).into()
}
