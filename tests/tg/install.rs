//! `tg init` and `tg uninstall`, and what they promise about the user's files.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod edits;
mod failing_closed;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TG};

pub const SETTINGS: &str = "~/.claude/settings.json";
const THEIRS: &str = "// Mine.\n{\n\t\"z\": 1, /* keep */\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t\
    {\"hooks\": [{\"type\": \"command\", \"command\": \"log | tg hook claude\"}]}\n\t\t],\n\t\t\
    \"SessionStart\": []\n\t},\n\t\"a\": [1,2],\n}";

/// A sandbox whose PATH has a shell and git, and so no harness that is really installed.
pub fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    let tools = sandbox.home.with_file_name("bin");
    fs::create_dir(&tools).unwrap();
    for name in ["sh", "git"] {
        let found = sandbox.run(sandbox.command("bash").args(["-c", "command -v $0", name]), "");
        symlink(found.stdout.trim(), tools.join(name)).unwrap();
    }
    sandbox.env("PATH", tools.to_str().unwrap())
}

pub fn put_tg_on_path(sandbox: &Sandbox) {
    symlink(TG, sandbox.home.with_file_name("bin").join("tg")).unwrap();
}

/// Every file and directory in the home, but for state and caches.
fn tree(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    fn walk(path: &Path, found: &mut BTreeMap<PathBuf, Option<Vec<u8>>>) {
        if !path.ends_with(".local") && !path.ends_with(".cache") {
            found.insert(path.to_owned(), fs::read(path).ok());
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .for_each(|it| walk(&it.unwrap().path(), found));
        }
    }
    let mut found = BTreeMap::new();
    walk(&sandbox.home, &mut found);
    found
}

