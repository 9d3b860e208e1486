//! Git's global, repository and worktree config, with their includes, as one ordered list.

mod parse;

use gix_ignore::glob::wildmatch::Mode;

use crate::file::{self, Links, join};
use crate::{Repo, User};

/// Git's own limit on nested includes.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Files that include each other many times over would otherwise multiply at every level.
const MAX_FILES: usize = 100;

#[derive(Default)]
pub struct Config {
    entries: Vec<(String, String)>,
}

/// A value from git's global config alone, for use outside any repository.
pub fn global_config(key: &str, home: Option<&str>, config_home: Option<&str>) -> Option<String> {
    Loader::global(&User::new(home, config_home), None).config.get(key).map(str::to_owned)
}

impl Repo {
    /// The last value of a key such as `alias.nuke`. A key written without a value is `true`.
    pub fn config(&self, key: &str) -> Option<String> {
        self.settings().get(key).map(str::to_owned)
    }

    /// Every URL that a remote fetches from or pushes to, as written.
    pub fn remote_urls(&self) -> Vec<String> {
        let is_url = |key: &str| {
            key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl"))
        };
        let entries = self.settings().entries.iter();
        entries.filter(|(key, _)| is_url(key)).map(|(_, url)| url.clone()).collect()
    }

    pub(crate) fn settings(&self) -> &Config {
        self.config.get_or_init(|| {
            let mut loader = Loader::global(&self.user, Some(self));
            let [shared, worktree] = self.own_config_files();
            loader.load(&shared, 0);
            if loader.config.is_true("extensions.worktreeConfig") {
                loader.load(&worktree, 0);
            }
            loader.config
        })
    }

    /// The path of the repository's own config.
    pub fn config_file(&self) -> String {
        self.common_file("config")
    }

    pub(crate) fn own_config_files(&self) -> [String; 2] {
        [self.common_file("config"), join(&self.git_dir, "config.worktree")]
    }
}

impl Config {
    pub fn values(&self, key: &str) -> impl DoubleEndedIterator<Item = &str> + use<'_> {
        let wanted = normal_key(key);
        self.entries.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values(key).next_back()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| {
            ["true", "yes", "on"].iter().any(|word| value.eq_ignore_ascii_case(word))
                || value.parse::<i64>().is_ok_and(|number| number != 0)
        })
    }
}

/// Only the subsection of a key is case-sensitive.
fn normal_key(key: &str) -> String {
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    match rest.rsplit_once('.') {
        Some((subsection, name)) => {
            [&section.to_ascii_lowercase(), subsection, &name.to_ascii_lowercase()].join(".")
        }
        None => key.to_ascii_lowercase(),
    }
}

struct Loader<'a> {
    user: &'a User,
    repo: Option<&'a Repo>,
    files_read: usize,
    config: Config,
}

impl<'a> Loader<'a> {
    fn global(user: &'a User, repo: Option<&'a Repo>) -> Self {
        let mut loader = Self { user, repo, files_read: 0, config: Config::default() };
        let in_home = user.home.as_deref().map(|home| join(home, ".gitconfig"));
        for path in [user.config_file("git/config"), in_home].into_iter().flatten() {
            loader.load(&path, 0);
        }
        loader
    }

    fn load(&mut self, path: &str, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || (depth > 0 && self.files_read >= MAX_FILES) {
            return;
        }
        let Some(bytes) = file::read(path, Links::Follow) else { return };
        self.files_read += 1;
        let directory = file::parent(path).unwrap_or_default();
        for (key, value) in parse::entries(&String::from_utf8_lossy(&bytes)) {
            let included =
                self.includes(&key, directory).then(|| self.user.resolve(directory, &value));
            self.config.entries.push((key, value));
            if let Some(included) = included.flatten() {
                self.load(&included, depth + 1);
            }
        }
    }

    fn includes(&self, key: &str, directory: &str) -> bool {
        let condition = key.strip_prefix("includeif.").and_then(|key| key.strip_suffix(".path"));
        key == "include.path"
            || condition.and_then(|text| self.holds(text, directory)) == Some(true)
    }

    fn holds(&self, condition: &str, directory: &str) -> Option<bool> {
        let repo = self.repo?;
        let (kind, pattern) = condition.split_once(':')?;
        let mode = match kind {
            "onbranch" => return Some(matches(pattern, &repo.branch()?, Mode::empty())),
            "gitdir" => Mode::empty(),
            "gitdir/i" => Mode::IGNORE_CASE,
            _ => return None,
        };
        let pattern = match pattern.strip_prefix("./") {
            Some(rest) => [directory, "/", rest].concat(),
            None if pattern == "~/" => [self.user.home.as_deref()?, "/"].concat(),
            None => self.user.resolve("**", pattern)?,
        };
        let fits = |git_dir: &str| matches(&pattern, git_dir, mode);
        Some(fits(&repo.git_dir) || fits(&file::canonical(&repo.git_dir)?))
    }
}

fn matches(pattern: &str, text: &str, mode: Mode) -> bool {
    let pattern = [pattern, if pattern.ends_with('/') { "**" } else { "" }].concat();
    gix_ignore::glob::wildmatch(
        pattern.as_str().into(),
        text.into(),
        mode | Mode::NO_MATCH_SLASH_LITERAL,
    )
}
