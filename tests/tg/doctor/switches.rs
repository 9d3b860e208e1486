//! Neither `tg doctor` nor `tg test` is green while calls go unjudged, or while all are stopped.

use serde_json::{Value, json};

use super::{diagnosis, installed};
use crate::install::SETTINGS;
use crate::sandbox::Sandbox;

fn assert_found(sandbox: &Sandbox, code: &str) {
    let found = diagnosis(sandbox);
    assert!(found.starts_with('1') && found.contains(code), "{code}: {found}");
    assert_eq!(sandbox.tg(&["test"]).code, 1, "{code}");
}

fn set(sandbox: &Sandbox, file: &str, place: &str, key: &str, value: Value) {
    let mut settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    settings.pointer_mut(place).unwrap()[key] = value;
    sandbox.write(file, settings.to_string());
}

#[test]
fn a_setting_that_turns_the_hook_off_or_narrows_it_is_a_problem() {
    let gemini = ("gemini", "~/.gemini/settings.json");
    let cursor = ("cursor", "~/.cursor/hooks.json");
    let (claude, copilot) =
        (("claude", SETTINGS), ("copilot", "~/.copilot/hooks/token-guard.json"));
    for ((target, file), place, key, value, code) in [
        (gemini, "", "hooksConfig", json!({"disabled": ["a", "token-guard"]}), "hooks-off"),
        (gemini, "/hooks/BeforeTool/0", "matcher", json!("read_file"), "narrowed-hook"),
        (gemini, "/hooks/BeforeTool/0/hooks/0", "timeout", json!(10), "narrowed-hook"),
        (claude, "/hooks/PreToolUse/0", "matcher", json!("Read"), "narrowed-hook"),
        (claude, "/hooks/PreToolUse/0/hooks/0", "async", json!(true), "narrowed-hook"),
        (claude, "", "env", json!({"TG_MODE": "off"}), "hooks-off"),
        (copilot, "", "disableAllHooks", json!(true), "hooks-off"),
        (cursor, "/hooks/preToolUse/0", "matcher", json!("Read"), "narrowed-hook"),
    ] {
        let sandbox = installed(target);
        set(&sandbox, file, place, key, value);
        assert_found(&sandbox, code);
    }
}

#[test]
fn harmless_tuning_is_no_finding() {
    let (sandbox, file) = (installed("gemini"), "~/.gemini/settings.json");
    set(&sandbox, file, "", "hooksConfig", json!({"disabled": ["another"], "enabled": true}));
    set(&sandbox, file, "/hooks/BeforeTool/0", "matcher", json!("*"));
    set(&sandbox, file, "/hooks/BeforeTool/0/hooks/0", "timeout", json!(3000));
    assert_eq!(diagnosis(&sandbox), "0 ");
}

#[test]
fn system_settings_are_found_where_a_variable_has_moved_them() {
    let sandbox = installed("gemini");
    let path = sandbox
        .write("~/system.json", r#"{"hooksConfig": {"enabled": false}}"#)
        .path("~/system.json");
    assert_found(
        &sandbox.env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", path.to_str().unwrap()),
        "hooks-off",
    );
}

#[test]
fn each_of_codexs_switches_is_found() {
    let sandbox = installed("codex");
    let key = format!("{}:pre_tool_use:0:0", sandbox.path("~/.codex/hooks.json").display());
    assert_found(
        sandbox.write("~/.codex/config.toml", "features.codex_hooks = false"),
        "hooks-off",
    );
    sandbox.write("~/.codex/config.toml", format!("hooks.state.{key:?}.enabled = false"));
    assert_found(&sandbox, "hooks-off");
}

#[test]
fn a_policy_that_stops_every_call_or_none_fails_the_test() {
    let unfetched = "extends = [{ git = 'https://git.invalid/a.git', tag = 'v1' }]";
    let everything = "rules.all = { on = ['run', 'read', 'list'], decision = 'ask', \
        when.tool.not = 'none', reason = 'All.', instead = 'None.' }";
    for (policy, code, said) in [
        (unfetched, "broken-policy", "tg policy update"),
        (everything, "stops-everything", "[all]"),
        ("mode = 'off'", "not-enforced", "The mode is `off`"),
    ] {
        let sandbox = installed("claude");
        assert_found(sandbox.user_policy(policy), code);
        let shown = sandbox.tg(&["test"]).stdout;
        assert!(
            shown.contains(said) && shown.contains("FAIL") != (code == "not-enforced"),
            "{shown}"
        );
    }
}

#[test]
fn a_variable_that_starts_the_harness_without_hooks_is_found() {
    assert_found(&installed("claude").env("CLAUDE_CODE_SIMPLE", "1"), "hooks-off");
}

#[test]
fn an_event_is_hooked_only_in_a_version_that_knows_it() {
    let sandbox = installed("claude");
    let upgrade = |version: &str| {
        crate::git_hook::script(
            &sandbox,
            "../../bin/claude",
            &format!("#!/bin/sh\necho '{version} (Claude Code)'\n"),
        );
    };
    let is_hooked_by_init = || {
        sandbox.tg(&["init"]);
        sandbox.read(SETTINGS).contains("PreSkillShellCommand")
    };
    upgrade("2.1.99");
    assert_eq!((is_hooked_by_init(), &*diagnosis(&sandbox)), (false, "0 old-harness"));
    upgrade("2.1.332");
    assert_eq!(diagnosis(&sandbox), "1 missing-events");
    assert!(is_hooked_by_init());
}

#[test]
fn a_managed_setting_that_allows_only_managed_hooks_is_found() {
    let only = r#"{"allowManagedHooksOnly": true}"#;
    for (target, file, text) in [
        ("claude", "ClaudeCode/managed-settings.json", only),
        (
            "claude",
            "ClaudeCode/managed-settings.d/a.json",
            r#"{"strictPluginOnlyCustomization": ["hooks"]}"#,
        ),
        ("copilot", "GitHubCopilot/managed-settings.json", only),
        ("codex", "OpenAI/Codex/requirements.toml", "allow_managed_hooks_only = true"),
    ] {
        // Windows's folders are named by variables, so a test can stand in for the system there.
        let sandbox = installed(target);
        let system = sandbox.write(&format!("~/system/{file}"), text).path("~/system");
        let system = system.to_str().unwrap();
        assert_found(&sandbox.env("ProgramFiles", system).env("ProgramData", system), "hooks-off");
    }
}
