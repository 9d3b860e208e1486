//! Runs git under a deadline, without hooks, and never on the user's own index.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use tg_repo::Repo;

use crate::error::{Error, Result};
use crate::store::poll;

/// Who the commits are by, so that they need no identity of the user's.
pub const AUTHOR: (&str, &str) = ("token-guard", "token-guard@localhost");

const SETTINGS: [&str; 5] = [
    "core.autocrlf=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.logAllRefUpdates=false",
    "i18n.commitEncoding=UTF-8",
];

/// Git in one working tree.
#[derive(Clone, Copy)]
pub struct Git<'g> {
    pub repo: &'g Repo,
    /// A private folder that only the holder of the project's lock uses.
    pub scratch: &'g Path,
    pub deadline: Instant,
}

impl Git<'_> {
    /// The index that every command works on. A git that outlives a killed `tg` has another.
    fn index(&self) -> PathBuf {
        self.scratch.join(format!("index-{}", std::process::id()))
    }

    /// Starts from a copy of the user's index, whose timestamps spare git from reading every file.
    pub fn copy_index(&self) -> Result<()> {
        self.clean_up();
        tg_policy::private::create_folder(self.scratch)?;
        let Ok(mut original) = File::open(Path::new(self.repo.git_dir()).join("index")) else {
            return Ok(());
        };
        let mut copy = File::create(self.index())?;
        std::io::copy(&mut original, &mut copy)?;
        // Git distrusts the entries that are as new as their index.
        Ok(copy.set_modified(original.metadata()?.modified()?)?)
    }

    pub fn clean_up(&self) {
        _ = fs::remove_dir_all(self.scratch);
    }

    /// The one line that git prints.
    pub fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, &[])?).trim().to_owned())
    }

    /// What git prints. Its streams are files, which neither fill up nor wait for a stray filter.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        tg_policy::private::create_folder(self.scratch)?;
        let stream = || tempfile::tempfile_in(self.scratch);
        let (mut stdin, stdout, stderr) = (stream()?, stream()?, stream()?);
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = self.command();
        command.args(arguments).stdin(Stdio::from(stdin));
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child =
            command.spawn().map_err(|cause| Error::Git(format!("cannot start: {cause}")))?;
        if self.wait(child)?.success() {
            return read(stdout);
        }
        let complaint = String::from_utf8_lossy(&read(stderr)?).into_owned();
        let cause = complaint.lines().find(|it| it.starts_with("fatal")).unwrap_or(&complaint);
        Err(Error::Git(format!(
            "failed in `{}`: {}",
            arguments.first().unwrap_or(&""),
            cause.trim()
        )))
    }

    fn wait(&self, mut child: Child) -> Result<ExitStatus> {
        if let Some(status) = poll(self.deadline, || child.try_wait().transpose()) {
            return Ok(status?);
        }
        _ = child.kill();
        _ = child.wait();
        Err(Error::Slow)
    }

    fn command(&self) -> Command {
        let mut command = self.repo.git_command();
        command.env("GIT_INDEX_FILE", self.index());
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), AUTHOR.0);
            command.env(format!("GIT_{role}_EMAIL"), AUTHOR.1);
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command
    }
}

fn read(mut stream: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.rewind()?;
    stream.read_to_end(&mut bytes)?;
    Ok(bytes)
}
