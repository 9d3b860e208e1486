//! `tg` started through a link that has an older tool's name.
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

use serde_json::json;

use crate::sandbox::{Run, Sandbox, TG};

fn linked() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.tg(&["link", "--dir", "../bin"]).code, 0);
    sandbox
}

/// Runs `line`, whose first word is a link.
fn run_with(sandbox: &Sandbox, line: &str, stdin: &str) -> Run {
    let mut words = line.split(' ');
    let link = sandbox.path("~/bin").join(words.next().unwrap());
    sandbox.run(sandbox.command(link).args(words), stdin)
}

fn run(sandbox: &Sandbox, line: &str) -> Run {
    run_with(sandbox, line, "")
}

#[test]
fn links_never_replace_or_remove_another_program() {
    let sandbox = Sandbox::new();
    sandbox.write("~/bin/sentinel", "theirs");
    let effects = |more: &[&str]| {
        let run = sandbox.tg(&[&["link", "--json", "--dir", "../bin"], more].concat());
        let links = run.json()["links"].as_array().unwrap().clone();
        let effects: Vec<_> = links.iter().map(|it| it["effect"].as_str().unwrap()).collect();
        format!("{} {}", run.code, effects.join(" "))
    };
    assert_eq!(effects(&[]), "1 linked failed linked");
    assert_eq!(effects(&["ctxbudget"]), "0 unchanged");
    assert_eq!(effects(&["--remove"]), "0 removed unchanged removed");
    assert_eq!(sandbox.read("~/bin/sentinel"), "theirs");
    assert_eq!(sandbox.tg(&["link", "../other"]).code, 2);
}

#[test]
fn token_guard_installs_in_the_directory_that_it_is_given() {
    let sandbox = linked();
    sandbox.git(&["init", "--quiet", "--template=", "../other"]);
    let installed = run(&sandbox, "token-guard install --target repo ../other --force");
    assert!(installed.code == 0 && installed.stderr.contains("`--force` has no"), "{installed:?}");
    assert!(sandbox.read("~/other/.github/hooks/token-guard.json").contains("tg hook copilot"));
    assert!(!sandbox.path("~/other/.cursor").exists() && !sandbox.path(".github").exists());

    assert_eq!(run(&sandbox, "token-guard init --target claude").code, 0);
    assert!(sandbox.read("~/.claude/settings.json").contains(&format!("{TG} hook claude")));
    assert_eq!(run(&sandbox, "token-guard selftest").code, 0);
    assert_eq!(run(&sandbox, "token-guard status ../other --json").json()["mode"], "block");
    assert_eq!(run(&sandbox, "token-guard policy lint --help").code, 0);
}

#[test]
fn what_is_left_out_says_so_and_exit_codes_are_the_tools_own() {
    let sandbox = linked();
    for (line, code, said) in [
        ("token-guard cost --since 7d", 2, "`cost` is left out"),
        ("token-guard status nowhere", 2, "`nowhere` cannot be entered"),
        ("sentinel approve 4f2a", 64, "not a command of agent-token-sentinel"),
        ("sentinel distill --colour", 64, "unexpected argument"),
        ("sentinel distill nothing.log", 1, "cannot read nothing.log"),
        ("ctxbudget memory", 2, "needs one of: archive, audit"),
    ] {
        let run = run(&sandbox, line);
        assert!(run.code == code && run.stderr.contains(said), "{line}: {run:?}");
    }
    assert!(run(&sandbox, "sentinel help").stdout.contains("tg breaker dead-ends"));
}

#[test]
fn a_link_may_end_in_exe_and_any_other_name_is_tg() {
    let sandbox = linked();
    for (name, code) in [("Sentinel.EXE", 64), ("tg-nightly", 2)] {
        std::os::unix::fs::symlink(TG, sandbox.path("~/bin").join(name)).unwrap();
        assert_eq!(run(&sandbox, &format!("{name} nonsense")).code, code, "{name}");
    }
}

#[test]
fn sentinel_installs_in_the_project_unless_told_otherwise() {
    let sandbox = linked();
    assert_eq!(run(&sandbox, "sentinel install --command sentinel").code, 0);
    let files = [".claude/settings.json", ".cursor/hooks.json", ".git/hooks/pre-commit"];
    assert!(files.iter().all(|file| sandbox.path(file).exists()));
    assert!(!sandbox.path("~/.claude").exists());
    assert_eq!(run(&sandbox, "sentinel uninstall --all").code, 0);
    assert!(files.iter().all(|file| !sandbox.path(file).exists()));

    assert_eq!(run(&sandbox, "sentinel install --global --cursor").code, 0);
    assert!(sandbox.path("~/.cursor/hooks.json").exists() && !sandbox.path("~/.claude").exists());
}

