//! `tg report`, from journals whose figures are known and from the hook itself.

use serde_json::{Value, json};

use crate::log::LOG;
use crate::sandbox::Sandbox;

/// 2021-01-01, in milliseconds.
const START: u64 = 1_609_459_200_000;
const POLICY: &str = r#"
[rules.deploy]
on = "run"
when = { program = "deploy" }
decision = "ask"
reason = "It changes production."
instead = "Open a pull request."
"#;

/// Writes a journal whose records are a day apart.
fn journal(sandbox: &Sandbox, session: &str, project: &str, records: &[Value]) {
    let project = sandbox.path(project);
    let opened =
        json!({ "is": "opened", "session": session, "harness": "claude", "project": project });
    let lines = [&opened].into_iter().chain(records).zip(0..).map(|(record, day)| {
        let time = START + day * 86_400_000;
        let start = [("tg_session", 1), ("time", time), ("call", day), ("route", 0)];
        let start = start.map(|(key, number)| (key.to_owned(), json!(number)));
        let own = record.as_object().cloned().unwrap_or_default();
        format!("{}\n", Value::Object(start.into_iter().chain(own).collect()))
    });
    let file = format!("~/.local/state/token-guard/sessions/{session}.jsonl");
    sandbox.write(&file, lines.collect::<String>());
}

fn refused(file: u32, avoided: u64) -> Value {
    json!({
        "is": "refused", "call": 100 + file, "rule": "big", "decision": "deny", "asked": false,
        "tokens": 50, "avoided": avoided, "files": [file],
    })
}

fn result(tokens: u64) -> Value {
    json!({ "is": "result", "tokens": tokens })
}

fn report(sandbox: &Sandbox, filters: &[&str]) -> Value {
    sandbox.tg(&[&["report", "--json"], filters].concat()).json()
}

#[test]
fn a_saving_counts_once_and_net_of_all_that_it_cost() {
    let sandbox = Sandbox::new();
    let pointer = json!({ "place": 1, "content": 1, "pointed": true });
    let records = [
        json!({ "is": "note", "rule": "contract", "tokens": 200 }),
        refused(1, 9000),
        refused(1, 9000),
        json!({ "is": "result", "tokens": 700, "read_back": true, "trimmed": ["cut", 9000] }),
        refused(2, 4000),
        json!({ "is": "approved", "call": 102, "rule": "big", "avoided": 4000 }),
        json!({ "is": "result", "call": 102, "tokens": 4000, "read_back": true }),
        json!({ "is": "result", "tokens": 1000, "trimmed": ["cut", 6000] }),
        json!({ "is": "compacted" }),
        json!({ "is": "result", "tokens": 20, "trimmed": ["again", 820], "sight": pointer }),
    ];
    journal(&sandbox, "one", "", &records);
    let report = report(&sandbox, &[]);
    assert_eq!(
        report["estimated_tokens"],
        json!({
            "net": 13_750,
            "avoided": { "refused_reads": 9000, "trimmed_results": 5000, "repeated_reads": 800 },
            "spent": { "refusals": 150, "notes": 200, "read_backs": 700 },
            "delivered": 5720,
            "extra_calls": 4,
            "rules": { "again": 800, "big": 8850, "contract": -200, "cut": 5000 },
        })
    );
    // The first refused read is written once, and read in five more requests. A refusal's own
    // request reads a start of 30,000 tokens, and what came after it.
    let billed = &report["at_cache_prices"];
    assert_eq!(billed["avoided"]["refused_reads"], 9000 * (125 + 5 * 10) / 100);
    assert_eq!(billed["spent"]["extra_requests"], (4 * 30_000 + 250 + 300 + 1000 + 1050) / 10);
    let context = &report["contexts"][0];
    assert_eq!((&context["peak"], &context["compactions"]), (&json!(6050), &json!([6])));
    assert_eq!(
        context["points"].as_array().unwrap().last().unwrap(),
        &json!({ "call": 7, "tokens": 20, "estimated_without_tg": 820 })
    );
    assert_eq!(report["overrides"][0]["obstacle"], "the log no longer has the call");
    insta::assert_snapshot!(sandbox.tg(&["report"]).stdout);
}

