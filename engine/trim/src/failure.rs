//! One failing test or one error, and how the lines of a log add up to it.

use serde::{Deserialize, Serialize};
use tg_policy::compiled::Role;

use crate::difference;
use crate::input::{clipped, clipped_around, shown};
use crate::places::Places;
use crate::profiles::{Captured, InUse, Profiles};

const MAX_FRAMES: usize = 8;
/// How many details count towards a fingerprint, and how many of them are kept.
const MAX_DETAILS: usize = 2000;
const KEPT_DETAILS: usize = 12;
const KEPT_CHARACTERS: usize = 400;

/// A failing test, or an error of a compiler or a linter. What the log does not say is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// Its position among the log's failures, from 1.
    pub number: u64,
    /// The test's name.
    pub test: String,
    /// The error's name or code.
    pub name: String,
    /// The first line of the error's message.
    pub message: String,
    /// What the test wanted.
    pub expected: String,
    /// What it got.
    pub received: String,
    /// More of the message, such as a diff.
    pub details: Vec<String>,
    /// How many of the first details are lines that differ.
    pub differences: usize,
    /// The places in the project, innermost first.
    pub frames: Vec<Frame>,
    /// The project's functions that it went through.
    pub functions: Vec<String>,
    /// The failing line of source, if the log quotes it.
    pub source: String,
    /// The first and the last of its lines in the log, from 1.
    pub lines: (u64, u64),
    /// For a bare error line, how many characters it takes to reach the end of its error words.
    pub focus: usize,
}

/// A place in the project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The file, from the project's root as far as that can be told.
    pub file: String,
    /// The line, from 1.
    pub line: Option<u64>,
}

impl std::fmt::Display for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn joined(name: &str, message: &str) -> String {
    let separator = if name.is_empty() || message.is_empty() { "" } else { ": " };
    format!("{name}{separator}{message}")
}

impl Failure {
    /// The error's name and message, as one line.
    pub fn error(&self) -> String {
        joined(&self.name, &self.message)
    }

    /// The same within `limit` characters, which keep the words that show it to be an error.
    pub fn error_within(&self, limit: usize) -> String {
        clipped_around(&self.error(), self.focus, limit)
    }

    /// Takes in what one line says. The first word on anything stands, and later ones are details.
    pub(crate) fn absorb(&mut self, captured: &Captured<'_>, innermost_last: bool) {
        let (name, message) = (shown(captured.name), shown(captured.message));
        let names_it = self.name.is_empty() && !name.is_empty();
        // A name on a line of its own has its message below. Beside a place, it had it above.
        if names_it && (!message.is_empty() || captured.file.is_empty()) && !self.message.is_empty()
        {
            let earlier = std::mem::take(&mut self.message);
            self.add_detail(earlier);
        }
        if self.message.is_empty() && (names_it || name.is_empty()) {
            self.message = message;
        } else if !message.is_empty() {
            self.add_detail(joined(&name, &message));
        }
        if names_it {
            self.name = name;
        }
        let test = shown(captured.test);
        if self.test.is_empty() {
            self.test = test;
        } else if self.message.is_empty()
            && self.test.len() < KEPT_CHARACTERS
            && !self.test.contains(&test)
        {
            self.test = format!("{} > {test}", self.test);
        }
        // A numbered quotation has the failing line among others.
        let failing = self.frames.first().and_then(|frame| frame.line);
        let is_failing = captured.line.is_empty() || number(captured.line) == failing;
        if is_failing && !captured.source.is_empty() && (innermost_last || self.source.is_empty()) {
            self.source = shown(captured.source);
        }
        let values =
            [(&mut self.expected, captured.expected), (&mut self.received, captured.received)];
        let mut further = Vec::new();
        for (field, value) in values.into_iter().filter(|(_, value)| !value.is_empty()) {
            if field.is_empty() { *field = shown(value) } else { further.push(shown(value)) }
        }
        further.into_iter().for_each(|value| self.add_detail(value));
    }

