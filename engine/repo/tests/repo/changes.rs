//! `changes`, and what it must not do on the way.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tg_repo::Worktree::{self, Deleted, Modified, Unchanged, Untracked};

use crate::scratch::{Scratch, later};

#[track_caller]
fn assert_changes(scratch: &Scratch, relative: &str, expected: &[(&str, bool, Worktree)]) {
    let changes = scratch.repo().changes(relative, later()).unwrap();
    let found: Vec<_> = changes
        .iter()
        .map(|change| (change.path.as_str(), change.staged, change.worktree))
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn each_kind_of_change() {
    let scratch = Scratch::new();
    scratch.write("*", "");
    assert_changes(&scratch, "", &[("*", false, Untracked)]);
    scratch.write(".gitignore", "*.log");
    scratch.commit(&["d/clean", "d/edited", "d/gone", "d/moved", "d/uncached"]);
    for path in ["d/edited", "d/new/a\nb", "d/x.log", "other"] {
        scratch.write(path, "new");
    }
    fs::remove_file(scratch.path("d/gone")).unwrap();
    scratch.git("mv d/moved d/renamed");
    scratch.git("rm --cached d/uncached");
    let index = fs::read(scratch.path(".git/index")).unwrap();
    let expected = [
        ("d/edited", false, Modified),
        ("d/gone", false, Deleted),
        ("d/moved", true, Unchanged),
        ("d/new/a\nb", false, Untracked),
        ("d/renamed", true, Unchanged),
        ("d/uncached", true, Untracked),
    ];
    assert_changes(&scratch, "d", &expected);
    for path in ["*", "absent", "d/clean", ":/"] {
        assert_changes(&scratch, path, &[]);
    }
    assert_eq!(fs::read(scratch.path(".git/index")).unwrap(), index);
}

fn with_submodule() -> Scratch {
    let (scratch, library) = (Scratch::new(), Scratch::new());
    library.commit(&["inner"]);
    scratch.git(&format!("submodule add {} sub", library.root));
    scratch.commit(&["outer"]);
    scratch
}

#[test]
fn a_submodule_or_nested_repository_is_one_entry() {
    let scratch = with_submodule();
    assert_eq!(scratch.repo_at("sub").git_dir(), scratch.path(".git/modules/sub"));
    assert_eq!(scratch.repo().tracks("sub"), Some(true));
    assert_changes(&scratch, "", &[]);
    scratch.write("sub/inner", "edited");
    scratch.git("init nested");
    scratch.write("nested/a", "");
    for index in ["--no-split-index", "--split-index"] {
        scratch.git(&format!("update-index {index}"));
        assert_changes(&scratch, "", &[("nested", false, Untracked), ("sub", false, Modified)]);
        assert_changes(&scratch, "sub/inner", &[("sub/inner", false, Modified)]);
        assert_changes(&scratch, "outer", &[]);
    }
}

#[test]
fn commands_in_the_repositorys_config_are_not_run() {
    let scratch = with_submodule();
    let marker = scratch.path("~/ran");
    let command = format!("\"touch {marker}; false\"");
    let settings = format!(
        "[core]\nfsmonitor={command}\n[FILTER \"a.B\"]\nclean={command}\n[filter.p]\nprocess={command}"
    );
    scratch.write("~/included", settings);
    for git_dir in [".git", ".git/modules/sub"] {
        scratch.git(&format!("config --file {git_dir}/config include.path ~/included"));
        scratch.write(&format!("{git_dir}/info/attributes"), "outer filter=a.B\ninner filter=p");
    }
    // With the size unchanged, git has to compare the content.
    scratch.write("outer", "OUTER");
    scratch.write("sub/inner", "INNER");
    assert_changes(&scratch, "", &[("outer", false, Modified), ("sub", false, Modified)]);
    assert!(!Path::new(&marker).exists());
    scratch.run(&["-c", "core.fsmonitor=", "status"], "");
    assert!(Path::new(&marker).exists(), "plain git should have run the filter");
}

#[test]
fn a_git_that_hangs_is_given_up_on() {
    let scratch = Scratch::new();
    scratch.fifo("~/.gitconfig");
    assert_eq!(scratch.repo().changes("", Instant::now() + Duration::from_millis(50)), None);
}

#[test]
fn an_answer_is_remembered() {
    let scratch = Scratch::new();
    let repo = scratch.repo();
    assert_eq!(repo.changes("", later()), Some(vec![]));
    scratch.write("new", "");
    assert_eq!(repo.changes("", later()), Some(vec![]));
}
