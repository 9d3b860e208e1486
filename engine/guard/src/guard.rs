//! The guard, and the questions that it answers without recording anything.

use std::rc::Rc;

use tg_base::Machine;
use tg_breaker::BreakerFacts;
use tg_judge::trace::{Stated, Trace};
use tg_judge::{Call, Identity, Judge, Verdict};
use tg_policy::{Builtin, Policy};
use tg_session::log::{Attribution, Entry, Judged, store};

use crate::event::Event;
use crate::outcome::{Fault, Outcome, contained};
use crate::reply::apply_on_error;
use crate::rewrite::Rewrites;
use crate::session::Session;
use crate::undo::UndoFacts;

/// Handles the events of any number of sessions, by the policies in force where they act.
///
/// It reads each policy once. A program that runs for long makes a new guard for each event, which
/// is cheap, so that it sees the user's edits.
pub struct Guard {
    pub(crate) judge: Judge,
}

/// What [`Guard::handle`] would answer, and why.
pub struct Preview {
    /// The answer, without what depends on recording: approvals, the breaker's notes, masks and cuts.
    pub outcome: Outcome,
    /// The actions of the call, and what each rule made of them.
    pub trace: Trace,
}

impl Guard {
    /// A guard for the policies of `machine`, on top of `builtin`.
    pub fn new(builtin: Builtin, machine: Machine) -> Self {
        Self { judge: Judge::new(builtin, machine) }
    }

    /// The same for git's hooks, which also go by the settings that matter only to commits.
    pub fn for_commits(builtin: Builtin, machine: Machine) -> Self {
        Self { judge: Judge::for_commits(builtin, machine) }
    }

    /// A guard that holds every call against `policy`, wherever it acts. It is for many calls that
    /// are not run, so it may not notice a change to the disk between two of them.
    pub fn with_policy(builtin: Builtin, machine: Machine, policy: Policy) -> Self {
        Self { judge: Judge::with_policy(builtin, machine, policy) }
    }

    /// The machine that it guards.
    pub fn machine(&self) -> &Machine {
        self.judge.library().machine()
    }

    /// The policy in force in the absolute `directory`.
    pub fn policy_in(&self, directory: &str) -> Rc<Policy> {
        self.judge.policy_in(directory)
    }

    /// The circuit breaker of the project that holds `directory`.
    pub fn breaker(
        &self,
        directory: &std::path::Path,
    ) -> Result<tg_breaker::Breaker<'_>, tg_breaker::Error> {
        crate::breaker::open(&self.judge, directory)
    }

    /// The kept work of the project that holds `directory`, if the machine has a state directory.
    pub fn timeline(
        &self,
        directory: &std::path::Path,
    ) -> Result<Option<tg_snapshot::Timeline>, tg_breaker::Error> {
        crate::undo::open(&self.breaker(directory)?, directory)
    }

    /// Its judge, for the engine's other crates.
    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    /// What the rules say of `call` alone, outside any session.
    pub fn verdict(&self, call: &Call) -> Verdict {
        self.judge.judge(call)
    }

    /// The same with its reasons, taking some facts as `stated`. Given a `rule`, only that is traced.
    pub fn trace(&self, call: &Call, stated: &Stated, rule: Option<&str>) -> Trace {
        match rule {
            Some(rule) => self.judge.explain_rule(call, stated, &[], rule),
            None => self.judge.explain(call, stated),
        }
    }

    /// The outcome of `event` and the reasons for it. Nothing is recorded.
    pub fn preview(&self, event: &Event<'_>) -> Preview {
        let mut trace = self.trace_rewritten(event, Rewrites::default());
        self.apply_on_error(event, &event.faults, &mut trace.verdict);
        let (mut verdict, last) = (trace.verdict.clone(), trace.rewritten.clone());
        let event = &event.with_call(last.unwrap_or_else(|| event.call.clone()));
        self.entry(event, &verdict, None, None).iter().for_each(|it| event.cite(it, &mut verdict));
        let mut outcome = event.outcome(verdict);
        outcome.effects.extend(event.rewriting(&outcome.verdict));
        Preview { outcome, trace }
    }

    /// The actions of `event`, then those of each call that it is rewritten to, and the last verdict.
    fn trace_rewritten(&self, event: &Event<'_>, mut rewrites: Rewrites) -> Trace {
        let session = Session::new(event, self.machine());
        let breaker = BreakerFacts::of(event.sender(), self.machine());
        let (undo, marks) = (UndoFacts::of(event, self.machine()), event.marks(self.machine()));
        let mut trace = self.judge.explain_with(
            &event.call,
            &Stated::new(),
            &[&session, &breaker, &undo, &marks],
        );
        let policy = self.policy_in(&event.call.cwd);
        let Some(call) = rewrites.next(event, &mut trace.verdict, &policy) else {
            rewrites.conclude(&event.call, &mut trace.verdict, &policy);
            return trace;
        };
        let later = self.trace_rewritten(&event.with_call(call.clone()), rewrites);
        trace.actions.extend(later.actions);
        Trace { verdict: later.verdict, rewritten: later.rewritten.or(Some(call)), ..trace }
    }

    pub(crate) fn apply_on_error(
        &self,
        event: &Event<'_>,
        faults: &[Fault],
        verdict: &mut Verdict,
    ) {
        // To refuse a prompt or a result would shut out the user who has to mend the fault.
        if !faults.is_empty() && event.call.event.is_call() && event.can.deny {
            let on_error = contained(|| self.judge.on_error(&event.call.cwd));
            apply_on_error(on_error.unwrap_or_default(), faults, verdict);
        }
    }

    /// Logs `event` if a rule had a say in it. `approved` is the question that the user had answered.
    pub(crate) fn log(
        &self,
        event: &Event<'_>,
        verdict: &Verdict,
        approved: Option<&tg_judge::Finding>,
        policy: Option<Rc<Policy>>,
    ) -> Option<Entry> {
        let entry = self.entry(event, verdict, approved, policy)?;
        contained(|| store::append(&entry, self.machine()).ok())?.map(|()| entry)
    }

    fn entry(
        &self,
        event: &Event<'_>,
        verdict: &Verdict,
        approved: Option<&tg_judge::Finding>,
        policy: Option<Rc<Policy>>,
    ) -> Option<Entry> {
        let is_quiet = verdict.observed.is_empty() && verdict.answered.is_empty();
        if verdict.finding.is_none() && approved.is_none() && is_quiet {
            return None;
        }
        let (call, time, session) = (&event.call, event.time, event.session.id.as_deref());
        let contents = call.requests.iter().flat_map(|request| match request {
            tg_judge::Request::Mcp { tool, arguments, .. } => {
                event.host.file_contents(tool, arguments)
            }
            _ => Vec::new(),
        });
        contained(|| {
            let contents = &Vec::from_iter(contents);
            let policy = policy.unwrap_or_else(|| self.policy_in(&call.cwd));
            let provenance = verdict.provenance.as_ref().unwrap_or(&policy.root().provenance);
            let by = &Attribution::new(Identity::of(call, self.machine()), provenance, &policy);
            Entry::new(&Judged { call, time, session, by, verdict, approved, contents }, &policy)
        })?
    }
}
