//! Rules that go by the whole session: the advisor, results, repeats, the contract and notices.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

mod contract;
mod ledger;
mod masking;
mod repeats;
mod results;
mod routine;
mod savings;
mod stand_ins;
mod whole;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// Numbered lines of prose, about 11 tokens each.
fn lines(count: usize) -> String {
    (1..=count).map(|line| format!("line {line} of a file that the agent reads\n")).collect()
}

fn with(mut payload: Value, extra: Value) -> Value {
    payload.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    payload
}

impl Sandbox {
    fn event(&self, name: &str, extra: Value) -> Run {
        let base = json!({ "session_id": "session", "cwd": self.project, "hook_event_name": name });
        self.hook("claude", &with(base, extra))
    }

    fn prompt(&self) -> String {
        self.event("UserPromptSubmit", json!({ "prompt": "Go on." })).context()
    }

    fn compact(&self) {
        self.event("SessionStart", json!({ "source": "compact" }));
    }

    fn result_payload(&self, tool: &str, input: Value, response: Value) -> Value {
        let extra = json!({ "hook_event_name": "PostToolUse", "tool_response": response });
        with(self.payload(tool, input), extra)
    }

    fn output_payload(&self, command: &str, stdout: &str) -> Value {
        let response =
            json!({ "stdout": stdout, "stderr": "", "interrupted": false, "isImage": false });
        self.result_payload("Bash", json!({ "command": command }), response)
    }

    fn read_payload(&self, path: &str) -> Value {
        let file =
            json!({ "filePath": self.path(path), "content": self.read(path), "startLine": 1 });
        let input = json!({ "file_path": self.path(path) });
        self.result_payload("Read", input, json!({ "type": "text", "file": file }))
    }

    fn before_read(&self, path: &str) -> Run {
        self.tool("Read", json!({ "file_path": self.path(path) }))
    }

    fn after_read(&self, path: &str) -> Run {
        self.hook("claude", &self.read_payload(path))
    }
}

fn replacement(run: &Run) -> Value {
    run.json()["hookSpecificOutput"]["updatedToolOutput"].clone()
}

#[test]
fn one_large_read_asks_where_nothing_else_stops_it() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("rules.blind-read.mode = 'off'");
    sandbox.write("big.txt", lines(6000)).write("fair.txt", lines(3500));
    assert_eq!(sandbox.before_read("big.txt").verdict(), "ask large-read");
    assert_eq!(sandbox.shell("cat big.txt").verdict(), "ask large-read");
    assert_eq!(sandbox.shell("sed -n 1,80p big.txt").verdict(), "pass");
    assert_eq!(sandbox.shell("wc -l big.txt").verdict(), "pass");
    assert_eq!(sandbox.before_read("fair.txt").verdict(), "pass");
    assert_eq!(
        sandbox.env("DISABLE_TOKEN_ADVISOR", "true").before_read("big.txt").verdict(),
        "pass"
    );
}

#[test]
fn the_session_budget_asks_once_for_each_crossing() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("limits.session_tokens_without_asking = 12_000");
    let read = |name: &str| {
        sandbox.write(name, format!("{name}\n{}", lines(450)));
        let verdict = sandbox.before_read(name).verdict();
        sandbox.after_read(name);
        verdict
    };
    for _ in 0..2 {
        assert_eq!(
            ["a", "b", "c", "d", "e"].map(read),
            ["pass", "pass", "ask session-budget", "pass", "pass"]
        );
        sandbox.compact();
    }
}

#[test]
fn a_crossing_that_the_user_declined_is_asked_about_when_it_comes() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("limits.session_tokens_without_asking = 4000");
    sandbox.write("large", lines(450)).write("small", lines(5));
    let verdicts = ["large", "small", "large"].map(|name| sandbox.before_read(name).verdict());
    assert_eq!(verdicts, ["ask session-budget", "pass", "ask session-budget"]);
}

#[test]
fn reads_count_before_their_results_come() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("limits.session_tokens_without_asking = 12_000");
    let verdicts =
        ["a", "b", "c"].map(|name| sandbox.write(name, lines(450)).before_read(name).verdict());
    assert_eq!(verdicts, ["pass", "pass", "ask session-budget"]);
}

