//! The project that the server was started in, which no tool's `path` may leave.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tg_policy::{Machine, paths};
use tg_repo::Repo;

use crate::install::file::destination;

pub struct Project {
    pub machine: Machine,
    /// The root of the repository, or else the directory that the server was started in.
    pub root: String,
    start: PathBuf,
}

impl Project {
    pub fn around_here(machine: &Machine) -> anyhow::Result<Self> {
        let start = Path::new(".").canonicalize().context("the working directory is gone")?;
        let here = portable(&start);
        let root = Repo::discover(&here, None, None).map(|repo| repo.root().to_owned());
        // A repository of dotfiles in the home directory does not make all of it one project.
        let root = root.filter(|root| Some(root) != machine.home().as_ref()).unwrap_or(here);
        Ok(Self { machine: machine.clone(), root, start })
    }

    /// The directory that `path` names, with its links followed. By default, the server's own.
    pub fn directory(&self, path: Option<&str>) -> anyhow::Result<String> {
        let path = path.unwrap_or(".");
        // What is outside gets one answer whether or not it exists.
        let real = destination(&self.start.join(path)).ok();
        let real = real.filter(|real| paths::below(&portable(real), &self.root).is_some());
        let real = real.with_context(|| format!("`{path}` is not in the project {}", self.root))?;
        ensure!(real.is_dir(), "`{path}` is not a directory");
        Ok(portable(&real))
    }
}

fn portable(path: &Path) -> String {
    paths::join("/", &paths::portable(&path.to_string_lossy()))
}
