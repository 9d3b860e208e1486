//! The Claude Code plugin holds what `tg init` installs. `TG_BLESS=1 cargo test plugin` writes it.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::install::{SETTINGS, machine};
use crate::reference::assert_current;
use crate::sandbox::TG;

#[test]
fn the_plugin_is_current() {
    let sandbox = machine();
    assert_eq!(sandbox.tg(&["init", "--target", "claude"]).code, 0);
    let with_name = |file| {
        let text = sandbox.read(file).replace(TG, "tg");
        serde_json::from_str::<Value>(&text.replace(" hook claude", " hook claude --scope plugin"))
    };
    for (file, source, key) in
        [("hooks/hooks.json", SETTINGS, "hooks"), (".mcp.json", "~/.claude.json", "mcpServers")]
    {
        let part = json!({ key: with_name(source).unwrap()[key] });
        assert_current(&format!("packaging/claude/{file}"), &format!("{part:#}\n"));
    }
    for file in ["agents/scout.md", "skills/token-economy/SKILL.md"] {
        let text = sandbox.read(&format!("~/.claude/{file}"));
        let lines =
            text.split_inclusive('\n').filter(|line| !line.contains("Written by `tg init`"));
        assert_current(&format!("packaging/claude/{file}"), &String::from_iter(lines));
    }
}
