//! What can go wrong, in words for the user.

/// A result of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the breaker could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("the breaker's state cannot be kept: {0}")]
    Io(std::io::Error),
    /// The project is not a git repository.
    #[error("this is not a git repository, so there are no checkpoints and no rollback")]
    NoRepository,
    /// A checkpoint could not be taken or read.
    #[error(transparent)]
    Snapshot(#[from] tg_snapshot::Error),
    /// A limit that it goes by has no value.
    #[error(transparent)]
    Settings(#[from] tg_policy::SettingsError),
    /// Another process held the project's state for too long.
    #[error("another process holds the breaker's state")]
    Busy,
    /// The request makes no sense, for this reason.
    #[error("{0}")]
    Refused(String),
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Io(cause.into())
    }
}
