//! How a run ended, from the lines in which its tools sum it up.
//!
//! One summary of failure fails the whole log. A summary of success excuses what came before it,
//! since tests that pass log errors too, but not another tool's report from before the tests began.

use serde::{Deserialize, Serialize};

use crate::profiles::Profile;

/// How a run ended, going by its output alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It tells of failures or errors.
    Failed,
    /// A tool sums it up as a success.
    Passed,
    /// It says neither.
    #[default]
    Unknown,
}

/// What the summaries so far have said.
#[derive(Default)]
pub(crate) struct Summaries<'a, 'p> {
    /// The line that sums up a failed run, and the last that sums up one that passed.
    pub failed: Vec<u8>,
    pub passed: Vec<u8>,
    /// The most failures that a summary counted.
    pub stated_count: u64,
    pub has_failed_gate: bool,
    pub passed_by: Option<&'a Profile<'p>>,
    /// Whether a runner has started and not summed up.
    pub is_running: bool,
    /// The tools that reported a failure while none was running.
    pub reporters: Vec<&'a Profile<'p>>,
}

impl<'a, 'p> Summaries<'a, 'p> {
    pub fn note_report(&mut self, profile: &'a Profile<'p>) {
        if !self.is_running && !self.reporters.iter().any(|it| std::ptr::eq(*it, profile)) {
            self.reporters.push(profile);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed_gate || !self.failed.is_empty()
    }

    /// Whether the last word so far is a success.
    pub fn have_passed(&self) -> bool {
        !self.has_failed() && !self.is_running && self.passed_by.is_some()
    }

    /// The summary to show. Beside a gate that failed, it is that of the tests that passed.
    pub fn line(&self, outcome: RunStatus) -> &[u8] {
        let is_beside_gate = self.has_failed_gate && self.failed.is_empty();
        if outcome == RunStatus::Passed || is_beside_gate { &self.passed } else { &self.failed }
    }
}
