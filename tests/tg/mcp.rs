//! `tg mcp` over real stdio, and its entry in the harnesses' settings.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a fixture should fail its test")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TG};

struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn new(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(TG);
        let mut server =
            command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        assert_eq!(client.ask("initialize", hello)["result"]["serverInfo"]["name"], "token-guard");
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The tool's answer, or its error.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let reply = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap();
        if reply["result"]["isError"] == true {
            return Err(text.to_owned());
        }
        Ok(serde_json::from_str(text).unwrap())
    }

    fn check(&mut self, tool: &str, input: Value) -> Value {
        self.call("token_guard_check", json!({ "tool": tool, "input": input })).unwrap()
    }
}

#[test]
fn it_lists_two_cheap_tools_and_ends_with_its_input() {
    let mut client = Client::new(&Sandbox::new());
    let tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!([&tools[0]["name"], &tools[1]["name"]], ["token_guard_check", "token_guard_status"]);
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["tool", "input"]));
    assert!(tools.to_string().len() < 1000, "{tools}");
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn a_check_gives_the_hooks_verdict_in_any_harnesses_words() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write(".env", "A=1\n"));
    for (tool, input) in [
        ("Bash", json!({ "command": "cat .env" })),
        ("run_in_terminal", json!({ "command": "cat .env" })),
        ("Read", json!({ "file_path": ".env" })),
        ("view", json!({ "path": ".env" })),
    ] {
        let answer = client.check(tool, input);
        assert_eq!([&answer["decision"], &answer["rule"]], ["ask", "read-env-file"], "{tool}");
    }
    let touch = json!({ "command": "touch made" });
    assert_eq!(client.check("Bash", touch.clone()), json!({ "decision": "allow" }));
    assert!(!sandbox.path("made").exists());

    let rule = "[rules.no-touch]\non = 'run'\nwhen.program = 'touch'\ndecision = 'deny'\n\
                reason = 'No.'\ninstead = 'Ask.'\n";
    sandbox.write("part/.token-guard/policy.toml", format!("{rule}[packs.economy]\nmode = 'warn'"));
    let arguments = json!({ "tool": "Bash", "input": touch, "path": "part" });
    assert_eq!(client.call("token_guard_check", arguments).unwrap()["rule"], "no-touch");
    let status = client.call("token_guard_status", json!({ "path": "part" })).unwrap();
    assert_eq!(status["files"], json!([sandbox.path("part/.token-guard/policy.toml")]));
    assert_eq!(client.call("token_guard_status", json!({})).unwrap()["files"], json!([]));
}

