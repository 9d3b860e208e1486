//! The decision log, through the hook and `tg log`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, TG};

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
    assert!(plea.contains(&format!("`tg approve {id}`")) && !plea.contains("(id "), "{plea}");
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

#[test]
fn each_filter_keeps_its_own_entries() {
    let sandbox = guarded();
    sandbox.shell("zap old");
    let mut old: Value = serde_json::from_str(&sandbox.read(LOG)).unwrap();
    (old["time"], old["harness"]) = (json!("2020-01-02T03:04:05.000Z"), json!("codex"));
    sandbox.write(LOG, format!("{old}\n")).write("~/app-two/file", "").shell("peek here");
    let mut elsewhere = sandbox.payload("Bash", json!({ "command": "zap there" }));
    (elsewhere["cwd"], elsewhere["session_id"]) = (json!(sandbox.path("~/app-two")), json!("b7e1"));
    sandbox.hook("claude", &elsewhere);

    for (filters, kept) in [
        ("--rule watched,fine", "peek here"),
        ("--decision deny --since 1d", "zap there"),
        ("--since 2020-01-02 --harness codex", "zap old"),
        ("--since 2020-01-03", "peek here, zap there"),
        ("--session b7", "zap there"),
        ("--project .", "zap old, peek here"),
        ("--project ../app-two/", "zap there"),
    ] {
        let found = entries(&sandbox, &Vec::from_iter(filters.split(' ')));
        let subjects = Vec::from_iter(found.iter().map(|it| it["subject"].as_str().unwrap()));
        assert_eq!(subjects.join(", "), kept, "{filters}");
    }
    assert!(sandbox.tg(&["log", "--harness", "none"]).stdout.contains("of 3 in the log"));
    let wrong = sandbox.tg(&["log", "--since", "soon"]);
    assert!(wrong.code == 2 && wrong.stderr.contains("such as 90m"), "{wrong:?}");
}

#[cfg(unix)]
#[test]
fn following_gives_each_entry_once_across_a_rotation_and_ends_with_its_reader() {
    let sandbox = guarded();
    sandbox.shell("zap skipped");
    sandbox.shell("zap 0");
    let mut command = sandbox.command(TG);
    command.args(["log", "--follow", "--json", "--limit=1", "--rule=no-zap"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let (lines, (sender, printed)) =
        (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
    std::thread::spawn(move || lines.take(5).try_for_each(|line| sender.send(line.unwrap())));
    let expect = |subject: &str| {
        let line = printed.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["subject"], subject);
        line + "\n"
    };
    let late = expect("zap 0").replace("zap 0", "zap late");

    let mut held = fs::OpenOptions::new().append(true).open(sandbox.path(LOG)).unwrap();
    writeln!(held, "{}", " ".repeat(8 << 20)).unwrap();
    sandbox.shell("zap rotates");
    assert!(!sandbox.path(LOG).exists());
    let (start, rest) = late.split_at(50);
    held.write_all(start.as_bytes()).unwrap();
    sandbox.shell("peek");
    sandbox.shell("zap after");
    expect("zap rotates");
    expect("zap after");
    held.write_all(rest.as_bytes()).unwrap();
    expect("zap late");
    sandbox.shell("zap last");
    expect("zap last");
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_export_has_a_record_for_each_match_in_requests_that_a_collector_reads_whole() {
    let sandbox = guarded().env("OTEL_RESOURCE_ATTRIBUTES", "team=a%2Cb, host.name=desk");
    assert_eq!(sandbox.tg(&["log", "export", "--format", "otlp"]).stdout, "");
    sandbox.shell("peek && zap acme_0123456789ab");
    let line = sandbox.read(LOG);
    assert_eq!(sandbox.tg(&["log", "export", "--format", "jsonl"]).stdout, line);

    sandbox.write(LOG, line.repeat(600) + "torn\n");
    let run = sandbox.tg(&["log", "export", "--format", "otlp"]);
    assert!(run.stderr.contains("damaged") && !run.stdout.contains("acme_0"), "{}", run.stderr);
    assert!(run.stdout.len() > 1 << 20 && run.stdout.lines().all(|line| line.len() < 1 << 20));
    let requests = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let logs = Vec::from_iter(requests.map(|request| request["resourceLogs"][0].clone()));
    let records = logs.iter().flat_map(|it| it["scopeLogs"][0]["logRecords"].as_array().unwrap());
    let records = Vec::from_iter(records);
    assert_eq!(records.len(), 1200 + 1);
    assert_eq!(records[1200]["eventName"], "token_guard.session");

    let text = |of: &Value, key: &str| {
        let mut attributes = of["attributes"].as_array().unwrap().iter();
        attributes.find(|it| it["key"] == key).unwrap()["value"]["stringValue"].clone()
    };
    assert_eq!(["team", "host.name"].map(|key| text(&logs[0]["resource"], key)), ["a,b", "desk"]);
    assert_eq!(text(records[0], "token_guard.rule"), "no-zap");
    assert_eq!(text(records[1], "token_guard.status"), "observed");
    assert_eq!([&records[0]["severityText"], &records[1]["severityText"]], ["WARN", "INFO"]);
}
