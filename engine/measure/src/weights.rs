//! Counts as a bill does, where no transcript gives the real prices.
//!
//! The unit is the price of one input token that is not cached.

use serde::{Deserialize, Serialize};
use tg_policy::Policy;

/// The limits that policies/measure.toml explains.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Weights {
    pub cache_write_price: f64,
    pub cache_read_price: f64,
    pub usual_later_requests: f64,
    pub usual_start_tokens: f64,
    pub usual_context_tokens: f64,
}

impl Weights {
    /// Those of `policy`.
    pub fn of(policy: &Policy) -> Self {
        policy.settings_despite_mistakes().unwrap_or_default()
    }

    /// What a token costs that one request writes to the cache, and so many `later` ones read.
    pub fn token(self, later: f64) -> f64 {
        self.cache_write_price + later * self.cache_read_price
    }

    /// What one more request costs, with a context of `tokens`.
    pub fn request(self, tokens: f64) -> f64 {
        tokens * self.cache_read_price
    }

    /// What `tokens` cost over a usual session.
    pub fn carried(self, tokens: f64) -> f64 {
        tokens * self.token(self.usual_later_requests)
    }

    /// What a refusal whose message has `tokens` costs in a usual session.
    pub fn refusal(self, tokens: f64) -> f64 {
        self.carried(tokens) + self.request(self.usual_context_tokens)
    }
}
