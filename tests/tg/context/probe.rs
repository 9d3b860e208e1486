use std::fs::File;
use std::time::{Duration, SystemTime};

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use tg_tokens::estimate;

use super::{each, encodings, report};
use crate::sandbox::Sandbox;

const MESSAGE: &str = "A private question about the build";

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn dsh(cached: u64) -> String {
    let user = |kind| json!({ "type": "user/message", "data": { "source": { "kind": kind }, "content": [{ "type": "text", "text": MESSAGE }] } });
    let reply = |input, cached| json!({ "type": "assistant/message", "data": { "usage": { "inputTokens": input, "cacheReadTokens": cached, "outputTokens": 5 } } });
    let header = json!({ "type": "request/header", "data": { "header": { "tools": [{ "name": "a" }, { "name": "b" }] } } });
    lines(&[
        user("user"),
        user("plugin"),
        header,
        reply(9000, cached),
        user("user"),
        reply(100, 9000),
    ])
}

fn frames(text: &str) -> Vec<u8> {
    let skippable = [0x50, 0x2A, 0x4D, 0x18, 2, 0, 0, 0, 7, 7];
    let frame = |piece: &[u8]| {
        [&skippable[..], &compress_to_vec(piece, CompressionLevel::Fastest)].concat()
    };
    text.as_bytes().chunks(100).flat_map(frame).collect()
}

fn claude(id: &str, output: u64) -> Value {
    let usage = json!({ "input_tokens": 3, "cache_creation_input_tokens": 20_000, "cache_read_input_tokens": 0, "output_tokens": output });
    json!({ "type": "assistant", "timestamp": id, "message": { "id": id, "usage": usage } })
}

#[test]
fn a_log_reads_the_same_in_any_encoding_and_in_zstd_frames() {
    let log = format!("{{\"cut\": \n{}", dsh(0));
    for saved in encodings(&log).into_iter().chain([frames(&log)]) {
        let sandbox = Sandbox::new();
        sandbox
            .write("~/.dsh/sessions/p/1/session.v4.jsonl.zstd", saved)
            .write("~/.dsh/sessions/p/1/session.jsonl", dsh(0));
        let probe = report(&sandbox, "probe", 0);
        assert_eq!([&probe["sessions_scanned"], &probe["bad_lines"]], [1, 1]);
        let session = &probe["cold_starts"][0];
        assert_eq!(
            [&session["first_prompt_tokens"], &session["static_tokens"]],
            [9000, 9000 - estimate(MESSAGE)]
        );
        assert_eq!(
            [&session["usage"]["prompt_tokens"], &session["tool_surface"]["count"]],
            [18_100, 2]
        );
        assert!(
            !(probe.to_string() + &sandbox.tg(&["context", "probe"]).stdout).contains("private")
        );
    }
}

#[test]
fn only_a_cold_start_shows_the_static_context() {
    let user = |content| json!({ "type": "user", "message": { "content": content } });
    let picture = user(json!([{ "type": "image" }]));
    let silent = json!({ "type": "assistant", "message": { "id": "0" } });
    for (log, reason) in [
        (dsh(64), "cache"),
        (lines(&[user(json!("a")), user(json!("b")), claude("1", 1)]), "several messages"),
        (lines(&[picture, claude("1", 1)]), "not only text"),
        (lines(&[silent, claude("1", 1)]), "earlier replies"),
        (lines(&[json!({ "isSidechain": true }), claude("1", 1)]), "subagent"),
        (lines(&[user(json!("x".repeat(17 << 20))), claude("1", 1)]), "too long"),
        (lines(&[user(json!("a"))]), "no usage"),
    ] {
        let sandbox = Sandbox::new();
        let session = &report(sandbox.write("log", log), "probe log", 0)["sessions"][0];
        assert!(
            session["static_tokens"].is_null()
                && session["reason"].as_str().unwrap().contains(reason),
            "{session}"
        );
    }
}

#[test]
fn a_reply_counts_once_across_its_lines_and_across_logs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "~/.claude/projects/p/a.jsonl",
        lines(&[claude("1", 1), claude("1", 40), claude("2", 2)]),
    );
    sandbox.write(
        "~/.claude/projects/p/resumed.jsonl",
        lines(&[claude("1", 40), claude("2", 2), claude("3", 3)]),
    );
    let usage = json!({ "input_tokens": 500, "cached_input_tokens": 200, "output_tokens": 9 });
    let count =
        |info| json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } });
    let counted = count(json!({ "total_token_usage": usage, "last_token_usage": usage }));
    sandbox.write(
        "~/.codex/sessions/2027/01/01/rollout.jsonl",
        lines(&[count(Value::Null), counted.clone(), counted]),
    );
    let usage = each(&report(&sandbox, "probe", 0)["harnesses"], "usage");
    assert_eq!(each(&usage, "requests"), json!([3, 1]));
    assert_eq!(each(&usage, "prompt_tokens"), json!([60_009, 500]));
    assert_eq!(each(&usage, "output_tokens"), json!([45, 9]));
}

#[test]
fn damaged_and_old_logs_are_set_aside() {
    let sandbox = Sandbox::new();
    let whole = frames(&dsh(0));
    sandbox
        .write("~/.dsh/sessions/cut/session.jsonl.zstd", &whole[..whole.len() - 9])
        .write("~/.dsh/sessions/junk/session.jsonl.zstd", "junk")
        .write("~/.dsh/sessions/old/session.jsonl", dsh(0));
    let old = File::options()
        .write(true)
        .open(sandbox.path("~/.dsh/sessions/old/session.jsonl"))
        .unwrap();
    old.set_modified(SystemTime::now() - Duration::from_secs(48 * 3600)).unwrap();
    assert_eq!(report(&sandbox, "probe --since 7d", 0)["sessions_scanned"], 2);
    let probe = report(&sandbox, "probe --since 24h", 0);
    assert_eq!(each(&probe["sessions"], "first_prompt_tokens"), json!([9000]));
    assert_eq!(probe["unreadable"].as_array().unwrap().len(), 2);
    report(&sandbox, "probe --since soon", 2);
}
