//! A trip binds the session that looped, until the user's next request.

use super::player::{HARNESSES, Player};
use super::{Agent, CART, cart, errors, project};

#[test]
fn a_trip_binds_one_session_until_its_next_prompt() {
    for harness in HARNESSES {
        let sandbox = project();
        let [a, b] = ["a", "b"].map(|session| Player::new(&sandbox, harness, session));
        a.trip();
        assert!(!b.is_bound(), "{harness}");
        b.run("npm run lint", 0, "");
        b.prompt();
        assert!(a.is_bound() && Player { agent: Some("helper"), ..a }.is_bound(), "{harness}");
        assert_eq!(sandbox.tg(&["breaker", "status"]).code, 3);
        a.prompt();
        assert_eq!(sandbox.tg(&["breaker", "status"]).code, 0, "{harness}");
        a.trip();
    }
}

#[test]
fn a_rollback_and_an_agents_reset_leave_the_other_session_alone() {
    let sandbox = project();
    let [a, b] = ["a", "b"].map(|session| Player::new(&sandbox, "claude", session));
    a.trip();
    b.edit("notes.md", "kept");
    b.run("npm run lint", 0, "");
    assert_eq!(sandbox.tg(&["breaker", "rollback"]).code, 0);
    assert_eq!(
        (sandbox.read(CART), sandbox.read("notes.md")),
        (cart("return 0;"), "kept".to_owned())
    );

    b.trip();
    b.shell("tg breaker reset --hypothesis 'The sum is never set'", || {
        (0, sandbox.tg(&["breaker", "reset", "--hypothesis", "The sum is never set"]).stdout)
    });
    assert!(a.is_bound() && !b.is_bound());
    sandbox.tg(&["breaker", "reset"]);
    assert!(!a.is_bound());
}

#[test]
fn git_refuses_a_commit_unless_another_session_makes_it() {
    let sandbox = project();
    let [a, b] = ["a", "b"].map(|session| Player::new(&sandbox, "claude", session));
    a.trip();
    sandbox.git(&["add", "--all"]);
    let hook = || sandbox.tg(&["hook", "git", "--event", "pre-commit"]).code;
    assert!(a.run("git commit -m wip", 0, "").refusal.contains("[breaker-open]"));
    let mut code = None;
    b.shell("git commit -m docs", || (*code.insert(hook()), String::new()));
    assert_eq!((code, hook()), (Some(0), 1));
}

#[cfg(unix)]
#[test]
fn tg_run_counts_for_its_session_or_else_for_the_one_that_edited() {
    let sandbox = project();
    sandbox.write("~/errors", errors("a"));
    let [a, b] = ["a", "b"].map(|session| Player::new(&sandbox, "claude", session));
    let run = || sandbox.tg(&["run", "--", "cat ~/errors; exit 1"]).stdout;
    let told = [1, 2, 3].map(|guess| {
        a.edit(CART, &cart(&format!("return {guess};")));
        b.shell("tg run -- 'cat ~/errors; exit 1'", || (1, run()));
        sandbox.breaker()["consecutiveFailures"].clone()
    });
    assert_eq!(told, [1; 3]);
    a.prompt();
    b.prompt();
    let told = [4, 5, 6].map(|guess| {
        a.edit(CART, &cart(&format!("return {guess};")));
        run()
    });
    assert!(told[1].contains("[loop-ahead]") && told[2].contains("CIRCUIT OPEN"), "{told:?}");
    assert!(a.is_bound() && !b.is_bound());
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_alike_through_tg_run_is_refused() {
    let sandbox = project();
    let agent = Player::new(sandbox.write("~/errors", errors("a")), "codex", "a");
    let run = || (1, sandbox.tg(&["run", "--", "cat ~/errors; exit 1"]).stdout);
    let [.., last] = [(); 6].map(|()| agent.shell("tg run -- 'cat ~/errors; exit 1'", run));
    assert!(last.refusal.contains("[futile-retry]"), "{last:?}");
}

#[cfg(unix)]
#[test]
fn with_no_hook_tg_run_says_so_itself() {
    let sandbox = project();
    let is_warned = |()| sandbox.tg(&["run", "--", "false"]).stdout.contains("[retry-ahead]");
    assert_eq!([(); 4].map(is_warned), [false, false, true, false]);
}

/// Two sessions take turns at random between honest steps and guesses at one failure. Each must be
/// warned at its second guess in a row and bound from its third, and hear nothing otherwise.
#[test]
fn only_a_loop_binds_whatever_else_goes_on() {
    for (seed, harness) in (1..).zip(HARNESSES) {
        let (mut random, sandbox) = (fastrand::Rng::with_seed(seed), project());
        let mut sessions =
            ["a", "b"].map(|id| (Player::new(&sandbox, harness, id), 0, "start();\n".to_owned()));
        for step in 0..40 {
            let (agent, guesses, text) = &mut sessions[random.usize(..2)];
            let (file, test) =
                (format!("{}.js", agent.session), format!("npm test {}", agent.session));
            let at = format!("{harness}, seed {seed}, step {step}");
            if *guesses == 3 && random.bool() {
                assert!(agent.is_bound(), "{at}");
                continue;
            }
            let told = match random.u8(..8) {
                0 => agent.run("git status", 0, "clean"),
                1 => {
                    *guesses = 0;
                    agent.prompt();
                    continue;
                }
                2 => {
                    let was_open = std::mem::take(guesses) == 3;
                    assert_eq!(
                        agent.run(&test, 0, "Tests: 3 passed, 3 total\n").is_nothing(),
                        !was_open,
                        "{at}"
                    );
                    continue;
                }
                _ if *guesses == 3 => continue,
                3 if *guesses > 0 => {
                    *text += &format!("console.log({step});\n");
                    assert!(agent.edit(&file, text).is_nothing(), "{at}");
                    agent.run(&test, 1, &errors("a"))
                }
                _ => {
                    (*guesses, *text) = (*guesses + 1, format!("guess({step});\n"));
                    assert_eq!(agent.edit(&file, text).refusal, "", "{at}");
                    let told = agent.run(&test, 1, &errors("a"));
                    let heard = (told.notes.contains("[loop-ahead]"), told.is_trip());
                    assert_eq!(heard, (*guesses == 2, *guesses == 3), "{at}: {told:?}");
                    continue;
                }
            };
            assert!(told.is_nothing(), "{at}: {told:?}");
        }
    }
}

#[test]
fn the_end_of_a_background_task_is_not_the_user_s_next_request() {
    let sandbox = project();
    let agent = Player::new(&sandbox, "claude", "a");
    agent.trip();
    agent.prompt_with("<task-notification>\n<status>completed</status>\n</task-notification>");
    assert!(agent.is_bound());
}
