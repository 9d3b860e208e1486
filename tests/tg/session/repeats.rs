//! Lines that the agent has already are not sent again, and all others are.

use serde_json::{Value, json};

use super::{lines, replacement, with};
use crate::sandbox::Sandbox;

/// The lines `first` to `last` of `text`.
fn part(text: &str, first: usize, last: usize) -> String {
    text.split_inclusive('\n').take(last).skip(first - 1).collect()
}

impl Sandbox {
    /// What replaces the output of `command`, or nothing.
    pub(super) fn shortened(&self, command: &str, output: &str) -> String {
        let run = self.hook("claude", &self.output_payload(command, output));
        replacement(&run)["stdout"].as_str().unwrap_or_default().to_owned()
    }

    /// The same in Codex, for the call with this `id`.
    pub(super) fn shortened_in_codex(&self, id: &str, command: &str, output: &str) -> String {
        let payload = self.result_payload("Bash", json!({ "command": command }), output.into());
        let payload = with(payload, json!({ "turn_id": "turn", "tool_use_id": id }));
        self.hook("codex", &payload).json()["reason"].as_str().unwrap_or_default().to_owned()
    }

    fn cat(&self, path: &str) -> String {
        self.shortened(&format!("cat {path}"), &self.read(path))
    }

    fn sed(&self, first: usize, last: usize) -> String {
        let output = part(&self.read("a.txt"), first, last);
        self.shortened(&format!("sed -n {first},{last}p a.txt"), &output)
    }

    /// Edits `a.txt` with the tool, which reports nothing if `old` is not there.
    fn edit(&self, old: &str, new: &str) {
        let input =
            json!({ "file_path": self.path("a.txt"), "old_string": old, "new_string": new });
        assert_eq!(self.tool("Edit", input.clone()).verdict(), "pass");
        if self.read("a.txt").contains(old) {
            self.write("a.txt", self.read("a.txt").replace(old, new));
            self.hook("claude", &self.result_payload("Edit", input, json!({})));
        }
    }
}

fn having_read(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.write("a.txt", lines(count)).after_read("a.txt").stdout, "");
    sandbox
}

#[test]
fn a_part_of_what_was_read_is_a_pointer_by_any_route() {
    assert!(having_read(200).sed(50, 150).starts_with("token-guard [duplicate-read]"));
    assert!(having_read(200).cat("a.txt").starts_with("token-guard [duplicate-read]"));
}

#[test]
fn a_range_that_overlaps_gives_what_is_new_and_then_everything() {
    let sandbox = Sandbox::new();
    let text = lines(300);
    assert_eq!(sandbox.write("a.txt", &text).sed(1, 100), "");
    let expected = [part(&text, 41, 42), "[… 56 lines omitted …]\n".into(), part(&text, 99, 160)];
    assert_eq!(sandbox.sed(41, 160).split("token-guard [").next().unwrap(), expected.concat());
    assert_eq!(sandbox.sed(43, 98), "", "the agent has come back for the gap");
}

#[test]
fn every_line_that_a_read_tool_shows_keeps_its_number() {
    for edited in [vec![5], vec![100], vec![60, 140], vec![198]] {
        let sandbox = having_read(200);
        for line in &edited {
            sandbox.edit(&format!("line {line} of"), &format!("more\nline {line}, edited, of"));
        }
        let (file, text) =
            (&replacement(&sandbox.after_read("a.txt"))["file"], sandbox.read("a.txt"));
        let shown = file["content"].as_str().unwrap();
        assert!(shown.matches("edited").count() == edited.len() && shown.len() < 4000, "{shown}");
        let real = text.lines().skip(file["startLine"].as_u64().unwrap() as usize - 1);
        for (shown, real) in shown.lines().zip(real) {
            assert!(
                shown == real || shown.starts_with("[… ") || shown.starts_with("token-guard [")
            );
        }
    }
}

#[test]
fn the_place_of_a_deletion_is_shown() {
    let sandbox = having_read(200);
    sandbox.edit(&part(&lines(200), 100, 101), "");
    let both_sides = part(&lines(200), 98, 99) + &part(&lines(200), 102, 103);
    assert!(sandbox.cat("a.txt").contains(&both_sides));
}

#[test]
fn a_file_comes_whole_after_a_failed_edit_or_a_change_from_elsewhere() {
    let sandbox = having_read(200);
    sandbox.edit("no such text", "");
    assert_eq!(sandbox.cat("a.txt"), "");

    // The agent believes that its edit is there, so "as you read it" would mislead.
    for edits_again in [false, true] {
        let sandbox = having_read(200);
        sandbox.edit("line 100 of", "the middle of");
        sandbox.write("a.txt", lines(200));
        if edits_again {
            sandbox.edit("line 7 of", "an early line of");
        }
        assert_eq!(sandbox.cat("a.txt"), "");
    }
}

#[test]
fn what_only_looks_the_same_is_sent() {
    let sandbox = having_read(200);
    assert_eq!(sandbox.write("b.txt", lines(200)).cat("b.txt"), "");
    sandbox.write("c.txt", lines(200));
    assert_eq!(sandbox.shortened("cat a.txt c.txt", &lines(200).repeat(2)), "");
    assert_eq!(sandbox.shortened("git show HEAD~:a.txt", &lines(200)), "");

    sandbox.write("a.txt", lines(100).repeat(2));
    assert_eq!([sandbox.sed(1, 100), sandbox.sed(101, 200)], ["", ""]);
}

