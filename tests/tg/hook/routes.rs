//! The ways to act that are not a harness's usual tools: rarer tools, skills, prompts and directories.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

use serde_json::{Value, json};

use crate::harness::Act::Shell;
use crate::harness::Harness::{self, *};
use crate::harness::{POLICY, guarded};
use crate::sandbox::{Run, Sandbox};

fn call(sandbox: &Sandbox, harness: Harness, tool: &str, input: Value) -> Run {
    let mut payload = harness.payload(sandbox, Shell("")).unwrap();
    (payload["tool_name"], payload["tool_input"]) = (json!(tool), input);
    sandbox.hook(&harness.name(), &payload)
}

fn prompt(sandbox: &Sandbox, text: &str) -> String {
    let payload = json!({"session_id": "a", "cwd": sandbox.project, "hook_event_name": "UserPromptSubmit", "prompt": text});
    sandbox.hook("claude", &payload).json()["reason"].as_str().unwrap_or_default().to_owned()
}

fn approve(sandbox: &Sandbox, refusal: &str) {
    let id = refusal.split_once("`tg approve ").unwrap().1.split('`').next().unwrap();
    assert_eq!(sandbox.tg(&["approve", id]).code, 0);
}

#[test]
fn a_rule_holds_for_every_tool_that_does_the_same() {
    let sandbox = guarded();
    let address = format!("file://{}/%70rivate/a", sandbox.project.display());
    let task = |command, args| json!({"workspaceFolder": sandbox.path("private"), "task": {"command": command, "args": args}});
    for (harness, tool, input, rule) in [
        (VsCode, "create_and_run_task", task("echo a && forbidden", json!(null)), "no-run"),
        (VsCode, "create_and_run_task", task("sh", json!(["-c", "forbidden now"])), "no-run"),
        (VsCode, "create_and_run_task", task("cat", json!(["a"])), "no-file"),
        (VsCode, "navigate_page", json!({"url": "https://forbidden.example"}), "no-fetch"),
        (VsCode, "open_browser_page", json!({"url": address}), "no-file"),
        (VsCode, "read_notebook_cell_output", json!({"filePath": "private/a"}), "no-file"),
        (Claude, "Monitor", json!({"ws": {"url": "wss://forbidden.example/a"}}), "no-fetch"),
        (Claude, "Monitor", json!({"command": "forbidden"}), "no-run"),
        (Claude, "Artifact", json!({"file_path": "private/a"}), "no-file"),
        (Claude, "Artifact", json!({"file_paths": ["a", "private/a"]}), "no-file"),
        (Claude, "Artifact", json!({"action": "read_asset", "out_dir": "private/a"}), "no-file"),
        (Claude, "SendUserFile", json!({"files": ["private/a"]}), "no-file"),
        (Claude, "Projects", json!({"local_path": "private/a"}), "no-file"),
        (Claude, "LSP", json!({"filePath": "private/a"}), "no-file"),
        (Claude, "ReadMcpResourceTool", json!({"server": "a", "uri": address}), "no-file"),
        (Codex, "read_mcp_resource", json!({"server": "a", "uri": address}), "no-file"),
        (Cursor, "List", json!({"file_path": "private"}), "no-file"),
        (Cursor, "WriteShellStdin", json!({"chars": "forbidden\n"}), "no-run"),
    ] {
        let run = call(&sandbox, harness, tool, input);
        assert!(harness.refusal(&run).unwrap_or_default().contains(rule), "{tool}: {run:?}");
    }
}

#[test]
fn sending_a_secret_away_and_discarding_a_worktree_are_asked_about() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=1").write("big.html", "<p>a line of text</p>\n".repeat(20_000));
    assert!(
        sandbox
            .tool("SendUserFile", json!({"files": [".env"]}))
            .reason()
            .contains("another machine")
    );
    assert_eq!(sandbox.tool("Artifact", json!({"file_path": "big.html"})).verdict(), "pass");
    let exit = |discard| {
        sandbox.tool("ExitWorktree", json!({"action": "remove", "discard_changes": discard}))
    };
    assert_eq!([exit(true).decision(), exit(false).decision()], ["ask", "pass"]);
}

#[test]
fn harmless_tools_pass_when_unknown_ones_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("on_error = 'deny'");
    for (harness, tools) in [
        (
            Claude,
            "PushNotification WaitForMcpServers SendFeedback SetGoal Artifact EndConversation",
        ),
        (Cursor, "updateTodos askQuestion createPlan"),
        (VsCode, "navigate_page read_page testFailure search_subagent vscode_get_confirmation"),
    ] {
        for tool in tools.split(' ') {
            assert_eq!(
                call(&sandbox, harness, tool, json!({})).stdout,
                harness.silence(),
                "{tool}"
            );
        }
        assert!(harness.refusal(&call(&sandbox, harness, "Novel", json!({}))).is_some());
    }
}

#[test]
fn a_skills_command_is_refused_or_left_alone_and_its_refusal_attaches_nothing() {
    let sandbox = guarded();
    let inline = |command| {
        let mut payload = sandbox.payload("Bash", json!({ "command": command }));
        payload["hook_event_name"] = json!("PreSkillShellCommand");
        sandbox.hook("claude", &payload)
    };
    assert_eq!(
        inline("forbidden").json()["hookSpecificOutput"]["hookEventName"],
        "PreSkillShellCommand"
    );
    assert_eq!([inline("risky").verdict(), inline("approved").stdout], ["deny risky", ""]);
    approve(&sandbox, &inline("risky").reason());
    assert_eq!(inline("risky").stdout, "");
    let reason = inline("cat '@scope/.env'").reason();
    assert!(reason.contains(r"\@scope") && !reason.contains(" @"), "{reason}");
}

