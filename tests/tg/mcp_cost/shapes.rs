//! Configs that parse, but whose servers a harness would not find.

use crate::sandbox::Sandbox;

/// Whether `tg mcp-cost --list` and `tg scan` name `file` as damaged. `DB` stands for a server.
fn is_damaged(file: &str, text: &str) -> [bool; 2] {
    let sandbox = Sandbox::new();
    sandbox.write(file, text.replace("DB", r#""db": {"command": "dbmcp"}"#));
    sandbox.write("plugin/.claude-plugin/plugin.json", "{}");
    let listed = sandbox.tg(&["mcp-cost", "--list"]);
    let is_named = listed.stdout.contains(file.trim_start_matches("~/"));
    assert!(listed.code == 0 || listed.code == 1 && is_named, "{listed:?}");
    let report = sandbox.tg(&["scan", "--json"]).json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|it| it["rule"] == "damaged-mcp-config").unwrap();
    [listed.code == 1, check["status"] == "fail" && check["findings"][0]["file"] == file]
}

#[test]
fn servers_under_a_wrong_key_or_in_a_wrong_shape_are_damage() {
    for (file, text) in [
        (".mcp.json", r#"{"mcpservers": {DB}}"#),
        (".mcp.json", r#"{"servers": {DB}, "mcpServers": {}}"#),
        (".mcp.json", r#"{"mcp_servers": {DB}, "mcpServers": {"a": {"command": "a"}}}"#),
        (".mcp.json", r#"{"tools": {DB}}"#),
        (".mcp.json", "{DB}"),
        (".mcp.json", r#"{"command": "dbmcp"}"#),
        (".mcp.json", "[{DB}]"),
        (".mcp.json", r#"{"mcpServers": ["dbmcp"]}"#),
        (".mcp.json", r#"{"mcpServers": [{"name": "db", "command": "dbmcp"}]}"#),
        (".mcp.json", r#"{"mcpServers": "dbmcp"}"#),
        (".mcp.json", r#"{"mcpServers": {"db": "dbmcp"}}"#),
        (".mcp.json", r#"{"mcpServers": {"db": {"cmd": "dbmcp"}}}"#),
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "dbmcp", "args": "-v"}}}"#),
        (".mcp.json", r#"{"mcpServers": {"mcpServers": {DB}}}"#),
        (".cursor/mcp.json", r#"{"MCPServers": ["dbmcp"]}"#),
        (".vscode/mcp.json", r#"{"mcpServers": {DB}}"#),
        (".vscode/mcp.json", r#"{"mcp": {"servers": {DB}}}"#),
        (".gemini/settings.json", r#"{"mcp": {"servers": {DB}}}"#),
        (".gemini/settings.json", r#"{"tools": {"mcpServers": {DB}}}"#),
        ("opencode.json", r#"{"mcpServers": {DB}}"#),
        ("opencode.json", r#"{"mcp": {"db": ["dbmcp"]}}"#),
        (".codex/config.toml", "[mcp-servers.db]\ncommand = 'dbmcp'\n"),
        (".codex/config.toml", "[[mcp_servers]]\nname = 'db'\ncommand = 'dbmcp'\n"),
        (".continue/mcpServers/a.yaml", "mcpServers:\n- dbmcp\n"),
        (".continue/mcpServers/a.yaml", "mcpServers:\n- command: dbmcp\n"),
        (".continue/mcpServers/a.yaml", "servers:\n- {name: db, command: dbmcp}\n"),
        ("~/.claude.json", r#"{"mcpSevers": {DB}}"#),
        ("~/.dsh/cordis.patch.yml", "- {id: a, config: {serverName: db}}\n"),
    ] {
        assert_eq!(is_damaged(file, text), [true, !file.starts_with('~')], "{file}: {text}");
    }
}

#[test]
fn files_without_servers_and_what_stands_beside_servers_are_sound() {
    for (file, text) in [
        (".mcp.json", "{}"),
        (".mcp.json", r#"{"mcpServers": {}}"#),
        (".mcp.json", r#"{"mcpServers": []}"#),
        (".mcp.json", r#"{"mcpServers": {"//": "Ours", DB}, "servers": {DB}}"#),
        (".mcp.json", r#"{"mcpServers": {}, "disabledServers": {DB}}"#),
        ("plugin/.mcp.json", "{DB}"),
        (".vscode/mcp.json", r#"{"inputs": [{"id": "a", "type": "command", "command": "pick"}]}"#),
        (
            ".gemini/settings.json",
            r#"{"mcp": {"allowed": ["db"]}, "hooks": {"A": [{"command": "a"}]}}"#,
        ),
        (
            "opencode.json",
            r#"{"lsp": {DB}, "server": {"port": 1}, "mcp": {"a": {"enabled": false}}}"#,
        ),
        (".codex/config.toml", "model = 'm'\n[model_providers.a]\nurl = 'https://h.example'\n"),
        (
            ".continue/mcpServers/a.yaml",
            "name: A\nmcpServers:\n- {name: db, command: a}\n- uses: a/b\n",
        ),
        ("~/.claude.json", r#"{"projects": {"/other": {"mcpServers": {DB}}}, "mcpSeen": ["db"]}"#),
    ] {
        assert_eq!(is_damaged(file, text), [false; 2], "{file}: {text}");
    }
}
