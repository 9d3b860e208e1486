//! Calls: as payloads, as commands and in transcripts.

use serde_json::{Value, json};
use tg_guard::Effect;
use tg_policy::Decision;
use tg_shell::Dialect;

use super::{Scratch, as_on_windows, assert_printable};
use crate::protocol::field::Scope;
use crate::protocol::incoming::HarnessEvent;
use crate::protocol::transcripts::{Detail, Reader};
use crate::protocol::{Exchange, json, tables};

const DIALECTS: [Dialect; 8] = [
    Dialect::Bash,
    Dialect::PowerShell,
    Dialect::Cmd,
    Dialect::Python,
    Dialect::JavaScript,
    Dialect::Perl,
    Dialect::Ruby,
    Dialect::Php,
];

/// A strict parser agrees with ours, the answer is one JSON object, and a replacement reaches it.
/// The first byte picks the harness that is addressed.
pub fn payload(scratch: &Scratch, input: &[u8]) {
    let Some((pick, bytes)) = input.split_first() else { return };
    let parsed = json::parse(bytes);
    if let Ok(strict @ Value::Object(_)) = serde_json::from_slice(bytes) {
        assert_eq!(parsed.as_ref().ok(), Some(&strict));
    }
    let Ok(payload) = parsed else { return };
    let scope = Scope::new(&payload, &scratch.machine);
    let addressed = tables::built_in().nth(usize::from(pick % 16));
    let Ok(occasion) = HarnessEvent::of(scope, addressed, None) else { return };
    let mut exchange = Exchange::new(occasion, scope);
    let incoming = exchange.read(|| Ok(scratch.project.clone()));
    let event = exchange.event(incoming);
    let mut outcome = scratch.guard.preview(&event).outcome;
    outcome.verdict.finding.iter().for_each(|finding| assert_printable(&finding.message()));

    let is_replaced = event.call.outcome.is_replaceable && !event.parts.is_empty();
    outcome
        .effects
        .extend(is_replaced.then(|| Effect::ReplaceResult("a {shape} replacement".into())));
    let envelope = exchange.answer(&outcome);
    let said = format!("{}{}", envelope.stdout, envelope.stderr);
    assert!(
        !is_replaced || said.contains("a {shape} replacement"),
        "the result is lost: {envelope:?}"
    );
    assert!(matches!(envelope.exit_code, 0 | 2), "{envelope:?}");
    if !envelope.stdout.is_empty() {
        assert!(serde_json::from_str::<Value>(&envelope.stdout).unwrap().is_object());
    }
}

/// Faults lie in the text, messages are printable, and no later line hides what the first one does.
/// The first byte picks the language, or SQL.
pub fn command(scratch: &Scratch, input: &[u8]) {
    let Some((pick, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    let Some(&dialect) = DIALECTS.get(usize::from(pick % 9)) else {
        let command = format!("psql -c '{}'", text.replace('\'', r"'\''"));
        scratch.guard.verdict(&scratch.call(&command, Dialect::Bash));
        return;
    };
    let fault = tg_shell::parse(&text, dialect).fault;
    assert!(fault.as_ref().is_none_or(|it| it.offset <= text.len()), "{fault:?}");
    let verdict = scratch.guard.verdict(&scratch.call(&text, dialect));
    for finding in verdict.finding.iter().chain(&verdict.effects) {
        assert_printable(&finding.message());
    }
    if dialect == Dialect::Bash {
        let verdict = scratch.guard.verdict(&scratch.call(&format!("rm -rf ~\n{text}"), dialect));
        assert_eq!(verdict.finding.map(|it| it.decision), Some(Decision::Deny));
    }
}

/// Line ends and a byte order mark change nothing, and no damage hides a call on a later line.
pub fn transcript(scratch: &Scratch, input: &[u8]) {
    let calls = |bytes: &[u8]| {
        let mut calls = Vec::new();
        let mut reader = Reader::new(&scratch.machine, &scratch.project, Detail::Calls);
        let mut visit =
            |line, event: tg_guard::Event<'_>| calls.push(format!("{line} {:?}", event.call));
        reader.read("calls.jsonl".as_ref(), bytes, &mut visit).unwrap();
        calls
    };
    let last = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "the last" } });
    let whole = [input, format!("\n{last}\n").as_bytes()].concat();
    let found = calls(&whole);
    if let Some(saved) = as_on_windows(&whole) {
        assert!(found.last().is_some_and(|call| call.contains("the last")), "{found:?}");
        assert_eq!(calls(&saved), found);
    }
}
