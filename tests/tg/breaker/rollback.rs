//! Checkpoints and rollback, on real git.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Agent, CART, cart, checkpoints, errors, project};
use crate::sandbox::{Sandbox, TG};

/// Every entry of the working tree, with its mode and its bytes or target.
fn tree(sandbox: &Sandbox) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let (mut entries, mut folders) = (BTreeMap::new(), vec![sandbox.project.clone()]);
    while let Some(folder) = folders.pop() {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| !path.ends_with(".git")) {
            let metadata = path.symlink_metadata().unwrap();
            folders.extend(metadata.is_dir().then(|| path.clone()));
            let target = path.read_link().map(|it| it.into_os_string().into_encoded_bytes());
            let bytes = target.or_else(|_| fs::read(&path)).unwrap_or_default();
            entries.insert(path, (metadata.mode(), bytes));
        }
    }
    entries
}

fn rollback(sandbox: &Sandbox, id: &[&str]) -> Value {
    let run = sandbox.tg(&[&["breaker", "rollback", "--json"], id].concat());
    assert_eq!(run.code, i32::from(run.json()["skipped"] != json!([])), "{run:?}");
    run.json()
}

/// Rolls back what `agent` does, undoes that, and undoes the undoing.
fn round_trip(sandbox: &Sandbox, agent: impl FnOnce()) {
    let before = tree(sandbox);
    agent();
    let after = tree(sandbox);
    assert_ne!(before, after);
    let mut id = Vec::new();
    for wanted in [&before, &after, &before] {
        let report = rollback(sandbox, &id.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!((&tree(sandbox), &report["skipped"]), (wanted, &json!([])));
        id = vec![report["backup"].as_str().unwrap().to_owned()];
    }
}

fn put_on_path(sandbox: Sandbox, git_script: &str) -> Sandbox {
    let path = std::env::var("PATH").unwrap();
    sandbox
        .write("~/bin/git", format!("#!/bin/sh\nPATH='{path}'\n{git_script}\nexec git \"$@\"\n"));
    fs::set_permissions(sandbox.path("~/bin/git"), Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{path}", sandbox.path("~/bin").display());
    sandbox.env("PATH", &path)
}

#[test]
fn every_kind_of_change_is_taken_back_and_git_is_left_alone() {
    let sandbox = project();
    let odd = [
        "with space.txt",
        "-rf",
        "quo\"te\\.txt",
        "new\nline",
        "ünï 😀.txt",
        ":(top)*",
        "tab\t[a]",
    ];
    for name in odd.into_iter().chain([
        "old.txt",
        "gone.txt",
        "tool.sh",
        "lib/a/one.txt",
        "lib/two.txt",
        "swap",
        "private",
    ]) {
        sandbox.write(name, name);
    }
    sandbox.write("logo.png", b"\x89PNG\0\xff\r\n");
    symlink("old.txt", sandbox.path("link")).unwrap();
    fs::set_permissions(sandbox.path("private"), Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.commit().write("tool.sh", "stashed").git(&["stash", "--quiet"]);
    sandbox.write("staged.txt", "staged").git(&["add", "staged.txt"]);
    sandbox.write("staged.txt", "and more").write("untracked.txt", "mine");
    let git = || {
        let refs = sandbox.git(&["for-each-ref", "refs/heads", "refs/stash", "refs/tags"]);
        (
            refs,
            sandbox.read(".git/HEAD"),
            fs::read(sandbox.path(".git/index")).unwrap(),
            sandbox.git(&["reflog", "--all"]),
        )
    };
    let untouched = git();

    round_trip(&sandbox, || {
        for name in odd.into_iter().chain([
            CART,
            "staged.txt",
            "untracked.txt",
            "deep/new/file.txt",
            "empty/new.txt",
        ]) {
            sandbox.edit(name, "changed");
        }
        sandbox.edit("logo.png", b"\0\x01\xfe");
        for command in [
            "mv old.txt new.txt",
            "rm gon*.txt private",
            "chmod +x tool.sh",
            "ln -sf new.txt link",
            "ln -s nowhere dangling",
            "mv lib moved",
            "rm swap && mkdir swap && echo x > swap/inner",
            "cp new.txt src",
        ] {
            sandbox.execute(command);
        }
    });
    assert_eq!(git(), untouched);
    assert_eq!(sandbox.git(&["fsck", "--no-dangling"]), "");
}

#[test]
fn what_a_person_changed_survives() {
    let sandbox = project();
    for name in ["before", "between", "after", "alone", "announced", "failed"] {
        sandbox.write(name, "old");
    }
    sandbox.commit().edit(CART, "agent");
    sandbox.write("before", "person").edit("before", "person, agent");
    sandbox.edit("between", "agent");
    sandbox.write("between", "agent, person").edit("between", "agent, person, agent");
    sandbox.edit("after", "agent");
    sandbox.edit("created", "agent");
    sandbox.write("theirs", "person").edit("theirs", "person, agent");
    let input = |name| json!({ "file_path": sandbox.path(name), "content": "x" });
    for name in ["announced", "failed"] {
        sandbox.tool("Write", input(name));
    }
    for name in ["after", "created", "alone", "announced", "failed", "new"] {
        sandbox.write(name, "person");
    }
    sandbox.result("PostToolUseFailure", "Write", &input("failed"), json!("The file has changed."));

    let mut wanted = tree(&sandbox);
    wanted.get_mut(&sandbox.path(CART)).unwrap().1 = cart("return 0;").into();
    let report = rollback(&sandbox, &[]);
    assert_eq!(tree(&sandbox), wanted);
    let skipped: Vec<_> =
        report["skipped"].as_array().unwrap().iter().map(|it| &it["file"]).collect();
    assert_eq!(skipped, ["after", "before", "between", "created", "theirs"]);

    sandbox.write(CART, "person");
    assert_eq!(
        rollback(&sandbox, &[report["backup"].as_str().unwrap()])["skipped"][0]["file"],
        CART
    );
    assert_eq!(sandbox.read(CART), "person");
}

#[test]
fn with_no_write_recorded_nothing_is_restored() {
    let sandbox = project();
    assert!(sandbox.tg(&["breaker", "rollback"]).stderr.contains("no checkpoint yet"));
    let taken = sandbox.tg(&["breaker", "checkpoint", "--json", "--", "--odd label"]).json();
    assert_eq!(sandbox.git(&["rev-parse", "HEAD"]).trim(), taken["commit"]);
    assert_eq!(
        rollback(sandbox.write(CART, "person"), &[taken["ref"].as_str().unwrap()])["backup"],
        Value::Null
    );
    assert_eq!(sandbox.read(CART), "person");
    assert_eq!(sandbox.tg(&["breaker", "rollback", "HEAD"]).code, 2);
}

#[test]
fn a_pass_is_the_new_way_back_and_old_checkpoints_go() {
    let sandbox = project();
    sandbox.user_policy("limits.max_checkpoints = 3");
    for version in ["one", "two", "three", "four"] {
        sandbox.edit(CART, version);
        sandbox.ran("cargo test", 0, "");
    }
    sandbox.edit(CART, "broken");
    rollback(&sandbox, &[]);
    assert_eq!(sandbox.read(CART), "four");
    let kept = sandbox.tg(&["breaker", "checkpoint", "--list", "--json"]).json();
    rollback(&sandbox, &[kept[0]["id"].as_str().unwrap()]);
    assert_eq!(sandbox.read(CART), "two");
    assert_eq!(checkpoints(&sandbox, ".").iter().filter(|it| it["green"] == true).count(), 3);
}

#[test]
fn a_repository_with_no_commit_and_a_nested_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "first").git(&["init", "--quiet", "nested"]);
    round_trip(&sandbox, || drop(["a.txt", "b.txt"].map(|name| sandbox.edit(name, "agent"))));
    assert!(!sandbox.path(".git/index").exists());
}

#[test]
fn a_linked_worktree_has_its_own_breaker() {
    let mut sandbox = project();
    let main = sandbox.project.clone();
    sandbox.git(&["worktree", "add", "--quiet", "../linked"]);
    sandbox.project = sandbox.path("~/linked");
    round_trip(&sandbox, || drop(sandbox.trip()));
    assert_eq!(sandbox.circuit(), "OPEN");
    sandbox.project = main;
    assert_eq!(sandbox.edit(CART, "x").0.decision(), "pass");
}

#[test]
fn line_ends_filters_and_a_conflict_come_back_byte_for_byte() {
    let sandbox = project();
    for (key, value) in [
        ("filter.rot.clean", "tr a-z n-za-m"),
        ("filter.rot.smudge", "tr a-z n-za-m"),
        ("core.safecrlf", "true"),
    ] {
        sandbox.git(&["config", key, value]);
    }
    sandbox
        .write(".gitattributes", "*.txt text\n*.rot filter=rot\n")
        .write("a.rot", "plain\n")
        .commit();
    sandbox.git(&["switch", "--quiet", "--create", "other"]);
    sandbox.write(CART, "theirs").commit().git(&["switch", "--quiet", "main"]);
    sandbox.write(CART, "ours").commit().run(sandbox.command("git").args(["merge", "other"]), "");
    sandbox.write("dos.txt", "one\r\ntwo\r\n");
    round_trip(&sandbox, || {
        drop(["dos.txt", "a.rot", CART].map(|name| sandbox.edit(name, "x\r\ny\n")))
    });
    assert!(sandbox.git(&["status", "--short"]).contains("UU src/cart.js"));
}

#[test]
fn an_ignored_file_comes_back_and_one_that_was_not_kept_is_left() {
    let sandbox = project();
    sandbox.write(".gitignore", "local.cfg\n").write("local.cfg", "mine");
    fs::File::create(sandbox.path("huge.bin")).unwrap().set_len(17 << 20).unwrap();
    for name in ["local.cfg", "huge.bin"] {
        sandbox.edit(name, "agent");
    }
    let skipped = rollback(&sandbox, &[])["skipped"].clone();
    assert_eq!(
        skipped[0],
        json!({ "file": "huge.bin", "reason": "it is too large or cannot be read" })
    );
    assert_eq!(sandbox.read("local.cfg") + &sandbox.read("huge.bin"), "mineagent");
}

#[test]
fn a_folder_that_became_a_link_is_not_followed() {
    let sandbox = project();
    sandbox.edit(CART, "agent");
    fs::rename(sandbox.path("src"), sandbox.path("~/elsewhere")).unwrap();
    symlink("../elsewhere", sandbox.path("src")).unwrap();
    assert_eq!(rollback(&sandbox, &[])["skipped"][0]["file"], CART);
    assert_eq!(sandbox.read("~/elsewhere/cart.js"), "agent");
    assert_eq!(sandbox.tg(&["breaker", "checkpoint"]).code, 0);
}

#[test]
fn a_kill_halfway_loses_nothing() {
    let sandbox = project();
    let name = |number| format!("many/{number:03}.txt");
    for number in 0..200 {
        sandbox.write(&name(number), "old");
    }
    let before = tree(sandbox.commit());
    sandbox.execute("sed -i s/old/new/ many/*.txt");
    let after = tree(&sandbox);

    let mut child =
        sandbox.command(TG).args(["breaker", "rollback"]).stdout(Stdio::null()).spawn().unwrap();
    while sandbox.read(&name(0)) == "new" && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!((0..200).all(|number| ["old", "new"].contains(&sandbox.read(&name(number)).as_str())));

    assert_eq!((&rollback(&sandbox, &[])["skipped"], tree(&sandbox)), (&json!([]), before));
    for backup in checkpoints(&sandbox, ".").iter().skip(1) {
        rollback(&sandbox, &[backup["id"].as_str().unwrap()]);
    }
    assert_eq!(tree(&sandbox), after);
}

#[test]
fn only_the_first_edit_starts_git() {
    let sandbox = put_on_path(project(), "echo >> ~/started");
    sandbox.edit(CART, "one");
    fs::remove_file(sandbox.path("~/started")).unwrap();
    sandbox.edit(CART, "two");
    sandbox.execute("cat src/cart.js");
    assert!(!sandbox.path("~/started").exists());
}

#[test]
fn a_slow_git_gives_a_partial_checkpoint_in_time() {
    let sandbox =
        put_on_path(project(), "case \"$*\" in *status*--ignored*) exec sleep 600;; esac");
    sandbox.write("untracked.txt", "mine");
    for name in [CART, "untracked.txt"] {
        sandbox.edit(name, "agent");
    }
    assert_eq!(sandbox.breaker()["lastCheckpoint"]["partial"], true);
    let report = rollback(&sandbox, &[]);
    assert_eq!(report["restored"], json!([CART, "untracked.txt"]));
}

#[test]
fn scripts_are_rolled_back_but_not_what_the_command_cannot_have_done() {
    let sandbox = project();
    sandbox.write("a.txt", "a").commit().execute("git ls-files '*.txt' | tr -d ' ' | xargs rm");
    assert_eq!(rollback(&sandbox, &[])["restored"], json!(["a.txt"]));
    for command in [
        "mkdir -p src && ./build.sh",
        "chmod -R u+w src; sleep 9",
        "git restore . && ./serve",
        "git clean -fd; ./serve",
    ] {
        let sandbox = project();
        sandbox.shell(command);
        sandbox.write(CART, "person").write("src/mine.md", "person").ran(command, 0, "");
        assert_eq!(rollback(&sandbox, &[])["skipped"].as_array().unwrap().len(), 2, "{command}");
        assert_eq!(sandbox.read(CART) + &sandbox.read("src/mine.md"), "personperson");
    }
}

#[test]
fn a_move_is_taken_back_at_both_ends_and_at_any_size() {
    let sandbox = project();
    sandbox.user_policy("limits.undo_wait_ms = 600_000");
    (0..1100).for_each(|number| _ = sandbox.write(&format!("pages/{number}.md"), "page"));
    sandbox.write(".gitignore", "*.sqlite\n").commit().write("dev.sqlite", "rows");
    let before = tree(sandbox.write("~/Downloads/data.csv", "rows"));
    for command in ["mv ~/Downloads/data.csv data.csv", "mv dev.sqlite dev.old", "mv pages old"] {
        sandbox.execute(command);
    }
    assert_eq!((&rollback(&sandbox, &[])["skipped"], tree(&sandbox) == before), (&json!([]), true));
    assert_eq!(sandbox.read("~/Downloads/data.csv"), "rows");
}

#[test]
fn the_way_back_is_where_the_failing_command_last_passed() {
    let sandbox = project();
    sandbox.edit(CART, cart("return 1;"));
    sandbox.ran("npm test", 0, "");
    for guess in ["a", "b", "c"] {
        sandbox.edit(CART, cart(&format!("return cart.{guess};")));
        sandbox.ran("npx vitest run src/other.test.ts", 0, "");
        sandbox.ran("npm test", 1, &errors("a"));
    }
    assert_eq!(rollback(&sandbox, &[])["restored"], json!([CART]));
    assert_eq!(sandbox.read(CART), cart("return 1;"));
}
