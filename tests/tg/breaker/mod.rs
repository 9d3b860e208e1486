//! The circuit breaker, with an agent played through Claude Code's hook payloads.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

#[cfg(unix)]
mod expiry;
mod history;
mod honest;
mod loops;
mod player;
#[cfg(unix)]
mod reported;
mod rollback;
#[cfg(unix)]
mod run;
mod sessions;
mod trips;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

const CART: &str = "src/cart.js";

/// A version of the project's one source file.
fn cart(line: &str) -> String {
    format!("export function total(cart) {{\n  {line}\n}}\n")
}

/// A committed project.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CART, cart("return 0;")).commit();
    sandbox
}

/// The output of a compiler that finds these errors, each named by a word.
fn errors(names: &str) -> String {
    let error = |name| format!("{CART}(2,3): error TS2304: Cannot find name '{name}'.\n");
    names.split(' ').map(error).collect()
}

/// What an agent does, with the hook called before and after.
trait Agent {
    fn result(&self, event: &str, tool: &str, input: &Value, result: Value) -> Run;
    /// Writes a file, unless that is refused. Gives the answers before and after.
    fn edit(&self, file: &str, content: impl AsRef<[u8]>) -> (Run, Option<Run>);
    /// Really runs a harmless command.
    fn execute(&self, command: &str);
    /// Reports that `command` has ended, without running it. Gives what the agent is told.
    fn ran(&self, command: &str, code: i32, output: &str) -> String;
    /// Edits the cart in a new way, and fails with these errors. Gives what the agent is told.
    fn round(&self, names: &str) -> String;
    fn breaker(&self) -> Value;

    fn circuit(&self) -> String {
        self.breaker()["status"].as_str().unwrap().to_owned()
    }

    fn trip(&self) -> String {
        (0..3).map(|_| self.round("a")).collect()
    }
}

impl Agent for Sandbox {
    fn result(&self, event: &str, tool: &str, input: &Value, result: Value) -> Run {
        let mut payload = self.payload(tool, input.clone());
        payload["hook_event_name"] = event.into();
        let key = if result.is_string() { "error" } else { "tool_response" };
        payload[key] = result;
        let run = self.hook("claude", &payload);
        assert_eq!(run.stderr, "");
        run
    }

    fn edit(&self, file: &str, content: impl AsRef<[u8]>) -> (Run, Option<Run>) {
        let input = json!({ "file_path": self.path(file), "content": "text" });
        let before = self.tool("Write", input.clone());
        let after = (before.decision() != "deny")
            .then(|| self.write(file, content).result("PostToolUse", "Write", &input, json!({})));
        (before, after)
    }

    fn execute(&self, command: &str) {
        assert_ne!(self.shell(command).decision(), "deny", "{command}");
        let run = self.run(self.command("bash").args(["-c", command]), "");
        assert_eq!(run.code, 0, "{run:?}");
        self.ran(command, 0, &run.stdout);
    }

    fn ran(&self, command: &str, code: i32, output: &str) -> String {
        let (event, result) = match code {
            0 => ("PostToolUse", json!({ "stdout": output, "stderr": "" })),
            _ => ("PostToolUseFailure", json!(format!("Exit code {code}\n{output}"))),
        };
        self.result(event, "Bash", &json!({ "command": command }), result).context()
    }

    fn round(&self, names: &str) -> String {
        self.edit(CART, cart(&format!("return cart?.sum{};", fastrand::u64(..))));
        self.ran("npm test", 1, &errors(names))
    }

    fn breaker(&self) -> Value {
        self.tg(&["breaker", "status", "--json"]).json()
    }
}

/// The checkpoints and backups of the project at `root`.
fn checkpoints(sandbox: &Sandbox, root: &str) -> Vec<Value> {
    let listed = sandbox.tg(&["breaker", "checkpoint", "--list", "--json", "--root", root]);
    listed.json().as_array().unwrap().clone()
}

/// The project's folder in the state directory.
fn state_folder(sandbox: &Sandbox) -> std::path::PathBuf {
    let mut projects = sandbox.path("~/.local/state/token-guard/breaker-v1").read_dir().unwrap();
    projects.next().unwrap().unwrap().path()
}
