//! The project that the server was started in, which no tool's path may leave.
//!
//! Each call gets a guard of its own, since the policy may change while the server runs.

use std::path::Path;

use anyhow::{Context, ensure};
use tg_base::text::printable;
use tg_base::user_file::destination;
use tg_base::{Machine, paths};
use tg_breaker::Breaker;
use tg_guard::{Guard, Reader};
use tg_repo::Repo;

/// The value of the fact `harness` for a call that comes through this server.
pub const HARNESS: &str = "mcp";

pub struct Project {
    pub machine: Machine,
    /// The directory that was named, or else the repository's root, or else `start`.
    pub root: String,
    /// Where relative paths start.
    start: String,
}

impl Project {
    /// The one that is `named`, or else the one around the working directory.
    pub fn find(named: Option<&Path>, machine: &Machine) -> anyhow::Result<Self> {
        let start = named.unwrap_or(Path::new("."));
        let real = start.canonicalize().ok().filter(|real| real.is_dir());
        let shown = printable(&start.to_string_lossy());
        let start = paths::of(&real.with_context(|| format!("`{shown}` is not a directory"))?);
        let repo = Repo::discover(&start, None, None).filter(|_| named.is_none());
        // A repository of dotfiles in the home directory does not make all of it one project.
        let root = repo.map(|repo| repo.root().to_owned());
        let root = root.filter(|root| Some(root) != machine.home().as_ref());
        Ok(Self { machine: machine.clone(), root: root.unwrap_or(start.clone()), start })
    }

    /// Where `path` leads, with its links followed. It need not exist.
    pub fn path(&self, path: &str) -> anyhow::Result<String> {
        // What is outside gets one answer whether or not it exists.
        let real =
            destination(&Path::new(&self.start).join(path)).ok().map(|real| paths::of(&real));
        let real = real.filter(|real| paths::below(real, &self.root).is_some());
        real.with_context(|| format!("`{path}` is not in the project {}", self.root))
    }

    /// The directory that `path` names. By default, the server's own.
    pub fn directory(&self, path: Option<&str>) -> anyhow::Result<String> {
        let path = path.unwrap_or(".");
        let real = self.path(path)?;
        ensure!(Path::new(&real).is_dir(), "`{path}` is not a directory");
        Ok(real)
    }

    /// The same as [`Self::path`], for a file that the policy lets the agent see.
    pub fn readable(&self, path: &str) -> anyhow::Result<String> {
        let real = self.path(path)?;
        self.reader(&self.guard()).may_read(path)?;
        Ok(real)
    }

    pub fn guard(&self) -> Guard {
        crate::builtin::guard(self.machine.clone())
    }

    pub fn reader<'r>(&'r self, guard: &'r Guard) -> Reader<'r> {
        Reader { guard, harness: HARNESS, cwd: &self.start }
    }

    pub fn with_breaker<T>(
        &self,
        work: impl FnOnce(&Breaker<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        work(&self.guard().breaker(Path::new(&self.start))?)
    }
}
