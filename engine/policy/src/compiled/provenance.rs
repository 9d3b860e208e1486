//! Which version of the policy this is, and whether it is as fresh as its owner wants.

use std::fs;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tg_base::text::{digest, printable};

use crate::layers::{Stack, Tier};

const SECONDS_A_DAY: f64 = 86_400.0;
/// As many digits as tell versions, or commits, apart.
const DIGITS: usize = 12;

/// Where a policy comes from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// A digest of the release of `tg` and of every layer's text. No path is part of it, so it is
    /// the same on all machines that have the same policy.
    pub version: String,
    /// Each git source, with the commit that it is pinned to.
    pub sources: Vec<String>,
    /// The files that a refresh changes, each with its `max_age_days`.
    refreshed: Vec<(String, f64)>,
}

impl Provenance {
    pub(crate) fn of(stack: &Stack) -> Self {
        let layers = stack.expand(stack.tops_where(|top| top.tier != Tier::Builtin));
        let texts = layers.iter().filter_map(|index| Some(&*stack.layers.get(*index)?.text));
        let whole = [env!("CARGO_PKG_VERSION")].into_iter().chain(texts).join("\0");
        let sources = stack.sources.iter().map(|loaded| &loaded.pin);
        let sources = sources.map(|pin| format!("{} at {:.DIGITS$}", pin.source, pin.commit));
        Self {
            version: format!("{:.DIGITS$}", digest(&whole)),
            sources: sources.unique().collect(),
            refreshed: stack.tops.iter().filter_map(|top| refreshed(stack, *top)).collect(),
        }
    }

    /// In words, each policy that has gone without a refresh for longer than it allows.
    pub fn stale(&self) -> Vec<String> {
        let stale = self.refreshed.iter().filter_map(|(file, most)| {
            let age = fs::metadata(file).ok()?.modified().ok()?.elapsed().ok()?;
            let (file, days) = (printable(file), age.as_secs_f64() / SECONDS_A_DAY);
            (days > *most).then(|| {
                format!("{file} was refreshed {days:.1} days ago, and `max_age_days` is {most}")
            })
        });
        stale.collect()
    }
}

/// The strictest age that `top` or anything that it extends asks for, and the file that shows it.
fn refreshed(stack: &Stack, top: usize) -> Option<(String, f64)> {
    let own = stack.expand([top]);
    let ages = own.iter().filter_map(|index| stack.layers.get(*index)?.file.max_age_days);
    let (most, top) = (ages.reduce(f64::min)?, stack.layers.get(top)?);
    let is_fetched = stack.sources.iter().any(|loaded| loaded.lock == top.lock);
    Some((if is_fetched { top.lock.clone() } else { top.name.clone() }, most))
}
