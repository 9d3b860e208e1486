//! One policy, through every harness and past each one's traps.

mod more;
mod routes;

use std::fs;

use serde_json::{Value, json};

use crate::harness::Act::*;
use crate::harness::Harness::{self, *};
use crate::harness::{guarded, without_ids};
use crate::sandbox::Sandbox;

const REFUSAL: &str = "token-guard [no-run]: It is \"forbidden\". Do without.";

#[test]
fn the_same_call_gets_the_same_verdict_through_every_harness() {
    let sandbox = guarded();
    let cases = [
        (Shell("forbidden"), Shell("echo forbidden"), "no-run"),
        (Read("private/a"), Read("public/a"), "no-file"),
        (Write("private/a"), Write("public/a"), "no-file"),
        (Edit("private/a"), Edit("public/a"), "no-file"),
        (Patch("private/a"), Patch("public/a"), "no-file"),
        (List("private"), List("public"), "no-file"),
        (Search("private"), Search("public"), "no-file"),
        (Fetch("https://forbidden.example"), Fetch("https://b.example"), "no-fetch"),
        (Mcp("forbidden"), Mcp("echo"), "no-mcp"),
    ];
    for harness in Harness::ALL {
        for (refused, ordinary, rule) in cases {
            let answer =
                |act| Some(sandbox.hook(&harness.name(), &harness.payload(&sandbox, act)?));
            let Some((refused, ordinary)) = answer(refused).zip(answer(ordinary)) else { continue };
            let reason = harness.refusal(&refused).unwrap_or_default();
            assert!(
                reason.starts_with(&format!("token-guard [{rule}]")),
                "{harness:?} {rule}: {refused:?}"
            );
            let got = (ordinary.code, &*ordinary.stdout, &*ordinary.stderr);
            assert_eq!(got, (0, harness.silence(), ""), "{harness:?} {rule}");
        }
    }
}

#[test]
fn every_recorded_payload_is_understood() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("lists.contract_skip = ['always']");
    for harness in [Claude, Codex, Copilot, CopilotPascal, Gemini] {
        let folder =
            if harness == CopilotPascal { "copilot-pascal".into() } else { harness.name() };
        for file in
            fs::read_dir(format!("{}/tests/payloads/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap()
        {
            let path = file.unwrap().path();
            let event = path.file_stem().unwrap().to_str().unwrap().split('-').next().unwrap();
            let run = sandbox
                .tg_with(&["hook", &harness.name(), "--event", event], fs::read(&path).unwrap());
            assert_eq!(
                (run.code, &*run.stdout, &*run.stderr),
                (0, harness.silence(), ""),
                "{path:?}"
            );
        }
    }
}

#[test]
fn a_refusal_has_exactly_the_keys_that_its_harness_takes() {
    let sandbox = guarded();
    let nested = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": REFUSAL,
    }});
    for (harness, code, stdout) in [
        (Claude, 0, nested.clone()),
        (Codex, 0, nested.clone()),
        (VsCode, 0, nested),
        (Copilot, 0, json!({"permissionDecision": "deny", "permissionDecisionReason": REFUSAL})),
        (Gemini, 0, json!({"decision": "deny", "reason": REFUSAL})),
        (
            Cursor,
            2,
            json!({"permission": "deny", "user_message": REFUSAL, "agent_message": REFUSAL}),
        ),
        (Windsurf, 2, Value::Null),
    ] {
        let run = without_ids(harness.shell(&sandbox, "forbidden"));
        assert_eq!((run.code, run.json()), (code, stdout), "{harness:?}");
        assert_eq!(run.stderr.trim_end(), if code == 2 { REFUSAL } else { "" }, "{harness:?}");
    }
}

#[test]
fn only_a_rule_approves_and_only_where_that_is_understood() {
    let sandbox = guarded();
    assert_eq!(sandbox.shell("approved").verdict(), "allow approved");
    for harness in [Codex, Copilot, CopilotPascal, Gemini, Windsurf] {
        assert_eq!(harness.shell(&sandbox, "approved").stdout, harness.silence());
    }
}