#[test]
fn sentinels_installed_hooks_keep_answering() {
    let sandbox = linked();
    let payload = sandbox.payload("Bash", json!({ "command": "cat .env" })).to_string();
    sandbox.write(".env", "TOKEN=1");
    for line in ["sentinel hook claude", "sentinel --root nowhere hook claude --event PreToolUse"] {
        assert_eq!(run_with(&sandbox, line, &payload).verdict(), "ask read-env-file", "{line}");
    }
    assert_eq!(run(&sandbox, "sentinel hook git-pre-commit").code, 0);
    sandbox.git(&["add", ".env"]);
    assert_eq!(run(&sandbox, "sentinel hook git-pre-commit").code, 1);
}

#[test]
fn sentinel_runs_commands_and_purges_only_its_project() {
    let sandbox = linked();
    sandbox.write("fail.sh", "echo 'error: no such table'; exit 2").commit();
    assert_eq!(run(&sandbox, "sentinel run -- sh fail.sh").code, 2);
    assert!(run(&sandbox, "sentinel log --grep table").stdout.contains("no such table"));
    assert_eq!(run(&sandbox, "sentinel --root . status --json").json()["status"], "CLOSED");

    sandbox.git(&["init", "--quiet", "--template=", "../other"]);
    for line in ["sentinel checkpoint kept --root ../other", "sentinel checkpoint first"] {
        assert_eq!(run(&sandbox, line).code, 0, "{line}");
    }
    let has_refs =
        |at| sandbox.tg(&["breaker", "checkpoint", "--list", "--root", at]).stdout.contains("cp-");
    assert_eq!(run(&sandbox, "sentinel uninstall --purge --dry-run").code, 0);
    assert!(has_refs("."));
    assert_eq!(run(&sandbox, "sentinel uninstall --purge").code, 0);
    assert!(!has_refs(".") && has_refs("../other"));
    assert!(run(&sandbox, "sentinel checkpoint --list --root ../other").stdout.contains("kept"));
}

#[test]
fn ctxbudget_changes_only_dsh() {
    let sandbox = linked();
    let skill = format!("---\nname: a\ndescription: {}\n---\n", "Does a thing well. ".repeat(20));
    sandbox.write("~/dsh/skills/a/SKILL.md", &skill).write("~/.claude/skills/a/SKILL.md", &skill);
    assert_eq!(run(&sandbox, "ctxbudget doctor").code, 1);
    assert_eq!(run(&sandbox, "ctxbudget --dsh-home ../dsh memory audit --json").code, 0);

    let home = sandbox.path("~/dsh");
    let sandbox = sandbox.env("DSH_HOME", home.to_str().unwrap());
    let applied = run(&sandbox, "ctxbudget skills --apply");
    assert!(sandbox.read("~/dsh/skills/a/SKILL.md").len() < skill.len(), "{applied:?}");
    assert_eq!(sandbox.read("~/.claude/skills/a/SKILL.md"), skill);
}

#[test]
fn the_rules_see_through_the_names() {
    let sandbox = Sandbox::new();
    for (command, decision) in [
        ("token-guard uninstall", "ask"),
        ("token-guard install --mode off", "ask"),
        ("token-guard approve 4f2a", "deny"),
        ("sentinel uninstall", "ask"),
        ("sentinel.exe --root . uninstall --claude", "ask"),
        ("sentinel install --command --dry-run", "ask"),
        ("sentinel run -- rm -rf ~", "deny"),
        ("sentinel --root . run --shell bash -- 'rm -rf ~'", "deny"),
        ("sentinel reset", "deny"),
        ("sentinel reset --hypothesis 'The cache is stale'", "pass"),
        ("tg link --remove", "ask"),
        ("rm ~/.cargo/bin/sentinel", "ask"),
        ("rm '/Library/Application Support/token-guard/policy.toml'", "ask"),
        (r"cp a.toml 'C:\ProgramData\token-guard\policy.toml'", "ask"),
        ("sentinel uninstall --dry-run", "pass"),
        ("sentinel run -- npm test", "pass"),
        ("sentinel apply policy.sentinel", "pass"),
        ("go build -o bin/sentinel", "pass"),
        ("ctxbudget memory audit", "pass"),
    ] {
        assert_eq!(sandbox.shell(command).decision(), decision, "{command}");
    }
}
