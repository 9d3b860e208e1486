//! Simulated sessions: what refusing expensive calls saves, under stated assumptions.
//!
//! The caller has each kind of call judged once, since the engine answers alike every time.

use serde::Serialize;

use crate::Weights;

/// One kind of call in a session.
#[derive(Clone, Debug, Serialize)]
pub struct Kind {
    /// Its name.
    pub name: &'static str,
    /// Its share of all calls, from 0 to 1.
    pub share: f64,
    /// The share of those that are expensive.
    pub expensive_share: f64,
    /// The tokens that an expensive one brings in, after the harness's cap.
    pub expensive_tokens: u64,
    /// The tokens of the bounded form.
    pub cheap_tokens: u64,
    /// The tokens of the refusal that an expensive one gets, if it gets one.
    pub refusal_tokens: Option<u64>,
    /// The same of an ordinary one.
    pub ordinary_refusal_tokens: Option<u64>,
}

/// The sessions that are simulated.
#[derive(Clone, Debug, Serialize)]
pub struct Model {
    pub seed: u64,
    pub sessions: u64,
    pub calls: u64,
    /// The kinds of call. Whatever share they leave costs the same with and without a guard.
    pub kinds: Vec<Kind>,
    pub weights: Weights,
}

/// The tokens of an average session, at cache prices.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct SessionTokens {
    /// How often an agent that was corrected makes the same mistake again, from 0 to 1.
    pub repeat_rate: f64,
    /// The refusals.
    pub refusals: f64,
    /// What the refused calls would have cost beyond their bounded forms.
    pub avoided: f64,
    /// What the refusals cost: their text, and one more request each.
    pub refusal_text: f64,
    /// What the expensive calls that passed cost beyond their bounded forms.
    pub let_through: f64,
    /// The first less the other two.
    pub net: f64,
    /// What the bounded forms and their requests cost, which is wasted when a refusal was wrong.
    #[serde(skip)]
    retries: f64,
}

impl Model {
    /// The average session of an agent with this `repeat_rate`. A mistake that it no longer makes
    /// earns nothing.
    pub fn simulate(&self, repeat_rate: f64) -> SessionTokens {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut sum = SessionTokens { repeat_rate, ..SessionTokens::default() };
        let each = 1.0 / self.sessions.max(1) as f64;
        for _ in 0..self.sessions {
            let mut is_corrected = vec![false; self.kinds.len()];
            for _ in 0..self.calls {
                let mut draw = random.f64();
                let drawn = self.kinds.iter().zip(&mut is_corrected).find(|(kind, _)| {
                    draw -= kind.share;
                    draw < 0.0
                });
                let Some((kind, is_corrected)) = drawn else { continue };
                let excess = self
                    .weights
                    .carried(kind.expensive_tokens.saturating_sub(kind.cheap_tokens) as f64);
                let is_expensive = random.f64() < kind.expensive_share
                    && (!*is_corrected || random.f64() < repeat_rate);
                let refusal =
                    if is_expensive { kind.refusal_tokens } else { kind.ordinary_refusal_tokens };
                if let Some(tokens) = refusal {
                    sum.refusals += each;
                    sum.refusal_text += self.weights.refusal(tokens as f64) * each;
                }
                if is_expensive && refusal.is_some() {
                    *is_corrected = true;
                    sum.avoided += excess * each;
                    sum.retries += self.weights.refusal(kind.cheap_tokens as f64) * each;
                } else if is_expensive {
                    sum.let_through += excess * each;
                }
            }
        }
        SessionTokens { net: sum.net_if_wrong(0.0), ..sum }
    }
}

impl SessionTokens {
    /// The net saving if this share of refusals is wrong, so that the agent tries the bounded form
    /// and then needs everything after all.
    pub fn net_if_wrong(&self, share: f64) -> f64 {
        (1.0 - share) * self.avoided - share * self.retries - self.refusal_text - self.let_through
    }

    /// The share of wrong refusals at which nothing is saved, if anything is saved at all.
    pub fn break_even(&self) -> Option<f64> {
        (self.net > 0.0).then(|| self.net / (self.avoided + self.retries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(refusal_tokens: Option<u64>) -> Model {
        let kind = Kind {
            name: "read",
            share: 0.5,
            expensive_share: 0.1,
            expensive_tokens: 11_000,
            cheap_tokens: 1000,
            refusal_tokens,
            ordinary_refusal_tokens: None,
        };
        let weights = Weights { cache_write_price: 1.0, ..Weights::default() };
        Model { seed: 42, sessions: 500, calls: 100, kinds: vec![kind], weights }
    }

    #[test]
    fn an_agent_that_never_learns_is_refused_at_the_expected_rate() {
        let session = model(Some(100)).simulate(1.0);
        assert!((session.refusals - 5.0).abs() < 0.3, "{session:?}");
        assert!((session.net - session.refusals * 9900.0).abs() < 1.0, "{session:?}");
        assert!((session.break_even().unwrap() - 0.9).abs() < 1e-6);
    }

    #[test]
    fn an_agent_that_learns_at_once_is_refused_once() {
        assert!((0.97..=1.001).contains(&model(Some(100)).simulate(0.0).refusals));
    }

    #[test]
    fn calls_that_pass_count_against_the_saving() {
        let session = model(None).simulate(0.0);
        assert!(session.let_through > 45_000.0 && session.net == -session.let_through);
        assert_eq!(session.break_even(), None);
    }
}
