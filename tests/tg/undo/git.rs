//! Branches, the index and the stash, and a repository that must be left as it is.

use super::*;

const PRUNE: &str = "git reflog expire --expire=now --all && git gc -q --prune=now";

#[test]
fn what_git_took_comes_back_even_after_it_is_pruned() {
    for command in [
        "git reset -q --hard HEAD~1",
        "git branch -D spike",
        "git stash drop -q",
        "git checkout -qf spike",
        "git commit -qam Amended --amend",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a", "1").commit().git(&["checkout", "-qb", "spike"]);
        sandbox.write("idea", "spike").commit().git(&["checkout", "-q", "main"]);
        sandbox
            .write("a", "2")
            .write("b", "2")
            .commit()
            .write("b", "stashed")
            .git(&["stash", "-q"]);
        sandbox.write("a", "staged").git(&["add", "a"]);
        let before = everything(sandbox.write("a", "unstaged"));
        run(&sandbox, command);
        let after = everything(&sandbox);
        let prune = PRUNE.replace("--all", "HEAD main");
        assert_eq!(bash(&sandbox, &prune).code, 0);
        let report = undo(&sandbox, &[]);
        assert_eq!((everything(&sandbox), skipped(&report)), (before, vec![]), "{command}");
        assert_eq!(sandbox.git(&["fsck", "--no-dangling"]), "", "{command}");
        undo(&sandbox, &[report["undo"].as_str().unwrap()]);
        assert_eq!(everything(&sandbox), after, "{command}");
    }
}

#[test]
fn a_branch_that_has_moved_on_is_left_and_the_lost_edit_still_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "1").commit().write("b", "2").commit().write("a", "edited");
    run(&sandbox, "git reset -q --hard HEAD~1");
    sandbox.write("c", "later").commit();
    assert_eq!(skipped(&undo(&sandbox, &[])), ["refs/heads/main"]);
    assert_eq!((sandbox.read("a"), sandbox.path("b").exists()), ("edited".to_owned(), false));
}

#[test]
fn nothing_is_put_in_the_repository_and_the_store_is_one_that_git_reads() {
    let sandbox = project();
    let files = || bash(&sandbox, "find .git -type f | sort | xargs cksum").stdout;
    let before = files();
    write(&sandbox, "session", "notes.md", "changed");
    make(&sandbox, "rm .env src/clean.js");
    sandbox.tg(&["breaker", "checkpoint"]);
    assert_eq!(files(), before);
    let (store, all) = (store(&sandbox), "--batch-all-objects");
    assert!(
        sandbox
            .git(&["--git-dir", store.to_str().unwrap(), "cat-file", "--batch", all])
            .contains("my notes")
    );
    assert_eq!(store.metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn no_command_of_the_repositorys_runs_and_bytes_come_back_whatever_its_attributes() {
    let sandbox = Sandbox::new();
    for key in ["filter.x.clean", "filter.x.smudge"] {
        sandbox.git(&["config", key, "touch ~/ran; tr a-z n-za-m"]);
    }
    sandbox.write(".gitattributes", "*.x filter=x\n*.txt text ident\n*.bat eol=crlf\n");
    sandbox
        .write("clean.x", "plain\n")
        .write("dirty.x", "old\n")
        .write("run.bat", "a\r\n")
        .commit();
    sandbox.write("dirty.x", "new\n").write("dos.txt", "$Id: 1 $\r\nb\n");
    sandbox.git(&["config", "core.fsmonitor", "touch ~/ran"]);
    fs::remove_file(sandbox.path("~/ran")).unwrap();
    let before = tree(&sandbox);
    make(&sandbox, "rm *.x *.txt *.bat");
    undo(&sandbox, &[]);
    assert_eq!((tree(&sandbox), sandbox.path("~/ran").exists()), (before, false));
}
