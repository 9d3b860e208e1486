//! How many tokens a distilled log gets.

use serde::Deserialize;
use tg_policy::{Count, Policy};

/// How much a distilled log may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Tokens for one failure that is seen for the first time.
    pub tokens: u64,
    /// Tokens added for each further failure.
    pub per_failure: u64,
    /// How many further failures add tokens and get a line.
    pub max_failures: u64,
    /// The percentage added for each repeat.
    pub percent_per_repeat: u64,
    /// The most that all this may come to, unless `tokens` is more.
    pub max_tokens: u64,
    /// Source lines on each side of the failing one.
    pub context_lines: u64,
    /// Source lines added on each side for each repeat.
    pub context_per_repeat: u64,
    /// How often this failure has been seen before.
    pub repeats: u64,
}

/// The limits that a budget is made from. One with a mistake is 0, which only makes a log shorter.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    distill_token_budget: Count,
    distill_tokens_per_failure: Count,
    distill_max_failures: Count,
    distill_percent_per_repeat: Count,
    distill_max_budget: Count,
    context_lines: Count,
    context_lines_per_repeat: Count,
}

impl Budget {
    /// The budget that the limits of `policy` give.
    pub fn of(policy: &Policy) -> Self {
        let limits: Limits = policy.settings().unwrap_or_default();
        Self {
            tokens: limits.distill_token_budget.0 as u64,
            per_failure: limits.distill_tokens_per_failure.0 as u64,
            max_failures: limits.distill_max_failures.0 as u64,
            percent_per_repeat: limits.distill_percent_per_repeat.0 as u64,
            max_tokens: limits.distill_max_budget.0 as u64,
            context_lines: limits.context_lines.0 as u64,
            context_per_repeat: limits.context_lines_per_repeat.0 as u64,
            repeats: 0,
        }
    }

    /// This budget, fixed at `tokens` however many failures there are.
    #[must_use]
    pub fn exactly(self, tokens: u64) -> Self {
        Self { tokens, max_tokens: tokens, ..self }
    }

    /// This budget for a failure that was seen `repeats` times before.
    #[must_use]
    pub fn repeated(self, repeats: u64) -> Self {
        Self { repeats, ..self }
    }

    /// The tokens for a log of `count` failures.
    pub fn tokens_for(&self, count: u64) -> u64 {
        let further = count.saturating_sub(1).min(self.max_failures);
        let once = self.tokens.saturating_add(further.saturating_mul(self.per_failure));
        let percent = self.repeats.saturating_mul(self.percent_per_repeat).saturating_add(100);
        (once.saturating_mul(percent) / 100).min(self.max_tokens.max(self.tokens))
    }

    pub(crate) fn context(&self) -> u64 {
        self.context_lines.saturating_add(self.repeats.saturating_mul(self.context_per_repeat))
    }
}