#[test]
fn bad_arguments_are_tool_errors_and_paths_stay_inside() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(sandbox.write("file", ""));
    for (arguments, cause) in [
        (json!({ "input": {} }), "missing field `tool`"),
        (json!({ "tool": "Bash", "input": 7 }), "input: invalid type"),
        (json!({ "tool": "Bash", "input": {} }), "lacks its arguments"),
        (
            json!({ "tool": "Bash", "input": { "command": "ls" }, "path": ".." }),
            "not in the project",
        ),
    ] {
        let error = client.call("token_guard_check", arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(&sandbox.home, sandbox.path("out")).unwrap();
    for path in ["..", "../missing", "out", "file", "a\0b", sandbox.home.to_str().unwrap()] {
        assert!(client.call("token_guard_status", json!({ "path": path })).is_err(), "{path}");
    }
    assert!(client.ask("tools/call", json!({ "name": "nothing" }))["error"].is_object());
    assert_eq!(client.call("token_guard_status", json!({})).unwrap()["mode"], "block");
}

#[test]
fn asking_about_a_call_is_not_making_it() {
    let input = json!({ "tool": "Bash", "input": { "command": "cat ~/.ssh/id_rsa" } });
    let run = Sandbox::new().tool("mcp__token-guard__token_guard_check", input);
    assert_eq!(run.verdict(), "pass");
}

const CURSOR: &str =
    "{\r\n\t// Mine\r\n\t\"mcpServers\": { \"db\": { \"command\": \"db\" }, }\r\n}";
const CODEX: &str = "# Mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db' # Local\r\n";

#[test]
fn the_entry_is_merged_once_and_the_files_are_given_back() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.cursor/mcp.json", CURSOR).write("~/.codex/config.toml", CODEX);
    assert_eq!(sandbox.tg(&["init", "--target", "mcp"]).code, 0);
    let (cursor, codex) =
        (sandbox.read("~/.cursor/mcp.json"), sandbox.read("~/.codex/config.toml"));
    assert!(cursor.contains("// Mine") && cursor.contains("\"token-guard\""), "{cursor}");
    assert!(codex.starts_with(CODEX), "{codex}");
    let codex: Value = toml::from_str(&codex).unwrap();
    assert_eq!(codex["mcp_servers"]["token-guard"]["args"], json!(["mcp"]));
    assert!(!sandbox.path("~/.cursor/hooks.json").exists());
    assert!(!sandbox.tg(&["init", "--target", "mcp"]).stdout.contains("updated"));

    sandbox.write(
        "~/.codex/config.toml",
        format!("x = 1\r\n{}", sandbox.read("~/.codex/config.toml")),
    );
    assert_eq!(sandbox.tg(&["uninstall"]).code, 0);
    assert_eq!(sandbox.read("~/.cursor/mcp.json"), CURSOR);
    assert_eq!(sandbox.read("~/.codex/config.toml"), format!("x = 1\r\n{CODEX}"));
}

#[test]
fn an_entry_and_hooks_in_one_file_come_and_go_apart() {
    let (sandbox, file, own) = (Sandbox::new(), "~/.gemini/settings.json", "{\"theme\": \"a\"}");
    let has = |key: &str| sandbox.read(file).contains(key);
    sandbox.write(file, own).tg(&["init", "--target", "gemini"]);
    assert!(has("mcpServers") && has("BeforeTool"));
    sandbox.tg(&["uninstall", "--target", "mcp"]);
    assert!(!has("mcpServers") && has("BeforeTool"));
    sandbox.tg(&["init", "--target", "mcp"]);
    assert!(has("mcpServers") && has("BeforeTool"));
    sandbox.tg(&["uninstall"]);
    assert_eq!(sandbox.read(file), own);
}

#[test]
fn a_dead_entry_is_repaired_and_a_foreign_one_is_kept() {
    let (sandbox, file) = (Sandbox::new(), "~/.cursor/mcp.json");
    let with = |entry: Value| json!({ "mcpServers": { "token-guard": entry } }).to_string();
    sandbox
        .write(file, with(json!({ "command": "/gone/tg", "args": ["mcp"], "env": { "A": "1" } })));
    assert!(sandbox.tg(&["doctor"]).stdout.contains("The MCP entry runs `/gone/tg`"));
    sandbox.tg(&["init", "--target", "mcp"]);
    assert!(!sandbox.read(file).contains("/gone") && sandbox.read(file).contains("\"A\""));
    let status = sandbox.tg(&["status", "--json"]).json();
    assert!(status["mcp"]["harnesses"].as_array().unwrap().contains(&json!("cursor")));

    let foreign = with(json!({ "command": "node", "args": ["server.js"] }));
    let run = sandbox.write(file, &foreign).tg(&["init", "--target", "mcp"]);
    assert!(run.stdout.contains("--replace-older"), "{run:?}");
    sandbox.tg(&["uninstall"]);
    assert_eq!(sandbox.read(file), foreign);
    sandbox.tg(&["init", "--target", "mcp", "--replace-older"]);
    assert!(!sandbox.read(file).contains("server.js"));

    let run = sandbox.write(file, "{ broken").tg(&["init", "--target", "mcp"]);
    assert!(run.code == 1 && run.stdout.contains("not valid JSON"), "{run:?}");
    assert_eq!(sandbox.read(file), "{ broken");
}
