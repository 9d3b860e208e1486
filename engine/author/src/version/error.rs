//! Why a version cannot be loaded or compared.

use tg_base::text::printable;

use crate::FileError;

/// Why a version cannot be loaded or compared.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The name means nothing.
    #[error("`{}` is not a file, a folder or a git revision", printable(.0))]
    Unknown(String),
    /// The path of this name cannot be resolved.
    #[error("{name}: {cause}", name = printable(.0), cause = .1)]
    Unresolved(String, std::io::Error),
    /// This revision lacks this path.
    #[error("`{0}` has no `{1}`")]
    NotInRevision(String, String),
    /// A revision's file cannot be mirrored.
    #[error("the scratch copy of {0}")]
    Scratch(FileError),
    /// In the version of this name, a pinned source is not on this machine.
    #[error("in {}, {}", printable(.0), printable(.1))]
    Unavailable(String, String),
    /// The newer side, which is called this, has this mistake.
    #[error("the {0} has a mistake: {1}; run `tg policy lint`")]
    Mistake(&'static str, String),
}
