//! The policy's limits and lists, by name.

use anyhow::Context;
use tg_policy::Policy;

use crate::context::wording::Wording;

/// Reads thresholds from a policy. One that has a mistake is an error, never a silent zero.
#[derive(Clone, Copy)]
pub struct Tuning<'p>(pub &'p Policy);

impl Tuning<'_> {
    /// The limit `name`.
    pub fn number(self, name: &str) -> anyhow::Result<f64> {
        self.0
            .limit(name)
            .with_context(|| format!("the limit `{name}` has a mistake: run `tg policy lint`"))
    }

    /// The limit `name`, as a count.
    pub fn count(self, name: &str) -> anyhow::Result<usize> {
        self.number(name).map(|number| number as usize)
    }

    /// The list `name`.
    pub fn list(self, name: &str) -> Vec<String> {
        self.0.list(name).into_iter().map(str::to_owned).collect()
    }

    pub(crate) fn wording(self, name: &str) -> Wording {
        Wording::new(&self.list(name))
    }
}
