//! What git is about to commit, read from the index and never from the working tree.
//!
//! This is for git's own hooks, so git runs here with the variables that it gave the hook:
//! `git commit -a` and `git commit PATH` stage into another index, which `GIT_INDEX_FILE` names.

mod blobs;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use self::blobs::Blobs;
use crate::{Git, GitError};

/// After this long, what is left of a comparison counts as added.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Why the staged files cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Git gave no answer.
    #[error(transparent)]
    Git(#[from] GitError),
    /// Git's answer has an unknown shape.
    #[error("git diff printed `{0}`")]
    Unexpected(String),
    /// A merge has conflicts.
    #[error("the index has unmerged paths")]
    Unmerged,
    /// The content of this path cannot be read.
    #[error("{0}: {1}")]
    Blob(String, std::io::Error),
}

/// What a commit does to a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// It is new.
    #[default]
    Added,
    /// Its content or its mode changes.
    Modified,
    /// It had another name.
    Renamed,
    /// It goes.
    Deleted,
}

/// One path that a commit changes.
#[derive(Clone, Debug, Default)]
pub struct StagedFile {
    /// From the root of the repository.
    pub path: String,
    /// What happens to it.
    pub status: Status,
    /// Its size, if it is a regular file.
    pub bytes: Option<u64>,
    /// Whether it starts with bytes that are not text.
    pub is_binary: bool,
    /// Its text, unless it is binary or too large.
    pub text: Option<String>,
    /// For each line of the text, whether no parent commit has it.
    pub is_added: Vec<bool>,
}

impl StagedFile {
    /// A new file that holds `text`.
    pub fn new(path: String, text: String) -> Self {
        let (bytes, is_added) = (Some(text.len() as u64), vec![true; text.lines().count()]);
        Self { path, bytes, is_added, text: Some(text), ..Self::default() }
    }

    /// Each line, and whether the commit adds it.
    pub fn lines(&self) -> impl Iterator<Item = (&str, bool)> {
        self.text.as_deref().unwrap_or_default().lines().zip(self.is_added.iter().copied())
    }

    /// Marks the lines that are kept from `old`.
    fn compare(&mut self, old: &str) {
        let old: Vec<_> = old.lines().collect();
        let new: Vec<_> = self.text.as_deref().unwrap_or_default().lines().collect();
        let deadline = Some(Instant::now() + DIFF_TIME);
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
            if matches!(step, DiffOp::Equal { .. }) {
                self.is_added.get_mut(step.new_range()).unwrap_or_default().fill(false);
            }
        }
    }
}

/// How one path differs from the parents.
struct Difference {
    status: Status,
    /// The staged blob, if it is a regular file.
    blob: Option<String>,
    /// What each parent has in its place.
    old_blobs: Vec<String>,
}

/// The paths that the next commit in this process's repository changes. In a merge, those are the
/// ones that differ from every parent.
pub fn staged_files() -> Result<Vec<StagedFile>, Error> {
    let mut differences = differences(None)?;
    let merge_heads = std::fs::read_to_string(ask(&["rev-parse", "--git-path", "MERGE_HEAD"])?);
    for parent in merge_heads.unwrap_or_default().split_whitespace() {
        let mut others = self::differences(Some(parent))?;
        differences.retain(|path, difference| {
            others.remove(path).map(|other| difference.old_blobs.extend(other.old_blobs)).is_some()
        });
    }
    let mut blobs = Blobs::open()?;
    let read = |(path, difference): (Vec<u8>, Difference)| {
        let path = String::from_utf8_lossy(&path).into_owned();
        let mut file = StagedFile { path, status: difference.status, ..StagedFile::default() };
        let Some(id) = difference.blob else { return Ok(file) };
        let blob = blobs.read(&id).map_err(|cause| Error::Blob(file.path.clone(), cause))?;
        if let Some(text) = blob.text {
            blobs.keep(&text);
            file = StagedFile { status: file.status, ..StagedFile::new(file.path, text) };
            for id in &difference.old_blobs {
                let old = blobs.read(id).map_err(|cause| Error::Blob(file.path.clone(), cause))?;
                file.compare(&old.text.unwrap_or_default());
            }
        }
        Ok(StagedFile { bytes: Some(blob.bytes), is_binary: blob.is_binary, ..file })
    };
    differences.into_iter().map(read).collect()
}

/// How the index differs from `parent`, or from `HEAD` if there is one.
fn differences(parent: Option<&str>) -> Result<BTreeMap<Vec<u8>, Difference>, Error> {
    const DIFF: &str = "diff --cached --raw -z --no-abbrev --find-renames --no-relative --no-color";
    /// Finding the renames in a huge commit is slow, and failing to would reject it.
    const WAIT_FOR_DIFF: Duration = Duration::from_secs(600);
    let arguments: Vec<_> = DIFF.split(' ').chain(parent).chain(["--"]).collect();
    let output = Git::inherited(".").until(Instant::now() + WAIT_FOR_DIFF).run(&arguments)?;
    let mut records = crate::git::records(&output);
    let mut differences = BTreeMap::new();
    while let Some(header) = records.next() {
        let header = String::from_utf8_lossy(header);
        let fields: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, mode, old_id, id, letter] = fields.as_slice() else {
            return Err(Error::Unexpected(header.into_owned()));
        };
        let status = match letter.chars().next() {
            Some('A') => Status::Added,
            Some('D') => Status::Deleted,
            Some('R') => Status::Renamed,
            Some('U') => return Err(Error::Unmerged),
            _ => Status::Modified,
        };
        let path = records.nth(usize::from(status == Status::Renamed));
        let regular = |mode: &str, id: &str| mode.starts_with("100").then(|| id.to_owned());
        let (blob, old_blobs) = (regular(mode, id), Vec::from_iter(regular(old_mode, old_id)));
        let path = path.ok_or_else(|| Error::Unexpected(header.to_string()))?;
        differences.insert(path.to_vec(), Difference { status, blob, old_blobs });
    }
    Ok(differences)
}

/// The one line that git answers in this process's repository.
pub fn ask(arguments: &[&str]) -> Result<String, GitError> {
    Git::inherited(".").line(arguments)
}
