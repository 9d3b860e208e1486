//! What a person wrote is kept, or is saved first in a copy that is named.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{SETTINGS, machine, succeed, tree};
use crate::sandbox::{Sandbox, TG};

const PLUGIN: &str = "~/.config/opencode/plugins/token-guard.js";
const GIT_HOOK: &str = ".git/hooks/pre-commit";

fn copies(sandbox: &Sandbox) -> usize {
    tree(sandbox).keys().filter(|path| path.to_string_lossy().contains(".saved")).count()
}

fn forget_receipts(sandbox: &Sandbox) {
    _ = fs::remove_dir_all(sandbox.path("~/.local"));
}

#[test]
fn an_edited_scout_is_kept_without_a_record_and_an_unedited_one_goes() {
    let sandbox = machine();
    let (scout, skill) = ("~/.claude/agents/scout.md", "~/.claude/skills/token-economy/SKILL.md");
    succeed(&sandbox, &["init", "--target", "claude"]);
    let edited = sandbox.read(scout) + "Mine.\n";
    sandbox.write(scout, &edited);
    for command in ["init", "uninstall"] {
        forget_receipts(&sandbox);
        succeed(&sandbox, &[command]);
        assert_eq!(sandbox.read(scout), edited);
    }
    assert!(!sandbox.path(skill).exists());
}

#[test]
fn an_edit_that_cannot_stay_is_saved_and_the_copy_is_named() {
    let moved = |text: String| text.replace(TG, "/gone/tg");
    let edits: [(_, _, _, &dyn Fn(String) -> String); 9] = [
        ("opencode", PLUGIN, "init", &|text| text + "// Mine.\n"),
        ("opencode", PLUGIN, "uninstall", &|text| text + "// Mine.\n"),
        ("git", GIT_HOOK, "uninstall", &|text| text.replace("status=0", "status=0\nmake lint")),
        ("git", GIT_HOOK, "init", &|text| text.replace("  \"$tg\" hook", "  : # \"$tg\" run")),
        ("claude", SETTINGS, "uninstall", &|text| text.replacen("10", "10 // Mine.", 1)),
        ("claude", SETTINGS, "init", &|text| moved(text).replacen(": 10", ": 45", 1)),
        ("codex", "~/.codex/config.toml", "uninstall", &|text| format!("# Mine.\n{text}")),
        ("codex", "~/.codex/config.toml", "uninstall", &|text| text + "env.A = 'mine'\n"),
        ("cursor", "~/.cursor/mcp.json", "uninstall", &|text| {
            text.replace("\"args\"", "\"env\": {\"A\": \"mine\"}, \"args\"")
        }),
    ];
    for (target, file, command, edit) in edits {
        let sandbox = machine();
        succeed(&sandbox, &["init", "--target", target]);
        let edited = edit(sandbox.read(file));
        sandbox.write(file, &edited);
        succeed(&sandbox, &[command, "--target", target, "--dry-run"]);
        assert_eq!(copies(&sandbox), 0);
        let (shown, copy) =
            (succeed(&sandbox, &[command, "--target", target]), format!("{file}.saved"));
        assert!(shown.contains(&copy), "{command} {file}: {shown}");
        assert_eq!(sandbox.read(&copy), edited);
    }
}

#[test]
fn a_copy_replaces_no_other_and_is_as_private_as_its_file() {
    let sandbox = machine();
    succeed(&sandbox, &["init", "--target", "opencode"]);
    fs::set_permissions(sandbox.path(PLUGIN), PermissionsExt::from_mode(0o600)).unwrap();
    for line in ["// One.", "// Two."] {
        sandbox.write(PLUGIN, sandbox.read(PLUGIN) + line);
        succeed(&sandbox, &["init"]);
    }
    for (ending, line) in [("saved", "// One."), ("saved-2", "// Two.")] {
        let copy = format!("{PLUGIN}.{ending}");
        assert!(sandbox.read(&copy).ends_with(line));
        assert_eq!(fs::metadata(sandbox.path(&copy)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn an_edited_git_hook_keeps_its_lines_and_its_mode_when_it_is_repaired() {
    let sandbox = machine();
    succeed(&sandbox, &["init", "--target", "git"]);
    let edited = sandbox.read(GIT_HOOK).replace("status=0", "status=0\nmake lint");
    sandbox.write(GIT_HOOK, edited.replace(TG, "/gone/tg"));
    fs::set_permissions(sandbox.path(GIT_HOOK), PermissionsExt::from_mode(0o700)).unwrap();
    succeed(&sandbox, &["init", "--target", "git"]);
    let mode = fs::metadata(sandbox.path(GIT_HOOK)).unwrap().permissions().mode() & 0o777;
    assert_eq!((sandbox.read(GIT_HOOK), mode, copies(&sandbox)), (edited, 0o700, 0));
}

#[test]
fn what_tg_wrote_on_another_machine_needs_no_copy() {
    let sandbox = machine();
    let init = ["init", "--target", "all,git"];
    succeed(&sandbox, &init);
    for command in [&init[..], &["uninstall"]] {
        for (path, bytes) in tree(&sandbox) {
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.into_iter().for_each(|it| fs::write(&path, it.replace(TG, "/gone/tg")).unwrap());
        }
        forget_receipts(&sandbox);
        succeed(&sandbox, command);
        assert_eq!(copies(&sandbox), 0, "{command:?}");
    }
}

#[test]
fn mixed_line_ends_stay_as_they_are() {
    let (sandbox, theirs) = (machine(), "# One.\r\n# Two.\nversion = 1\r\n");
    let files = ["~/.codex/config.toml", "~/.config/token-guard/policy.toml"];
    files.iter().for_each(|file| _ = sandbox.write(file, theirs));
    succeed(&sandbox, &["init", "--target", "codex", "--mode", "warn"]);
    for text in files.map(|file| sandbox.read(file)) {
        assert!(text.starts_with(theirs) && text != theirs, "{text:?}");
    }
}

#[test]
fn a_hard_link_stays_one_file() {
    let sandbox = machine();
    sandbox.write(SETTINGS, "{}");
    fs::hard_link(sandbox.path(SETTINGS), sandbox.path("~/claude.json")).unwrap();
    for (command, is_hooked) in [("init", true), ("uninstall", false)] {
        succeed(&sandbox, &[command]);
        assert_eq!(sandbox.read("~/claude.json").contains("hook claude"), is_hooked);
    }
}
