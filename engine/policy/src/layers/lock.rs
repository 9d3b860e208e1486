//! The lock file, which pins each git source to a commit and to the hash of every file that is used.
//!
//! A lock comes with a clone, so whatever in it becomes part of a path is checked when it is read.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tg_base::{Machine, paths, text};

use crate::written::GitSource;

const VERSION: u32 = 1;
const HEADER: &str = "# Written by `tg policy update`. Keep it with the policy; do not edit it.\n";
/// Any other scheme would make git start a helper program of that name.
const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// A checked git source, without the credentials that its URL was written with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    /// The repository's URL or path.
    pub git: String,
    /// The tag that is followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The branch that is followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The commit that is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rev: Option<String>,
    /// The file or folder in the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Source {
    /// Checks a source as written, so that nothing in it can pass for an option or a command.
    /// An error says what is wrong with it, and how to mend that.
    pub fn new(written: &GitSource) -> Result<Self, (String, &'static str)> {
        let GitSource { git, tag, branch, rev, path } = written.clone();
        if !is_address(&git) {
            let message = format!("`{}` is not the address of a repository", public_url(&git));
            return Err((message, "use an https, ssh, git or file URL, or a path"));
        }
        if [&tag, &branch, &rev].into_iter().flatten().count() > 1 {
            let message = "the source has more than one of `tag`, `branch` and `rev`";
            return Err((message.to_owned(), "keep one"));
        }
        if let Some(name) = tag.iter().chain(&branch).find(|name| !is_ref_name(name)) {
            let message = format!("`{name}` is not the name of a tag or a branch");
            return Err((message, "write the name alone, such as `v3` or `main`"));
        }
        if let Some(rev) = rev.as_ref().filter(|rev| !is_hex(rev, 7..=64)) {
            let message = format!("`{rev}` is not a commit's id");
            return Err((message, "use `tag` or `branch` for a name"));
        }
        Ok(Self { git: public_url(&git), tag, branch, rev, path })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = [&self.tag, &self.branch, &self.rev, &self.path].into_iter().flatten();
        let details = details.format(", ").to_string();
        let (git, details) = (text::printable(&self.git), text::printable(&details));
        if details.is_empty() {
            formatter.write_str(&git)
        } else {
            write!(formatter, "{git} ({details})")
        }
    }
}

/// What one source stood for when it was fetched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pin {
    /// The source.
    #[serde(flatten)]
    pub source: Source,
    /// The commit's full id.
    pub commit: String,
    /// The [`content_hash`] of each file that is used, by its path in the repository.
    pub files: BTreeMap<String, String>,
}

/// The pins of one top-level policy and of all that it extends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    /// The pins, sorted.
    #[serde(default, rename = "source")]
    pub pins: Vec<Pin>,
}

/// Why a lock cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LockError {
    /// It has a later version of the format.
    #[error("was written by a newer tg")]
    Newer,
    /// It is not a lock, for this reason.
    #[error("is damaged ({0})")]
    Damaged(String),
}

impl Lock {
    /// A lock of these pins, in an order that does not depend on theirs.
    pub fn new(mut pins: Vec<Pin>) -> Self {
        pins.sort();
        pins.dedup();
        Self { version: VERSION, pins }
    }

    /// The lock of the top-level policy at `path`: `policy.lock` for `policy.toml`.
    pub fn path_for(path: &str) -> String {
        with_extension(path, "lock")
    }

    /// Reads a lock file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self, LockError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text::decode(bytes).map_err(|text::NotText { line }| {
            LockError::Damaged(format!("line {line} is not text"))
        })?;
        let damaged = |error: toml::de::Error| {
            let line = text::line_of(text.as_bytes(), error.span().map_or(0, |span| span.start));
            LockError::Damaged(format!("line {line}: {}", error.message()))
        };
        if toml::from_str::<Versioned>(&text).map_err(damaged)?.version > VERSION {
            return Err(LockError::Newer);
        }
        let lock: Self = toml::from_str(&text).map_err(damaged)?;
        let is_sound = |pin: &Pin| {
            is_hex(&pin.commit, 40..=64) && pin.files.keys().all(|name| is_file_name(name))
        };
        match lock.pins.iter().find(|pin| !is_sound(pin)) {
            Some(pin) => Err(LockError::Damaged(format!("the pin of {} is not valid", pin.source))),
            None => Ok(Self::new(lock.pins)),
        }
    }

    /// The file's text.
    pub fn render(&self) -> String {
        format!("{HEADER}{}", toml::to_string(self).unwrap_or_default())
    }

    /// The pin of `source`.
    pub fn pin(&self, source: &Source) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.source == *source)
    }
}

