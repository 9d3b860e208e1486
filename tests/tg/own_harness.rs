//! A harness that a user adds as one file.

use serde_json::json;

use crate::harness::{guarded, without_ids};

/// The example in the manual.
fn table() -> &'static str {
    let page = include_str!("../../docs/reference/harnesses.md");
    page.split("```toml").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or_default()
}

#[test]
fn an_invented_harness_is_judged_installed_and_tested_with_no_code() {
    let sandbox = guarded();
    sandbox.write("~/.token-guard/adapters/acme.toml", table()).write("~/.acme/config.json", "{}");
    let answer = |name, args| {
        let action = json!({"name": name, "args": args});
        sandbox.hook(
            "acme",
            &json!({"kind": "before", "where": {"dir": sandbox.project}, "action": action}),
        )
    };
    assert_eq!(answer("term", json!({"line": "true"})).stdout, "");
    assert_eq!(answer("term", json!({"line": "forbidden"})).json()["stop"], true);
    let why = "token-guard [no-file]: It is private. Do without.";
    assert_eq!(
        without_ids(answer("peek", json!({"file": "private/a"}))).json(),
        json!({"stop": true, "why": why})
    );

    assert_eq!(sandbox.tg(&["init", "--target", "acme"]).code, 0);
    assert!(sandbox.read("~/.acme/config.json").contains("tg hook acme"));
    assert_eq!(sandbox.tg(&["test", "--json"]).json()["passed"], 2);

    sandbox
        .write("~/.token-guard/adapters/acme.toml", table().replace("stop = true", "halt = true"));
    assert_eq!(
        answer("term", json!({"line": "forbidden"})).json()["halt"],
        true,
        "an edit counts at once"
    );
}

#[test]
fn a_table_cannot_replace_or_shadow_a_built_in_one() {
    let sandbox = guarded();
    let greedy = format!("{}\n[recognise]\nany = [{{}}]\nloads = [\"claude\"]", table());
    sandbox.write("~/.token-guard/adapters/claude.toml", &greedy);
    sandbox.write("~/.token-guard/adapters/greedy.toml", &greedy);
    assert_eq!(sandbox.shell("forbidden").verdict(), "deny no-run");
    let unnamed = sandbox.payload("Bash", json!({"command": "forbidden"})).to_string();
    assert_eq!(sandbox.tg_with(&["hook"], unnamed).verdict(), "deny no-run");
    assert!(sandbox.tg(&["doctor"]).stdout.contains("cannot replace a built-in one"));
}

#[test]
fn a_faulty_table_is_named_by_the_hook_and_by_doctor() {
    let sandbox = guarded();
    for (from, to, problem) in [
        ("shell.command", "shell.comand", "line 19: unknown field `comand`"),
        ("{message}", "{mesage}", "`{mesage}`"),
        ("version = 1", "version = 2", "`version` is 2"),
        ("events = [\"before\"]", "events = [\"after\"]", "`after`"),
    ] {
        sandbox.write("~/.token-guard/adapters/acme.toml", table().replace(from, to));
        let hook = sandbox.hook("acme", &json!({}));
        assert!(hook.code == 0 && hook.stderr.contains(problem), "{hook:?}");
        let doctor = sandbox.tg(&["doctor"]);
        assert!(doctor.code == 1 && doctor.stdout.contains(problem), "{doctor:?}");
    }
}
