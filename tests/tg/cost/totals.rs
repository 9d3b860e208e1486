//! Each billed request counts once, however its records are repeated or saved.

use serde_json::{Value, json};

use super::{cost, each, lines, reply, time, totals, with};
use crate::sandbox::Sandbox;

#[test]
fn streamed_and_resumed_replies_count_once_at_their_final_size() {
    let sandbox = Sandbox::new();
    let original = [
        reply("a", 0, [1, 0, 100, 1]),
        reply("a", 1, [1, 0, 100, 40]),
        reply("b", 2, [2, 100, 50, 1]),
    ];
    let resumed = [
        reply("a", 1, [1, 0, 100, 40]),
        reply("b", 3, [2, 100, 50, 7]),
        reply("c", 60, [4, 150, 9, 3]),
    ];
    let synthetic = with(reply("d", 61, [9; 4]), json!({ "message": { "model": "<synthetic>" } }));
    let resumed = resumed.map(|record| with(record, json!({ "sessionId": "two" })));
    sandbox.write("~/.claude/projects/p/one.jsonl", lines(&original));
    sandbox.write("~/.claude/projects/p/a-resumed.jsonl", lines(&resumed) + &lines(&[synthetic]));
    let bill = cost(&sandbox, &[]);
    assert_eq!((totals(&bill), &bill["requests"]), ([7, 250, 159, 50], &json!(3)));
    assert_eq!(each(&bill["sessions"], "requests"), [2, 1]);
    assert_eq!(
        totals(&cost(&sandbox, &["../.claude", "../.claude/projects/p/one.jsonl"])),
        totals(&bill)
    );
}

#[test]
fn replies_that_share_an_id_are_told_apart() {
    let result = json!({ "type": "user", "sessionId": "one", "message": { "content": "Go on." } });
    let retried = with(reply("a", 2, [20, 0, 0, 1]), json!({ "requestId": "other" }));
    let records = [reply("a", 0, [10, 0, 0, 1]), result, reply("a", 1, [20, 0, 0, 1]), retried];
    assert_eq!(
        totals(&cost(Sandbox::new().write("a.jsonl", lines(&records)), &["a.jsonl"])),
        [50, 0, 0, 3]
    );
}

#[test]
fn a_subagent_counts_once_from_its_own_file_or_its_parents() {
    let sandbox = Sandbox::new();
    let progress = |record| json!({ "type": "progress", "sessionId": "one", "data": { "agentId": "scout", "message": record } });
    let advised = json!({ "iterations": [{ "type": "advisor_message", "model": "claude-fable-5", "input_tokens": 7, "output_tokens": 2 }] });
    let main = with(reply("a", 0, [1000, 0, 0, 1]), json!({ "message": { "usage": advised } }));
    let parent = [
        main.clone(),
        main,
        progress(reply("s", 1, [100, 0, 0, 1])),
        progress(reply("t", 2, [200, 0, 0, 1])),
    ];
    let replayed = with(reply("a", 3, [1000, 0, 0, 1]), json!({ "requestId": "again" }));
    let own = [replayed, reply("s", 1, [100, 0, 0, 5]), reply("u", 3, [400, 0, 0, 1])];
    let own = own.map(|record| with(record, json!({ "isSidechain": true, "agentId": "scout" })));
    sandbox.write("~/.claude/projects/p/one.jsonl", lines(&parent));
    sandbox.write("~/.claude/projects/p/one/subagents/agent-scout.jsonl", lines(&own));
    let bill = cost(&sandbox, &[]);
    assert_eq!(totals(&bill), [1707, 0, 0, 10]);
    assert_eq!(each(&bill["subagents"], "name"), ["scout", "claude-fable-5"]);
    assert_eq!(each(&bill["subagents"], "input"), [700, 7]);
}

/// A transcript of Codex, whose requests each have these input tokens, half of them cached.
fn rollout(meta: Value, second: i64, inputs: &[u64]) -> String {
    let record =
        |kind, payload| json!({ "timestamp": time(second), "type": kind, "payload": payload });
    let usage = |input: u64, output| json!({ "input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": output });
    let mut records =
        vec![record("session_meta", meta), record("turn_context", json!({ "model": "gpt-5.4" }))];
    records.push(record(
        "event_msg",
        json!({ "type": "collab_agent_spawn_end", "model": "gpt-5.4-mini" }),
    ));
    for (count, input) in (1..).zip(inputs) {
        let total = usage(inputs[..count].iter().sum(), count);
        let info = json!({ "total_token_usage": total, "last_token_usage": usage(*input, 1) });
        records
            .extend(vec![record("event_msg", json!({ "type": "token_count", "info": info })); 2]);
    }
    lines(&records)
}

