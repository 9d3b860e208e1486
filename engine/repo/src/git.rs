//! The one place that starts git.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

/// Variables that describe the installation. Any other `GIT_*` could point at another repository.
const KEPT_WHEN_SEALED: [&str; 2] = ["GIT_EXEC_PATH", "GIT_CONFIG_NOSYSTEM"];
/// Set when `tg` runs from a git hook, and then about that hook's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
];
/// A filter or a helper that outlives git may hold its stderr open.
const WAIT_FOR_COMPLAINT: Duration = Duration::from_millis(500);

/// How long git gets in a repository if the caller sets no deadline. A pipe among its files would
/// hold it for ever.
const USUAL_WAIT: Duration = Duration::from_secs(10);

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// It is missing, or the system refused.
    #[error("git cannot be started: {0}")]
    Start(io::Error),
    /// It failed, and this is the line of its stderr that says why.
    #[error("git says: {0}")]
    Failed(String),
    /// The deadline passed.
    #[error("git took too long")]
    Slow,
    /// It was not started, since it could have run a command that the repository names.
    #[error("the repository's git config cannot be checked for commands")]
    Unchecked,
    /// It printed more than was allowed.
    #[error("git printed too much")]
    TooLong,
}

impl From<io::Error> for GitError {
    fn from(cause: io::Error) -> Self {
        Self::Start(cause)
    }
}

/// One run of git, in one of three modes.
#[must_use]
pub struct Git {
    command: Command,
    input: Vec<u8>,
    deadline: Option<Instant>,
    max_bytes: u64,
    is_unchecked: bool,
}

impl Git {
    fn new() -> Self {
        let command = tg_base::process::command("git");
        Self {
            command,
            input: Vec::new(),
            deadline: None,
            max_bytes: u64::MAX,
            is_unchecked: false,
        }
        .setting("core.fsmonitor=")
    }

    /// In a project, whose config may name a command to fetch a missing object or check a signature.
    fn in_project() -> Self {
        let mut git = Self::new().setting("log.showSignature=false");
        git.command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        git.variable("GIT_OPTIONAL_LOCKS", "0").until(Instant::now() + USUAL_WAIT)
    }

    /// With the `settings` that switch off the repository's filters. Without them, it never starts.
    pub(crate) fn without_filters(self, settings: Option<&[String]>) -> Self {
        let git = Self { is_unchecked: settings.is_none(), ..self };
        settings.into_iter().flatten().fold(git, |git, setting| git.setting(setting))
    }

    /// In the working tree at `root`, which is not trusted: whatever the environment names, git
    /// takes no optional lock, fetches nothing and runs no hook. `user` gives or unsets variables.
    pub(crate) fn sealed(root: &str, user: [(&str, Option<&str>); 2]) -> Self {
        let mut git = Self::in_project().setting("core.hooksPath=/dev/null");
        for (name, _) in env::vars_os() {
            let is_kept = KEPT_WHEN_SEALED.iter().any(|kept| name == *kept)
                || git.command.get_envs().any(|(set, _)| set == name);
            if name.as_encoded_bytes().starts_with(b"GIT_") && !is_kept {
                git.command.env_remove(name);
            }
        }
        for (name, value) in user {
            match value {
                Some(value) => git.command.env(name, value),
                None => git.command.env_remove(name),
            };
        }
        // `GIT_DIR` would be simpler, but it turns off git's check of the repository's owner.
        git.command
            .envs(crate::file::parent(root).map(|parent| ("GIT_CEILING_DIRECTORIES", parent)))
            .env("GIT_WORK_TREE", ".")
            .args(["-C", root, "--literal-pathspecs"]);
        git
    }

    /// In `directory`, with this process's variables. In a commit hook, they name the index that
    /// `git commit -a` stages into. It is only for questions that look into no file of the working
    /// tree and write nothing, since filters and hooks stay as they are.
    pub fn inherited(directory: &str) -> Self {
        let mut git = Self::in_project();
        git.command.current_dir(directory);
        git
    }

    /// On the scratch repository `git_dir`, with the user's credentials and proxies. Git asks for a
    /// password on the terminal itself.
    pub fn with_credentials(git_dir: &Path) -> Self {
        let mut git = Self::new().setting("protocol.ext.allow=never");
        REPOSITORY_VARIABLES.iter().for_each(|name| _ = git.command.env_remove(name));
        let git = git.setting("core.hooksPath=/dev/null").setting("gc.auto=0");
        git.setting("maintenance.auto=false").variable("GIT_DIR", git_dir).variable("LC_ALL", "C")
    }

    /// With `-c setting`.
    pub fn setting(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    /// With one more variable.
    pub fn variable(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// With `input` on its stdin.
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Ended at `deadline`.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Ended once it has printed `max_bytes`.
    pub(crate) fn at_most(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Starts it for a conversation over its stdin and stdout.
    pub(crate) fn start(mut self, arguments: &[&str]) -> Result<Child, GitError> {
        Ok(self.command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
    }

    /// What it prints.
    pub fn run(mut self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        if self.is_unchecked {
            return Err(GitError::Unchecked);
        }
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(GitError::Slow);
        }
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        self.command.args(arguments).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn()?;
        let streams = self.exchange(&mut child);
        if streams.is_err() {
            // This fails only if git has ended already.
            _ = child.kill();
        }
        let (succeeded, (output, stderr)) = (child.wait()?.success(), streams?);
        if succeeded {
            return Ok(output);
        }
        let said = stderr.recv_timeout(WAIT_FOR_COMPLAINT).unwrap_or_default();
        Err(GitError::Failed(complaint(&String::from_utf8_lossy(&said)).to_owned()))
    }

    /// The one line that it prints.
    pub fn line(self, arguments: &[&str]) -> Result<String, GitError> {
        let output = self.run(arguments)?;
        Ok(String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(&output)).into_owned())
    }

    /// All of stdout, and stderr to come. Each stream has a thread, so that none can block the wait.
    fn exchange(self, child: &mut Child) -> Result<(Vec<u8>, Receiver<Vec<u8>>), GitError> {
        let Self { input, deadline, max_bytes, .. } = self;
        if let Some(mut stdin) = child.stdin.take() {
            thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        }
        let stdout = read_aside(child.stdout.take(), max_bytes)?;
        let stderr = read_aside(child.stderr.take(), max_bytes)?;
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let output = stdout.recv_timeout(left.unwrap_or(Duration::MAX)).or(Err(GitError::Slow))?;
        if output.len() as u64 >= max_bytes { Err(GitError::TooLong) } else { Ok((output, stderr)) }
    }
}

fn read_aside(
    pipe: Option<impl Read + Send + 'static>,
    max_bytes: u64,
) -> io::Result<Receiver<Vec<u8>>> {
    let (pipe, (sender, receiver)) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        pipe.take(max_bytes).read_to_end(&mut bytes).map(|_| sender.send(bytes))
    })?;
    Ok(receiver)
}

fn complaint(stderr: &str) -> &str {
    let is_aside = |line: &str| line.is_empty() || line.to_lowercase().starts_with("warning");
    let first = stderr.lines().find(|line| !is_aside(line));
    first.unwrap_or("nothing, and fails").trim_start_matches("fatal: ")
}

/// The records of git's output that was asked for with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The pathspec for a relative path. Git refuses an empty one.
pub fn pathspec(relative: &str) -> &str {
    if relative.is_empty() { "." } else { relative }
}

/// The deadline for questions that come without one and need git only in rare repositories.
pub fn soon() -> Instant {
    Instant::now() + Duration::from_secs(2)
}
