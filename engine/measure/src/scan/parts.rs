//! A project cut into the parts that rules judge. It decides nothing itself.

use std::fs;

use itertools::Itertools;
use serde_json::Value;
use tg_base::{paths, text};
use tg_judge::Scanned;
use tg_policy::{Fact, Policy};
use tg_repo::Repo;

use crate::config::{self, Config, Damage, HIDDEN, Leaf};
use crate::folders::is_folder_in;
use crate::mcp::{self, Configs};

/// Far more than any config or instruction file has, and little enough to hold in memory.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A part, and what a report may show of it.
pub(super) struct Part {
    pub scanned: Scanned,
    pub line: Option<u64>,
    /// It never holds a value.
    pub evidence: Option<String>,
}

impl Part {
    fn new(kind: &str, path: &str) -> Self {
        let facts = vec![(Fact::ScanPart, kind.into())];
        Self { scanned: Scanned { path: path.to_owned(), facts }, line: None, evidence: None }
    }

    fn with(mut self, fact: Fact, value: impl Into<Value>) -> Self {
        self.scanned.facts.extend(Some((fact, value.into())).filter(|(_, it)| !it.is_null()));
        self
    }

    fn at(self, line: Option<u64>, evidence: Option<String>) -> Self {
        Self { line, evidence, ..self.with(Fact::LineNumber, line) }
    }
}

pub(super) struct Project<'p> {
    pub root: &'p str,
    pub policy: &'p Policy,
    pub mcp: &'p Configs,
    /// Its repository, or else only its ignore files.
    pub repo: Repo,
    pub is_in_git: bool,
}

