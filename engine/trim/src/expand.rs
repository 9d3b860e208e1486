//! More of a saved log: one failure, the lines that match, or a range.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use tg_policy::compiled::Role;
use tg_tokens::estimate;

use crate::Profiles;
use crate::analysis::scan;
use crate::input::{clipped, first, last_drawn, read_chunks, shown, without_escapes};
use crate::profiles::InUse;

const LINE_CHARACTERS: usize = 500;
const LINE_BYTES: usize = 4 * (LINE_CHARACTERS + 1);
/// How much is shown before a match that is far into a line.
const BYTES_BEFORE_MATCH: usize = 100;
const MAX_CONTEXT: u64 = 1000;
/// What the header and the closing note take.
const FRAME_TOKENS: u64 = 40;

/// What to show of a log. `failure` beats `grep`, which beats the range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// A failure's number, from 1.
    pub failure: Option<u64>,
    /// A regular expression, whose case is ignored.
    pub grep: Option<String>,
    /// Lines on each side of a failure or a match.
    pub context: u64,
    /// The first line, from 1.
    pub from: Option<u64>,
    /// The last line.
    pub to: Option<u64>,
    /// The most tokens to show.
    pub max_tokens: u64,
}

impl Default for Query {
    fn default() -> Self {
        Self { failure: None, grep: None, context: 2, from: None, to: None, max_tokens: 2000 }
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message)
}

/// A header and numbered lines of the file `log`, with secrets masked. A bad regular expression,
/// range or failure number is `InvalidInput`.
pub fn expand(log: &Path, query: &Query, profiles: &Profiles<'_>) -> io::Result<String> {
    let context = query.context.min(MAX_CONTEXT);
    let (mut range, mut regex, mut error_line) = (1..=u64::MAX, None, None);
    let subject = if let Some(number) = query.failure {
        let (scanner, _) = scan(File::open(log)?, profiles, Path::new(""), |_| {})?;
        let spans: Vec<_> = scanner.counted().flat_map(|(tally, _)| &tally.spans).collect();
        let span = number.checked_sub(1).and_then(|index| spans.get(index as usize));
        let missing =
            || invalid(format!("there is no failure {number}: the log has {}", spans.len()));
        let (first, last) = span.ok_or_else(missing)?;
        range = first.saturating_sub(context)..=last + context;
        error_line = (!scanner.has_failures()).then_some(*first);
        format!("Failure {number} of {}", spans.len())
    } else if let Some(pattern) = &query.grep {
        regex = Some(compile(pattern)?);
        format!("Lines that match /{}/", clipped(&shown(pattern.as_bytes()), 60))
    } else {
        range = query.from.unwrap_or(1)..=query.to.unwrap_or(u64::MAX);
        if range.is_empty() {
            return Err(invalid(format!("the range ends at {}, before it starts", range.end())));
        }
        query.to.map_or(format!("From line {}", range.start()), |to| {
            format!("Lines {}-{to}", range.start())
        })
    };
    let room = query.max_tokens.saturating_sub(FRAME_TOKENS);
    let mut view = View { range: range.into_inner(), regex, context, room, ..View::default() };
    let focus = |number, line: &[u8]| {
        let words =
            (error_line == Some(number)).then(|| InUse::new(profiles).split(Role::Error, line));
        words.flatten().map_or(0, |(words, _)| words.len())
    };
    let lines = view.read(File::open(log)?, profiles, focus)?;
    let matches = view.regex.map(|_| format!(": {}", view.matches)).unwrap_or_default();
    let mut text = vec![format!("{subject}{matches} (the log has {lines} lines)")];
    text.extend(view.shown);
    text.extend(
        view.stopped_at.map(|line| format!("[stopped at the token limit; go on from line {line}]")),
    );
    Ok(text.join("\n"))
}

fn compile(pattern: &str) -> io::Result<Regex> {
    let syntax = syntax::Config::new().case_insensitive(true).utf8(false);
    Regex::builder().syntax(syntax).build(pattern).map_err(|error| {
        let cause = error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string);
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        invalid(format!("`{}` is not a regular expression: {cause}", shown(pattern.as_bytes())))
    })
}

#[derive(Default)]
struct View {
    /// The first and the last line to show, if there is no `regex`.
    range: (u64, u64),
    regex: Option<Regex>,
    context: u64,
    room: u64,
    before: VecDeque<(u64, Vec<u8>)>,
    /// The last line of the latest match's context.
    until: u64,
    last_shown: u64,
    matches: u64,
    shown: Vec<String>,
    stopped_at: Option<u64>,
}

impl View {
    /// Returns how many lines the log has. `focus` gives the byte that matters most of a line.
    fn read(
        &mut self,
        log: File,
        profiles: &Profiles<'_>,
        focus: impl Fn(u64, &[u8]) -> usize,
    ) -> io::Result<u64> {
        let (mut number, mut last) = (1, 0);
        read_chunks(log, |raw| {
            let chunk = profiles.mask_lines(&without_escapes(raw));
            for line in chunk.split_inclusive(|byte| *byte == b'\n') {
                let drawn = last_drawn(line);
                self.take(number, drawn, focus(number, drawn));
                last = number;
                number += u64::from(line.ends_with(b"\n"));
            }
        })?;
        Ok(last)
    }

    fn take(&mut self, number: u64, line: &[u8], focus: usize) {
        let Some(regex) = &self.regex else {
            if (self.range.0..=self.range.1).contains(&number) {
                self.show(number, line, focus);
            }
            return;
        };
        if let Some(found) = regex.find(line) {
            self.matches += 1;
            while let Some((number, line)) = self.before.pop_front() {
                self.show(number, &line, 0);
            }
            self.show(number, line, found.start());
            self.until = number + self.context;
        } else if number <= self.until {
            self.show(number, line, 0);
        } else {
            self.before.push_back((number, first(line, LINE_BYTES).into()));
            if self.before.len() as u64 > self.context {
                self.before.pop_front();
            }
        }
    }

    /// Shows the part of `line` around the byte `focus`.
    fn show(&mut self, number: u64, line: &[u8], focus: usize) {
        if self.stopped_at.is_some() || number == self.last_shown {
            return;
        }
        let text = if focus < LINE_CHARACTERS - BYTES_BEFORE_MATCH {
            shown(first(line, LINE_BYTES))
        } else {
            let around = line.get(focus - BYTES_BEFORE_MATCH..).unwrap_or_default();
            format!("…{}", shown(first(around, LINE_BYTES)).trim_start_matches('\u{FFFD}'))
        };
        let gap = if self.last_shown > 0 && number > self.last_shown + 1 { "--\n" } else { "" };
        let width = if self.shown.is_empty() {
            self.room.saturating_mul(2).min(LINE_CHARACTERS as u64) as usize
        } else {
            LINE_CHARACTERS
        };
        let text = format!("{gap}{number}: {}", clipped(&text, width));
        let cost = estimate(&text) + 1;
        if cost > self.room && !self.shown.is_empty() {
            self.stopped_at = Some(number);
        } else {
            self.room = self.room.saturating_sub(cost);
            self.last_shown = number;
            self.shown.push(text.trim_end().to_owned());
        }
    }
}
