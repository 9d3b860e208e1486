//! What past commits hold, and what they show of how a branch is worked on, and by whom.

use std::time::Instant;

use crate::Repo;
use crate::refs::is_ref_name;

/// How far back a habit is looked for.
const RECENT_COMMITS: &str = "--max-count=20";

/// How a branch's recent commits came to be on it. The first commit of all is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habit {
    /// Those that were made on the branch itself.
    pub direct: u64,
    /// Those that were merged, squashed or rebased onto it.
    pub merged: u64,
    /// Those of the direct ones that `origin` does not have yet.
    pub unpushed: u64,
}

impl Repo {
    /// The habit on a local branch.
    pub fn habit(&self, branch: &str, deadline: Instant) -> Option<Habit> {
        let tip = format!("refs/heads/{branch}");
        let walk = [RECENT_COMMITS, "--first-parent", &tip];
        let recent = self.commits("%H%x00%P%x00%ae%x00%ce%x00%s", &walk, deadline)?;
        let not_pushed = [walk.as_slice(), &["--not", "--remotes=origin"]].concat();
        let not_pushed = self.commits("%H", &not_pushed, deadline)?;
        let mut habit = Habit::default();
        for commit in &recent {
            let fields: Vec<_> = commit.split('\0').collect();
            let [id, parents, author, committer, subject] = fields.as_slice() else { continue };
            if parents.contains(' ') || author != committer || names_a_request(subject) {
                habit.merged += 1;
            } else if !parents.is_empty() {
                habit.direct += 1;
                habit.unpushed += u64::from(not_pushed.iter().any(|other| other == id));
            }
        }
        Some(habit)
    }

    /// Whether the user wrote every commit that only this remote branch holds, as last fetched.
    pub fn is_own_branch(&self, remote: &str, branch: &str, deadline: Instant) -> Option<bool> {
        let name = Some(format!("{remote}/{branch}")).filter(|name| is_ref_name(name))?;
        let (tip, exclude) = (format!("refs/remotes/{name}"), format!("--exclude={name}"));
        let authors = self.commits("%ae", &[&tip, "--not", &exclude, "--remotes"], deadline)?;
        let user = self.config("user.email").unwrap_or_default();
        Some(authors.iter().all(|author| author.eq_ignore_ascii_case(&user)))
    }

    /// Whether `HEAD` has every commit of the ref `name`.
    pub fn has_merged(&self, name: &str, deadline: Instant) -> Option<bool> {
        Some(self.commits("%H", &["--max-count=1", name, "--not", "HEAD"], deadline)?.is_empty())
    }

    /// Whether the commit of the ref `name` has any of the `relative` paths.
    pub fn holds_any(&self, name: &str, relative: &[String], deadline: Instant) -> Option<bool> {
        let paths = relative.iter().map(|path| crate::git::pathspec(path));
        let arguments = Vec::from_iter(["ls-tree", name, "--"].into_iter().chain(paths));
        Some(!self.ask(&arguments, deadline)?.is_empty())
    }

    /// Whether the last commit has anything at or below `relative`.
    pub fn is_committed(&self, relative: &str, deadline: Instant) -> Option<bool> {
        let is_unborn = self.branch().is_some_and(|it| !self.has_ref(&format!("refs/heads/{it}")));
        Some(!is_unborn && self.holds_any("HEAD", &[relative.to_owned()], deadline)?)
    }

    /// A line in `format` for each commit. Unlike `git log`, this starts no program that a setting names.
    fn commits(&self, format: &str, walk: &[&str], deadline: Instant) -> Option<Vec<String>> {
        let format = format!("--format=>{format}");
        let arguments = [&["rev-list", "--ignore-missing", &format], walk, &["--"]].concat();
        let output = self.ask(&arguments, deadline)?;
        let output = String::from_utf8_lossy(&output);
        Some(output.lines().filter_map(|line| line.strip_prefix('>')).map(str::to_owned).collect())
    }
}

/// A forge ends the subject of a squashed pull request with its number, as in `(#12)` or `(!12)`.
fn names_a_request(subject: &str) -> bool {
    let before = subject.strip_suffix(')').map(|it| it.trim_end_matches(char::is_numeric));
    before.is_some_and(|before| before.ends_with("(#") || before.ends_with("(!"))
}
