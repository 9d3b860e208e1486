//! What a call changed, whose change that is, and what is told of it.

use std::fs;

use serde_json::json;

use super::*;

#[test]
fn work_that_vanishes_is_told_of_and_the_command_brings_it_back() {
    let sandbox = project();
    let before = tree(&sandbox);
    let answer = make(sandbox.write("dist/app.js", "built"), "git clean -fdxq; : > src/edited.js");
    let (told, shown) = (answer.context(), answer.json()["systemMessage"].to_string());
    assert!(
        told.contains(".env, notes.md, src/edited.js") && shown.contains("notes.md"),
        "{answer:?}"
    );
    let command = told.split('`').nth(1).unwrap();
    assert_eq!(sandbox.shell(command).verdict(), "pass");
    assert_eq!(sandbox.tg(&command.split(' ').skip(1).collect::<Vec<_>>()).code, 0);
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn ordinary_work_is_not_told_of() {
    let sandbox = project();
    sandbox.write("src/clean.js", "  clean\n");
    for command in [
        "sed -i 's/^ *//' src/clean.js; echo ';' >> src/edited.js",
        "mkdir gen dist; echo a > gen/a.txt; echo b > dist/b.js; echo c > run.log",
        "rm -r gen dist run.log",
        "mv notes.md plans.md",
        "git stash -uq",
        "git stash pop -q",
        "git checkout -qb topic && git add -A && git commit -qm Work && git checkout -q main",
        "git commit -qm Other --allow-empty && git rebase -q main topic",
        "rm src/clean.js",
    ] {
        assert_eq!(make(&sandbox, command).stdout, "", "{command}");
    }
    assert_eq!(run(sandbox.write("scratch.txt", "mine"), "rm scratch.txt").stdout, "");
}

#[test]
fn a_read_only_call_keeps_nothing_and_any_other_does() {
    let sandbox = project();
    let is_kept = || sandbox.path("~/.local/state/token-guard/undo-v1").exists();
    for command in [
        "cd src && cat clean.js | head -3; ls -la 2>/dev/null",
        "git status --short && git diff --stat; git log -3 --oneline; git branch -a; git stash list",
        "sed -n '1,5p' notes.md; awk '$1 > 2 { print $1 }' notes.md; find src -name '*.js' | xargs wc -l",
        "A=1; for f in a b; do echo $f; done; bash -lc 'rg clean src' | sort | uniq -c",
    ] {
        sandbox.shell(command);
        assert!(!is_kept(), "{command}");
    }
    for command in [
        "sed -n 'w out' notes.md",
        "awk '{ print > \"out\" }' notes.md",
        "git branch -m a b",
        "./tool --dry-run",
    ] {
        sandbox.shell(command);
        assert!(is_kept(), "{command}");
        fs::remove_dir_all(store(&sandbox).parent().unwrap()).unwrap();
    }
}

#[test]
fn undos_walk_back_and_can_be_undone() {
    let sandbox = project();
    let mut trees = vec![tree(&sandbox)];
    for command in ["echo one > a.txt", "rm -r src", "true; make"] {
        run(&sandbox, command);
        trees.push(tree(&sandbox));
    }
    assert_eq!(
        undo(&sandbox, &["--dry-run"])["restored"],
        json!(["src/", "src/clean.js", "src/edited.js"])
    );
    assert_eq!(tree(&sandbox), trees[2]);
    undo(&sandbox, &[]);
    assert_eq!(tree(&sandbox), trees[1]);
    let last = undo(&sandbox, &[]);
    assert_eq!((tree(&sandbox), undo(&sandbox, &[])["id"].is_null()), (trees[0].clone(), true));
    undo(&sandbox, &[last["undo"].as_str().unwrap()]);
    assert_eq!(tree(&sandbox), trees[1]);
    assert_eq!(sandbox.tg(&["undo", "999"]).code, 2);
}

#[test]
fn a_file_that_changed_again_is_left_unless_forced_and_is_then_kept() {
    let sandbox = project();
    make(&sandbox, "echo bad | tee notes.md src/clean.js staged.js");
    sandbox.write("notes.md", "rewritten\n");
    assert_eq!(undo(&sandbox, &["--", "src"])["restored"], json!(["src/clean.js"]));
    assert_eq!(skipped(&undo(&sandbox, &[])), ["notes.md"]);
    let forced = undo(&sandbox, &["--force"]);
    assert_eq!(sandbox.read("notes.md"), "my notes\n");
    undo(&sandbox, &[forced["undo"].as_str().unwrap()]);
    assert_eq!(sandbox.read("notes.md"), "rewritten\n");
}

#[test]
fn what_a_call_names_comes_back_outside_the_project_and_without_git() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path(".git")).unwrap();
    sandbox
        .write("data/a/b.csv", "rows")
        .write("~/docs/deep/cv.txt", "cv")
        .write("~/.profile", "mine");
    run(&sandbox, "rm -r data ~/docs; echo x > ~/.profile");
    assert_eq!(skipped(&undo(&sandbox, &[])), [""; 0]);
    let files = ["data/a/b.csv", "~/docs/deep/cv.txt", "~/.profile"];
    assert_eq!(files.map(|it| sandbox.read(it)), ["rows", "cv", "mine"]);
}