#[test]
fn line_numbers_are_given_when_they_are_asked_for() {
    let numbered = |(at, line)| format!("{:6}\t{line}\n", at + 1);
    let listing: String = lines(200).lines().enumerate().map(numbered).collect();
    assert_eq!(having_read(200).shortened("nl -ba a.txt", &listing), "");

    let sandbox = Sandbox::new();
    assert_eq!(sandbox.write("a.txt", lines(200)).shortened("nl -ba a.txt", &listing), "");
    assert!(sandbox.cat("a.txt").contains("[duplicate-read]"));
}

#[test]
fn a_file_that_the_agent_wrote_is_in_its_context() {
    let sandbox = having_read(200);
    let input = json!({ "file_path": sandbox.path("b.txt"), "content": lines(90) });
    sandbox.write("b.txt", lines(90));
    sandbox.hook("claude", &sandbox.result_payload("Write", input, json!({})));
    assert!(sandbox.cat("b.txt").contains("[duplicate-read]"));
}

#[test]
fn a_masked_read_is_masked_each_time() {
    let (sandbox, key) = (Sandbox::new(), ["AKIA", "Q2W3E4R5T6Y7U8I9"].concat());
    sandbox.write("a.txt", format!("{key}\n{}", lines(100)));
    let expected = format!("[REDACTED:aws-key]\n{}", lines(100));
    assert_eq!([sandbox.cat("a.txt"), sandbox.cat("a.txt")], [&*expected; 2]);
}

#[test]
fn nothing_points_at_what_the_context_may_have_lost() {
    let is_pointer = |counts: [u64; 3]| {
        let sandbox = Sandbox::new();
        sandbox.write("a.txt", lines(100)).write("b.txt", lines(60));
        let read = |(count, path): (u64, &str)| {
            let turn =
                json!({ "type": "assistant", "message": { "usage": { "input_tokens": count } } });
            let transcript = sandbox.write("~/log.jsonl", format!("{turn}\n")).path("~/log.jsonl");
            let payload =
                with(sandbox.read_payload(path), json!({ "transcript_path": transcript }));
            replacement(&sandbox.hook("claude", &payload)) != Value::Null
        };
        counts.into_iter().zip(["a.txt", "b.txt", "a.txt"]).map(read).fold(false, |_, last| last)
    };
    assert!(is_pointer([60_000, 70_000, 80_000]));
    assert!(is_pointer([60_000, 70_000, 68_000]), "only later text is gone");
    assert!(!is_pointer([60_000, 62_000, 60_100]), "gone back to before the read");
    assert!(!is_pointer([60_000, 140_000, 110_000]), "old results are pruned");
    assert!(!is_pointer([60_000, 100_000, 170_000]), "too far back");
}

#[test]
fn codex_gets_no_replacement_that_it_would_cut_or_give_to_a_script() {
    let is_shortened = |ids: [&str; 2], count| {
        let sandbox = Sandbox::new();
        sandbox.write("a.txt", lines(count)).shortened_in_codex(
            ids[0],
            "head -60 a.txt",
            &lines(60),
        );
        !sandbox.shortened_in_codex(ids[1], "cat a.txt", &lines(count)).is_empty()
    };
    assert!(is_shortened(["call_1", "call_2"], 200));
    assert!(!is_shortened(["call_1", "call_2"], 400));
    assert!(!is_shortened(["exec-1", "call_2"], 200) && !is_shortened(["call_1", "exec-2"], 200));
}

#[test]
fn a_command_that_is_run_again_gives_what_changed_since_its_last_run() {
    let (sandbox, output) = (Sandbox::new(), lines(200));
    let changed = output.replace("line 90 of", "a new line of");
    assert_eq!(sandbox.shortened("./report", &output), "");
    let short = sandbox.shortened("./report", &changed);
    assert!(short.contains(&part(&changed, 88, 92)) && short.len() < 1000, "{short}");
    let saved = short.split('`').nth(1).unwrap();
    assert_eq!(std::fs::read_to_string(saved).unwrap(), changed);
    for _ in 0..2 {
        assert_eq!(sandbox.shortened(&format!("cat {saved}"), &changed), "");
    }

    assert_eq!(sandbox.shortened("./report", &changed), "");
    assert_eq!(sandbox.shortened("./report", "nothing to report"), "");
    assert_eq!(sandbox.shortened("./report", &changed), "", "the last run was another");
}

#[test]
fn an_exit_code_that_only_the_harness_knows_is_not_hidden() {
    let sandbox = Sandbox::new();
    let twice = |command| [(); 2].map(|()| sandbox.shortened_in_codex("1", command, &lines(90)));
    assert_eq!(twice("./report"), ["", ""]);
    assert!(twice("git log")[1].contains("[repeated-output]"));
}

#[test]
fn the_stored_lines_of_a_run_are_read() {
    let sandbox = Sandbox::new();
    sandbox.shortened("./report", &"other output\n".repeat(100));
    let marks = sandbox.path("~/.local/state/token-guard/marks-v1/sessions");
    let mut files = tg_base::file::entries(&marks).flat_map(|it| tg_base::file::entries(&it));
    let file = files.find(|it| std::fs::read_to_string(it).unwrap().contains("views")).unwrap();
    std::fs::write(file, include_str!("../../stored/4/seen.json")).unwrap();
    assert!(sandbox.shortened("./report", &lines(40)).contains("[… 36 lines omitted …]"));
}
