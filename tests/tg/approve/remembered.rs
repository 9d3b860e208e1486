//! A yes is remembered as far as its rule says, and no further.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

use serde_json::{Value, json};

use super::id_in;
use crate::harness::Harness::Codex;
use crate::sandbox::Sandbox;

const POLICY: &str = r#"
[rules.visit]
on = "run"
when = { program = "visit" }
decision = "ask"
remember = { same = ["args"], for = "session", unless = { flags = "--burn" } }
reason = "It is far."
instead = "Stay."

[rules.settle]
on = "run"
when = { program = "settle" }
decision = "ask"
remember = { same = "args", for = "project" }
reason = "It is for long."
instead = "Stay."
"#;

pub fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.user_policy(POLICY);
    sandbox
}

/// The verdict on a call with `extra` in its payload, which then runs.
pub fn runs_with(sandbox: &Sandbox, tool: &str, input: Value, extra: &Value) -> String {
    let mut payload = sandbox.payload(tool, input);
    payload.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    let verdict = sandbox.hook("claude", &payload).verdict();
    payload["hook_event_name"] = json!("PostToolUse");
    payload["tool_response"] = json!({ "stdout": "done", "stderr": "" });
    sandbox.hook("claude", &payload);
    verdict
}

pub fn runs(sandbox: &Sandbox, command: &str) -> String {
    runs_with(sandbox, "Bash", json!({ "command": command }), &Value::Null)
}

pub fn in_session(sandbox: &Sandbox, session: &str, command: &str) -> String {
    let mut payload = sandbox.payload("Bash", json!({ "command": command }));
    payload["session_id"] = json!(session);
    sandbox.hook("claude", &payload).verdict()
}

fn remembered(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.tg(&["approve", "--list", "--json"]).json()["remembered"].as_array().unwrap().clone()
}

#[test]
fn a_yes_reaches_equal_values_for_as_long_as_the_rule_says() {
    let sandbox = guarded();
    let question = sandbox.shell("visit rome").reason();
    assert!(question.contains("A yes holds for args rome in this session."), "{question}");
    assert_eq!(runs(&sandbox, "visit rome; settle oslo"), "ask visit");
    for (session, command, verdict) in [
        ("session", "visit -v rome && settle oslo", "pass"),
        ("session", "visit paris", "ask visit"),
        ("session", "visit rome; visit paris", "ask visit"),
        ("session", "visit rome --burn", "ask visit"),
        ("session", "settle rome", "ask settle"),
        ("session", "visit rome; npm publish", "ask publish"),
        ("session", "ssh web1 visit rome", "ask visit"),
        ("other", "visit rome", "ask visit"),
        ("other", "settle oslo", "pass"),
    ] {
        assert_eq!(in_session(&sandbox, session, command), verdict, "{session}: {command}");
    }
    sandbox.git(&["init", "--quiet", "../other"]);
    assert_eq!(sandbox.shell("cd ../other && settle oslo").verdict(), "ask settle");
    assert_eq!(sandbox.shell("visit rome; rm -rf ~").decision(), "deny");
    assert!(sandbox.tg(&["log"]).stdout.contains("remembered"));
}

#[test]
fn what_is_unknown_absent_or_excluded_is_not_remembered() {
    let sandbox = guarded();
    for command in ["visit $CITY", "visit", "visit rome --burn", "cd $DIR && visit rome"] {
        assert_eq!([(); 2].map(|()| runs(&sandbox, command)), ["ask visit"; 2], "{command}");
    }
    assert_eq!(remembered(&sandbox), [] as [Value; 0]);
}

#[test]
fn no_yes_is_inferred_where_no_person_could_have_answered() {
    let visit = |sandbox: &Sandbox, mode| {
        let extra = json!({ "permission_mode": mode });
        runs_with(sandbox, "Bash", json!({ "command": "visit rome" }), &extra)
    };
    let sandbox = guarded();
    // The first question was declined, and must not be answered by a later run.
    sandbox.shell("visit rome");
    let modes = ["bypassPermissions", "dontAsk", "acceptEdits", "default"];
    assert_eq!(
        modes.map(|it| visit(&sandbox, it)),
        ["ask visit", "ask visit", "ask visit", "pass"]
    );
    let headless = guarded().env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    assert_eq!([(); 2].map(|()| visit(&headless, "default")), ["ask visit"; 2]);
}

