//! Discovery, branches, the stash and operations in progress.

use tg_repo::{Config, Repo};

use crate::scratch::{Scratch, later};

fn each_ref_format() -> impl Iterator<Item = Scratch> {
    [Scratch::new()].into_iter().chain(Scratch::with(&["--ref-format=reftable"]))
}

#[test]
fn discovery_finds_the_nearest_real_repository() {
    let scratch = Scratch::new();
    scratch.commit(&["file"]);
    scratch.write("stray/.git/not-a-repository", "");
    for start in ["", "not/yet/there/", "file/below", "stray", ".git/refs"] {
        assert_eq!(scratch.repo_at(start).root(), scratch.root, "{start}");
    }
    assert!(Repo::discover("", None, None).is_none());

    scratch.git("config alias.shared yes");
    scratch.git("worktree add -b side ../linked");
    let linked = scratch.repo_at("~/linked/deep");
    assert_eq!(linked.git_dir(), scratch.path(".git/worktrees/linked"));
    assert_eq!(linked.branch().as_deref(), Some("side"));
    assert_eq!(linked.config("alias.shared").as_deref(), Some("yes"));
    assert_eq!(linked.tracks("file"), Some(true));
    assert_eq!(linked.changes("", later()), Some(vec![]));
}

#[test]
fn branches_and_the_stash() {
    for scratch in each_ref_format() {
        assert_eq!(scratch.repo().branch().as_deref(), Some("main"));
        assert_eq!(scratch.repo().default_branch(), None);
        scratch.commit(&["a"]);
        scratch.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release/1");
        assert_eq!(scratch.repo().default_branch().as_deref(), Some("release/1"));
        scratch.write("a", "edited");
        assert!(!scratch.repo().has_stash());
        scratch.git("stash");
        scratch.git("pack-refs --all");
        assert!(scratch.repo().has_stash());
        scratch.git("stash drop");
        assert!(!scratch.repo().has_stash());
        scratch.git("checkout --detach");
        assert_eq!(scratch.repo().branch(), None);
    }
}

#[test]
fn operations_in_progress() {
    for scratch in each_ref_format() {
        scratch.commit(&["a"]);
        scratch.git("branch side");
        for branch in ["side", "main"] {
            scratch.git(&format!("checkout {branch}"));
            scratch.write("a", branch);
            scratch.commit(&[]);
        }
        for operation in ["merge", "rebase", "cherry-pick", "revert"] {
            assert!(!scratch.repo().is_merging(), "before {operation}");
            assert!(!scratch.run(&[operation, "side"], "").status.success());
            assert!(scratch.repo().is_merging(), "{operation}");
            scratch.git(&format!("{operation} --abort"));
        }
    }
}

#[test]
fn the_push_branch_agrees_with_a_dry_run() {
    let scratch = Scratch::new();
    scratch.commit(&["a"]);
    scratch.git("init --bare ../remote");
    scratch.git("remote add origin ../remote");
    scratch.git("push --set-upstream origin main");
    scratch.git("checkout -b topic --track origin/main");
    let target = |refspec| {
        let config = Config::load(Some(&scratch.repo()), "/", None, &|_| None);
        config.updates("origin", refspec, "topic").pop().unwrap().target
    };
    // Git refuses this push, so it must not be taken for one to `main`.
    assert_eq!(target(""), "topic");
    for setting in [
        "push.default current",
        "push.default upstream",
        "remote.origin.push HEAD:refs/heads/review",
        "remote.origin.push +refs/heads/*:refs/heads/mine/*",
    ] {
        scratch.git(&format!("config {setting}"));
        for refspec in ["", "topic"] {
            let expected = format!(":refs/heads/{}\t", target(refspec));
            let push = format!("push --dry-run --porcelain origin {refspec}");
            assert!(scratch.git(push.trim_end()).contains(&expected), "{setting} {refspec}");
        }
    }
}

#[test]
fn unique_commits() {
    for scratch in each_ref_format() {
        let unique = |branch| scratch.repo().has_unique_commits(branch, later());
        assert_eq!(unique("main"), Some(false));
        scratch.commit(&["a"]);
        scratch.git("checkout -b topic/é");
        scratch.commit(&["b"]);
        assert_eq!(unique("topic/é"), Some(true));
        for name in ["main", "absent", "", "--all", "topic/*", "topic/é~0", "main..topic/é"] {
            assert_eq!(unique(name), Some(false), "{name}");
        }
        assert_eq!(unique("@{-1}"), None);
        for holder in ["refs/tags/v1", "refs/remotes/origin/topic/é", "refs/heads/copy"] {
            scratch.git(&format!("update-ref {holder} HEAD"));
            assert_eq!(unique("topic/é"), Some(false), "{holder}");
            scratch.git(&format!("update-ref -d {holder}"));
        }
    }
}
