//! The MCP server's entry in the harnesses' settings.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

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
fn beside_hooks_the_entry_serves_few_tools_until_all_are_asked_for() {
    let sandbox = Sandbox::new();
    for (harness, file, pointer) in [
        ("cursor", "~/.cursor/mcp.json", "/mcpServers/token-guard/args"),
        ("opencode", "~/.config/opencode/opencode.json", "/mcp/token-guard/command"),
    ] {
        let after = |target: &str| {
            assert_eq!(sandbox.tg(&["init", "--target", target]).code, 0);
            let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
            let words = settings.pointer(pointer).unwrap().as_array().unwrap().iter();
            json!(Vec::from_iter(words.skip_while(|word| *word != "mcp")))
        };
        assert_eq!(after(harness), json!(["mcp", "--tools", "guard"]));
        assert_eq!(after(harness), json!(["mcp", "--tools", "guard"]));
        assert_eq!(after("mcp"), json!(["mcp"]));
        assert_eq!(after(harness), json!(["mcp"]));
    }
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
