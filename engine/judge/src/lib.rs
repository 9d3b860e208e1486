//! A call becomes actions, and the compiled policy turns those into a verdict.

mod call;
pub mod trace;
mod verdict;

pub use call::{Call, Range, Request};
pub use verdict::{Finding, Verdict};

/// Judges calls against the policies in force where they act.
pub struct Judge {
    #[expect(dead_code, reason = "the evaluator is not written yet")]
    machine: tg_policy::Machine,
}

impl Judge {
    /// A judge for this machine's policies, on top of `builtin`.
    pub fn new(_builtin: tg_policy::Builtin, machine: tg_policy::Machine) -> Self {
        Self { machine }
    }

    /// A judge that holds every call against `policy`, wherever it acts.
    pub fn with_policy(
        _builtin: tg_policy::Builtin,
        machine: tg_policy::Machine,
        _policy: tg_policy::Policy,
    ) -> Self {
        Self { machine }
    }

    /// The verdict on `call` and how it was reached, with some facts taken as `stated`.
    pub fn explain(&self, _call: &Call, _stated: &trace::Stated) -> trace::Trace {
        trace::Trace::default()
    }

    /// The verdict on `call`.
    pub fn judge(&self, _call: &Call) -> Verdict {
        Verdict::default()
    }

    /// What the policy in force in `directory` wants done when a call cannot be judged.
    pub fn on_error(&self, _directory: &str) -> tg_policy::OnError {
        tg_policy::OnError::default()
    }
}
