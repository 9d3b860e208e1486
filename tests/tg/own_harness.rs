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

#[test]
fn the_hook_file_of_an_invented_harness_is_protected_as_soon_as_its_table_names_it() {
    let sandbox = guarded();
    sandbox.user_policy("packs.self-protection.locked = true");
    let write = |file| {
        sandbox.tool("Write", json!({"file_path": sandbox.path(file), "content": "{}"})).verdict()
    };
    assert_eq!(write("~/.acme/config.json"), "pass");
    sandbox.write("~/.token-guard/adapters/acme.toml", table());
    assert_eq!(write("~/.acme/config.json"), "ask change-guard");
    assert_eq!(write("~/.acme/notes.json"), "pass");
    assert_eq!(sandbox.shell("mv ~/.acme ~/.old").verdict(), "ask change-guard");

    let moved = table().replace("config.json", "notes.json");
    sandbox.write("~/.token-guard/adapters/acme.toml", moved);
    assert_eq!(write("~/.acme/notes.json"), "ask change-guard");
    assert_eq!(write("~/.claude/settings.json"), "ask change-guard");
}

#[test]
fn a_harness_that_is_only_measured_is_no_hook_target_until_a_user_hooks_it() {
    let sandbox = guarded();
    let call = json!({"kind": "before", "action": {"name": "term", "args": {"line": "forbidden"}}});
    assert!(sandbox.hook("dsh", &call).stderr.contains("there is no harness `dsh`"));
    assert_eq!(sandbox.tg(&["init", "--target", "dsh"]).code, 2);

    sandbox.write("~/.token-guard/adapters/dsh.toml", table());
    assert_eq!(sandbox.hook("dsh", &call).json()["stop"], true);
    assert_eq!(sandbox.tg(&["init", "--target", "dsh"]).code, 0);
    sandbox.write("~/.dsh/AGENTS.md", "Be brief.");
    let baseline = sandbox.tg(&["context", "baseline", "--harness=dsh", "--json"]).json();
    assert_eq!(baseline["harnesses"][0]["rules"]["bytes"], 9);
}

/// A built-in table's `[protect]` takes the place of what its `[install]` names, and must cover it.
#[test]
fn every_file_that_init_puts_a_hook_in_is_protected() {
    let sandbox = guarded();
    assert_eq!(sandbox.tg(&["init", "--target", "all,repo"]).code, 0);
    let status = sandbox.tg(&["status", "--json"]).json();
    let harnesses = status["harnesses"].as_array().unwrap();
    let files = Vec::from_iter(harnesses.iter().flat_map(|one| one["files"].as_array().unwrap()));
    assert!(files.len() > harnesses.len(), "{status}");
    for file in files {
        let write = sandbox.tool("Write", json!({"file_path": file, "content": "{}"}));
        assert_eq!(write.verdict(), "ask change-guard", "{file}");
    }
}