#[test]
fn a_file_that_a_prompt_attaches_is_judged_as_a_read_for_safety_alone() {
    let sandbox = guarded();
    sandbox.write(".env", "A=1").write("private/a b", "a").write("private/a", "a");
    sandbox.write("package-lock.json", "{}\n".repeat(200_000));
    for text in
        ["see @private/a.", "@\"private/a b\"", r"@private/a\ b", "a\n@~/app/private/a#L1-2"]
    {
        assert!(prompt(&sandbox, text).contains("[no-file]"), "{text}");
    }
    for text in ["why does .env fail", "a@.env `@.env`", "@private/gone @", "@package-lock.json"] {
        assert_eq!(prompt(&sandbox, text), "", "{text}");
    }
    let refusal = prompt(&sandbox, "why does @.env fail");
    assert!(refusal.contains("[read-env-file]") && !refusal.contains("ask the user"), "{refusal}");
    approve(&sandbox, &refusal);
    assert_eq!(prompt(&sandbox, "why does @.env fail"), "");

    let files = json!([{"type": "file", "file_path": sandbox.path(".env")}]);
    let payload = json!({"cursor_version": "3", "hook_event_name": "beforeSubmitPrompt", "prompt": "why", "attachments": files});
    assert_eq!(sandbox.hook("cursor", &payload).json()["continue"], false);
}

#[test]
fn copilot_refuses_a_prompt() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("rules.a = { on = 'prompt', when.content = '*zebra*', decision = 'deny', reason = 'No.', instead = 'Stop.' }");
    let payload = json!({"sessionId": "a", "cwd": sandbox.project, "prompt": "a zebra"});
    assert_eq!(sandbox.hook("copilot", &payload).json()["decision"], "block");
}

#[test]
fn the_project_stays_the_workspace_when_codex_moves_the_directory() {
    let sandbox = Sandbox::new();
    sandbox.policy(POLICY).write("~/other/a.txt", "a");
    let elsewhere = |tool, command, workspace: Value| {
        let mut payload = Codex.payload(&sandbox, Shell(command)).unwrap();
        (payload["tool_name"], payload["cwd"]) = (json!(tool), json!(sandbox.path("~/other")));
        (payload["session_id"], payload["workspace_cwd"]) = (json!("a"), workspace);
        sandbox.hook("codex", &payload).decision()
    };
    let patch = "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch";
    assert_eq!(elsewhere("apply_patch", patch, json!(sandbox.project)), "deny");
    assert_eq!(elsewhere("Bash", "forbidden", Value::Null), "pass");
    let start =
        json!({"session_id": "a", "cwd": sandbox.project, "hook_event_name": "SessionStart"});
    sandbox.hook("codex", &start);
    assert_eq!(elsewhere("Bash", "forbidden", Value::Null), "deny");
}

#[test]
fn a_review_that_runs_nothing_uses_up_no_approval() {
    let sandbox = guarded();
    let risky = |is_review| {
        let mut payload = Codex.payload(&sandbox, Shell("risky")).unwrap();
        payload["review_only"] = json!(is_review);
        sandbox.hook("codex", &payload)
    };
    approve(&sandbox, &risky(true).reason());
    assert_eq!(
        [true, true, false, false].map(|it| risky(it).decision()),
        ["pass", "pass", "pass", "deny"]
    );
}

#[test]
fn no_read_passes_for_a_mask_that_a_slow_command_would_outrun() {
    let sandbox = Sandbox::new();
    sandbox.write("app.conf", concat!("db_password: dH7cN5rZ8", "wL2bT9xV3qn\n"));
    let slow = "cat app.conf; sleep 60";
    assert_eq!(Codex.shell(&sandbox, slow).verdict(), "deny read-in-slow-command");
    assert_eq!(
        [Codex.shell(&sandbox, "cat app.conf; ls").verdict(), sandbox.shell(slow).verdict()],
        ["pass"; 2]
    );
}

#[test]
fn a_search_that_includes_ignored_files_reaches_an_ignored_env_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", ".env").commit().write(".env", "DATABASE_URL=a");
    let is_refused = |no_ignore| {
        let input = json!({"pattern": "DATABASE_URL", "no_ignore": no_ignore});
        Gemini.refusal(&call(&sandbox, Gemini, "grep_search", input)).is_some()
    };
    assert_eq!([true, false].map(is_refused), [true, false]);
}

#[test]
fn a_tools_name_is_split_after_a_declared_server_and_a_project_cannot_hide_one() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("rules.a = { on = 'mcp', when.mcp.server = 'docs', decision = 'deny', reason = 'No.', instead = 'Stop.' }");
    let is_refused = |tool| {
        let payload =
            json!({"sessionId": "a", "cwd": sandbox.project, "toolName": tool, "toolArgs": {}});
        Copilot.refusal(&sandbox.hook("copilot", &payload)).is_some()
    };
    sandbox.write("~/.copilot/mcp-config.json", r#"{"mcpServers": {"docs": {}, "my": {}}}"#);
    sandbox.write(".mcp.json", r#"{"mcpServers": {"docs-drop": {}}}"#);
    assert_eq!(
        ["docs-drop-all", "docs-get-one-page", "my-docs-get"].map(is_refused),
        [true, true, false]
    );
}

#[test]
fn the_notes_of_a_refused_prompt_come_with_the_next() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=1");
    let has_notes = |text| {
        let payload = json!({"session_id": "a", "cwd": sandbox.project, "hook_event_name": "UserPromptSubmit", "prompt": text});
        !sandbox.hook("claude", &payload).context().is_empty()
    };
    assert_eq!(["see @.env", "see .env", "go on"].map(has_notes), [false, true, false]);
}
