//! `tg init --target git`, proved by real commits.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::git_hook::{KEY, assert_rejected, assert_silent, commit_all, git, script};
use crate::sandbox::{Run, Sandbox, TG};

const INIT: [&str; 3] = ["init", "--target", "git"];

fn init(sandbox: &Sandbox) -> Run {
    let run = sandbox.tg(&INIT);
    assert_eq!(run.code, 0, "{run:?}");
    run
}

/// Everything below `directory`: each name, mode, link and content.
fn tree(directory: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let (link, bytes) = (fs::read_link(&path).ok(), fs::read(&path).ok());
        lines.push(format!("{path:?} {:?} {link:?} {bytes:?}", metadata.permissions()));
        lines.extend(if metadata.is_dir() { tree(&path) } else { Vec::new() });
    }
    lines.sort();
    lines
}

fn git_findings(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.tg(&["doctor", "--json"]).json();
    let findings = report.get("findings").unwrap().as_array().unwrap().iter();
    let of_git = findings.filter(|it| it["subject"] == "git");
    of_git.map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_installs_once_guards_commits_and_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let before = tree(&sandbox.project);
    assert!(sandbox.tg(&["init", "--target", "git", "--dry-run"]).stdout.contains("+#!/bin/sh"));
    assert_eq!(tree(&sandbox.project), before);
    init(&sandbox);
    assert_eq!(init(&sandbox).stdout.matches("unchanged").count(), 2);
    assert_eq!(sandbox.tg(&["status", "--json"]).json()["git"]["guarded"], true);
    assert_eq!(sandbox.tg(&["uninstall"]).code, 0);
    assert_eq!(tree(&sandbox.project), before);
    assert_eq!(sandbox.tg(&["status", "--json"]).json()["git"]["guarded"], false);

    init(&sandbox);
    assert_silent(&commit_all(sandbox.write("a", "clean")));
    assert_rejected(&commit_all(sandbox.write("a", KEY)), &["a:1"]);
}

#[test]
fn a_foreign_hook_keeps_its_name_arguments_and_neighbours_and_comes_back() {
    let sandbox = Sandbox::new();
    script(&sandbox, "scripts/hook", "#!/bin/sh\n. \"$(dirname \"$0\")/library.sh\"\n");
    sandbox.write(".git/hooks/library.sh", "echo \"${0##*/} $*\" >> ~/log; test ! -e ~/refuse\n");
    for name in ["pre-commit", "commit-msg"] {
        symlink("../../scripts/hook", sandbox.path(&format!(".git/hooks/{name}"))).unwrap();
    }
    let before = tree(&sandbox.project);
    init(&sandbox);
    init(&sandbox);
    assert_eq!(sandbox.tg(&["uninstall", "--target", "git"]).code, 0);
    assert_eq!(tree(&sandbox.project), before);

    init(&sandbox);
    assert_silent(&commit_all(&sandbox));
    assert_eq!(sandbox.read("~/log"), "pre-commit \ncommit-msg .git/COMMIT_EDITMSG\n");
    assert_rejected(&commit_all(sandbox.write("~/refuse", "")), &[]);
    assert_rejected(&commit_all(sandbox.write("a", KEY)), &["a:1"]);
}

#[test]
fn a_hook_that_replaced_ours_never_overwrites_the_earlier_one() {
    let sandbox = Sandbox::new();
    script(&sandbox, ".git/hooks/pre-commit", "#!/bin/sh\necho first\n");
    init(&sandbox);
    script(&sandbox, ".git/hooks/pre-commit", "#!/bin/sh\necho second\n");
    assert_eq!(git_findings(&sandbox), ["missing-events"]);
    assert_eq!(sandbox.tg(&INIT).code, 1);
    sandbox.tg(&["uninstall"]);
    assert!(sandbox.read(".git/hooks/pre-commit").contains("second"));
    assert!(sandbox.read(".git/hooks.before-token-guard/pre-commit").contains("first"));
}

