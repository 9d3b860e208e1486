//! Branches, the stash and operations in progress.
//!
//! Refs kept as files are read directly. Refs kept in a reftable are asked of git.

use std::fs;
use std::time::Instant;

use crate::file::{self, join};
use crate::{Repo, git};

/// What the `HEAD` file points at when the real one is in a reftable.
const REFTABLE_HEAD: &str = "refs/heads/.invalid";
const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

impl Repo {
    /// The branch that is checked out, or `None` when `HEAD` is detached.
    pub fn branch(&self) -> Option<String> {
        let mut target = read_symbolic(&join(&self.git_dir, "HEAD"))?;
        if target == REFTABLE_HEAD {
            target = self.ask_symbolic("HEAD")?;
        }
        target.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// The branch that `origin/HEAD` points at, without `origin/`.
    pub fn default_branch(&self) -> Option<String> {
        self.default_branch_of("origin")
    }

    /// The same for any remote.
    pub fn default_branch_of(&self, remote: &str) -> Option<String> {
        let folder = is_ref_name(remote).then(|| format!("refs/remotes/{remote}/"))?;
        let name = format!("{folder}HEAD");
        let target = read_symbolic(&self.common_file(&name))
            .or_else(|| self.uses_reftable().then(|| self.ask_symbolic(&name))?)?;
        target.strip_prefix(&folder).map(str::to_owned)
    }

    /// The refs of the default branch, `origin`'s first, but for the one that is checked out.
    /// Where `origin` does not name that branch, it is the usual one.
    pub fn main_lines(&self) -> Vec<String> {
        let usual = || USUAL_BRANCHES.map(str::to_owned).to_vec();
        let names = self.default_branch().map_or_else(usual, |name| vec![name]);
        let existing = |name: &String| {
            let refs = [format!("refs/remotes/origin/{name}"), format!("refs/heads/{name}")];
            Vec::from_iter(refs.into_iter().filter(|it| self.has_ref(it)))
        };
        let mut refs = names.iter().map(existing).find(|it| !it.is_empty()).unwrap_or_default();
        let own = self.branch();
        refs.retain(|name| own.is_none() || name.strip_prefix("refs/heads/") != own.as_deref());
        refs
    }

    /// Whether there is a ref of this full name.
    pub fn has_ref(&self, name: &str) -> bool {
        let is_packed = || {
            let packed = file::read(&self.common_file("packed-refs"), file::Links::Follow);
            memchr::memmem::find(&packed.unwrap_or_default(), format!(" {name}\n").as_bytes())
        };
        is_ref_name(name)
            && (fs::metadata(self.common_file(name)).is_ok_and(|found| found.is_file())
                || is_packed().is_some()
                || self.reftable_holds(&[name]))
    }

    /// Whether anything is stashed.
    pub fn has_stash(&self) -> bool {
        // The log is the list of stashes, and stays in place when the ref is packed.
        fs::metadata(self.common_file("logs/refs/stash")).is_ok_and(|log| log.len() > 0)
            || file::exists(&self.common_file("refs/stash"))
            || self.reftable_holds(&["refs/stash"])
    }

    /// Whether a merge, rebase, cherry-pick or revert is in progress.
    pub fn is_merging(&self) -> bool {
        let files = ["MERGE_HEAD", "rebase-merge", "rebase-apply", "sequencer"];
        let refs = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];
        files.iter().chain(&refs).any(|name| file::exists(&join(&self.git_dir, name)))
            || self.reftable_holds(&refs)
    }

    /// Whether a local branch has commits that no other branch, tag or remote ref holds.
    /// A branch that does not exist has none.
    pub fn has_unique_commits(&self, branch: &str, deadline: Instant) -> Option<bool> {
        if branch == "-" || branch.contains("@{") {
            // Git expands these to the name of some other branch.
            return None;
        }
        if !is_ref_name(branch) {
            return Some(false);
        }
        let tip = format!("refs/heads/{branch}");
        let exclude = format!("--exclude={branch}");
        let walk = ["rev-list", "--max-count=1", "--ignore-missing", &tip];
        let others = ["--not", &exclude, "--branches", "--tags", "--remotes", "--"];
        Some(!self.ask(&[walk.as_slice(), &others].concat(), deadline)?.is_empty())
    }

    fn uses_reftable(&self) -> bool {
        file::exists(&self.common_file("reftable"))
    }

    fn reftable_holds(&self, names: &[&str]) -> bool {
        let holds = |name| self.ask(&["rev-parse", "--verify", name], git::soon()).is_some();
        self.uses_reftable() && names.iter().copied().any(holds)
    }

    fn ask_symbolic(&self, name: &str) -> Option<String> {
        let output = self.ask(&["symbolic-ref", name], git::soon())?;
        String::from_utf8_lossy(&output).lines().next().map(str::to_owned)
    }
}

fn read_symbolic(path: &str) -> Option<String> {
    Some(file::read_line(path)?.strip_prefix("ref:")?.trim_ascii().to_owned())
}

/// Whether git would take the text as a name, and not as a pattern or a revision expression.
pub fn is_ref_name(name: &str) -> bool {
    let is_special = |c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c);
    !name.contains(is_special) && !name.contains("..") && !name.split('/').any(str::is_empty)
}
