//! Under `on_error = "deny"`, a hook that cannot answer refuses.

use super::{SETTINGS, json_in, machine, succeed};
use crate::sandbox::TG;

const DENY: &str = "on_error = 'deny'";

#[test]
fn a_missing_tg_refuses_calls_and_no_prompt_until_the_policy_changes_back() {
    let sandbox = machine();
    succeed(&sandbox, &["init", "--target", "all"]);
    let open = sandbox.read(SETTINGS);
    assert!(sandbox.user_policy(DENY).tg(&["doctor"]).stdout.contains("`\"failClosed\": true`"));
    succeed(&sandbox, &["init", "--target", "all"]);
    succeed(&sandbox, &["test"]);
    assert!(!sandbox.tg(&["doctor", "--json"]).stdout.contains("fails-open"));
    for (file, place, code) in [
        (SETTINGS, "/hooks/PreToolUse/0/hooks/0/command", 2),
        (SETTINGS, "/hooks/UserPromptSubmit/0/hooks/0/command", 127),
        ("~/.codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command", 2),
        ("~/.gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command", 2),
        ("~/.copilot/hooks/token-guard.json", "/hooks/preToolUse/0/bash", 2),
        ("~/.cursor/hooks.json", "/hooks/preToolUse/0/command", 2),
        ("~/.codeium/windsurf/hooks.json", "/hooks/pre_run_command/0/command", 2),
    ] {
        let settings = json_in(&sandbox, file);
        let command = settings.pointer(place).unwrap().as_str().unwrap().replace(TG, "/gone/tg");
        let run = sandbox.run(sandbox.command("sh").args(["-c", &command]), "{}");
        assert_eq!((run.code, run.stderr.contains("on_error")), (code, code == 2), "{file}");
    }
    assert_eq!(
        json_in(&sandbox, "~/.cursor/hooks.json")["hooks"]["preToolUse"][0]["failClosed"],
        true
    );
    assert_eq!(sandbox.read(SETTINGS).matches(r#""onFailure": "block""#).count(), 2);
    assert!(!succeed(sandbox.user_policy(""), &["init"]).contains(".saved"));
    assert_eq!(sandbox.read(SETTINGS), open);
}

#[test]
fn a_projects_policy_does_not_change_the_users_hook_and_init_says_so() {
    let sandbox = machine();
    let shown = succeed(sandbox.policy(DENY), &["init", "--target", "cursor,repo:cursor"]);
    assert!(shown.contains("in your own policy too"), "{shown}");
    let is_closed = |file| sandbox.read(file).contains("failClosed");
    assert_eq!(["~/.cursor/hooks.json", ".cursor/hooks.json"].map(is_closed), [false, true]);
}
