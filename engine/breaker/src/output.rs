//! What a command's output is evidence of.

use std::cell::OnceCell;
use std::path::Path;

use tg_policy::Policy;
use tg_trim::{Analysis, Profiles, RunStatus};
use xxhash_rust::xxh3::xxh3_64;

use crate::settings::{OutputLists, Regexes};

/// Only this much of the end of an output is compared or searched.
const MAX_BYTES: usize = 64 << 10;

/// The output of a command, as a harness reported it.
pub struct Output<'o> {
    /// What the distiller makes of it.
    pub analysis: Analysis,
    end: &'o str,
    root: &'o Path,
    policy: &'o Policy,
    lists: OnceCell<OutputLists>,
}

impl<'o> Output<'o> {
    /// Reads `text`, which a command printed in the project at `root`.
    pub fn read(text: &'o str, root: &'o str, policy: &'o Policy) -> Self {
        let analysis = tg_trim::analyse(text.as_bytes(), &Profiles::of(policy), Path::new(root));
        Self::analysed(text, analysis.unwrap_or_default(), root, policy)
    }

    /// The same for a text whose `analysis` is at hand.
    pub fn analysed(text: &'o str, analysis: Analysis, root: &'o str, policy: &'o Policy) -> Self {
        let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES));
        let end = text.get(start..).unwrap_or(text);
        Self { analysis, end, root: Path::new(root), policy, lists: OnceCell::new() }
    }

    fn analyse(&self, text: &str) -> Analysis {
        let profiles = Profiles::of(self.policy);
        tg_trim::analyse(text.as_bytes(), &profiles, self.root).unwrap_or_default()
    }

    fn lists(&self) -> &OutputLists {
        self.lists.get_or_init(|| self.policy.settings().unwrap_or_default())
    }

    fn shows(&self, patterns: &Regexes) -> bool {
        patterns.build().is_some_and(|regex| regex.is_match(self.end))
    }

    /// Whether it shows that the command gave up. A program that succeeds may log errors on its way.
    pub fn shows_failure(&self) -> bool {
        let ends_in_error = || {
            let last = self.analysis.tail.last();
            last.is_some_and(|line| self.analyse(line).outcome == RunStatus::Failed)
        };
        match self.analysis.outcome {
            RunStatus::Passed => false,
            RunStatus::Failed if self.analysis.recognised || ends_in_error() => true,
            _ => !self.end.is_empty() && self.shows(&self.lists().fatal_lines),
        }
    }

    /// Whether it says that something is not finished yet, and reports no error.
    pub fn is_waiting(&self) -> bool {
        self.analysis.outcome != RunStatus::Failed && self.shows(&self.lists().waiting_lines)
    }

    fn steady(&self) -> String {
        let Some(unsteady) = self.lists().unsteady_text.build() else {
            return self.end.to_owned();
        };
        let (mut steady, mut from) = (String::new(), 0);
        for found in unsteady.find_iter(self.end) {
            steady.extend(self.end.get(from..found.start()));
            from = found.end();
        }
        steady + self.end.get(from..).unwrap_or_default()
    }

    /// The failure's fingerprint. Without an error line it is made of the last lines, among which a
    /// harness may have put an id of its own. An error line that gives no cause tells no two failures
    /// apart, so then all the text counts.
    pub fn fingerprint(&self) -> String {
        match self.analysis.failures.as_slice() {
            [] => self.analyse(&self.steady()).fingerprint,
            _ if has_only_counts(&self.analysis, self.lists()) => {
                format!("{:016x}", self.digest())
            }
            _ => self.analysis.fingerprint.clone(),
        }
    }

    /// The same for two outputs unless one has moved on from the other. In a report of something
    /// that is still going on, even the clock counts.
    pub fn digest(&self) -> u64 {
        if self.analysis.recognised {
            return xxh3_64(self.analysis.fingerprint.as_bytes());
        }
        let text = if self.shows(&self.lists().waiting_lines) {
            self.end.to_owned()
        } else {
            self.steady()
        };
        text.lines().map(|line| xxh3_64(line.as_bytes())).fold(0, u64::wrapping_add)
    }
}

/// Whether `analysis` says no more than that something failed, and how often.
pub fn has_only_counts(analysis: &Analysis, lists: &OutputLists) -> bool {
    !analysis.recognised
        && lists.count_lines.build().is_some_and(|counts| {
            analysis.failures.iter().all(|it| counts.is_match(it.error().trim()))
        })
}
