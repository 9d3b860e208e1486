//! A run is called by its outcome, and its cause is shown, whatever else its log says.

use tg_trim::{Budget, RunStatus};

use crate::{analysed, distilled, lines, policy, recorded};

/// How runners sum up a run that passed, and one that failed.
const SUMMARIES: [(&str, &str); 43] = [
    ("1 example, 0 failures", "2 examples, 1 failure, 1 pending"),
    (
        "3 examples, 0 failures, 1 pending",
        "0 examples, 0 failures, 1 error occurred outside of examples",
    ),
    ("1 doctest, 2 tests, 0 failures", "1 property, 2 tests, 1 failure"),
    ("2 tests, 0 failures, 1 excluded", "2 tests, 0 failures, 2 invalid"),
    ("Result: 3 passed", "Result: 2/3 passed"),
    (
        "2 runs, 3 assertions, 0 failures, 0 errors, 1 skips",
        "2 runs, 3 assertions, 0 failures, 1 errors, 0 skips",
    ),
    ("3 specs, 0 failures", "3 specs, 2 failures"),
    ("2 scenarios (2 passed)", "2 scenarios (1 failed, 1 passed)"),
    ("OK (2 tests, 3 assertions)", "Tests: 2, Assertions: 3, Failures: 1."),
    ("Tests: 2, Assertions: 3, Skipped: 1.", "Tests: 2, Assertions: 3, Errors: 1, Skipped: 1."),
    (
        "  Tests:    1 skipped, 2 passed (3 assertions)",
        "  Tests:    1 failed, 2 passed (3 assertions)",
    ),
    ("Passed!  - Failed:     0, Passed:     3", "Failed!  - Failed:     1, Passed:     2"),
    (
        "Test summary: total: 3, failed: 0, succeeded: 3",
        "Test summary: total: 3, failed: 1, succeeded: 2",
    ),
    ("Test Run Successful.", "Test Run Failed."),
    ("ok  \tshop/cart\t(cached)", "FAIL\tshop/cart\t0.004s"),
    ("PASS", "FAIL"),
    ("DONE 3 tests in 0.4s", "DONE 3 tests, 1 failure in 0.4s"),
    (" 3 pass\n 0 fail", " 2 pass\n 1 fail"),
    ("ok | 3 passed | 0 failed (8ms)", "FAILED | 2 passed | 1 failed (8ms)"),
    ("  3 passing (8ms)", "  2 passing (8ms)\n  1 failing"),
    ("  1 flaky\n  3 passed (1.2m)", "  1 failed\n  2 passed (4.1s)"),
    ("  3 tests passed", "  1 test failed"),
    ("Tests:       1 todo, 3 passed, 4 total", "Tests:       1 failed, 2 passed, 3 total"),
    ("      Tests  3 passed (3)", "      Tests  3 passed (3)\n     Errors  1 error"),
    ("ℹ pass 3\nℹ fail 0", "ℹ fail 0\nℹ cancelled 1"),
    ("# pass 3\n# fail 0", "# pass 2\n# fail 1"),
    ("1..2\nnot ok 1 a # TODO\nok 2 b", "1..2\nnot ok 1 adds up\nok 2 b"),
    ("Result: PASS", "Result: FAIL"),
    ("100% tests passed, 0 tests failed out of 3", "67% tests passed, 1 tests failed out of 3"),
    ("[  PASSED  ] 3 tests.", "[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test, listed below:"),
    ("All tests passed (4 assertions in 3 test cases)", "test cases: 3 | 2 passed | 1 failed"),
    (
        "\t Executed 3 tests, with 0 failures (0 unexpected)",
        "\t Executed 3 tests, with 1 failure (0 unexpected)",
    ),
    (
        "✔ Test run with 3 tests passed after 0.1 seconds.",
        "✘ Test run with 3 tests failed after 0.1 seconds with 1 issue.",
    ),
    ("00:01 +3 ~1: All tests passed!", "00:01 +2 -1: Some tests failed."),
    ("BUILD SUCCESSFUL in 2s", "BUILD FAILED in 2s"),
    (
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0",
        "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0",
    ),
    ("[info] All tests passed.", "[info] Tests: succeeded 2, failed 1, canceled 0"),
    ("test result: ok. 3 passed; 0 failed", "test result: FAILED. 2 passed; 1 failed"),
    (
        "     Summary [   0.1s] 3 tests run: 3 passed, 0 skipped",
        "     Summary [   0.1s] 3 tests run: 2 passed, 1 failed, 0 skipped",
    ),
    ("3 passed, 1 xfailed, 2 warnings in 0.1s", "1 failed, 2 passed, 2 warnings in 0.1s"),
    ("=== 3 passed, 1 skipped in 61.2s (0:01:01) ===", "=== 2 passed, 1 error in 0.1s ==="),
    ("Ran 3 tests in 0.1s\n\nOK", "FAILED (failures=1)"),
    ("OK (skipped=1)", "FAILED (errors=1, skipped=1)"),
];
const CHATTER: &str = "  rejects a failed payment\n3 failed payments in 2 batches\n\
    12:00:01: error: declined\nERROR card declined\nError: declined\n    at pay (src/pay.js:3:1)\n";
