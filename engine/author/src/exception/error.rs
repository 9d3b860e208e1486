//! Why an exception cannot be written.

use tg_base::text::printable;

use crate::FileError;

/// Why an exception cannot be written, or not where it is asked for.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This is no last day.
    #[error("--expires takes a date such as 2027-03-01, or 30d, not `{}`", printable(.0))]
    NoDate(String),
    /// This last day is over.
    #[error("--expires is {0}, which has passed")]
    Passed(jiff::civil::Date),
    /// It would test for this text, which is given masked.
    #[error(
        "`{}` holds a secret, which must not be written into a policy; \
         pass it in a variable, or write the exception by hand",
        printable(.0)
    )]
    Secret(String),
    /// It would break its file.
    #[error("the exception for this call would not be valid; write one by hand")]
    Invalid,
    /// The user's own file cannot name this rule.
    #[error("`{0}` is this project's rule, which your other projects lack; use --local")]
    ProjectRule(String),
    /// The user has no file of their own.
    #[error("HOME is not set")]
    NoHome,
    /// The trial layer cannot be named in a variable.
    #[error("the temporary folder's name is not UTF-8")]
    TrialName,
    /// The trial layer cannot be written.
    #[error(transparent)]
    Trial(#[from] std::io::Error),
    /// A policy file cannot be changed.
    #[error(transparent)]
    File(#[from] FileError),
    /// The file was trusted, and would no longer be.
    #[error("its trust cannot be renewed: {0}")]
    Trust(std::io::Error),
}
