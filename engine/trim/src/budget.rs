//! How many tokens a distilled log gets.

use serde::Deserialize;
use tg_policy::{Count, Policy};

/// How much a distilled log may cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Budget {
    /// Tokens for one failure that is seen for the first time.
    distill_token_budget: Count,
    distill_tokens_per_failure: Count,
    /// How many further failures add tokens and get a line.
    pub(crate) distill_max_failures: Count,
    distill_percent_per_repeat: Count,
    /// The most that all this may come to, unless the first is more.
    distill_max_budget: Count,
    /// Source lines on each side of the failing one.
    context_lines: Count,
    context_lines_per_repeat: Count,
    #[serde(skip)]
    repeats: u64,
}

impl Budget {
    /// The budget that the limits of `policy` give.
    pub fn of(policy: &Policy) -> Self {
        policy.settings_despite_mistakes().unwrap_or_default()
    }

    /// This budget, fixed at `tokens` however many failures there are.
    #[must_use]
    pub fn exactly(self, tokens: u64) -> Self {
        let tokens = Count(tokens as usize);
        Self { distill_token_budget: tokens, distill_max_budget: tokens, ..self }
    }

    /// This budget for a failure that was seen `repeats` times before.
    #[must_use]
    pub fn repeated(self, repeats: u64) -> Self {
        Self { repeats, ..self }
    }

    /// The tokens for a log of `count` failures.
    pub fn tokens_for(&self, count: u64) -> u64 {
        let first = self.distill_token_budget.0 as u64;
        let further = count.saturating_sub(1).min(self.distill_max_failures.0 as u64);
        let once = grown(first, further, self.distill_tokens_per_failure);
        let percent = grown(100, self.repeats, self.distill_percent_per_repeat);
        (once.saturating_mul(percent) / 100).min(first.max(self.distill_max_budget.0 as u64))
    }

    pub(crate) fn context(&self) -> u64 {
        grown(self.context_lines.0 as u64, self.repeats, self.context_lines_per_repeat)
    }
}

fn grown(start: u64, times: u64, each: Count) -> u64 {
    start.saturating_add(times.saturating_mul(each.0 as u64))
}
