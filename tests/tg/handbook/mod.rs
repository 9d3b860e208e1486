//! The handbook in examples/ does what each of its rules says, step by step, through the real hook.

mod one_call;
mod sessions;
mod surroundings;

use serde_json::json;

use crate::sandbox::{Run, Sandbox};

const POLICY: &str = include_str!("../../../examples/handbook/.token-guard/policy.toml");

/// A project with the handbook committed, and not yet trusted.
fn handbook() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(POLICY).commit();
    sandbox
}

fn edit(sandbox: &Sandbox, path: &str, old: &str, new: &str) -> Run {
    let path = sandbox.path(path);
    sandbox.tool("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

fn write(sandbox: &Sandbox, path: &str, content: &str) -> Run {
    sandbox.tool("Write", json!({ "file_path": sandbox.path(path), "content": content }))
}

/// Each of `commands` gets this `verdict`, such as `deny no-tags`.
#[track_caller]
fn assert_each(sandbox: &Sandbox, verdict: &str, commands: &[&str]) {
    let verdicts = commands.iter().map(|command| (command, sandbox.shell(command).verdict()));
    assert_eq!(Vec::from_iter(verdicts.filter(|(_, found)| found != verdict)), []);
}

/// `rule` says nothing of any of `commands`, whatever a built-in rule may ask.
#[track_caller]
fn assert_silent(sandbox: &Sandbox, rule: &str, commands: &[&str]) {
    let speaks = |command: &&&str| {
        let verdict = sandbox.shell(command).verdict();
        verdict.ends_with(rule) || verdict.starts_with("deny")
    };
    assert_eq!(Vec::from_iter(commands.iter().filter(speaks)), [&""; 0]);
}