impl Project<'_> {
    /// The project as a whole, and each address of its remotes.
    pub fn whole(&self) -> Vec<Part> {
        // What only this user's git ignores protects no colleague.
        let shared = Repo::of_ignore_files(self.root);
        let mut unignored = self.policy.list("must_be_ignored");
        unignored.retain(|path| !shared.is_ignored(path, false));
        let licence = self.policy.list("license_fields").into_iter().find_map(|field| {
            let (file, key) = field.split_once(':')?;
            let manifest = Config::read(&paths::join(self.root, file))?.ok()?;
            config::at(&manifest.value, key, str::to_owned)?.as_str().map(str::to_owned)
        });
        let project = Part::new("project", "").with(Fact::ProjectUnignored, unignored);
        let mut parts = vec![project.with(Fact::ProjectLicense, licence.unwrap_or_default())];

        let file = self.repo.config_file();
        let text = self.text_of(&file).unwrap_or_default();
        for url in self.repo.remote_urls() {
            let line = text.find(&url).map(|at| text::line_of(text.as_bytes(), at) as u64);
            let shown = paths::below(&file, self.root).unwrap_or(&file);
            let part = Part::new("remote", shown).at(line, Some(without_credentials(&url)));
            parts.push(part.with(Fact::Url, url));
        }
        parts
    }

    /// Gives `visit` each file below `folder`, by name, and returns what cannot be read.
    pub fn walk(&self, folder: &str, visit: &mut dyn FnMut(&str)) -> Vec<String> {
        let is_noise = is_folder_in(self.policy, "noise_dirs");
        let (mut folders, mut unreadable) = (vec![folder.to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            let entries = fs::read_dir(paths::join(self.root, &folder));
            let Ok(mut entries) = entries.and_then(Iterator::collect::<Result<Vec<_>, _>>) else {
                unreadable.push(folder);
                continue;
            };
            entries.sort_by_key(fs::DirEntry::file_name);
            for entry in entries {
                let name = entry.file_name().to_string_lossy().into_owned();
                let path =
                    if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
                if entry.file_name().to_str().is_none() {
                    unreadable.push(path);
                } else if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    visit(&path);
                } else if self.is_own(&path, &name, is_noise(&path)) {
                    folders.push(path);
                }
            }
        }
        unreadable
    }

    /// An ignored folder such as `.cursor` still holds what agents load.
    fn is_own(&self, path: &str, name: &str, is_noise: bool) -> bool {
        let is_foreign = is_noise || !name.starts_with('.') && self.repo.is_ignored(path, true);
        let is_nested = || fs::symlink_metadata(format!("{}/{path}/.git", self.root)).is_ok();
        name != ".git" && (!is_foreign || self.repo.tracks(path) == Some(true)) && !is_nested()
    }

    /// The file at `path`, its lines that hold secrets, and its settings if it is an MCP config.
    pub fn file(&self, path: &str) -> Vec<Part> {
        let (absolute, dialect) = (paths::join(self.root, path), self.mcp.dialect_of(path));
        let ignored = (!self.is_in_git).then(|| self.repo.is_ignored(path, false));
        let part = |kind| {
            let part = Part::new(kind, path).with(Fact::FileIgnored, ignored);
            part.with(Fact::FileMcpConfig, dialect.is_some())
        };
        let damaged = |it: Damage| part("file").with(Fact::FileDamage, it.cause).at(it.line, None);
        let (file, leaves) = match dialect.and_then(|it| Some((Config::read(&absolute)?, it))) {
            Some((Ok(config), dialect)) => {
                let faults = mcp::faults(&config, &absolute, dialect, &self.mcp.keys, self.root);
                let sound = || part("file").with(Fact::FileDamage, Value::Array(vec![]));
                (faults.into_iter().next().map_or_else(sound, damaged), config.leaves())
            }
            Some((Err(damage), _)) => (damaged(damage), Vec::new()),
            None => (part("file"), Vec::new()),
        };
        let mut parts = vec![file];
        let text = self.text_of(&absolute).unwrap_or_default();
        for (number, line, kinds) in self.lines_with_secrets(&text) {
            let evidence = Some(format!("[REDACTED:{}]", kinds.join(", ")));
            parts.push(part("line").with(Fact::LineText, line).at(Some(number), evidence));
        }
        let before = [None].into_iter().chain(leaves.iter().map(Some));
        for (leaf, before) in leaves.iter().zip(before) {
            let (name, value) = named(leaf, before);
            let setting = part("setting")
                .with(Fact::SettingKey, leaf.keys.join("."))
                .with(Fact::SettingName, name)
                .with(Fact::SettingWords, words(name))
                .with(Fact::SettingValue, value);
            let evidence = self.policy.mask(&format!("{} = {HIDDEN}", leaf.keys.join(".")));
            parts.push(setting.at(Some(leaf.line), Some(evidence)));
        }
        parts
    }

    fn text_of(&self, path: &str) -> Option<String> {
        tg_base::links::check(path).ok()?;
        let bytes = tg_base::file::read_start(path, MAX_TEXT_BYTES).ok()?;
        (!text::is_binary(&bytes)).then(|| text::decode_lossy(&bytes))
    }

    /// Each one's number, its text with the rest of a secret that goes on, and their kinds.
    fn lines_with_secrets<'t>(&self, text: &'t str) -> Vec<(u64, &'t str, Vec<&str>)> {
        let secrets = self.policy.all_secrets(text.as_bytes());
        let breaks = Vec::from_iter(memchr::memchr_iter(b'\n', text.as_bytes()));
        let line_at = |offset| breaks.partition_point(|at| *at < offset);
        let lines = secrets.chunk_by(|a, b| line_at(a.bytes.start) == line_at(b.bytes.start));
        let lines = lines.filter_map(|secrets| {
            let first = line_at(secrets.first()?.bytes.start);
            let start = first.checked_sub(1).and_then(|it| breaks.get(it)).map_or(0, |at| at + 1);
            let end = breaks.get(line_at(secrets.last()?.bytes.end - 1)).copied();
            let kinds = secrets.iter().map(|secret| secret.kind).sorted().dedup().collect();
            Some((first as u64 + 1, text.get(start..end.unwrap_or(text.len()))?, kinds))
        });
        lines.collect()
    }
}

/// The name and the value of a setting. In an array of arguments, they are `--name=value`,
/// `NAME=value`, `Name: value`, or a value after `--name`.
fn named<'l>(leaf: &'l Leaf, before: Option<&'l Leaf>) -> (&'l str, &'l str) {
    let Some((key, above)) = leaf.keys.split_last() else { return ("", &leaf.text) };
    if key.parse::<usize>().is_err() {
        return (key, &leaf.text);
    }
    let is_name =
        |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
    let pair = leaf.text.split_once(['=', ':']).filter(|(name, _)| is_name(name));
    if let Some((name, value)) = pair.filter(|(_, value)| !value.starts_with("//")) {
        return (name, value.trim());
    }
    let flag = before.filter(|it| it.keys.starts_with(above) && it.text.starts_with("--"));
    let flag = flag.filter(|it| is_name(&it.text) && !leaf.text.starts_with('-'));
    (flag.map_or("", |it| &it.text), &leaf.text)
}

/// `GITHUB_TOKEN`, `x-api-key` and `apiKey` all fall into words.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for character in name.chars() {
        spaced.extend((previous.is_lowercase() && character.is_uppercase()).then_some(' '));
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.rsplit_once('@').map_or(rest.to_owned(), |(_, it)| format!("{HIDDEN}@{it}"));
    let place = rest.split('?').next().unwrap_or_default();
    if scheme.is_empty() { place.to_owned() } else { format!("{scheme}://{place}") }
}
