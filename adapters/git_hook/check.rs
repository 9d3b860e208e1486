//! A project's own checks: a finding whose rule names a command stands only if the command fails.
//!
//! The compiler has already left out every command that is not trusted.

use std::process::Stdio;

use tg_base::text::printable;
use tg_judge::Finding;

use super::tell;

/// What a shell exits with when it cannot execute a program, or cannot find it.
const NOT_STARTED: [i32; 2] = [126, 127];

pub fn is_check(finding: &Finding) -> bool {
    finding.with.run.is_some()
}

/// `findings`, less those whose command does not fail. Each command runs once, in `root`.
pub fn settle(mut findings: Vec<Finding>, root: &str) -> Vec<Finding> {
    let mut outcomes: Vec<(String, bool)> = Vec::new();
    findings.retain(|finding| {
        let Some(command) = &finding.with.run else { return true };
        if let Some((_, failed)) = outcomes.iter().find(|(known, _)| known == command) {
            return *failed;
        }
        let failed = fails(command, root).unwrap_or_else(|cause| {
            tell(&format!("warning: the check of `{}` did not start: {cause}", finding.rule));
            false
        });
        outcomes.push((command.clone(), failed));
        failed
    });
    findings
}

/// Its output goes straight to the user, as that of any hook does.
fn fails(command: &str, root: &str) -> Result<bool, String> {
    if command.is_empty() {
        return Ok(false);
    }
    tell(&format!("running `{}`", printable(command)));
    let mut shell = tg_base::process::command("sh");
    shell.args(["-c", command]).current_dir(root).stdin(Stdio::null()).stdout(std::io::stderr());
    let status = shell.status().map_err(|error| format!("sh: {error}"))?;
    match status.code().filter(|code| NOT_STARTED.contains(code)) {
        Some(code) => Err(format!("a program is missing or cannot be executed (exit {code})")),
        None => Ok(!status.success()),
    }
}
