//! `tg undo`, with real commands on files that each test makes in its own temporary folder.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

mod bounds;
mod calls;
mod git;
mod random;
mod rules;
mod stored;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// A project with a committed, a modified, a staged, an untracked and an ignored file.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", ".env\ndist/\n").write("src/clean.js", "clean\n");
    sandbox.write("src/edited.js", "old\n").commit().write("src/edited.js", "new\n");
    sandbox.write("staged.js", "staged\n").git(&["add", "staged.js"]);
    sandbox.write("staged.js", "staged, and more\n").write("notes.md", "my notes\n");
    sandbox.write(".env", "KEY=hunter2hunter2\n");
    sandbox
}

type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// Every file and link of the working tree, with its mode and its bytes or target.
fn tree(sandbox: &Sandbox) -> Tree {
    let (mut entries, mut folders) = (BTreeMap::new(), vec![sandbox.project.clone()]);
    while let Some(folder) = folders.pop() {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| !path.ends_with(".git")) {
            let metadata = path.symlink_metadata().unwrap();
            if metadata.is_dir() {
                folders.push(path);
                continue;
            }
            let target = path.read_link().map(|it| it.into_os_string().into_encoded_bytes());
            let bytes = target.or_else(|_| fs::read(&path)).unwrap();
            let name = path.strip_prefix(&sandbox.project).unwrap().to_owned();
            entries.insert(name, (metadata.mode(), bytes));
        }
    }
    entries
}

/// The working tree, the index, the branches and the stash.
fn everything(sandbox: &Sandbox) -> (Tree, String) {
    let questions: [&[&str]; 4] = [
        &["ls-files", "--stage"],
        &["for-each-ref", "refs/heads"],
        &["branch", "--show-current"],
        &["stash", "list", "--format=%H %gs"],
    ];
    (tree(sandbox), questions.map(|it| sandbox.git(it)).concat())
}

/// One call of a session, in Claude Code's payloads.
struct Call<'s> {
    sandbox: &'s Sandbox,
    payload: Value,
}

impl<'s> Call<'s> {
    fn begin(sandbox: &'s Sandbox, session: &str, tool: &str, input: Value) -> (Self, Run) {
        let mut payload = sandbox.payload(tool, input);
        payload["session_id"] = session.into();
        let answer = sandbox.hook("claude", &payload);
        assert_ne!(answer.decision(), "deny", "{answer:?}");
        (Self { sandbox, payload }, answer)
    }

    fn shell(sandbox: &'s Sandbox, session: &str, command: &str) -> Self {
        Self::begin(sandbox, session, "Bash", json!({ "command": command })).0
    }

    fn end(mut self) -> Run {
        self.payload["hook_event_name"] = "PostToolUse".into();
        self.payload["tool_response"] = json!({ "stdout": "", "stderr": "" });
        self.sandbox.hook("claude", &self.payload)
    }
}

fn bash(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run(sandbox.command("bash").args(["-c", command]), "")
}

/// The agent runs `command`. Gives the answer to its result.
fn run(sandbox: &Sandbox, command: &str) -> Run {
    let call = Call::shell(sandbox, "session", command);
    bash(sandbox, command);
    call.end()
}

/// The same for a `command` that a Makefile hides.
fn make(sandbox: &Sandbox, command: &str) -> Run {
    let call = Call::shell(sandbox, "session", "make task");
    bash(sandbox, command);
    call.end()
}

/// The agent writes a file with its own tool.
fn write(sandbox: &Sandbox, session: &str, file: &str, content: &str) {
    let input = json!({ "file_path": sandbox.path(file), "content": content });
    let (call, _) = Call::begin(sandbox, session, "Write", input);
    sandbox.write(file, content);
    call.end();
}

/// The report of `tg undo`, whose exit code must say whether it skipped anything.
fn undo(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run = sandbox.tg(&[&["undo", "--json"], arguments].concat());
    assert_eq!(run.code, i32::from(run.json()["skipped"] != json!([])), "{run:?}");
    run.json()
}

fn skipped(report: &Value) -> Vec<&str> {
    report["skipped"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

/// Each step's id and the paths that it changed, newest first.
fn steps(sandbox: &Sandbox) -> Vec<(String, Vec<String>)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let step = |it: &Value| {
        let changes = it["changes"].as_array().unwrap();
        (text(&it["id"]), changes.iter().map(|it| text(&it["path"])).collect())
    };
    sandbox.tg(&["undo", "--list", "--json"]).json().as_array().unwrap().iter().map(step).collect()
}

/// The store of the only project.
fn store(sandbox: &Sandbox) -> PathBuf {
    let mut stores = sandbox.path("~/.local/state/token-guard/undo-v1").read_dir().unwrap();
    stores.next().unwrap().unwrap().path()
}
