//! Printing. Colour is dropped for pipes and under `NO_COLOR`, and a closed pipe is no error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use serde::Serialize;
pub use tg_base::text::clipped as clip;
use tg_base::{Machine, paths, text};

use super::style::{BAD, WARN, paint};

/// Prints a line to stdout, taking what `format!` takes.
macro_rules! say {
    () => { $crate::render::output::print("\n") };
    ($($format:tt)*) => { $crate::render::output::print(format_args!("{}\n", format_args!($($format)*))) };
}
pub(crate) use say;

/// Prints `text` to stdout as it is.
pub fn print(text: impl Display) {
    // When the reader has left, the command still finishes its work and exits with its own code.
    let written = anstream::stdout().write_all(text.to_string().as_bytes());
    if let Some(cause) = written.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
        error(format_args!("stdout cannot be written: {cause}"));
        std::process::exit(2);
    }
}

/// Prints the report that `--json` asks for.
pub fn json(report: &impl Serialize) -> anyhow::Result<()> {
    json_line(serde_json::to_string_pretty(report)?);
    Ok(())
}

/// Prints JSON text, and escapes the control and direction characters that JSON lets through.
pub fn json_line(json: impl Display) {
    let escaped = |character| match character {
        '\u{7F}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    };
    say!("{}", String::from_iter(json.to_string().chars().map(escaped)));
}

/// Prints an error to stderr. Any cause may quote a user's text, so it is made printable here.
pub fn error(cause: impl Display) {
    let lines: Vec<_> = cause.to_string().lines().map(text::printable).collect();
    _ = writeln!(anstream::stderr(), "{} {}", paint(BAD, "error:"), lines.join("\n"));
}

/// Prints a warning as part of a report, made printable like an error.
pub fn warning(cause: impl Display) {
    say!("{} {}", paint(WARN, "warning:"), text::printable(&cause.to_string()));
}

/// `path` for people to read, with `~` for their home.
pub fn short_path(path: &str, machine: &Machine) -> String {
    match machine.home().and_then(|home| paths::below(path, &home)) {
        Some("") => "~".to_owned(),
        Some(rest) => format!("~/{}", text::printable(rest)),
        None => text::printable(path),
    }
}
