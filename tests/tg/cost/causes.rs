//! Which cause each token falls to, and what is advised.

use serde_json::{Value, json};

use super::{assert_near, cost, each, lines, reply, time, with};
use crate::sandbox::Sandbox;

const FIRST_PROMPT: u64 = 20_000;

/// A session in Claude Code, whose cache lasts five minutes and whose model writes nothing.
#[derive(Default)]
struct Session {
    records: Vec<Value>,
    prompt: u64,
    second: i64,
}

impl Session {
    fn after(records: &[Value]) -> Self {
        Self { records: records.to_vec(), ..Self::default() }.request(0, FIRST_PROMPT)
    }

    fn request(mut self, wait: i64, growth: u64) -> Self {
        let read = if wait > 300 { 0 } else { self.prompt };
        (self.second, self.prompt) = (self.second + wait, self.prompt + growth);
        let id = self.records.len().to_string();
        self.records.push(reply(&id, self.second, [0, read, self.prompt - read, 0]));
        self
    }

    fn requests(self, count: usize, wait: i64) -> Self {
        (0..count).fold(self, |session, _| session.request(wait, 0))
    }

    /// The last reply makes a call, and the next request has its result.
    fn call(mut self, tool: &str, input: Value, tokens: u64) -> Self {
        let id = self.records.len();
        let call = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
        self.records.last_mut().unwrap()["message"]["content"] = json!([call]);
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": "ab ".repeat(tokens as usize) });
        self.records.push(
            json!({ "type": "user", "sessionId": "one", "message": { "content": [result] } }),
        );
        self.request(10, tokens)
    }

    fn bill(&self, sandbox: &Sandbox) -> Value {
        cost(sandbox.write("~/.claude/projects/p/one.jsonl", lines(&self.records)), &[])
    }
}

fn cause<'b>(bill: &'b Value, name: &str) -> &'b Value {
    let mut causes = bill["causes"].as_array().unwrap().iter();
    causes.find(|it| it["name"].as_str().unwrap().contains(name)).unwrap_or(&Value::Null)
}

/// In thousands, which leaves out the few tokens of the calls.
fn thousands(bill: &Value, name: &str) -> u64 {
    (cause(bill, name)["tokens"].as_u64().unwrap_or(0) + 500) / 1000
}

#[test]
fn a_result_is_weighed_by_the_requests_that_carry_it() {
    let sandbox = Sandbox::new();
    let mut session = Session::after(&[])
        .call("Read", Value::Null, 10_000)
        .requests(7, 10)
        .call("Bash", json!({ "command": "git diff" }), 10_000)
        .call("mcp__docs__find", Value::Null, 4000);
    session.records.push(json!({ "type": "system", "subtype": "compact_boundary" }));
    session.records.push(reply("after", 200, [0, FIRST_PROMPT, 3000, 100]));
    let bill = session.bill(&sandbox);
    let names = ["harness", "File reads", "Diffs", "server docs", "Summaries"];
    assert_eq!(names.map(|name| thousands(&bill, name)), [12 * 20, 10 * 10, 2 * 10, 4, 3]);
    assert_near(&cause(&bill, "File reads")["cost"], 0.01 * (6.25 + 9.0 * 0.5));
    assert_near(&cause(&bill, "Writing")["cost"], 0.0025);
    assert!(!each(&bill["causes"], "group").contains(&json!("cache_misses")));
    insta::assert_snapshot!(sandbox.tg(&["cost"]).stdout);
}