#[test]
fn a_question_is_asked_where_that_is_dependable_and_else_refused() {
    let sandbox = guarded();
    for harness in Harness::ALL {
        let run = harness.shell(&sandbox, "risky");
        if matches!(harness, Claude | Copilot | CopilotPascal | VsCode) {
            assert!(run.stdout.contains(r#""permissionDecision":"ask""#), "{harness:?} {run:?}");
        } else {
            assert!(harness.refusal(&run).unwrap().contains("`tg approve "), "{harness:?} {run:?}");
        }
    }
}

#[test]
fn a_question_about_cost_becomes_a_note_where_it_cannot_be_asked() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(r#"mode = "warn""#).write("big.txt", "a line of text\n".repeat(20_000));
    assert_eq!(sandbox.shell("cat big.txt").decision(), "ask");
    let run = Codex.shell(&sandbox, "cat big.txt");
    assert_eq!(run.decision(), "pass");
    assert!(run.context().contains("big.txt"), "{run:?}");
}

#[test]
fn a_read_that_cannot_have_a_range_is_never_refused_for_lacking_one() {
    let sandbox = Sandbox::new();
    let text = "a line of text\n".repeat(20_000);
    sandbox.write("big.txt", &text).write("big.ipynb", &text);
    let read = |harness: Harness, path| {
        harness.refusal(
            &sandbox.hook(&harness.name(), &harness.payload(&sandbox, Read(path)).unwrap()),
        )
    };
    assert!(read(Claude, "big.txt").is_some());
    assert_eq!(
        [read(Cursor, "big.txt"), read(Windsurf, "big.txt"), read(Claude, "big.ipynb")],
        [None, None, None]
    );
}

#[test]
fn each_harness_spells_a_range_its_own_way() {
    let sandbox = Sandbox::new();
    sandbox.write("big.txt", "a line of text\n".repeat(20_000));
    for (harness, key, narrow, wide) in [
        (Claude, "tool_input", json!({"offset": 100, "limit": "80"}), json!({"offset": 1})),
        (Copilot, "toolArgs", json!({"view_range": [19_000, -1]}), json!({"view_range": [1, -1]})),
        (
            Gemini,
            "tool_input",
            json!({"start_line": 15_000, "end_line": 15_080}),
            json!({"end_line": 15_080}),
        ),
        (
            VsCode,
            "tool_input",
            json!({"startLine": 1, "endLine": 90}),
            json!({"startLine": 1, "endLine": 20_000}),
        ),
        (OpenCode, "args", json!({"limit": 80}), json!({"limit": 0})),
    ] {
        let is_refused = |range: Value| {
            let mut payload = harness.payload(&sandbox, Read("big.txt")).unwrap();
            payload[key].as_object_mut().unwrap().extend(range.as_object().unwrap().clone());
            harness.refusal(&sandbox.hook(&harness.name(), &payload)).is_some()
        };
        assert_eq!((is_refused(narrow), is_refused(wide)), (false, true), "{harness:?}");
    }
}

#[test]
fn a_harness_that_loads_anothers_hook_gets_its_own_answer() {
    let sandbox = guarded();
    for (sender, hook) in [
        (Cursor, "claude"),
        (CopilotPascal, "claude"),
        (VsCode, "claude"),
        (VsCode, "copilot"),
        (Gemini, "claude"),
    ] {
        let run = sandbox.hook(hook, &sender.payload(&sandbox, Read("private/a")).unwrap());
        assert!(sender.refusal(&run).is_some(), "{sender:?} through {hook}: {run:?}");
    }
    let devin = guarded().env("DEVIN_PROJECT_DIR", "/project");
    assert_eq!(devin.tool("exec", json!({"command": "forbidden"})).json()["decision"], "block");
}

#[test]
fn a_call_that_reaches_two_hooks_is_noted_once() {
    let sandbox = guarded();
    let payload = VsCode.payload(&sandbox, Shell("noted")).unwrap();
    let notes = ["claude", "copilot", "claude"]
        .map(|hook| !sandbox.hook(hook, &payload).context().is_empty());
    assert_eq!(notes, [true, false, true]);
}

#[test]
fn copilots_arguments_may_be_json_text_and_its_event_is_in_argv() {
    let sandbox = guarded();
    let mut payload = Copilot.payload(&sandbox, Shell("")).unwrap();
    payload["toolArgs"] = json!(r#"{"command": "forbidden"}"#);
    let answer =
        |event| sandbox.tg_with(&["hook", "copilot", "--event", event], payload.to_string());
    assert_eq!(Copilot.refusal(&without_ids(answer("preToolUse"))).as_deref(), Some(REFUSAL));
    assert_eq!(answer("postToolUse").stdout, "");
}

#[test]
fn cursors_specific_events_are_judged_in_the_project() {
    let sandbox = guarded();
    let project = sandbox.project.to_str().unwrap().to_owned();
    let sandbox = sandbox.env("CURSOR_PROJECT_DIR", &project);
    for mut payload in [
        json!({"hook_event_name": "beforeShellExecution", "command": "cat private/a", "cwd": ""}),
        json!({"hook_event_name": "beforeReadFile", "file_path": "private/a", "content": ""}),
        json!({"hook_event_name": "beforeMCPExecution", "tool_name": "forbidden", "tool_input": "{}", "command": "npx a"}),
    ] {
        (payload["cursor_version"], payload["workspace_roots"]) = (json!("3.30"), json!([]));
        let mut hook = sandbox.command(crate::sandbox::TG);
        let run = sandbox
            .run(hook.args(["hook", "cursor"]).current_dir(&sandbox.home), payload.to_string());
        assert!(Cursor.refusal(&run).is_some(), "{payload}: {run:?}");
    }
}

#[test]
fn a_renamed_tool_is_judged_by_its_family() {
    let sandbox = guarded();
    for (tool, input, verdict) in [
        ("RunTerminalCommand", json!({"cmd": "forbidden"}), "deny no-run"),
        (
            "local_shell",
            json!({"command": ["bash", "-lc", "cd . && forbidden 'a b'"]}),
            "deny no-run",
        ),
        ("Bash", json!({"cmd": "forbidden"}), "deny no-run"),
        ("view_file", json!({"path": "private/a"}), "deny no-file"),
        ("editFile", json!({"filePath": "private/a"}), "deny no-file"),
        ("delete_file", json!({"target_file": "private/a"}), "deny no-file"),
        ("grep_files", json!({"pattern": "a", "path": "private"}), "deny no-file"),
        ("read_url", json!({"url": "https://forbidden.example"}), "deny no-fetch"),
        ("spreadsheet", json!({"path": "private/a"}), "pass"),
        ("SlashCommand", json!({"command": "forbidden"}), "pass"),
    ] {
        assert_eq!(sandbox.tool(tool, input).verdict(), verdict, "{tool}");
    }
}

#[test]
fn every_file_of_a_patch_counts_and_its_text_does_not() {
    let sandbox = guarded();
    for (body, verdict) in [
        ("*** Add File: a\n+a\n*** Delete File: private/a", "deny no-file"),
        ("*** Update File: a\r\n*** Move to: private/a\r\n@@\r\n+a", "deny no-file"),
        ("*** Add File: a\n+a\n  *** Add File: private/a\n+a", "deny no-file"),
        ("*** Update File: a\n@@\n *** Delete File: private/a\n+*** Add File: private/b", "pass"),
    ] {
        let mut payload = Codex.payload(&sandbox, Patch("")).unwrap();
        payload["tool_input"]["command"] = json!(format!("*** Begin Patch\n{body}\n*** End Patch"));
        assert_eq!(sandbox.hook("codex", &payload).verdict(), verdict, "{body}");
    }
}

#[test]
fn a_path_may_be_an_address_or_start_at_home() {
    let sandbox = guarded();
    for path in
        [format!("file://{}/%70rivate/a", sandbox.project.display()), "~/app/private/a".into()]
    {
        assert_eq!(
            sandbox.tool("Read", json!({"file_path": path})).verdict(),
            "deny no-file",
            "{path}"
        );
    }
}

#[test]
fn prompts_and_results_are_judged_by_their_text() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        r#"lists.contract_skip = ["always"]
        rules.word = { on = ["prompt", "result"], when.content = "*zebra*", decision = "note", reason = "A zebra." }"#,
    );
    for (event, key, value) in [
        ("UserPromptSubmit", "prompt", json!("a zebra")),
        ("PostToolUse", "tool_response", json!({"stdout": "", "stderr": "one zebra"})),
        ("PostToolUseFailure", "error", json!("no zebra")),
    ] {
        let mut payload = sandbox.payload("Bash", json!({"command": "true"}));
        (payload["hook_event_name"], payload[key]) = (json!(event), value);
        let context =
            json!({"hookEventName": event, "additionalContext": "token-guard [word]: A zebra."});
        assert_eq!(sandbox.hook("claude", &payload).json(), json!({"hookSpecificOutput": context}));
    }
}

#[test]
fn a_note_goes_to_the_user_where_the_model_cannot_be_told() {
    let run = Gemini.shell(&guarded(), "noted");
    assert_eq!(run.json(), json!({"systemMessage": "token-guard [noted]: It is noted."}));
}

#[test]
fn once_means_once_a_session_and_old_markers_are_pruned() {
    let sandbox = guarded();
    let said = sandbox.path("~/.local/state/token-guard/said-v1");
    let speaks = |session: &str| {
        let mut payload = sandbox.payload("Bash", json!({"command": "noted-once"}));
        payload["session_id"] = json!(session);
        !sandbox.hook("claude", &payload).context().is_empty()
    };
    assert_eq!([speaks("../../a"), speaks("../../a"), speaks("b")], [true, false, true]);
    assert_eq!(fs::read_dir(&said).unwrap().count(), 2);
    for (session, days) in fs::read_dir(&said).unwrap().zip([6, 8]) {
        crate::sandbox::back_date(session.unwrap().path(), days * 24);
    }
    assert!(speaks("c"));
    assert_eq!(fs::read_dir(&said).unwrap().count(), 2);
}

#[test]
fn a_broken_policy_is_told_to_the_user_once_and_the_rest_still_holds() {
    let sandbox = guarded();
    sandbox.policy("mode = ");
    let (first, second) = (sandbox.shell("forbidden"), sandbox.shell("forbidden"));
    assert!(first.json()["systemMessage"].as_str().unwrap().contains("policy.toml"), "{first:?}");
    assert!(first.stderr.contains("policy.toml"));
    assert_eq!((&second.json()["systemMessage"], &*second.stderr), (&Value::Null, ""));
    assert_eq!([first.verdict(), second.verdict()], ["deny no-run"; 2]);
}
