//! `tg hook`: a payload on stdin, an envelope on stdout.
//!
//! Some harnesses take a failed hook for a refusal and others for consent, so nothing here fails.
//! Whatever goes wrong becomes a fault: it is named on stderr, and the policy's `on_error` decides.

mod arguments;
mod stdin;

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::Value;
use tg_base::{Machine, paths};
use tg_guard::{EventKind, Fault, Guard};

use self::arguments::{Arguments, USAGE};
use crate::protocol::field::Scope;
use crate::protocol::incoming::HarnessEvent;
use crate::protocol::table::packed::Harness;
use crate::protocol::{Envelope, Exchange, tables};

/// Answers one payload, and gives the exit code.
pub fn run(arguments: impl Iterator<Item = OsString>) -> u8 {
    let guard = crate::builtin::guard(Machine::from_process());
    let envelope = answer(Arguments::parse(arguments), &guard);
    // A harness that has stopped listening cannot be told so.
    _ = io::stdout().write_all(envelope.stdout.as_bytes()).and_then(|()| io::stdout().flush());
    _ = io::stderr().write_all(envelope.stderr.as_bytes());
    std::thread::sleep(Duration::from_millis(envelope.wait_ms.into()));
    envelope.exit_code
}

fn answer(arguments: Arguments, guard: &Guard) -> Envelope {
    let (Arguments { harness, event: hint, scope: name, mistakes }, machine) =
        (arguments, guard.machine());
    let mut faults: Vec<_> = mistakes.into_iter().map(Fault::Input).collect();
    let addressed = attempt(&mut faults, Fault::Input, || {
        let harness = harness.with_context(|| format!("no harness is named; {USAGE}"))?;
        tables::named(&harness, machine)
    });
    if machine.home().is_none() {
        faults.push(Fault::Input("HOME is not set, so the user's own policy may be missed".into()));
    }
    let payload = attempt(&mut faults, Fault::Unreadable, stdin::payload);
    let (scope, hint) =
        (Scope::new(payload.as_ref().unwrap_or(&Value::Null), machine), hint.as_deref());
    let known = payload.as_ref().and_then(|_| {
        attempt(&mut faults, Fault::Unreadable, || HarnessEvent::of(scope, addressed, hint))
    });
    let is_known = known.is_some();
    let Some(on) = known.or_else(|| presumed(scope, addressed, hint)) else {
        return Envelope::default();
    };

    let mut exchange = Exchange::new(on, scope);
    let incoming = attempt(&mut faults, Fault::Input, || Ok(exchange.read(paths::current)));
    let mut event = exchange.event(incoming.unwrap_or_default());
    faults.extend(event.faults.drain(..).filter(|_| is_known));
    event.faults = faults;
    let (harness, name) = (addressed.unwrap_or(exchange.on.harness).name, name.unwrap_or_default());
    event.session.installation = format!("{harness}{name}");
    event.session.route = format!("{harness} {} {name}", exchange.on.name);

    let outcome = guard.handle(event);
    let mut envelope = exchange.answer(&outcome);
    for fault in outcome.faults.chunks(1) {
        envelope.stderr.extend(["token-guard: ", &Fault::brief(fault), "\n"]);
    }
    envelope
}

/// The result of `step`, or one more of `faults` if it fails or panics.
fn attempt<T>(
    faults: &mut Vec<Fault>,
    kind: fn(String) -> Fault,
    step: impl FnOnce() -> anyhow::Result<T>,
) -> Option<T> {
    let result =
        panic::catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!(Fault::Panic)));
    result.map_err(|cause| faults.push(kind(format!("{cause:#}")))).ok()
}

/// The event to answer when the payload's own is not known.
fn presumed(
    scope: Scope,
    addressed: Option<Harness<'static>>,
    hint: Option<&str>,
) -> Option<HarnessEvent> {
    let harness = addressed.unwrap_or_else(tables::default);
    let hinted = hint.and_then(|name| HarnessEvent::named(harness, name, scope));
    let mut on = hinted.or_else(|| HarnessEvent::usual(harness, EventKind::Call))?;
    // An event that the table lacks is no call, and a refusal may mean anything to it.
    if scope.has(&harness.fields().event) {
        (on.row.deny, on.row.ask, on.row.note) = (None, None, None);
    }
    Some(on)
}

#[cfg(test)]
mod tests {
    use tg_guard::{Outcome, Reply};

    use super::*;

    #[test]
    fn only_a_refusal_waits_and_only_for_cursor() {
        let machine = Machine::default();
        for harness in tables::built_in() {
            let on = HarnessEvent::usual(harness, EventKind::Call).unwrap();
            let exchange = Exchange::new(on, Scope::new(&Value::Null, &machine));
            let waits =
                |reply| exchange.answer(&Outcome { reply, ..Outcome::default() }).wait_ms > 0;
            assert!(!waits(Reply::Pass));
            assert_eq!(waits(Reply::Deny("no".to_owned())), harness.name == "cursor");
        }
    }
}
