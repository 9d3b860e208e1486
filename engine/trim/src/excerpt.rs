//! A big result to its start, its end, and the errors between them.

use std::path::Path;

use memchr::memchr_iter;

use crate::error_lines::ErrorLines;
use crate::input::chunks;
use crate::scan::Scanner;
use crate::{Profiles, RunStatus};

/// The thousandths of an excerpt that are its head and its tail.
const PLAIN_SHARES: (usize, usize) = (720, 280);
/// A command's errors get the rest.
const SHELL_SHARES: (usize, usize) = (375, 250);
/// How many failures are read in full. Few are shown, and no fingerprint is needed.
const THOROUGHNESS: usize = 200;
const LISTED_FAILURES: usize = 10;
/// Logs are dense, so this keeps distilled failures within their share of the characters.
const CHARACTERS_PER_TOKEN: usize = 4;
/// What the marks of a gap take.
const MARK_CHARACTERS: usize = 150;

/// `text` in about `keep_chars` characters, with the numbers of the lines that are left out.
///
/// Head and tail are kept as they are, so secrets are to be masked first.
pub fn excerpt(
    text: &str,
    keep_chars: usize,
    is_shell_output: bool,
    profiles: &Profiles<'_>,
) -> String {
    if text.chars().nth(keep_chars).is_none() {
        return text.to_owned();
    }
    let room = keep_chars.saturating_sub(MARK_CHARACTERS);
    let shares = if is_shell_output { SHELL_SHARES } else { PLAIN_SHARES };
    let (head, tail) = (room * shares.0 / 1000, room * shares.1 / 1000);
    let mut cut = Cut::new(text, head, tail);
    let errors = is_shell_output.then(|| errors(text, &cut, room - head - tail, profiles));
    let errors = errors.unwrap_or_default();
    if errors.is_empty() {
        let head = room * shares.0 / (shares.0 + shares.1);
        cut = Cut::new(text, head, room - head);
    }
    let parts = [cut.head.strip_suffix('\n').unwrap_or(cut.head), &cut.mark(), &errors, cut.tail];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn line_ends(text: &str) -> u64 {
    memchr_iter(b'\n', text.as_bytes()).count() as u64
}

struct Cut<'t> {
    head: &'t str,
    tail: &'t str,
    /// The first and the last line of which anything is left out.
    lines: (u64, u64),
    bytes: usize,
    splits_a_line: bool,
}

impl<'t> Cut<'t> {
    /// Cuts between lines, unless that would waste over half of a share.
    fn new(text: &'t str, head_chars: usize, tail_chars: usize) -> Self {
        let end = text.char_indices().nth(head_chars).map_or(text.len(), |(at, _)| at);
        let between = text.get(..end).and_then(|head| head.rfind('\n')).filter(|at| *at >= end / 2);
        let (head, rest) = text.split_at(between.map_or(end, |at| at + 1));
        let start =
            rest.char_indices().rev().take(tail_chars).last().map_or(rest.len(), |(at, _)| at);
        let between = rest.get(start..).and_then(|tail| tail.find('\n'));
        let between = between.filter(|at| *at <= (rest.len() - start) / 2);
        let (gap, tail) = rest.split_at(between.map_or(start, |at| start + at + 1));
        let ends_a_line = gap.ends_with('\n');
        let last = line_ends(text) - line_ends(tail) + u64::from(!ends_a_line);
        let splits_a_line = !ends_a_line || !head.ends_with('\n') && !head.is_empty();
        Self { head, tail, lines: (line_ends(head) + 1, last), bytes: gap.len(), splits_a_line }
    }

    fn mark(&self) -> String {
        let (first, last) = self.lines;
        let lines =
            if first == last { format!("line {first}") } else { format!("lines {first}-{last}") };
        if self.splits_a_line {
            let start = self.head.len() + 1;
            format!("[… {} bytes of {lines} omitted, from byte {start} …]", self.bytes)
        } else {
            format!("[… {lines} omitted …]")
        }
    }
}

/// What is said in place of the gap, or nothing if it holds no error.
fn errors(text: &str, cut: &Cut<'_>, room: usize, profiles: &Profiles<'_>) -> String {
    let mut scanner = Scanner::new(profiles, Path::new(""), THOROUGHNESS);
    scanner.error_lines = Some(ErrorLines::new(cut.lines));
    chunks(text.as_bytes()).for_each(|chunk| scanner.feed(chunk));
    scanner.close();
    let error_lines = scanner.error_lines.take().filter(|lines| lines.count > 0);
    let analysis = scanner.conclude();

    let mut said = Vec::new();
    if analysis.recognised && analysis.outcome == RunStatus::Failed {
        let share = if error_lines.is_some() { room / 2 } else { room };
        let body = analysis.body((share / CHARACTERS_PER_TOKEN) as u64, LISTED_FAILURES, None);
        said.extend(["[failures in the whole output]".to_owned(), body]);
    }
    if let Some(error_lines) = error_lines {
        said.push("[error lines among those omitted]".to_owned());
        let used: usize = said.iter().map(|part| part.chars().count() + 1).sum();
        let (lines, left_out) = error_lines.within(room.saturating_sub(used), &scanner.in_use);
        said.extend(lines);
        said.extend((left_out > 0).then(|| format!("[{left_out} more error lines do not fit]")));
    }
    if !said.is_empty() {
        said.push(format!("[… from line {} …]", cut.lines.1 + u64::from(!cut.splits_a_line)));
    }
    said.join("\n")
}
