//! One pass over a log, which sorts its lines into failures.

use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;

use memchr::memchr2_iter;
use tg_policy::compiled::Role;

use crate::error_lines::ErrorLines;
use crate::failure::{Failure, number};
use crate::fingerprint::Normaliser;
use crate::input::{shown, whole_characters, without_escapes};
use crate::places::{Places, plain};
use crate::profiles::{Captured, Found, InUse, Profile, Profiles};
use crate::summaries::{RunStatus, Summaries};
use crate::tally::Tally;

/// Patterns see this much of a line. The rest is searched for error words only.
const MAX_LINE_BYTES: usize = 4096;
/// What is read around an error word that is further in.
const AROUND_WORD: (usize, usize) = (60, 240);
const MAX_FAILURE_LINES: u64 = 5000;
/// How many lines of tests' output wait for a verdict.
const MAX_OUTPUT_LINES: usize = 1000;
/// How much of the end of a log is kept.
pub(crate) const ENDING_BYTES: usize = 16 << 10;

/// How sure it is that lines tell of a failure. The others count only in a log without a `Failure`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Failure,
    Fallback,
    ErrorLine,
}

struct Open<'a, 'p> {
    kind: Kind,
    profile: &'a Profile<'p>,
    /// `None` if it is only counted.
    failure: Option<Failure>,
    first_line: u64,
}

/// By [`Kind`], each with the profile that found its first failure.
pub(crate) type Tallies<'p> = [(Tally, &'p str); 3];

pub(crate) struct Scanner<'a, 'p> {
    pub profiles: &'a Profiles<'p>,
    pub in_use: InUse<'a, 'p>,
    pub places: Places,
    pub tallies: Tallies<'p>,
    /// The last of each kind that a summary of success set aside.
    pub excused: Tallies<'p>,
    pub summaries: Summaries<'a, 'p>,
    pub ending: Vec<u8>,
    pub error_lines: Option<ErrorLines>,
    /// The number of the line being read.
    pub line: u64,
    /// Whether the last chunk ended inside that line.
    pub is_mid_line: bool,
    open: Option<Open<'a, 'p>>,
    heading: Option<(Found<'a, 'p>, Rc<[u8]>)>,
    /// Lines of output, each after its heading and with its number. They are seldom parsed.
    output: VecDeque<(Rc<[u8]>, Vec<u8>, u64)>,
}

impl<'a, 'p> Scanner<'a, 'p> {
    pub fn new(profiles: &'a Profiles<'p>, root: &Path, thoroughness: usize) -> Self {
        Self {
            profiles,
            in_use: InUse::new(profiles),
            places: Places::new(root),
            tallies: std::array::from_fn(|_| (Tally::new(thoroughness), "")),
            excused: std::array::from_fn(|_| (Tally::new(thoroughness), "")),
            summaries: Summaries::default(),
            ending: Vec::new(),
            error_lines: None,
            line: 1,
            is_mid_line: false,
            open: None,
            heading: None,
            output: VecDeque::new(),
        }
    }

    /// A carriage return ends a line without counting as one, so nothing redrawn is missed.
    pub fn feed(&mut self, raw: &[u8]) {
        let chunk = &*without_escapes(raw);
        self.in_use.notice(chunk);
        let (mut start, mut word) = (0, self.error_word(chunk, 0));
        for end in memchr2_iter(b'\n', b'\r', chunk).chain([chunk.len()]) {
            let seen =
                if self.is_mid_line && start == 0 { 0 } else { end.min(start + MAX_LINE_BYTES) };
            let line =
                self.in_use.bare(chunk.get(start..seen).unwrap_or_default()).trim_ascii_end();
            let had_failures = self.has_failures();
            if !line.is_empty() {
                self.take(line, word < seen);
            }
            if word < seen || had_failures && !self.has_failures() {
                word = self.error_word(chunk, seen);
            }
            while word < end {
                let around =
                    word.saturating_sub(AROUND_WORD.0).max(start)..end.min(word + AROUND_WORD.1);
                let piece = whole_characters(chunk.get(around.clone()).unwrap_or_default());
                if let Some(found) = self.error_line(piece) {
                    self.begin(Kind::ErrorLine, found, piece);
                }
                word = self.error_word(chunk, around.end);
            }
            self.line += u64::from(chunk.get(end) == Some(&b'\n'));
            start = end + 1;
        }
        self.ending.extend(chunk.rchunks(ENDING_BYTES).next().unwrap_or_default());
        self.ending.drain(..self.ending.len().saturating_sub(ENDING_BYTES));
        self.is_mid_line = raw.last().map_or(self.is_mid_line, |last| !b"\r\n".contains(last));
    }

