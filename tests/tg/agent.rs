//! An agent in a Claude Code session, whose calls are judged and never run.
#![allow(clippy::indexing_slicing, reason = "a fixture that fails should fail its test")]

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// A tool and its input.
pub type Call = (String, Value);

#[derive(Clone, Copy)]
pub struct Agent<'s> {
    pub sandbox: &'s Sandbox,
    pub session: &'s str,
    pub id: Option<&'s str>,
}

pub fn tool(name: &str, input: Value) -> Call {
    (name.to_owned(), input)
}

pub fn shell(command: &str) -> Call {
    tool("Bash", json!({ "command": command }))
}

pub fn read(path: &str) -> Call {
    tool("Read", json!({ "file_path": path }))
}

pub fn edit(path: &str) -> Call {
    tool("Edit", json!({ "file_path": path, "old_string": "a", "new_string": "b" }))
}

impl<'s> Agent<'s> {
    pub fn of(sandbox: &'s Sandbox) -> Self {
        Self { sandbox, session: "session", id: None }
    }

    pub fn sub_agent(self) -> Self {
        Self { id: Some("helper"), ..self }
    }

    pub fn payload(self, event: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = self.session.into();
        fields["agent_id"] = json!(self.id);
        if fields.get("cwd").is_none() {
            fields["cwd"] = json!(self.sandbox.project);
        }
        fields
    }

    pub fn send(self, event: &str, fields: Value) -> Run {
        self.sandbox.hook("claude", &self.payload(event, fields))
    }

    /// The answer to a call, which does not end.
    pub fn tries(self, (tool, input): &Call) -> Run {
        self.send("PreToolUse", json!({ "tool_name": tool, "tool_input": input }))
    }

    /// The answer to the call's success.
    pub fn ends(self, (tool, input): &Call) -> Run {
        let response = json!({ "stdout": "done" });
        self.send(
            "PostToolUse",
            json!({ "tool_name": tool, "tool_input": input, "tool_response": response }),
        )
    }

    /// The answer to the result of a call that is let through and succeeds.
    #[track_caller]
    pub fn does(self, call: &Call) -> Run {
        assert_eq!(self.tries(call).verdict(), "pass", "{call:?}");
        self.ends(call)
    }

    /// The same for one that fails.
    #[track_caller]
    pub fn fails(self, call @ (tool, input): &Call) -> Run {
        assert_eq!(self.tries(call).verdict(), "pass", "{call:?}");
        let fields = json!({ "tool_name": tool, "tool_input": input, "error": "Exit code 1" });
        self.send("PostToolUseFailure", fields)
    }

    pub fn is_prompted(self, prompt: &str) -> Run {
        self.send("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    pub fn is_compacted(self) -> Run {
        self.send("SessionStart", json!({ "source": "compact" }))
    }

    pub fn finishes(self) -> Value {
        self.send("Stop", json!({})).json()
    }
}
