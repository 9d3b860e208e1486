//! Each harness as the tests speak it. It is written from recordings and documentation, and not
//! from the tables, so that a slip in a table shows.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// One rule for each kind of action and of decision. All that they refuse is harmless.
pub const POLICY: &str = r#"
[rules.no-run]
on = "run"
when = { program = "forbidden" }
decision = "deny"
reason = "It is \"forbidden\"."
instead = "Do without."

[rules.no-file]
on = ["read", "write", "delete", "list", "search"]
when = { path = "private/**" }
decision = "deny"
reason = "It is private."
instead = "Do without."

[rules.no-fetch]
on = "fetch"
when = { host = "forbidden.example" }
decision = "deny"
reason = "It is forbidden."
instead = "Do without."

[rules.no-mcp]
on = "mcp"
when = { mcp.tool = "forbidden" }
decision = "deny"
reason = "It is forbidden."
instead = "Do without."

[rules.risky]
on = "run"
when = { program = "risky" }
decision = "ask"
reason = "It is risky."
instead = "Do without."

[rules.noted]
on = "run"
when = { program = "noted" }
decision = "note"
reason = "It is noted."

[rules.noted-once]
on = "run"
when = { program = "noted-once" }
decision = "note"
once = "session"
reason = "It is noted once."

[rules.approved]
on = "run"
when = { program = "approved" }
decision = "allow"
reason = "It is approved."
"#;

pub fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.user_policy(POLICY);
    sandbox
}

/// `run` without the log's ids and the command that names one, which depend on the scratch directory.
pub fn without_ids(run: Run) -> Run {
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|text| {
        let mut pieces = text.split(" To stop asking for good: ");
        let head = pieces.next().unwrap().to_owned();
        let text = pieces.fold(head, |text, piece| text + piece.split_once("`.").unwrap().1);
        let mut pieces = text.split(" (id ");
        let head = pieces.next().unwrap();
        pieces.fold(head.to_owned(), |text, piece| text + piece.split_once(')').unwrap().1)
    });
    Run { stdout, stderr, ..run }
}

