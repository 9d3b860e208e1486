//! Marks: what leaves and clears them, how they count, and who may change them.

use serde_json::json;

use crate::agent::{Agent, edit, read, shell, tool};
use crate::sandbox::Sandbox;

const DENY: &str = "decision = 'deny'\nreason = 'R'\ninstead = 'I'\n";
const UNTESTED: &str = r#"
[marks.untested]
on = ["write", "delete"]
when.path = "src/**"
cleared_by = { on = "run", when.program = "check", ended = "success" }

[rules.gate]
on = "run"
when = { program = "ship", marks.untested = true }
decision = "deny"
reason = "Changed by {marks.untested.by}."
instead = "Run check."
"#;

fn with(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(policy);
    let lint = sandbox.tg(&["policy", "lint"]);
    assert_eq!(lint.code, 0, "{lint:?}");
    sandbox
}

/// A mark `m`, and a rule that denies the actions `on` where the mark passes `test`.
fn counting(mark: &str, on: &str, test: &str) -> Sandbox {
    with(&format!("[marks.m]\n{mark}\n[rules.limit]\non = {on}\nwhen.marks.m = {test}\n{DENY}"))
}

#[test]
fn a_success_counts_only_where_the_status_is_the_commands_own() {
    let sandbox = with(UNTESTED);
    sandbox.write("package.json", r#"{"scripts":{"ci":"lint && check","sloppy":"check; lint"}}"#);
    let proofs = [
        "check",
        "cd src && check > out.log 2>&1",
        "lint; check && lint",
        "timeout 60 check",
        "(check)",
        "bash -c 'check'",
        "set -o pipefail; check | tail",
        "set -e; check; lint",
        "npm run ci",
        "touch src/b && check",
    ];
    let others = [
        "check | tail",
        "check; lint",
        "check || true",
        "lint || check",
        "check &",
        "! check",
        "echo $(check)",
        "if check; then lint; fi",
        "for a in 1 2; do check; done",
        "npm run sloppy",
        "set -e; check && lint; lint",
        "set -e; set +e; check; lint",
        "check && touch src/b",
        "set -o pipefail; bash -c 'check | tail'",
        "python3 -c 'import os; os.system(\"check\")'",
    ];
    for (commands, wanted) in [(&proofs[..], "pass"), (&others, "deny gate")] {
        for command in commands {
            let agent = Agent { session: command, ..Agent::of(&sandbox) };
            agent.does(&edit("src/a.ts"));
            agent.does(&shell(command));
            assert_eq!(agent.tries(&shell("ship")).verdict(), wanted, "{command}");
        }
    }
}

#[test]
fn a_call_counts_what_it_is_sure_to_have_done_so_far() {
    let sandbox = with(UNTESTED);
    let agent = Agent::of(&sandbox);
    assert_eq!(agent.tries(&shell("rm src/a.ts; ship")).verdict(), "deny gate");
    assert_eq!(agent.tries(&shell("ship")).verdict(), "pass", "a refused call counts for nothing");
    agent.does(&edit("src/a.ts"));
    for (command, wanted) in [
        ("check && lint && ship", "pass"),
        ("if check; then ship; fi", "pass"),
        ("if check; then lint; else ship; fi", "deny gate"),
        ("check; ship", "deny gate"),
        ("check || ship", "deny gate"),
        ("check | tail && ship", "deny gate"),
        ("ship && check", "deny gate"),
        ("check && touch src/b && ship", "deny gate"),
    ] {
        assert_eq!(agent.tries(&shell(command)).verdict(), wanted, "{command}");
    }
}

#[test]
fn a_run_clears_only_what_came_before_it_began_and_only_once_it_has_ended() {
    let sandbox = with(UNTESTED);
    let (agent, check, ship) = (Agent::of(&sandbox), shell("check"), shell("ship"));
    agent.tries(&check);
    agent.sub_agent().does(&edit("src/b.ts"));
    agent.ends(&check);
    assert!(agent.tries(&ship).reason().contains("Changed by write src/b.ts."));

    agent.tries(&check);
    let response = json!({ "backgroundTaskId": "1" });
    agent.send(
        "PostToolUse",
        json!({ "tool_name": "Bash", "tool_input": check.1, "tool_response": response }),
    );
    assert_eq!(agent.tries(&ship).verdict(), "deny gate");

    // A hook that has missed the call still has its result.
    agent.ends(&check);
    assert_eq!(agent.tries(&ship).verdict(), "pass");
    agent.fails(&edit("src/a.ts"));
    assert_eq!(agent.tries(&ship).verdict(), "pass", "a failed edit has changed nothing");
}

#[test]
fn without_an_exit_code_the_output_tells_how_a_command_ended() {
    let sandbox = with(UNTESTED);
    let send = |event: &str, command: &str, output: &str| {
        let fields = json!({
            "turn_id": "1", "tool_name": "Bash", "tool_input": { "command": command }, "tool_response": output,
        });
        sandbox.hook("codex", &Agent::of(&sandbox).payload(event, fields))
    };
    send("PreToolUse", "touch src/a", "");
    for (output, wanted) in [
        ("FAILED tests/a.py::b - assert 1 == 2\n=== 1 failed in 0.1s ===\n", "deny gate"),
        ("=== 3 passed in 0.1s ===\n", "pass"),
    ] {
        send("PreToolUse", "check", "");
        send("PostToolUse", "check", output);
        assert_eq!(send("PreToolUse", "ship", "").verdict(), wanted);
    }
}

#[test]
fn a_mark_is_kept_apart_by_its_keys_and_cleared_by_them() {
    let sandbox = with(&format!(
        "[marks.unlinted]\non = 'write'\nper = 'path'\n\
         cleared_by = {{ on = 'run', when.program = 'lint', per = 'operands', ended = 'success' }}\n\
         [rules.reread]\non = ['read', 'finish']\nwhen.marks.unlinted = true\n{DENY}"
    ));
    let agent = Agent::of(&sandbox);
    sandbox.write("src/a", "").write("src/b", "");
    agent.does(&edit("src/a"));
    agent.does(&edit("src/b"));
    assert_eq!(agent.tries(&read("src/c")).verdict(), "pass");
    // The harness reports the directory that the command has moved to.
    let lint = shell("cd src && lint a");
    agent.tries(&lint);
    agent.send(
        "PostToolUse",
        json!({ "cwd": sandbox.path("src"), "tool_name": "Bash", "tool_input": lint.1 }),
    );
    assert_eq!(agent.tries(&read("src/a")).verdict(), "pass");
    assert_eq!(agent.tries(&read("src/b")).verdict(), "deny reread");
    assert_eq!(agent.finishes()["decision"], "block", "an event without a path sees every key");
    agent.does(&shell("lint src/b"));
    assert_eq!(agent.finishes(), json!(null));
}

#[test]
fn distinct_values_and_sums_include_the_action_that_is_judged() {
    let sandbox = counting("on = 'write'\ndistinct = 'path'", "'write'", "{ over = 2 }");
    let agent = Agent::of(&sandbox);
    for path in ["a", "b", "a", "b"] {
        agent.does(&edit(path));
    }
    assert_eq!(agent.tries(&edit("c")).verdict(), "deny limit");

    let sandbox = counting(
        "on = 'read'\nsum = 'read.bytes'\ncleared_by = 'compact'",
        "'read'",
        "{ over = 250 }",
    );
    let agent = Agent::of(&sandbox);
    sandbox.write("a", "a".repeat(100));
    agent.does(&read("a"));
    agent.does(&read("a"));
    assert_eq!(agent.tries(&read("a")).verdict(), "deny limit");
    agent.is_compacted();
    agent.does(&read("a"));
}

#[test]
fn failures_can_be_counted_and_a_project_can_share_a_mark() {
    let mark = "on = 'run'\nwhen.program = 'deploy'\nended = 'failure'\nfor = 'project'";
    let sandbox = counting(mark, "'run'", "{ at_least = 2 }");
    let (one, other) = (Agent::of(&sandbox), Agent { session: "other", ..Agent::of(&sandbox) });
    one.fails(&shell("deploy a"));
    one.does(&shell("deploy b"));
    other.fails(&shell("cd . && deploy c"));
    assert_eq!(one.tries(&shell("deploy d")).verdict(), "deny limit");
}

#[test]
fn a_call_that_is_asked_about_counts_once_it_has_run() {
    let sandbox = with(&format!(
        "[marks.m]\non = 'run'\nwhen.program = 'pay'\n\
         [rules.sure]\non = 'run'\nwhen.program = 'pay'\ndecision = 'ask'\nreason = 'R'\ninstead = 'I'\n\
         [rules.limit]\non = 'run'\nwhen.marks.m = {{ over = 1 }}\n{DENY}"
    ));
    let (agent, pay) = (Agent::of(&sandbox), shell("pay"));
    for _ in 0..2 {
        assert_eq!(agent.tries(&pay).verdict(), "ask sure");
    }
    agent.ends(&pay);
    assert_eq!(agent.tries(&pay).verdict(), "deny limit");
}

#[test]
fn two_installations_count_a_call_once() {
    let sandbox = counting("on = 'run'", "'run'", "{ over = 2 }");
    let verdicts = |event| {
        let payload = Agent::of(&sandbox)
            .payload(event, json!({ "tool_name": "Bash", "tool_input": shell("ls").1 }));
        let hook =
            |scope| sandbox.tg_with(&["hook", "claude", "--scope", scope], payload.to_string());
        ["user", "repo"].map(|scope| hook(scope).verdict())
    };
    for _ in 0..2 {
        assert_eq!(verdicts("PreToolUse"), ["pass"; 2]);
        verdicts("PostToolUse");
    }
    assert_eq!(verdicts("PreToolUse"), ["deny limit"; 2]);
}

#[test]
fn a_prompt_that_the_user_did_not_write_clears_nothing() {
    let sandbox = counting("on = 'agent'\ncleared_by = 'prompt'", "'agent'", "{ over = 1 }");
    let (agent, start) = (Agent::of(&sandbox), tool("Agent", json!({ "prompt": "Look" })));
    agent.does(&start);
    agent.is_prompted("<task-notification>done");
    agent.is_prompted("token-guard [finish]: Run the tests.");
    assert_eq!(agent.tries(&start).verdict(), "deny limit");
    agent.is_prompted("Go on");
    agent.does(&start);
}

#[test]
fn a_file_that_is_reached_through_its_folder_leaves_the_mark() {
    let sandbox = counting("on = 'read'\nwhen.path = 'data/customers/**'", "'web-search'", "true");
    sandbox.write("data/customers/eu.csv", "name,vat\n").write("data/plain.txt", "other\n");
    let (agent, search) = (Agent::of(&sandbox), tool("WebSearch", json!({ "query": "vat" })));
    agent.does(&shell("grep -r other data"));
    agent.does(&search);
    agent.does(&shell("grep -r vat data"));
    assert_eq!(agent.tries(&search).verdict(), "deny limit");
}

#[test]
fn an_untrusted_file_or_a_later_layer_cannot_redefine_the_mark_of_a_held_rule() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(UNTESTED).policy("[marks.untested]\ncleared_by = 'run'\n");
    let passes = |session| {
        let agent = Agent { session, ..Agent::of(&sandbox) };
        agent.does(&edit("src/a.ts"));
        agent.does(&shell("true"));
        agent.tries(&shell("ship")).verdict() == "pass"
    };
    assert!(!passes("untrusted"));
    let trust = sandbox.tg(&["policy", "trust"]);
    assert!(trust.stdout.contains("mark untested now has cleared_by"), "{trust:?}");
    assert!(passes("trusted"));
    sandbox.user_policy(&format!("{UNTESTED}locked = true\n"));
    assert!(!passes("locked"));
}

