//! Work that looks like a loop and is none, each beside the loop that it looks like.

use super::player::{HARNESSES, Player};
use super::{Agent, CART, cart, errors, project};

const PYTEST: &str =
    "FAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed, 3 passed in 0.12s\n";

/// Whether three guesses, each followed by the same result, open the breaker.
fn trips(harness: &str, command: &str, code: i32, output: &str) -> bool {
    let sandbox = project();
    let agent = Player::new(&sandbox, harness, "a");
    for guess in 0..3 {
        agent.edit(CART, &cart(&format!("return {guess} + 1;")));
        agent.run(command, code, output);
    }
    agent.is_bound()
}

#[test]
fn green_runs_behind_a_pipe() {
    for (command, log) in [
        (
            "rspec",
            "Payment\n  rejects a failed payment\n\nFinished in 0.01 seconds\n1 example, 0 failures\n",
        ),
        (
            "mix test",
            "12:00:01.123 [error] card declined\n.\nFinished in 0.02 seconds\n1 test, 0 failures\n",
        ),
        (
            "rails test",
            "ERROR -- : card declined\n.\n1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n",
        ),
    ] {
        assert!(!trips("claude", &format!("{command} | tail"), 0, log), "{command}");
    }
}

#[test]
fn a_view_of_counts_is_no_evidence_and_a_piped_failure_is() {
    for harness in ["claude", "codex", "gemini"] {
        assert!(trips(harness, "pytest | tail", 0, PYTEST), "{harness}");
        for (command, counts) in [
            ("pytest | tail -1", "1 failed, 3 passed in 0.12s\n"),
            ("go test ./... | tail -2", "FAIL\tshop/cart\t0.01s\nFAIL\n"),
            ("cargo test 2>&1 | tail -1", "error: test failed, to rerun pass `--lib`\n"),
            ("make 2>&1 | tail -1", "make: *** [Makefile:2: all] Error 1\n"),
        ] {
            assert!(!trips(harness, command, 0, counts), "{harness}: {command}");
        }
    }
    let sandbox = project();
    let agent = Player::new(&sandbox, "claude", "a");
    let counts = ("pytest | tail -1", 0, "1 failed, 3 passed in 0.12s\n");
    for (guess, (command, code, output)) in
        [counts, ("pytest", 1, PYTEST), counts].into_iter().enumerate()
    {
        agent.edit(CART, &cart(&format!("return {guess} + 1;")));
        assert!(agent.run(command, code, output).is_nothing());
    }
}

#[test]
fn printing_is_no_attempt_at_a_fix() {
    for (line, is_attempt) in [
        ("dbg!(&N);\n  sum(cart);", false),
        ("dbg!(sum(cart));", false),
        ("println!(\"N)\"); sum(cart);", false),
        ("// debug\n  console.log(\n    cart,\n  );\n  dbg!(N);\n  sum(cart);", false),
        ("import sys\n  print(f'N', file=sys.stderr)\n  sum(cart);", false),
        ("fmt.Printf(\"N\")\n  System.out.println(N);\n  sum(cart);", false),
        ("puts \"N\"\n  std::cerr << N;\n  echo N >&2\n  sum(cart);", false),
        ("print(N); cart.fix(N);\n  sum(cart);", true),
        ("print(N)\n  sum(cart, N);", true),
        ("print(sum(cart)[N])", true),
        ("p = N\n  sum(cart);", true),
        ("echo N > file\n  sum(cart);", true),
    ] {
        let sandbox = project();
        let agent = Player::new(sandbox.write(CART, cart("sum(cart);")).commit(), "claude", "a");
        agent.run("cargo test", 1, &errors("a"));
        for number in ["1", "2"] {
            agent.edit(CART, &cart(&line.replace('N', number)));
            let told = agent.run("cargo test", 1, &errors("a"));
            assert_eq!(told.is_nothing(), !is_attempt, "{line}: {told:?}");
        }
        assert_eq!(agent.is_bound(), is_attempt, "{line}");
    }
}

