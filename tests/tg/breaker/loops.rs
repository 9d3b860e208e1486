//! Loops are stopped in every harness, and the agent hears of it first.

use super::player::{HARNESSES, Player};
use super::{Agent, CART, cart, errors, project};

const TRACEBACK: &str = "Traceback (most recent call last):\n  File \"repro.py\", line 3, in <module>\n    total(cart)\nKeyError: 'price'\n";
const NODE: &str =
    "TypeError: cart.sum is not a function\n    at total (src/cart.js:2:3)\n\nNode.js v22.1.0\n";

fn not_found(second: usize) -> String {
    format!(
        "npm error code E404\nnpm error 404 Not Found\nnpm error See logs/2026-03-01T10_00_0{second}_120Z-debug-0.log\n"
    )
}

#[test]
fn every_trip_has_a_warning_before_it() {
    let stalled: Vec<_> = (0..10).map(|it| format!("v{it} lasting")).collect();
    for harness in HARNESSES {
        for rounds in
            [vec!["a"; 3], vec!["a", "b", "a"], stalled.iter().map(String::as_str).collect()]
        {
            let sandbox = project();
            let (agent, mut notes) = (Player::new(&sandbox, harness, "a"), String::new());
            for (number, names) in (1..).zip(&rounds) {
                notes += &agent.edit(CART, &cart(&format!("return {number};"))).notes;
                let told = agent.run("npm test", 1, &format!("> tsc\n{}", errors(names)));
                assert_eq!(
                    told.is_trip(),
                    number == rounds.len(),
                    "{harness} {rounds:?}: {told:?}"
                );
                assert!(!told.is_trip() || notes.contains("[loop-ahead]"), "{harness} {rounds:?}");
                notes += &told.notes;
            }
        }
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        agent.run("npm test", 1, &errors("a"));
        let told = ["one();", "two();", "one();"].map(|line| agent.edit(CART, &cart(line)));
        assert!(
            told[0].is_nothing() && told[1].notes.contains("[loop-ahead]"),
            "{harness}: {told:?}"
        );
        assert!(told[2].notes.contains("[flip-flop]"), "{harness}: {told:?}");
    }
}

#[test]
fn the_trial_is_announced_once_also_where_a_note_before_a_call_is_lost() {
    for harness in HARNESSES {
        let sandbox = project();
        let agent = Player::new(sandbox.user_policy("limits.cooldown_ms = 0"), harness, "a");
        agent.trip();
        assert_eq!(agent.edit("a.js", "1").notes.matches("half-open").count(), 1, "{harness}");
        assert!(agent.edit("b.js", "1").is_nothing(), "{harness}");
    }
}

#[test]
fn a_script_as_the_test() {
    let scripts = [
        ("python3 repro.py", 1, TRACEBACK),
        ("uv run python repro.py 2>&1 | tail", 0, TRACEBACK),
        ("cd . && timeout 9 node repro.js", 1, NODE),
    ];
    for (harness, (command, code, output)) in
        HARNESSES.into_iter().flat_map(|it| scripts.map(|script| (it, script)))
    {
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        let told = [1, 2, 3].map(|guess| {
            agent.edit(CART, &cart(&format!("return {guess};")));
            agent.run(command, code, output)
        });
        assert!(
            told[0].is_nothing() && told[1].notes.contains("[loop-ahead]"),
            "{harness} {command}: {told:?}"
        );
        assert!(told[2].is_trip(), "{harness} {command}: {told:?}");
        assert!(agent.run(command, 0, "5\n").notes.contains("closed again"), "{harness} {command}");
    }
}

#[test]
fn a_command_that_fails_once_is_no_open_problem() {
    let sandbox = project();
    sandbox.edit(CART, cart("return 1;"));
    sandbox.ran("git push", 1, "fatal: no upstream");
    assert!(sandbox.breaker()["failingCommand"].is_null());
}

