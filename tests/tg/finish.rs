//! Rules that keep the agent from ending its turn.

use serde_json::json;

use crate::agent::Agent;
use crate::sandbox::Sandbox;

const NEVER: &str =
    "[rules.not-yet]\non = 'finish'\ndecision = 'deny'\nreason = 'R.'\ninstead = 'I.'\n";

#[test]
fn an_agent_is_let_go_after_its_tries_until_the_user_writes_again() {
    let sandbox = Sandbox::new();
    let agent = Agent::of(&sandbox);
    let tries = || {
        let answers = Vec::from_iter((0..10).map(|_| {
            // Some harnesses report the reason as a prompt.
            agent.is_prompted("token-guard [not-yet]: R. I.");
            agent.finishes()
        }));
        assert!(answers[9]["systemMessage"].as_str().unwrap().contains("finished all the same"));
        agent.is_prompted("Next");
        answers.iter().filter(|answer| answer["decision"] == "block").count()
    };
    for (more, wanted) in [("", 3), ("with.tries = 1", 1), ("with.tries = 200", 8)] {
        sandbox.policy(&format!("{NEVER}{more}"));
        assert_eq!(tries(), wanted);
    }
}

#[test]
fn an_agent_whose_tries_cannot_be_counted_is_let_go() {
    let sandbox = Sandbox::new();
    sandbox.policy(NEVER).write("~/.local/state", "");
    assert!(Agent::of(&sandbox).finishes().get("decision").is_none());
}

#[test]
fn each_harness_gets_its_own_answer() {
    let sandbox = Sandbox::new();
    sandbox.policy(NEVER);
    let (cwd, event) = (&sandbox.project, "hook_event_name");
    for (harness, payload, pointer, wanted) in [
        (
            "codex",
            json!({ event: "Stop", "session_id": "a", "turn_id": "1", "cwd": cwd }),
            "/decision",
            "block",
        ),
        (
            "gemini",
            json!({ event: "AfterAgent", "session_id": "b", "cwd": cwd }),
            "/decision",
            "deny",
        ),
        (
            "copilot",
            json!({ event: "agentStop", "sessionId": "c", "cwd": cwd }),
            "/decision",
            "block",
        ),
        (
            "vscode",
            json!({ event: "Stop", "session_id": "d", "cwd": cwd }),
            "/hookSpecificOutput/decision",
            "block",
        ),
        (
            "cursor",
            json!({ event: "stop", "conversation_id": "e", "cwd": cwd }),
            "/followup_message",
            "token-guard [not-yet]",
        ),
    ] {
        let answer = sandbox.hook(harness, &payload).json();
        assert!(answer.pointer(pointer).unwrap().as_str().unwrap().starts_with(wanted), "{answer}");
    }
    let stopped = json!({ event: "stop", "conversation_id": "e", "cwd": cwd, "status": "aborted" });
    assert_eq!(sandbox.hook("cursor", &stopped).json(), json!({}));
}

#[test]
fn a_rule_can_read_the_agents_last_words() {
    let sandbox = Sandbox::new();
    sandbox.policy(&format!("{NEVER}when.content = '*should work*'"));
    let finish =
        |words| Agent::of(&sandbox).send("Stop", json!({ "last_assistant_message": words })).json();
    assert_eq!(finish("This should work.")["decision"], "block");
    assert_eq!(finish("The tests pass."), json!(null));
}
