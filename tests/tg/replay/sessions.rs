//! `tg policy replay` with no candidate: past sessions through the whole guard.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const GEMINI: &str = include_str!("../../transcripts/gemini.jsonl");
const ASK: &str = "[rules.zap]\non = 'run'\nwhen.program = 'zap'\ndecision = 'ask'\n\
    reason = 'Zap.'\ninstead = 'Do without.'\n";

/// A Claude Code transcript of calls, each with its input, its output and whether it failed.
fn transcript(sandbox: &Sandbox, id: &str, calls: &[(&str, Value, &str, bool)]) -> String {
    let line = |kind: &str, content: Value| {
        let mut line = json!({ "type": kind, "sessionId": id, "cwd": sandbox.path("") });
        line["message"] = json!({ "content": [content] });
        format!("{line}\n")
    };
    let lines = calls.iter().enumerate().map(|(number, (name, input, output, failed))| {
        let id = format!("call-{number}");
        line("assistant", json!({ "type": "tool_use", "id": id, "name": name, "input": input }))
            + &line(
                "user",
                json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed }),
            )
    });
    lines.collect()
}

fn bash<'o>(command: &str, output: &'o str, failed: bool) -> (&'static str, Value, &'o str, bool) {
    ("Bash", json!({ "command": command }), output, failed)
}

fn replay(sandbox: &Sandbox) -> Value {
    let run = sandbox.tg(&["policy", "replay", "--json"]);
    assert_eq!(run.code, 0, "{run:?}");
    run.json()
}

fn count(report: &Value, rule: &str) -> u64 {
    let rules = report["rules"].as_array().unwrap().iter().filter(|it| it["rule"] == rule);
    rules.map(|it| it["count"].as_u64().unwrap()).sum()
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| match std::fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => files(&path).into_iter().chain([(path, Vec::new())]).collect(),
    });
    all.collect()
}

#[test]
fn the_sessions_of_each_harness_are_found_and_their_results_are_played() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        "[rules.heard]\non = 'result'\nwhen.content.regex = '^(Output: )?hello[[:space:]]*$'\ndecision = 'note'\nreason = 'Hm.'\n\
         [rules.here]\non = 'read'\nwhen.path = '//srv/shop/notes.txt'\ndecision = 'deny'\nreason = 'No.'\ninstead = 'Go on.'\n",
    );
    let document = Vec::from_iter(GEMINI.lines().map(|it| it.replace("12:00", "13:00")));
    let document = format!(
        "{{\n\"projectHash\": \"9f2e\", \"startTime\": \"x\", \"messages\": [\n{}]}}",
        document[4]
    );
    sandbox
        .write("~/.claude/projects/app/one.jsonl", include_str!("../../transcripts/claude.jsonl"))
        .write(
            "~/.claude/projects/app/resumed.jsonl",
            include_str!("../../transcripts/claude.jsonl"),
        )
        .write("~/.codex/sessions/a.jsonl", include_str!("../../transcripts/codex.jsonl"))
        .write("~/.codex/sessions/b.jsonl", include_str!("../../transcripts/codex-script.jsonl"))
        .write("~/.gemini/tmp/shop/.project_root", "/srv/shop")
        .write("~/.gemini/tmp/shop/chats/old.json", document)
        .write("~/.gemini/tmp/shop/chats/new.jsonl", format!("{GEMINI}{{\"cut\": "));
    let report = replay(&sandbox);
    assert_eq!((&report["calls"], &report["sessions"]), (&json!(27), &json!(5)), "{report:#}");
    assert_eq!((count(&report, "heard"), count(&report, "here")), (5, 1), "{report:#}");
    assert_eq!(report["skipped"], json!({ "damaged": 1, "too_long": 0, "not_understood": 0 }));
}

#[test]
fn the_breaker_trips_and_results_are_cut_but_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.js", "let a = 0;\n").commit().write("src/a.js", "let a = 1;\n");
    let long = String::from_iter((0..900).map(|it| format!("compiling the module number {it}\n")));
    let failure = "Exit code 1\nFAIL test/a.test.js > adds\nAssertionError: expected 1 to be 2\n";
    let mut calls = vec![bash("./build", &long, false)];
    for round in 1..7 {
        let [old, new] = [round, round + 1].map(|it| format!("let a = {it};"));
        let edit =
            json!({ "file_path": sandbox.path("src/a.js"), "old_string": old, "new_string": new });
        calls.extend([("Edit", edit, "Done", false), bash("npm test", failure, true)]);
    }
    calls.extend([
        bash("npm test", "Tests 1 passed (1)", false),
        bash("git reset --hard", "", false),
    ]);
    sandbox.write("~/.claude/projects/app/one.jsonl", transcript(&sandbox, "s", &calls));
    let everything = || [files(&sandbox.path("~/")), files(&sandbox.path(""))];
    let (before, report) = (everything(), replay(&sandbox));
    assert!(everything() == before);
    assert!(count(&report, "same-failure") > 0 && count(&report, "big-result") == 1, "{report:#}");
    assert_eq!(count(&report, "breaker-open"), 0);
}

#[test]
fn a_yes_is_remembered_and_the_report_says_how_to_tune_the_rule() {
    let sandbox = Sandbox::new();
    sandbox.policy(&format!("{ASK}remember = {{ same = ['program'], for = 'session' }}\n"));
    let key = ["ghp_", "q8Zr4Ttx7Gq2xLp9aB3dK5mN1vC6yH0sJ2wE"].concat();
    let calls = [
        bash(&format!("zap a | login {key}"), "The user doesn't want to proceed", true),
        bash("zap b", "", false),
        bash("zap c", "", false),
        bash("ls", "", false),
    ];
    sandbox.write("~/.claude/projects/app/one.jsonl", transcript(&sandbox, "s", &calls[1..]));
    assert_eq!(count(&replay(&sandbox), "zap"), 1);
    sandbox.write("~/.claude/projects/app/one.jsonl", transcript(&sandbox, "s", &calls));
    let text = sandbox.tg(&["policy", "replay"]).stdout;
    for expected in
        ["zap b  ~/.claude/projects/app/one.jsonl:3", "2 stops, or 500 per", "tg policy off "]
    {
        assert!(text.contains(expected) && !text.contains(&key), "{text}");
    }
}

#[test]
fn what_the_user_has_trusted_counts() {
    let sandbox = Sandbox::new();
    let calls = [bash("zap", "", false)];
    sandbox.write("~/.claude/projects/app/one.jsonl", transcript(&sandbox, "s", &calls));
    sandbox.user_policy(ASK).policy("[rules.zap]\nmode = 'off'\n");
    assert_eq!(count(&replay(&sandbox), "zap"), 1);
    sandbox.tg(&["policy", "trust"]);
    assert_eq!(count(&replay(&sandbox), "zap"), 0);
}