    fn add_detail(&mut self, detail: String) {
        if self.details.len() < MAX_DETAILS && self.details.last() != Some(&detail) {
            self.details.push(detail);
        }
    }

    /// Takes in the place that one line names, if it is the project's.
    pub(crate) fn locate(
        &mut self,
        captured: &Captured<'_>,
        innermost_last: bool,
        places: &Places,
        in_use: &InUse<'_, '_>,
    ) {
        let line = number(captured.line);
        let file = (!captured.file.is_empty()).then(|| places.own(captured.file, in_use));
        if !captured.function.is_empty() && file != Some(None) && self.functions.len() < MAX_FRAMES
        {
            self.functions.push(clipped(&shown(captured.function), KEPT_CHARACTERS));
        }
        if file == Some(None) && innermost_last {
            // What was just quoted is a dependency's.
            self.source.clear();
        } else if file.is_none() && captured.source.is_empty() {
            // A linter names the file in a heading, and only the line with each error.
            if let Some(frame) = self.frames.first_mut().filter(|frame| frame.line.is_none()) {
                frame.line = line;
            }
        } else if let Some(file) = file.flatten() {
            let frame = Frame { file, line };
            if line.is_some() {
                self.frames.retain(|known| known.line.is_some() || known.file != frame.file);
            }
            if !self.frames.contains(&frame) {
                let exact = self.frames.iter().take_while(|known| known.line.is_some()).count();
                self.frames.insert(if innermost_last { 0 } else { exact }, frame);
                self.frames.truncate(MAX_FRAMES);
            }
        }
    }

    /// Whether it has an error, values or a diff.
    pub(crate) fn has_cause(&self) -> bool {
        !self.error().is_empty() || !self.expected.is_empty() || self.differences > 0
    }

    /// Whether the log gives only its name, as of a test whose subtest failed or whose output is listed.
    pub(crate) fn says_nothing(&self) -> bool {
        !self.has_cause() && self.frames.is_empty()
    }

    /// Makes it fit to be stored and shown. Half a secret is not recognised, so masking is first.
    pub(crate) fn finish(
        &mut self,
        profiles: &Profiles<'_>,
        in_use: &InUse<'_, '_>,
        is_error_line: bool,
    ) {
        let focus = |text: &str| if is_error_line { in_use.focus(text) } else { 0 };
        let whole = self.texts().map(|text| text.as_str()).collect::<Vec<_>>().join("\n");
        for (text, masked) in self.texts().zip(profiles.mask(&whole).split('\n')) {
            masked.clone_into(text);
        }
        self.details.retain(|detail| !detail.is_empty());
        // Some runners give a diff and no message.
        if self.name.is_empty()
            && !self.test.is_empty()
            && difference::mark(&self.message, in_use).is_some()
        {
            self.details.insert(0, std::mem::take(&mut self.message));
        }
        self.differences = difference::bring_forward(&mut self.details, in_use);
        self.details.truncate(KEPT_DETAILS);
        self.compare(in_use);
        difference::cut_common_start((&mut self.expected, 0), (&mut self.received, 0));
        for text in self.texts() {
            *text = clipped_around(text, focus(text), KEPT_CHARACTERS);
        }
        self.focus = focus(&self.error());
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { test, name, message, expected, received, source, details, .. } = self;
        let files = self.frames.iter_mut().map(|frame| &mut frame.file);
        let texts = [test, name, source, expected, received, message].into_iter().chain(details);
        texts.chain(files).chain(&mut self.functions)
    }

    /// Takes the values from the message, if no line of their own gave them.
    fn compare(&mut self, in_use: &InUse<'_, '_>) {
        let message = self.message.as_bytes();
        if let Some((_, patterns)) = in_use.find(Role::Comparison, message)
            && self.expected.is_empty()
            && self.received.is_empty()
        {
            let captured = patterns.capture(message);
            (self.expected, self.received) = (shown(captured.expected), shown(captured.received));
        }
    }
}