#[test]
fn hooks_path_and_worktrees_are_respected() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", "1").commit().git(&["worktree", "add", "--quiet", "../other"]);
    let run = sandbox.run(sandbox.command(TG).args(INIT).current_dir(sandbox.path("~/other")), "");
    assert!(run.code == 0 && sandbox.path(".git/hooks/pre-commit").exists(), "{run:?}");
    sandbox.write("~/other/b", KEY).git(&["-C", "../other", "add", "b"]);
    assert_rejected(&git(&sandbox, &["-C", "../other", "commit", "-m", "Work"]), &["b:1"]);

    sandbox.git(&["config", "core.hooksPath", "it's my hooks"]);
    script(&sandbox, "it's my hooks/pre-commit", "#!/bin/sh\necho theirs\n");
    sandbox.run(sandbox.command(TG).args(INIT).current_dir(sandbox.path("src")), "");
    assert_rejected(&commit_all(sandbox.write("c", KEY)), &["theirs", "c:1"]);
}

#[test]
fn a_tracked_or_generated_hook_is_left_alone_with_the_line_to_add() {
    let cases = [
        (".githooks", "#!/bin/sh\n", ".githooks/other", "Add this line to it: if command -v tg"),
        (".husky/_", "#!/bin/sh\n", ".husky/_/h", "Add this line to .husky/pre-commit"),
        (".git/hooks", "#!/bin/sh\n# call_lefthook\n", "lefthook.yml", "token-guard: { run:"),
    ];
    for (directory, text, neighbour, advice) in cases {
        let (sandbox, hook) = (Sandbox::new(), format!("{directory}/pre-commit"));
        script(&sandbox, &hook, text);
        sandbox.write(neighbour, "").write(".gitignore", ".husky/_\n").commit();
        sandbox.git(&["config", "core.hooksPath", directory]);
        let run = sandbox.tg(&INIT);
        assert!(run.code == 1 && run.stdout.contains(advice), "{run:?}");
        assert_eq!(sandbox.read(&hook), text);
    }
}

#[test]
fn the_advised_lines_guard_commits_and_count_as_installed() {
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", Path::new(TG).parent().unwrap().display());
    let sandbox = Sandbox::new().env("PATH", &path);
    sandbox.write(".husky/_/h", "").git(&["config", "core.hooksPath", ".husky/_"]);
    let advice = sandbox.tg(&INIT).stdout;
    for name in ["pre-commit", "commit-msg"] {
        script(&sandbox, &format!(".husky/_/{name}"), &format!("sh -e .husky/{name} \"$@\"\n"));
        let (_, rest) = advice.split_once(&format!(".husky/{name}: ")).unwrap();
        sandbox.write(&format!(".husky/{name}"), rest.lines().next().unwrap());
    }
    init(&sandbox);
    assert_eq!(sandbox.tg(&["status", "--json"]).json()["git"]["guarded"], true);
    assert_silent(&commit_all(&sandbox));
    assert_rejected(&commit_all(sandbox.write("a", KEY)), &["a:1"]);
}

#[test]
fn the_pre_commit_framework_is_given_its_legacy_hook() {
    let sandbox = Sandbox::new();
    let generated = "#!/bin/sh\n# File generated by pre-commit\nexec \"$0.legacy\"\n";
    script(&sandbox, ".git/hooks/pre-commit", generated);
    init(&sandbox);
    assert_eq!(sandbox.read(".git/hooks/pre-commit"), generated);
    assert_rejected(&commit_all(sandbox.write("a", KEY)), &["a:1"]);
    sandbox.tg(&["uninstall"]);
    assert!(!sandbox.path(".git/hooks/pre-commit.legacy").exists());
}

#[test]
fn without_tg_commits_go_on_and_doctor_says_so() {
    let sandbox = Sandbox::new();
    let git_directory = sandbox.git(&["--exec-path"]);
    let sandbox = sandbox.env("PATH", &format!("{}:/usr/bin:/bin", git_directory.trim()));
    init(&sandbox);
    let moved = sandbox.read(".git/hooks/pre-commit").replace(TG, "/gone/tg");
    sandbox.write(".git/hooks/pre-commit", moved);
    assert_silent(&commit_all(sandbox.write("a", KEY)));
    assert_eq!(git_findings(&sandbox), ["missing-binary"]);
    init(&sandbox);
    assert_eq!(git_findings(&sandbox), [""; 0]);
}
