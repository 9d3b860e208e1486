//! The harnesses that `crate::harness` does not speak: by recorded payloads, or by those in their
//! documentation.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

mod documented;
#[cfg(unix)]
mod install;
mod like;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::guarded;
use crate::sandbox::{Run, Sandbox};

/// Each harness, what its recordings of a call start with, and where a shell call's command is.
const RECORDED: [(&str, &str, &str); 5] = [
    ("qwen", "PreToolUse", "/tool_input/command"),
    ("droid", "PreToolUse", "/tool_input/command"),
    ("kimi", "PreToolUse", "/tool_input/command"),
    ("cline", "tool_call", "/tool_call/input/commands/0"),
    ("pi", "tool_call", "/input/command"),
];

fn folder(harness: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/payloads", harness].iter().collect()
}

/// A recorded payload, moved into the project of `sandbox`.
fn recorded(sandbox: &Sandbox, harness: &str, name: &str) -> Value {
    let text = fs::read_to_string(folder(harness).join(format!("{name}.json"))).unwrap();
    let project = json!(sandbox.project).to_string();
    serde_json::from_str(&text.replace("/home/dev/app", project.trim_matches('"'))).unwrap()
}

fn shell_call(sandbox: &Sandbox, harness: &str, command: &str) -> Value {
    let (_, event, place) = RECORDED.iter().find(|(name, ..)| *name == harness).unwrap();
    let mut payload = recorded(sandbox, harness, &format!("{event}-shell"));
    *payload.pointer_mut(place).unwrap() = command.into();
    payload
}

/// The rule that an answer names.
fn rule(run: &Run) -> &str {
    let text = if run.stdout.is_empty() { &run.stderr } else { &run.stdout };
    text.split_once("token-guard [").and_then(|(_, it)| it.split(']').next()).unwrap_or("none")
}

#[test]
fn every_recorded_payload_is_understood_and_passes_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("lists.contract_skip = ['always']");
    for (harness, ..) in RECORDED {
        for file in fs::read_dir(folder(harness)).unwrap() {
            let name = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
            let run = sandbox.hook(harness, &recorded(&sandbox, harness, &name));
            assert_eq!((run.code, &*run.stdout, &*run.stderr), (0, "", ""), "{harness} {name}");
        }
    }
}

#[test]
fn every_recorded_call_is_read_as_what_it_does() {
    let sandbox = Sandbox::new();
    let rules = [
        ("shell", "on = 'run'\nwhen.program = 'echo'"),
        ("read", "on = 'read'\nwhen.path = 'a.txt'"),
        ("edit", "on = 'write'\nwhen = { path = 'a.txt', content = '*newtext*' }"),
        ("write", "on = 'write'\nwhen = { path = 'b.txt', content = '*one*' }"),
        ("search", "on = 'search'\nwhen.harness = '*'"),
        ("mcp", "on = 'mcp'\nwhen = { mcp.server = 'demo', mcp.tool = 'echo' }"),
    ];
    let refusal = "decision = 'deny'\nreason = 'No.'\ninstead = 'Do without.'";
    let policy = rules.map(|(kind, test)| format!("[rules.no-{kind}]\n{test}\n{refusal}\n"));
    sandbox.user_policy(&policy.concat());
    for (harness, event, _) in RECORDED {
        for (kind, _) in rules {
            let payload = recorded(&sandbox, harness, &format!("{event}-{kind}"));
            assert_eq!(rule(&sandbox.hook(harness, &payload)), format!("no-{kind}"), "{harness}");
        }
    }
}

