//! Finding and reading a user's files, whatever state they are in.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};

use globset::Glob;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use tg_base::{paths, text};

use crate::config::{Config, Damage, MAX_BYTES};

/// A file that was skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Damaged {
    /// Its path.
    pub path: String,
    /// What is wrong with it, as a clause.
    pub cause: String,
}

impl Damaged {
    /// The file at `path`, skipped for `cause`.
    pub fn new(path: &str, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// The value of `result`, or none once its damage is noted.
pub fn noting<T>(result: Result<T, Damaged>, damaged: &mut Vec<Damaged>) -> Option<T> {
    match result {
        Ok(value) => return Some(value),
        Err(damage) if damaged.contains(&damage) => {}
        Err(damage) => damaged.push(damage),
    }
    None
}

fn unreadable(path: &str, error: &io::Error) -> Damaged {
    Damaged::new(path, format!("it cannot be read: {error}"))
}

/// What the file system says of `path`, if that is a regular file.
pub fn regular(path: &str) -> Result<fs::Metadata, Damaged> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    Some(metadata)
        .filter(fs::Metadata::is_file)
        .ok_or(Damaged::new(path, "it is not a regular file"))
}

fn bytes(path: &str) -> Result<Vec<u8>, Damaged> {
    tg_base::file::read(path, MAX_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge | io::ErrorKind::Other => Damaged::new(path, error),
        _ => unreadable(path, &error),
    })
}

/// Fails if a project's link leads `path` outside. Such a file may be counted, but not quoted.
pub fn may_quote(path: &str) -> Result<(), Damaged> {
    tg_base::links::check(path).map_err(|cause| Damaged::new(path, cause))
}

/// The text of `path`, with `\n` line ends.
pub fn read(path: &str) -> Result<String, Damaged> {
    let text = text::decode(&bytes(path)?).map_err(|cause| Damaged::new(path, cause))?;
    if text.contains('\0') { Err(Damaged::new(path, "it is not text")) } else { Ok(text) }
}

/// The same, but a stray byte costs only itself, as it does when a harness loads prose.
pub fn read_prose(path: &str) -> Result<String, Damaged> {
    read(path).or_else(|damage| {
        let text = text::decode_lossy(&bytes(path)?);
        Some(text).filter(|text| !text.contains('\0')).ok_or(damage)
    })
}

/// A JSON or TOML file. Its value is null if it is JSON and empty.
pub fn read_config(path: &str) -> Result<Config, Damaged> {
    Config::parse(path, bytes(path)?).map_err(|damage| Damaged::new(path, damage))
}

/// The value in a YAML file.
pub fn read_yaml(path: &str) -> Result<Value, Damaged> {
    let parse = |text: &str| {
        let mut value: serde_yaml::Value = serde_yaml::from_str(text)?;
        value.apply_merge()?;
        serde_json::to_value(value).map_err(serde::ser::Error::custom)
    };
    parse(&read(path)?).map_err(|error: serde_yaml::Error| {
        let message = error.to_string();
        let reason = message.split(" at line ").next().unwrap_or_default();
        let line = error.location().map(|place| place.line() as u64);
        Damaged::new(path, Damage { cause: format!("it is not valid YAML ({reason})"), line })
    })
}

/// `path` with every link followed, if that can be done.
pub fn real(path: &str) -> String {
    let real = fs::canonicalize(path).ok();
    real.as_deref().and_then(|it| it.to_str()).map_or_else(|| path.to_owned(), paths::portable)
}

pub fn exists(path: &str) -> bool {
    fs::metadata(path).is_ok()
}

pub fn is_folder(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_dir())
}

/// The paths that `pattern` matches from `folder`, by name. Links are followed, each once.
pub fn glob(folder: &str, pattern: &str, damaged: &mut Vec<Damaged>) -> Vec<String> {
    let mut walk = Walk { found: Vec::new(), entered: HashSet::new(), damaged };
    walk.descend(folder, &Vec::from_iter(pattern.split('/').map(Segment::new)));
    walk.found
}

/// A pattern for one name.
pub enum Segment<'p> {
    Name(&'p str),
    Glob(globset::GlobMatcher),
    AnyFolders,
}

impl<'p> Segment<'p> {
    pub fn new(pattern: &'p str) -> Self {
        match pattern {
            "**" => Self::AnyFolders,
            _ if !pattern.contains('*') => Self::Name(pattern),
            _ => Glob::new(pattern)
                .map_or(Self::Name(pattern), |it| Self::Glob(it.compile_matcher())),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(wanted) => *wanted == name,
            Self::Glob(glob) => glob.is_match(name) && !name.starts_with('.'),
            Self::AnyFolders => !name.starts_with('.') && name != "node_modules",
        }
    }
}

struct Walk<'d> {
    found: Vec<String>,
    entered: HashSet<String>,
    damaged: &'d mut Vec<Damaged>,
}

impl Walk<'_> {
    fn descend(&mut self, path: &str, pattern: &[Segment<'_>]) {
        match pattern {
            // A dangling link is found, so that reading it names it.
            [] if fs::symlink_metadata(path).is_ok() => self.found.push(path.to_owned()),
            [] => {}
            [Segment::Name(name), rest @ ..] => self.descend(&paths::join(path, name), rest),
            [glob @ Segment::Glob(_), rest @ ..] => {
                self.children(path, glob).iter().for_each(|child| self.descend(child, rest));
            }
            [any @ Segment::AnyFolders, rest @ ..] => {
                if is_folder(path) && self.entered.insert(real(path)) {
                    self.descend(path, rest);
                    self.children(path, any).iter().for_each(|child| self.descend(child, pattern));
                }
            }
        }
    }

    fn children(&mut self, folder: &str, segment: &Segment<'_>) -> Vec<String> {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Vec::new(),
            Err(error) => {
                let damage = Damaged::new(folder, format!("it cannot be listed: {error}"));
                return noting(Err(damage), self.damaged).unwrap_or_default();
            }
        };
        let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
        let names = names.filter(|name| segment.matches(name));
        names.map(|name| paths::join(folder, &name)).sorted().collect()
    }
}
