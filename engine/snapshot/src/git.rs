//! Runs git under a deadline, without hooks, and never on the user's own index.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use tg_base::file;
use tg_repo::Repo;

use crate::error::Result;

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
    /// The working tree.
    pub repo: &'g Repo,
    /// A private folder that only the holder of the project's lock uses.
    pub scratch: &'g Path,
    /// When every command must have ended.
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
        file::create_private_folder(self.scratch)?;
        let Ok(mut original) = File::open(Path::new(self.repo.git_dir()).join("index")) else {
            return Ok(());
        };
        let mut copy = file::private_options().write(true).open(self.index())?;
        std::io::copy(&mut original, &mut copy)?;
        // Git distrusts the entries that are as new as their index.
        Ok(copy.set_modified(original.metadata()?.modified()?)?)
    }

    /// Removes the scratch folder.
    pub fn clean_up(&self) {
        _ = fs::remove_dir_all(self.scratch);
    }

    /// The one line that git prints.
    pub fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, &[])?).trim().to_owned())
    }

    /// What git prints.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        file::create_private_folder(self.scratch)?;
        let mut git = self.repo.git().variable("GIT_INDEX_FILE", self.index());
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.variable(format!("GIT_{role}_NAME"), AUTHOR.0);
            git = git.variable(format!("GIT_{role}_EMAIL"), AUTHOR.1);
        }
        let git = SETTINGS.into_iter().fold(git, tg_repo::Git::setting);
        Ok(git.input(input).until(self.deadline).run(arguments)?)
    }
}
