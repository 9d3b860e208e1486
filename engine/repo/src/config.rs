//! Git's system, global, repository and worktree config, with their includes, as one ordered list.

mod parse;

use gix_ignore::glob::wildmatch::Mode;

use crate::file::{self, Links, join};
use crate::{Repo, User};

/// Git's own limit on nested includes.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Files that include each other many times over would otherwise multiply at every level.
const MAX_FILES: usize = 100;

const SYSTEM_FILE: &str = "/etc/gitconfig";

/// Git's settings, earliest first.
#[derive(Default)]
pub struct Config {
    entries: Vec<(String, String)>,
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

    /// The URL of `origin` or, without such a remote, of the first one.
    pub fn origin_url(&self) -> Option<String> {
        self.config("remote.origin.url").or_else(|| self.remote_urls().into_iter().next())
    }

    pub(crate) fn settings(&self) -> &Config {
        self.config
            .get_or_init(|| Loader::new(&self.user, Some(self)).read(self.user.config_files()))
    }

    /// The path of the repository's own config.
    pub fn config_file(&self) -> String {
        self.common_file("config")
    }

    pub(crate) fn own_config_files(&self) -> [String; 2] {
        [self.common_file("config"), join(&self.git_dir, "config.worktree")]
    }
}

impl User {
    fn config_files(&self) -> Vec<String> {
        let in_home = self.home.as_deref().map(|home| join(home, ".gitconfig"));
        [self.config_file("git/config"), in_home].into_iter().flatten().collect()
    }
}

impl Config {
    /// What git reads when it is started in `directory`, with the environment that `variable` gives.
    pub fn load(
        repo: Option<&Repo>,
        directory: &str,
        home: Option<&str>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let user = User::new(home, variable("XDG_CONFIG_HOME").as_deref());
        let named = |name| variable(name).and_then(|path| user.resolve(directory, &path));
        let system = named("GIT_CONFIG_SYSTEM").unwrap_or_else(|| SYSTEM_FILE.to_owned());
        let skips_system = variable("GIT_CONFIG_NOSYSTEM").is_some_and(|value| is_true(&value));
        let mut files = Vec::from_iter((!skips_system).then_some(system));
        files.extend(named("GIT_CONFIG_GLOBAL").map_or_else(|| user.config_files(), |it| vec![it]));
        let mut config = Loader::new(&user, repo).read(files);
        let count = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok());
        let pairs = (0..count.unwrap_or(0_usize)).map_while(|at| {
            variable(&format!("GIT_CONFIG_KEY_{at}"))
                .zip(variable(&format!("GIT_CONFIG_VALUE_{at}")))
        });
        pairs.for_each(|(key, value)| config.add(&key, &value));
        config
    }

    /// The settings in one text of this syntax, which other programs share.
    pub fn parse(text: &str) -> Self {
        Self { entries: parse::entries(text) }
    }

    /// Adds a setting after all the others, as `git -c` does.
    pub fn add(&mut self, key: &str, value: &str) {
        self.entries.push((normal_key(key), value.to_owned()));
    }

    pub(crate) fn values(&self, key: &str) -> impl DoubleEndedIterator<Item = &str> + use<'_> {
        let wanted = normal_key(key);
        self.entries.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| value.as_str())
    }

    /// The last value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values(key).next_back()
    }

    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(is_true)
    }
}

fn is_true(value: &str) -> bool {
    ["true", "yes", "on"].iter().any(|word| value.eq_ignore_ascii_case(word))
        || value.parse::<i64>().is_ok_and(|number| number != 0)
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
    fn new(user: &'a User, repo: Option<&'a Repo>) -> Self {
        Self { user, repo, files_read: 0, config: Config::default() }
    }

    /// Reads `files`, and then the repository's own.
    fn read(mut self, files: Vec<String>) -> Config {
        files.iter().for_each(|path| self.load(path, 0));
        if let Some([shared, worktree]) = self.repo.map(Repo::own_config_files) {
            self.load(&shared, 0);
            if self.config.is_true("extensions.worktreeConfig") {
                self.load(&worktree, 0);
            }
        }
        self.config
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
