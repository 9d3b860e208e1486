//! Runs each installed hook as its harness would, and checks the answers.
//!
//! The commands in the payloads are only judged. An extra policy refuses one of them, so the
//! result does not depend on which rules the user has on.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use tg_base::process::poll;
use tg_base::{Machine, file, paths};
use tg_judge::Verdict;

use super::Setup;
use super::command::NAME;
use super::site::{Installed, Reach, Site};
use crate::protocol::{Envelope, Exchange};

const POLICY: &str = include_str!("files/probe.toml");
const POLICY_FILE: &str = "policy.toml";
const POLICY_VARIABLE: &str = "TG_POLICY";
const PATIENCE: Duration = Duration::from_secs(10);

/// One payload sent to one installed hook.
#[derive(Serialize)]
pub struct Check {
    pub harness: String,
    pub file: String,
    /// What the hook is expected to do.
    pub expectation: &'static str,
    /// What went wrong instead.
    pub failure: Option<String>,
}

/// Tries every installed hook with an ordinary call and a refused one. The hooks are run in a scratch
/// folder, so `stops_everything` is what the policy of the working directory says to ordinary calls.
pub fn run(setup: &Setup, stops_everything: Option<&str>) -> anyhow::Result<Vec<Check>> {
    let scratch = tempfile::tempdir().context("no scratch directory can be made")?;
    file::overwrite(scratch.path().join(POLICY_FILE), POLICY.as_bytes())?;
    let mut checks = Vec::new();
    for harness in setup.sites(Reach::User).chain(setup.sites(Reach::Repo)) {
        let site = setup.host(harness);
        let is_relevant = harness.is_present() || site.name == harness.name;
        let first_event = site.install.hooks.as_ref().and_then(|hooks| hooks.events.first());
        let mut hooks = site.installed().unwrap_or_default();
        hooks.retain(|hook| hook.entry.as_ref().map(|(event, _)| event) == first_event);
        for hook in hooks.iter().filter(|_| is_relevant && harness.install.probe.is_some()) {
            for (expectation, refuses) in
                [("lets an ordinary call through", false), ("refuses a forbidden call", true)]
            {
                let result = check(harness, hook, refuses, scratch.path()).and_then(|()| {
                    let refusal = stops_everything.filter(|_| !refuses);
                    refusal.map_or(Ok(()), |refusal| bail!("every call is stopped: {refusal}"))
                });
                checks.push(Check {
                    harness: harness.name.to_owned(),
                    file: hook.file.clone(),
                    expectation,
                    failure: result.err().map(|cause| format!("{cause:#}")),
                });
            }
        }
    }
    Ok(checks)
}

/// The test rule's example on one `side`.
fn example(side: &str) -> Option<String> {
    let policy: serde_json::Value = toml::from_str(POLICY).ok()?;
    let rule = policy.get("rules")?.as_object()?.values().next()?;
    Some(rule.get("examples")?.get(side)?.get(0)?.as_str()?.to_owned())
}

/// What this `tg` answers to `payload` under the test policy alone.
fn expected(harness: Site, payload: &serde_json::Value, cwd: &str) -> anyhow::Result<Envelope> {
    let mut exchange = Exchange::of(payload, Some(harness.name), harness.setup.machine)?;
    let incoming = exchange.read(|| Ok(cwd.to_owned()));
    let event = exchange.event(incoming);
    let bare = Machine::new([(POLICY_VARIABLE.to_owned(), format!("{cwd}/{POLICY_FILE}"))]);
    let finding = crate::builtin::guard(bare).preview(&event).trace.verdict.finding;
    Ok(exchange.answer(&event.outcome(Verdict { finding, ..Verdict::default() })))
}