    pub fn has_failures(&self) -> bool {
        self.tallies.first().is_some_and(|(tally, _)| !tally.spans.is_empty())
    }

    /// The tallies that count, surest first.
    pub fn counted(&self) -> impl Iterator<Item = &(Tally, &'p str)> {
        let standing = self.standing();
        let has_reports = standing.first().is_some_and(|(tally, _)| !tally.spans.is_empty());
        let kinds = if has_reports { 1 } else { standing.len() };
        standing.iter().take(kinds).filter(|(tally, _)| !tally.spans.is_empty())
    }

    fn error_word(&self, chunk: &[u8], from: usize) -> usize {
        // Beside a tool's own reports, error lines count only for an excerpt.
        let is_wanted = self.error_lines.is_some() || !self.has_failures();
        let words = self.in_use.error_words.as_ref().filter(|_| is_wanted);
        words.and_then(|words| words.find(chunk, from)).unwrap_or(usize::MAX)
    }

    fn error_line(&mut self, line: &[u8]) -> Option<Found<'a, 'p>> {
        if self.in_use.find_general(Role::Noise, line).is_some() {
            return None;
        }
        let found = self.in_use.find(Role::Error, line)?;
        if let Some(error_lines) = &mut self.error_lines {
            error_lines.add(line, self.line);
        }
        Some(found)
    }

    fn take(&mut self, line: &[u8], has_error_word: bool) {
        let error = has_error_word.then(|| self.error_line(line)).flatten();
        if let Some(found) = self.in_use.find(Role::Failure, line)
            && found.0.matching(Role::Noise, line).is_none()
        {
            self.summaries.note_report(found.0);
            return self.begin(Kind::Failure, found, line);
        }
        let is_sure = self.open.as_ref().is_some_and(|open| open.kind == Kind::Failure);
        if self.take_summary(line) || self.take_heading(line) || is_sure && self.take_detail(line) {
            return;
        }
        if self.has_failures() {
            self.take_output(line);
        } else if let Some(found) = self.in_use.find(Role::Fallback, line) {
            self.begin(Kind::Fallback, found, line);
        } else if self.take_detail(line) || self.take_output(line) {
        } else if let Some(found) = error
            && !(self.summaries.have_passed() && self.in_use.find(Role::Logged, line).is_some())
        {
            self.begin(Kind::ErrorLine, found, line);
        }
    }

    fn take_heading(&mut self, line: &[u8]) -> bool {
        let Some(found) = self.in_use.find(Role::Heading, line) else { return false };
        self.close();
        self.heading = Some((found, line.into()));
        true
    }

    fn take_output(&mut self, line: &[u8]) -> bool {
        let Some(((profile, _), heading)) = &self.heading else { return false };
        if profile.matching(Role::Output, line).is_none() {
            return false;
        }
        if self.output.len() >= MAX_OUTPUT_LINES {
            self.output.pop_front();
        }
        self.output.push_back((Rc::clone(heading), line.into(), self.line));
        true
    }

    /// Whether `line` belongs to the failure that is open.
    fn take_detail(&mut self, line: &[u8]) -> bool {
        let Some(Open { kind, profile, first_line, .. }) = self.open else { return false };
        if let Some(end) = profile.matching(Role::End, line) {
            let is_read = self.open.as_ref().is_some_and(|open| open.failure.is_some());
            let captured = if is_read { end.capture(line) } else { Captured::default() };
            let is_last_word = !captured.name.is_empty() || !captured.test.is_empty();
            if is_last_word {
                self.absorb(&captured, self.line);
            }
            self.close();
            return is_last_word;
        }
        let is_part = self.line - first_line < MAX_FAILURE_LINES
            && (self.read_detail(line, self.line) || kind != Kind::ErrorLine);
        if !is_part {
            self.close();
        }
        is_part
    }

