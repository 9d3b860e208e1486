//! The limits and lists of the policy that the breaker measures by.

use tg_policy::Policy;

/// A policy, read as the breaker's settings.
#[derive(Clone, Copy)]
pub struct Settings<'p>(pub &'p Policy);

impl Settings<'_> {
    pub fn number(self, name: &str) -> f64 {
        self.0.limit(name).unwrap_or_default()
    }

    pub fn count(self, name: &str) -> usize {
        self.number(name) as usize
    }

    pub fn milliseconds(self, name: &str) -> i64 {
        self.number(name) as i64
    }

    /// One line of `text`, short and without secrets.
    pub fn brief(self, text: &str, characters: usize) -> String {
        let masked = self.0.mask(text.get(..text.floor_char_boundary(1 << 14)).unwrap_or(text));
        let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        tg_policy::text::printable(&tg_policy::text::clipped(&line, characters))
    }
}
