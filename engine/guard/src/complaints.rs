//! Running a rule's command during a session, and handing what it complains of to the agent.
//!
//! The compiler has already left out every command that is not trusted.

use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tg_base::text::{clipped, decode_lossy, printable};
use tg_judge::{Evaluation, Finding, Verdict};
use tg_policy::{Audience, Decision, Once, Parameters};

use crate::checks::NotStarted;

const SECONDS: &str = "check_seconds";
const SHOWN: &str = "check_output_chars";
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
enum NoAnswer {
    #[error("did not start: {0}")]
    Start(#[from] NotStarted),
    #[error("did not finish in time, and was stopped")]
    Late,
}

/// Runs the checks of `verdict`, which share one span of time, and adds those that fail to it.
pub fn settle(verdict: &mut Verdict, Evaluation { policy, project, .. }: &Evaluation, cwd: &str) {
    let checks = std::mem::take(&mut verdict.checks);
    let Some(seconds) = checks.first().and_then(|_| policy.trusted_limit(SECONDS)) else { return };
    let deadline =
        Instant::now() + Duration::try_from_secs_f64(seconds.min(3600.0)).unwrap_or_default();
    for check in checks {
        let strictness = |finding: &Finding| (finding.decision, finding.class);
        let is_beaten =
            verdict.finding.as_ref().is_some_and(|it| strictness(it) <= strictness(&check));
        let Some(command) =
            check.with.command().filter(|_| !is_beaten || !check.decision.refuses())
        else {
            continue;
        };
        let shown = printable(&policy.mask(command));
        match complaint(command, project.as_deref().unwrap_or(cwd), deadline) {
            Ok(None) => {}
            Ok(Some(output)) => {
                let most = policy.limit(SHOWN).map_or(0, |most| most as usize);
                let output = clipped(policy.mask(&output).trim(), most);
                let output = Vec::from_iter(output.lines().map(printable)).join("\n");
                let advice = check.instead.clone().unwrap_or_default();
                let finding =
                    Finding { instead: Some(format!("{advice}\n$ {shown}\n{output}\n")), ..check };
                match finding.decision.refuses() {
                    true => verdict.finding = Some(finding),
                    false => verdict.effects.push(finding),
                }
            }
            Err(cause) => verdict.effects.push(Finding {
                decision: Decision::Note,
                reason: format!("The check `{shown}` {cause}. Nothing was checked."),
                instead: None,
                // What is missing stays missing.
                once: matches!(cause, NoAnswer::Start(_)).then_some(Once::Session),
                with: Parameters { to: Some(Audience::Both), ..Parameters::default() },
                ..check
            }),
        }
    }
}

/// What `command` prints, if it fails. That goes to a file, which no process can hold open against us.
fn complaint(command: &str, root: &str, deadline: Instant) -> Result<Option<String>, NoAnswer> {
    let start = || -> Result<_, NotStarted> {
        let (output, mut shell) = (tempfile::tempfile()?, crate::checks::shell(command, root));
        shell
            .env("NO_COLOR", "1")
            .stdout(output.try_clone()?)
            .stderr(Stdio::from(output.try_clone()?));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        Ok((shell.spawn()?, output))
    };
    if Instant::now() >= deadline {
        return Err(NoAnswer::Late);
    }
    let (mut child, mut output) = start()?;
    let Some(status) = tg_base::process::poll(deadline, || child.try_wait().ok().flatten()) else {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        _ = child.kill().and_then(|()| child.wait());
        return Err(NoAnswer::Late);
    };
    if !crate::checks::has_failed(status)? {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    _ = output.rewind().and_then(|()| output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
    Ok(Some(decode_lossy(&bytes)))
}
