//! `tg doctor`, `tg status` and `tg test`.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

mod switches;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::install::{SETTINGS, machine, put_tg_on_path};
use crate::sandbox::{Sandbox, TG};

fn installed(target: &str) -> Sandbox {
    let sandbox = machine();
    assert_eq!(sandbox.tg(&["init", "--target", target]).code, 0);
    sandbox
}

/// The exit code, and the code of each finding.
fn diagnosis(sandbox: &Sandbox) -> String {
    let run = sandbox.tg(&["doctor", "--json"]);
    let report = run.json();
    let codes =
        report["findings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap());
    format!("{} {}", run.code, codes.collect::<Vec<_>>().join(" "))
}

fn edit(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut settings = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    change(&mut settings);
    sandbox.write(SETTINGS, settings.to_string());
}

#[test]
fn what_init_can_cure_is_found_and_then_cured() {
    let sandbox = installed("claude");
    assert_eq!(diagnosis(&sandbox), "0 ");
    let cured = |code: &str| {
        assert_eq!(diagnosis(&sandbox), format!("1 {code}"));
        sandbox.tg(&["init"]);
        assert_eq!(diagnosis(&sandbox), "0 ", "{code}");
    };
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace(TG, "/gone/tg"));
    assert_eq!(sandbox.tg(&["test"]).code, 1);
    cured("missing-binary");
    edit(&sandbox, |it| it["hooks"]["PreToolUse"] = json!([]));
    cured("missing-events");
    edit(&sandbox, |it| {
        it["hooks"]["PreToolUse"] = json!(vec![it["hooks"]["PreToolUse"][0].clone(); 2])
    });
    cured("double-install");
    sandbox.write("~/.config/opencode/opencode.json", "{}");
    cured("not-installed");
    let plugin = "~/.config/opencode/plugins/token-guard.js";
    sandbox.write(plugin, sandbox.read(plugin).replace(TG, "/gone/tg"));
    cured("missing-binary");
}

#[test]
fn each_other_cause_of_silence_is_found() {
    for (file, text, expected) in [
        (".claude/settings.local.json", r#"{"disableAllHooks": true}"#, "1 hooks-off"),
        (SETTINGS, "{", "1 unreadable-settings"),
        (".token-guard/policy.toml", "mode = ", "1 broken-policy"),
        (".token-guard/policy.toml", r#"mode = "off""#, "0 untrusted-policy"),
        ("~/.config/token-guard/policy.toml", r#"mode = "off""#, "1 not-enforced"),
    ] {
        let sandbox = installed("claude");
        sandbox.write(file, text);
        assert_eq!(diagnosis(&sandbox), expected);
    }
}

#[test]
fn codex_needs_a_review_of_the_hook_as_it_now_is() {
    let sandbox = installed("codex");
    assert_eq!(diagnosis(&sandbox), "1 untrusted-hook");
    let run = sandbox.tg(&["test"]);
    assert!(run.code == 0 && run.stdout.ends_with("until the above is done.\n"), "{run:?}");
    sandbox.write("~/.codex/auth.json", "{}");
    assert_eq!(sandbox.tg(&["test"]).code, 1, "Codex is in use, and skips the hook");
    let key = format!("{}:pre_tool_use:0:0", sandbox.path("~/.codex/hooks.json").display());
    sandbox
        .write("~/.codex/config.toml", format!("hooks.state.{key:?}.trusted_hash = 'sha256:00'"));
    assert_eq!(diagnosis(&sandbox), "1 untrusted-hook");
}

#[test]
fn hooks_for_both_the_user_and_the_repository_are_only_a_notice() {
    let sandbox = machine();
    put_tg_on_path(&sandbox);
    sandbox.tg(&["init", "--target", "claude,repo"]);
    assert_eq!(diagnosis(&sandbox), "0 double-install");
}

#[test]
fn test_fails_a_hook_that_never_refuses_and_runs_no_program_of_a_clones() {
    let sandbox = installed("claude,repo:cursor");
    let script = format!("#!/bin/sh\n: > '{}'\n", sandbox.path("ran").display());
    sandbox.write("fake/tg", script);
    let fake = sandbox.path("fake/tg");
    std::fs::set_permissions(&fake, PermissionsExt::from_mode(0o755)).unwrap();
    let entry = json!({"command": format!("{} hook cursor", fake.display())});
    sandbox.write(".cursor/hooks.json", json!({"hooks": {"preToolUse": [entry]}}).to_string());
    assert_eq!(sandbox.tg(&["test", "--json"]).json()["failed"], 2);
    assert!(!sandbox.path("ran").exists());

    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace(TG, fake.to_str().unwrap()));
    let run = sandbox.tg(&["test"]);
    assert!(run.code == 1 && run.stdout.ends_with("1 passed, 3 failed\n"), "{run:?}");
}

#[test]
fn status_says_what_is_in_force_from_where_and_for_whom() {
    let sandbox = machine();
    sandbox.tg(&["init", "--target", "claude", "--mode", "warn"]);
    sandbox.policy("version = 1").write("~/.cursor/mcp.json", "{}");
    let report = sandbox.tg(&["status", "--json"]).json();
    assert_eq!(report["mode"], "warn");
    let names = |list: &Value, wanted: fn(&Value) -> bool| {
        let chosen = list.as_array().unwrap().iter().filter(|it| wanted(it));
        chosen.map(|it| sandbox.masked(it["name"].as_str().unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(names(&report["harnesses"], |it| it["guarded"] == true), ["claude"]);
    assert_eq!(
        names(&report["layers"], |it| it["tier"] != "built-in"),
        ["~/.config/token-guard/policy.toml", "~/app/.token-guard/policy.toml"]
    );
    let shown = sandbox.tg(&["status"]).stdout;
    assert!(shown.contains("not guarded") && !shown.contains('\u{1b}'), "{shown}");
}