/// What fails a run although its tests pass, and what must be shown of it.
const GATES: [(&str, &str); 14] = [
    ("FAIL Required test coverage of 80% not reached. Total coverage: 61%", "80% not reached"),
    ("Coverage failure: total of 61 is less than fail-under=80", "fail-under=80"),
    ("Jest: \"global\" coverage threshold for lines (80%) not met: 61%", "(80%) not met"),
    ("ERROR: Coverage for lines (61%) does not meet global threshold (80%)", "threshold (80%)"),
    ("Line coverage (61.00%) is below the expected minimum coverage (80.00%).", "(80.00%)"),
    (
        "Mar 01 10:00:00.1 ERROR cargo_tarpaulin: Coverage is below the failure threshold 61% < 80%",
        "61% < 80%",
    ),
    (
        "> Rule violated for bundle shop: lines covered ratio is 0.6, but expected minimum is 0.8",
        "is 0.8",
    ),
    ("Coverage test failed, threshold not met:", "threshold not met"),
    ("a.targets(72,5): error : The total line coverage is below the specified 80", "specified 80"),
    ("src/a.ts(3,1): error TS2304: Cannot find name 'tax'.", "Cannot find name 'tax'"),
    ("cart/a.go:3:1: unreachable code", "unreachable code"),
    ("a.py:3:1: F401 'os' imported but unused", "imported but unused"),
    ("4 files inspected, 2 offenses detected", "2 offenses"),
    ("[warn] src/a.js\n[warn] Code style issues found in the above file.", "src/a.js"),
];

