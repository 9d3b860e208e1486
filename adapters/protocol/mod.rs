//! The one interpreter of adapter tables: payloads to calls, and verdicts to envelopes.
//!
//! Nothing here changes any state but a cache. The hook uses the parts; [`call`] and [`envelope`] put them
//! together for commands that explain or replay.

pub mod catalogue;
pub mod envelope;
pub mod fault;
pub mod field;
pub mod incoming;
pub mod json;
pub mod replace;
pub mod requests;
pub mod table;
pub mod tables;
pub mod transcripts;
pub mod usage;

mod outcome;
#[cfg(test)]
mod reference;

use serde_json::Value;
use tg_base::Machine;
use tg_judge::{Call, Verdict};

pub use envelope::Envelope;
use field::Scope;
use incoming::{HarnessEvent, Incoming};

/// The call in `payload`, as `tg hook HARNESS` reads it. With no `harness` the sender is detected.
/// `cwd` is used if the payload names no directory.
pub fn call(
    payload: &Value,
    harness: Option<&str>,
    cwd: &str,
    machine: &Machine,
) -> Result<Incoming, String> {
    let scope = Scope::new(payload, machine);
    let addressed = harness.map(|name| tables::named(name, machine)).transpose()?;
    let occasion = HarnessEvent::of(scope, addressed, None)?;
    Ok(Incoming::read(&occasion, scope, || Ok(cwd.to_owned())))
}

/// What `tg hook HARNESS` answers when `call` gets `verdict`, the first time in a session.
pub fn envelope(
    harness: &str,
    payload: Option<&Value>,
    call: &Call,
    verdict: &Verdict,
    machine: &Machine,
) -> Result<Envelope, String> {
    Ok(Envelope::new(&occasion(Some(harness), payload, call, machine)?, call, verdict))
}

/// The occasion on which `tg hook HARNESS` would hear `call`: that of `payload`, or else the usual one.
pub fn occasion(
    harness: Option<&str>,
    payload: Option<&Value>,
    call: &Call,
    machine: &Machine,
) -> Result<HarnessEvent, String> {
    let table = harness.map(|name| tables::named(name, machine)).transpose()?;
    match payload {
        Some(payload) => HarnessEvent::of(Scope::new(payload, machine), table, None),
        None => HarnessEvent::usual(table.unwrap_or_else(tables::default), call.event)
            .ok_or_else(|| format!("{} does not report this event", harness.unwrap_or_default())),
    }
}
