//! Why a version cannot be loaded or compared.

use tg_base::text::printable;

/// Why a version cannot be loaded or compared.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("`{}` is not a file, a folder or a git revision", printable(.0))]
    Unknown(String),
    #[error("{name}: {cause}", name = printable(.0), cause = .1)]
    Unresolved(String, std::io::Error),
    #[error("`{0}` has no `{1}`")]
    NotInRevision(String, String),
    #[error(transparent)]
    Revision(#[from] tg_guard::RevisionError),
    #[error("in {}, {}", printable(.0), printable(.1))]
    Unavailable(String, String),
    #[error("the {0} has a mistake: {1}; run `tg policy lint`")]
    Mistake(&'static str, String),
}
