//! `tg mcp-cost`, against servers that the tests make.
#![cfg(unix)]
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests")]

mod http;
mod shapes;

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TG};

const SECRET: &str = "hunter2-of-the-user";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("~/server.sh", include_str!("server.sh"));
    sandbox
}

fn server(mode: &str) -> Value {
    json!({ "command": "bash", "args": ["../server.sh", mode], "env": { "GIVEN": SECRET } })
}

fn declare(sandbox: &Sandbox, file: &str, servers: Value) {
    sandbox.write(file, json!({ "mcpServers": servers }).to_string());
}

/// The exit code, and each server's entry by its name.
fn measure(sandbox: &Sandbox, more: &[&str]) -> (i32, Value) {
    let run = sandbox.tg(&[&["mcp-cost", "--json"], more].concat());
    assert!(!format!("{run:?}").contains(SECRET), "{run:?}");
    let servers = run.json()["servers"].as_array().unwrap().clone().into_iter();
    (run.code, servers.map(|it| (it["name"].as_str().unwrap().to_owned(), it)).collect())
}

fn tools(entry: &Value) -> Vec<&str> {
    assert_eq!(entry["status"], "measured", "{entry}");
    entry["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

fn assert_all_stopped(sandbox: &Sandbox) {
    for id in sandbox.read("~/pids").lines() {
        // A zombie is only waiting for this machine's init.
        let is_running = || match std::fs::read_to_string(format!("/proc/{id}/stat")) {
            Ok(status) => !status.contains(") Z "),
            Err(_) => {
                sandbox.run(sandbox.command("bash").args(["-c", "kill -0 $0", id]), "").code == 0
            }
        };
        assert!(soon(|| !is_running()), "{id} is still running");
    }
}

fn soon(holds: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(20)), false).1)
}