#[test]
fn a_nested_policy_shares_the_marks_that_it_inherits() {
    let sandbox = with(UNTESTED);
    sandbox.write("src/pay/.token-guard/policy.toml", "[limits]\nscout_burst = 9\n");
    let agent = Agent::of(&sandbox);
    agent.does(&edit("src/pay/a.ts"));
    assert_eq!(agent.tries(&shell("ship")).verdict(), "deny gate");
}

#[test]
fn what_is_kept_does_not_grow_with_the_session_and_nothing_is_kept_without_marks() {
    let size = |sandbox: &Sandbox| -> u64 {
        let sessions = sandbox.path("~/.local/state/token-guard/marks-v1/sessions");
        let files = tg_base::file::entries(&sessions).flat_map(|it| tg_base::file::entries(&it));
        files.map(|file| file.metadata().unwrap().len()).sum()
    };
    let sandbox = counting("on = 'run'", "'finish'", "{ over = 4000 }");
    let agent = Agent::of(&sandbox);
    for _ in 0..3 {
        assert_eq!(agent.finishes(), json!(null));
        agent.does(&shell(&"true;".repeat(1500)));
    }
    assert_eq!(agent.finishes()["decision"], "block");
    assert!(size(&sandbox) < 2000, "{}", size(&sandbox));

    let plain = Sandbox::new();
    Agent::of(&plain).does(&edit("src/a.ts"));
    assert_eq!(size(&plain), 0);
}

