//! `tg policy test`: rules' examples, through the real evaluator.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const FROB: &str = "[rules.no-frob]
on = 'run'
when = { program = 'frob', flags = '--hard' }
unless.args = 'scratch'
decision = 'deny'
reason = 'It loses work.'
";

fn report(sandbox: &Sandbox) -> Value {
    let run = sandbox.tg(&["policy", "test", "--json"]);
    assert_eq!(run.code, i32::from(run.json()["failures"] != json!([])), "{run:?}");
    run.json()
}

fn failures(sandbox: &Sandbox) -> Vec<String> {
    let all = report(sandbox)["failures"].as_array().unwrap().clone();
    all.iter().map(|failure| failure["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_built_in_examples_pass_whatever_the_machine() {
    let sandbox = Sandbox::new().env("TMPDIR", "/home/dev");
    let report = report(sandbox.write(".env", "A=1"));
    assert_eq!(report["failures"], json!([]));
    assert!(report["passed"].as_u64().unwrap() > 0);
}

#[test]
fn a_miss_and_a_false_alarm_each_name_the_test_that_decided() {
    let sandbox = Sandbox::new();
    sandbox.policy(&format!(
        "{FROB}instead = 'Use the soft form.'
examples.match = ['sudo frob --hard', 'frob --soft', 'frob --hard scratch', 'other', {{ read = 'a' }}]
examples.pass = ['echo frob --hard', 'cd x && frob --hard']"
    ));
    assert_eq!(failures(&sandbox), ["miss", "miss", "miss", "miss", "false-alarm"]);
    insta::assert_snapshot!(sandbox.tg(&["policy", "test"]).stdout);
    assert_eq!(sandbox.tg(&["policy", "lint", "--json"]).json()["errors"], 5);
}

#[test]
fn a_rule_is_tested_on_its_own_conditions() {
    let examples = "instead = 'Stop.'\nexamples = { match = 'frob --hard', pass = 'frob' }\n";
    let lifted = "[[exceptions]]\nrule = 'no-frob'\nreason = 'x'";
    for rest in ["mode = 'off'", "mode = 'observe'", lifted] {
        let report = report(Sandbox::new().policy(&format!("{FROB}{examples}{rest}")));
        assert_eq!((&report["passed"], &report["failed"]), (&json!(2), &json!(0)), "{rest}");
    }
}

#[test]
fn an_example_may_be_any_tool_a_payload_or_an_event() {
    let sandbox = Sandbox::new();
    sandbox.write("web/here.big", "x".repeat(2000)).write(
        "web/.token-guard/policy.toml",
        r#"
[rules.big]
on = "read"
when = { path = "*.big", file.bytes.over = "1 KiB" }
decision = "note"
reason = "Big."
examples.match = [
  { read = "here.big" },
  { read = "a.big", facts = { file.bytes = "2 KiB" } },
  { read = "a.big", facts = { "file.bytes" = 2048 } },
  { tool_name = "Read", tool_input = { file_path = "here.big" } },
  { payload = { tool_name = "Read", tool_input = { file_path = "here.big" } } },
  { payload = '{"tool_name": "Read", "tool_input": {"file_path": "here.big"}}' },
  '{"tool_name": "Read", "tool_input": {"file_path": "here.big"}}',
]
examples.pass = [{ read = "here.big", facts.file.bytes = 1 }, { write = "here.big" }]

[rules.tools]
on = ["fetch", "mcp", "run"]
when = [{ host = "example.com" }, { mcp.server = "db" }, { tool = "Bash" }]
decision = "note"
reason = "Seen."
examples.match = [{ fetch = "https://example.com/a" }, { mcp = "db/query" }, "true"]

[rules.polite]
on = "prompt"
when.content = "*please*"
decision = "note"
reason = "Thanks."
examples = { match = "yes please", pass = { content = "yes" } }
"#,
    );
    let report = report(&sandbox);
    assert_eq!((&report["failures"], &report["passed"]), (&json!([]), &json!(14)));
}

#[test]
fn an_example_with_a_mistake_fails() {
    let examples = "instead = 'Stop.'\nexamples.pass = [{ shel = 'a' }, { shell = 'a', read = 'b' }, {}, \
                    { shell = 'a', facts.file.byts = 1 }, { shell = 'a', facts.ranged = 'no' }]";
    let expected = ["unknown-key", "bad-example", "bad-example", "unknown-fact", "bad-example"];
    assert_eq!(failures(Sandbox::new().policy(&format!("{FROB}{examples}"))), expected);
    assert_eq!(failures(Sandbox::new().policy("rules = 3")), ["wrong-type"]);
}

#[test]
fn advice_must_itself_pass() {
    let sandbox = Sandbox::new();
    let policy = |advice| format!("{FROB}instead = '{advice}'\nexamples.match = 'frob --hard'");
    assert_eq!(failures(sandbox.policy(&policy("Run `frob --soft`."))), [""; 0]);
    assert_eq!(
        failures(sandbox.policy(&policy("Run `frob` or `nice {command}`."))),
        ["refused-advice"]
    );
    let lint = sandbox.tg(&["policy", "lint", "--json"]);
    assert_eq!((lint.code, &lint.json()["warnings"]), (0, &json!(1)));
}

#[test]
fn a_beaten_approval_is_given_the_exception_that_mends_it() {
    let policy = format!(
        "{FROB}instead = 'Stop.'\n[rules.mine]\non = 'run'\nwhen = {{ program = 'frob', args = 'mine' }}
decision = 'allow'\nexamples.match = 'frob --hard mine'\n"
    );
    let sandbox = Sandbox::new();
    assert_eq!(failures(sandbox.policy(&policy)), ["beaten-approval"]);
    let help = report(&sandbox)["failures"][0]["help"].as_str().unwrap().to_owned();
    assert_eq!(failures(sandbox.policy(&(policy + help.split_once('\n').unwrap().1))), [""; 0]);
}

#[test]
fn inherited_examples_are_not_held_against_a_tuning() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        "lists.inner = ['frob']\nlists.tools = ['$inner']\n[rules.r]\non = 'run'\nwhen.program = '$tools'
decision = 'note'\nreason = 'x'\nexamples.match = 'frob'",
    );
    for tuning in ["lists.inner = ['other']", "rules.r.unless.via = 'shell'"] {
        let report = report(sandbox.policy(tuning));
        assert_eq!((&report["tuned"], &report["failed"]), (&json!(1), &json!(0)), "{tuning}");
    }
    assert_eq!(
        failures(sandbox.policy("lists.inner = ['other']\nrules.r.examples.match = 'frob'")),
        ["miss"]
    );
}
