//! Where the branches and the stashes point.
//!
//! Git's files are read directly, since a second process would double the cost of a call.

use std::fs;
use std::path::{Path, PathBuf};

use tg_base::file::entries;

use crate::committed::Versions;
use crate::error::Result;
use crate::step::Head;
use crate::timeline::Timeline;
use crate::version::Version;

pub const HEAD: &str = "HEAD";
pub const BRANCHES: &str = "refs/heads/";
/// What a ref that points at another starts with.
pub const SYMBOLIC: &str = "ref: ";

fn text(path: PathBuf) -> String {
    let bytes = tg_base::file::read_start(path, 64 << 20).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_end().to_owned()
}

fn is_object(word: &str) -> bool {
    word.len() >= 40 && word.bytes().all(|it| it.is_ascii_hexdigit())
}

fn add_loose(common: &Path, folder: &str, refs: &mut Versions) {
    for entry in fs::read_dir(common.join(folder)).into_iter().flatten().flatten() {
        let name = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            add_loose(common, &format!("{name}/"), refs);
        } else if let Some(commit) = Some(text(entry.path())).filter(|it| is_object(it))
            && !name.ends_with(".lock")
        {
            refs.insert(name, Version::Git(commit));
        }
    }
}

impl Timeline {
    fn git_dir(&self) -> &Path {
        Path::new(self.repo.as_ref().map_or("", |repo| repo.git_dir()))
    }

    /// The directory that all of the repository's working trees share.
    fn common_dir(&self) -> PathBuf {
        self.git_dir().join(text(self.git_dir().join("commondir")))
    }

    /// The refs whose names start with the folder `prefix`.
    pub(crate) fn refs_in(&self, prefix: &str) -> Result<Versions> {
        let common = self.common_dir();
        let is_table = common.join("reftable").exists();
        let listed = if is_table {
            let output = self.ask(&["for-each-ref", "--format=%(objectname) %(refname)"], "")?;
            String::from_utf8_lossy(&output).into_owned()
        } else {
            text(common.join("packed-refs"))
        };
        let lines = listed.lines().filter_map(|line| line.split_once(' '));
        let wanted = lines.filter(|(commit, name)| name.starts_with(prefix) && is_object(commit));
        let mut refs =
            wanted.map(|(it, name)| (name.to_owned(), Version::Git(it.into()))).collect();
        add_loose(&common, prefix, &mut refs);
        Ok(refs)
    }

    /// The branches, and `head` as one more ref.
    pub(crate) fn refs(&self, head: &Head) -> Result<Versions> {
        let mut refs = self.refs_in(BRANCHES)?;
        let symbolic = head.branch.as_ref().map(|name| format!("{SYMBOLIC}{BRANCHES}{name}"));
        refs.extend(symbolic.or(head.commit.clone()).map(|it| (HEAD.to_owned(), Version::Git(it))));
        Ok(refs)
    }

    /// The branches that other working trees have checked out, and so are theirs to move.
    pub(crate) fn branches_elsewhere(&self) -> Vec<String> {
        let (common, own) = (self.common_dir(), self.git_dir().canonicalize().ok());
        let trees = entries(&common.join("worktrees")).chain([common.clone()]);
        let heads = trees.filter(|it| it.canonicalize().ok() != own).map(|it| text(it.join(HEAD)));
        heads.filter_map(|head| Some(head.strip_prefix(SYMBOLIC)?.to_owned())).collect()
    }

    /// Each stash's commit and message, newest first.
    pub(crate) fn stashes(&self) -> Vec<(String, Version)> {
        let common = self.common_dir();
        let stash = |commit: &str, message: &str| {
            is_object(commit).then(|| (commit.to_owned(), Version::Git(message.to_owned())))
        };
        if common.join("reftable").exists() {
            let output = self.ask(&["stash", "list", "--format=%H %gs"], "").unwrap_or_default();
            let listed = String::from_utf8_lossy(&output);
            let lines = listed.lines().filter_map(|line| line.split_once(' '));
            return lines.filter_map(|(commit, message)| stash(commit, message)).collect();
        }
        let log = text(common.join("logs/refs/stash"));
        let lines = log.lines().rev().map(|line| line.split_once('\t').unwrap_or((line, "")));
        lines.filter_map(|(about, message)| stash(about.split(' ').nth(1)?, message)).collect()
    }

    /// Whether the last move of `HEAD` was a reset.
    pub(crate) fn was_reset(&self) -> bool {
        let log = text(self.git_dir().join("logs/HEAD"));
        log.lines().next_back().is_some_and(|line| line.contains("\treset: "))
    }
}
