//! Hooks in a TOML file, in two files of which one overrides the other, and in plugins.

use std::fs;

use serde_json::{Value, json};

use crate::install::machine;
use crate::sandbox::{Sandbox, TG};

const KIMI: &str = "~/.kimi-code/config.toml";
const SETTINGS: &str = "~/.factory/settings.json";
const OVERRIDING: &str = "~/.factory/hooks.json";

fn succeed(sandbox: &Sandbox, command: &str) -> String {
    let run = sandbox.tg(&Vec::from_iter(command.split(' ')));
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn findings(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.tg(&["doctor", "--json"]).json();
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

fn theirs() -> Value {
    json!([{"hooks": [{"type": "command", "command": "notify"}]}])
}

/// The events in `events` that have a hook of ours.
fn hooked(events: &Value) -> Vec<String> {
    let all = events.as_object().into_iter().flatten();
    all.filter(|(_, it)| it.to_string().contains(" hook droid")).map(|it| it.0.clone()).collect()
}

fn json_in(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

#[test]
fn a_toml_file_gets_only_known_keys_and_comes_back_as_it_was() {
    let own = "[[hooks]]\nevent = 'PreToolUse'\ncommand = 'notify' # Mine.\n";
    for text in [
        String::new(),
        "hooks = []\nmodel = 'a'".to_owned(),
        "hooks = [{ event = 'Stop', command = 'notify' }]\n".to_owned(),
        format!("# Top.\nmodel = 'a'\n\n{own}\n[providers.a]\ntype = 'b'\n"),
        format!("\u{feff}{own}").replace('\n', "\r\n"),
    ] {
        let sandbox = machine();
        sandbox.write(KIMI, &text);
        succeed(&sandbox, "init --target kimi");
        let installed = sandbox.read(KIMI);
        let settings: Value = toml::from_str(installed.trim_start_matches('\u{feff}')).unwrap();
        let ours =
            json!({"event": "PreToolUse", "command": format!("{TG} hook kimi"), "timeout": 10});
        assert!(settings["hooks"].as_array().unwrap().contains(&ours), "{installed}");
        assert_eq!(installed.contains("notify"), text.contains("notify"));
        succeed(&sandbox, "init --target kimi");
        assert_eq!((sandbox.read(KIMI), findings(&sandbox)), (installed, vec![]));
        succeed(&sandbox, "test");
        succeed(&sandbox, "uninstall");
        assert_eq!(sandbox.read(KIMI), text);
    }
}

#[test]
fn a_toml_file_that_has_changed_is_repaired_and_loses_only_our_hooks() {
    let sandbox = machine();
    succeed(&sandbox, "init --target kimi");
    let own = "\n# Mine.\n[providers.a]\ntype = 'b'\n";
    sandbox.write(KIMI, sandbox.read(KIMI).replace(TG, "/gone/tg") + own);
    assert_eq!(findings(&sandbox), ["missing-binary"]);
    succeed(&sandbox, "init --target kimi");
    assert_eq!(findings(&sandbox), [""; 0]);
    succeed(&sandbox, "uninstall");
    assert_eq!(sandbox.read(KIMI).trim(), own.trim());
    assert!(!sandbox.path(&format!("{KIMI}.saved")).exists());
}

#[test]
fn a_toml_file_that_cannot_take_hooks_is_left_alone() {
    for (text, cause) in [("hooks = 3\n", "its `hooks` is not an array"), ("a =", "not valid TOML")]
    {
        let sandbox = machine();
        let run = sandbox.write(KIMI, text).tg(&["init", "--target", "kimi"]);
        assert!(run.code == 1 && run.stdout.contains(cause), "{run:?}");
        assert_eq!(sandbox.read(KIMI), text);
    }
}

#[test]
fn the_file_that_would_turn_the_users_hooks_off_is_not_created() {
    let sandbox = machine();
    sandbox.write(SETTINGS, json!({"hooks": {"PreToolUse": theirs()}}).to_string());
    succeed(&sandbox, "init --target droid");
    assert!(!sandbox.path(OVERRIDING).exists());
    let hooks = &json_in(&sandbox, SETTINGS)["hooks"];
    assert_eq!(hooks["PreToolUse"][0], theirs()[0]);
    assert!(hooked(hooks).contains(&"PreToolUse".to_owned()));
}

#[test]
fn with_both_files_each_hook_goes_where_it_runs_and_hides_nothing() {
    let sandbox = machine();
    let texts = [json!({"hooks": {"PostToolUse": theirs()}}), json!({"PreToolUse": theirs()})];
    let texts = texts.map(|it| it.to_string());
    sandbox.write(SETTINGS, &texts[0]).write(OVERRIDING, &texts[1]);
    succeed(&sandbox, "init --target droid");
    let overriding = json_in(&sandbox, OVERRIDING);
    assert_eq!(hooked(&json_in(&sandbox, SETTINGS)["hooks"]), ["PostToolUse"]);
    assert!(hooked(&overriding).contains(&"PreToolUse".to_owned()));
    assert_eq!((overriding.get("PostToolUse"), findings(&sandbox)), (None, vec![]));
    succeed(&sandbox, "test");
    succeed(&sandbox, "uninstall");
    assert_eq!([SETTINGS, OVERRIDING].map(|path| sandbox.read(path)), texts);
}

#[test]
fn a_hook_that_a_later_file_hides_is_found_and_moved() {
    for path in [OVERRIDING, "~/.factory/hooks/hooks.json"] {
        let sandbox = machine();
        succeed(&sandbox, "init --target droid");
        sandbox.write(path, json!({"PreToolUse": theirs()}).to_string());
        assert_eq!(findings(&sandbox), ["missing-events"]);
        succeed(&sandbox, "init --target droid");
        assert_eq!(findings(&sandbox), [""; 0]);
        succeed(&sandbox, "uninstall");
        assert_eq!(json_in(&sandbox, path), json!({"PreToolUse": theirs()}));
        assert!(!sandbox.path(SETTINGS).exists());
    }
}

#[test]
fn a_setting_that_turns_a_hook_or_a_plugin_off_is_found_and_protected() {
    for (harness, path, setting) in [
        ("qwen", ".qwen/settings.json", json!({"disableAllHooks": true})),
        ("droid", OVERRIDING, json!({"hooksDisabled": true})),
        ("pi", "~/.pi/agent/settings.json", json!({"extensions": ["-extensions/token-guard.js"]})),
        ("goose", "~/.config/goose/settings.json", json!({"disabledPlugins": ["token-guard"]})),
        (
            "cline",
            "~/.cline/data/settings/global-settings.json",
            json!({"disabledPlugins": ["/home/dev/.cline/plugins/token-guard.js"]}),
        ),
    ] {
        let sandbox = machine();
        succeed(&sandbox, &format!("init --target {harness}"));
        let write = json!({"file_path": sandbox.path(path), "content": setting.to_string()});
        assert_eq!(sandbox.tool("Write", write).verdict(), "ask change-guard", "{path}");
        sandbox.write(path, setting.to_string());
        assert_eq!(findings(&sandbox), ["hooks-off"], "{harness}");
    }
}

#[test]
fn a_repository_gets_files_only_for_the_rarer_harnesses_that_are_in_use() {
    let sandbox = machine();
    fs::create_dir(sandbox.path(".pi")).unwrap();
    sandbox.write("~/.qwen/QWEN.md", "");
    succeed(&sandbox, "init --target repo,repo:cline");
    let files = [".pi/extensions", ".qwen", ".cline/plugins", ".factory", "crush.json"];
    assert_eq!(files.map(|it| sandbox.path(it).exists()), [true, true, true, false, false]);
}
