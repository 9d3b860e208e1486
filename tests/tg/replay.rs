//! `tg policy replay`. The transcripts were written by the real clients, driven by a mock model.

mod sessions;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CLAUDE: &str = include_str!("../transcripts/claude.jsonl");
const CODEX: &str = include_str!("../transcripts/codex.jsonl");
const CODEX_SCRIPT: &str = include_str!("../transcripts/codex-script.jsonl");

fn rule(id: &str, lines: &str) -> String {
    format!("[rules.{id}]\ndecision = 'deny'\nreason = 'No.'\ninstead = 'Do without.'\n{lines}\n")
}

fn program(name: &str) -> String {
    rule(name, &format!("on = 'run'\nwhen.program = '{name}'"))
}

fn replay(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run =
        sandbox.tg(&[&["policy", "replay", "--json", "--policy", "new.toml"], arguments].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.json()
}

fn differences(report: &Value) -> Vec<String> {
    let words =
        |it: &Value| format!("{} {} {}", it["shift"], it["rule"], it["calls"]).replace('"', "");
    report["differences"].as_array().into_iter().flatten().map(words).collect()
}

#[test]
fn each_call_of_a_real_transcript_is_judged_once() {
    let sandbox = Sandbox::new();
    let rules = [
        rule("echo", "on = 'run'\nwhen = { command_line = 'echo *', tool = 'Bash' }"),
        rule("edit", "on = 'write'\nwhen = { path = '//home/dev/app/*.txt', content = '*ne*' }"),
        rule(
            "mcp",
            "on = 'mcp'\nwhen = { mcp.server = 'demo', mcp.tool = 'echo', cwd = '//home/dev/app' }",
        ),
    ];
    sandbox.write("new.toml", rules.concat());
    let wide = |text: String| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for transcript in [CLAUDE, CODEX, CODEX_SCRIPT] {
        let saved = format!("\u{FEFF}{}", transcript.replace('\n', "\r\n"));
        for bytes in [transcript.into(), saved.clone().into_bytes(), wide(saved)] {
            let report = replay(sandbox.write("t.jsonl", bytes), &["t.jsonl"]);
            assert_eq!(differences(&report), ["refused echo 2", "refused edit 2", "refused mcp 1"]);
            assert_eq!((&report["calls"], &report["unchanged"]), (&json!(8), &json!(3)));
            assert_eq!(
                report["skipped"],
                json!({"damaged": 0, "too_long": 0, "not_understood": 0})
            );
        }
    }
}

#[test]
fn the_machines_transcripts_are_the_default_and_no_state_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("new.toml", program("echo")).policy(&program("zap"));
    let none = sandbox.tg(&["policy", "replay", "--policy", "new.toml"]);
    assert!(none.code == 2 && none.stderr.contains(".claude/projects"), "{none:?}");
    sandbox
        .write("~/.claude/projects/app/one.jsonl", CLAUDE)
        .write("~/c/sessions/2026/a.jsonl", CODEX);
    let home = sandbox.path("~/c");
    let sandbox = sandbox.env("CODEX_HOME", home.to_str().unwrap());
    assert_eq!(differences(&replay(&sandbox, &[])), ["refused echo 4"]);
    assert!(!sandbox.path("~/.cache").exists() && !sandbox.path("~/.local").exists());
}

#[test]
fn payloads_are_reported_by_rule_and_damaged_lines_are_counted() {
    let sandbox = Sandbox::new();
    sandbox.policy(&[program("old"), program("kept")].concat());
    let observed = program("soon") + "mode = 'observe'\n";
    sandbox.write("new.toml", [program("new"), program("kept"), observed].concat());
    let call = |command: &str| sandbox.payload("Bash", json!({ "command": command })).to_string();
    let mut lines = Vec::from_iter(["new 1", "old", "kept", "soon \u{1b}[2J", "new 1"].map(call));
    lines.extend((2..900).map(|number| call(&format!("new {number}"))));
    let gemini = json!({"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": {"command": "old 2"}});
    let unknown = sandbox.payload("Mystery", json!({}));
    lines.extend([gemini.to_string(), unknown.to_string(), "{\"cut\": ".into(), "{}{}".into()]);
    sandbox.write("calls.jsonl", lines.join("\n"));
    let run = sandbox.tg(&["policy", "replay", "calls.jsonl", "--policy", "new.toml"]);
    insta::assert_snapshot!(run.stdout, @r#"
    Newly refused
      new: 900 calls, pass -> deny
        run new 1  calls.jsonl:1
        run new 2  calls.jsonl:6
        run new 3  calls.jsonl:7

    Observed: would be refused in block mode
      soon: 1 call, pass -> deny
        run soon \u{1b}[2J  calls.jsonl:4

    Newly let through
      old: 2 calls, deny -> pass
        run old  calls.jsonl:2
        run old 2  calls.jsonl:904

    Replayed 904 calls from 1 file through new.toml, against the working tree: 1 unchanged.
    Skipped 2 damaged lines, 1 unknown tool call.
    "#);
}

#[test]
fn the_log_shows_what_turning_a_rule_on_would_refuse() {
    let sandbox = Sandbox::new();
    sandbox.policy(&(program("zap") + "mode = 'observe'\n")).commit();
    for command in ["zap a", "ls src", "zap b"] {
        assert_eq!(sandbox.shell(command).verdict(), "pass");
    }
    sandbox.write("new.toml", program("zap"));
    assert_eq!(differences(&replay(&sandbox, &["--log", "--against", "HEAD"])), ["refused zap 2"]);
}

#[test]
fn input_that_cannot_be_replayed_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("new.toml", "").write("bad.toml", "mode = 'of'").write("pretty.json", "{\n}");
    for (policy, file, cause) in [
        ("new.toml", "gone.jsonl", "gone.jsonl cannot be read"),
        ("new.toml", "pretty.json", "one JSON object"),
        ("bad.toml", "pretty.json", "has a mistake: bad.toml:1"),
    ] {
        let run = sandbox.tg(&["policy", "replay", "--policy", policy, file]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

/// A signature that no call holds changes no verdict, and has every call judged in full.
#[test]
fn a_changed_description_is_seen_though_no_rule_differs() {
    let sandbox = Sandbox::new();
    let call = sandbox.payload("Bash", json!({ "command": "show .env" }));
    sandbox.write(".env", "A=1\n").write("calls.jsonl", call.to_string());
    sandbox.write("new.toml", "[programs.show]\nreads.from = 'operands'\n");
    assert_eq!(replay(&sandbox, &["calls.jsonl"])["differences"][0]["shift"], "refused");
}