/// The folder of copies that is kept beside the lock at `lock`.
pub fn vendor_folder(lock: &str) -> String {
    with_extension(lock, "vendored")
}

/// The folder of copies that is the user's alone.
pub fn state_folder(machine: &Machine) -> Option<String> {
    Some(paths::join(&machine.lasting_state_dir()?, "sources"))
}

/// The name of a commit's copy in either folder, such as `acme-policy-1a2b3c4d5e6f`.
pub fn copy_name(source: &Source, commit: &str) -> String {
    let address = source.git.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    let name = address.rsplit(['/', '\\', ':']).next().unwrap_or_default().chars();
    let name = name.filter(|letter| letter.is_ascii_alphanumeric() || "-_".contains(*letter));
    name.take(40).chain(['-']).chain(commit.chars().take(12)).collect()
}

/// The hash of a file's decoded text, which a checkout's change of line ends leaves alone.
pub fn content_hash(text: &str) -> String {
    let digits = tg_base::text::hex(&Sha256::digest(text));
    format!("sha256:{digits}")
}

/// Whether a path from a repository stays below the folder of its copy, on every system.
pub fn is_file_name(path: &str) -> bool {
    let is_plain = |segment: &str| {
        let bare = segment.trim_end_matches(['.', ' ']);
        !bare.is_empty() && !bare.eq_ignore_ascii_case(".git")
    };
    path.split('/').all(is_plain)
        && !path.contains(|character: char| character.is_control() || "\\:".contains(character))
}

/// Whether `url` names a repository on this machine.
pub fn is_local(url: &str) -> bool {
    let is_scp = url.split('/').next().is_some_and(|head| head.contains(':'));
    url.starts_with("file://") || paths::is_absolute(&paths::portable(url)) || !is_scp
}

/// `url` without a password, a token or a query. An ssh login is no secret, and stays.
pub fn public_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "file") else {
        return url.to_owned();
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let login = user.split(':').next().filter(|login| scheme == "ssh" && !login.is_empty());
    let login = login.map(|login| format!("{login}@")).unwrap_or_default();
    format!("{scheme}://{login}{host}{}", path.split(['?', '#']).next().unwrap_or_default())
}

fn is_address(url: &str) -> bool {
    let (scheme, rest) = url.split_once("://").unwrap_or(("ssh", url));
    // `ext::COMMAND` runs a command. Only an IPv6 address has two colons for another reason.
    let names_helper = rest.split(['/', '[']).next().is_some_and(|head| head.contains("::"));
    SCHEMES.contains(&scheme)
        && !rest.is_empty()
        && !rest.starts_with('-')
        && !names_helper
        && !url.contains(char::is_control)
}

fn is_ref_name(name: &str) -> bool {
    let is_special = |character: char| character.is_control() || " ~^:?*[\\".contains(character);
    !name.is_empty() && !name.starts_with('-') && !name.contains("..") && !name.contains(is_special)
}

fn is_hex(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn with_extension(path: &str, extension: &str) -> String {
    let stem = path.rsplit_once('.').filter(|(_, ending)| !ending.contains('/'));
    format!("{}.{extension}", stem.map_or(path, |(stem, _)| stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_left_out_of_a_url() {
        for (written, public) in [
            ("https://me:p@ss@example.com/a.git", "https://example.com/a.git"),
            ("https://token@example.com/a?private_token=x", "https://example.com/a"),
            ("ssh://git:pass@example.com:22/a", "ssh://git@example.com:22/a"),
            ("git@example.com:acme/a.git", "git@example.com:acme/a.git"),
        ] {
            assert_eq!(public_url(written), public);
        }
    }

    #[test]
    fn only_addresses_pass_for_addresses() {
        for url in ["https://example.com/a", "git@[::1]:a", "../policy", "C:/policy", "acme:policy"]
        {
            assert!(is_address(url), "{url}");
        }
        for url in
            ["", "ext::sh -c x", "fd::3", "--upload-pack=x", "ssh://-oX=y/a", "s3://a", "a\nb"]
        {
            assert!(!is_address(url), "{url}");
        }
    }

    #[test]
    fn a_lock_cannot_name_a_file_outside_its_copy() {
        for name in ["../a.toml", "/a.toml", "a/.GIT/config", "C:a", "a\\\\b", ".. /a"] {
            let commit = "a".repeat(40);
            let text = format!(
                "version = 1\n[[source]]\ngit = 'a'\ncommit = '{commit}'\nfiles = {{ \"{name}\" = '' }}"
            );
            let error = Lock::parse(text.as_bytes()).unwrap_err();
            assert_eq!(error.to_string(), "is damaged (the pin of a is not valid)", "{name}");
        }
    }
}