#[test]
fn a_fork_repeats_its_parent_but_a_like_session_does_not() {
    let sandbox = Sandbox::new();
    let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": "parent" } } });
    let fork = json!({ "id": "child", "forked_from_id": "parent", "source": source, "agent_role": "explorer" });
    sandbox
        .write("~/.codex/sessions/c.jsonl", rollout(json!({ "id": "parent" }), 0, &[100, 200]))
        .write("~/.codex/sessions/b.jsonl", rollout(fork, 5, &[100, 200, 400]))
        .write("~/.codex/archived_sessions/a.jsonl", rollout(json!({ "id": "alike" }), 9, &[100]));
    let bill = cost(&sandbox, &[]);
    assert_eq!(totals(&bill), [400, 400, 0, 4]);
    assert_eq!(each(&bill["sessions"], "requests"), [3, 1]);
    assert_eq!(each(&bill["models"], "name"), ["gpt-5.4"]);
    let child = &bill["subagents"][0];
    assert_eq!(
        json!([child["name"], child["session"], child["role"], child["input"]]),
        json!(["child", "parent", "explorer", 200])
    );
}

#[test]
fn a_document_and_the_lines_that_it_was_resumed_as_count_once() {
    let sandbox = Sandbox::new();
    let tokens = json!({ "input": 1000, "cached": 600, "tool": 5, "output": 10, "thoughts": 30 });
    let message = |id, tokens| json!({ "id": id, "timestamp": time(0), "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens });
    let head = json!({ "sessionId": "g", "projectHash": "9f" });
    let document = with(head.clone(), json!({ "messages": [message("1", &tokens)] }));
    let resumed = [head, message("1", &tokens), message("2", &Value::Null), message("2", &tokens)];
    sandbox
        .write("~/.gemini/tmp/p/.project_root", "/srv/shop\n")
        .write("~/.gemini/tmp/p/chats/old.json", format!("{document:#}"))
        .write("~/.gemini/tmp/p/chats/new.jsonl", lines(&resumed));
    for paths in [&[][..], &["../.gemini"]] {
        let bill = cost(&sandbox, paths);
        assert_eq!(
            (totals(&bill), &bill["projects"][0]["name"]),
            ([810, 1200, 0, 80], &json!("/srv/shop"))
        );
    }
}

#[test]
fn a_transcript_reads_the_same_however_it_was_saved() {
    let records = [reply("a", 0, [1, 2, 3, 4]), reply("b", 1, [10, 20, 30, 40])];
    let (sandbox, text) = (Sandbox::new(), lines(&records));
    for saved in [
        format!("\u{FEFF}{}", text.replace('\n', "\r\n\r\n")).into_bytes(),
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace('\n', "").into_bytes(),
        text.replace("\"content\":[]", r#""content": [{"type": "text", "text": "\ud83d"}]"#)
            .into_bytes(),
        format!("{:#}\n{:#}", records[0], records[1]).into_bytes(),
        format!("{:#}", json!(records)).into_bytes(),
    ] {
        let bill = sandbox.tg_with(&["cost", "-", "--json"], saved).json();
        assert_eq!(
            (totals(&bill), &bill["skipped"]["damaged_lines"]),
            ([11, 22, 33, 44], &json!(0))
        );
    }
}

#[test]
fn damaged_lines_are_skipped_and_counted() {
    let sandbox = Sandbox::new();
    let (whole, torn) = (reply("a", 0, [1, 2, 3, 4]), reply("b", 1, [9; 4]).to_string());
    let absurd = with(
        reply("c", 2, [0; 4]),
        json!({ "message": { "usage": { "input_tokens": -5, "output_tokens": "x" } } }),
    );
    sandbox.write(
        "a.jsonl",
        format!("{{\n{}\nnot json\n{whole}\n{absurd}\n{}", &torn[..90], &torn[..torn.len() - 1]),
    );
    let bill = cost(&sandbox, &["a.jsonl"]);
    assert_eq!((totals(&bill), &bill["skipped"]["damaged_lines"]), ([1, 2, 3, 4], &json!(4)));
    assert!(sandbox.tg(&["cost", "a.jsonl"]).stdout.contains("Skipped 4 damaged lines."));
}
