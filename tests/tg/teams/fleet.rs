//! What the owner of a policy learns of the machines that run it.
#![allow(clippy::indexing_slicing, reason = "a helper that fails should fail its test")]

use serde_json::{Value, json};

use super::git_sources::{extends, publish};
use super::{assert_has, denies, policy};
use crate::sandbox::{Sandbox, back_date};

fn sessions(sandbox: &Sandbox) -> Value {
    sandbox.tg(&["log", "--sessions", "--json"]).json()["sessions"].clone()
}

/// What the user is told at the start of the session `id`.
fn start(sandbox: &Sandbox, id: &str) -> String {
    let event =
        json!({ "session_id": id, "cwd": sandbox.project, "hook_event_name": "SessionStart" });
    sandbox.hook("claude", &event).json()["systemMessage"].as_str().unwrap_or_default().to_owned()
}

fn doctor_finds(sandbox: &Sandbox, code: &str) -> bool {
    let report = sandbox.tg(&["doctor", "--json"]).json();
    report["findings"].as_array().into_iter().flatten().any(|it| it["code"] == code)
}

#[test]
fn an_entry_and_its_export_say_who_where_and_which_policy() {
    let sandbox = Sandbox::new();
    let commit = publish(&sandbox, "org", &[("policy.toml", &denies("alpha", ""))]);
    policy(sandbox.policy(&extends(&sandbox, "org", "tag = 'v1'")), &["update"], 0);
    sandbox.git(&["remote", "add", "origin", "https://ana:hunter2@github.com/acme/app.git"]);
    sandbox.git(&["config", "user.email", "ana@acme.example"]);
    sandbox.shell("alpha");
    sandbox.write("web/.token-guard/policy.toml", denies("beta", "")).shell("cd web && beta");

    let entries = &sandbox.tg(&["log", "--json"]).json()["entries"];
    let version = &sandbox.tg(&["doctor", "--json"]).json()["policy_version"];
    assert_eq!(
        [&entries[0]["user"], &entries[0]["remote"]],
        ["ana@acme.example", "github.com/acme/app"]
    );
    assert!(version.is_string() && entries[0]["policy_version"] == *version, "{entries}");
    assert_ne!(entries[1]["policy_version"], *version);
    assert_has(&entries[0]["policy_sources"].to_string(), &format!("(v1) at {commit:.12}"));
    let export = sandbox.tg(&["log", "export", "--rule", "no-alpha"]).stdout;
    for part in ["ana@acme.example", "github.com/acme/app", &version.to_string()] {
        assert_has(&export, part);
    }
    assert!(!export.contains("token_guard.session"));
    assert!(!sandbox.tg(&["log", "export"]).stdout.contains("hunter2"));
}

#[test]
fn the_same_policy_has_the_same_version_on_every_machine() {
    let version = |text: &str| {
        let sandbox = Sandbox::new();
        sandbox.policy(text).shell("ls");
        sessions(&sandbox)[0]["policy_version"].clone()
    };
    assert_eq!(version("version = 1\n"), version("version = 1\r\n"));
    assert_ne!(version("version = 1\n"), version("mode = 'warn'\n"));
}

#[test]
fn a_quiet_session_leaves_one_record_however_many_hooks_run_at_once() {
    let sandbox = Sandbox::new().env("USER", "ana").env("GIT_AUTHOR_EMAIL", "");
    std::thread::scope(|scope| {
        (0..6).for_each(|_| _ = scope.spawn(|| assert_eq!(sandbox.shell("ls").stdout, "")));
    });
    assert_eq!(start(&sandbox, "session") + &start(&sandbox, "other"), "");
    let all = sessions(&sandbox);
    assert_eq!(
        [&all[0]["session"], &all[1]["session"], &all[0]["user"]],
        ["session", "other", "ana"]
    );
    assert!(all[2].is_null() && all[0]["rules_enforced"].as_u64() > Some(20), "{all}");
    assert_eq!(sandbox.tg(&["log", "--json"]).json()["total"], 0);
    assert_eq!(sandbox.tg(&["log", "export"]).stdout.matches("token_guard.session").count(), 2);
    let one = sandbox.tg(&["log", "export", "--format=jsonl", "--sessions", "--session=oth"]);
    assert_eq!(one.json(), all[1]);
}

