//! `tg hook`: a payload on stdin, an envelope on stdout.
//!
//! Some harnesses take a failed hook for a refusal and others for consent, so nothing here fails.
//! Whatever goes wrong becomes a fault: it is named on stderr, and the policy's `on_error` decides.

pub mod approval;

mod stdin;

use std::ffi::OsString;
use std::io::{self, Write};
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use serde_json::Value;
use tg_base::{Machine, paths};
use tg_breaker::{BreakerFacts, Sender};
use tg_judge::{Call, Evaluation, FactSource, Finding, Judge, Verdict};
use tg_policy::EventKind;

use crate::breaker::hook::Moment;
use crate::log::{self, Judged};
use crate::protocol::envelope::needs_approval;
use crate::protocol::field::Scope;
use crate::protocol::incoming::{HarnessEvent, Incoming};
use crate::protocol::table::packed::Harness;
use crate::protocol::{Envelope, fault, tables};
use crate::session::{Answered, Session};

const USAGE: &str = "the usage is `tg hook HARNESS [--event NAME]`";

/// Answers one payload and exits, leaving what it built to the system.
pub fn run(arguments: &mut dyn Iterator<Item = OsString>) -> ! {
    let judge = lasting(crate::builtin::judge(Machine::from_process()));
    let mut hook = Hook::new(arguments, judge.library().machine());
    let payload = hook.attempt(|_| stdin::payload()).map(lasting);
    let envelope = hook.answer(payload, judge, Judge::judge_with);
    // A harness that has stopped listening cannot be told so.
    if !envelope.stdout.is_empty() {
        let mut stdout = io::stdout();
        _ = stdout.write_all(envelope.stdout.as_bytes()).and_then(|()| stdout.flush());
    }
    if !envelope.stderr.is_empty() {
        _ = io::stderr().write_all(envelope.stderr.as_bytes());
    }
    if envelope.wait_ms > 0 {
        std::thread::sleep(Duration::from_millis(envelope.wait_ms.into()));
    }
    std::process::exit(envelope.exit_code.into())
}

/// `value` until the process ends, so that a result's text need not be copied out of its payload.
fn lasting<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

struct Hook {
    machine: &'static Machine,
    /// The harness that this hook was installed for.
    addressed: Option<Harness<'static>>,
    event: Option<String>,
    /// Tells this installation from another that hears the same calls.
    scope: Option<String>,
    faults: Vec<String>,
}

impl Hook {
    fn new(arguments: impl Iterator<Item = OsString>, machine: &'static Machine) -> Self {
        let mut hook =
            Self { machine, addressed: None, event: None, scope: None, faults: Vec::new() };
        let mut arguments = arguments.map(|argument| argument.to_string_lossy().into_owned());
        let mut name = None;
        while let Some(argument) = arguments.next() {
            let (option, attached) = argument.split_once('=').unwrap_or((&argument, ""));
            let slot = match option {
                "--event" => &mut hook.event,
                "--scope" => &mut hook.scope,
                _ if name.is_none() && !argument.starts_with('-') => {
                    name = Some(argument);
                    continue;
                }
                _ => {
                    hook.faults.push(format!("`{argument}` is not expected; {USAGE}"));
                    continue;
                }
            };
            *slot = if attached.is_empty() { arguments.next() } else { Some(attached.to_owned()) };
            if slot.is_none() {
                hook.faults.push(format!("`{option}` needs a value; {USAGE}"));
            }
        }
        hook.addressed = hook.attempt(|_| {
            tables::named(&name.ok_or_else(|| format!("no harness is named; {USAGE}"))?, machine)
        });
        if machine.home().is_none() {
            hook.faults.push("HOME is not set, so the user's own policy may be missed".to_owned());
        }
        hook
    }

