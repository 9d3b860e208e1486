//! What can go wrong, in words for the user.

/// A result of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work could not be kept or brought back.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Git did not do its part.
    #[error(transparent)]
    Git(#[from] tg_repo::GitError),
    /// Another process held the store for too long.
    #[error("another process holds the kept work")]
    Busy,
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Io(cause.into())
    }
}