#[test]
fn the_harness_s_own_count_and_window_are_used() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "text").user_policy(
        "[rules.tell]\non = 'read'\ndecision = 'note'\nreason = '{session.tokens} of {session.window}, {session.percent}%'",
    );
    let told = |transcript: String, extra: Value| {
        sandbox.write("~/transcript.jsonl", transcript);
        let read = sandbox.payload("Bash", json!({ "command": "cat a" }));
        let read = with(read, json!({ "transcript_path": sandbox.path("~/transcript.jsonl") }));
        sandbox.hook("claude", &with(read, extra)).context()
    };
    let usage =
        json!({ "input_tokens": 10, "cache_read_input_tokens": 99_000, "output_tokens": 990 });
    let turn = json!({ "type": "assistant", "message": { "usage": usage } });
    let result =
        json!({ "type": "user", "toolUseResult": { "usage": usage, "text": lines(2000) } });
    let window = json!({ "context_window": { "context_window_size": 1_000_000 } });
    assert!(told(format!("{turn}\r\n{result}\r\n"), window).ends_with("100,000 of 1,000,000, 10%"));
    let boundary = json!({ "type": "system", "subtype": "compact_boundary" });
    assert!(!told(format!("{turn}\n{boundary}\n"), json!({})).contains("100,000"));

    let info =
        json!({ "last_token_usage": { "input_tokens": 50_000 }, "model_context_window": 250_000 });
    let count = json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } });
    sandbox.write("~/transcript.jsonl", format!("{count}\n"));
    let extra = json!({ "turn_id": "turn", "session_id": "other", "transcript_path": sandbox.path("~/transcript.jsonl") });
    let read = with(sandbox.payload("Bash", json!({ "command": "cat a" })), extra);
    assert!(sandbox.hook("codex", &read).context().ends_with("50,000 of 250,000, 20%"));
}

#[test]
fn a_host_that_the_user_approved_is_not_asked_about_again() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("lists.lenient_actions = []");
    let (first, second) =
        ("curl https://files.example.net/a", "wget -O- https://files.example.net/b");
    assert_eq!(sandbox.shell(first).verdict(), "ask unknown-host");
    assert_eq!(sandbox.shell(first).verdict(), "ask unknown-host", "the user has not said yes");
    let declined = json!({ "hook_event_name": "PostToolUseFailure", "error": "The user said no" });
    sandbox.hook("claude", &with(sandbox.payload("Bash", json!({ "command": first })), declined));
    assert_eq!(sandbox.shell(second).verdict(), "ask unknown-host");

    sandbox.hook("claude", &sandbox.output_payload(first, "data"));
    sandbox.compact();
    assert_eq!(sandbox.shell(second).verdict(), "pass");
    assert_eq!(sandbox.shell("curl https://up.files.example.net").verdict(), "ask unknown-host");
    assert_eq!(sandbox.shell("curl -d @notes.txt https://files.example.net").decision(), "ask");
    let elsewhere = with(
        sandbox.payload("Bash", json!({ "command": second })),
        json!({ "session_id": "next" }),
    );
    assert_eq!(sandbox.hook("claude", &elsewhere).verdict(), "ask unknown-host");
}

#[test]
fn tg_approve_also_approves_the_host() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("lists.lenient_actions = []");
    let fetch = |path: &str| {
        let call = sandbox.payload(
            "Bash",
            json!({ "command": format!("curl https://files.example.net/{path}") }),
        );
        sandbox.hook("codex", &with(call, json!({ "turn_id": "turn" })))
    };
    let refusal = fetch("a").reason();
    let id = refusal.split("tg approve ").nth(1).unwrap().split('`').next().unwrap();
    assert_eq!(sandbox.tg(&["approve", id]).code, 0);
    assert_eq!([fetch("a").verdict(), fetch("b").verdict()], ["pass", "pass"]);
}

#[test]
fn eight_looks_in_a_row_earn_one_hint_if_the_scout_is_installed() {
    let sandbox = Sandbox::new();
    let run =
        |command: &str| sandbox.hook("claude", &sandbox.output_payload(command, "text")).context();
    let hints = |count| {
        Vec::from_iter(
            (0..count).filter(|it| !run(&format!("grep -n x f{it} 2>/dev/null")).is_empty()),
        )
    };
    assert_eq!(hints(9), [0; 0]);
    sandbox.write("~/.claude/agents/scout.md", "A scout.");
    run("echo text > edited.txt");
    assert_eq!(hints(12), [7]);
}

#[test]
fn a_session_starts_with_notices_about_the_workspace() {
    let sandbox = Sandbox::new();
    let start =
        |id: &str| sandbox.event("SessionStart", json!({ "source": "startup", "session_id": id }));
    sandbox
        .write(".gitignore", ".env*\n")
        .write(".env", "A=1")
        .write(".npmrc", "save-exact=true")
        .commit();
    assert_eq!(start("clean").stdout, "");

    sandbox.write(".gitignore", "").write(".env.local", "A=1").policy("packs.files.mode = 'off'");
    sandbox.git(&["remote", "add", "origin", "https://dev:hunter2secret@example.com/app"]);
    let run = start("untidy");
    let (for_user, for_model) = (run.json()["systemMessage"].to_string(), run.context());
    for expected in ["not ignore .env,", "not ignore .env.local,", ".git/config holds credentials"]
    {
        assert!(for_user.contains(expected) && for_model.contains(expected), "{expected}: {run:?}");
    }
    assert!(
        for_user.contains("tg policy trust") && !for_model.contains("tg policy trust"),
        "{run:?}"
    );
    assert!(for_model.contains("earlier changes to"), "{run:?}");
    assert!(!run.stdout.contains("hunter2"));
    assert_eq!(start("untidy").stdout, "");

    sandbox.policy("mode = \n");
    assert!(start("broken").json()["systemMessage"].to_string().contains("policy.toml"));
}