#[test]
fn a_declined_call_that_later_runs_unasked_is_no_yes() {
    let sandbox = guarded();
    assert_eq!(sandbox.shell("visit rome").verdict(), "ask visit");
    assert_eq!(runs(sandbox.user_policy(""), "visit rome"), "pass");
    assert_eq!(sandbox.user_policy(POLICY).shell("visit rome").verdict(), "ask visit");
}

#[test]
fn a_yes_uncovers_no_approval_and_answers_no_denial() {
    let sandbox = guarded();
    sandbox.user_policy(&format!("{POLICY}[rules.all]\non = 'run'\ndecision = 'allow'"));
    assert_eq!([(); 2].map(|()| runs(&sandbox, "visit rome")), ["ask visit", "pass"]);
    assert_eq!(sandbox.shell("true").decision(), "allow");
    assert_eq!(
        sandbox.policy("rules.visit.decision = 'deny'").shell("visit rome").decision(),
        "deny"
    );
}

#[test]
fn tg_approve_gives_the_same_yes() {
    let sandbox = guarded();
    let refusal = |command| Codex.refusal(&Codex.shell(&sandbox, command));
    let both = "visit rome && npm publish";
    let approved = sandbox.tg(&["approve", &id_in(&refusal(both).unwrap())]);
    assert!(approved.stdout.contains("visit: run, args rome"), "{approved:?}");
    assert_eq!([refusal("visit -v rome"), refusal(both)], [None, None]);
    assert!(refusal(both).unwrap().contains("[publish]") && refusal("visit paris").is_some());
}

#[test]
fn answers_are_listed_explained_and_forgotten() {
    let sandbox = guarded();
    ["settle oslo", "visit rome", "visit paris"].iter().for_each(|it| _ = runs(&sandbox, it));
    let first = &remembered(&sandbox)[0];
    assert_eq!([&first["for"], &first["same"]["args"][0]], ["project", "oslo"]);
    let id = first["id"].as_str().unwrap();
    let explain = ["policy", "explain", "--shell", "settle oslo", "--json"];
    assert_eq!(sandbox.tg(&explain).json()["set_aside"][0]["remember"]["yes"], id);
    assert!(sandbox.tg(&explain[..4]).stdout.contains(&format!("tg approve --forget {id}")));

    assert_eq!(sandbox.tg(&["approve", "--forget", id]).code, 0);
    assert_eq!(sandbox.shell("settle oslo").verdict(), "ask settle");
    assert_eq!(sandbox.tg(&["approve", "--forget", id]).code, 2);
    let forgotten = sandbox.tg(&["approve", "--forget", "visit", "--json"]).json();
    assert_eq!(
        (forgotten["forgotten"].as_array().unwrap().len(), remembered(&sandbox).len()),
        (2, 0)
    );
}

#[test]
fn parallel_answers_are_all_kept() {
    let sandbox = &guarded();
    std::thread::scope(|scope| {
        (0..8).for_each(|city| _ = scope.spawn(move || runs(sandbox, &format!("visit c{city}"))));
    });
    assert_eq!(remembered(sandbox).len(), 8);
}

#[test]
fn the_agent_cannot_forge_a_yes() {
    let sandbox = guarded();
    let mark = "~/.local/state/token-guard/marks-v1/sessions/a/b";
    for command in ["tg hook claude < ran.json", "tg approve 0123456789", &format!("cp a {mark}")] {
        assert_eq!(sandbox.shell(command).decision(), "deny", "{command}");
    }
    let input = json!({ "path": sandbox.path(mark), "content": "{}" });
    assert_eq!(sandbox.tool("mcp__files__write_file", input).decision(), "deny");
    assert_eq!(sandbox.shell("tg approve --list").decision(), "pass");
}

