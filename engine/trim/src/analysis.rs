//! What a log says about its run.

use std::io::{self, Read};
use std::path::Path;

use memchr::memchr_iter;
use serde::{Deserialize, Serialize};
use tg_policy::compiled::Role;

use crate::fingerprint::{Normaliser, fingerprint};
use crate::input::{clipped, first, last_drawn, read_chunks, shown, without_escapes};
use crate::scan::{ENDING_BYTES, Kind, Scanner};
use crate::{Failure, Profiles, RunStatus};

/// How many failures are read in full, which keeps a log of millions quick.
const THOROUGHNESS: usize = 5000;
/// The tokens of a long log are estimated from this much of each chunk after the first.
const SAMPLE_BYTES: usize = 8 << 10;
/// No secret is longer.
const OVERLAP_BYTES: usize = 4 << 10;
/// A log without an error line is known by this many of its last lines.
const TAIL_LINES: usize = 20;
const SHOWN_TAIL_LINES: usize = 5;
const LINE_CHARACTERS: usize = 300;
const NAME_CHARACTERS: usize = 60;

/// A log, reduced to what matters. Secrets are masked and its size is bounded, so it can be stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Analysis {
    /// The version of this format.
    pub version: u32,
    /// How the run seems to have ended.
    pub outcome: RunStatus,
    /// The `[logs]` table that found the first failure, or empty.
    pub profile: String,
    /// How many tests failed or errors there are.
    pub count: u64,
    /// A short name for the first error, such as `TypeError` or `E0308`, or else its first words.
    pub error: String,
    /// SHA-256 in hex, the same for two runs of one failure.
    pub fingerprint: String,
    /// The first failure and the most distinct of the others, in the log's order.
    pub failures: Vec<Failure>,
    /// Whether those are a tool's own reports, rather than lines that look like errors.
    pub recognised: bool,
    /// The line in which the tool sums up the run, or empty.
    pub summary: String,
    /// The log's last lines.
    pub tail: Vec<String>,
    /// How many lines the log has.
    pub lines: u64,
    /// About how many tokens it has.
    pub tokens: u64,
}

/// Reads `log` once, in bounded memory. `root` is the project's absolute directory.
pub fn analyse(log: impl Read, profiles: &Profiles<'_>, root: &Path) -> io::Result<Analysis> {
    let (scanner, tokens) = scan(log, profiles, root, |_| {})?;
    Ok(Analysis { tokens, ..scanner.conclude() })
}

/// The same, giving `copy` the log in pieces that are fit to be kept: decoded, and without
/// terminal escapes or secrets. Every line keeps its number.
pub fn analyse_and_copy(
    log: impl Read,
    profiles: &Profiles<'_>,
    root: &Path,
    mut copy: impl FnMut(&[u8]),
) -> io::Result<Analysis> {
    let mut text = Vec::new();
    let (scanner, tokens) = scan(log, profiles, root, |chunk| {
        // A key may have begun in the last lines of the chunk before, so those are masked again.
        let overlap = if text.ends_with(b"\n") { OVERLAP_BYTES } else { 0 };
        text.drain(..text.len().saturating_sub(overlap));
        let copied_lines = memchr_iter(b'\n', &text).count();
        text.extend_from_slice(&without_escapes(chunk));
        let masked = profiles.mask_lines(&text);
        let start = memchr_iter(b'\n', &masked).take(copied_lines).last().map_or(0, |end| end + 1);
        copy(masked.get(start..).unwrap_or_default());
    })?;
    Ok(Analysis { tokens, ..scanner.conclude() })
}

pub(crate) fn scan<'a, 'p>(
    log: impl Read,
    profiles: &'a Profiles<'p>,
    root: &Path,
    mut visit: impl FnMut(&[u8]),
) -> io::Result<(Scanner<'a, 'p>, u64)> {
    let (mut scanner, mut tokens) = (Scanner::new(profiles, root, THOROUGHNESS), 0);
    read_chunks(log, |chunk| {
        let sample = if tokens == 0 { chunk } else { first(chunk, SAMPLE_BYTES) };
        tokens += tg_tokens::estimate(sample) * chunk.len() as u64 / sample.len().max(1) as u64;
        scanner.feed(chunk);
        visit(chunk);
    })?;
    scanner.close();
    Ok((scanner, tokens))
}

