//! The decision log: a line for each call that a rule refused, approved or observed.
//!
//! Any other call costs nothing here, and a log that cannot be written changes no verdict.

pub mod filter;
pub mod follow;
pub mod otlp;
pub mod store;

mod entry;
mod scrub;
mod stored;

use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use tg_judge::{Call, Finding, Judge, Verdict};
use tg_policy::Policy;

pub use self::entry::{Entry, Match, Status};
use self::scrub::Scrubber;
use crate::protocol::envelope::needs_approval;
use crate::protocol::incoming::HarnessEvent;

/// A call, and what came of it.
pub struct Judged<'a> {
    pub call: &'a Call,
    pub session: Option<&'a str>,
    pub verdict: &'a Verdict,
    /// The policy whose signatures mask the entry, if it is at hand.
    pub policy: Option<Rc<Policy>>,
    /// The question that the user had answered with `tg approve`.
    pub approved: Option<&'a Finding>,
}

/// Logs the call if a rule had a say in it, and gives the entry's id.
pub fn record(judged: &Judged<'_>, judge: &Judge) -> Option<String> {
    let Judged { verdict, approved, .. } = judged;
    if verdict.finding.is_none() && verdict.observed.is_empty() && approved.is_none() {
        return None;
    }
    panic::catch_unwind(AssertUnwindSafe(|| write(judged, judge))).ok()?
}

fn write(judged: &Judged<'_>, judge: &Judge) -> Option<String> {
    let policy = judged.policy.clone().unwrap_or_else(|| judge.policy_in(&judged.call.cwd));
    let machine = judge.library().machine();
    let entry = Entry::new(judged, &mut Scrubber::new(&policy, machine))?;
    store::append(&entry, machine).ok()?;
    Some(entry.id)
}

/// Ends a refusal with its entry's id, in as few tokens as will do. A plea for approval names it itself.
pub fn cite(verdict: &mut Verdict, id: &str, occasion: &HarnessEvent) {
    let refusal = verdict.finding.as_mut().filter(|finding| finding.decision.refuses());
    if let Some(finding) = refusal.filter(|finding| !needs_approval(occasion, finding)) {
        finding.instead.as_mut().unwrap_or(&mut finding.reason).extend([" (id ", id, ")"]);
    }
}
