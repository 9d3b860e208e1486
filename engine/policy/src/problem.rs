//! What can be wrong with a policy, and where.

use std::ops::Range;

use crate::vocabulary::words;

const MAX_KEY_BYTES: usize = 512;

words! {
    /// The stable name of a kind of problem. Those that can break a file are declared first.
    Code {
        /// The file cannot be read.
        Unreadable = "unreadable",
        /// The text is not valid TOML or YAML.
        Syntax = "syntax",
        /// The file is past a limit on size or nesting.
        TooLarge = "too-large",
        /// A TOML and a YAML file stand side by side.
        TwoFormats = "two-formats",
        /// The file needs a newer `tg`.
        Version = "version",
        /// A key that the language does not have.
        UnknownKey = "unknown-key",
        /// A key that is needed is missing.
        MissingKey = "missing-key",
        /// A value of the wrong type.
        WrongType = "wrong-type",
        /// A value that the key does not allow.
        BadValue = "bad-value",
        /// A fact that does not exist.
        UnknownFact = "unknown-fact",
        /// A rule that is not defined.
        UnknownRule = "unknown-rule",
        /// A pack that is not defined.
        UnknownPack = "unknown-pack",
        /// A list or a limit that is not defined.
        UnknownName = "unknown-name",
        /// A placeholder that is neither a fact nor a limit.
        UnknownPlaceholder = "unknown-placeholder",
        /// A regular expression that is invalid or too large.
        BadRegex = "bad-regex",
        /// A glob that is invalid.
        BadGlob = "bad-glob",
        /// Something named in `extends` cannot be loaded.
        BadExtends = "bad-extends",
        /// A refusal that gives no reason.
        NoReason = "no-reason",
        /// An older tool's file that is skipped, or a value in it that is.
        OlderSetting = "older-setting",
        /// A refusal that does not say what to do instead.
        NoInstead = "no-instead",
        /// A test that no action of the rule can pass.
        NeverMatches = "never-matches",
        /// A value that the schema does not allow.
        Schema = "schema",
        /// An example that cannot be made into a call.
        BadExample = "bad-example",
        /// A rule does not match an example that it should.
        Miss = "miss",
        /// A rule matches an example that it should let pass.
        FalseAlarm = "false-alarm",
        /// A command that a refusal suggests is itself refused.
        RefusedAdvice = "refused-advice",
        /// Another rule refuses what an approval is meant to let through.
        BeatenApproval = "beaten-approval",
        /// An exception whose last day has passed.
        Expired = "expired",
        /// A rule, an exception or a list's entry that repeats another.
        Duplicate = "duplicate",
        /// A list, a limit or an exception that changes nothing.
        Unused = "unused",
        /// A setting that a lock overrides.
        Locked = "locked",
        /// A policy file that git ignores.
        GitIgnored = "git-ignored",
    }
}

impl Code {
    /// Whether the file can no longer be taken at its word, so that it may only tighten. The codes
    /// that only lint gives never break one.
    pub fn breaks_file(self) -> bool {
        use Code::*;
        self < NoReason && !matches!(self, UnknownRule | UnknownPack | UnknownPlaceholder)
    }
}

/// Where a setting is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The layer's index in its [`Stack`](crate::Stack).
    pub layer: usize,
    /// The keys and array indexes that lead to it, joined by dots.
    pub key: String,
}

impl Origin {
    /// The top of a layer.
    pub fn top(layer: usize) -> Self {
        Self { layer, key: String::new() }
    }

    /// The entry `key` of the table or array here.
    #[must_use]
    pub fn child(&self, key: impl std::fmt::Display) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        let mut key = format!("{}{dot}{key}", self.key);
        // Everything below a key has a copy of it.
        key.truncate(key.floor_char_boundary(MAX_KEY_BYTES));
        Self { layer: self.layer, key }
    }

    /// A problem with the value here.
    pub fn problem(
        &self,
        code: Code,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Problem {
        let (message, help) = (message.into(), help.into());
        Problem { code, origin: self.clone(), mark: Mark::Value, message, help }
    }
}

/// One thing wrong with a policy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// Its kind.
    pub code: Code,
    /// The setting at fault.
    pub origin: Origin,
    /// The text to point at.
    pub mark: Mark,
    /// What is wrong, in one line.
    pub message: String,
    /// How to fix it.
    pub help: String,
}

/// The text that a problem points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// The setting's key.
    Key,
    /// The setting's value.
    Value,
    /// These bytes of the layer's text.
    Bytes(Range<usize>),
}

impl Problem {
    /// The same problem, pointing at `mark`.
    #[must_use]
    pub fn at(self, mark: Mark) -> Self {
        Self { mark, ..self }
    }
}

/// The name among `known` that `written` is most likely a slip for.
pub fn nearest<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    const LIKENESS: f64 = 0.8;
    const LONGEST_NAME: usize = 200;
    if written.len() > LONGEST_NAME {
        return None;
    }
    let written = written.to_lowercase();
    let scored = known.into_iter().map(|name| {
        let longest = written.len().max(name.len()).max(1);
        let edits = 1.0 - strsim::osa_distance(&written, name) as f64 / longest as f64;
        (edits, strsim::jaro_winkler(&written, name), name)
    });
    let close = scored.filter(|(edits, likeness, _)| *edits >= 0.5 || *likeness >= LIKENESS);
    close.max_by(|a, b| (a.0 + a.1).total_cmp(&(b.0 + b.1))).map(|(_, _, name)| name)
}

/// How many of a policy's own names to search for a slip, after `reported` problems. Searching
/// thousands of names for each of thousands of slips would take minutes.
pub fn reach(reported: usize) -> usize {
    const THOROUGH_FOR: usize = 20;
    if reported < THOROUGH_FOR { usize::MAX } else { (50_000 / reported).min(500) }
}

/// Help that offers the nearest name, or else says `otherwise`.
pub fn suggest<'k>(
    written: &str,
    known: impl IntoIterator<Item = &'k str>,
    otherwise: &str,
) -> String {
    nearest(written, known)
        .map_or_else(|| otherwise.to_owned(), |name| format!("did you mean `{name}`?"))
}

/// Help for a word that must be one of a few.
pub(crate) fn suggest_word(written: &str, known: &[&str]) -> String {
    suggest(written, known.iter().copied(), &format!("use one of `{}`", known.join("`, `")))
}
