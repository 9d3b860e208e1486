//! The names of git's hooks.

use tg_policy::EventKind;

/// What stands in a harness's place in `tg hook HARNESS`.
pub const NAME: &str = "git";
/// The hooks, by git's names for them.
pub const EVENTS: [(&str, EventKind); 2] =
    [("pre-commit", EventKind::PreCommit), ("commit-msg", EventKind::CommitMsg)];