#[test]
fn a_change_carried_through_many_files() {
    let sandbox = project();
    let agent = Player::new(&sandbox, "claude", "a");
    let step = |file: u32, text: &str| {
        agent.edit(&format!("src/{file}.rs"), text);
        agent.run("cargo test", 1, &errors("a"))
    };
    assert!((0..14).all(|file| step(file, "renamed();\n").is_nothing()));
    assert!(step(3, "one();\n").notes.contains("[loop-ahead]"));
    assert!(step(5, "two();\n").is_trip());
}

#[test]
fn a_new_error_each_time() {
    let sandbox = project();
    let agent = Player::new(&sandbox, "claude", "a");
    for number in 0..14 {
        let told =
            agent.run("make", 2, &format!("src/{number}.c:3:5: error: 'v{number}' undeclared\n"));
        assert!(
            told.is_nothing() && agent.edit(&format!("src/{number}.c"), "int v;\n").is_nothing()
        );
    }
    (0..14).for_each(|number| drop(agent.round(&format!("v{number}"))));
    assert_eq!(sandbox.breaker()["tripCount"], 0);
}

#[test]
fn moved_code_mended_imports_and_an_edit_taken_back() {
    let body = "  check(cart);\n  charge(cart);\n";
    let start = format!("function a() {{\n{body}}}\nfunction b() {{\n  end();\n}}\n");
    let cut = start.replace(body, "  pay();\n");
    let import = format!("import x from 'x';\n{start}");
    for versions in [
        vec![cut.clone(), format!("{cut}function pay() {{\n{body}}}\n")],
        vec![import.clone(), start.clone(), import],
        vec![format!("{start}more();\n"), format!("{cut}more();\n"), format!("{start}more();\n")],
    ] {
        let sandbox = project();
        let agent = Player::new(sandbox.write(CART, &start).commit(), "claude", "a");
        agent.run("npm test", 1, &errors("a"));
        versions.iter().for_each(|text| drop(agent.edit(CART, text)));
        assert!(agent.edit("README.md", "x").is_nothing(), "{versions:?}");
    }
}

#[test]
fn a_silent_pass_with_no_exit_code_ends_the_streak() {
    let sandbox = project();
    let agent = Player::new(&sandbox, "codex", "a");
    for _ in 0..3 {
        assert!(agent.round("a").is_nothing() && agent.run("npm test", 0, "").is_nothing());
    }
}

#[test]
fn a_script_that_succeeds_draws_no_word() {
    for harness in HARNESSES {
        let sandbox = project();
        let agent = Player::new(&sandbox, harness, "a");
        for guess in 0..7 {
            assert!(
                guess > 2 || agent.edit(CART, &cart(&format!("return {guess} + 1;"))).is_nothing()
            );
            let told = agent.run("python3 job.py", 0, "ERROR no cache, going on\nwrote 3 rows\n");
            assert!(told.is_nothing(), "{harness}: {told:?}");
        }
    }
}

#[test]
fn a_task_runner_s_last_line_does_not_make_different_failures_alike() {
    for (prefix, file) in [("[lint:go] ", "cart.go:4:2:"), ("", "style:")] {
        for (findings, loops) in
            [(["x unused", "y shadowed", "z leaks"], false), (["x unused"; 3], true)]
        {
            let sandbox = project();
            let agent = Player::new(&sandbox, "claude", "a");
            for (round, finding) in findings.iter().enumerate() {
                agent.edit(CART, &cart(&format!("return {round};")));
                let log = format!(
                    "{prefix}{file} {finding}\nFinished in 2.{round}s\n{prefix}ERROR task failed\n"
                );
                agent.run("mise run lint", 1, &log);
            }
            assert_eq!(agent.is_bound(), loops, "{prefix}{findings:?}");
        }
    }
}
