//! Whatever the hook is given, it exits as the harness's table says and names the cause.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::harness::Harness::{self, Gemini};
use crate::harness::guarded;
use crate::sandbox::{Sandbox, TG};

#[test]
fn an_unreadable_payload_lets_the_call_go_on_and_is_named() {
    let sandbox = Sandbox::new();
    for (stdin, cause) in [
        ("", "is empty"),
        (" \n", "is empty"),
        (r#"{"tool_name": "Ba"#, "cut short"),
        ("hello", "not JSON"),
        ("[1]", "not a JSON object"),
        ("{}", "no event and no tool"),
    ] {
        for (harness, silence) in
            [("claude", ""), ("copilot", ""), ("gemini", "{}\n"), ("cursor", "{}\n")]
        {
            let run = sandbox.tg_with(&["hook", harness], stdin);
            assert_eq!((run.code, run.stdout.as_str()), (0, silence), "{harness} {stdin}");
            assert!(run.stderr.contains(cause), "{harness} {stdin}: {run:?}");
        }
    }
}

#[test]
fn on_error_decides_about_a_call_that_cannot_be_judged() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(r#"on_error = "deny""#);
    for harness in Harness::ALL {
        let reason = harness.refusal(&sandbox.tg_with(&["hook", &harness.name()], "{"));
        assert!(reason.is_some_and(|reason| reason.contains("cut short")), "{harness:?}");
    }
    sandbox.user_policy(r#"on_error = "ask""#);
    assert_eq!(sandbox.tool("Teleport", json!({})).decision(), "ask");
    assert_eq!(sandbox.tool("Bash", json!({"command": 7})).decision(), "ask");
    assert_eq!(sandbox.tool("TodoWrite", json!({})).decision(), "pass");
    let nap = sandbox.hook("claude", &json!({"hook_event_name": "Nap"}));
    assert!(nap.stdout.is_empty() && nap.stderr.contains("no event `Nap`"), "{nap:?}");
}

#[test]
fn an_unknown_tool_passes_and_is_named() {
    let run = Sandbox::new().tool("Tele\u{1b}port", json!({}));
    assert_eq!(run.decision(), "pass");
    assert!(run.stderr.contains(r"`Tele\u{1b}port` is unknown"), "{run:?}");
}

#[test]
fn wrong_usage_is_named_and_the_call_is_still_judged() {
    let sandbox = guarded();
    for (arguments, cause) in [
        (&["hook"][..], "no harness is named"),
        (&["hook", "gemeni"], "no harness `gemeni`"),
        (&["hook", "gemini", "--evnt"], "`--evnt` is not expected"),
        (&["hook", "gemini", "--event"], "needs a value"),
    ] {
        for (command, is_refused) in [("true", false), ("forbidden", true)] {
            let payload = Gemini.payload(&sandbox, crate::harness::Act::Shell(command)).unwrap();
            let run = sandbox.tg_with(arguments, payload.to_string());
            assert_eq!(Gemini.refusal(&run).is_some(), is_refused, "{run:?}");
            assert!(run.stderr.contains(cause), "{run:?}");
        }
    }
}

#[test]
fn a_payload_is_judged_however_it_is_encoded() {
    let sandbox = guarded();
    let text = sandbox.payload("Bash", json!({"command": "forbidden X", "more": "Y"})).to_string();
    let deep = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
    for stdin in [
        format!("\u{FEFF}\u{FEFF}{text}\r\n").into_bytes(),
        format!("{text}{text} and more").into_bytes(),
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace(" X", r" \ud800").into_bytes(),
        text.replace(" X", " \0").bytes().map(|byte| if byte == 0 { 0xFF } else { byte }).collect(),
        text.replace(r#""Y""#, &deep).into_bytes(),
        text.replace(r#""Y""#, &json!("\"}".repeat(100_000)).to_string()).into_bytes(),
    ] {
        assert_eq!(sandbox.tg_with(&["hook", "claude"], stdin).verdict(), "deny no-run");
    }
}

#[test]
fn a_payload_over_the_limit_is_named() {
    let stdin = format!(r#"{{"a": "{}"}}"#, "a".repeat(64 << 20));
    let run = Sandbox::new().tg_with(&["hook", "claude"], stdin);
    assert!(run.decision() == "pass" && run.stderr.contains("larger than 64 MiB"), "{run:?}");
}

#[test]
fn a_result_without_its_shape_is_not_replaced_by_nothing() {
    let sandbox = Sandbox::new();
    let mut payload = sandbox.payload("Write", json!({ "file_path": "a", "content": "b" }));
    payload["hook_event_name"] = "PostToolUse".into();
    payload["error"] = "It cannot be written.\n".repeat(50).into();
    sandbox.user_policy("[rules.cut]\non = 'result'\ndecision = 'trim'\nreason = 'Cut.'\n");
    assert_eq!(sandbox.hook("claude", &payload).stdout, "");
}

#[test]
fn stdin_may_stay_open() {
    let sandbox = guarded();
    let whole = sandbox.payload("Bash", json!({"command": "forbidden"})).to_string();
    for (sent, expected) in [(whole.as_str(), "no-run"), ("{", "stayed open")] {
        let mut command = sandbox.command(TG);
        command.args(["hook", "claude"]).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(sent.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && said.contains(expected), "{said}");
    }
}

#[test]
fn without_a_home_the_project_policy_still_holds() {
    let sandbox = Sandbox::new().env("HOME", "");
    sandbox.policy(crate::harness::POLICY);
    let run = sandbox.shell("forbidden");
    assert!(run.verdict() == "deny no-run" && run.stderr.contains("HOME is not set"), "{run:?}");
}

#[test]
fn a_deleted_working_directory_is_named() {
    let sandbox = guarded();
    let script = r#"mkdir gone && cd gone && rmdir ../gone && exec "$0" hook claude"#;
    let payload = json!({"tool_name": "Bash", "tool_input": {"command": "forbidden"}});
    let run = sandbox.run(sandbox.command("bash").args(["-c", script, TG]), payload.to_string());
    assert!(run.verdict() == "deny no-run" && run.stderr.contains("working directory"), "{run:?}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(TG);
    let output =
        command.args(["init", "--target", "all", "--dry-run"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
