//! `tg hook`: a payload on stdin, an envelope on stdout.
//!
//! Some harnesses take a failed hook for a refusal and others for consent, so nothing here fails.
//! Whatever goes wrong becomes a fault: it is named on stderr, and the policy's `on_error` decides.

pub mod approval;
pub mod memory;

mod stdin;

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use serde_json::Value;
use tg_judge::{Call, Finding, Heard, Judge, Verdict, Witness};
use tg_policy::text::printable;
use tg_policy::{Class, Decision, Machine, OnError, paths};

use crate::log::{self, Judged};
use crate::protocol::envelope::{fingerprint, needs_approval};
use crate::protocol::field::Scope;
use crate::protocol::incoming::{Incoming, Occasion};
use crate::protocol::{Envelope, tables};
use crate::table::packed::Harness;
use memory::Memory;

const USAGE: &str = "the usage is `tg hook HARNESS [--event NAME]`";

/// Answers one payload and exits, leaving what it built to the system.
pub fn run(arguments: impl Iterator<Item = OsString>) -> ! {
    let judge = crate::builtin::judge(Machine::from_process());
    let mut hook = Hook::new(arguments, judge.library().machine());
    let payload = hook.attempt(|_| stdin::payload());
    let envelope = hook.answer(payload.as_ref(), &judge, Judge::judge_with);
    // A harness that has stopped listening cannot be told so.
    if !envelope.stdout.is_empty() {
        _ = io::stdout().write_all(envelope.stdout.as_bytes());
    }
    _ = io::stderr().write_all(envelope.stderr.as_bytes());
    if envelope.wait_ms > 0 {
        std::thread::sleep(Duration::from_millis(envelope.wait_ms.into()));
    }
    std::process::exit(envelope.exit_code.into())
}

struct Hook<'a> {
    machine: &'a Machine,
    /// The harness that this hook was installed for.
    addressed: Option<Harness<'static>>,
    event: Option<String>,
    /// Tells this installation from another that hears the same calls.
    scope: Option<String>,
    faults: Vec<String>,
}

impl<'a> Hook<'a> {
    fn new(arguments: impl Iterator<Item = OsString>, machine: &'a Machine) -> Self {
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
        payload: Option<&Value>,
        judge: &Judge,
        decide: impl FnOnce(&Judge, &Call, &[&dyn Witness]) -> Heard,
    ) -> Envelope {
        let scope = Scope::new(payload.unwrap_or(&Value::Null), self.machine);
        let known = payload.and_then(|_| {
            self.attempt(|hook| Occasion::of(scope, hook.addressed, hook.event.as_deref()))
        });
        let is_known = known.is_some();
        let Some(occasion) = known.or_else(|| self.presumed(scope)) else {
            return Envelope::default();
        };
        let incoming = self.attempt(|_| Ok(Incoming::read(&occasion, scope, current_directory)));
        let Incoming { call, session, fault } = incoming.unwrap_or_default();
        let mut verdict = Verdict::default();
        if is_known {
            self.faults.extend(fault);
            let heard = self.attempt(|_| Ok(decide(judge, &call, &[])));
            verdict = heard.map(|heard| heard.verdict).unwrap_or_default();
        }
        let is_quiet =
            verdict.finding.is_none() && verdict.effects.is_empty() && verdict.warnings.is_empty();
        if !is_quiet {
            let memory = Memory::of(session.as_ref().unwrap_or(&call.cwd), self.machine);
            drop_repeats(&mut verdict, &call, &memory, &self.route(&occasion));
        }
        if !self.faults.is_empty() {
            let on_error = self.attempt(|_| Ok(judge.on_error(&call.cwd))).unwrap_or_default();
            // To refuse a prompt or a result would shut out the user who has to mend the fault.
            if call.event.is_none() && occasion.row.deny.is_some() {
                self.apply(on_error, &mut verdict);
            }
        }
        let mut approved = None;
        if let Some(finding) = verdict.finding.as_ref().filter(|it| needs_approval(&occasion, it)) {
            match approval::redeem(&call, finding, &self.route(&occasion), self.machine) {
                Ok(true) => approved = verdict.finding.take(),
                Ok(false) => {}
                Err(cause) => self.faults.push(format!("`tg approve` will not work: {cause}")),
            }
        }
        let (session, approved) = (session.as_deref(), approved.as_ref());
        let id = log::record(&Judged { call: &call, session, verdict: &verdict, approved }, judge);
        // A plea for approval names the same id itself.
        if let Some((id, finding)) = id.zip(verdict.finding.as_mut())
            && !needs_approval(&occasion, finding)
        {
            log::cite(finding, &id);
        }
        let mut envelope = Envelope::new(&occasion, &call, &verdict);
        for fault in &self.faults {
            envelope.stderr.extend(["token-guard: ", &brief(fault), "\n"]);
        }
        envelope
    }