fn succeed(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let run = sandbox.tg(arguments);
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn json_in(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

#[test]
fn everything_installs_works_stays_put_and_goes_without_trace() {
    let sandbox = machine();
    put_tg_on_path(&sandbox);
    sandbox.write("~/.vscode/argv.json", "{}");
    let (before, init) = (tree(&sandbox), ["init", "--target", "all,repo", "--mode", "warn"]);
    succeed(&sandbox, &init);
    let installed = tree(&sandbox);
    assert!(!succeed(&sandbox, &init).contains("updated"));
    assert!(installed == tree(&sandbox));
    let report = sandbox.tg(&["test", "--json"]).json();
    assert_eq!((&report["passed"], &report["failed"]), (&json!(54), &json!(0)), "{report:#}");
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn with_no_target_the_harnesses_that_are_there_are_found() {
    let sandbox = machine();
    assert_eq!(sandbox.tg(&["init"]).code, 1);
    let elsewhere = sandbox.path("~/codex home");
    fs::create_dir(&elsewhere).unwrap();
    symlink(TG, sandbox.home.with_file_name("bin").join("gemini")).unwrap();
    let sandbox = sandbox.env("CODEX_HOME", elsewhere.to_str().unwrap());
    assert!(succeed(&sandbox, &["init"]).contains("run `/hooks`"));
    let exists = ["~/codex home/hooks.json", "~/.gemini/settings.json", "~/.claude"]
        .map(|it| sandbox.path(it).exists());
    assert_eq!(exists, [true, true, false]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(
        json_in(&sandbox, "~/.gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"],
        10_000
    );
}

#[test]
fn a_file_in_any_style_is_merged_and_given_back_byte_for_byte() {
    let wide = format!("\u{FEFF}{THEIRS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let crlf = format!("\u{FEFF}{}\r\n", THEIRS.replace('\n', "\r\n"));
    let texts = [THEIRS, &crlf, "", " \n", "{}", r#"{"a":1}"#, r#"{"hooks":{}}"#, "// nothing"];
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([wide]) {
        let sandbox = machine();
        sandbox.write(SETTINGS, &bytes);
        succeed(&sandbox, &["init"]);
        assert_eq!(
            sandbox.tg(&["doctor", "--json"]).json()["guarded"],
            json!(["claude"]),
            "{bytes:?}"
        );
        if bytes == crlf.as_bytes() {
            let merged = sandbox.read(SETTINGS);
            assert!(merged.starts_with('\u{FEFF}') && !merged.replace("\r\n", "").contains('\n'));
        }
        succeed(&sandbox, &["uninstall"]);
        assert_eq!(fs::read(sandbox.path(SETTINGS)).unwrap(), bytes);
    }
}

#[test]
fn merging_only_adds_and_keeps_the_indentation() {
    let sandbox = machine();
    sandbox.write(SETTINGS, THEIRS);
    succeed(&sandbox, &["init"]);
    let merged = sandbox.read(SETTINGS);
    let mut rest = merged.chars();
    assert!(THEIRS.chars().all(|theirs| rest.any(|found| found == theirs)), "{merged}");
    assert!(!merged.contains("\n "), "{merged}");
}

#[test]
fn changes_made_since_installing_survive_uninstalling() {
    let sandbox = machine();
    sandbox.write(SETTINGS, THEIRS);
    succeed(&sandbox, &["init", "--target", "claude", "cursor"]);
    let edit = |text: &str| text.replace(r#""z": 1"#, r#""z": 2"#);
    sandbox.write(SETTINGS, edit(&sandbox.read(SETTINGS)));
    let cursor = sandbox.read("~/.cursor/hooks.json");
    sandbox.write(
        "~/.cursor/hooks.json",
        cursor.replace(r#""preToolUse": ["#, r#""preToolUse": [{"command": "mine"},"#),
    );
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(sandbox.read(SETTINGS), edit(THEIRS));
    assert_eq!(
        json_in(&sandbox, "~/.cursor/hooks.json"),
        json!({"version": 1, "hooks": {"preToolUse": [{"command": "mine"}]}})
    );
}

#[test]
fn uninstalling_needs_no_record() {
    let sandbox = machine();
    let theirs = "{\n    \"model\": \"a\"\n}\n";
    sandbox.write(SETTINGS, theirs);
    succeed(&sandbox, &["init", "--target", "claude,copilot"]);
    fs::remove_dir_all(sandbox.path("~/.local")).unwrap();
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(sandbox.read(SETTINGS), theirs);
    assert_eq!(
        tree(&sandbox)
            .values()
            .flatten()
            .filter(|it| it.windows(4).any(|it| it == b"hook" || it == b"init"))
            .count(),
        0
    );
}

#[test]
fn links_and_permissions_survive() {
    let sandbox = machine();
    sandbox.write("~/dotfiles/claude.json", "{}");
    fs::set_permissions(sandbox.path("~/dotfiles/claude.json"), PermissionsExt::from_mode(0o640))
        .unwrap();
    fs::create_dir(sandbox.path("~/.claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();
    for (command, is_hooked) in [("init", true), ("uninstall", false)] {
        succeed(&sandbox, &[command]);
        assert!(sandbox.path(SETTINGS).is_symlink());
        assert_eq!(sandbox.read("~/dotfiles/claude.json").contains("hook claude"), is_hooked);
        assert_eq!(
            fs::metadata(sandbox.path(SETTINGS)).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone_and_named() {
    for (text, cause) in [
        (r#"{"a": 1 "b": 2}"#, "not valid JSON"),
        ("[]", "not a JSON object"),
        (r#"{"hooks": []}"#, "`hooks` is not an object"),
        (r#"{"hooks": {"PreToolUse": {}}}"#, "`PreToolUse` is not an array"),
        (r#"{"hooks": {}, "hooks": {}}"#, "`hooks` twice"),
    ] {
        let sandbox = machine();
        sandbox.write(SETTINGS, text);
        let run = sandbox.tg(&["init", "--target", "claude,codex"]);
        assert!(
            run.code == 1 && run.stdout.contains(SETTINGS) && run.stdout.contains(cause),
            "{run:?}"
        );
        assert_eq!(sandbox.read(SETTINGS), text);
        assert!(sandbox.path("~/.codex/hooks.json").exists(), "the others go on");
    }
}

#[test]
fn a_dead_or_doubled_entry_is_repaired_and_a_tuned_one_is_kept() {
    let sandbox = machine();
    let hook = |command: &str| json!({"type": "command", "command": command, "timeout": 99});
    let (dead, theirs) = (hook("'/old place/tg' hook claude"), hook("mine"));
    let tuned = json!([{"matcher": "Bash", "hooks": [hook(&format!("{TG} hook claude"))]}]);
    let hooks = json!({
        "PreToolUse": [{"hooks": [theirs, dead]}, {"hooks": [dead]}],
        "SessionStart": [{"hooks": [dead]}, {"hooks": [theirs]}],
        "PostToolUse": tuned,
        "Notification": [{"hooks": [dead]}],
    });
    sandbox.write(SETTINGS, json!({ "hooks": hooks }).to_string());
    succeed(&sandbox, &["init"]);
    let hooks = &json_in(&sandbox, SETTINGS)["hooks"];
    let (ours, theirs) = (&hooks["UserPromptSubmit"][0], json!({"hooks": [theirs]}));
    assert_eq!(hooks["PreToolUse"], json!([theirs, ours]));
    assert_eq!(hooks["SessionStart"], json!([ours, theirs]));
    assert_eq!((&hooks["PostToolUse"], &hooks["Notification"]), (&tuned, &Value::Null));
}

#[test]
fn a_path_with_spaces_and_quotes_works_and_its_loss_blocks_nothing() {
    let sandbox = machine();
    let directory = sandbox.path("~/it's \"my\" $HOME");
    fs::create_dir(&directory).unwrap();
    symlink(TG, directory.join("tg")).unwrap();
    let path = format!("{}:{}", directory.display(), sandbox.home.with_file_name("bin").display());
    let sandbox = sandbox.env("PATH", &path);
    succeed(&sandbox, &["init", "--target", "all"]);
    succeed(&sandbox, &["test"]);
    fs::remove_dir_all(directory).unwrap();
    for command in [
        &json_in(&sandbox, "~/.copilot/hooks/token-guard.json")["hooks"]["preToolUse"][0]["bash"],
        &json_in(&sandbox, "~/.gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["command"],
    ] {
        let run = sandbox.run(sandbox.command("sh").args(["-c", command.as_str().unwrap()]), "{}");
        assert_eq!((run.code, &*run.stdout, &*run.stderr), (0, "", "token-guard is missing\n"));
    }
}

#[test]
fn a_repositorys_hooks_are_harmless_without_tg_and_stay_for_the_team() {
    let sandbox = machine();
    succeed(&sandbox, &["init", "--target", "repo:copilot"]);
    let file = ".github/hooks/token-guard.json";
    let command = &json_in(&sandbox, file)["hooks"]["preToolUse"][0]["bash"];
    let run = sandbox.run(sandbox.command("sh").args(["-c", command.as_str().unwrap()]), "{}");
    assert_eq!((run.code, &*run.stdout, &*run.stderr), (0, "", ""));
    fs::remove_dir_all(sandbox.path("~/.local")).unwrap();
    succeed(&sandbox, &["uninstall"]);
    assert!(sandbox.path(file).exists());
    succeed(&sandbox, &["uninstall", "--target", "repo"]);
    assert!(!sandbox.path(file).exists());
}

#[test]
fn a_clones_link_does_not_lead_a_write_out_of_it() {
    let sandbox = machine();
    fs::create_dir(sandbox.path("~/outside")).unwrap();
    symlink("../outside", sandbox.path(".claude")).unwrap();
    assert_eq!(sandbox.tg(&["init", "--target", "repo:claude"]).code, 1);
    assert_eq!(fs::read_dir(sandbox.path("~/outside")).unwrap().count(), 0);
}

#[test]
fn a_dry_run_shows_a_diff_and_writes_nothing() {
    let sandbox = machine();
    sandbox.write(SETTINGS, THEIRS);
    let before = tree(&sandbox);
    assert!(
        succeed(&sandbox, &["init", "--dry-run"])
            .lines()
            .any(|it| it.starts_with('+') && it.contains("tg hook claude"))
    );
    assert!(tree(&sandbox) == before && !sandbox.path("~/.local").exists());
    succeed(&sandbox, &["init"]);
    let installed = tree(&sandbox);
    let shown = succeed(&sandbox, &["uninstall", "--dry-run", "--purge"]);
    assert!(shown.lines().any(|it| it.starts_with('-') && it.contains("tg hook claude")));
    assert!(tree(&sandbox) == installed && sandbox.path("~/.local/state/token-guard").exists());
}

#[test]
fn the_users_own_scout_and_an_edited_skill_are_kept() {
    let sandbox = machine();
    let (scout, skill) = ("~/.claude/agents/scout.md", "~/.claude/skills/token-economy/SKILL.md");
    sandbox.write(scout, "Mine.");
    succeed(&sandbox, &["init"]);
    let edited = sandbox.read(skill) + "My addition.";
    sandbox.write(skill, &edited);
    for command in ["init", "uninstall"] {
        succeed(&sandbox, &[command]);
        assert_eq!([sandbox.read(scout), sandbox.read(skill)], ["Mine.", &edited]);
    }
}

#[test]
fn older_tools_are_replaced_only_when_asked() {
    let sandbox = machine();
    let settings = |command| {
        json!({"hooks": {"PreToolUse": [{"hooks": [{"command": command}, {"command": "npx mine .token-guard/a.json"}]}]}})
            .to_string()
    };
    sandbox.write(SETTINGS, settings("node \"/h/.claude/token-guard/hook.cjs\""));
    sandbox.write(".claude/settings.json", settings("npx token-sentinel hook claude"));
    let has_older = || {
        [
            sandbox.read(SETTINGS).contains("hook.cjs"),
            sandbox.read(".claude/settings.json").contains("sentinel"),
        ]
    };
    assert!(succeed(&sandbox, &["init"]).contains("--replace-older"));
    assert_eq!(has_older(), [true, true]);
    succeed(&sandbox, &["init", "--replace-older"]);
    assert_eq!(has_older(), [false, false]);
    assert!(sandbox.read(SETTINGS).contains("mine"));
}

#[test]
fn the_mode_goes_into_the_policy_that_the_user_has() {
    for (file, before, after) in [
        (
            "~/.config/token-guard/policy.toml",
            "# Mine.\r\nmode = 'off' # why\r\n",
            "# Mine.\r\nmode = \"warn\" # why\r\n",
        ),
        ("~/.token-guard/policy.toml", "[limits]\na = 1\n", "mode = \"warn\"\n[limits]\na = 1\n"),
        (
            "~/.token-guard/policy.yaml",
            "# Mine.\n---\nversion: 1\n",
            "# Mine.\n---\nmode: \"warn\"\nversion: 1\n",
        ),
    ] {
        let sandbox = machine();
        sandbox.write(file, before);
        succeed(&sandbox, &["init", "--target", "claude", "--mode", "warn"]);
        assert_eq!(sandbox.read(file), after);
    }
}

#[test]
fn a_yaml_policy_that_the_mode_would_break_is_left_alone() {
    let (sandbox, file) = (machine(), "~/.token-guard/policy.yaml");
    for text in ["version: 1\n'mode': block\n", "mode:\n  block\n", "{ version: 1 }\n"] {
        let run = sandbox.write(file, text).tg(&["init", "--target", "claude", "--mode", "warn"]);
        assert!(run.code == 1 && run.stdout.contains("by hand"), "{run:?}");
        assert_eq!(sandbox.read(file), text);
    }
}

#[test]
fn purging_deletes_state_and_keeps_policies() {
    let sandbox = machine();
    sandbox
        .user_policy("version = 1")
        .write("~/.local/state/token-guard/a", "")
        .write("~/.cache/token-guard/b", "");
    succeed(&sandbox, &["uninstall"]);
    assert!(sandbox.path("~/.local/state/token-guard/a").exists());
    succeed(&sandbox, &["uninstall", "--purge"]);
    let exists =
        ["~/.local/state/token-guard", "~/.cache/token-guard", "~/.config/token-guard/policy.toml"];
    assert_eq!(exists.map(|path| sandbox.path(path).exists()), [false, false, true]);
}

#[test]
fn a_wrong_target_is_wrong_usage() {
    let sandbox = machine();
    let run = sandbox.tg(&["init", "--target", "claude,clawed"]);
    assert!(run.code == 2 && run.stderr.contains("no target `clawed`"), "{run:?}");
    assert!(!sandbox.path("~/.claude").exists());
}
