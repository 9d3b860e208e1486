//! The ledger under load, damage and hostile names.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};
use tg_session::{Happening, Ledger, journal};

use super::{lines, with};
use crate::sandbox::{Sandbox, TG, back_date};

fn state_dir(sandbox: &Sandbox) -> String {
    sandbox.path("~/.local/state/token-guard").to_str().unwrap().to_owned()
}

fn only_journal(sandbox: &Sandbox) -> PathBuf {
    let [file] = journal::files(&state_dir(sandbox)).try_into().unwrap();
    file
}

fn calls(sandbox: &Sandbox) -> u64 {
    Ledger::open(&state_dir(sandbox), "session", None, jiff::Timestamp::now()).state().calls
}

#[test]
fn parallel_hooks_lose_no_finished_record_though_some_are_killed() {
    let sandbox = Sandbox::new();
    let (mut random, mut finished) = (fastrand::Rng::with_seed(7), Vec::new());
    for round in 0..3 {
        let start =
            |_| sandbox.command(TG).args(["hook", "claude"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut hooks: Vec<_> = (0..64).map(start).collect();
        for (number, hook) in hooks.iter_mut().enumerate() {
            let payload = sandbox.output_payload(&format!("cat {round}-{number}"), "text");
            hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
            if random.u8(..4) == 0 {
                std::thread::sleep(std::time::Duration::from_micros(random.u64(..3000)));
                hook.kill().unwrap();
            }
        }
        let done = hooks
            .iter_mut()
            .enumerate()
            .filter_map(|(it, hook)| hook.wait().unwrap().success().then_some(it));
        finished.extend(done.map(|number| sandbox.path(&format!("{round}-{number}"))));
        // What a hook leaves if it dies in the middle of its write.
        let mut file =
            std::fs::OpenOptions::new().append(true).open(only_journal(&sandbox)).unwrap();
        file.write_all(br#"{"tg_session":1,"time":17"#).unwrap();
    }
    let mut recorded = Vec::new();
    let read = journal::read(&only_journal(&sandbox), |record, _| {
        if let Happening::Result(delivery) = &record.what {
            recorded.extend(delivery.read.iter().map(PathBuf::from));
        }
    });
    assert_eq!(read.unwrap(), 1, "only the last tear has no record after it");
    assert!(finished.len() > 100 && finished.iter().all(|path| recorded.contains(path)));
    assert_eq!(calls(&sandbox), recorded.len() as u64);
}

#[test]
fn a_damaged_snapshot_is_made_again_from_the_journal() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", lines(100)).after_read("a.txt");
    let snapshot = only_journal(&sandbox).with_extension("state");
    let whole = std::fs::read(&snapshot).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        for damaged in [&flipped[..], &whole[..at]] {
            std::fs::write(&snapshot, damaged).unwrap();
            assert_eq!(calls(&sandbox), 1);
        }
    }
    assert!(sandbox.after_read("a.txt").stdout.contains("[duplicate-read]"));
}

#[test]
fn a_state_folder_that_cannot_be_written_changes_no_safety_verdict() {
    let verdicts = |sandbox: &Sandbox| {
        sandbox.user_policy("on_error = 'deny'").write("a.txt", lines(400));
        let result = sandbox.after_read("a.txt");
        assert_eq!((result.code, result.stdout.as_str(), result.stderr.as_str()), (0, "", ""));
        ["git push --force origin main", "cat .env", "cat a.txt"]
            .map(|it| sandbox.shell(it).decision())
    };
    let blocked = Sandbox::new();
    blocked.write("~/.local/state", "a file");
    assert_eq!(verdicts(&blocked), ["deny", "ask", "pass"]);

    #[cfg(target_os = "linux")]
    {
        let full = Sandbox::new();
        assert_eq!(verdicts(&full), ["deny", "ask", "pass"]);
        let log = full.path("~/.local/state/token-guard/log/decisions.jsonl");
        for file in [only_journal(&full).with_extension("state"), log, only_journal(&full)] {
            std::fs::remove_file(&file).unwrap();
            std::os::unix::fs::symlink("/dev/full", &file).unwrap();
            full.write("a.txt", "");
            assert_eq!(verdicts(&full), ["deny", "ask", "pass"]);
        }
    }
}

#[test]
fn no_id_leads_out_of_the_state_folder() {
    let sandbox = Sandbox::new();
    let ids = ["../../x", "/tmp/x", "..\\..\\x", "a\0b", &"x".repeat(5000)];
    for id in ids {
        let extra = json!({ "session_id": id, "agent_id": id });
        assert_eq!(
            sandbox.hook("claude", &with(sandbox.output_payload("ls", "a"), extra)).stderr,
            ""
        );
    }
    assert_eq!(journal::files(&state_dir(&sandbox)).len(), ids.len());
    let names = |path| {
        Vec::from_iter(
            std::fs::read_dir(sandbox.path(path)).unwrap().map(|it| it.unwrap().file_name()),
        )
    };
    assert_eq!([names("~/.local"), names("~/.local/state")], [["state"], ["token-guard"]]);
}

#[test]
fn explain_goes_by_the_session_and_adds_nothing_to_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", lines(100)).after_read("a.txt");
    let explained =
        sandbox.tg(&["policy", "explain", "--json", &sandbox.read_payload("a.txt").to_string()]);
    assert_eq!(explained.json()["effects"][0]["rule"], "duplicate-read");
    assert_eq!(calls(&sandbox), 1);
}

/// Reports the result of a call with its own `id` in `session`.
fn finish_call(sandbox: &Sandbox, session: &str, id: &str) {
    let ids = json!({ "session_id": session, "tool_use_id": id });
    sandbox.hook("claude", &with(sandbox.output_payload("ls", "a"), ids));
}

#[test]
fn a_journal_is_kept_for_thirty_days() {
    for (days, is_kept) in [(29, true), (31, false)] {
        let sandbox = Sandbox::new();
        finish_call(&sandbox, "old", "a");
        let journal = only_journal(&sandbox);
        for file in journal.parent().unwrap().read_dir().unwrap() {
            back_date(file.unwrap().path(), days * 24);
        }
        finish_call(&sandbox, "new", "b");
        assert_eq!([journal.exists(), journal.with_extension("state").exists()], [is_kept; 2]);
    }
}

#[test]
fn a_week_without_a_call_resets_the_count() {
    for (days, expected) in [(6, 2), (8, 1)] {
        let sandbox = Sandbox::new();
        finish_call(&sandbox, "session", "a");
        let journal = only_journal(&sandbox);
        let earlier = |line: &str| {
            let mut record: Value = serde_json::from_str(line).unwrap();
            record["time"] = (record["time"].as_u64().unwrap() - days * 86_400_000).into();
            format!("{record}\n")
        };
        let text: String = fs::read_to_string(&journal).unwrap().lines().map(earlier).collect();
        fs::write(&journal, text).unwrap();
        fs::remove_file(journal.with_extension("state")).unwrap();
        finish_call(&sandbox, "session", "b");
        assert_eq!(calls(&sandbox), expected, "{days}");
    }
}

#[test]
fn a_journal_stops_growing_at_32_mebibytes_and_the_count_goes_on() {
    let sandbox = Sandbox::new();
    finish_call(&sandbox, "session", "a");
    let mut journal = fs::File::options().append(true).open(only_journal(&sandbox)).unwrap();
    journal.set_len((32 << 20) - 1).and_then(|()| journal.write_all(b"\n")).unwrap();
    finish_call(&sandbox, "session", "b");
    assert_eq!((journal.metadata().unwrap().len(), calls(&sandbox)), (32 << 20, 2));
}