    /// The occasion to answer on when the payload's own is not known.
    fn presumed(&self, scope: Scope) -> Option<Occasion> {
        let harness = self.addressed.unwrap_or_else(tables::default);
        let hinted = self.event.as_ref().and_then(|name| Occasion::named(harness, name, scope));
        let mut occasion = hinted.or_else(|| Occasion::usual(harness, None))?;
        // An event that the table lacks is no call, and a refusal may mean anything to it.
        if scope.has(&harness.fields().event) {
            (occasion.row.deny, occasion.row.ask, occasion.row.note) = (None, None, None);
        }
        Some(occasion)
    }

    fn route(&self, occasion: &Occasion) -> String {
        let addressed = self.addressed.unwrap_or(occasion.harness).name;
        format!("{addressed} {} {}", occasion.name, self.scope.as_deref().unwrap_or_default())
    }

    /// Makes `verdict` at least as strict as `on_error`.
    fn apply(&self, on_error: OnError, verdict: &mut Verdict) {
        let decision = match on_error {
            OnError::Deny => Decision::Deny,
            OnError::Ask => Decision::Ask,
            OnError::Allow => return,
        };
        if verdict
            .finding
            .as_ref()
            .is_none_or(|it| (decision, Class::Safety) < (it.decision, it.class))
        {
            verdict.finding = Some(Finding {
                rule: "on_error".to_owned(),
                class: Class::Safety,
                action: tg_policy::On::Run,
                subject: String::new(),
                decision,
                reason: format!(
                    "This call could not be judged: {}.",
                    brief(&self.faults.join("; "))
                ),
                instead: Some("Tell the user, who can run `tg doctor`.".to_owned()),
                once: None,
                with: serde_json::Map::new(),
            });
        }
    }
}

/// Takes out what the session was told before, and notes that another hook gave on this call.
fn drop_repeats(verdict: &mut Verdict, call: &Call, memory: &Memory, route: &str) {
    let is_due = |finding: &Finding| {
        finding.once.is_none() || memory.is_new(&format!("rule {}", finding.rule))
    };
    verdict.finding = verdict.finding.take().filter(is_due);
    verdict.effects.retain(|effect| match effect.decision {
        Decision::Note if effect.once.is_some() => is_due(effect),
        Decision::Note => !memory.is_echo(&format!("{} {}", effect.rule, fingerprint(call)), route),
        _ => true,
    });
    verdict.warnings.retain(|warning| memory.is_new(&format!("warning {warning}")));
}

/// A fault may quote the payload, which can be huge and can hold control characters.
fn brief(fault: &str) -> String {
    printable(&fault.chars().take(500).collect::<String>())
}

/// This process's working directory, as the engine writes paths.
pub fn current_directory() -> Result<String, String> {
    let directory = std::env::current_dir()
        .map_err(|error| format!("the working directory cannot be found: {error}"))?;
    Ok(paths::join("/", &paths::portable(&directory.to_string_lossy())))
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
        let mut hook = Hook::new(["gemini".into()].into_iter(), &machine);
        let envelope = hook.answer(Some(&payload.unwrap()), &judge, |_, _, _| panic!("a bug"));
        assert_eq!((envelope.stdout.as_str(), envelope.exit_code), ("{}\n", 0));
        assert!(envelope.stderr.contains("tg failed inside"), "{}", envelope.stderr);
    }

    #[test]
    fn only_a_refusal_waits_and_only_for_cursor() {
        let machine = Machine::default();
        for harness in tables::built_in() {
            let mut verdict = Verdict::default();
            let occasion = Occasion::usual(harness, None).unwrap();
            let waits =
                |verdict: &Verdict| Envelope::new(&occasion, &Call::default(), verdict).wait_ms > 0;
            assert!(!waits(&verdict));
            Hook::new([].into_iter(), &machine).apply(OnError::Deny, &mut verdict);
            assert_eq!(waits(&verdict), harness.name == "cursor");
        }
    }
}