#[derive(Clone, Copy, Debug)]
pub enum Act<'a> {
    Shell(&'a str),
    Read(&'a str),
    Write(&'a str),
    Edit(&'a str),
    /// A patch whose second file is this one.
    Patch(&'a str),
    List(&'a str),
    Search(&'a str),
    Fetch(&'a str),
    Mcp(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harness {
    Claude,
    Codex,
    Copilot,
    CopilotPascal,
    Cursor,
    Gemini,
    OpenCode,
    VsCode,
    Windsurf,
}

use Act::*;
use Harness::*;

impl Harness {
    pub const ALL: [Self; 9] =
        [Claude, Codex, Copilot, CopilotPascal, Cursor, Gemini, OpenCode, VsCode, Windsurf];

    pub fn name(self) -> String {
        format!("{self:?}").replace("Pascal", "").to_lowercase()
    }

    /// The tool and arguments for `act`, unless the harness has no such tool.
    fn tool(self, act: Act) -> Option<(String, Value)> {
        let patch = |path| {
            format!(
                "*** Begin Patch\n*** Add File: a\n+a\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"
            )
        };
        let (name, input) = match (self, act) {
            (Claude | Codex, Mcp(tool)) => return Some((format!("mcp__demo__{tool}"), json!({}))),
            (Copilot | CopilotPascal, Mcp(tool)) => {
                return Some((format!("demo-{tool}"), json!({})));
            }
            (Cursor, Mcp(tool)) => return Some((format!("MCP:{tool}"), json!({}))),
            (Gemini | VsCode, Mcp(tool)) => return Some((format!("mcp_demo_{tool}"), json!({}))),
            (OpenCode, Mcp(tool)) => return Some((format!("demo_{tool}"), json!({}))),
            (Windsurf, Mcp(tool)) => (
                "pre_mcp_tool_use",
                json!({"mcp_server_name": "demo", "mcp_tool_name": tool, "mcp_tool_arguments": {}}),
            ),
            (Claude | Codex | CopilotPascal, Shell(it)) => ("Bash", json!({"command": it})),
            (Copilot | OpenCode, Shell(it)) => ("bash", json!({"command": it})),
            (Cursor, Shell(it)) => ("Shell", json!({"command": it, "cwd": ""})),
            (Gemini, Shell(it)) => ("run_shell_command", json!({"command": it})),
            (VsCode, Shell(it)) => ("run_in_terminal", json!({"command": it})),
            (Windsurf, Shell(it)) => ("pre_run_command", json!({"command_line": it})),
            (Claude | Cursor, Read(it)) => ("Read", json!({"file_path": it})),
            (Codex, Read(it)) => ("Bash", json!({"command": format!("cat {it}")})),
            (Copilot, Read(it)) => ("view", json!({"path": it})),
            (CopilotPascal, Read(it)) => ("Read", json!({"path": it})),
            (Gemini, Read(it)) => ("read_file", json!({"file_path": it})),
            (OpenCode, Read(it)) => ("read", json!({"filePath": it})),
            (VsCode, Read(it)) => ("read_file", json!({"filePath": it})),
            (Windsurf, Read(it)) => ("pre_read_code", json!({"file_path": it})),
            (Claude | Cursor, Write(it)) => ("Write", json!({"file_path": it, "content": "a"})),
            (Copilot, Write(it)) => ("create", json!({"path": it, "file_text": "a"})),
            (CopilotPascal, Write(it)) => ("Write", json!({"path": it, "file_text": "a"})),
            (Gemini, Write(it)) => ("write_file", json!({"file_path": it, "content": "a"})),
            (OpenCode, Write(it)) => ("write", json!({"path": it, "content": "a"})),
            (VsCode, Write(it)) => ("create_file", json!({"filePath": it, "content": "a"})),
            (Claude, Edit(it)) => {
                ("Edit", json!({"file_path": it, "old_string": "a", "new_string": "b"}))
            }
            (Copilot, Edit(it)) => ("edit", json!({"path": it, "old_str": "a", "new_str": "b"})),
            (CopilotPascal, Edit(it)) => {
                ("Edit", json!({"path": it, "old_str": "a", "new_str": "b"}))
            }
            (Gemini, Edit(it)) => {
                ("replace", json!({"file_path": it, "old_string": "a", "new_string": "b"}))
            }
            (OpenCode, Edit(it)) => {
                ("edit", json!({"filePath": it, "oldString": "a", "newString": "b"}))
            }
            (VsCode, Edit(it)) => (
                "multi_replace_string_in_file",
                json!({"replacements": [{"filePath": "a"}, {"filePath": it}]}),
            ),
            (Windsurf, Edit(it)) => {
                ("pre_write_code", json!({"file_path": it, "edits": [{"new_string": "b"}]}))
            }
            (Codex, Patch(it)) => ("apply_patch", json!({"command": patch(it)})),
            (Copilot, Patch(it)) => ("apply_patch", json!(patch(it))),
            (CopilotPascal, Patch(it)) => ("Edit", json!(patch(it))),
            (OpenCode, Patch(it)) => ("patch", json!({"patchText": patch(it)})),
            (VsCode, Patch(it)) => ("apply_patch", json!({"input": patch(it)})),
            (Claude | CopilotPascal, List(it)) => ("Glob", json!({"pattern": "*.md", "path": it})),
            (Copilot | OpenCode, List(it)) => ("glob", json!({"pattern": "*.md", "path": it})),
            (Cursor, List(it)) => ("Grep", json!({"pattern": "", "glob": "*.md", "file_path": it})),
            (Gemini, List(it)) => ("list_directory", json!({"dir_path": it})),
            (VsCode, List(it)) => ("list_dir", json!({"path": it})),
            (Claude | CopilotPascal, Search(it)) => ("Grep", json!({"pattern": "a", "path": it})),
            (Copilot | OpenCode, Search(it)) => ("grep", json!({"pattern": "a", "path": it})),
            (Cursor, Search(it)) => ("Grep", json!({"pattern": "a", "file_path": it})),
            (Gemini, Search(it)) => ("grep_search", json!({"pattern": "a", "dir_path": it})),
            (Claude | CopilotPascal | Cursor, Fetch(it)) => ("WebFetch", json!({"url": it})),
            (Copilot, Fetch(it)) => ("web_fetch", json!({"url": it})),
            (Gemini, Fetch(it)) => {
                ("web_fetch", json!({"prompt": format!("Sum up ({it}), please.")}))
            }
            (OpenCode, Fetch(it)) => ("webfetch", json!({"url": it})),
            (VsCode, Fetch(it)) => ("fetch_webpage", json!({"urls": ["https://a.example", it]})),
            _ => return None,
        };
        Some((name.to_owned(), input))
    }

    pub fn payload(self, sandbox: &Sandbox, act: Act) -> Option<Value> {
        let ((tool, input), cwd) = (self.tool(act)?, &sandbox.project);
        let time = "2026-11-02T09:00:00Z";
        let extra = match self {
            Claude => json!({}),
            Codex => json!({"turn_id": "1"}),
            CopilotPascal => json!({"timestamp": time, "tool_use_id": null}),
            Cursor => {
                json!({"hook_event_name": "preToolUse", "conversation_id": "session", "cursor_version": "3.30", "workspace_roots": [cwd], "cwd": ""})
            }
            Gemini => json!({"hook_event_name": "BeforeTool", "timestamp": time}),
            VsCode => json!({"timestamp": time}),
            Copilot => {
                return Some(
                    json!({"sessionId": "session", "timestamp": 1, "cwd": cwd, "toolName": tool, "toolArgs": input}),
                );
            }
            OpenCode => {
                return Some(
                    json!({"opencode": 1, "event": "tool.execute.before", "sessionID": "session", "cwd": cwd, "tool": tool, "args": input}),
                );
            }
            Windsurf => {
                return Some(
                    json!({"agent_action_name": tool, "trajectory_id": "session", "tool_info": input}),
                );
            }
        };
        let mut payload = sandbox.payload(&tool, input);
        payload.as_object_mut()?.extend(extra.as_object()?.clone());
        Some(payload)
    }

    /// The answer of this harness's own hook to `command`.
    pub fn shell(self, sandbox: &Sandbox, command: &str) -> Run {
        sandbox.hook(&self.name(), &self.payload(sandbox, Shell(command)).unwrap())
    }

    /// The refusal, if any, of putting `new` in the file at `path`: in the place of `old`, or whole.
    pub fn write(
        self,
        sandbox: &Sandbox,
        path: &str,
        old: Option<&str>,
        new: &str,
    ) -> Option<String> {
        let signed = |sign: &str, text: &str| -> String {
            text.lines().map(|it| format!("{sign}{it}\n")).collect()
        };
        let patch = |verb, body: String| {
            format!("*** Begin Patch\n*** {verb} File: {path}\n{body}*** End Patch")
        };
        let (act, input) = match (self, old) {
            (Codex, None) => (Patch(path), json!({"command": patch("Add", signed("+", new))})),
            (Codex, Some(old)) => {
                let body = format!("@@\n{}{}", signed("-", old), signed("+", new));
                (Patch(path), json!({"command": patch("Update", body)}))
            }
            (Windsurf, _) => {
                let old = old.map_or_else(
                    || std::fs::read_to_string(sandbox.path(path)).unwrap_or_default(),
                    str::to_owned,
                );
                (Edit(path), json!({"edits": [{"old_string": old, "new_string": new}]}))
            }
            (Cursor, Some(old)) => {
                (Write(path), json!({"content": sandbox.read(path).replacen(old, new, 1)}))
            }
            (Copilot | CopilotPascal, None) => (Write(path), json!({"file_text": new})),
            (_, None) => (Write(path), json!({"content": new})),
            (Copilot | CopilotPascal, Some(old)) => {
                (Edit(path), json!({"old_str": old, "new_str": new}))
            }
            (OpenCode, Some(old)) => (Edit(path), json!({"oldString": old, "newString": new})),
            (VsCode, Some(old)) => (
                Edit(path),
                json!({"replacements": [{"filePath": path, "oldString": old, "newString": new}]}),
            ),
            (Claude | Gemini, Some(old)) => {
                (Edit(path), json!({"old_string": old, "new_string": new}))
            }
        };
        let mut payload = self.payload(sandbox, act).unwrap();
        let key = ["tool_input", "toolArgs", "args", "tool_info"]
            .into_iter()
            .find(|it| payload.get(it).is_some());
        payload[key.unwrap()].as_object_mut().unwrap().extend(input.as_object().unwrap().clone());
        self.refusal(&sandbox.hook(&self.name(), &payload))
    }

    /// Those that let a hook replace the result of a command or a read.
    pub const REPLACING: [Self; 5] = [Claude, Codex, Copilot, Gemini, OpenCode];

    /// What the hook puts in the place of `text`, the result of `act`. Each call is a new session.
    pub fn replacement(self, sandbox: &Sandbox, act: Act, text: &str) -> Option<String> {
        let mut payload = self.payload(sandbox, act).unwrap();
        let (session, output) =
            (fastrand::u64(..).to_string(), "/hookSpecificOutput/updatedToolOutput");
        let claude = |response| json!({"session_id": session, "hook_event_name": "PostToolUse", "tool_response": response});
        let (extra, pointer) = match (self, act) {
            (Claude, Read(_)) => (
                claude(json!({"type": "text", "file": {"content": text, "startLine": 1}})),
                format!("{output}/file/content"),
            ),
            (Claude, Search(_)) => {
                (claude(json!({"mode": "content", "content": text})), format!("{output}/content"))
            }
            (Claude, Mcp(_)) => {
                (claude(json!([{"type": "text", "text": text}])), format!("{output}/0/text"))
            }
            (Claude, _) => {
                (claude(json!({"stdout": text, "stderr": ""})), format!("{output}/stdout"))
            }
            (Codex, _) => (claude(json!(text)), "/reason".into()),
            (Gemini, _) => (
                json!({"session_id": session, "hook_event_name": "AfterTool", "tool_response": {"llmContent": text}}),
                "/reason".into(),
            ),
            (Copilot, _) => (
                json!({"sessionId": session, "toolResult": {"resultType": "success", "textResultForLlm": text}}),
                "/modifiedResult/textResultForLlm".into(),
            ),
            _ => (
                json!({"sessionID": session, "event": "tool.execute.after", "output": text}),
                "/output".into(),
            ),
        };
        payload.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        let run = sandbox.hook(&self.name(), &payload);
        assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{self:?} {act:?}");
        Some(run.json().pointer(&pointer)?.as_str()?.to_owned())
    }

    /// The reason, if this harness would take `run` for a refusal.
    pub fn refusal(self, run: &Run) -> Option<String> {
        let answer = run.json();
        let (decision, reason) = match self {
            Windsurf => return (run.code == 2).then(|| run.stderr.trim_end().to_owned()),
            Claude | Codex | VsCode => {
                let inner = &answer["hookSpecificOutput"];
                (&inner["permissionDecision"], &inner["permissionDecisionReason"])
            }
            Copilot | CopilotPascal => {
                (&answer["permissionDecision"], &answer["permissionDecisionReason"])
            }
            Cursor => (&answer["permission"], &answer["user_message"]),
            Gemini | OpenCode => (&answer["decision"], &answer["reason"]),
        };
        let refuses = decision == "deny";
        assert_eq!(run.code, if refuses && self == Cursor { 2 } else { 0 }, "{self:?} {run:?}");
        refuses.then(|| reason.as_str().unwrap().to_owned())
    }

    pub fn silence(self) -> &'static str {
        if matches!(self, Cursor | Gemini) { "{}\n" } else { "" }
    }
}
