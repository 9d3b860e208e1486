//! Sizes as tokens and context windows.

use serde::Serialize;

use super::tally::Amount;

/// How sizes become tokens and windows.
#[derive(Clone, Copy, Serialize)]
pub struct Rates {
    /// The bytes of a token.
    pub chars_per_token: f64,
    /// The tokens of a window.
    pub context_window: u64,
}

/// What some files cost.
#[derive(Clone, Copy, Serialize)]
pub struct Cost {
    pub files: u64,
    pub bytes: u64,
    pub tokens: u64,
    /// The context windows that those fill.
    pub windows: f64,
}

impl Rates {
    /// The estimated tokens in `bytes`.
    pub fn tokens(self, bytes: u64) -> u64 {
        tg_tokens::estimate_size(bytes, Some(self.chars_per_token))
    }

    pub(super) fn cost(self, amount: Amount) -> Cost {
        self.cost_at(amount, self.tokens(amount.as_text()))
    }

    pub(super) fn cost_at(self, Amount { files, bytes, .. }: Amount, tokens: u64) -> Cost {
        let windows = (1000.0 * tokens as f64 / self.context_window as f64).round() / 1000.0;
        Cost { files, bytes, tokens, windows }
    }
}