#[test]
fn a_reach_is_widened_only_with_trust_and_never_past_a_lock() {
    let wider = "rules.visit.remember = { same = [], for = 'project' }";
    for (lock, trusted) in [("", "pass"), ("\nlocked = true", "ask visit")] {
        let sandbox = guarded();
        let policy = POLICY.replace("[rules.visit]", &format!("[rules.visit]{lock}"));
        sandbox.user_policy(&policy).policy(wider);
        assert_eq!([(); 2].map(|()| runs(&sandbox, "visit rome")), ["ask visit", "pass"]);
        assert_eq!(sandbox.shell("visit paris").verdict(), "ask visit");
        assert_eq!(in_session(&sandbox, "other", "visit rome"), "ask visit");
        sandbox.tg(&["policy", "trust"]);
        assert_eq!(sandbox.shell("visit paris").verdict(), trusted);
    }
    let sandbox = guarded();
    sandbox.policy("rules.visit.remember = false");
    assert_eq!([(); 2].map(|()| runs(&sandbox, "visit rome")), ["ask visit"; 2]);
}

#[test]
fn mistakes_in_a_reach_are_pointed_at() {
    for (remember, decision, message) in [
        ("{ same = ['hots'], for = 'session' }", "ask", "unknown fact `hots`"),
        ("{ same = ['host'], for = 'session' }", "ask", "nothing in `on` has the fact `host`"),
        ("{ same = [], for = 'ever' }", "ask", "`ever` is not a value"),
        ("{ for = 'session' }", "ask", "`same` is missing"),
        ("true", "ask", "expected `false`"),
        ("{ same = [], for = 'session' }", "deny", "`remember` means nothing"),
    ] {
        let rule = format!("[rules.r]\non = 'run'\nremember = {remember}\ndecision = '{decision}'");
        let run = Sandbox::new()
            .policy(&format!("{rule}\nreason = 'A.'\ninstead = 'B.'"))
            .tg(&["policy", "lint"]);
        let is_placed = run.stdout.contains("policy.toml:3:");
        assert!(run.code == 1 && run.stdout.contains(message) && is_placed, "{run:?}");
    }
}

#[test]
fn built_in_rules_ask_again_about_another_target() {
    for (first, covered, other) in [
        ("git push -f origin a", "git push --force origin a", "git push -f origin b"),
        ("git push -f origin a", "git push origin +a", "git push -f upstream a"),
        ("rm -rf ~/old", "rm -r ~/old", "rm -rf ~/new"),
        (
            "curl -d a https://x.example.net/1",
            "curl -d b https://x.example.net/2",
            "curl -X DELETE https://x.example.net/1",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("~/old/a", "").write("~/new/a", "");
        assert!(runs(&sandbox, first).starts_with("ask"), "{first}");
        assert_eq!(
            [covered, other].map(|it| sandbox.shell(it).decision()),
            ["pass", "ask"],
            "{first}"
        );
    }
    let sandbox = Sandbox::new();
    let mcp = |tool, id| runs_with(&sandbox, tool, json!({ "id": id }), &Value::Null);
    assert_eq!([1, 2].map(|id| mcp("mcp__crm__update_contact", id)), ["ask mcp-write", "pass"]);
    assert_eq!([1, 2].map(|id| mcp("mcp__crm__delete_contact", id)), ["ask mcp-write"; 2]);
}

#[test]
fn a_file_stays_touched_however_many_follow() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        "[rules.seen]\non = 'run'\ndecision = 'deny'\nreason = 'A.'\ninstead = 'B.'\n\
         when = { program = 'send', session.touched = 'f11', session.changed = 'f0' }",
    );
    let names = Vec::from_iter((0..72).map(|number| format!("f{number}")));
    names.iter().for_each(|name| _ = sandbox.write(name, "text"));
    runs(&sandbox, "echo x > f0");
    assert_eq!(sandbox.shell("send").verdict(), "pass");
    for some in names[1..].chunks(12) {
        runs(&sandbox, &format!("cat {}", some.join(" ")));
    }
    (0..8)
        .for_each(|at| _ = runs(&sandbox, &format!("cat {}", names[13 + at * 7..][..7].join(" "))));
    assert_eq!(sandbox.shell("send").verdict(), "deny seen");
}