#[test]
fn a_managed_policy_that_is_not_refreshed_is_reported_until_it_is() {
    let sandbox = Sandbox::new();
    let managed = sandbox.path("~/managed");
    let sandbox = sandbox.env("TG_MANAGED_POLICY", &managed.to_string_lossy());
    sandbox.write("~/managed/policy.toml", "max_age_days = 7\n");
    back_date(managed.join("policy.toml"), 6 * 24);
    assert!(start(&sandbox, "fresh").is_empty() && !doctor_finds(&sandbox, "stale-policy"));
    back_date(managed.join("policy.toml"), 8 * 24);
    // A later layer cannot give it more time.
    sandbox.user_policy("max_age_days = 900\n");
    assert_has(&start(&sandbox, "stale"), "policy.toml was refreshed 8.0 days ago");
    assert!(doctor_finds(&sandbox, "stale-policy"));
    let all = sessions(&sandbox);
    assert!(all[0]["stale"].is_null() && all[1]["stale"][0].is_string(), "{all}");
    let export = sandbox.tg(&["log", "export", "--session=stale"]).stdout;
    ["token_guard.stale", "WARN"].iter().for_each(|part| assert_has(&export, part));

    publish(&sandbox, "org", &[("policy.toml", "max_age_days = 2\n")]);
    sandbox.write("~/managed/policy.toml", extends(&sandbox, "org", "tag = 'v1'"));
    policy(&sandbox, &["update"], 0);
    back_date(managed.join("policy.lock"), 3 * 24);
    policy(&sandbox, &["update", "--locked"], 0);
    assert!(doctor_finds(&sandbox, "stale-policy"));
    policy(&sandbox, &["update"], 0);
    assert!(!doctor_finds(&sandbox, "stale-policy"));
}

#[test]
fn a_branch_without_the_policy_says_which_locks_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.commit().git(&["branch", "old"]);
    sandbox.policy(&(denies("alpha", "locked = true") + &denies("beta", ""))).commit();
    assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha");

    sandbox.git(&["switch", "--quiet", "old"]);
    assert_has(&sandbox.shell("alpha").stdout, "behind main, and lacks its locks: no-alpha.");
    assert_eq!(sandbox.shell("alpha").stdout, "");
    assert_eq!(sessions(&sandbox)[1]["shed_locks"], json!(["no-alpha"]));
    assert!(doctor_finds(&sandbox, "shed-locks"));

    // A branch that takes a lock out on purpose shows that in its own diff.
    sandbox.git(&["switch", "--quiet", "--create", "new", "main"]);
    sandbox.policy("version = 1\n").commit();
    assert_eq!(start(&sandbox, "new"), "");
}

#[test]
fn a_branch_that_pins_an_older_tag_says_so_also_in_a_new_clone() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "org", &[("policy.toml", &denies("beta", "locked = true"))]);
    sandbox.git(&["-C", "../org", "tag", "v0"]);
    policy(sandbox.policy(&extends(&sandbox, "org", "tag = 'v0'")), &["update"], 0);
    sandbox.commit().git(&["branch", "old"]);
    let both = denies("alpha", "locked = true") + &denies("beta", "locked = true");
    publish(&sandbox, "org", &[("policy.toml", &both)]);
    policy(sandbox.policy(&extends(&sandbox, "org", "tag = 'v1'")), &["update"], 0);
    sandbox.commit().git(&["update-ref", "refs/remotes/origin/trunk", "main"]);
    sandbox.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]);
    sandbox.git(&["switch", "--quiet", "old"]);
    assert_has(&start(&sandbox, "known"), "behind origin/trunk, and lacks its locks: no-alpha.");

    std::fs::remove_dir_all(sandbox.path("~/.local/state/token-guard/sources")).unwrap();
    policy(&sandbox, &["update", "--locked"], 0);
    assert_has(&start(&sandbox, "unknown"), "a pinned policy that is not fetched yet");
}
