//! A scratch repository with a home directory of its own.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tg_repo::Repo;

pub struct Scratch {
    _directory: TempDir,
    pub home: String,
    pub root: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self::with(&[]).unwrap()
    }

    /// `None` if the installed git is too old for these options of `git init`.
    pub fn with(options: &[&str]) -> Option<Self> {
        let directory = TempDir::new().unwrap();
        let home = directory.path().canonicalize().unwrap().to_str().unwrap().to_owned();
        let scratch = Self { _directory: directory, root: format!("{home}/work"), home };
        fs::create_dir(&scratch.root).unwrap();
        let init = [&["init", "--initial-branch=main"], options].concat();
        scratch.run(&init, "").status.success().then_some(scratch)
    }

    pub fn repo(&self) -> Repo {
        self.repo_at("")
    }

    pub fn repo_at(&self, relative: &str) -> Repo {
        Repo::discover(&self.path(relative), Some(&self.home), None).unwrap()
    }

    /// `~/` leads to the scratch home, and anything else starts at the root.
    pub fn path(&self, path: &str) -> String {
        match path.strip_prefix("~/") {
            Some(rest) => format!("{}/{rest}", self.home),
            None => format!("{}/{path}", self.root),
        }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn fifo(&self, path: &str) {
        let _ = fs::remove_file(self.path(path));
        assert!(Command::new("mkfifo").arg(self.path(path)).status().unwrap().success());
    }

    pub fn commit(&self, paths: &[&str]) {
        for path in paths {
            self.write(path, path);
        }
        self.git("add --all");
        self.git("commit --allow-empty --message=step");
    }

    /// Runs a command whose arguments are separated by spaces, and requires success.
    pub fn git(&self, command: &str) -> String {
        self.feed(command, "")
    }

    pub fn feed(&self, command: &str, input: &str) -> String {
        let output = self.run(&command.split(' ').collect::<Vec<_>>(), input);
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, arguments: &[&str], input: &str) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        Command::new("git")
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(["-c", "protocol.file.allow=always"])
            .args(arguments)
            .current_dir(&self.root)
            .stdin(stdin)
            .output()
            .unwrap()
    }
}

pub fn later() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

pub fn random_path(random: &mut fastrand::Rng, names: &[&str], depth: usize) -> String {
    let parts = (0..random.usize(1..=depth)).map(|_| *random.choice(names).unwrap());
    parts.collect::<Vec<_>>().join("/")
}
