//! Why an exception cannot be written.

use tg_base::text::printable;

use crate::FileError;

/// Why an exception cannot be written, or not where it is asked for.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("--expires takes a date such as 2027-03-01, or 30d, not `{}`", printable(.0))]
    NoDate(String),
    #[error("--expires is {0}, which has passed")]
    Passed(jiff::civil::Date),
    #[error(
        "`{}` holds a secret, which must not be written into a policy; \
         pass it in a variable, or write the exception by hand",
        printable(.0)
    )]
    Secret(String),
    #[error(
        "the call held a secret or was too long, so the log lacks its exact text; \
         give it with --shell, or write the exception by hand"
    )]
    Inexact,
    #[error("the exception for this call would not be valid; write one by hand")]
    Invalid,
    #[error("`{0}` is this project's rule, which your other projects lack; use --local")]
    ProjectRule(String),
    #[error("HOME is not set")]
    NoHome,
    #[error("the temporary folder's name is not UTF-8")]
    TrialName,
    #[error(transparent)]
    Trial(#[from] std::io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("its trust cannot be renewed: {0}")]
    Trust(std::io::Error),
}
