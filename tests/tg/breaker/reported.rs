//! Edits and runs that an agent reports itself, through the library.

use std::fs;
use std::path::Path;

use tg::reported::{guard_edit, record_edit, record_run};
use tg_base::{Machine, paths};
use tg_breaker::{Breaker, Circuit, Pattern, Written};

/// Runs `test` on the breaker of an empty repository.
fn in_project(test: impl FnOnce(&Breaker<'_>, &Path)) {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("app");
    let mut git = std::process::Command::new("git");
    assert!(git.args(["init", "--quiet", "--template="]).arg(&root).status().unwrap().success());
    let machine = Machine::new([("HOME".to_owned(), paths::of(home.path()))]);
    test(&tg::guard(machine).breaker(&root).unwrap(), &root);
}

#[test]
fn reported_edits_and_runs_trip_the_breaker_and_are_rolled_back() {
    in_project(|breaker, root| {
        fs::write(root.join("a.js"), "start\n").unwrap();
        for round in 1..=3 {
            assert!(guard_edit(breaker, "a.js", "mcp").unwrap().allowed);
            fs::write(root.join("a.js"), format!("try{round}\nmore{round}\n")).unwrap();
            let edits = record_edit(breaker, "./a.js", Written::Disk).unwrap().edits;
            assert_eq!(edits.first().map(|it| it.added), Some(2));
            let ran = record_run(breaker, "npm test", 1, "TypeError: no price", "").unwrap();
            assert_eq!((ran.streak, ran.dead_end.is_some()), (round, round == 3));
        }
        assert_eq!(guard_edit(breaker, "b.js", "mcp").unwrap().decision, "block");
        assert_eq!(breaker.status().unwrap().assessment.fingerprint_pattern, Pattern::Repeat);
        assert!(guard_edit(breaker, "../b.js", "mcp").is_err());
        assert_eq!(breaker.rollback(None).unwrap().restored, ["a.js"]);
        assert_eq!(fs::read_to_string(root.join("a.js")).unwrap(), "start\n");
    });
}

#[test]
fn diffs_and_texts_show_a_flip_flop_without_the_disk() {
    in_project(|breaker, _| {
        record_run(breaker, "npm test", 1, "TypeError: no price", "").unwrap();
        let record = |written| record_edit(breaker, "a.js", written).unwrap().circuit;
        assert_eq!(record(Written::Diff("@@ -1 +1,2 @@\n f()\n+check()")), Circuit::Closed);
        assert_eq!(record(Written::Diff("-check()")), Circuit::Closed);
        assert_eq!(record(Written::Texts("f()\n", Some("f()\ncheck()\n"))), Circuit::Open);
    });
}