#[test]
fn a_call_with_no_result_ends_at_the_next_and_a_persons_edit_is_not_its() {
    let sandbox = project();
    Call::shell(&sandbox, "session", "make clean");
    bash(&sandbox, "rm notes.md");
    let (_, answer) = Call::begin(&sandbox, "session", "Bash", json!({ "command": "rm -r src" }));
    assert!(answer.stdout.contains("work-vanished"), "{answer:?}");
    bash(&sandbox, "rm -r src; echo person > staged.js");
    assert_eq!(undo(&sandbox, &[])["label"], "rm -r src");
    assert_eq!(undo(&sandbox, &[])["restored"], json!(["notes.md"]));
    assert_eq!(sandbox.read("staged.js") + &sandbox.read("src/edited.js"), "person\nnew\n");

    make(&sandbox, "echo one > a.txt");
    make(sandbox.write("a.txt", "person").write("b.txt", "person"), "echo two > c.txt");
    assert_eq!(steps(&sandbox)[0].1, ["c.txt"]);
}

#[test]
fn parallel_calls_sessions_and_working_trees_do_not_mix() {
    let sandbox = project();
    sandbox.git(&["worktree", "add", "--quiet", "../linked"]);
    let [long, other] = ["a", "b"].map(|session| Call::shell(&sandbox, session, "make"));
    bash(&sandbox, "rm staged.js");
    other.end();
    write(&sandbox, "a", "parallel.txt", "mine");
    bash(&sandbox, "rm notes.md; git -C ../linked commit -qm Elsewhere --allow-empty");
    long.end();
    let changed = steps(&sandbox).into_iter().map(|(_, paths)| paths.concat());
    assert_eq!(changed.collect::<Vec<_>>(), ["parallel.txt", "staged.js", "notes.md"]);

    // An agent's bare undo takes its own session's last call.
    Call::shell(&sandbox, "b", "tg undo");
    assert_eq!(undo(&sandbox, &[])["restored"], json!(["staged.js"]));
    assert_eq!(sandbox.tg(&["undo", "--list", "--json", "--root", "../linked"]).json(), json!([]));
}

#[test]
fn a_call_that_never_ran_takes_no_blame_for_later_work() {
    for (waiting, file) in [("git reset --hard", "new.txt"), ("rm notes.md", "notes.md")] {
        let sandbox = project();
        Call::shell(&sandbox, "other", waiting);
        make(sandbox.write(file, "later work"), &format!("rm {file}"));
        assert_eq!(undo(&sandbox, &[])["restored"], json!([file]), "{waiting}");
        assert_eq!(sandbox.read(file), "later work");
    }
}

#[test]
fn it_works_after_the_project_is_renamed() {
    let mut sandbox = project();
    let before = everything(&sandbox);
    make(&sandbox, "git reset -q --hard; git clean -fdxq");
    fs::rename(&sandbox.project, sandbox.path("~/renamed")).unwrap();
    sandbox.project = sandbox.path("~/renamed");
    undo(&sandbox, &[]);
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn a_file_that_only_stops_being_ignored_is_not_the_calls() {
    let sandbox = project();
    make(sandbox.write("dist/app.js", "built"), "rm .gitignore");
    assert_eq!(steps(&sandbox)[0].1, [".gitignore"]);
}
