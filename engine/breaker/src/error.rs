//! What can go wrong, in words for the user.

use std::{fmt, io};

/// A result of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the breaker could not do what was asked.
#[derive(Debug)]
pub enum Error {
    /// A file could not be read or written.
    Io(io::Error),
    /// The project is not a git repository.
    NoRepository,
    /// Git did not do its part.
    Git(String),
    /// Git did not finish in time.
    Slow,
    /// Another process held the project's state for too long.
    Busy,
    /// The request makes no sense, for this reason.
    Refused(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(cause) => write!(formatter, "the breaker's state cannot be kept: {cause}"),
            Self::NoRepository => formatter.write_str(
                "this is not a git repository, so there are no checkpoints and no rollback",
            ),
            Self::Git(cause) => write!(formatter, "git {cause}"),
            Self::Slow => formatter.write_str("git took too long"),
            Self::Busy => formatter.write_str("another process holds the breaker's state"),
            Self::Refused(reason) => formatter.write_str(reason),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Io(cause.into())
    }
}
