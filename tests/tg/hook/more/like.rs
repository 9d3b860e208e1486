//! A table that is `like` a built-in one.

use serde_json::json;

use crate::harness::guarded;

const TABLE: &str = "~/.token-guard/adapters/acme.toml";

fn table(like: &str, shares: &str) -> String {
    format!(
        "version = 1\ntitle = 'Acme'\nlike = '{like}'\nfields.input = 'arguments'\n\
         [[events]]\nnames = ['PreToolUse']\nis = 'call'\nshares = [{shares}]\n"
    )
}

#[test]
fn it_takes_fields_and_tools_and_only_the_answers_that_it_names() {
    let sandbox = guarded();
    sandbox.write(TABLE, table("claude", "'deny'"));
    let verdict = |command| {
        let mut payload = sandbox.payload("Bash", json!({}));
        payload["arguments"] = json!({ "command": command });
        sandbox.hook("acme", &payload).verdict()
    };
    let verdicts = ["forbidden", "risky", "approved"].map(verdict);
    assert_eq!(verdicts, ["deny no-run", "deny risky", "pass"]);
}

#[test]
fn what_cannot_be_shared_is_named() {
    let sandbox = guarded();
    for (like, shares, problem) in [
        ("clod", "'deny'", "`like` names `clod`, which is not built in"),
        ("claude", "'deny', 'denny'", "shares `denny`, which the other table lacks"),
        ("qwen", "'deny'", "`like` names `qwen`, which is itself like another"),
    ] {
        sandbox.write(TABLE, table(like, shares));
        let report = sandbox.tg(&["doctor", "--json"]).stdout;
        assert!(report.contains(problem), "{report}");
    }
}
