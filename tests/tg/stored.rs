//! What earlier releases stored opens whole. What a later one stored is neither misread nor lost.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tg_session::{Happening, journal};
use xxhash_rust::xxh3::xxh3_64;

use crate::sandbox::Sandbox;

const STATE: &str = "~/.local/state/token-guard";

/// The file `name` of version 1, as if it had just been written in `sandbox`.
fn stored(sandbox: &Sandbox, name: &str) -> String {
    stored_in(1, sandbox, name)
}

fn stored_in(folder: u32, sandbox: &Sandbox, name: &str) -> String {
    let path = format!("{}/tests/stored/{folder}/{name}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    (text.unwrap().replace("{home}", sandbox.home.to_str().unwrap()))
        .replace("{now}", &now.to_string())
        .replace("{later}", &(now + 3_600_000).to_string())
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn short_hash(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.as_bytes()))
}

fn project_hash(sandbox: &Sandbox) -> String {
    short_hash(sandbox.project.to_str().unwrap())
}

#[test]
fn the_decision_log() {
    let (sandbox, path) = (Sandbox::new(), format!("{STATE}/log/decisions.jsonl"));
    let log = stored(&sandbox, "decisions.jsonl");
    let text = log.replace(r#""tg_log":1"#, r#""tg_log":2"#) + &log;
    let run = sandbox.write(&path, &text).tg(&["log", "export", "--format", "jsonl"]);
    assert_eq!(lines(&run.stdout), lines(&log));
    assert!(run.stderr.contains("from a newer tg: 5"), "{run:?}");
    sandbox.shell("npm publish");
    assert!(sandbox.read(&path).strip_prefix(&text).is_some_and(|new| new.contains("publish")));
}

#[test]
fn the_log_with_its_users_and_the_records_of_sessions() {
    let sandbox = Sandbox::new();
    for (name, more) in [("decisions.jsonl", None), ("sessions.jsonl", Some("--sessions"))] {
        let log = stored_in(4, &sandbox, name);
        let export = Vec::from_iter(["log", "export", "--format=jsonl"].into_iter().chain(more));
        let run = sandbox.write(&format!("{STATE}/log/{name}"), &log).tg(&export);
        assert_eq!(lines(&run.stdout), lines(&log));
    }
    assert!(sandbox.tg(&["log", "--sessions"]).stdout.contains("no-manual-deploy is missing"));
}

#[test]
fn the_lock_and_the_copy_that_it_pins() {
    let sandbox = Sandbox::new();
    let lock = stored(&sandbox, "policy.lock");
    let copy = format!("{STATE}/sources/policy-57fe69babd96/policy.toml");
    sandbox.policy(r#"extends = [{ git = "https://git.example.com/acme/policy", tag = "v1" }]"#);
    sandbox.write(".token-guard/policy.lock", &lock).write(&copy, stored(&sandbox, "pinned.toml"));
    assert_eq!(sandbox.shell("deploy").verdict(), "deny pinned");
    sandbox.write(".token-guard/policy.lock", lock.replace("version = 1", "version = 2"));
    assert_eq!(sandbox.shell("deploy").verdict(), "ask policy-unavailable");
}

#[test]
fn trust_records() {
    let (sandbox, path) = (Sandbox::new(), format!("{STATE}/trust.json"));
    let records = stored(&sandbox, "trust.json");
    sandbox.policy("[rules.publish]\nmode = \"off\"\n").write(&path, &records);
    assert_eq!(sandbox.shell("npm publish").verdict(), "pass");

    let later = records.replace(r#""version": 1"#, r#""version": 2"#);
    assert_eq!(sandbox.write(&path, &later).shell("npm publish").verdict(), "ask publish");
    let run = sandbox.tg(&["policy", "trust"]);
    assert!(run.code == 2 && run.stderr.contains("a newer tg wrote it"), "{run:?}");
    assert_eq!(sandbox.read(&path), later);
}

#[test]
fn an_install_receipt() {
    let (sandbox, settings) = (Sandbox::new(), "~/.claude/settings.json");
    let digest = Sha256::digest(sandbox.path(settings).to_str().unwrap());
    let name: String = digest.iter().take(12).map(|byte| format!("{byte:02x}")).collect();
    let place = |version| format!("{STATE}/installed-v{version}/{name}.json");
    sandbox.write(&place(1), stored(&sandbox, "receipt.json")).write(&place(2), "later");
    sandbox.write(settings, stored(&sandbox, "settings.json"));
    assert_eq!(sandbox.tg(&["uninstall"]).code, 0);
    assert_eq!(sandbox.read(settings), "{\r\n\t// Mine.\r\n\t\"model\": \"opus\"\r\n}");
    assert!(!sandbox.path(&place(1)).exists(), "the receipt was found, and is spent");
    assert_eq!(sandbox.read(&place(2)), "later");
}

#[test]
fn a_call_that_waits_for_approval() {
    let sandbox = Sandbox::new();
    let place = |version| format!("{STATE}/approvals-v{version}/8f18a2eb60/request");
    let request = stored(&sandbox, "approval.json");
    assert_eq!(sandbox.write(&place(2), &request).tg(&["approve", "8f18a2eb60"]).code, 2);
    let run = sandbox.write(&place(1), &request).tg(&["approve", "8f18a2eb60"]);
    assert!(run.code == 0 && run.stdout.contains("cannot be taken back"), "{run:?}");
    assert_eq!(sandbox.read(&place(2)), request);
}

#[test]
fn a_session_journal() {
    let sandbox = Sandbox::new();
    let path = format!("{STATE}/sessions/{}.jsonl", short_hash("session"));
    let records = stored(&sandbox, "journal.jsonl");
    let text = records.replace(r#""tg_session":1"#, r#""tg_session":2"#) + &records;
    sandbox.write(&path, &text).write(&path.replace(".jsonl", ".state"), "of another layout");
    let mut read = Vec::new();
    journal::read(&sandbox.path(&path), |record, _| {
        assert_ne!(record.what, Happening::Other);
        read.push(json!(record));
    })
    .unwrap();
    // Of a sight, only whether it was a pointer is of any use once its context has ended.
    let mut expected = lines(&records);
    for sight in expected.iter_mut().filter_map(|record| record.get_mut("sight")) {
        *sight = json!({ "pointed": sight["pointed"] });
    }
    assert_eq!(read, expected);

    sandbox.user_policy(
        "[rules.count]\non = 'run'\ndecision = 'deny'\nreason = '{session.calls} calls changed {session.changed}.'",
    );
    let reason = sandbox.shell("true").reason();
    assert!(reason.contains("8 calls changed") && reason.contains("src/cart.js"), "{reason}");
    assert!(sandbox.read(&path).starts_with(&text));
}

#[test]
fn the_breaker_with_its_checkpoints_and_dead_ends() {
    let sandbox = Sandbox::new();
    let folder = |version| format!("{STATE}/breaker-v{version}/{}", project_hash(&sandbox));
    let (state, dead_end) = (stored(&sandbox, "breaker.jsonl"), stored(&sandbox, "dead-end.json"));
    let ask = |verb: &[&str]| sandbox.tg(&[&["breaker"], verb, &["--json"]].concat()).json();
    sandbox.write(&format!("{}/state.jsonl", folder(2)), &state);
    assert_eq!(ask(&["status"])["status"], "CLOSED");

    sandbox.write(&format!("{}/state.jsonl", folder(1)), &state);
    sandbox.write(&format!("{}/dead-ends/dead-end-1.json", folder(1)), &dead_end);
    let status = ask(&["status"]);
    assert_eq!((&status["status"], &status["consecutiveFailures"]), (&json!("OPEN"), &json!(3)));
    assert_eq!(status["touchedFiles"], json!(["src/cart.js"]));
    assert_eq!(ask(&["checkpoint", "--list"]), lines(&state)[1]["checkpoints"]);
    assert_eq!(ask(&["dead-ends"])[0], serde_json::from_str::<Value>(&dead_end).unwrap());
    assert!(sandbox.tg(&["breaker", "history"]).stdout.contains("+ return cart?.sum2;"));

    // Its trip names no session, so it binds each, also once the file is written anew.
    assert_eq!(sandbox.shell("touch a.js").verdict(), "deny breaker-open");
    sandbox.tg(&["breaker", "compact"]);
    let written = lines(&sandbox.read(&format!("{}/state.jsonl", folder(1))));
    assert_eq!(
        (&written[0]["version"], ask(&["status"])["assessment"].clone()),
        (&json!(2), status["assessment"].clone())
    );
    assert_eq!(written[1]["tracks"][0]["edits"], lines(&state)[1]["edits"]);
    assert_eq!(sandbox.shell("touch a.js").verdict(), "deny breaker-open");
    assert_eq!(sandbox.tg(&["breaker", "reset"]).code, 0);
    assert_eq!(sandbox.shell("touch a.js").verdict(), "pass");
    assert_eq!(sandbox.read(&format!("{}/state.jsonl", folder(2))), state);
}

#[test]
fn the_breaker_with_a_track_for_each_session() {
    let sandbox = Sandbox::new();
    let path = format!("{STATE}/breaker-v1/{}/state.jsonl", project_hash(&sandbox));
    let state = stored_in(2, &sandbox, "breaker.jsonl");
    assert_eq!(sandbox.write(&path, &state).shell("touch a.js").verdict(), "deny breaker-open");
    sandbox.tg(&["breaker", "compact"]);
    for key in ["tracks", "journal", "checkpoints"] {
        assert_eq!(lines(&sandbox.read(&path))[1][key], lines(&state)[1][key], "{key}");
    }
    let mut other = sandbox.payload("Bash", json!({ "command": "touch a.js" }));
    other["session_id"] = "other".into();
    assert_eq!(sandbox.hook("claude", &other).verdict(), "pass");
}

#[test]
fn a_sessions_repeated_calls() {
    let sandbox = Sandbox::new();
    let path = format!("{STATE}/retries-v1/{}", short_hash("session"));
    let retries = stored_in(2, &sandbox, "retries.json");
    sandbox.write(&path, &retries).shell("tg breaker reset");
    let (before, after) = (&lines(&retries)[0], &lines(&sandbox.read(&path))[0]);
    assert_eq!(
        (&after["failed"], &after["refused"][0]),
        (&before["failed"], &before["refused"][0])
    );
    assert_eq!(after["refused"][1]["count"], 1);
}

#[test]
fn the_last_audit() {
    let sandbox = Sandbox::new();
    let path = format!("~/.cache/token-guard/audits/{}.json", project_hash(&sandbox));
    let audit = stored(&sandbox, "audit.json");
    let report = sandbox.write(&path, &audit).tg(&["audit", "--json"]).json();
    assert_eq!(report["change"]["files"], report["all"]["files"].as_i64().unwrap() - 32);
    sandbox.write(&path, audit.replace(r#""version":1"#, r#""version":2"#));
    assert_eq!(sandbox.tg(&["audit", "--json"]).json()["change"], Value::Null);
}

#[test]
fn a_remembered_answer() {
    let sandbox = Sandbox::new();
    let yes = "projects/dae668e4084f07b6cb946fb2/8a798890fe93817163b10b5f.31934cb7c6f54f9f1504b7b5";
    sandbox.write(&format!("{STATE}/marks-v1/{yes}"), stored_in(3, &sandbox, "yes.json"));
    sandbox.user_policy(
        "[rules.settle]\non = 'run'\nwhen.program = 'settle'\ndecision = 'ask'\nreason = 'Long.'\n\
         remember = { same = 'args', for = 'project' }",
    );
    let verdict = |command: &str| {
        let mut payload = sandbox.payload("Bash", json!({ "command": command }));
        payload["cwd"] = json!("/srv/app");
        sandbox.hook("claude", &payload).verdict()
    };
    assert_eq!(["settle oslo", "settle rome"].map(verdict), ["pass", "ask settle"]);
}

#[test]
fn a_mark_and_its_clearing() {
    let sandbox = Sandbox::new();
    let sample = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/4/marks");
    for file in tg_base::file::entries(&sample) {
        let name = file.file_name().unwrap().to_str().unwrap();
        let path =
            format!("{STATE}/marks-v1/sessions/{}/{name}", tg_base::file::name_for("session"));
        sandbox.write(&path, std::fs::read(&file).unwrap());
    }
    sandbox.user_policy(
        "marks.paid = { on = 'run', when.program = 'pay', per = 'args', cleared_by = 'prompt' }\n\
         [rules.paid]\non = 'run'\nwhen.marks.paid = true\ndecision = 'note'\nreason = '{marks.paid.by}'",
    );
    let told = ["look rome", "look oslo"].map(|command| sandbox.shell(command).context());
    assert_eq!(told, ["", "token-guard [paid]: run pay oslo"]);
}

#[test]
fn the_files_that_a_session_touched() {
    let sandbox = Sandbox::new();
    let path = format!("{STATE}/sessions/{}.touched-v1", short_hash("session"));
    sandbox.write(&path, stored_in(3, &sandbox, "touched.jsonl")).user_policy(
        "[rules.list]\non = 'run'\ndecision = 'deny'\nreason = '{session.touched}; {session.changed}.'",
    );
    let reason = sandbox.shell("true").reason();
    assert_eq!(["a.md", "b.md"].map(|name| reason.matches(name).count()), [1, 2], "{reason}");
}
