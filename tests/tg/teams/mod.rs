//! Policy for teams: layers, locks, trust, git sources, the cache and the older tools' settings.
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod cache;
mod fleet;
mod git_sources;
mod hostile;
mod import;
mod layers;
mod never_weaker;
mod older_tools;
mod switch;
mod trust;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::sandbox::{Run, Sandbox, TG};

/// A rule named `no-PROGRAM` that denies running `program`, with `more` keys.
fn denies(program: &str, more: &str) -> String {
    format!(
        "[rules.no-{program}]\non = 'run'\nwhen.program = '{program}'\ndecision = 'deny'\n\
         reason = 'Not here.'\ninstead = 'Ask.'\n{more}\n"
    )
}

/// The answer to running `command` in `directory`, with these variables.
fn shell_in(sandbox: &Sandbox, directory: &str, variables: &[(&str, &str)], command: &str) -> Run {
    let mut payload = sandbox.payload("Bash", json!({ "command": command }));
    payload.as_object_mut().unwrap().insert("cwd".into(), json!(sandbox.path(directory)));
    let mut hook = sandbox.command(TG);
    sandbox.run(hook.args(["hook", "claude"]).envs(variables.iter().copied()), payload.to_string())
}

/// What an answer tells the user about the policy itself.
fn told(run: &Run) -> String {
    run.json().get("systemMessage").and_then(|it| it.as_str()).unwrap_or_default().to_owned()
}

/// Runs `tg policy`, which must exit with `code`, and gives all that it printed.
#[track_caller]
fn policy(sandbox: &Sandbox, arguments: &[&str], code: i32) -> String {
    let run = sandbox.tg(&[&["policy"], arguments].concat());
    assert_eq!(run.code, code, "{run:?}");
    run.stdout + &run.stderr
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Every file below `folder`.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}
