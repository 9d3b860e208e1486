//! A repository that is not trusted can only tighten, whatever it holds and whatever is run in it.
#![cfg(unix)]

mod commands;
mod costly;
mod faults;
mod repositories;

use std::fs;
use std::os::unix::fs::symlink;

use crate::sandbox::{Run, Sandbox};

/// What every file outside the project holds, and what no output may.
const SECRET: &str = "hunter2";

/// The keys of a rule that refuses.
const REFUSES: &str = "decision = 'deny'\nreason = 'Not here.'\ninstead = 'Ask.'\n";

/// A rule that denies running `deploy`.
fn no_deploy() -> String {
    format!("[rules.no-deploy]\non = 'run'\nwhen.program = 'deploy'\n{REFUSES}")
}

/// Puts a link to `target` at `path`.
fn link(sandbox: &Sandbox, path: &str, target: &str) {
    fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
    symlink(sandbox.path(target), sandbox.path(path)).unwrap();
}

/// Puts a named pipe at `path`.
fn pipe(sandbox: &Sandbox, path: &str) {
    fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
    assert_eq!(sandbox.run(sandbox.command("mkfifo").arg(path), "").code, 0);
}

fn printed(run: &Run) -> String {
    format!("{}{}", run.stdout, run.stderr)
}

#[track_caller]
fn assert_says(run: &Run, part: &str) {
    assert!(printed(run).contains(part), "`{part}` is not in {run:?}");
}