    fn read_detail(&mut self, line: &[u8], number: u64) -> bool {
        let Some(Open { profile, failure: Some(_), .. }) = self.open else { return false };
        if profile.matching(Role::Noise, line).is_some()
            || self.in_use.find_general(Role::Noise, line).is_some()
        {
            return true;
        }
        let detail = profile.matching(Role::Detail, line);
        let captured = detail.map(|patterns| patterns.capture(line));
        captured.inspect(|captured| self.absorb(captured, number)).is_some()
    }

    fn absorb(&mut self, captured: &Captured<'_>, number: u64) {
        if let Some(Open { profile, failure: Some(failure), .. }) = &mut self.open {
            let innermost_last = profile.format.innermost_last;
            failure.absorb(captured, innermost_last);
            failure.locate(captured, innermost_last, &self.places, &self.in_use);
            failure.lines = (failure.lines.0.min(number), failure.lines.1.max(number));
        }
    }

    pub fn begin(&mut self, kind: Kind, (profile, patterns): Found<'a, 'p>, line: &[u8]) {
        let is_outranked = kind != Kind::Failure && self.has_failures();
        let Some((tally, _)) = self.tallies.get_mut(kind as usize) else { return };
        tally.is_used = true;
        let is_read = !is_outranked && tally.admits(line);
        let captured = is_read.then(|| match kind {
            Kind::ErrorLine => {
                let detail = profile.matching(Role::Detail, line).map(|it| it.capture(line));
                let Captured { file, line: number, .. } = detail.unwrap_or_default();
                Captured { message: line.trim_ascii(), file, line: number, ..Captured::default() }
            }
            _ => patterns.capture(line),
        });
        let failure = captured.map(|captured| Failure {
            test: shown(captured.test),
            lines: (self.line, self.line),
            ..Failure::default()
        });
        self.close();
        self.open = Some(Open { kind, profile, failure, first_line: self.line });
        if let Some(captured) = captured {
            self.inherit(profile, captured.test);
            self.absorb(&captured, self.line);
        }
    }

    /// Takes in what was said before the failure's first line.
    fn inherit(&mut self, profile: &Profile<'p>, test: &[u8]) {
        let own = self.heading.clone().filter(|((of, _), _)| std::ptr::eq(*of, profile));
        let Some(((_, patterns), heading)) = own else { return };
        let captured = patterns.capture(&heading);
        if !captured.root.is_empty() {
            self.places.stated_root = plain(captured.root);
        }
        let inherited = if test.is_empty() { captured.test } else { b"" };
        self.absorb(&Captured { test: inherited, ..captured }, self.line);
        let (its, others): (VecDeque<_>, _) = self.output.drain(..).partition(|(heading, ..)| {
            heading.ends_with(test) && patterns.capture(heading).test == test
        });
        self.output = others;
        for (_, line, number) in its {
            self.read_detail(&line, number);
        }
    }

    pub fn close(&mut self) {
        let Some(Open { kind, profile, failure: Some(failure), .. }) = self.open.take() else {
            return;
        };
        let kind = if failure.says_nothing() { Kind::Fallback } else { kind };
        let Some((tally, finder)) = self.tallies.get_mut(kind as usize) else { return };
        if finder.is_empty() {
            *finder = profile.format.name;
        }
        let digest = Normaliser { places: &self.places, in_use: &self.in_use }.digest(&failure);
        tally.add(failure, digest);
    }

    // What the lines that sum a run up do to the tallies.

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
    fn take_summary(&mut self, line: &[u8]) -> bool {
        if let Some(found) = self.in_use.find(Role::Failed, line) {
            self.close();
            self.take_failed(found, line);
        } else if let Some((profile, _)) = self.in_use.find(Role::Passed, line) {
            self.close();
            let summaries = &mut self.summaries;
            line.clone_into(&mut summaries.passed);
            (summaries.passed_by, summaries.is_running) = (Some(profile), false);
            // A tool may take back its own report, as of a test that passed when it was tried again.
            summaries.reporters.retain(|reporter| reporter.matching(Role::Passed, line).is_none());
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
        if self.summaries.passed_by.is_some_and(|passer| std::ptr::eq(passer, profile)) {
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
