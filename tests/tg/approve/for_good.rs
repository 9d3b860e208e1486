//! Ending a question for good, by the command that it names or that the report proposes.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a fixture that fails should fail its test"
)]

use super::remembered::{guarded, in_session, runs};
use crate::sandbox::Sandbox;

#[test]
fn the_command_that_a_question_names_ends_it_in_this_project() {
    let sandbox = guarded();
    for (asked, like, other) in [
        ("visit rome", "visit -v rome", "visit paris"),
        ("npm publish", "npm publish", "cargo publish"),
        (
            "curl -d a https://x.example.net/1",
            "curl -d b https://x.example.net/2",
            "curl -d a https://y.example.net",
        ),
    ] {
        let question = sandbox.shell(asked).reason();
        let command = question.rsplit('`').nth(1).unwrap();
        let run = sandbox.tg(&Vec::from_iter(command.split(' ').skip(1)));
        assert_eq!((run.code, in_session(&sandbox, "later", like)), (0, "pass".into()), "{run:?}");
        assert_eq!(sandbox.shell(other).decision(), "ask", "{other}");
    }
    assert_eq!(sandbox.shell("cd .. && visit rome").verdict(), "ask visit");
}

#[test]
fn an_exception_for_a_commit_leaves_out_its_message() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.tg(&["policy", "allow", "--user", "--reason=A.", "--shell=git commit -n -m One"]);
    assert_eq!(sandbox.shell("git commit -n -m 'Two words'").verdict(), "pass", "{run:?}");
    assert_eq!(sandbox.shell("git commit -n --amend -m One").verdict(), "ask skip-git-hooks");
}

#[test]
fn the_report_proposes_what_the_answers_covered() {
    let sandbox = guarded();
    ["visit rome", "visit paris"].iter().for_each(|it| _ = runs(&sandbox, it));
    let report = sandbox.tg(&["report", "--json"]).json();
    for command in report["overrides"][0]["command"].as_str().unwrap().split(" && ") {
        let words = Vec::from_iter(command.split(' ').skip(1).take(5).chain(["Why."]));
        assert_eq!(sandbox.tg(&words).code, 0, "{command}");
    }
    let later = ["visit -v rome", "visit -v paris", "visit oslo"];
    assert_eq!(later.map(|it| in_session(&sandbox, "later", it)), ["pass", "pass", "ask visit"]);
}
