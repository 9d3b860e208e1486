//! Runs git for the answers that its files do not give.
//!
//! The repository is not trusted: git writes nothing, fetches nothing and runs no hook or monitor.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::{Repo, file};

const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// Variables that describe the installation. Any other `GIT_*` could point at another repository.
const KEPT_VARIABLES: [&str; 2] = ["GIT_EXEC_PATH", "GIT_CONFIG_NOSYSTEM"];

/// The deadline for questions that come without one and need git only in rare repositories.
pub fn soon() -> Instant {
    Instant::now() + Duration::from_secs(2)
}

impl Repo {
    /// What git prints, if it succeeds in time.
    pub(crate) fn git(&self, arguments: &[&str], deadline: Instant) -> Option<Vec<u8>> {
        deadline.checked_duration_since(Instant::now())?;
        let mut child = self.git_command().args(arguments).spawn().ok()?;
        let output = child.stdout.take().and_then(|pipe| read_until(pipe, deadline));
        if output.is_none() {
            // This fails only if git has ended already.
            let _ = child.kill();
        }
        let succeeded = child.wait().ok()?.success();
        output.filter(|_| succeeded)
    }

    /// Git in this working tree, whatever the environment names, with no hook and no network.
    pub fn git_command(&self) -> Command {
        let mut command = Command::new("git");
        for (name, _) in env::vars_os() {
            let kept = KEPT_VARIABLES.iter().any(|kept| name == *kept);
            if name.as_encoded_bytes().starts_with(b"GIT_") && !kept {
                command.env_remove(name);
            }
        }
        let user = &self.user;
        for (name, value) in [("HOME", &user.home), ("XDG_CONFIG_HOME", &user.config_home)] {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // `GIT_DIR` would be simpler, but it turns off git's check of the repository's owner.
        command
            .envs(file::parent(&self.root).map(|parent| ("GIT_CEILING_DIRECTORIES", parent)))
            .env("GIT_WORK_TREE", ".")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "")
            .args(["-C", &self.root, "--no-optional-locks", "--literal-pathspecs"])
            .args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command
    }
}

/// Reads on another thread, so that the wait ends with the output or at the deadline.
fn read_until(pipe: impl Read + Send + 'static, deadline: Instant) -> Option<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    let read = move || {
        let mut output = Vec::new();
        let length = pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut output);
        let is_whole = length.is_ok_and(|length| (length as u64) < MAX_OUTPUT_BYTES);
        sender.send(is_whole.then_some(output))
    };
    thread::Builder::new().spawn(read).ok()?;
    receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?
}

/// The records of git's output that was asked for with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The pathspec for a relative path. Git refuses an empty one.
pub fn pathspec(relative: &str) -> &str {
    if relative.is_empty() { "." } else { relative }
}