fn squeezed(text: &str) -> String {
    text.split([' ', '\t', '=']).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_reads(log: &str, outcome: RunStatus, shows: &[&str]) {
    let analysis = analysed(log);
    let distilled = distilled(&analysis);
    let text = &distilled.text;
    assert_eq!(analysis.outcome, outcome, "{log}\n{text}");
    for wanted in shows {
        assert!(
            squeezed(text).contains(&squeezed(wanted)),
            "{wanted} is not shown:\n{log}\n{text}"
        );
    }
    assert!(distilled.tokens_after <= Budget::of(&policy()).tokens_for(analysis.count), "{text}");
}

fn last_line(text: &str) -> &str {
    text.lines().last().unwrap()
}

#[test]
fn a_summary_decides_with_or_without_what_came_before() {
    for (green, red) in SUMMARIES {
        for before in ["", CHATTER] {
            assert_reads(&format!("{before}{green}\n"), RunStatus::Passed, &[last_line(green)]);
            let shown = red.lines().rfind(|it| !it.starts_with("  2 passed")).unwrap();
            let shown = if red.starts_with("1..") { "adds up" } else { shown };
            assert_reads(&format!("{before}{red}\n"), RunStatus::Failed, &[shown]);
        }
        let late = format!("{green}\n12:00:01.5 [error] closed\nERROR:root:closed\n");
        assert_reads(&late, RunStatus::Passed, &[last_line(green)]);
    }
}

#[test]
fn one_failed_package_fails_the_run() {
    for (green, red) in SUMMARIES {
        for other in [green, SUMMARIES[0].0] {
            assert_reads(&format!("{other}\n{red}\n"), RunStatus::Failed, &[]);
            assert_reads(&format!("{red}\n{other}\n"), RunStatus::Failed, &[]);
        }
    }
}

#[test]
fn a_gate_fails_a_green_run_and_is_shown_before_what_its_tests_logged() {
    for (green, _) in SUMMARIES {
        for (gate, shown) in GATES {
            assert_reads(&format!("{gate}\n{green}\n"), RunStatus::Failed, &[shown]);
            let log = format!("{CHATTER}{green}\n{gate}\n");
            assert_reads(&log, RunStatus::Failed, &[shown]);
            assert!(
                analysed(&log).failures.iter().all(|it| !it.error().contains("declined")),
                "{log}"
            );
        }
    }
}

#[test]
fn a_crash_after_the_summary_fails_the_run() {
    for crash in [
        "Segmentation fault (core dumped)",
        "Fatal Python error: Aborted",
        "==41==ERROR: LeakSanitizer: detected memory leaks",
        "terminate called without an active exception",
        "a.rb:3:in `close': disk is full (IOError)",
        "** (EXIT from #PID<0.9.0>) killed",
        "make: *** [Makefile:3: lint] Error 1",
        "npm error Lifecycle script `lint` failed with error:",
    ] {
        assert_reads(&format!("{CHATTER}3 passed in 0.1s\n{crash}\n"), RunStatus::Failed, &[crash]);
    }
}

#[test]
fn what_looks_like_a_report_in_a_green_run_is_its_output() {
    for log in [
        "running 1 test\nthread 'empty' panicked at src/a.rs:2:5:\nno items\nerror: no items\ntest result: ok. 1 passed;\n",
        "thread 'empty' panicked at src/a.rs:2:5:\nno items\ntest result: ok. 1 passed;\n",
        "=== test session starts ===\na.c:1:1: error: stray text\n___ test_a ___\n=== 1 passed in 0.1s ===\n",
        "  1) [web] › a.spec.ts:3:1 › pays\n    Error: timeout\n  1 flaky\n  2 passed (3.0s)\n",
        "Pending:\n  1) Cart pays\n     # not yet\n     Failure/Error: pay\n     # ./spec/a.rb:3\n1 example, 0 failures, 1 pending\n",
        "1) CartTest::testPays\nThis test did not perform any assertions\nOK, but there were issues!\nTests: 1, Assertions: 0, Risky: 1.\n",
    ] {
        assert_reads(log, RunStatus::Passed, &[last_line(log)]);
    }
}

#[test]
fn a_run_that_has_not_ended_has_not_passed() {
    assert_reads("test result: ok. 1 passed;\nrunning 2 tests\n", RunStatus::Unknown, &[]);
}

#[test]
fn no_tail_of_a_real_log_has_the_opposite_outcome() {
    let index = std::fs::read(crate::repository("tests/logs/index.json")).unwrap();
    let index: serde_json::Map<_, _> = serde_json::from_slice(&index).unwrap();
    for (name, case) in index.iter().filter(|(name, _)| !name.starts_with("script-")) {
        let log = recorded(&format!("{name}.1"));
        let (all, is_green) = (log.lines().collect::<Vec<_>>(), case["shows"][0].is_null());
        for count in [1, 2, 3, 5, 10, 20] {
            let tail = all[all.len().saturating_sub(count)..].join("\n");
            let outcome = analysed(&tail).outcome;
            // A tail may lack the one line that tells: a gate, a plan, or the start of the tests.
            let needed = match name.as_str() {
                "bats-pass" => "1..",
                "go-logs-pass" => "=== RUN",
                _ if name.ends_with("-coverage") => "overage",
                _ => "",
            };
            let is_told = tail.contains(needed);
            let is_right = outcome == if is_green { RunStatus::Passed } else { RunStatus::Failed };
            assert!(
                is_right
                    || outcome == RunStatus::Unknown && (count < 10 || name == "node-crash")
                    || !is_told,
                "{name}: {outcome:?}\n{tail}"
            );
        }
    }
}

#[test]
fn the_cause_is_shown_after_any_amount_of_context() {
    let context = |indent: &str| lines(60, |number| format!("{indent}row {number} of the receipt"));
    let chain = lines(9, |number| format!("\timports shop/p{number} from p{number}.go"));
    let long = "a long and common start ".repeat(30);
    let cases: [(String, &[&str]); 14] = [
        (
            "# shop/cart\npackage shop/cart\n\timports shop/tax from cart.go\n\timports shop/cart from tax.go: import cycle not allowed\nFAIL\tshop/cart [setup failed]\nFAIL\n".into(),
            &["imports shop/tax from cart.go", "imports shop/cart from tax.go: import cycle not allowed", "[setup failed]"],
        ),
        (
            format!("package shop/cart\n{chain}\timports shop/cart from a.go: import cycle not allowed in test\nFAIL\tshop/cart [setup failed]\nok  \tshop/b\t0.1s\n"),
            &["imports shop/p1", "imports shop/p9", "import cycle not allowed in test"],
        ),
        (
            "# ./cart\nfound packages cart (a.go) and tax (b.go) in /src/cart\nFAIL\t./cart [setup failed]\n".into(),
            &["found packages cart (a.go) and tax (b.go)"],
        ),
        (
            format!("--- FAIL: TestSum (0.00s)\n    a_test.go:9: mismatch (-want +got):\n{}        - Total 42\n        + Total 31\nFAIL\n", context("          ")),
            &["TestSum", "a_test.go:9", "- Total 42", "+ Total 31"],
        ),
        (
            format!("Failure:\nCartTest#test_sum [test/a_test.rb:9]:\n--- expected\n+++ actual\n@@ -1 +1 @@\n{}-\"Total 42\"\n+\"Total 31\"\n\nbin/rails test test/a_test.rb:8\n\n1 runs, 1 assertions, 1 failures, 0 errors, 0 skips\n", context(" ")),
            &["CartTest#test_sum", "test/a_test.rb:9", "-\"Total 42\"", "+\"Total 31\""],
        ),
        (
            format!("1) Tests\\CartTest::testSum with data set #0 (1)\nFailed asserting that two arrays are equal.\n{}{}+Total 31\n\n/app/vendor/a/b.php:3\n/app/tests/CartTest.php:9\n\nFAILURES!\n", context(" "), context("-")),
            &["CartTest::testSum", "tests/CartTest.php:9", "-row 1 of", "+Total 31"],
        ),
        (
            format!("   FAILED  Tests\\CartTest > it sums\n  Failed asserting that two strings are identical.\n{}  -'Total 42'\n  +'Total 31'\n\n  at tests/CartTest.php:9\n  Tests:    1 failed (1 assertions)\n", context("   ")),
            &["it sums", "tests/CartTest.php:9", "-'Total 42'", "+'Total 31'"],
        ),
        (
            format!("= FAILURES =\n___ test_sum ___\nE   AssertionError: differs\n{}E     - Total 42\nE     + Total 31\n\ntest_a.py:9: AssertionError\n", context("E       ")),
            &["test_sum", "test_a.py:9", "- Total 42", "+ Total 31"],
        ),
        (
            format!("thread 'sums' panicked at src/a.rs:9:5:\nassertion `left == right` failed\n  left: \"{long}31\"\n right: \"{long}42\"\n"),
            &["sums", "src/a.rs:9", "start 31\"", "start 42\""],
        ),
        (
            format!("  ● sums\n    expect(received).toBe(expected)\n    Expected: \"{long}42\"\n    Received: \"{long}31\"\n      at f (a.test.js:9:1)\n"),
            &["sums", "a.test.js:9", "start 31\"", "start 42\""],
        ),
        (
            "00:01 +0 -1: cart sums [E]\n  Expected: <42>\n    Actual: <31>\n  package:matcher  expect\n  test/a_test.dart 9:5  main.<fn>\n00:01 +0 -1: Some tests failed.\n".into(),
            &["cart sums", "test/a_test.dart:9", "<42>", "<31>"],
        ),
        (
            "✘ Test sums() recorded an issue at CartTests.swift:9:5: Expectation failed: (total → 31) == 42\n".into(),
            &["sums()", "CartTests.swift:9", "(total → 31) == 42"],
        ),
        (
            "[ RUN      ] Cart.Sums\na_test.cc:9: Failure\nExpected equality of these values:\n  total\n    Which is: 31\n  42\n[  FAILED  ] Cart.Sums (0 ms)\n".into(),
            &["Cart.Sums", "a_test.cc:9", "31", "42"],
        ),
        (
            "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0\n[WARNING] Rule violated for bundle shop: lines covered ratio is 0.6, but expected minimum is 0.8\n[INFO] BUILD FAILURE\n".into(),
            &["ratio is 0.6, but expected minimum is 0.8"],
        ),
    ];
    for (log, shows) in cases {
        assert_reads(&log, RunStatus::Failed, shows);
    }
}