#[test]
fn a_command_that_fails_alike_is_warned_of_and_then_refused() {
    for harness in HARNESSES {
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        for (command, code, output) in [
            ("npm install nosuchpkg", 1, not_found as fn(usize) -> String),
            ("npm test", 1, |_| errors("a")),
            ("git pull", 128, |_| "fatal: no such remote\nhint: add one\n".to_owned()),
            ("cat gone.txt", 1, |_| "cat: gone.txt: No such file or directory\n".to_owned()),
            ("frob", 127, |_| "bash: frob: command not found\n".to_owned()),
        ] {
            for number in 1..=7 {
                let told = agent.run(command, code, &output(number));
                let heard =
                    (told.notes.contains("[retry-ahead]"), told.refusal.contains("[futile-retry]"));
                assert_eq!(
                    heard,
                    (number == 3, number > 5),
                    "{harness} {command} {number}: {told:?}"
                );
            }
        }
        assert!(!agent.is_bound());
    }
}

#[test]
fn an_edit_a_fix_a_prompt_or_a_reset_lets_it_run_again() {
    let sandbox = project();
    let agent = Player::new(&sandbox, "claude", "a");
    let is_refused =
        |agent: &Player| !agent.run("npm install x", 1, &not_found(0)).refusal.is_empty();
    let changes: [&dyn Fn(); 5] = [
        &|| drop(agent.edit("package.json", "{}")),
        &|| drop(agent.edit("~/notes/registry.txt", "x")),
        &|| drop(agent.run("npm cache verify", 0, "")),
        &|| agent.prompt(),
        &|| drop(sandbox.tg(&["breaker", "reset"])),
    ];
    assert!(!is_refused(&agent));
    for change in changes {
        assert_eq!([(); 5].map(|()| is_refused(&agent)), [false, false, false, false, true]);
        agent.run("ls; git status | head", 0, "src");
        assert!(
            is_refused(&agent)
                && !is_refused(&Player::new(&sandbox, "claude", &fastrand::u64(..).to_string()))
        );
        change();
        assert!(!is_refused(&agent));
    }
}

#[test]
fn polling_answers_and_successes_are_never_refused() {
    for harness in ["claude", "codex", "gemini"] {
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        for (command, code, output) in [
            ("gh pr checks", 8, "test\tpending\t0\n"),
            ("gh pr checks", 1, "lint failed\ntest\tpending\tNs\n"),
            ("./status.sh", 1, "error: only N of 9 replicas are up\n"),
            ("grep -rn needle src", 1, ""),
            ("grep error build.txt", 0, "error: boom\n"),
            ("diff a b", 1, "< error: a\n> error: b\n"),
            ("test -f done && echo yes", 1, ""),
            ("git fetch", 0, ""),
        ] {
            for number in 0..7 {
                let told = agent.run(command, code, &output.replace('N', &number.to_string()));
                assert!(
                    !told.notes.contains("retry") && told.refusal.is_empty(),
                    "{harness} {command}: {told:?}"
                );
            }
        }
    }
}

#[test]
fn a_refused_call_that_keeps_coming_is_told_to_stop() {
    for harness in HARNESSES {
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        let refusal = || agent.run("tg breaker reset", 0, "").refusal;
        assert_eq!(
            [(); 4].map(|()| refusal().contains("STOP")),
            [false, false, true, true],
            "{harness}"
        );
        assert!(refusal().contains("[reset-without-hypothesis]"));
        agent.prompt();
        assert!(!refusal().contains("STOP"), "{harness}");
    }
    let sandbox = project();
    let agent = Player::new(&sandbox, "codex", "a");
    let [.., last] = [(); 4].map(|()| agent.run("npm publish", 0, "").refusal);
    let id = last.split("tg approve ").nth(1).unwrap().split('`').next().unwrap();
    assert!(last.contains("STOP") && sandbox.tg(&["approve", id]).code == 0, "{last}");
    assert!(agent.run("npm publish", 0, "").is_nothing());
}
