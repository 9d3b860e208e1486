//! Fetches one commit with the user's own git, so that their credentials and proxies work.
//!
//! Nothing is checked out: files are read as blobs from a scratch repository, so no filter, hook,
//! link or submodule of the source takes effect.

use std::collections::BTreeMap;

use tempfile::TempDir;
use tg_policy::layers::MAX_FILE_BYTES;
use tg_policy::layers::lock::{Source, is_file_name, public_url};
use tg_repo::{Git, GitError};

const FETCHED: &str = "refs/fetched";

/// Why a commit or one of its files cannot be had. It holds no credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum FetchError {
    #[error("no scratch folder can be made: {0}")]
    Scratch(String),
    #[error("{0}")]
    Git(String),
    #[error("the repository has no such commit")]
    NoCommit,
    #[error("the commit has no such file")]
    NoFile,
    #[error("it is a symbolic link")]
    Link,
    #[error("it is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("`{0}` of the pinned commit does not have the lock's hash")]
    Altered(String),
}

impl From<FetchError> for std::io::Error {
    fn from(error: FetchError) -> Self {
        Self::other(error)
    }
}

impl FetchError {
    fn without_credentials(self, url: &str) -> Self {
        match self {
            Self::Git(complaint) => Self::Git(without_credentials(&complaint, url)),
            other => other,
        }
    }
}

/// What to fetch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wanted {
    /// A ref, by its full name.
    Ref(String),
    /// A commit, by its id or the start of it.
    Commit(String),
}

impl Wanted {
    pub fn of(source: &Source) -> Self {
        match source {
            Source { rev: Some(rev), .. } => Self::Commit(rev.clone()),
            Source { tag: Some(tag), .. } => Self::Ref(format!("refs/tags/{tag}")),
            Source { branch: Some(branch), .. } => Self::Ref(format!("refs/heads/{branch}")),
            _ => Self::Ref("HEAD".to_owned()),
        }
    }
}

struct Entry {
    is_link: bool,
    object: String,
    bytes: u64,
}

/// A fetched commit.
pub struct Commit {
    pub id: String,
    scratch: Scratch,
    entries: BTreeMap<String, Entry>,
}

impl Commit {
    pub fn fetch(url: &str, wanted: &Wanted) -> Result<Self, FetchError> {
        let scratch = Scratch::new()?;
        let mut commit = Self { id: String::new(), scratch, entries: BTreeMap::new() };
        commit.id = commit.download(url, wanted).map_err(|cause| cause.without_credentials(url))?;
        let listing = commit.scratch.git(&["ls-tree", "-r", "-z", "--long", &commit.id])?;
        let records =
            listing.split(|byte| *byte == 0).filter_map(|record| str::from_utf8(record).ok());
        commit.entries = records.filter_map(entry).collect();
        Ok(commit)
    }

    /// The paths of its files, sorted.
    pub fn names(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, FetchError> {
        match self.entries.get(name) {
            None => Err(FetchError::NoFile),
            Some(entry) if entry.is_link => Err(FetchError::Link),
            Some(entry) if entry.bytes > MAX_FILE_BYTES => Err(FetchError::TooLarge),
            Some(entry) => self.scratch.git(&["cat-file", "blob", &entry.object]),
        }
    }

    fn download(&self, url: &str, wanted: &Wanted) -> Result<String, FetchError> {
        let fetch = |depth: &[&str], refspecs: &[&str]| {
            let options = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
            self.scratch.git(&[&options, depth, &["--", url], refspecs].concat())
        };
        let (Wanted::Ref(name) | Wanted::Commit(name)) = wanted;
        let refspec = format!("+{name}:{FETCHED}");
        let name = match (fetch(&["--depth=1"], &[&refspec]), wanted) {
            (Ok(_), Wanted::Ref(_)) => FETCHED,
            // A server of plain files cannot cut history short.
            (Err(FetchError::Git(cause)), Wanted::Ref(_)) if cause.contains("shallow") => {
                fetch(&[], &[&refspec]).map(|_| FETCHED)?
            }
            (Err(cause), Wanted::Ref(_)) => return Err(cause),
            (Ok(_), Wanted::Commit(id)) if id.len() >= 40 => id,
            // Not every server hands out a commit by its id, and none by the start of one.
            (_, Wanted::Commit(id)) => {
                fetch(&[], &["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"])?;
                id
            }
        };
        let id =
            self.scratch.git(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]);
        let id = id.map_err(|_| FetchError::NoCommit)?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }
}

/// The names of the tags at `url`.
pub fn remote_tags(url: &str) -> Result<Vec<String>, FetchError> {
    let listing = Scratch::new()?.git(&["ls-remote", "--tags", "--refs", "--", url]);
    let listing = listing.map_err(|cause| cause.without_credentials(url))?;
    let listing = String::from_utf8_lossy(&listing);
    let tags = listing.lines().filter_map(|line| line.split_once("\trefs/tags/"));
    Ok(tags.map(|(_, tag)| tag.to_owned()).collect())
}

/// An empty repository, so that the settings of the one around the user do not count.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Result<Self, FetchError> {
        let folder = tempfile::Builder::new().prefix("tg-fetch-").tempdir();
        let folder = folder.map_err(|error| FetchError::Scratch(error.to_string()))?;
        let scratch = Self(folder);
        scratch.git(&["init", "--quiet", "--bare", "--template="])?;
        Ok(scratch)
    }

    /// What git prints, or its complaint.
    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>, FetchError> {
        Git::with_credentials(self.0.path()).run(arguments).map_err(|error| match error {
            GitError::Failed(complaint) => FetchError::Git(complaint),
            other => FetchError::Git(other.to_string()),
        })
    }
}

/// One record of `ls-tree --long`, unless it is a submodule or its name is unsafe to write.
fn entry(record: &str) -> Option<(String, Entry)> {
    let (details, name) = record.split_once('\t').filter(|(_, name)| is_file_name(name))?;
    let [mode, "blob", object, bytes] = details.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let entry =
        Entry { is_link: mode == "120000", object: object.to_owned(), bytes: bytes.parse().ok()? };
    Some((name.to_owned(), entry))
}

/// Git may quote the URL in parts, or as the user's `insteadOf` rewrote it.
fn without_credentials(message: &str, url: &str) -> String {
    let words = message.split_inclusive([' ', '\'']).map(|word| {
        let (word, end) = word.split_at(word.trim_end_matches([' ', '\'']).len());
        public_url(word) + end
    });
    let user = url.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    let password = user.and_then(|(user, _)| user.split_once(':')).map(|(_, password)| password);
    let secret = password.filter(|password| !password.is_empty());
    secret
        .into_iter()
        .fold(words.collect(), |message: String, secret| message.replace(secret, "***"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_git_says_loses_its_credentials() {
        let said = "unable to access 'https://ci:hunter2@example.com/a?token=abc': bad hunter2";
        assert_eq!(
            without_credentials(said, "https://ci:hunter2@example.com/a?token=abc"),
            "unable to access 'https://example.com/a': bad ***"
        );
    }
}
