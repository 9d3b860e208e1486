//! Diagnostics for people, for programs, and for code hosts.

pub mod sarif;

mod github;
mod text;

use serde_json::{Value, json};

pub use self::github::github;
pub use self::sarif::sarif;
pub use self::text::text;
use crate::lint::{Diagnostic, Severity};

/// How many of `diagnostics` are errors, and how many warnings.
pub fn tally(diagnostics: &[Diagnostic]) -> (usize, usize) {
    let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error).count();
    (errors, diagnostics.len() - errors)
}

/// The diagnostics of the checked `files`, as JSON.
pub fn json(diagnostics: &[Diagnostic], files: &[String]) -> Value {
    let (errors, warnings) = tally(diagnostics);
    json!({
        "version": 1,
        "files": files,
        "errors": errors,
        "warnings": warnings,
        "diagnostics": diagnostics,
    })
}

/// Whether a layer's name is a path, rather than a built-in pack or a variable.
fn is_file(name: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    !name.starts_with("builtin:") && !name.strip_prefix('$').is_some_and(is_variable)
}