#[test]
fn explain_show_diff_and_replay_know_marks() {
    let sandbox = with(UNTESTED);
    sandbox.commit();
    let agent = Agent::of(&sandbox);
    agent.does(&edit("src/a.ts"));
    let explained =
        sandbox.tg(&["policy", "explain", "--shell", "ship", "--session", "session"]).stdout;
    assert!(explained.contains("marks.untested = true"), "{explained}");
    assert!(explained.contains("left by write src/a.ts, "), "{explained}");
    assert!(sandbox.tg(&["policy", "show", "gate"]).stdout.contains("[marks.untested]"));

    let events = [
        ("PreToolUse", edit("src/a")),
        ("PreToolUse", shell("check")),
        ("PostToolUse", shell("check")),
        ("PreToolUse", shell("ship")),
    ];
    let line = |(event, (tool, input))| {
        agent.payload(event, json!({ "tool_name": tool, "tool_input": input }))
    };
    sandbox.write("~/calls.jsonl", events.map(|event| format!("{}\n", line(event))).concat());
    sandbox.policy(&UNTESTED.replace("\"check\"", "\"verify\""));
    let diff = sandbox.tg(&["policy", "diff", "HEAD"]).stdout;
    assert!(
        diff.contains("May weaken or tighten") && diff.contains("mark untested: cleared_by"),
        "{diff}"
    );
    let replay = sandbox.tg(&[
        "policy",
        "replay",
        "--policy",
        ".token-guard",
        "--against",
        "HEAD",
        "../calls.jsonl",
    ]);
    assert!(replay.stdout.contains("gate: 1 call, pass -> deny"), "{replay:?}");
    assert!(sandbox.tg(&["policy", "replay", "../calls.jsonl"]).stdout.contains("gate"));
}

