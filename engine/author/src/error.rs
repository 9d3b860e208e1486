//! The error that every feature which touches files has in common.

use tg_base::text::printable;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Something cannot be done to a file.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be {done}: {cause}", printable(.path))]
pub struct FileError {
    path: String,
    done: &'static str,
    cause: Cause,
}

/// Says of a failure that `path` cannot be `done`, such as `"written"`.
pub(crate) fn cannot_be<E: Into<Cause>>(done: &'static str, path: &str) -> impl Fn(E) -> FileError {
    move |cause| FileError { path: path.to_owned(), done, cause: cause.into() }
}