#[test]
fn a_count_that_is_logged_after_its_results_does_not_hold_them() {
    let record =
        |payload| json!({ "timestamp": time(0), "type": "response_item", "payload": payload });
    let count = |input: u64, cached: u64| {
        let usage = json!({ "input_tokens": input, "cached_input_tokens": cached });
        record(
            json!({ "type": "token_count", "info": { "total_token_usage": usage, "last_token_usage": usage } }),
        )
    };
    let records = [
        record(
            json!({ "type": "function_call", "call_id": "1", "name": "exec_command", "arguments": r#"{"cmd":"rg x"}"# }),
        ),
        record(
            json!({ "type": "function_call_output", "call_id": "1", "output": "abc ".repeat(5000) }),
        ),
        count(10_000, 0),
        count(15_000, 10_000),
    ];
    let bill = cost(Sandbox::new().write("a.jsonl", lines(&records)), &["a.jsonl"]);
    assert_eq!([thousands(&bill, "harness"), thousands(&bill, "Searches")], [20, 5]);
}

#[test]
fn a_miss_has_its_reason() {
    let stated = json!({ "diagnostics": { "cache_miss_reason": { "type": "tools_changed" } } });
    for (second, message, reason) in [
        (900, json!({}), "during a pause"),
        (9, json!({ "model": "claude-opus-4-7" }), "model was changed"),
        (9, stated, "reason: tools_changed"),
        (9, json!({}), "No reason"),
    ] {
        let mut session = Session::after(&[]);
        session
            .records
            .push(with(reply("b", second, [0, 5000, 15_000, 0]), json!({ "message": message })));
        assert_near(&cause(&session.bill(&Sandbox::new()), reason)["cost"], 0.015 * 6.25);
    }
}

#[test]
fn the_fixed_start_is_itemised_and_what_was_never_used_is_advised_against() {
    let words = "Some words that describe it. ".repeat(150);
    let tools = ["Read", "mcp__docs__find", "mcp__tickets__file"]
        .map(|name| json!({ "name": name, "description": words }));
    let listing = format!("- tidy: {words}\n- deploy: {words}\n- a\"b: {words}");
    let session = Session::after(&[
        json!({ "type": "api-request-shape", "shape": { "tools": tools } }),
        json!({ "type": "attachment", "attachment": { "type": "skill_listing", "content": listing } }),
    ]);
    let session = session.call("mcp__docs__find", Value::Null, 9).call(
        "Skill",
        json!({ "skill": "tidy" }),
        9,
    );
    let bill = session.bill(&Sandbox::new());
    let used = ["MCP server docs", "MCP server tickets", "Skill tidy", "Skill deploy"]
        .map(|it| &cause(&bill, it)["used"]);
    assert_eq!(used, [true, false, true, false]);
    let commands = [
        r#""deny": ["mcp__tickets"]"#,
        "\"skillOverrides\": {\n  \"deploy\": \"user-invocable-only\"\n}",
    ];
    assert_eq!(each(&bill["advice"], "command"), commands);
    assert_eq!(bill["advice"][0]["cost"], cause(&bill, "MCP server tickets")["cost"]);
}

#[test]
fn todays_files_stand_in_for_what_a_transcript_does_not_list() {
    let sandbox = Sandbox::new();
    let text = "Always write a test first.\n".repeat(1000);
    sandbox.write("CLAUDE.md", &text).write(
        ".mcp.json",
        r#"{"mcpServers": {"docs": {"command": "d"}, "idle": {"command": "i"}}}"#,
    );
    let mut session = Session::after(&[]).call("mcp__docs__find", Value::Null, 9);
    session.records[0]["cwd"] = json!(sandbox.project);
    let (bill, tokens) = (session.bill(&sandbox), tg_tokens::estimate(&text));
    assert_eq!(cause(&bill, "CLAUDE.md")["tokens"], 2 * tokens);
    assert_eq!(
        (&bill["advice"][0]["id"], &bill["advice"][0]["tokens"]),
        (&json!("shorter-memory"), &json!(2 * (tokens - 2500)))
    );
    assert_eq!(bill["unused_servers"], json!(["idle"]));
}

#[test]
fn a_long_start_that_is_not_listed_is_advised_against() {
    let records = vec![reply("a", 0, [0, 0, 40_000, 0]), reply("b", 9, [0, 40_000, 0, 0])];
    let advice = &Session { records, ..Session::default() }.bill(&Sandbox::new())["advice"];
    assert_eq!(each(advice, "id"), ["smaller-start"]);
    assert_near(&advice[0]["cost"], 0.015 * (6.25 + 0.5));
}

#[test]
fn compacting_is_advised_net_of_what_it_costs() {
    let sandbox = Sandbox::new();
    let session = Session::after(&[]).request(10, 225_000).requests(49, 10);
    let advice = &session.bill(&sandbox)["advice"];
    assert_eq!(each(advice, "command"), [r#""autoCompactWindow": 153000"#]);
    // 200,000 tokens go from 50 requests, for one more read, a summary and 25,000 tokens written.
    assert_near(&advice[0]["cost"], 50.0 * 0.2 * 0.5 - 0.245 * 0.5 - 0.004 * 25.0 - 0.025 * 6.25);
    sandbox.user_policy("limits.cost_compact_tokens = 300_000");
    assert_eq!(session.bill(&sandbox)["advice"], json!([]));
}

#[test]
fn changes_that_save_the_same_tokens_are_not_both_credited() {
    let (sandbox, start) = (Sandbox::new(), || Session::after(&[]).request(10, 80_000));
    let advice = &start().requests(20, 600).bill(&sandbox)["advice"];
    assert_eq!(each(advice, "id"), ["longer-cache"]);
    assert_near(&advice[0]["cost"], 20.0 * 0.1 * (6.25 - 0.5) - 0.1 * (10.0 - 6.25));
    assert_eq!(
        each(&start().requests(20, 7200).bill(&sandbox)["advice"], "id"),
        ["compact-before-pause"]
    );
}