#[test]
fn lint_names_each_mistake_in_a_mark() {
    let sandbox = Sandbox::new();
    for (mark, test, wanted) in [
        ("on = 'run'", "marks.n = true", "there is no mark `n`"),
        ("on = 'run'", "marks = true", "write it as `marks.NAME"),
        ("when.program = 'a'", "marks.m = true", "nothing leaves the mark `m`"),
        ("on = 'run'\nwithin = 'soon'", "marks.m = true", "`soon` is not a time"),
        ("on = 'run'\nper = 'path'", "marks.m = true", "nothing in `on` has the fact `path`"),
        ("on = 'run'\nsum = 'program'", "marks.m = true", "`program` is not a number"),
        ("on = 'prompt'\nended = 'success'", "marks.m = true", "only a call ends"),
        ("on = 'run'\ncleared_by = 'promt'", "marks.m = true", "did you mean `prompt`"),
        ("on = 'run'\nwhen.marks.m = true", "marks.m = true", "a mark cannot be tested here"),
        (
            "on = 'run'\nper = 'cwd'\ncleared_by = { on = 'run', per = ['cwd', 'program'] }",
            "marks.m = true",
            "does not pair up",
        ),
    ] {
        sandbox.policy(&format!("[marks.m]\n{mark}\n[rules.r]\non = 'run'\nwhen.{test}\n{DENY}"));
        let lint = sandbox.tg(&["policy", "lint"]);
        let said = lint.stdout.clone() + &lint.stderr;
        assert!(
            lint.code != 0 && said.contains(wanted) && said.contains("policy.toml:"),
            "{wanted}: {said}"
        );
    }
    sandbox.policy("[marks.idle]\non = 'run'\n");
    let lint = sandbox.tg(&["policy", "lint"]);
    assert!((lint.stdout + &lint.stderr).contains("nothing tests the mark `idle`"));
}

#[test]
fn the_flow_pack_asks_only_once_a_session_has_both() {
    let sandbox = with("extends = ['builtin:flow']");
    let (agent, search) = (Agent::of(&sandbox), tool("WebSearch", json!({ "query": "vat" })));
    agent.does(&search);
    agent.does(&search);
    agent.sub_agent().does(&tool("mcp__crm__get_contact", json!({})));
    let asked = agent.tries(&search);
    assert_eq!(asked.verdict(), "ask send-after-exposure");
    assert!(
        asked.reason().contains("(web-search vat) and private data (mcp crm get_contact)"),
        "{asked:?}"
    );
}
