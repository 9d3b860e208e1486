//! How one tool's output is read, as it is written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ListEdit;

/// How to read one tool's output. Regular expressions match from the start of a line, and may
/// capture `test`, `name`, `message`, `expected`, `received`, `file`, `line`, `function` and
/// `source`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// Plain texts, one of which a log must hold for this table to be used. Without the key, it
    /// is used on every log.
    pub markers: Option<ListEdit>,
    /// A line that starts a failure.
    pub failure: Option<ListEdit>,
    /// A line that starts a failure which counts only if the log has no `failure`.
    pub fallback: Option<ListEdit>,
    /// A later line of a failure, and what it captures.
    pub detail: Option<ListEdit>,
    /// A line that ends a failure.
    pub end: Option<ListEdit>,
    /// A line that says nothing about a failure.
    pub noise: Option<ListEdit>,
    /// A line whose captures hold for the failures after it. It may also capture `root`, the
    /// directory that the tool ran in.
    pub heading: Option<ListEdit>,
    /// A line that a test prints under its `heading`, before it is known to have failed.
    pub output: Option<ListEdit>,
    /// A runner's first line. What is reported between it and a `passed` line is its tests' output.
    pub started: Option<ListEdit>,
    /// A line that sums up a failed run. It may capture the `count` of failures. If it captures a
    /// `message`, it is a `fallback` failure too, as a coverage threshold's line is.
    pub failed: Option<ListEdit>,
    /// A line that sums up a run that passed.
    pub passed: Option<ListEdit>,
    /// Whether stack traces end with the innermost frame, as Python's do.
    pub innermost_last: Option<bool>,
    /// Plain texts, one of which a line must hold to be tested against `error`.
    pub error_words: Option<ListEdit>,
    /// A line that tells of an error, in a log of any format.
    pub error: Option<ListEdit>,
    /// An error line that a program logs, and which fails no run that is summed up as passed.
    pub logged: Option<ListEdit>,
    /// The mark that starts a line of one side of a diff.
    pub difference: Option<ListEdit>,
    /// What a CI system or a task runner puts before each line.
    pub prefix: Option<ListEdit>,
    /// A message from which `expected` and `received` are captured.
    pub comparison: Option<ListEdit>,
    /// The path of a file that is not the project's own.
    pub foreign: Option<ListEdit>,
    /// An absolute path inside a message, matched from the start of a word.
    pub path: Option<ListEdit>,
    /// Names of directories at which a path from another machine is cut.
    pub source_dirs: Option<ListEdit>,
    /// Text that differs between runs of one failure, matched from the start of a word.
    pub volatile: Option<ListEdit>,
    /// Text that is kept in a fingerprint although it looks `volatile`.
    pub stable: Option<ListEdit>,
}
