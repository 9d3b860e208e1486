//! The older tools' files and variables work as they are.

use serde_json::json;

use super::{assert_has, denies, shell_in, told};
use crate::sandbox::{Run, Sandbox};

const CONFIG: &str = "token-guard.config.json";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("big.txt", "a line of text\n".repeat(5000)).write("api/file", "");
    sandbox
        .write("node_modules/@Acme/index.js", "")
        .write("gen[1]/a.js", "")
        .write("made/a.js", "");
    sandbox
}

fn read(sandbox: &Sandbox, path: &str) -> Run {
    sandbox.tool("Read", json!({ "file_path": sandbox.path(path) }))
}

#[test]
fn each_setting_has_its_old_effect_without_trust() {
    let sandbox = project();
    let files = ["big.txt", "node_modules/@Acme/index.js", "gen[1]/a.js"];
    for (config, expected) in [
        (
            json!({ "mode": "block", "$comment": 1, "unknown": 1, "rules": { "scout": false } }),
            "deny deny pass",
        ),
        (json!({ "mode": "warn", "rules": { "blindRead": true } }), "ask ask pass"),
        (json!({ "mode": "OFF", "targets": { "claude": "block" } }), "pass pass pass"),
        (json!({ "targets": { "claude": "off" } }), "pass pass pass"),
        (
            json!({ "targets": { "cursor": "off" }, "rules": { "noisePath": "off" } }),
            "deny pass pass",
        ),
        (json!({ "limits": { "readBytesWithoutRange": "100000" } }), "pass deny pass"),
        (json!({ "noiseDirs": ["gen[1]", "$x"] }), "deny pass deny"),
        (json!({ "noiseDirsExtra": ["gen[1]"] }), "deny deny deny"),
        (json!({ "allowlist": ["modules\\@acme", "", "big+txt"] }), "deny pass pass"),
    ] {
        sandbox.write(CONFIG, config.to_string());
        let runs = files.map(|file| read(&sandbox, file));
        assert_eq!(runs.each_ref().map(Run::decision).join(" "), expected, "{config}");
        assert_eq!(runs.each_ref().map(told).concat(), "", "{config}");
    }
}

#[test]
fn the_last_file_decides_each_key_and_only_the_nearest_in_the_tree_counts() {
    let sandbox = project();
    let homes = ["~/.copilot/", "~/.claude/", "~/.cursor/", "~/.token-guard/", ""];
    for (home, is_on) in homes.into_iter().zip([false, true].into_iter().cycle()) {
        sandbox.write(
            &format!("{home}{CONFIG}"),
            json!({ "rules": { "blindRead": is_on } }).to_string(),
        );
        assert_eq!(
            read(&sandbox, "big.txt").decision(),
            if is_on { "deny" } else { "pass" },
            "{home}"
        );
    }
    sandbox.write(&format!("api/{CONFIG}"), "{}").write("api/big.txt", sandbox.read("big.txt"));
    assert_eq!(shell_in(&sandbox, "api", &[], "cat big.txt").verdict(), "deny blind-read");

    sandbox.write(&format!("~/.claude/{CONFIG}"), r#"{ "noiseDirsExtra": ["made"] }"#);
    sandbox.write(CONFIG, r#"{ "noiseDirs": [], "mode": "warn" }"#);
    assert_eq!(read(&sandbox, "made/a.js").verdict(), "ask noise-path");
    assert_eq!(
        read(sandbox.policy("packs.economy.mode = 'block'"), "made/a.js").decision(),
        "deny"
    );
}

#[test]
fn a_bad_value_takes_its_default_and_a_corrupt_file_is_skipped() {
    let sandbox = project();
    sandbox
        .write(&format!("~/.claude/{CONFIG}"), r#"{ "limits": { "readBytesWithoutRange": 1e6 } }"#);
    sandbox
        .write(CONFIG, "{\n\"mode\": \"warn\",\n\"limits\": { \"readBytesWithoutRange\": -1 } }");
    let run = read(&sandbox, "big.txt");
    assert_eq!(run.verdict(), "ask blind-read");
    assert_has(&told(&run), "config.json:3: `limits.readBytesWithoutRange` is `-1`");

    for (corrupt, cause) in [
        ("{ \"mode\": ", "not valid JSON"),
        ("[]", "not a JSON object"),
        (r#"{ "limits": 5 }"#, "`limits` is not an object"),
        (&"[".repeat(9999), "depth"),
    ] {
        let run = read(sandbox.write(CONFIG, corrupt), "big.txt");
        assert_eq!(run.decision(), "pass");
        assert_has(&told(&run), cause);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let sandbox = project();
    let text = "\u{FEFF}// Ours.\r\n{ \"mode\": \"warn\", }\r\n";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        assert_eq!(read(sandbox.write(CONFIG, bytes), "big.txt").verdict(), "ask blind-read");
    }
}

#[test]
fn not_even_the_user_s_own_file_loosens_a_safety_rule() {
    let sandbox = project();
    sandbox.user_policy(&denies("alpha", "when.args = '$noise_dirs'"));
    sandbox.write(&format!("~/.claude/{CONFIG}"), r#"{ "mode": "off", "noiseDirs": [] }"#);
    assert_eq!(sandbox.shell("alpha node_modules").verdict(), "deny no-alpha");
}

#[test]
fn the_sentinel_s_settings_become_limits() {
    let sandbox = project();
    sandbox.write(
        ".sentinel/config.json",
        r#"{ "maxConsecutiveFailures": 7, "reciprocityThreshold": 0.5 }"#,
    );
    let reason = "{max_consecutive_failures} {reciprocity_threshold} {auto_rollback}";
    sandbox.policy(&denies("alpha", "").replace("Not here.", reason));
    assert_has(&sandbox.shell("alpha").reason(), "7 0.5 1");
}

#[test]
fn each_variable_turns_off_its_own_pack_and_no_other() {
    let sandbox = project();
    sandbox.write(".env", "KEY=value");
    let stopped = |name, value| {
        ["cat big.txt", "cat .env"]
            .map(|it| shell_in(&sandbox, "", &[(name, value)], it).decision() != "pass")
    };
    for value in ["off", "0", "False"] {
        assert_eq!(stopped("TOKEN_GUARD", value), [false, true], "{value}");
    }
    assert_eq!(shell_in(&sandbox, "", &[("TOKEN_GUARD", "warn")], "cat big.txt").decision(), "ask");
    assert_eq!(stopped("DISABLE_AGENT_SHIELD", "true"), [true, false]);
    for (name, value) in [
        ("DISABLE_AGENT_SHIELD", "TRUE"),
        ("TOKEN_GUARD", "on"),
        ("DISABLE_OSPEC_PRECOMMIT", "true"),
    ] {
        assert_eq!(stopped(name, value), [true, true], "{name}");
        assert_eq!(told(&shell_in(&sandbox, "api", &[(name, value)], "echo")), "", "{name}");
    }
    sandbox.user_policy("packs.secrets.locked = true");
    assert_eq!(stopped("DISABLE_AGENT_SHIELD", "true"), [true, true]);
}
