//! The `[logs]` tables, compiled.
//!
//! Each key's regular expressions are one automaton, so telling what a line is compiles nothing.
//! Their sources are kept for the few lines whose captures are wanted.

use serde::{Deserialize, Serialize};

use super::automaton::{Matcher, Running};
use super::{Key, Policy, Ref};

/// What the regular expressions of one key of a `[logs]` table recognise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the keys of the written table are documented")]
pub enum Role {
    Failure,
    Fallback,
    Detail,
    End,
    Noise,
    Heading,
    Output,
    Started,
    Failed,
    Passed,
    Error,
    Logged,
    Difference,
    Prefix,
    Comparison,
    Foreign,
    Path,
    Volatile,
    Stable,
}

impl Role {
    /// How many there are.
    pub const COUNT: usize = Self::Stable as usize + 1;
    /// Every one, in the order declared.
    pub const ALL: [Self; Self::COUNT] = [
        Self::Failure,
        Self::Fallback,
        Self::Detail,
        Self::End,
        Self::Noise,
        Self::Heading,
        Self::Output,
        Self::Started,
        Self::Failed,
        Self::Passed,
        Self::Error,
        Self::Logged,
        Self::Difference,
        Self::Prefix,
        Self::Comparison,
        Self::Foreign,
        Self::Path,
        Self::Volatile,
        Self::Stable,
    ];
}

/// One `[logs]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogFormat<'i> {
    /// Its name.
    pub name: &'i str,
    /// The texts that call for it, or `None` if it is always used.
    #[serde(borrow)]
    pub markers: Option<Vec<&'i str>>,
    /// The texts that an error line may hold.
    pub error_words: Vec<&'i str>,
    /// The directories at which a path from elsewhere is cut.
    pub source_dirs: Vec<&'i str>,
    /// Whether its stack traces end with the innermost frame.
    pub innermost_last: bool,
    /// For each key that it has, its matcher and its sources.
    pub(crate) patterns: Vec<(Role, Ref, Ref)>,
}

/// The regular expressions of one key, which match at the start of a text.
pub struct LogPatterns<'p> {
    policy: &'p Policy,
    matcher: Running<'p>,
    sources: Ref,
}

impl<'p> LogPatterns<'p> {
    /// Whether any of them matches.
    pub fn is_match(&self, text: &[u8]) -> bool {
        self.matcher.is_match(text)
    }

    /// The length of the match of the first that does.
    pub fn prefix(&self, text: &[u8]) -> Option<usize> {
        self.matcher.prefix(text)
    }

    /// Each of them, as `regex-automata` takes it with its UTF-8 check off.
    pub fn sources(&self) -> Vec<&'p str> {
        self.policy.get(self.sources).unwrap_or_default()
    }
}

impl Policy {
    /// The `[logs]` tables, latest first.
    pub fn log_formats(&self) -> Vec<LogFormat<'_>> {
        self.find(Key::Logs).unwrap_or_default()
    }

    /// The patterns that `format` has for `role`.
    pub fn log_patterns(&self, format: &LogFormat<'_>, role: Role) -> Option<LogPatterns<'_>> {
        let (_, matcher, sources) = format.patterns.iter().find(|(of, ..)| *of == role)?;
        let matcher = self.get::<Matcher<'_>>(*matcher)?.start()?;
        Some(LogPatterns { policy: self, matcher, sources: *sources })
    }
}
