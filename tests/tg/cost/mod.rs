//! `tg cost`, on transcripts whose bill is known.
#![allow(
    clippy::indexing_slicing,
    clippy::string_slice,
    clippy::unwrap_used,
    reason = "helpers of tests"
)]

mod causes;
mod totals;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// $5 for a million input tokens, $0.50 to read them, $6.25 to write them, and $25 for output.
const MODEL: &str = "claude-opus-4-6";
/// 2026-05-01 at 10:00 UTC.
const START: i64 = 1_777_629_600;

fn time(second: i64) -> String {
    jiff::Timestamp::from_second(START + second).unwrap().to_string()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A line of a reply in Claude Code, whose usage is input, cache read, cache write and output.
fn reply(id: &str, second: i64, [input, read, write, output]: [u64; 4]) -> Value {
    let usage = json!({
        "input_tokens": input, "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write, "output_tokens": output,
    });
    json!({
        "type": "assistant", "sessionId": "one", "cwd": "/srv/shop", "requestId": format!("r-{id}"),
        "timestamp": time(second), "message": { "id": id, "model": MODEL, "content": [], "usage": usage },
    })
}

/// `record` with the keys of `more`, at any depth.
fn with(mut record: Value, more: Value) -> Value {
    let (Some(own), Value::Object(more)) = (record.as_object_mut(), &more) else { return more };
    for (key, value) in more {
        let merged = with(own.get(key).cloned().unwrap_or_default(), value.clone());
        own.insert(key.clone(), merged);
    }
    record
}

fn cost(sandbox: &Sandbox, more: &[&str]) -> Value {
    let run = sandbox.tg(&[&["cost", "--json"], more].concat());
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    let bill = run.json();
    // Whatever a test is about, the parts must add up.
    let sum = |list: &str, key: &str| {
        each(&bill[list], key).iter().filter_map(Value::as_f64).sum::<f64>()
    };
    assert_eq!(sum("causes", "tokens"), totals(&bill).iter().sum::<u64>() as f64);
    for list in ["causes", "harnesses", "projects", "sessions", "days", "models"] {
        assert!((sum(list, "cost") - bill["cost"].as_f64().unwrap_or(0.0)).abs() < 1e-9, "{list}");
    }
    bill
}

fn totals(bill: &Value) -> [u64; 4] {
    ["input", "cache_read", "cache_write", "output"]
        .map(|key| bill["totals"][key].as_u64().unwrap())
}

fn each(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64) {
    assert!((figure.as_f64().unwrap() - expected).abs() < 1e-6, "{figure} is not {expected}");
}

#[test]
fn each_kind_of_token_has_its_price() {
    let hour = json!({ "cache_creation": { "ephemeral_1h_input_tokens": 400_000 } });
    for (model, usage, dollars) in [
        (MODEL, json!({}), 5.0 + 0.5 + 6.25 + 25.0),
        ("eu.anthropic.claude-opus-4-6-v1:0", hour, 5.0 + 0.5 + 3.75 + 4.0 + 25.0),
        ("claude-opus-4-8", json!({ "speed": "fast" }), 2.0 * 36.75),
        ("claude-sonnet-4-5-20250929", json!({}), 2.0 * (3.0 + 0.3 + 3.75) + 1.5 * 15.0),
    ] {
        let record = with(
            reply("a", 0, [1_000_000; 4]),
            json!({ "message": { "model": model, "usage": usage } }),
        );
        assert_near(
            &cost(Sandbox::new().write("a.jsonl", lines(&[record])), &["a.jsonl"])["cost"],
            dollars,
        );
    }
}

#[test]
fn an_unknown_model_is_shown_in_tokens_until_it_is_given_a_price() {
    let sandbox = Sandbox::new();
    let record = with(
        reply("a", 0, [1_000_000, 0, 0, 1_000_000]),
        json!({ "message": { "model": "claude-opus-4-60" } }),
    );
    sandbox.write("~/.claude/projects/p/one.jsonl", lines(&[record]));
    let bill = cost(&sandbox, &[]);
    assert_eq!(
        [&bill["cost"], &bill["models"][0]["cost"], &bill["causes"][0]["cost"]],
        [&Value::Null; 3]
    );
    let shown = sandbox.tg(&["cost"]).stdout;
    assert!(
        shown.contains("No price is known for claude-opus-4-60 (2M tokens)")
            && !shown.contains('$'),
        "{shown}"
    );

    sandbox.write("~/.config/token-guard/prices.toml", include_str!("../../stored/4/prices.toml"));
    assert_near(&cost(&sandbox, &[])["cost"], 12.0);
    sandbox.write("own.toml", "\u{FEFF}[models.claude-opus-4-60]\r\ninput = 1\r\noutput = 0.5\r\n");
    assert_near(&cost(&sandbox, &["--prices", "own.toml"])["cost"], 1.5);
    for (text, cause) in [
        ("[models.m]\ninput = -1\noutput = 1", "line 2: a price is from 0"),
        ("[models.m]\ninptu = 1", "unknown field `inptu`"),
        ("version = 2\n[models]", "`version` is 2"),
    ] {
        let run = sandbox.write("own.toml", text).tg(&["cost", "--prices", "own.toml"]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn filters_choose_requests_and_rows_say_whose_they_are() {
    let sandbox = Sandbox::new();
    let here = json!({ "sessionId": "two", "cwd": sandbox.project });
    let moved = with(here.clone(), json!({ "cwd": sandbox.path("src") }));
    sandbox.write("~/.claude/projects/a/one.jsonl", lines(&[reply("a", 0, [100, 0, 0, 0])])).write(
        "~/.claude/projects/b/two.jsonl",
        lines(&[
            with(reply("b", 9, [20, 0, 0, 0]), here),
            with(reply("c", 86_400, [3, 0, 0, 0]), moved),
        ]),
    );
    let bill = cost(&sandbox, &[]);
    assert_eq!(each(&bill["projects"], "name"), [json!("/srv/shop"), json!(sandbox.project)]);
    assert_eq!(each(&bill["days"], "name"), ["2026-05-01", "2026-05-02"]);
    assert_eq!(each(&bill["days"], "input"), [120, 3]);
    for (filter, input) in
        [("--here", 23), ("--session=on", 100), ("--since=2026-05-02", 3), ("--harness=codex", 0)]
    {
        assert_eq!(totals(&cost(&sandbox, &[filter]))[0], input, "{filter}");
    }
}

#[test]
fn nothing_to_read_is_explained() {
    let sandbox = Sandbox::new();
    assert_eq!(totals(&cost(&sandbox, &[])), [0; 4]);
    assert!(sandbox.tg(&["cost"]).stdout.contains("No transcript was found"));
    sandbox.write("notes.txt", "Buy milk.\n").write("other.jsonl", "{\"a\": 1}\n");
    for (path, cause) in [
        ("gone", "cannot be read"),
        ("notes.txt", "neither JSON Lines"),
        ("other.jsonl", "no known harness"),
    ] {
        let run = sandbox.tg(&["cost", path]);
        assert!(
            run.code == 2 && run.stderr.contains(path) && run.stderr.contains(cause),
            "{run:?}"
        );
    }
}

#[test]
fn names_stay_text_on_the_page_and_in_the_terminal() {
    let sandbox = Sandbox::new();
    let odd = json!({ "cwd": "/srv/<img src=x>\u{1b}[2J", "sessionId": "two" });
    sandbox.write(
        "a.jsonl",
        lines(&[reply("a", 0, [9, 0, 0, 9]), with(reply("b", 200_000, [9, 0, 0, 9]), odd)]),
    );
    let page = sandbox.tg(&["cost", "a.jsonl", "--html", "-"]).stdout;
    assert!(
        page.contains("&lt;img src=x&gt;") && page.contains("Over time") && !page.contains("<img")
    );
    assert!(
        sandbox
            .tg(&["cost", "a.jsonl", "--by", "project"])
            .stdout
            .contains(r"<img src=x>\u{1b}[2J")
    );
}
