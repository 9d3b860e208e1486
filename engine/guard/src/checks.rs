//! A project's own checks: a finding whose rule names a command stands only if the command fails.
//!
//! The compiler has already left out every command that is not trusted.

use std::collections::BTreeMap;
use std::process::{Command, ExitStatus, Stdio};

use tg_base::text::printable;
use tg_judge::Finding;

use crate::event::Host;

/// What a shell exits with when it cannot execute a program, or cannot find it.
const NOT_STARTED: [i32; 2] = [126, 127];

#[derive(Debug, thiserror::Error)]
pub enum NotStarted {
    #[error("sh: {0}")]
    Shell(#[from] std::io::Error),
    #[error("a program is missing or cannot be executed (exit {0})")]
    Program(i32),
}

/// `findings`, less those whose command does not fail. Each command runs once, in `root`.
pub fn settle(mut findings: Vec<Finding>, root: &str, host: &dyn Host) -> Vec<Finding> {
    let mut has_failed = BTreeMap::from([(String::new(), false)]);
    findings.retain(|finding| {
        let Some(command) = &finding.with.run else { return true };
        *has_failed.entry(command.clone()).or_insert_with(|| {
            host.progress(&format!("running `{}`", printable(command)));
            fails(command, root).unwrap_or_else(|cause| {
                host.progress(&format!(
                    "warning: the check of `{}` did not start: {cause}",
                    finding.rule
                ));
                false
            })
        })
    });
    findings
}

/// Its output goes straight to the user, as that of any hook does.
fn fails(command: &str, root: &str) -> Result<bool, NotStarted> {
    has_failed(shell(command, root).stdout(std::io::stderr()).status()?)
}

pub fn shell(command: &str, root: &str) -> Command {
    let mut shell = tg_base::process::command("sh");
    shell.args(["-c", command]).current_dir(root).stdin(Stdio::null());
    shell
}

pub fn has_failed(status: ExitStatus) -> Result<bool, NotStarted> {
    match status.code().filter(|code| NOT_STARTED.contains(code)) {
        Some(code) => Err(NotStarted::Program(code)),
        None => Ok(!status.success()),
    }
}
