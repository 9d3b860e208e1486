//! What comes out: the reply to the harness, and what else it is to do.

use tg_base::text::printable;
use tg_judge::{Request, Verdict};

/// The guard's answer to one event, in terms of what its harness can do.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Whether the call may go on.
    pub reply: Reply,
    /// What else is to be done, in order.
    pub effects: Vec<Effect>,
    /// What the rules said, from which the two above were made.
    pub verdict: Verdict,
    /// What went wrong. The policy's `on_error` has already been applied.
    pub faults: Vec<Fault>,
}

/// Whether a call may go on, with the message for the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reply {
    /// No objection: the harness's own permissions decide.
    #[default]
    Pass,
    /// It runs without the harness's own prompt.
    Approve(String),
    /// The user decides.
    Ask(String),
    /// It does not run.
    Deny(String),
}

/// Something that the harness is to do besides replying.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Add this to the model's context.
    TellModel(String),
    /// Show this to the user.
    TellUser(String),
    /// Give the model this in the place of the whole result.
    ReplaceResult(String),
    /// The same, where the harness is to number the lines as if this many came before them.
    ReplaceLines(String, u64),
    /// Give the model these in the place of the result's parts, one for one.
    ReplaceParts(Vec<String>),
    /// Make this request in the place of the agent's.
    Rewrite(Request),
}

/// Something that went wrong while an event was read or handled.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The event could not be read, so nothing of it is judged.
    #[error("{0}")]
    Unreadable(String),
    /// Part of the event, or the way it was sent, is wrong. The rest is judged.
    #[error("{0}")]
    Input(String),
    /// A step panicked.
    #[error("tg failed inside; please report this")]
    Panic,
    /// A refused call could not be kept for the user to approve.
    #[error("`tg approve` will not work: {0}")]
    Approval(#[from] tg_session::approvals::Error),
    /// The breaker could not keep its record.
    #[error("circuit breaker: {0}")]
    Breaker(#[from] tg_breaker::Error),
}

impl Fault {
    /// `faults` in one short line. They may quote a payload, which can be huge and can hold control
    /// characters.
    pub fn brief(faults: &[Self]) -> String {
        let all: Vec<_> = faults.iter().map(Self::to_string).collect();
        printable(&all.join("; ").chars().take(500).collect::<String>())
    }
}

/// The result of `step`, or `None` if it panics. A panic must not cost a call its verdict.
pub(crate) fn contained<T>(step: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)).ok()
}