    /// The result of `step`, or a fault if it fails or panics.
    fn attempt<T>(&mut self, step: impl FnOnce(&Self) -> Result<T, String>) -> Option<T> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| step(self)))
            .unwrap_or_else(|_| Err("tg failed inside; please report this".to_owned()));
        result.map_err(|cause| self.faults.push(cause)).ok()
    }

    fn answer(
        &mut self,
        payload: Option<&'static Value>,
        judge: &Judge,
        decide: impl FnOnce(&Judge, &Call, &[&dyn FactSource]) -> Evaluation,
    ) -> Envelope {
        let scope = Scope::new(payload.unwrap_or(&Value::Null), self.machine);
        let known = payload.and_then(|_| {
            self.attempt(|hook| HarnessEvent::of(scope, hook.addressed, hook.event.as_deref()))
        });
        let is_known = known.is_some();
        let Some(occasion) = known.or_else(|| self.presumed(scope)) else {
            return Envelope::default();
        };
        let occasion = lasting(occasion);
        let read = self
            .attempt(|_| Ok(Incoming::with_slots(occasion, scope, current_directory, Into::into)));
        let (mut incoming, slots) = read.unwrap_or_default();
        let session = Session::new(occasion, scope, &incoming, self.route(occasion));
        let (agent, route) = (incoming.agent.take(), self.installation(occasion));
        let named = incoming.session.as_deref().map(tg_breaker::SessionKey::named);
        let sender = Sender { session: named, agent: agent.as_deref(), route: &route };
        let (watch, mut evaluation) = (BreakerFacts::of(sender, self.machine), None);
        if is_known {
            self.faults.extend(incoming.fault.take());
            session.begin(&incoming.call);
            evaluation = self.attempt(|_| Ok(decide(judge, &incoming.call, &[&session, &watch])));
        }
        let Incoming { mut call, session: session_id, .. } = incoming;
        let mut verdict = Verdict::default();
        if let Some(evaluation) = &mut evaluation {
            session.apply_contract(&call, evaluation);
            verdict = mem::take(&mut evaluation.verdict);
            session.drop_repeats(&call, &mut verdict);
        }
        self.apply_on_error(judge, occasion, &call, &mut verdict);
        let approved = self.redeem(occasion, &call, &mut verdict);
        let (session_id, approved) = (session_id.as_deref(), approved.as_ref());
        let mut rewrite = None;
        if let Some(evaluation) = &evaluation {
            let is_automatic =
                agent.is_some() || occasion.row.automatic.iter().any(|it| scope.holds(it));
            let moment = Moment {
                judge,
                watch: &watch,
                call: &call,
                evaluation,
                sender,
                occasion,
                is_automatic,
            };
            rewrite = moment.rewrite(&verdict, scope);
            self.faults.extend(moment.follow(&mut verdict, rewrite.is_some()));
        }
        let policy = evaluation.as_ref().map(|evaluation| evaluation.policy.clone());
        let judged =
            Judged { call: &call, session: session_id, verdict: &verdict, policy, approved };
        let id = log::record(&judged, judge);
        id.iter().for_each(|id| log::cite(&mut verdict, id, occasion));
        let mut envelope = Envelope::new(occasion, &call, &verdict);
        rewrite.into_iter().for_each(|object| envelope.add(object));
        if let Some(evaluation) = evaluation.map(|evaluation| Evaluation { verdict, ..evaluation })
        {
            let mut shaped = session.shape(&mut call, &evaluation, &slots);
            shaped.replacement.take().into_iter().for_each(|it| envelope.replace(occasion, it));
            let is_approved = approved.is_some();
            session.record(Answered {
                call: &call,
                evaluation: &evaluation,
                shaped,
                id,
                is_approved,
            });
        }
        for fault in &self.faults {
            envelope.stderr.extend(["token-guard: ", &fault::brief(fault), "\n"]);
        }
        envelope
    }

    fn apply_on_error(
        &mut self,
        judge: &Judge,
        on: &HarnessEvent,
        call: &Call,
        verdict: &mut Verdict,
    ) {
        // To refuse a prompt or a result would shut out the user who has to mend the fault.
        if !self.faults.is_empty() && call.event.is_call() && on.row.deny.is_some() {
            let on_error = self.attempt(|_| Ok(judge.on_error(&call.cwd))).unwrap_or_default();
            fault::apply(on_error, &self.faults.join("; "), verdict);
        }
    }

    /// Takes the question out of `verdict` if the user has answered it with `tg approve`.
    fn redeem(&mut self, on: &HarnessEvent, call: &Call, verdict: &mut Verdict) -> Option<Finding> {
        let finding = verdict.finding.as_ref().filter(|it| needs_approval(on, it))?;
        let redeemed = approval::redeem(call, finding, &self.route(on), self.machine);
        let failure = |cause| self.faults.push(format!("`tg approve` will not work: {cause}"));
        redeemed.map_err(failure).ok()?.then(|| verdict.finding.take())?
    }

    /// The occasion to answer on when the payload's own is not known.
    fn presumed(&self, scope: Scope) -> Option<HarnessEvent> {
        let harness = self.addressed.unwrap_or_else(tables::default);
        let hinted = self.event.as_ref().and_then(|name| HarnessEvent::named(harness, name, scope));
        let mut occasion = hinted.or_else(|| HarnessEvent::usual(harness, EventKind::Call))?;
        // An event that the table lacks is no call, and a refusal may mean anything to it.
        if scope.has(&harness.fields().event) {
            (occasion.row.deny, occasion.row.ask, occasion.row.note) = (None, None, None);
        }
        Some(occasion)
    }

    /// What tells this hook from another that hears the same calls, whatever the event.
    fn installation(&self, occasion: &HarnessEvent) -> String {
        let addressed = self.addressed.unwrap_or(occasion.harness).name;
        [addressed, self.scope.as_deref().unwrap_or_default()].concat()
    }

    fn route(&self, occasion: &HarnessEvent) -> String {
        let addressed = self.addressed.unwrap_or(occasion.harness).name;
        format!("{addressed} {} {}", occasion.name, self.scope.as_deref().unwrap_or_default())
    }
}

/// This process's working directory, as the engine writes paths.
pub fn current_directory() -> Result<String, String> {
    let directory = std::env::current_dir().map(|directory| paths::of(&directory));
    directory.map_err(|error| format!("the working directory cannot be found: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_answered_as_the_table_says() {
        let machine = Machine::default();
        let judge = crate::builtin::judge(machine.clone());
        let payload =
            serde_json::from_str(include_str!("../../tests/payloads/gemini/BeforeTool-shell.json"));
        let mut hook = Hook::new(["gemini".into()].into_iter(), lasting(machine));
        let envelope =
            hook.answer(Some(lasting(payload.unwrap())), &judge, |_, _, _| panic!("a bug"));
        assert_eq!((envelope.stdout.as_str(), envelope.exit_code), ("{}\n", 0));
        assert!(envelope.stderr.contains("tg failed inside"), "{}", envelope.stderr);
    }

    #[test]
    fn only_a_refusal_waits_and_only_for_cursor() {
        for harness in tables::built_in() {
            let mut verdict = Verdict::default();
            let occasion = HarnessEvent::usual(harness, EventKind::Call).unwrap();
            let waits =
                |verdict: &Verdict| Envelope::new(&occasion, &Call::default(), verdict).wait_ms > 0;
            assert!(!waits(&verdict));
            fault::apply(tg_policy::OnError::Deny, "a fault", &mut verdict);
            assert_eq!(waits(&verdict), harness.name == "cursor");
        }
    }
}
