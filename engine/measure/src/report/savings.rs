//! Tokens kept out of the context, less what that cost. Where in doubt, a saving is not counted.

use std::collections::BTreeMap;

use serde::Serialize;
use tg_session::{Delivery, Happening, Record, State};

use crate::Weights;

/// No entry is billed more, so that no limit in a policy can overflow a sum.
const MAX_BILLED: f64 = 1e12;

/// Sums of estimates: of tokens that count once, or of what they were billed.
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
    /// The requests that those and refusals caused. Only a bill has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_requests: Option<i64>,
}

/// What one agent's context has gained and been spared since it was last empty.
#[derive(Default)]
pub(super) struct Book {
    entries: Vec<Entry>,
    /// The requests so far.
    requests: u64,
    /// The entry for each thing withheld.
    booked: BTreeMap<Withheld, usize>,
    by_call: BTreeMap<u32, Withheld>,
    /// The call that the user has just let through.
    approved: Option<u32>,
}

struct Entry {
    account: Account,
    rule: Option<String>,
    tokens: i64,
    /// The requests before it.
    after: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Account {
    RefusedRead,
    Trimmed,
    Repeated,
    Refusal,
    Note,
    ReadBack,
    /// Its tokens are those of the context.
    ExtraRequest,
    Delivered,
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

    fn add(&mut self, entry: &Entry, amount: i64) {
        let (sum, gain) = match entry.account {
            Account::RefusedRead => (&mut self.avoided.refused_reads, amount),
            Account::Trimmed => (&mut self.avoided.trimmed_results, amount),
            Account::Repeated => (&mut self.avoided.repeated_reads, amount),
            Account::Refusal => (&mut self.spent.refusals, -amount),
            Account::Note => (&mut self.spent.notes, -amount),
            Account::ReadBack => (&mut self.spent.read_backs, -amount),
            Account::ExtraRequest => (self.spent.extra_requests.get_or_insert(0), -amount),
            Account::Delivered => (&mut self.delivered, 0),
        };
        *sum += amount;
        self.net += gain;
        entry.rule.iter().for_each(|rule| *self.rules.entry(rule.clone()).or_default() += gain);
    }
}

impl Book {
    /// Books `record`, after which the context is `state`. Gives the tokens that it spared that.
    pub fn add(&mut self, record: &Record, state: &State, weights: Weights) -> i64 {
        // Without the harness's count, `tg` does not see what a request starts with.
        let unseen = if state.measured.is_some() { 0 } else { weights.usual_start_tokens as u64 };
        let context = amount(state.tokens(None).saturating_add(unseen));
        let is_request = match &record.what {
            Happening::Measured { .. } => true,
            Happening::Result(_) | Happening::Prompt { .. } => state.measured.is_none(),
            Happening::Refused { tokens, .. } => state.measured.is_none() && *tokens > 0,
            _ => false,
        };
        self.requests += u64::from(is_request);
        match &record.what {
            Happening::Refused { rule, tokens, avoided, files, .. } => {
                let mut gain = -self.book(Account::Refusal, Some(rule), amount(*tokens));
                if *tokens > 0 {
                    self.book(Account::ExtraRequest, Some(rule), context);
                }
                let withheld = match files.as_slice() {
                    [] => Withheld::Call(record.call),
                    files => Withheld::Files(files.to_vec()),
                };
                self.by_call.insert(record.call, withheld.clone());
                if let Some(avoided) = avoided.filter(|_| !self.booked.contains_key(&withheld)) {
                    self.booked.insert(withheld, self.entries.len());
                    gain += self.book(Account::RefusedRead, Some(rule), amount(avoided));
                }
                gain
            }
            Happening::Approved { .. } => {
                self.approved = Some(record.call);
                let withheld = self.by_call.remove(&record.call);
                let entry =
                    withheld.and_then(|what| self.entries.get_mut(self.booked.remove(&what)?));
                entry.map_or(0, |entry| -std::mem::take(&mut entry.tokens))
            }
            Happening::Note { rule, tokens } => {
                -self.book(Account::Note, Some(rule), amount(*tokens))
            }
            Happening::Result(delivery) => {
                let was_approved = self.approved.take_if(|call| *call == record.call).is_some();
                self.deliver(delivery, was_approved, context)
            }
            _ => 0,
        }
    }

    fn deliver(&mut self, delivery: &Delivery, was_approved: bool, context: i64) -> i64 {
        let tokens = self.book(Account::Delivered, None, amount(delivery.tokens));
        // Without `tg` there would have been no second read, so trimming one saves nothing.
        if delivery.read_back && !was_approved {
            self.book(Account::ExtraRequest, None, context);
            return -self.book(Account::ReadBack, None, tokens);
        }
        let is_repeat = delivery.sight.is_some_and(|sight| sight.pointed);
        let account = if is_repeat { Account::Repeated } else { Account::Trimmed };
        let trimmed = delivery.trimmed.as_ref();
        trimmed.map_or(0, |(rule, whole)| self.book(account, Some(rule), amount(*whole) - tokens))
    }

    fn book(&mut self, account: Account, rule: Option<&String>, tokens: i64) -> i64 {
        self.entries.push(Entry { account, rule: rule.cloned(), tokens, after: self.requests });
        tokens
    }

    /// Adds each entry to the tokens that count `once`, and to what all that carried them were `billed`.
    pub fn close(self, once: &mut Savings, billed: &mut Savings, weights: Weights) {
        for entry in &self.entries {
            let price = if entry.account == Account::ExtraRequest {
                once.extra_calls += 1;
                weights.request(1.0)
            } else {
                once.add(entry, entry.tokens);
                weights.token((self.requests - entry.after) as f64)
            };
            billed.add(
                entry,
                (entry.tokens as f64 * price).clamp(-MAX_BILLED, MAX_BILLED).round() as i64,
            );
        }
        billed.extra_calls = once.extra_calls;
    }
}

/// Bounded, so that no figure in a damaged journal can overflow a sum.
pub fn amount(tokens: u64) -> i64 {
    u32::try_from(tokens).unwrap_or(u32::MAX).into()
}
