//! Commits of the working tree that no branch knows of.
//!
//! They have no parent, so that they keep no deleted branch alive.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tg_repo::{GitError, records};

use crate::error::{Error, Result};
use crate::git::{AUTHOR, Git};
use crate::stamp::{MAX_FILE_BYTES, Stamp, is_behind_link, path_from};

/// Where all of our refs are.
pub const NAMESPACE: &str = "refs/token-guard";
/// The most that one checkpoint adds to the repository.
const MAX_NEW_BYTES: u64 = 256 << 20;
const PATHS_PER_COMMAND: usize = 100;
const LINK: &str = "120000";

/// A state of the working tree that a rollback can return to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    /// What `rollback` takes.
    pub id: String,
    /// The git ref that keeps it.
    #[serde(rename = "ref")]
    pub reference: String,
    /// Its commit.
    pub commit: String,
    /// What it was taken for.
    pub label: String,
    /// When, as RFC 3339.
    pub created_at: String,
    /// Whether a run had just passed.
    pub green: bool,
    /// Whether files were left out, for their size or for lack of time.
    pub partial: bool,
    /// The id of its commit's tree.
    pub tree: String,
    /// The journal's epoch that it starts.
    pub epoch: u64,
}

/// The working tree as a tree of git's, and whether files were left out.
pub fn write_tree(git: Git<'_>) -> Result<(String, bool)> {
    let share = git.deadline.saturating_duration_since(Instant::now()) * 2 / 3;
    git.copy_index()?;
    let partial = match stage(Git { deadline: Instant::now() + share, ..git }) {
        // What is staged still holds every file that nobody has changed.
        Err(Error::Git(GitError::Slow)) => git.copy_index().map(|()| true)?,
        staged => staged?,
    };
    let tree = git.line(&["write-tree"]);
    git.clean_up();
    Ok((tree?, partial))
}

/// Unlike `git add`, this passes over huge and unreadable files and nested repositories.
fn stage(git: Git<'_>) -> Result<bool> {
    let root = Path::new(git.repo.root());
    let listed =
        git.run(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"], &[])?;
    let (mut gone, mut changed, mut bytes, mut partial) = (Vec::new(), Vec::new(), 0, false);
    for name in records(&listed).filter(|name| !name.ends_with(b"/")) {
        if Instant::now() > git.deadline {
            return Err(Error::Git(GitError::Slow));
        }
        let relative = path_from(name);
        let path = root.join(&relative);
        let found = fs::symlink_metadata(&path).ok().filter(|_| !is_behind_link(root, &relative));
        let fits = |size| size <= MAX_FILE_BYTES && bytes + size <= MAX_NEW_BYTES;
        match found.filter(|it| it.is_file() || it.is_symlink()) {
            None => gone.extend([name, b"\0"].concat()),
            Some(it) if it.is_symlink() || fits(it.len()) && File::open(&path).is_ok() => {
                bytes += it.len();
                changed.extend([name, b"\0"].concat());
            }
            Some(_) => partial = true,
        }
    }
    for (names, how) in [(gone, "--force-remove"), (changed, "--remove")] {
        if !names.is_empty() {
            git.run(&["update-index", "--add", "--replace", how, "-z", "--stdin"], &names)?;
        }
    }
    Ok(partial)
}

/// Commits `tree` to `reference`, and gives the commit.
pub fn commit_tree(git: Git<'_>, tree: &str, reference: &str, label: &str) -> Result<String> {
    let message = format!("token-guard checkpoint: {label}");
    let commit = git.line(&["commit-tree", "--no-gpg-sign", "-m", &message, tree])?;
    git.line(&["update-ref", reference, &commit])?;
    Ok(commit)
}

/// Commits exactly these bytes, past any filter, to `reference`, and gives the commit.
pub fn commit_files(
    git: Git<'_>,
    files: &[(&str, Stamp, &[u8])],
    reference: &str,
) -> Result<String> {
    let (name, email) = AUTHOR;
    let now = jiff::Timestamp::now().as_second();
    let mut script = format!(
        "commit {reference}\ncommitter {name} <{email}> {now} +0000\ndata <<END\ntoken-guard backup\nEND\n"
    )
    .into_bytes();
    for (file, stamp, bytes) in files {
        let mode = match stamp {
            Stamp::File(_, mode) if mode & 0o100 != 0 => "100755",
            Stamp::File(..) => "100644",
            Stamp::Link(_) => LINK,
            Stamp::Missing | Stamp::Opaque(_) => continue,
        };
        let quoted = file.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        script.extend(format!("M {mode} inline \"{quoted}\"\ndata {}\n", bytes.len()).bytes());
        script.extend(*bytes);
        script.push(b'\n');
    }
    script.extend(b"done\n");
    git.run(&["fast-import", "--quiet", "--done"], &script)?;
    git.line(&["rev-parse", "--verify", reference])
}

/// Deletes these refs, as far as git will.
pub fn delete<'r>(git: Git<'_>, references: impl Iterator<Item = &'r str>) {
    let script: String = references.map(|reference| format!("delete {reference}\n")).collect();
    // A ref that stays costs only room.
    if !script.is_empty() {
        _ = git.run(&["update-ref", "--stdin"], script.as_bytes());
    }
}

/// A file in a commit.
pub struct Held {
    /// Its hash and mode.
    pub stamp: Stamp,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// Those of `files` that `commit` holds, as git stores them.
pub fn read(git: Git<'_>, commit: &str, files: &[&str]) -> Result<BTreeMap<String, Held>> {
    let mut held = BTreeMap::new();
    for chunk in files.chunks(PATHS_PER_COMMAND) {
        let listed = git.run(&[&["ls-tree", "-z", "--long", commit, "--"], chunk].concat(), &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let entries: Vec<_> = listed.split('\0').filter_map(Entry::parse).collect();
        let wanted: String = entries.iter().map(|it| format!("{}\n", it.object)).collect();
        let output = git.run(&["cat-file", "--batch=%(objectsize)"], wanted.as_bytes())?;
        let mut rest = output.as_slice();
        for Entry { mode, size, file, .. } in entries {
            let body = rest.strip_prefix(format!("{size}\n").as_bytes());
            let Some((bytes, [b'\n', next @ ..])) = body.and_then(|it| it.split_at_checked(size))
            else {
                return Err(Error::Lost(file.to_string()));
            };
            rest = next;
            let stamp = match mode {
                LINK => Stamp::Link(xxhash_rust::xxh3::xxh3_64(bytes)),
                "100755" => Stamp::file(bytes, 0o755),
                _ => Stamp::file(bytes, 0o644),
            };
            held.insert(file.to_owned(), Held { stamp, bytes: bytes.to_vec() });
        }
    }
    Ok(held)
}

struct Entry<'e> {
    mode: &'e str,
    object: &'e str,
    size: usize,
    file: &'e str,
}

impl<'e> Entry<'e> {
    fn parse(record: &'e str) -> Option<Self> {
        let (about, file) = record.split_once('\t')?;
        let [mode, "blob", object, size] = *about.split_whitespace().collect::<Vec<_>>() else {
            return None;
        };
        let size = size.parse().ok().filter(|size| *size as u64 <= MAX_FILE_BYTES)?;
        Some(Self { mode, object, size, file })
    }
}
