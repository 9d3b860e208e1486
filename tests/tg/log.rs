//! The decision log, through the hook and `tg log`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const LOG: &str = "~/.local/state/token-guard/log/decisions.jsonl";
const POLICY: &str = r#"
[secrets.acme]
regex = "acme_[a-z0-9]{12}"

[rules.no-zap]
on = "run"
when = { program = "zap" }
decision = "deny"
reason = "No zapping."
instead = "Do without."

[rules.watched]
on = ["run", "write", "mcp"]
when = [{ program = "peek" }, { path = "watched/**" }, { mcp.server = "files" }]
mode = "observe"
decision = "ask"
reason = "It is watched."
instead = "Do without."

[rules.fine]
on = "run"
when = { program = "true" }
decision = "allow"
"#;

fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.user_policy(POLICY);
    sandbox
}

fn entries(sandbox: &Sandbox, filters: &[&str]) -> Vec<Value> {
    let report = sandbox.tg(&[&["log", "--json"], filters].concat()).json();
    report.get("entries").and_then(Value::as_array).cloned().unwrap_or_default()
}

#[test]
fn refusals_approvals_and_observed_matches_are_logged_and_nothing_else() {
    let sandbox = guarded();
    assert_eq!(sandbox.shell("echo hello").verdict(), "pass");
    assert!(!sandbox.path(LOG).exists());
    let refusal = sandbox.shell("peek && zap it");
    assert_eq!(sandbox.shell("peek").stdout, "");
    assert_eq!(sandbox.shell("true").decision(), "allow");

    let all = entries(&sandbox, &[]);
    let said =
        |it: &Value| format!("{} {} {}", it["status"], it["decision"], it["rule"]).replace('"', "");
    assert_eq!(
        Vec::from_iter(all.iter().map(said)),
        ["enforced deny no-zap", "observed ask watched", "enforced allow fine"]
    );
    assert_eq!(said(&all[0]["also"][0]), "observed ask watched");
    assert_eq!((&all[0]["harness"], &all[0]["session"]), (&json!("claude"), &json!("session")));
    assert_eq!(all[0]["requests"][0]["command"], "peek && zap it");
    let id = all[0]["id"].as_str().unwrap();
    assert_eq!(
        refusal.reason(),
        format!("token-guard [no-zap]: No zapping. Do without. (id {id})")
    );

    assert_eq!(entries(&sandbox, &["--rule", "watched"]).len(), 2);
    assert_eq!(entries(&sandbox, &["--decision", "deny"]).len(), 1);
    assert_eq!(entries(&sandbox, &["--limit", "1"])[0]["rule"], "fine");
    assert!(sandbox.tg(&["log"]).stdout.contains("would ask   watched  run peek"));
    assert_eq!(sandbox.tg(&["policy", "explain", id, "--json"]).json()["rule"], "no-zap");
}

#[test]
fn an_approval_by_the_user_is_logged_under_the_id_that_they_gave() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(&POLICY.replace("\"deny\"", "\"ask\""));
    let payload = sandbox.payload("Bash", json!({"command": "zap"}));
    let plea = sandbox.hook("codex", &payload).reason();
    let id = entries(&sandbox, &[])[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(plea.matches(&id).count(), 1, "{plea}");
    assert_eq!(sandbox.tg(&["approve", &id]).code, 0);
    assert_eq!(sandbox.hook("codex", &payload).verdict(), "pass");
    assert_eq!(entries(&sandbox, &[])[1]["status"], "approved");
}

#[test]
fn secrets_contents_and_bulk_stay_out() {
    let sandbox = guarded();
    sandbox.shell("zap --key acme_0123456789ab");
    // The secret lies across the place where the text is cut.
    sandbox.shell(&format!("zap {} acme_0123456789ab {}", "x".repeat(16_368), "y".repeat(99_999)));
    sandbox.tool("Write", json!({"file_path": "watched/a", "content": "Dear diary"}));
    sandbox.tool("mcp__files__write_file", json!({"path": "a", "content": "Dear diary"}));
    sandbox.tool(
        "mcp__files__put",
        json!({"rows": vec![json!({"key": "acme_0123456789ab"}); 50_000]}),
    );
    let log = sandbox.read(LOG);
    assert_eq!(log.lines().count(), 5);
    assert!(!log.contains("acme_0") && !log.contains("diary") && log.contains("[REDACTED:acme]"));
    assert!(log.lines().all(|line| line.len() < 32 << 10));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(sandbox.path(LOG)).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn parallel_hooks_lose_nothing_across_a_torn_line_and_a_rotation() {
    let sandbox = guarded();
    sandbox.shell("zap first");
    let first = sandbox.read(LOG);
    let padding = format!("{}\n", " ".repeat((8 << 20) - 4000));
    sandbox.write(LOG, format!("{first}{padding}{}", first.split_at(60).0));
    std::thread::scope(|scope| {
        for number in 0..24 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.shell(&format!("zap {number}")));
        }
    });
    let report = sandbox.tg(&["log", "--json"]).json();
    assert_eq!((&report["total"], &report["damaged"]), (&json!(25), &json!(1)));
    assert!(sandbox.read(&LOG.replace(".jsonl", ".1.jsonl")).starts_with(&first));
}

#[test]
fn a_log_that_cannot_be_written_changes_no_verdict() {
    let sandbox = guarded();
    fs::create_dir_all(sandbox.path(LOG)).unwrap();
    let run = sandbox.shell("zap");
    assert_eq!(run.reason(), "token-guard [no-zap]: No zapping. Do without.");
    assert_eq!((run.decision().as_str(), run.stderr.as_str()), ("deny", ""));
    assert_eq!(sandbox.shell("peek").verdict(), "pass");
}