#[test]
fn a_question_is_refused_where_the_call_would_run() {
    let sandbox = guarded();
    let nested = "/hookSpecificOutput/permissionDecision";
    for (harness, place, answer, code) in [
        ("qwen", nested, json!("ask"), 0),
        ("droid", nested, json!("deny"), 2),
        ("kimi", nested, json!("deny"), 0),
        ("cline", "/cancel", json!(true), 0),
        ("pi", "/decision", json!("deny"), 0),
    ] {
        let run = sandbox.hook(harness, &shell_call(&sandbox, harness, "risky"));
        assert_eq!((run.json().pointer(place), run.code), (Some(&answer), code), "{run:?}");
        assert!(answer == "ask" || run.stdout.contains("tg approve"), "{run:?}");
    }
    let mut attended = shell_call(&sandbox, "pi", "risky");
    attended["hasUI"] = true.into();
    assert_eq!(sandbox.hook("pi", &attended).json()["decision"], "ask");
}

#[test]
fn a_hook_that_was_meant_for_claude_code_answers_as_its_sender_needs() {
    let sandbox = guarded();
    let rule = "decision = 'ask'\nreason = 'It is {harness}.'\ninstead = 'Wait.'";
    sandbox.user_policy(&format!("[rules.who]\non = 'run'\nwhen.program = 'who'\n{rule}"));
    for (harness, decision) in [("qwen", "ask"), ("droid", "deny"), ("kimi", "deny")] {
        let run = sandbox.hook("claude", &shell_call(&sandbox, harness, "who"));
        assert!(run.reason().contains(&format!("It is {harness}.")), "{run:?}");
        assert_eq!(run.json()["hookSpecificOutput"]["permissionDecision"], decision);
    }
}

#[test]
fn every_item_of_a_call_that_holds_several_is_judged() {
    let sandbox = guarded();
    let mut payload = recorded(&sandbox, "cline", "tool_call-shell");
    for (tool, input, expected) in [
        ("run_commands", json!({"commands": ["true", "forbidden"]}), "no-run"),
        ("run_commands", json!({"commands": "true && forbidden"}), "no-run"),
        (
            "run_commands",
            json!({"commands": [{"command": "env", "args": ["forbidden"]}]}),
            "no-run",
        ),
        ("run_commands", json!(["true", "forbidden"]), "no-run"),
        ("run_commands", json!({"cmd": "forbidden"}), "no-run"),
        ("run_commands", json!("forbidden"), "no-run"),
        ("run_commands", json!({"commands": ["echo", "echo forbidden"]}), "none"),
        ("read_files", json!({"files": [{"path": "a"}, {"path": "private/b"}]}), "no-file"),
        ("read_files", json!({"file_paths": ["a", "private/b"]}), "no-file"),
        ("read_files", json!({"filePath": "private/b"}), "no-file"),
        (
            "fetch_web_content",
            json!({"requests": [{"url": "https://forbidden.example"}]}),
            "no-fetch",
        ),
    ] {
        payload["tool_call"] = json!({"name": tool, "input": input});
        let run = sandbox.hook("cline", &payload);
        assert_eq!((rule(&run), &*run.stderr), (expected, ""), "{input}");
    }
}

#[test]
fn a_secret_is_masked_where_a_result_can_be_replaced() {
    let (sandbox, key) = (Sandbox::new(), ["AKIA", "Q2W3E4R5T6Y7U8I9"].concat());
    for (harness, name, from, to) in [
        ("qwen", "PostToolUse-shell", "/tool_response/llmContent", "/stopReason"),
        ("cline", "tool_result-shell", "/tool_result/output/0/result", "/output/0/result"),
        ("cline", "tool_result-shell-failed", "/tool_result/output/0/result", "/output/0/result"),
        ("pi", "tool_result-shell", "/content/0/text", "/content/0/text"),
    ] {
        let mut payload = recorded(&sandbox, harness, name);
        *payload.pointer_mut(from).unwrap() = format!("using {key}").into();
        let answer = sandbox.hook(harness, &payload).json();
        let text = answer.pointer(to).and_then(Value::as_str).unwrap_or_default();
        assert!(text.starts_with("using [REDACTED:aws-key]"), "{harness}: {answer}");
    }
}
