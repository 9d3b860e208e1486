//! Routine work that is told from harm by git's history and settings, and by what the session did.

use serde_json::json;

use super::lines;
use crate::sandbox::Sandbox;

/// On `main`, which `origin` has as its default branch, after commits with these subjects.
fn cloned(subjects: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "a").write("b.txt", "b").commit();
    for subject in subjects {
        sandbox.git(&["commit", "--allow-empty", "--message", subject]);
    }
    sandbox.git(&["remote", "add", "origin", "git@git.example.com:acme/app.git"]);
    sandbox.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    sandbox.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    sandbox
}

#[test]
fn a_commit_on_the_default_branch_passes_where_that_is_the_habit() {
    let verdict = |sandbox: &Sandbox| sandbox.shell("git commit -am Fix").verdict();
    assert_eq!(verdict(&cloned(&["Tidy"; 5])), "pass");
    let (squashed, young) = (cloned(&["Tidy (#7)"; 5]), cloned(&[]));
    assert_eq!(verdict(&young), "ask commit-on-default-branch");
    for (sandbox, expected) in [(squashed, "ask commit-on-default-branch"), (young, "pass")] {
        sandbox.git(&["commit", "--allow-empty", "--message", "Not pushed"]);
        assert_eq!(verdict(&sandbox), expected);
    }
}

#[test]
fn a_partial_commit_asks_only_about_the_agent_s_own_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "a").write("b.txt", "b").commit().write("b.txt", "the user's");
    for path in ["a.txt", "new/c.txt"] {
        let input = json!({ "file_path": sandbox.path(path), "content": "the agent's" });
        sandbox.write(path, "the agent's");
        sandbox.hook("claude", &sandbox.result_payload("Write", input, json!({})));
    }
    assert_eq!(sandbox.shell("git add a.txt new/c.txt && git commit -m Fix").verdict(), "pass");
    assert_eq!(sandbox.shell("git add app/a.txt && git commit -m Fix").verdict(), "pass");
    let partial = sandbox.shell("git add a.txt && git commit -m Fix");
    assert_eq!(partial.verdict(), "ask commit-leaves-changes");
    assert!(partial.reason().contains("your changes to new/c.txt."), "{}", partial.reason());
}

#[test]
fn a_lease_asks_on_a_branch_that_someone_else_has_written_to() {
    let sandbox = cloned(&[]);
    sandbox.git(&["switch", "--create", "fix"]);
    let own = sandbox.git(&["log", "-1", "--format=%ae"]);
    sandbox.git(&["config", "user.email", own.trim()]);
    for (email, verdict) in [(own.trim(), "pass"), ("eve@example.net", "ask force-push")] {
        let author = format!("--author=Someone <{email}>");
        sandbox.git(&["commit", "--allow-empty", "--message=Work", &author]);
        sandbox.git(&["update-ref", "refs/remotes/origin/fix", "HEAD"]);
        assert_eq!(sandbox.shell("git push --force-with-lease").verdict(), verdict);
    }
}

#[test]
fn a_push_is_judged_by_git_s_settings_wherever_they_are() {
    let sandbox = cloned(&[]);
    sandbox.git(&["switch", "--create", "fix"]);
    let refused = "deny overwrite-protected-branch";
    for (key, value, command) in [
        ("remote.origin.mirror", "true", "git push"),
        ("remote.origin.push", "+HEAD:refs/heads/main", "git push"),
        ("push.default", "matching", "git push -f"),
    ] {
        sandbox.git(&["config", key, value]);
        assert_eq!(sandbox.shell(command).verdict(), refused, "{key}");
        sandbox.git(&["config", "--unset", key]);
    }
    sandbox.git(&["symbolic-ref", "refs/remotes/upstream/HEAD", "refs/remotes/upstream/live"]);
    assert_eq!(sandbox.shell("git push upstream :live").verdict(), refused);

    let file = sandbox.write("~/other", "[alias]\nwipe = push -f origin main").path("~/other");
    assert_eq!(sandbox.shell("git wipe").verdict(), "pass");
    assert_eq!(sandbox.shell("GIT_CONFIG_GLOBAL=~/other git wipe").verdict(), refused);
    let sandbox = sandbox.env("GIT_CONFIG_SYSTEM", file.to_str().unwrap());
    assert_eq!(sandbox.shell("GIT_CONFIG_NOSYSTEM=0 git wipe").verdict(), refused);
    assert_eq!(sandbox.shell("GIT_CONFIG_NOSYSTEM=1 git wipe").verdict(), "pass");
}

#[test]
fn a_push_of_tags_updates_no_branch() {
    let sandbox = cloned(&[]);
    sandbox.user_policy(
        "[rules.ours]\non = 'push'\nwhen.push.branch = ['main', 'v*']\ndecision = 'deny'\nreason = 'No.'\ninstead = 'Ask.'",
    );
    assert_eq!(sandbox.shell("git push --tags").verdict(), "pass");
    for command in
        ["git push origin v1", "git push origin refs/tags/v1", "git push --tags origin main"]
    {
        assert_eq!(sandbox.shell(command).verdict(), "deny ours", "{command}");
    }
}

#[test]
fn only_a_long_read_asks_late_in_a_session() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("rules.blind-read.mode = 'off'\nlimits = { context_window = 10, session_tokens_without_asking = 11 }");
    sandbox.write("short", lines(400)).write("long", lines(2000));
    assert_eq!(sandbox.before_read("short").verdict(), "pass");
    assert_eq!(sandbox.before_read("long").verdict(), "ask session-budget");
}

#[test]
fn the_older_tools_behaviour_is_one_line_or_their_own_file_away() {
    let (read, commit) = ("deny noise-path", "ask commit-leaves-changes");
    for (file, text, expected) in [
        ("notes.txt", "", ["pass", "pass"]),
        (".token-guard/policy.toml", "lists.lenient_actions = []", [read, commit]),
        ("token-guard.config.json", "{}", [read, "pass"]),
        ("openspec/config.yaml", "schema: spec-driven", ["pass", commit]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("node_modules/pad/index.js", "1").write(file, text);
        let commands = ["cat node_modules/pad/index.js", "git commit -m Fix"];
        assert_eq!(commands.map(|command| sandbox.shell(command).verdict()), expected, "{file}");
    }
}

#[test]
fn advice_fits_the_command() {
    let reason = Sandbox::new().shell("gh pr merge 12").reason();
    assert!(reason.contains("`gh pr merge 12`") && reason.contains("`gh pr checks`"), "{reason}");
}