impl Scanner<'_, '_> {
    fn tail(&self) -> Vec<String> {
        let ending = self.profiles.mask_lines(&self.ending);
        let line_end = if ending.contains(&b'\n') { b'\n' } else { b'\r' };
        let mut lines: Vec<_> = ending.trim_ascii_end().split(|byte| *byte == line_end).collect();
        if self.ending.len() == ENDING_BYTES && lines.len() > 1 {
            lines.remove(0);
        }
        let lines = lines.into_iter().rev().map(|line| self.in_use.bare(last_drawn(line)));
        let says_something = |line: &&[u8]| {
            !line.is_empty() && self.in_use.find_general(Role::Noise, line).is_none()
        };
        let mut tail: Vec<_> = lines.filter(says_something).take(TAIL_LINES).map(shown).collect();
        tail.reverse();
        tail
    }

    pub fn conclude(&self) -> Analysis {
        let outcome = self.outcome();
        let normaliser = Normaliser { places: &self.places, in_use: &self.in_use };
        let tidy = |text: &str| clipped(&normaliser.with_short_paths(text), LINE_CHARACTERS);
        let tail = self.tail();
        let mut last: Vec<_> = tail.iter().map(|line| tidy(line)).collect();
        last.dedup();
        let summary = self.summaries.line(outcome);
        let mut analysis = Analysis {
            version: 1,
            outcome,
            summary: tidy(&self.profiles.mask(&shown(summary.trim_ascii()))),
            tail: last.split_off(last.len().saturating_sub(SHOWN_TAIL_LINES)),
            lines: self.line - u64::from(!self.is_mid_line),
            count: self.summaries.stated_count,
            ..Analysis::default()
        };
        let (mut digests, mut count, mut numbered) = (Vec::new(), 0, 0);
        let [.., (error_lines, _)] = self.standing();
        for (tally, _) in self.counted() {
            for (_, failure) in &tally.kept.items {
                let mut failure = Failure { number: failure.number + numbered, ..failure.clone() };
                let texts = [&mut failure.message, &mut failure.test];
                for text in texts.into_iter().chain(&mut failure.details) {
                    *text = normaliser.with_short_paths(text);
                }
                failure.finish(self.profiles, &self.in_use, std::ptr::eq(tally, error_lines));
                analysis.failures.push(failure);
            }
            digests.extend(&tally.digests);
            count += tally.count;
            numbered += tally.spans.len() as u64;
        }
        if count == 0 {
            digests.extend(tail.iter().map(|line| normaliser.digest_of_line(line)));
            digests.sort_unstable();
            digests.dedup();
        }
        analysis.fingerprint = fingerprint(digests, count);
        if outcome != RunStatus::Passed {
            analysis.count = analysis.count.max(count);
        }
        let names = analysis.lead().into_iter().flat_map(|it| [&it.name, &it.message, &it.test]);
        let name = names.chain(analysis.tail.last()).find(|name| !name.is_empty());
        if let Some(name) = name.filter(|_| outcome != RunStatus::Passed) {
            let name = shown(&normaliser.steady(name));
            analysis.error = clipped(name.trim_start_matches(['#', ' ']), NAME_CHARACTERS);
        }
        let mut reports = self.standing().iter().take(Kind::ErrorLine as usize);
        analysis.recognised = reports.any(|(tally, _)| tally.count > 0);
        analysis.profile = self.counted().next().map_or("", |(_, profile)| profile).to_owned();
        analysis
    }
}

impl Analysis {
    /// The first failure that has a cause. Tests that share one are listed before it.
    pub fn lead(&self) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.has_cause()).or(self.failures.first())
    }
}