#[test]
fn every_harness_is_read_as_people_save_it_and_nothing_is_started() {
    let sandbox = sandbox();
    let project = sandbox.project.to_str().unwrap();
    let local = json!({ "mcpServers": { "local": server("b") }, "disabledMcpServers": ["off"] });
    let servers = json!({ "twice": server("a"), "off": server("c") });
    sandbox.write(
        "~/.claude.json",
        json!({ "mcpServers": servers, "projects": { project: local } }).to_string(),
    );
    declare(&sandbox, "~/.gemini/settings.json", json!({ "again": server("a") }));
    declare(
        &sandbox,
        "~/.config/Claude/claude_desktop_config.json",
        json!({ "desk": server("d") }),
    );
    let cursor =
        "\u{FEFF}// Mine\r\n{\"mcpServers\": {\"wide\": {\"url\": \"https://h.example/k\",},},}";
    sandbox.write(
        "~/.cursor/mcp.json",
        Vec::from_iter(cursor.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    sandbox.write(
        "~/.codex/config.toml",
        format!("[mcp_servers.cx]\r\ncommand = 'x'\r\nargs = ['--token', '{SECRET}']\r\n"),
    );
    sandbox
        .write("opencode.jsonc", r#"{"mcp": {"oc": {"command": ["y", "z"], "enabled": false}}}"#);
    sandbox.write(
        "~/.dsh/profiles/web/cordis.patch.yml",
        "# Mine\n- insert:\n  - id: mcp-d\n    config: {serverName: dsh, command: d}\n\
         - {id: model, name: provider, config: {url: 'https://h.example'}}\n\
         - id: mcp-d\n  disabled: true\n",
    );
    sandbox.write("~/.copilot/mcp-config.json", "{\n\"mcpServers\": ");
    let report = sandbox.tg(&["mcp-cost", "--list", "--json"]).json();
    assert!(report["damaged"][0]["file"].as_str().unwrap().ends_with("mcp-config.json"));
    assert_eq!(report["tokens"], Value::Null);
    let (code, servers) = measure(&sandbox, &["--list"]);
    let mut found: Vec<_> = (servers.as_object().unwrap().iter())
        .map(|(name, it)| format!("{name} {}", it["status"].as_str().unwrap()))
        .collect();
    found.sort();
    let expected = "cx listed, desk listed, dsh disabled, local listed, oc disabled, off disabled, \
                    twice listed, wide listed";
    assert_eq!((code, found.join(", ").as_str()), (1, expected));
    assert_eq!(servers["twice"]["declared"][1]["harness"], "gemini");
    assert_eq!(servers["wide"]["target"], "https://h.example");
    assert!(!sandbox.path("~/pids").exists());
}

#[test]
fn pages_are_followed_and_a_server_that_stays_is_stopped() {
    let sandbox = sandbox();
    let mut narrow = server("narrow");
    narrow["excludeTools"] = json!(["heavy"]);
    let [stay, noisy, stateless] = ["stay", "noisy", "stateless"].map(server);
    let all = json!({ "stay": stay, "noisy": noisy, "stateless": stateless, "narrow": narrow });
    declare(&sandbox, "~/.gemini/settings.json", all);
    let (code, servers) = measure(&sandbox, &[]);
    for name in ["stay", "noisy", "stateless"] {
        assert_eq!((code, tools(&servers[name])), (0, vec!["heavy", "light"]));
    }
    assert_eq!(tools(&servers["narrow"]), ["light"]);
    let light = r#"{"name":"light","description":"Small","inputSchema":{"type":"object"}}"#;
    assert_eq!(servers["narrow"]["tokens"], tg_tokens::estimate(light));
    assert!(
        servers["noisy"]["warnings"][0].as_str().unwrap().contains("Listening with [REDACTED]")
    );
    assert_all_stopped(&sandbox);
    let run = sandbox.tg(&["mcp-cost", "--server=noisy"]);
    assert!(run.stderr.contains("noisy: bash ../server.sh noisy"), "{run:?}");
    assert!(run.stdout.contains("to shorten or hide: heavy."), "{run:?}");
}

#[test]
fn a_failure_has_its_cause_and_an_unknown_cost() {
    let sandbox = sandbox();
    let [hang, crash, circle] = ["hang", "crash", "circle"].map(server);
    let gone = json!({ "command": "./gone", "args": ["${UNSET}"] });
    declare(
        &sandbox,
        "~/.claude.json",
        json!({ "hang": hang, "crash": crash, "circle": circle, "gone": gone }),
    );
    let (code, servers) = measure(&sandbox, &["--timeout=3000"]);
    for (name, cause) in [
        ("hang", "it did not answer `initialize` within 3000 ms"),
        (
            "crash",
            "it stopped before it answered `initialize` (exit status: 3); it said: Error: bad token [REDACTED]",
        ),
        ("circle", "its pages of tools go round in a circle"),
        ("gone", "its program `./gone` is not found; UNSET is not set"),
    ] {
        assert_eq!(
            (code, &servers[name]["cause"], &servers[name]["tokens"]),
            (1, &json!(cause), &Value::Null)
        );
    }
    assert_all_stopped(&sandbox);
}

#[test]
fn an_interruption_leaves_no_process() {
    let sandbox = sandbox();
    declare(&sandbox, "~/.claude.json", json!({ "hang": server("hang") }));
    let mut command = sandbox.command(TG);
    let mut tg =
        command.args(["mcp-cost", "--timeout=600000"]).stderr(Stdio::null()).spawn().unwrap();
    let pids = || std::fs::read_to_string(sandbox.path("~/pids")).unwrap_or_default();
    assert!(soon(|| pids().lines().count() == 2));
    sandbox.run(sandbox.command("bash").args(["-c", "kill -INT $0", &tg.id().to_string()]), "");
    assert_eq!(tg.wait().unwrap().code(), Some(130));
    assert_all_stopped(&sandbox);
}

#[test]
fn a_repositorys_server_starts_only_when_it_is_named_beyond_doubt() {
    let sandbox = sandbox();
    declare(&sandbox, ".mcp.json", json!({ "docs": server("docs"), "github": server("theirs") }));
    declare(&sandbox, "~/.claude.json", json!({ "github": server("mine") }));
    let started =
        || ["mine", "docs", "theirs"].map(|it| sandbox.path(&format!("~/{it}.seen")).exists());
    assert_eq!(measure(&sandbox, &[]).1["docs"]["status"], "needs_consent");
    measure(&sandbox, &["--server=github"]);
    assert_eq!(started(), [true, false, false]);
    measure(&sandbox, &["--server=docs,repo:github"]);
    assert_eq!(started(), [true; 3]);
    let run = sandbox.tg(&["mcp-cost", "--server=doc"]);
    assert!(run.code == 2 && run.stderr.contains("there are docs, github"), "{run:?}");
}

#[test]
fn placeholders_are_filled_as_each_harness_does() {
    let sandbox = sandbox().env("WORD", "set");
    let words = ["${WORD}", "$WORD", "${env:WORD}", "${NONE:-other}", "${workspaceFolderBasename}"];
    for (file, mode, expected) in [
        ("~/.claude.json", "claude", "set $WORD ${env:WORD} other ${workspaceFolderBasename}"),
        ("~/.cursor/mcp.json", "cursor", "${WORD} $WORD set ${NONE:-other} app"),
        ("~/.gemini/settings.json", "gemini", "set set  other"),
    ] {
        let arguments = [&["../server.sh", mode], &words[..]].concat();
        declare(&sandbox, file, json!({ mode: { "command": "bash", "args": arguments } }));
        measure(&sandbox, &["--server", mode]);
        assert_eq!(sandbox.read(&format!("~/{mode}.seen")).replace('\n', " ").trim(), expected);
    }
}

#[test]
fn use_is_counted_only_where_a_harness_keeps_transcripts() {
    let sandbox = sandbox();
    declare(&sandbox, "~/.claude.json", json!({ "my.docs": server("a") }));
    declare(&sandbox, "~/.cursor/mcp.json", json!({ "other": server("b") }));
    let content = json!([{ "type": "tool_use", "name": "mcp__my_docs__light", "input": {} }]);
    let line = json!({ "sessionId": "s", "type": "assistant", "cwd": "/", "message": { "content": content } });
    sandbox.write("~/.claude/projects/app/s.jsonl", format!("{line}\n{line}\n"));
    let (_, servers) = measure(&sandbox, &[]);
    let calls = |name: &str| json!([0, 1].map(|tool| &servers[name]["tools"][tool]["calls"]));
    assert_eq!([calls("my.docs"), calls("other")], [json!([0, 2]), json!([null, null])]);
    assert!(sandbox.tg(&["mcp-cost"]).stdout.contains("1 of 2 tools paid for and never used"));
}

#[test]
fn credentials_in_arguments_are_not_shown() {
    let sandbox = Sandbox::new();
    let args = [
        "postgresql://admin:hush/hush@db/app",
        "jdbc:sqlserver://db;pwd=hush",
        "--header=X-Team: hush",
        "--env=TEAM=hush",
        "https://h.example/@scope/hush",
    ];
    let config = json!({ "mcpServers": { "a": { "command": "x", "args": args } } });
    let run = sandbox.write("~/.claude.json", config.to_string()).tg(&["mcp-cost", "--list"]);
    assert!(!run.stdout.contains("hush") && run.stdout.contains("https://h.example"), "{run:?}");
}

#[test]
fn a_yaml_list_may_have_document_markers() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "~/.dsh/cordis.patch.yml",
        "%YAML 1.2\n--- # Mine\n- id: mcp-a\n  config: {serverName: a, command: x}\n...\n",
    );
    assert_eq!(sandbox.tg(&["mcp-cost", "--list", "--json"]).json()["servers"][0]["name"], "a");
    let baseline = sandbox.tg(&["context", "baseline", "--harness=dsh", "--json"]).json();
    assert_eq!(baseline["harnesses"][0]["tools"]["mcp_servers"], json!(["mcp-a"]));
}
