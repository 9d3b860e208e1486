//! Actions as the rest of the program sees them, to keep a record of a session.

use tg_policy::{Change, On, Output, Via};

use crate::call::Range;

/// Which files an action, or a whole call, may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// None: it is known to be read-only.
    #[default]
    Nothing,
    /// Only the paths that it names.
    Named,
    /// Any.
    Unknown,
}

/// One thing that a call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionSummary {
    /// Its kind.
    pub on: On,
    /// The route that it takes.
    pub via: Via,
    /// Which files it may change.
    pub reach: Reach,
    /// Where its output goes.
    pub output: Output,
    /// Whether it stands in a script file, a package script or an alias.
    pub is_stored: bool,
    /// The resolved path that it acts on, if that is known and on this machine.
    pub path: Option<String>,
    /// The symbolic link that leads there, which a command may replace instead.
    pub link: Option<String>,
    /// The part of the file that it reads.
    pub range: Option<Range>,
    /// What it does to the file.
    pub change: Option<Change>,
    /// The host that it fetches from.
    pub host: Option<String>,
    /// For `run`, the directory that it runs in.
    pub directory: Option<String>,
    /// For `run`, the program's own name and then its arguments, with `*` for what is not known.
    pub words: Vec<String>,
}

impl ActionSummary {
    /// Whether it writes or deletes.
    pub fn changes(&self) -> bool {
        matches!(self.on, On::Write | On::Delete)
    }

    /// Whether the agent asked for it and sees its output, whole or cut.
    pub fn is_shown(&self) -> bool {
        !self.is_stored && matches!(self.output, Output::Shown | Output::Cut)
    }
}