#[test]
fn filters_choose_sessions_and_a_loss_is_shown_as_one() {
    let sandbox = Sandbox::new();
    let note = json!({ "is": "note", "rule": "contract", "tokens": 300 });
    journal(&sandbox, "careful", "", &[note, result(10)]);
    journal(&sandbox, "wasteful", "~/app-two", &[result(10), result(10), refused(1, 5050)]);
    let net = |filters| report(&sandbox, filters)["estimated_tokens"]["net"].clone();
    assert_eq!(net(&[]), 4700);
    assert_eq!(net(&["--here"]), -300);
    assert_eq!(net(&["--session", "was"]), 5000);
    assert_eq!(net(&["--since", "2021-01-03"]), 5000);
    for command in [&["report", "--here"][..], &["status"]] {
        let shown = sandbox.tg(command).stdout;
        assert!(shown.contains("about 405 more spent than avoided"), "{shown}");
    }
    assert!(sandbox.tg(&["report", "--since", "1d"]).stdout.contains("passes these filters"));
}

#[test]
fn nothing_recorded_and_nowhere_to_write_are_explained() {
    let sandbox = Sandbox::new();
    assert!(sandbox.tg(&["report"]).stdout.contains("`tg init`"));
    assert_eq!(sandbox.tg(&["report", "--html", "empty.html"]).code, 0);
    assert!(sandbox.read("empty.html").contains("Nothing to report"));
    assert!(sandbox.tg(&["report", "--html", "-"]).stdout.contains("</html>"));
    let run = sandbox.tg(&["report", "--html", "no/such.html"]);
    assert!(run.code == 2 && run.stderr.contains("no/such.html cannot be written"), "{run:?}");
}

#[test]
fn damage_is_counted_and_a_long_session_keeps_its_peak() {
    let sandbox = Sandbox::new();
    let mut records = vec![result(10); 3000];
    records[1234] = json!({ "is": "compacted" });
    records[2990] = json!({ "is": "compacted" });
    journal(&sandbox, "long", "", &records);
    let absurd = [result(u64::MAX), refused(1, u64::MAX), json!({ "is": "note" })];
    journal(&sandbox, "absurd", "", &absurd);
    assert_eq!(report(&sandbox, &["--html", "page.html"])["damaged"], 1);
    assert!(sandbox.tg(&["report"]).stdout.contains("skipped as damaged"));

    let report = report(&sandbox, &["--session", "long"]);
    let points = report["contexts"][0]["points"].as_array().unwrap();
    assert!(points.len() <= 201 && points.iter().any(|point| point["tokens"] == 17_550));
}

#[test]
fn decisions_fall_into_periods_that_suit_their_span() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(POLICY).shell("deploy");
    let mut entry: Value = serde_json::from_str(&sandbox.read(LOG)).unwrap();
    for (last, hours, periods) in
        [("2021-01-01T05", 1, 6), ("2021-01-30T00", 24, 30), ("2021-12-30T00", 168, 53)]
    {
        let lines = ["2021-01-01T00", last, last].map(|hour| {
            entry["time"] = json!(format!("{hour}:30:00.000Z"));
            format!("{entry}\n")
        });
        let decisions = &report(sandbox.write(LOG, lines.concat()), &[])["decisions"];
        let all = decisions["periods"].as_array().unwrap();
        assert_eq!((&decisions["period_hours"], all.len()), (&json!(hours), periods));
        assert_eq!([&all[0]["asked"], &all[periods - 1]["asked"], &decisions["asked"]], [1, 2, 3]);
    }
}

#[test]
fn the_exception_that_is_offered_quiets_the_rule() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(POLICY);
    for command in ["deploy '<b>'", "deploy other", "deploy '<b>'"] {
        assert_eq!(sandbox.shell(command).verdict(), "ask deploy");
        let mut ran = sandbox.payload("Bash", json!({ "command": command }));
        ran["hook_event_name"] = json!("PostToolUse");
        ran["tool_response"] = json!({ "stdout": "done", "stderr": "" });
        sandbox.hook("claude", &ran);
    }
    sandbox.shell("deploy declined");
    let first = &report(&sandbox, &["--html", "page.html"])["overrides"][0];
    assert_eq!([&first["refused"], &first["overridden"], &first["call"]["times"]], [4, 3, 2]);
    let page = sandbox.read("page.html");
    assert!(page.contains("deploy '&lt;b&gt;'") && !page.contains("<b>"));

    let addition = &first["additions"][0];
    let file = addition["file"].as_str().unwrap();
    let before = std::fs::read_to_string(file).unwrap_or_default();
    sandbox.write(file, before + "\n" + addition["text"].as_str().unwrap());
    assert_eq!(sandbox.shell("deploy '<b>'").verdict(), "pass");
    assert_eq!(sandbox.shell("deploy other").verdict(), "ask deploy");
    let obstacle = &report(&sandbox, &[])["overrides"][0]["obstacle"];
    assert_eq!(obstacle, "by itself, the call is no longer refused");
}
