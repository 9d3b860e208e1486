//! What the breaker keeps, and for how long.

use std::fs;

use serde_json::Value;

use super::{Agent, checkpoints, project, state_folder};
use crate::sandbox::{Sandbox, back_date};

fn refs(sandbox: &Sandbox) -> usize {
    checkpoints(sandbox, ".").len()
}

fn checkpoint(sandbox: &Sandbox, root: &str) {
    assert_eq!(sandbox.tg(&["breaker", "checkpoint", "--root", root]).code, 0);
}

/// Makes the last edit or run of the only project seem `hours` ago.
fn idle_for(sandbox: &Sandbox, hours: i64) {
    let file = state_folder(sandbox).join("state.jsonl");
    let text = fs::read_to_string(&file).unwrap();
    let (head, rest) = text.split_once('\n').unwrap();
    let mut head: Value = serde_json::from_str(head).unwrap();
    head["active"] = (head["active"].as_i64().unwrap() - hours * 3_600_000).into();
    fs::write(file, format!("{head}\n{rest}")).unwrap();
}

#[test]
fn a_projects_state_goes_after_ninety_days() {
    for (days, is_kept) in [(89, true), (91, false)] {
        let sandbox = project();
        checkpoint(&sandbox, ".");
        let folder = state_folder(&sandbox);
        back_date(&folder, days * 24);
        sandbox.write("~/other/a", "").tg(&["run", "--root", "../other", "--", "true"]);
        assert_eq!(folder.exists(), is_kept, "{days}");
    }
}

#[test]
fn the_backup_of_a_rollback_outlives_its_project() {
    let sandbox = project();
    sandbox.write("notes.txt", "old").commit().execute("sed -i s/old/new/ notes.txt");
    assert_eq!(sandbox.tg(&["breaker", "rollback"]).code, 0);
    back_date(state_folder(&sandbox), 91 * 24);
    sandbox.write("~/other/a", "").tg(&["run", "--root", "../other", "--", "true"]);
    let backup = checkpoints(&sandbox, ".").pop().unwrap();
    sandbox.tg(&["breaker", "rollback", backup["id"].as_str().unwrap()]);
    assert_eq!(sandbox.read("notes.txt"), "new");
}

#[test]
fn a_project_that_is_taken_up_again_keeps_its_own_and_expires_the_others() {
    let sandbox = project();
    checkpoint(&sandbox, ".");
    idle_for(&sandbox, 100 * 24);
    let (own, other) = (state_folder(&sandbox), state_folder(&sandbox).with_file_name("other"));
    fs::create_dir(&other).unwrap();
    [&own, &other].into_iter().for_each(|folder| back_date(folder, 100 * 24));
    checkpoint(&sandbox, ".");
    assert_eq!((own.exists(), other.exists(), refs(&sandbox)), (true, false, 2));
}

#[test]
fn purging_all_state_takes_the_checkpoints_of_every_project() {
    let sandbox = project();
    checkpoint(&sandbox, ".");
    let purge = |flags: &[&str]| {
        let mut command = sandbox.command(crate::sandbox::TG);
        sandbox
            .run(command.current_dir(&sandbox.home).args(["uninstall", "--purge"]).args(flags), "");
        refs(&sandbox)
    };
    assert_eq!([purge(&["--dry-run"]), purge(&[])], [1, 0]);
}

#[test]
fn purging_a_project_takes_checkpoints_that_lost_their_state_but_not_another_worktrees() {
    let sandbox = project();
    checkpoint(&sandbox, ".");
    fs::remove_dir_all(state_folder(&sandbox)).unwrap();
    sandbox.git(&["worktree", "add", "--quiet", "../linked"]);
    checkpoint(&sandbox, "../linked");
    let run = sandbox.tg(&["uninstall", "--purge-breaker"]);
    assert!(run.stdout.contains("Deleted refs/token-guard/checkpoints/cp-"), "{run:?}");
    assert_eq!([".", "../linked"].map(|root| checkpoints(&sandbox, root).len()), [0, 1]);
}

#[test]
fn a_problem_is_forgotten_after_a_day() {
    let sandbox = project();
    sandbox.round("a");
    idle_for(&sandbox, 23);
    assert_eq!(sandbox.breaker()["failingCommand"], "npm test");
    idle_for(&sandbox, 2);
    assert_eq!(sandbox.breaker()["failingCommand"], Value::Null);
}

#[test]
fn the_last_thirty_logs_are_kept_and_a_draft_for_a_day() {
    let sandbox = project();
    sandbox.tg(&["run", "--", "false"]);
    let logs = state_folder(&sandbox).join("logs");
    (2..=30).for_each(|number| fs::write(logs.join(format!("run-{number}.log")), "").unwrap());
    for (draft, hours) in [(".tmpA", 23), (".tmpB", 25)] {
        fs::write(logs.join(draft), "").unwrap();
        back_date(logs.join(draft), hours);
    }
    sandbox.tg(&["run", "--", "false"]);
    let kept = ["run-1.log", "run-2.log", "run-31.log", ".tmpA", ".tmpB"];
    assert_eq!(kept.map(|name| logs.join(name).exists()), [false, true, true, true, false]);
}

#[test]
fn the_last_twenty_checkpoints_are_kept() {
    let sandbox = project();
    (0..21).for_each(|_| checkpoint(&sandbox, "."));
    assert_eq!(refs(&sandbox), 20);
}

#[test]
fn of_a_log_over_32_mebibytes_the_start_and_the_end_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.tg(&["run", "--", r#"echo first; yes "$(printf %9999s .)" | head -n 3600; echo last"#]);
    let log = fs::read_to_string(state_folder(&sandbox).join("logs/run-1.log")).unwrap();
    assert!(log.starts_with("first\n") && log.ends_with("\nlast\n"));
    assert!(log.len() < 33 << 20 && log.contains("[The middle of this log was not kept.]"));
}