fn check(harness: Site, hook: &Installed, refuses: bool, scratch: &Path) -> anyhow::Result<()> {
    let (machine, program) = (harness.setup.machine, &hook.command.program);
    // A clone could otherwise have this command run a program of its own.
    let is_safe = harness.reach == Reach::User || program == NAME;
    ensure!(is_safe, "it runs `{program}`, not `{NAME}` from PATH");
    let executable = hook.command.executable(machine);
    let executable =
        executable.with_context(|| format!("it runs `{program}`, which is missing"))?;
    let cwd = paths::portable(&scratch.to_string_lossy());
    let probe = harness.install.probe.as_ref().context("the table has no probe")?;
    let command =
        example(if refuses { "match" } else { "pass" }).context("the test rule has no example")?;
    let payload = probe.fill(&[("command", &command), ("cwd", &cwd)]);
    let expected = expected(harness, &payload, &cwd)?;
    let names_it = [&expected.stdout, &expected.stderr].iter().any(|text| text.contains(&command));
    ensure!(names_it == refuses, "the test rule does not decide the table's probe");
    let got = answer(start(hook, &executable), &payload.to_string(), scratch)?;
    // A broken policy adds a warning to a right answer, and is reported by itself.
    let parse = |text: &str| serde_json::from_str(text).unwrap_or(serde_json::Value::Null);
    let says_all = contains(&parse(&got.stdout), &parse(&expected.stdout))
        && got.stderr.contains(expected.stderr.trim_end());
    let says_more = !refuses && got.stderr.is_empty() && got.stdout != expected.stdout;
    if got.exit_code != expected.exit_code || !says_all || says_more {
        let (stdout, stderr) = (got.stdout.trim(), got.stderr.trim());
        bail!("it exited {}, with `{stdout}` on stdout and `{stderr}` on stderr", got.exit_code);
    }
    Ok(())
}

/// Whether `whole` says all that `part` does. A message may go on, as with the id in the log.
fn contains(whole: &serde_json::Value, part: &serde_json::Value) -> bool {
    match part.as_object() {
        Some(object) => {
            whole.is_object()
                && object.iter().all(|(key, it)| whole.get(key).is_some_and(|at| contains(at, it)))
        }
        None => match whole.as_str().zip(part.as_str()) {
            Some((whole, part)) => whole.starts_with(part),
            None => part.is_null() || whole == part,
        },
    }
}

/// What starts `hook`. On Windows the harness chooses among several shells, so none is used, and
/// [`health`](super::health) reports a line that needs one which is missing.
fn start(hook: &Installed, executable: &Path) -> Command {
    let (program, arguments) = match hook.command.words().split_first() {
        Some((_, arguments)) if cfg!(windows) => (executable, arguments.to_vec()),
        _ if hook.text == hook.command.powershell() => {
            ("pwsh".as_ref(), vec!["-NoProfile", "-Command", &hook.text])
        }
        _ => ("sh".as_ref(), vec!["-c", &hook.text]),
    };
    let mut command = tg_base::process::command(program);
    command.args(arguments);
    command
}

/// Files stand in for pipes, so that a hook which hangs cannot hang this too.
fn answer(mut command: Command, payload: &str, scratch: &Path) -> anyhow::Result<Envelope> {
    let [stdin, stdout, stderr] = ["stdin", "stdout", "stderr"].map(|name| scratch.join(name));
    file::overwrite(&stdin, payload.as_bytes())?;
    let program = command.get_program().display().to_string();
    let mut child = command
        .current_dir(scratch)
        .env(POLICY_VARIABLE, scratch.join(POLICY_FILE))
        .env("XDG_STATE_HOME", scratch)
        .env("XDG_CACHE_HOME", scratch)
        .stdin(File::open(&stdin)?)
        .stdout(file::private_options().write(true).truncate(true).open(&stdout)?)
        .stderr(file::private_options().write(true).truncate(true).open(&stderr)?)
        .spawn()
        .with_context(|| format!("`{program}` cannot be started"))?;
    let ended = poll(Instant::now() + PATIENCE, || child.try_wait().transpose());
    let Some(status) = ended.transpose()? else {
        child.kill()?;
        bail!("it gave no answer in {} s", PATIENCE.as_secs());
    };
    let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let exit_code = status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX);
    Ok(Envelope { stdout: text(&stdout)?, stderr: text(&stderr)?, exit_code, wait_ms: 0 })
}
