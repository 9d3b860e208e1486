//! Shorter paths, and the notices about a costly context.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{replacement, with};
use crate::sandbox::Sandbox;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|at| line(at) + "\n").collect()
}

/// `text` up to the message at its end.
fn body(text: &str) -> &str {
    text.split("token-guard [").next().unwrap()
}

#[test]
fn hits_are_grouped_under_their_file() {
    let (sandbox, path) = (Sandbox::new(), "src/2024-01-orders/total.rs");
    let hits = |before: &str| each(20, |at| format!("{before}{at}:let sum = {at};"));
    let output = format!(
        "{}{path}-21-// see a.rs:4: here\n--\n{path}:40:sum\nsrc/b.rs:1:sum\n{}7:from another command\n",
        hits(&format!("{path}:")),
        hits("src/c.rs:"),
    );
    let expected = format!(
        "{path}:\n{0}21-// see a.rs:4: here\n--\n40:sum\nsrc/b.rs:1:sum\nsrc/c.rs:\n{0}\n7:from another command\n",
        hits("")
    );
    assert_eq!(body(&sandbox.shortened("rg -n -A1 sum src", &output)), expected);
    assert_eq!(body(&sandbox.shortened_in_codex("1", "rg -n sum src", &output)), expected);
    assert_eq!(sandbox.shortened_in_codex("exec-1", "rg -n sum", &output), "");

    let full = each(20, |at| format!("/srv/app/{path}-{at}-text")) + path + ":21:sum\n";
    let under_one = format!("{path}:\n{}21:sum\n", each(20, |at| format!("{at}-text")));
    assert_eq!(body(&sandbox.shortened("rg -n -B20 sum", &full)), under_one);

    let plain = sandbox.shortened("grep -r sum src", &each(20, |at| format!("{path}:sum {at}")));
    assert_eq!(body(&plain), format!("{path}:\n{}", each(20, |at| format!("  sum {at}"))));
}

#[test]
fn text_that_only_looks_like_hits_stays_as_it_is() {
    let (sandbox, text) =
        (Sandbox::new(), each(40, |at| format!("src/orders/total.rs:{at}: note")));
    sandbox.write("notes.md", &text);
    for command in ["grep note notes.md", "cat notes.md", "ls; cat notes.md", "./lint"] {
        assert_eq!(sandbox.shortened(command, &text), "", "{command}");
    }
}

#[test]
fn absolute_paths_start_at_the_project_s_root() {
    let sandbox = Sandbox::new();
    let (root, names) = (sandbox.project.display(), each(40, |at| format!("src/cart/{at}.ts")));
    let found = Vec::from_iter(names.lines().map(|name| format!("{root}/{name}")));
    let glob = json!({ "pattern": "src/**/*.ts" });
    let payload = sandbox.result_payload("Glob", glob, json!({ "filenames": found }));
    let short = replacement(&sandbox.hook("claude", &payload));
    let expected = format!("[paths start at {root}/]\n{names}");
    assert_eq!(body(short["filenames"][0].as_str().unwrap()), expected);

    let mixed = format!("{}\nother/b.ts\n", found.join("\n"));
    assert_eq!(sandbox.shortened("find $PWD/src other -name '*.ts'", &mixed), "");
}

impl Sandbox {
    /// The rules that speak to the user at `event`, this many minutes after the transcript's `line`.
    fn notices(&self, harness: &str, event: &Value, line: Value, minutes: i64) -> String {
        let time = Timestamp::now() - SignedDuration::from_mins(minutes);
        let line = with(line, json!({ "timestamp": time.to_string() }));
        let transcript = self.write("~/log.jsonl", format!("{line}\n")).path("~/log.jsonl");
        let base = json!({ "session_id": "s", "cwd": self.project, "transcript_path": transcript });
        let run = self.hook(harness, &with(base, event.clone()));
        assert!(!run.context().contains("tokens") && run.json()["decision"].is_null(), "{run:?}");
        let told = run.json()["systemMessage"].as_str().unwrap_or_default().to_owned();
        told.split(['[', ']']).skip(1).step_by(2).collect()
    }
}

fn prompt() -> Value {
    json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Go on." })
}

fn turn(tokens: u64, for_five_minutes: u64) -> Value {
    let written = json!({ "ephemeral_5m_input_tokens": for_five_minutes });
    let usage = json!({ "cache_read_input_tokens": tokens, "cache_creation": written });
    json!({ "type": "assistant", "message": { "usage": usage } })
}

#[test]
fn the_user_is_told_once_of_each_pause_that_outlasts_the_cache() {
    let sandbox = Sandbox::new();
    let after = |minutes| sandbox.notices("claude", &prompt(), turn(120_000, 500), minutes);
    assert_eq!([4, 6, 6, 1, 9].map(after), ["", "cache-expired", "", "", "cache-expired"]);

    let first = |line, minutes| Sandbox::new().notices("claude", &prompt(), line, minutes);
    assert_eq!(first(turn(20_000, 500), 90), "");
    assert_eq!([50, 61].map(|minutes| first(turn(120_000, 0), minutes)), ["", "cache-expired"]);

    let info = json!({ "last_token_usage": { "input_tokens": 120_000 } });
    let count = json!({ "payload": { "type": "token_count", "info": info } });
    let event = with(prompt(), json!({ "turn_id": "turn" }));
    assert_eq!(Sandbox::new().notices("codex", &event, count, 70), "cache-expired");
}

#[test]
fn a_resumed_session_is_told_before_its_first_prompt() {
    let sandbox = Sandbox::new();
    let resume = json!({ "hook_event_name": "SessionStart", "source": "resume" });
    let told = [resume, prompt()].map(|it| sandbox.notices("claude", &it, turn(180_000, 0), 600));
    assert_eq!(told, ["cache-expired", ""]);
}

#[test]
fn compacting_is_suggested_once_for_each_context() {
    let sandbox = Sandbox::new();
    let at = |tokens| sandbox.notices("claude", &prompt(), turn(tokens, 0), 1);
    assert_eq!(
        [90_000, 160_000, 190_000, 40_000, 170_000].map(at),
        ["", "compacting-pays", "", "", "compacting-pays"]
    );
    let with_no_cache_time = json!({ "tokens": { "input": 200_000 } });
    let event = json!({ "hook_event_name": "BeforeAgent", "prompt": "Go on." });
    assert_eq!(Sandbox::new().notices("gemini", &event, with_no_cache_time, 1), "compacting-pays");
}
