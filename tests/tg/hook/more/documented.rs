//! The harnesses whose real clients have not been tried. Payloads follow their documentation.

use serde_json::{Value, json};

use super::rule;
use crate::harness::guarded;
use crate::sandbox::Sandbox;

fn call(sandbox: &Sandbox, harness: &str, tool: &str, input: &Value) -> Value {
    let cwd = &sandbox.project;
    let mut payload = match harness {
        "kilo" => {
            let event = "tool.execute.before";
            return json!({"opencode": 1, "event": event, "cwd": cwd, "tool": tool, "args": input});
        }
        "crush" => json!({"event": "PreToolUse", "cwd": cwd}),
        "goose" => json!({"event": "PreToolUse", "working_dir": cwd, "matcher_context": tool}),
        "vibe" => json!({"hook_event_name": "pre_tool", "cwd": cwd, "parent_session_id": null}),
        _ => json!({"hook_event_name": "PreToolUse", "cwd": cwd}),
    };
    payload["session_id"] = "abc-123".into();
    payload["tool_name"] = tool.into();
    payload["tool_input"] = input.clone();
    payload
}

#[test]
fn a_question_becomes_a_refusal_in_the_documented_words() {
    let sandbox = guarded();
    for (harness, tool, place, word, code) in [
        ("codebuddy", "Bash", "/hookSpecificOutput/permissionDecision", Some("deny"), 0),
        ("qoder", "Bash", "/decision", None, 2),
        ("crush", "bash", "/decision", Some("deny"), 0),
        ("goose", "developer__shell", "/decision", Some("block"), 0),
        ("vibe", "file_system.bash", "/decision", Some("deny"), 0),
        ("vibe", "process.start", "/decision", Some("deny"), 0),
        ("kilo", "bash", "/decision", Some("deny"), 0),
    ] {
        let run =
            |it| sandbox.hook(harness, &call(&sandbox, harness, tool, &json!({"command": it})));
        let (refused, passed) = (run("risky"), run("true"));
        let said = refused.json().pointer(place).cloned();
        assert_eq!((said, refused.code), (word.map(Value::from), code), "{refused:?}");
        assert_eq!(rule(&refused), "risky");
        assert_eq!((passed.code, &*passed.stdout, &*passed.stderr), (0, "", ""), "{harness}");
    }
}

#[test]
fn files_addresses_and_servers_are_found_in_their_tools() {
    let (sandbox, it) = (guarded(), "private/a");
    for (harness, tool, input, expected) in [
        ("codebuddy", "Read", json!({"file_path": it}), "no-file"),
        (
            "qoder",
            "Edit",
            json!({"file_path": it, "old_string": "a", "new_string": "b"}),
            "no-file",
        ),
        ("qoder", "mcp__demo__forbidden", json!({}), "no-mcp"),
        ("crush", "view", json!({"file_path": it}), "no-file"),
        ("crush", "download", json!({"url": "https://example.com", "file_path": it}), "no-file"),
        ("crush", "fetch", json!({"url": "https://forbidden.example"}), "no-fetch"),
        ("crush", "mcp_demo_forbidden", json!({}), "no-mcp"),
        ("goose", "developer__edit", json!({"path": it, "before": "a", "after": "b"}), "no-file"),
        ("goose", "demo__forbidden", json!({}), "no-mcp"),
        ("vibe", "file_system.read_file", json!({"path": it}), "no-file"),
        ("vibe", "file_system.write_file", json!({"path": it, "content": "a"}), "no-file"),
        ("vibe", "mcp_demo.forbidden", json!({}), "no-mcp"),
        ("kilo", "read", json!({"filePath": it}), "no-file"),
    ] {
        let run = sandbox.hook(harness, &call(&sandbox, harness, tool, &input));
        assert_eq!(rule(&run), expected, "{harness} {tool}");
    }
}
