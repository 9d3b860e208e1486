//! How a run ended, from the lines in which its tools sum it up.
//!
//! One summary of failure fails the whole log. A summary of success excuses what came before it,
//! since tests that pass log errors too, but not another tool's report from before the tests began.

use tg_policy::compiled::Role;

use crate::RunStatus;
use crate::failure::number;
use crate::profiles::{Found, Profile};
use crate::scan::{Kind, Scanner, Tallies};

/// What the summaries so far have said.
#[derive(Default)]
pub(crate) struct Summaries<'a, 'p> {
    /// The line that sums up a failed run, and the last that sums up one that passed.
    failed: Vec<u8>,
    passed: Vec<u8>,
    /// The most failures that a summary counted.
    pub stated_count: u64,
    has_failed_gate: bool,
    passed_by: Option<&'a Profile<'p>>,
    /// Whether a runner has started and not summed up.
    is_running: bool,
    /// The tools that reported a failure while none was running.
    reporters: Vec<&'a Profile<'p>>,
}

impl<'a, 'p> Summaries<'a, 'p> {
    pub fn note_report(&mut self, profile: &'a Profile<'p>) {
        if !self.is_running && !self.reporters.iter().any(|it| std::ptr::eq(*it, profile)) {
            self.reporters.push(profile);
        }
    }

    fn has_failed(&self) -> bool {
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

impl<'a, 'p> Scanner<'a, 'p> {
    pub fn outcome(&self) -> RunStatus {
        if self.summaries.has_failed() || self.tallies.iter().any(|(tally, _)| tally.is_used) {
            RunStatus::Failed
        } else if self.summaries.have_passed() {
            RunStatus::Passed
        } else {
            RunStatus::Unknown
        }
    }

    /// The tallies to tell of. A log that passed keeps what was excused, for a caller whose exit
    /// code says otherwise.
    pub fn standing(&self) -> &Tallies<'p> {
        if self.outcome() == RunStatus::Passed { &self.excused } else { &self.tallies }
    }

    /// Whether `line` is a summary, or a runner's first line.
    pub fn take_summary(&mut self, line: &[u8]) -> bool {
        if let Some(found) = self.in_use.find(Role::Failed, line) {
            self.close();
            self.take_failed(found, line);
        } else if let Some((profile, _)) = self.in_use.find(Role::Passed, line) {
            self.close();
            let summaries = &mut self.summaries;
            line.clone_into(&mut summaries.passed);
            (summaries.passed_by, summaries.is_running) = (Some(profile), false);
            // A tool may take back its own report, as of a test that passed when it was tried again.
            summaries.reporters.retain(|it| it.matching(Role::Passed, line).is_none());
            if summaries.reporters.is_empty() {
                self.excuse(Kind::Failure);
            }
        } else {
            // It may be a heading too.
            self.summaries.is_running |= self.in_use.find(Role::Started, line).is_some();
            return false;
        }
        true
    }

    fn take_failed(&mut self, found @ (profile, patterns): Found<'a, 'p>, line: &[u8]) {
        if self.summaries.failed.starts_with(line) {
            return;
        }
        let captured = patterns.capture(line);
        if !captured.message.is_empty() {
            self.excuse(Kind::Fallback);
            self.summaries.has_failed_gate = true;
            return self.begin(Kind::Fallback, found, line);
        }
        // Some tools count what passed first, and what failed on a later line.
        if self.summaries.passed_by.is_some_and(|it| std::ptr::eq(it, profile)) {
            transfer(&mut self.excused, &mut self.tallies, Kind::Failure, false);
        }
        let (summaries, count) = (&mut self.summaries, number(captured.count));
        // A tool's own totals say more than the last word of whatever ran it.
        if count.is_some() || summaries.stated_count == 0 {
            line.clone_into(&mut summaries.failed);
        }
        summaries.stated_count = summaries.stated_count.max(count.unwrap_or(0));
    }

    /// Sets aside what is no surer than `kind`, unless it may be the cause of an earlier failure.
    fn excuse(&mut self, kind: Kind) {
        if !self.summaries.has_failed() {
            transfer(&mut self.tallies, &mut self.excused, kind, true);
        }
    }
}

/// Moves the tallies from `kind` on that hold anything.
fn transfer<'p>(from: &mut Tallies<'p>, to: &mut Tallies<'p>, kind: Kind, replaces: bool) {
    for (from, to) in from.iter_mut().zip(to).skip(kind as usize) {
        if from.0.is_used && (replaces || !to.0.is_used) {
            let emptied = (from.0.emptied(), "");
            *to = std::mem::replace(from, emptied);
        }
    }
}
