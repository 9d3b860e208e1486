//! Answers questions about a git repository, each lazily and as cheaply as it can.
//!
//! Starting git costs several times a whole hook call, so git's files are read directly wherever
//! that is enough. Paths use `/` and are absolute, unless called `relative`: those start at the
//! root, which is itself `""`. `None` means that the answer could not be told.
//!
//! A [`Repo`] remembers what it has read. Discover a new one for each call that is judged.

pub mod staged;

mod changes;
mod config;
mod count;
mod differences;
mod file;
mod filters;
mod git;
mod history;
mod ignore;
mod index;
mod push;
mod refs;

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

pub use changes::{Change, Worktree};
pub use config::Config;
pub use count::count_files;
pub use git::{Git, GitError, records};
pub use history::Habit;
pub use push::Update;

use file::join;

/// The most that is read of git's answer to a question.
const MAX_ANSWER_BYTES: u64 = 32 << 20;

/// A repository with a working tree.
pub struct Repo {
    root: String,
    git_dir: String,
    user: User,
    common_dir: OnceLock<String>,
    config: OnceLock<config::Config>,
    filter_overrides: OnceLock<Option<Vec<String>>>,
    /// Whether git has run out of time here, which it would do again for every later question.
    is_slow: AtomicBool,
    ignores: ignore::Cache,
    index: OnceLock<Option<index::Index>>,
    changes: Mutex<HashMap<String, Vec<Change>>>,
}

/// Where the user's own git files are.
#[derive(Clone)]
struct User {
    home: Option<String>,
    config_home: Option<String>,
}

impl User {
    fn new(home: Option<&str>, config_home: Option<&str>) -> Self {
        let given = |path: Option<&str>| path.filter(|path| !path.is_empty()).map(str::to_owned);
        Self { home: given(home), config_home: given(config_home) }
    }

    /// A path under the XDG config directory.
    fn config_file(&self, name: &str) -> Option<String> {
        let default = || self.home.as_deref().map(|home| join(home, ".config"));
        Some(join(&self.config_home.clone().or_else(default)?, name))
    }

    /// A path as git's config writes it: from the home directory, absolute, or from `base`.
    fn resolve(&self, base: &str, path: &str) -> Option<String> {
        match path.strip_prefix("~/") {
            Some(rest) => Some(join(self.home.as_deref()?, rest)),
            None => Some(file::resolve(base, path)),
        }
    }
}

impl Repo {
    /// The repository that holds `directory`, which need not exist. `config_home` is the XDG
    /// config directory.
    pub fn discover(
        directory: &str,
        home: Option<&str>,
        config_home: Option<&str>,
    ) -> Option<Repo> {
        let user = User::new(home, config_home);
        let trimmed = directory.trim_end_matches('/');
        let start = if trimmed.is_empty() { directory.get(..1)? } else { trimmed };
        tg_base::paths::ancestors(start).find_map(|root| Self::at(root, &user))
    }

    /// The repository whose root is exactly `root`.
    fn at(root: &str, user: &User) -> Option<Repo> {
        let dot_git = join(root, ".git");
        let is_dir = fs::metadata(&dot_git).ok()?.is_dir();
        let git_dir = if is_dir { dot_git } else { linked_git_dir(root, &dot_git)? };
        file::exists(&join(&git_dir, "HEAD")).then(|| Self::new(root, git_dir, user))
    }

    /// The folder `root` as if it were a new repository of a user with no settings, so that only its
    /// own `.gitignore` files count.
    pub fn of_ignore_files(root: &str) -> Repo {
        Self::new(root, join(root, ".git/none"), &User::new(None, None))
    }

    fn new(root: &str, git_dir: String, user: &User) -> Repo {
        Repo {
            root: root.to_owned(),
            git_dir,
            user: user.clone(),
            common_dir: OnceLock::new(),
            config: OnceLock::new(),
            filter_overrides: OnceLock::new(),
            is_slow: AtomicBool::new(false),
            ignores: ignore::Cache::default(),
            index: OnceLock::new(),
            changes: Mutex::default(),
        }
    }

    /// The top of the working tree.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// The directory that holds this working tree's `HEAD` and index.
    pub fn git_dir(&self) -> &str {
        &self.git_dir
    }

    /// Git in this working tree, whatever the environment names, with no network and none of the
    /// repository's hooks or filters.
    pub fn git(&self) -> Git {
        let overrides = self.filter_overrides.get_or_init(|| self.filter_overrides());
        self.sealed_git().without_filters(overrides.as_deref())
    }

    fn sealed_git(&self) -> Git {
        let User { home, config_home } = &self.user;
        Git::sealed(
            &self.root,
            [("HOME", home.as_deref()), ("XDG_CONFIG_HOME", config_home.as_deref())],
        )
    }

    /// What git prints, if it succeeds in time.
    fn ask(&self, arguments: &[&str], deadline: Instant) -> Option<Vec<u8>> {
        if self.is_slow.load(Ordering::Relaxed) {
            return None;
        }
        let had_time = Instant::now() < deadline;
        let answer = self.git().until(deadline).at_most(MAX_ANSWER_BYTES).run(arguments);
        self.is_slow.store(had_time && matches!(answer, Err(GitError::Slow)), Ordering::Relaxed);
        answer.ok()
    }

    /// A path in the directory that all of the repository's working trees share.
    fn common_file(&self, name: &str) -> String {
        let common_dir = self.common_dir.get_or_init(|| {
            file::read_line(&join(&self.git_dir, "commondir"))
                .map_or_else(|| self.git_dir.clone(), |path| file::resolve(&self.git_dir, &path))
        });
        join(common_dir, name)
    }
}

/// Follows the `.git` file of a linked worktree or a submodule.
fn linked_git_dir(root: &str, dot_git: &str) -> Option<String> {
    let line = file::read_line(dot_git)?;
    let target = line.strip_prefix("gitdir: ")?;
    if file::is_absolute(target) {
        return Some(target.to_owned());
    }
    file::canonical(&join(root, target))
}
