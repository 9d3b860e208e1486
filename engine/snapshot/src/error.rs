//! What can go wrong, in words for the user.

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work could not be saved or restored.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Git did not do its part.
    #[error(transparent)]
    Git(#[from] tg_repo::GitError),
    /// The content of this file is gone from the repository.
    #[error("git no longer holds {0}")]
    Lost(String),
}
