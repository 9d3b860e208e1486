//! `[logs]` tables to an automaton for each of their keys.

use itertools::Itertools;
use regex_syntax::hir::{Hir, HirKind};

use super::{Compiler, regex};
use crate::compiled::{Key, LogFormat, Ref, Role};
use crate::merge::{Entry, Merged};
use crate::problem::{Code, Origin, Problem, suggest_word};
use crate::written::{ListEdit, Log};

type Field = fn(&Log) -> &Option<ListEdit>;
/// A list's entries, each with the place where it is written.
type Entries<'s> = Vec<(&'s str, Origin)>;

const PATTERNS: [(Role, &str, Field); Role::COUNT] = [
    (Role::Failure, "failure", |log| &log.failure),
    (Role::Fallback, "fallback", |log| &log.fallback),
    (Role::Detail, "detail", |log| &log.detail),
    (Role::End, "end", |log| &log.end),
    (Role::Noise, "noise", |log| &log.noise),
    (Role::Heading, "heading", |log| &log.heading),
    (Role::Output, "output", |log| &log.output),
    (Role::Started, "started", |log| &log.started),
    (Role::Failed, "failed", |log| &log.failed),
    (Role::Passed, "passed", |log| &log.passed),
    (Role::Error, "error", |log| &log.error),
    (Role::Logged, "logged", |log| &log.logged),
    (Role::Difference, "difference", |log| &log.difference),
    (Role::Prefix, "prefix", |log| &log.prefix),
    (Role::Comparison, "comparison", |log| &log.comparison),
    (Role::Foreign, "foreign", |log| &log.foreign),
    (Role::Path, "path", |log| &log.path),
    (Role::Volatile, "volatile", |log| &log.volatile),
    (Role::Stable, "stable", |log| &log.stable),
];
const CAPTURES: [&str; 11] = [
    "function", "test", "name", "message", "expected", "received", "file", "line", "source",
    "root", "count",
];

impl<'s> Compiler<'s> {
    pub(super) fn logs(&mut self, merged: &Merged<'s>) {
        let formats: Vec<_> =
            merged.logs.iter().rev().map(|(name, log)| self.log_format(name, log)).collect();
        self.writer.file(Key::Logs, &formats);
    }

    fn log_format(&mut self, name: &'s str, log: &Entry<'s, Log>) -> LogFormat<'s> {
        let mut texts = |key, field: Field| -> Vec<_> {
            self.entries(log, key, field).into_iter().map(|(text, _)| text).collect()
        };
        let markers = log.value(|log| &log.markers).map(|_| texts("markers", |log| &log.markers));
        let error_words = texts("error_words", |log| &log.error_words);
        let source_dirs = texts("source_dirs", |log| &log.source_dirs);
        let patterns = PATTERNS.into_iter().filter_map(|(role, key, field)| {
            let entries = self.entries(log, key, field);
            let (matcher, sources) = self.log_patterns(&entries)?;
            Some((role, matcher, sources))
        });
        LogFormat {
            name,
            markers,
            error_words,
            source_dirs,
            innermost_last: log.value(|log| &log.innermost_last).is_some_and(|last| *last),
            patterns: patterns.collect(),
        }
    }

    /// What a later layer adds comes first, so that it wins over what it inherits.
    fn entries(&mut self, log: &Entry<'s, Log>, key: &str, field: Field) -> Entries<'s> {
        let placed = |texts: &'s [String], at: Origin| -> Entries<'s> {
            let place = |index| if texts.len() == 1 { at.clone() } else { at.child(index) };
            texts.iter().enumerate().map(|(index, text)| (text.as_str(), place(index))).collect()
        };
        let mut entries = Vec::new();
        for part in &log.0 {
            match field(part.value) {
                Some(ListEdit::Replace(texts)) => entries = placed(texts, part.origin.child(key)),
                Some(ListEdit::Edit(edits)) => {
                    entries.retain(|(text, _)| edits.remove.iter().all(|gone| gone != text));
                    entries.splice(..0, placed(&edits.add, part.origin.child(key).child("add")));
                }
                None => {}
            }
        }
        for (_, at) in entries.extract_if(.., |(text, _)| text.is_empty()) {
            let problem =
                at.problem(Code::BadValue, "empty text matches every line", "take it out");
            self.problems.push(problem);
        }
        entries
    }

    fn log_patterns(&mut self, entries: &Entries<'s>) -> Option<(Ref, Ref)> {
        let (_, first) = entries.first()?;
        let written = entries.iter().map(|(text, _)| *text).join("\0");
        let key = Key::LogPatterns(&written);
        // Checking and building them costs more than the rest of a policy, so ours are copied.
        let ready = self.builtin.and_then(|builtin| {
            let (matcher, sources) = builtin.find::<(Ref, Ref)>(key)?;
            Some((builtin.record(matcher)?, builtin.record(sources)?))
        });
        if let Some((matcher, sources)) = ready {
            return Some((self.writer.raw(matcher), self.writer.raw(sources)));
        }
        let ((sources, choices), problems): ((Vec<_>, Vec<_>), Vec<_>) =
            entries.iter().map(|(text, at)| log_pattern(text, at)).partition_result();
        self.problems.extend(problems);
        let union = Hir::alternation(choices);
        let built = self.build_matcher((&format!("^(?:{union})"), &union), true, first);
        let matcher = built.map_err(|problem| self.problems.push(problem)).ok()?.map_err(|cause| {
            let help = "use fewer patterns, and keep counted repeats small";
            self.problems.push(first.problem(Code::TooLarge, cause.to_string(), help));
        });
        let records = (self.writer.raw(&matcher.ok()?), self.writer.add(&sources));
        if self.builtin.is_none() {
            self.writer.file(key, &records);
        }
        Some(records)
    }
}

/// The pattern's source, and its meaning without its captures.
fn log_pattern(text: &str, at: &Origin) -> Result<(String, Hir), Problem> {
    // Over bytes, `.` also passes what is not UTF-8, and automata are several times smaller.
    let over_bytes = format!("(?-u){text}");
    let (source, hir) = match regex::parse(&over_bytes) {
        Ok(hir) => (over_bytes, hir),
        Err(_) => {
            let source = regex::with_ascii_classes(text);
            let hir = regex::parse(&source).map_err(|cause| bad_regex(text, &cause, at))?;
            (source, hir)
        }
    };
    let mut names = Vec::new();
    let hir = without_captures(hir, &mut names);
    if let Some(name) = names.iter().find(|name| !CAPTURES.contains(&name.as_ref())) {
        let message = format!("nothing reads a capture named `{name}`");
        return Err(at.problem(Code::BadRegex, message, suggest_word(name, &CAPTURES)));
    }
    Ok((source, hir))
}

fn bad_regex(text: &str, cause: &regex::RegexError, at: &Origin) -> Problem {
    let help = if ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|look| text.contains(look)) {
        "put the lines that must not match under `noise`"
    } else {
        "escape special characters with a backslash"
    };
    at.problem(Code::BadRegex, format!("invalid regex: {cause}"), help)
}

/// Alternatives may not share a capture's name, so the names are moved to `names`.
fn without_captures(hir: Hir, names: &mut Vec<Box<str>>) -> Hir {
    let mut each =
        |parts: Vec<Hir>| parts.into_iter().map(|it| without_captures(it, names)).collect();
    match hir.into_kind() {
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Capture(capture) => {
            names.extend(capture.name);
            without_captures(*capture.sub, names)
        }
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(without_captures((*repetition.sub).clone(), names)))
        }
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(class) => Hir::class(class),
        HirKind::Look(look) => Hir::look(look),
    }
}
