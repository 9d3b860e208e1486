//! Rules that run a command during a session.
#![cfg(unix)]

use serde_json::json;

use crate::agent::{Agent, edit, shell};
use crate::sandbox::Sandbox;

fn after_write(command: &str) -> String {
    format!(
        "[rules.tidy]\non = 'after-write'\nwhen.path = '*.py'\ndecision = 'note'\nreason = 'Look at {{path}}.'\n\
         with.run = '''{command}'''\n"
    )
}

#[test]
fn a_file_name_stays_a_word_wherever_it_stands_in_the_command() {
    let name = "-it's $(touch ran) `touch ran`.py";
    for command in [
        "! grep bad {path}",
        "! grep bad \"{path}\"",
        "! grep bad '{path}' | awk '{print}' | grep .",
    ] {
        let sandbox = Sandbox::new();
        sandbox.user_policy(&after_write(command)).write(name, "bad line\n");
        let told = Agent::of(&sandbox).does(&edit(name)).context();
        assert!(told.contains("\nbad line") && !sandbox.path("ran").exists(), "{command}: {told}");
    }
}

#[test]
fn each_file_of_a_command_is_checked_and_the_complaint_is_masked_and_cut() {
    let sandbox = Sandbox::new();
    let key = format!("AKIA{}", "Q2W3E4R5T6Y7U8I9");
    sandbox.user_policy(&after_write("cat {path}; false"));
    sandbox.write("a.py", format!("first {key}\n")).write("b.py", "second\n".repeat(9000));
    let told =
        Agent::of(&sandbox).fails(&shell("sed -i s/a/b/ a.py b.py c.py && pytest")).context();
    assert!(told.contains("first [REDACTED") && told.contains("second\nsecond"), "{told}");
    assert!(!told.contains(&key) && !told.contains("c.py") && told.len() < 5000, "{told}");
}

#[test]
fn a_check_that_is_missing_or_hangs_is_reported_and_blocks_nothing() {
    for (command, cause) in
        [("no-such-linter {path}", "did not start"), ("sleep 600 & sleep 600", "did not finish")]
    {
        let sandbox = Sandbox::new();
        sandbox
            .user_policy(&format!("limits.check_seconds = 2\n{}", after_write(command)))
            .write("a.py", "");
        let run = Agent::of(&sandbox).does(&edit("a.py"));
        assert!(run.context().contains(cause) && run.json().get("decision").is_none(), "{run:?}");
        assert!(run.json()["systemMessage"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn nothing_runs_before_trust_in_observe_mode_or_in_a_preview() {
    let sandbox = Sandbox::new();
    let policy = after_write("touch ran");
    sandbox.policy(&policy).write("a.py", "");
    let agent = Agent::of(&sandbox);
    agent.does(&edit("a.py"));
    sandbox.policy(&format!("{policy}mode = 'observe'\n")).tg(&["policy", "trust"]);
    agent.does(&edit("a.py"));
    sandbox.policy(&policy).tg(&["policy", "trust"]);
    let result =
        agent.payload("PostToolUse", json!({ "tool_name": "Edit", "tool_input": edit("a.py").1 }));
    sandbox.write("~/calls.jsonl", format!("{result}\n")).tg(&[
        "policy",
        "replay",
        "../calls.jsonl",
    ]);
    assert!(
        sandbox
            .tg(&["policy", "explain", &result.to_string()])
            .stdout
            .contains("Only if `touch ran` fails")
    );
    assert!(!sandbox.path("ran").exists());
    agent.does(&edit("a.py"));
    assert!(sandbox.path("ran").exists());
}

#[test]
fn a_check_can_stand_before_a_call_or_a_finish_and_hides_no_other_refusal() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        "[rules.ready]\non = ['run', 'finish']\ndecision = 'deny'\nreason = 'R'\ninstead = 'I'\nwith.run = 'ls ready'\n",
    );
    let agent = Agent::of(&sandbox);
    assert_eq!(agent.tries(&shell("true")).verdict(), "deny ready");
    assert_eq!(agent.finishes()["decision"], "block");
    sandbox.write("ready", "").write(".env", "KEY=1\n");
    assert_eq!(agent.tries(&shell("cat .env")).verdict(), "ask read-env-file");
    assert_eq!(agent.finishes(), json!(null));
}
