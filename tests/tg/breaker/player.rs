//! One session of an agent, in the payloads of any harness that passes results to a hook.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const HARNESSES: [&str; 6] = ["claude", "codex", "gemini", "copilot", "cursor", "opencode"];

/// What reached the model in one step.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Told {
    pub refusal: String,
    pub notes: String,
}

impl Told {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_trip(&self) -> bool {
        self.notes.contains("is OPEN")
    }
}

pub struct Player<'s> {
    pub sandbox: &'s Sandbox,
    pub harness: &'s str,
    pub session: &'s str,
    pub agent: Option<&'s str>,
}

enum Moment {
    Before,
    After,
    Failed,
    Prompt,
}

impl<'s> Player<'s> {
    pub fn new(sandbox: &'s Sandbox, harness: &'s str, session: &'s str) -> Self {
        Self { sandbox, harness, session, agent: None }
    }

    fn send(&self, moment: Moment, tool: &str, input: &Value, more: Value) -> Told {
        let events = match self.harness {
            "claude" => ["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
            "codex" => ["PreToolUse", "PostToolUse", "PostToolUse", "UserPromptSubmit"],
            "gemini" => ["BeforeTool", "AfterTool", "AfterTool", "BeforeAgent"],
            "copilot" => ["preToolUse", "postToolUse", "postToolUse", "userPromptSubmitted"],
            "cursor" => ["preToolUse", "postToolUse", "postToolUse", "beforeSubmitPrompt"],
            _ => ["tool.execute.before", "tool.execute.after", "tool.execute.after", "prompt"],
        };
        let (event, session) = (events[moment as usize], self.session);
        let mut payload = match self.harness {
            "copilot" => json!({ "sessionId": session, "toolName": tool, "toolArgs": input }),
            "opencode" => {
                json!({ "opencode": 1, "event": event, "sessionID": session, "tool": tool, "args": input })
            }
            _ => {
                json!({ "hook_event_name": event, "session_id": session, "tool_name": tool, "tool_input": input })
            }
        };
        match self.harness {
            "codex" => payload["turn_id"] = "1".into(),
            "cursor" => {
                (payload["cursor_version"], payload["conversation_id"]) =
                    ("2".into(), session.into())
            }
            _ => {}
        }
        (payload["cwd"], payload["agent_id"]) = (json!(self.sandbox.project), json!(self.agent));
        payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let run =
            self.sandbox.tg_with(&["hook", self.harness, "--event", event], payload.to_string());
        assert!(
            !run.stderr.contains("circuit breaker:") && !run.stderr.contains("unknown"),
            "{run:?}"
        );
        let answer = run.json();
        let answer = answer.get("hookSpecificOutput").unwrap_or(&answer);
        let text = |keys: [&str; 3]| keys.iter().filter_map(|it| answer[it].as_str()).collect();
        Told {
            refusal: text(["permissionDecisionReason", "reason", "agent_message"]),
            notes: text(["additionalContext", "additional_context", "note"]),
        }
    }

    /// Sends a call and, unless it is refused, the result that `act` gives.
    fn call(&self, tool: &str, input: &Value, act: impl FnOnce() -> (i32, String)) -> Told {
        let before = self.send(Moment::Before, tool, input, json!({}));
        if !before.refusal.is_empty() {
            return before;
        }
        let ((code, output), id) = (act(), fastrand::u16(100..));
        let result = match self.harness {
            "claude" if code == 0 => json!({ "tool_response": { "stdout": output } }),
            "claude" => json!({ "error": format!("Exit code {code}\n{output}") }),
            "codex" => json!({ "tool_response": output }),
            "gemini" => {
                let exit = if code == 0 { String::new() } else { format!("\nExit Code: {code}") };
                let text = format!("Output: {}{exit}\nProcess Group PGID: {id}", output.trim_end());
                json!({ "tool_response": { "llmContent": format!("<untrusted_context>\n{text}\n</untrusted_context>") } })
            }
            "copilot" => {
                let text = format!("{output}\n<shellId: {id} completed with exit code {code}>");
                json!({ "toolResult": { "textResultForLlm": text } })
            }
            "cursor" => {
                json!({ "tool_output": format!(r#"{{"output":{},"exitCode":{code}}}"#, json!(output)) })
            }
            _ => json!({ "output": output, "exit": code }),
        };
        let after =
            self.send(if code == 0 { Moment::After } else { Moment::Failed }, tool, input, result);
        Told { notes: before.notes + &after.notes, ..after }
    }

    pub fn prompt(&self) {
        self.prompt_with("Now update the README.");
    }

    pub fn prompt_with(&self, text: &str) {
        self.send(Moment::Prompt, "", &Value::Null, json!({ "prompt": text }));
    }

    pub fn edit(&self, file: &str, content: &str) -> Told {
        let path = self.sandbox.path(file);
        let patch =
            format!("*** Begin Patch\n*** Update File: {file}\n@@\n+{content:?}\n*** End Patch");
        let (tool, input) = match self.harness {
            "codex" => ("apply_patch", json!({ "command": patch })),
            "gemini" => ("write_file", json!({ "file_path": path, "content": content })),
            "copilot" => ("create", json!({ "path": path, "file_text": content })),
            "opencode" => ("write", json!({ "filePath": path, "content": content })),
            _ => ("Write", json!({ "file_path": path, "content": content })),
        };
        self.call(tool, &input, || {
            self.sandbox.write(file, content);
            (0, String::new())
        })
    }

    /// Sends `command`, whose exit code and output `act` gives.
    pub fn shell(&self, command: &str, act: impl FnOnce() -> (i32, String)) -> Told {
        let tool = match self.harness {
            "claude" | "codex" => "Bash",
            "gemini" => "run_shell_command",
            "cursor" => "Shell",
            _ => "bash",
        };
        self.call(tool, &json!({ "command": command }), act)
    }

    /// Sends `command` and this result. Nothing is run.
    pub fn run(&self, command: &str, code: i32, output: &str) -> Told {
        self.shell(command, || (code, output.to_owned()))
    }

    /// A new guess at the cart, and `npm test` failing with the errors `names`.
    pub fn round(&self, names: &str) -> Told {
        let edit = self.edit(super::CART, &super::cart(&format!("return {};", fastrand::u64(..))));
        let run = self.run("npm test", 1, &super::errors(names));
        Told { refusal: edit.refusal + &run.refusal, notes: edit.notes + &run.notes }
    }

    pub fn trip(&self) {
        assert_eq!(
            [(); 3].map(|()| self.round("a").is_trip()),
            [false, false, true],
            "{}",
            self.harness
        );
    }

    pub fn is_bound(&self) -> bool {
        self.edit("README.md", &format!("{}\n", fastrand::u64(..)))
            .refusal
            .contains("[breaker-open]")
    }
}
