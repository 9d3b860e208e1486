//! The store's size and age, and what is past a limit.

use super::*;

fn objects(sandbox: &Sandbox) -> usize {
    bash(sandbox, &format!("find '{}/objects' -type f", store(sandbox).display()))
        .stdout
        .lines()
        .count()
}

#[test]
fn clean_files_and_an_unchanged_tree_add_no_content() {
    let sandbox = project();
    make(sandbox.write("dist/app.js", "built").write("node_modules/a/a.js", "dependency"), "true");
    // The edited, staged, untracked and ignored files, and what is staged.
    assert_eq!(objects(&sandbox), 5);
    make(&sandbox, "touch notes.md");
    assert_eq!((objects(&sandbox), steps(&sandbox).len()), (5, 0));
}

#[test]
fn the_oldest_steps_go_when_the_store_is_full() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("limits.undo_max_bytes = 400_000");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let call = Call::shell(&sandbox, "session", "make");
        sandbox.write("data.bin", Vec::from_iter((0..60_000).map(|_| random.u8(..))));
        call.end();
    }
    let bytes =
        sandbox.tg(&["status", "--json"]).json()["undo"]["project"]["bytes"].as_u64().unwrap();
    assert!((120_000..500_000).contains(&bytes) && steps(&sandbox).len() < 8, "{bytes}");
    assert_eq!(undo(&sandbox, &[])["restored"], json!(["data.bin"]));
}

#[test]
fn old_steps_go_but_a_backup_stays_until_a_purge_that_names_it() {
    let sandbox = project();
    write(&sandbox, "session", "notes.md", "agent");
    let backup = sandbox.tg(&["breaker", "rollback", "--json"]).json()["backup"].clone();
    sandbox.user_policy("limits.undo_days = 0");
    fs::remove_file(store(&sandbox).join("lock")).unwrap();
    fs::remove_dir_all(sandbox.path("~/.local/state/token-guard/breaker-v1")).unwrap();
    make(&sandbox, "true");
    assert_eq!(steps(&sandbox).len(), 1);
    assert_eq!(sandbox.tg(&["breaker", "rollback", backup.as_str().unwrap()]).code, 0);
    assert_eq!(sandbox.read("notes.md"), "agent");
    let told = sandbox.tg(&["uninstall", "--purge", "--dry-run"]).stdout;
    assert!(
        told.contains(&format!("Would delete the rollback backup {}", backup.as_str().unwrap())),
        "{told}"
    );
}

#[test]
fn a_large_file_is_reported_once_and_never_lost_by_an_undo() {
    let sandbox = project();
    sandbox.user_policy("limits.undo_max_file_bytes = 100").write("big.bin", [7; 200]);
    let told = [(); 2].map(|()| sandbox.shell("make").stdout.contains("no copy of big.bin"));
    assert_eq!(told, [true, false]);
    run(&sandbox, "mv big.bin moved.bin");
    assert_eq!(skipped(&undo(&sandbox, &["--force"])), ["big.bin", "moved.bin"]);
    assert!(sandbox.path("moved.bin").exists());
}

#[test]
fn a_store_that_fails_or_no_time_is_reported_and_blocks_nothing() {
    let (broken, hurried) = (project(), project());
    broken.user_policy("on_error = 'deny'").write("~/.local/state/token-guard/undo-v1", "a file");
    hurried.user_policy("limits.undo_wait_ms = 0");
    for answer in [broken, hurried].map(|it| it.shell("make")) {
        assert!(
            answer.decision() == "pass" && answer.stdout.contains("work-not-kept"),
            "{answer:?}"
        );
    }
}
