//! The facts that come from a git repository.

use std::collections::BTreeSet;
use std::rc::Rc;

use tg_base::paths;
use tg_policy::Fact;
use tg_policy::compiled::stars_match;
use tg_repo::{Change, Habit, Repo, Worktree};

use super::{Subject, Value};
use crate::action::{Detail, Target};
use crate::disk::Entry;
use crate::host::host_of;
use crate::text::{HOLE, covers, has_hole, is_blank_hole};

impl<'s> Subject<'s> {
    pub(super) fn git_fact(&self, fact: Fact, enough: u64) -> Option<Value<'s>> {
        match fact {
            Fact::FileIgnored
            | Fact::FileTracked
            | Fact::FileCommitted
            | Fact::FileAmongTracked
            | Fact::FileInRepo
            | Fact::FileChanges
            | Fact::FileChanged => {
                Some(self.path_in_git(fact, &self.file()?.target).unwrap_or(Value::Unknown))
            }
            Fact::RepoFiles => {
                let project = self.disk.project();
                let count =
                    tg_repo::count_files(project, enough, self.disk.repo(project).as_deref());
                Some(Value::counted(count, enough))
            }
            Fact::PushBranch | Fact::PushDefault | Fact::PushOwn => self.push_fact(fact),
            Fact::GitBranch
            | Fact::GitOnDefault
            | Fact::GitHasStash
            | Fact::GitMerging
            | Fact::GitUnstaged
            | Fact::GitLeftOut
            | Fact::GitDirectCommits
            | Fact::GitDirectPercent
            | Fact::GitDirectUnpushed
            | Fact::GitUnmerged => self.repo_fact(fact),
            _ => None,
        }
    }

    pub(super) fn repo(&self) -> Option<Rc<Repo>> {
        self.disk.repo(self.cwd())
    }

    /// The branch that an earlier command has switched to, or else the one that git is on.
    fn branch(&self) -> Option<String> {
        self.command.and_then(|command| command.branch.clone()).or_else(|| self.repo()?.branch())
    }

    fn repo_fact(&self, fact: Fact) -> Option<Value<'s>> {
        if has_hole(self.cwd()) {
            return Some(Value::Unknown);
        }
        let repo = &*self.repo()?;
        Some(match fact {
            Fact::GitBranch => Value::one(self.branch()?),
            Fact::GitOnDefault => {
                Value::Bool(self.branch().is_some_and(|name| Some(name) == repo.default_branch()))
            }
            Fact::GitHasStash => Value::Bool(repo.has_stash()),
            Fact::GitMerging => Value::Bool(repo.is_merging()),
            // Git would look at every file, which is most of what a commit costs the hook.
            Fact::GitUnstaged if self.is_staged(repo.root(), Worktree::Untracked) => {
                Value::many([""; 0])
            }
            Fact::GitUnstaged => self.disk.changes(repo, "").map_or(Value::Unknown, |changes| {
                let left = changes.into_iter().filter(|change| {
                    change.worktree != Worktree::Unchanged
                        && !self.is_staged(&paths::join(repo.root(), &change.path), change.worktree)
                });
                Value::many(left.map(|change| change.path))
            }),
            Fact::GitLeftOut => self.left_out(repo),
            Fact::GitDirectCommits | Fact::GitDirectPercent | Fact::GitDirectUnpushed => {
                let habit = repo.habit(&self.branch()?, self.disk.deadline());
                habit.map_or(Value::Unknown, |Habit { direct, merged, unpushed }| {
                    Value::Number(match fact {
                        Fact::GitDirectCommits => direct,
                        Fact::GitDirectUnpushed => unpushed,
                        _ => (100 * direct).checked_div(direct + merged).unwrap_or(0),
                    })
                })
            }
            _ => {
                let mut unmerged = Vec::new();
                for branch in self.command?.operands() {
                    match repo.has_unique_commits(&branch.text, self.disk.deadline()) {
                        Some(has) if branch.is_known() => {
                            unmerged.extend(has.then_some(&branch.text))
                        }
                        _ => return Some(Value::Unknown),
                    }
                }
                Value::many(unmerged)
            }
        })
    }

    /// The unstaged files that the session itself has changed.
    fn left_out(&self, repo: &Repo) -> Value<'s> {
        // Git stages nothing if one of the paths that it is given names no file.
        let mut staged = self.command.into_iter().flat_map(|command| command.staged.iter());
        let is_nothing = |path: &str| {
            self.disk.entry(path) == Entry::Missing
                && paths::below(path, repo.root()).and_then(|it| repo.tracks(it)) != Some(true)
        };
        if staged.any(|staged| staged.target.local(self.disk).is_some_and(is_nothing)) {
            return Value::Unknown;
        }
        let changed = self.value(Fact::SessionChanged, 0);
        let own = changed.texts().filter_map(|path| Some((path, paths::below(path, repo.root())?)));
        let own: Vec<_> =
            own.filter(|(path, _)| !self.is_staged(path, Worktree::Untracked)).collect();
        if own.is_empty() {
            return Value::many([""; 0]);
        }
        let unstaged = self.value(Fact::GitUnstaged, 0);
        if *unstaged == Value::Unknown {
            return Value::Unknown;
        }
        // Git names only the folder, where all that is in one is untracked.
        let is_left = |path: &&str| {
            unstaged.texts().any(|left| paths::below(path, left.trim_end_matches('/')).is_some())
                && !repo.is_ignored(path, false)
        };
        Value::many(own.into_iter().map(|(_, path)| path).filter(is_left).map(str::to_owned))
    }

    /// Whether the call stages `path`, which is in this `state`, before this command.
    fn is_staged(&self, path: &str, state: Worktree) -> bool {
        let mut staged = self.command.into_iter().flat_map(|command| command.staged.iter());
        staged.any(|staged| {
            !(staged.tracked_only && state == Worktree::Untracked)
                && covers(staged.target.resolved(self.disk), path)
        })
    }

    fn path_in_git(&self, fact: Fact, target: &Target) -> Option<Value<'s>> {
        let (known, path) = (target.known_part(self.disk)?, target.resolved(self.disk));
        let entry = self.disk.entry(known);
        let directory = if entry == Entry::Directory { known } else { paths::parent(known)? };
        let Some(repo) = self.disk.repo(directory) else {
            return (!matches!(fact, Fact::FileChanges | Fact::FileChanged))
                .then_some(Value::Bool(false));
        };
        let relative = |path| paths::below(path, repo.root());
        Some(match fact {
            Fact::FileInRepo => Value::Bool(!relative(path)?.is_empty()),
            Fact::FileIgnored => {
                Value::Bool(repo.is_ignored(relative(path)?, !matches!(entry, Entry::File(_))))
            }
            Fact::FileAmongTracked => Value::Bool(repo.tracks(relative(directory)?)?),
            Fact::FileCommitted if has_hole(path) => return None,
            Fact::FileCommitted => Value::Bool(
                entry != Entry::Directory
                    && repo.is_committed(relative(path)?, self.disk.deadline())?,
            ),
            Fact::FileTracked => Value::Bool(repo.tracks(relative(known)?)?),
            _ => {
                // Where nothing is, nothing can be lost, and git need not be started.
                let changes = if entry == Entry::Missing {
                    Vec::new()
                } else {
                    self.disk.changes(&repo, relative(known)?)?
                };
                let at_stake = changes.into_iter().filter(|change| {
                    !has_hole(path) || covers(path, &paths::join(repo.root(), &change.path))
                });
                let work = at_stake.map(|change| (kinds_of_work(&change), change.path));
                if fact == Fact::FileChanged {
                    let lost = work.filter(|(kinds, _)| kinds.iter().any(|kind| self.loses(kind)));
                    Value::many(lost.map(|(_, path)| path))
                } else {
                    Value::many(work.flat_map(|(kinds, _)| kinds).collect::<BTreeSet<_>>())
                }
            }
        })
    }

    /// Whether the action's change reaches this kind of work.
    fn loses(&self, kind: &str) -> bool {
        use tg_policy::Change::{Clean, Reset, Restore};
        match self.file().and_then(|file| file.change) {
            Some(Restore) => kind == MODIFIED,
            Some(Reset) => kind != UNTRACKED,
            Some(Clean) => kind == UNTRACKED,
            _ => true,
        }
    }

    fn push_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let Detail::Push { remote, branch, .. } = &self.action?.detail else { return None };
        let Some(target) = branch.as_deref().filter(|it| !is_blank_hole(it)) else {
            return Some(Value::Unknown);
        };
        let tag = target.strip_prefix("refs/tags/").or_else(|| target.strip_prefix("tags/"));
        Some(match fact {
            Fact::PushBranch => Value::one(tag.unwrap_or(target)),
            _ if tag.is_some() => Value::Bool(false),
            _ if has_hole(target) => Value::Unknown,
            Fact::PushDefault => {
                let defaults = [remote, "origin"].map(|it| self.repo()?.default_branch_of(it));
                let is_covered = |name: &String| stars_match(target, '*', name);
                Value::Bool(
                    matches!(target, "*" | "refs/*") || defaults.iter().flatten().any(is_covered),
                )
            }
            _ => Value::maybe(self.repo().map_or(Some(!target.contains('*')), |repo| {
                repo.is_own_branch(remote, target, self.disk.deadline())
            })),
        })
    }

    /// The host of a remote that is given by name or by address.
    pub(super) fn remote_host(&self, remote: &str) -> String {
        let url = self.repo().and_then(|repo| repo.config(&format!("remote.{remote}.url")));
        url.as_deref()
            .or(remote.contains([':', '/']).then_some(remote))
            .map_or_else(|| HOLE.to_string(), host_of)
    }

    pub(super) fn remote_hosts(&self) -> Vec<String> {
        let repo = self.disk.repo(self.disk.project());
        repo.iter().flat_map(|repo| repo.remote_urls()).map(|url| host_of(&url)).collect()
    }
}

const MODIFIED: &str = "modified";
const UNTRACKED: &str = "untracked";

fn kinds_of_work(change: &Change) -> Vec<&'static str> {
    let unstaged = match change.worktree {
        Worktree::Modified => Some(MODIFIED),
        Worktree::Untracked => Some(UNTRACKED),
        Worktree::Unchanged | Worktree::Deleted => None,
    };
    unstaged.into_iter().chain(change.staged.then_some("staged")).collect()
}
