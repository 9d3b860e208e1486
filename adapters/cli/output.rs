//! Printing. Colour is dropped for pipes and under `NO_COLOR`, and a closed pipe is no error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use serde::Serialize;
use tg_policy::{Machine, paths, text};

use super::style::{BAD, paint};

/// Prints a line to stdout, taking what `format!` takes.
macro_rules! say {
    () => { $crate::cli::output::print("\n") };
    ($($format:tt)*) => { $crate::cli::output::print(format_args!("{}\n", format_args!($($format)*))) };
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
    say!("{}", serde_json::to_string_pretty(report)?);
    Ok(())
}

/// Prints an error to stderr.
pub fn error(cause: impl Display) {
    _ = writeln!(anstream::stderr(), "{} {cause}", paint(BAD, "error:"));
}

/// `path` for people to read, with `~` for their home.
pub fn short_path(path: &str, machine: &Machine) -> String {
    match machine.home().and_then(|home| paths::below(path, &home)) {
        Some("") => "~".to_owned(),
        Some(rest) => format!("~/{}", text::printable(rest)),
        None => text::printable(path),
    }
}
