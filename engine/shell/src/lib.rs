//! Command text to a syntax tree.
//!
//! Every dialect becomes the same tree, so what walks it knows no language. Parsing is a single
//! pass that never fails outright: it keeps what it understood and names what it did not.

pub mod ast;
pub mod braces;
pub mod recipes;
pub mod sql;

mod bash;
mod cmd;
mod inline;
mod powershell;
mod scan;
#[cfg(test)]
mod sketch;

/// Text of this many bytes or more is parsed only this far, and reported as a [`Fault`].
pub const MAX_BYTES: usize = 1 << 20;
/// The variable that stands for all of the environment.
pub const WHOLE_ENVIRONMENT: &str = "ENVIRON";
/// The deepest nesting that is parsed. Anything deeper is reported as a [`Fault`].
pub const MAX_DEPTH: usize = 64;

/// The language that a command is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Bash, which also serves for sh, zsh, dash and ksh.
    Bash,
    /// PowerShell.
    PowerShell,
    /// The Windows command interpreter.
    Cmd,
    /// An inline Python script.
    Python,
    /// An inline JavaScript or TypeScript script.
    JavaScript,
    /// An inline Perl script.
    Perl,
    /// An inline Ruby script.
    Ruby,
    /// An inline PHP script.
    Php,
}

/// What was understood of a text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// Everything that could be read, also when there is a fault.
    pub script: ast::Script,
    /// The first thing that could not be read.
    pub fault: Option<Fault>,
}

/// Why part of a text was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The byte offset in the text.
    pub offset: usize,
    /// The cause as a short phrase, such as "a double quote is never closed".
    pub cause: String,
}

/// Parses `text`, within [`MAX_BYTES`] and [`MAX_DEPTH`].
pub fn parse(text: &str, dialect: Dialect) -> Parsed {
    let kept = scan::cut(text, MAX_BYTES);
    let mut parsed = match dialect {
        Dialect::Bash => bash::parse(kept),
        Dialect::PowerShell => powershell::parse(kept),
        Dialect::Cmd => cmd::parse(kept),
        language => inline::parse(kept, language),
    };
    if text.len() >= MAX_BYTES {
        let cause = format!("it is {} MiB or longer", MAX_BYTES >> 20);
        parsed.fault = Some(Fault { offset: kept.len(), cause });
    }
    parsed
}
