//! Logs that are odd, huge or of no known format.

use std::io::{self, Read};

use tg_trim::{Analysis, Budget, Profiles, RunStatus, Setting, analyse};

use crate::{NO_PROJECT, analysed, distilled, lines, policy, recorded, secret, word};

#[test]
fn what_varies_between_runs_is_not_in_a_fingerprint() {
    for (one, other) in [
        ("2026-03-01T10:11:12.345Z", "2026-04-02T11:12:13.456Z"),
        ("Mar  1 10:11:12", "Apr 12 11:12:13"),
        ("after 31ms", "after 1.2s"),
        ("at 0x7ffd5e8c1a20", "at 0x7ffc00aa11b0"),
        ("Cart@1b6d3586", "Cart@4554617c"),
        ("0b0e7a52-9c1f-4f0e-8a55-3c1d2e4f5a6b", "7d444840-9dc0-11d1-b245-5ffdce74fad2"),
        ("in 3f9a1c27be04d5", "in 90817263ab5c4d"),
        ("localhost:51234", "localhost:40001"),
        ("pid 4411", "pid 97"),
        ("/tmp/build-Xk3f9a/out", "/tmp/build-Pq81zz/out"),
        ("/home/ann/shop/src/cart.c:3:1", "/builds/7/src/cart.c:19:4"),
        (r"C:\Users\ann\shop\src\cart.c", "/builds/7/src/cart.c"),
    ] {
        let [one, other] = [one, other].map(|part| analysed(format!("ERROR stuck {part} again\n")));
        assert_eq!(one.fingerprint, other.fingerprint, "{one:#?}\n{other:#?}");
    }
}

#[test]
fn what_tells_failures_apart_is() {
    for (one, other) in [
        ("wanted 3, got 4", "wanted 3, got 5"),
        ("sum\n  expected: 3\n  actual: 4", "sum\n  expected: 3\n  actual: 5"),
        ("got 123456789012", "got 123456789013"),
        ("got 0x1F", "got 0x2F"),
        ("got '5s'", "got '6s'"),
        ("GET /api/v1/users", "GET /api/v2/users"),
        ("src/a/index.c:1", "src/b/index.c:1"),
        ("src/cart.c:1", "src/cart.h:1"),
        ("due 2026-03-01", "due 2026-03-02"),
    ] {
        let [one, other] = [one, other].map(|part| analysed(format!("FAIL: {part}\n")));
        assert_ne!(one.fingerprint, other.fingerprint, "{one:#?}");
    }
}

#[test]
fn the_order_of_failures_does_not_count_but_each_failure_does() {
    let [a, b] = ["a.c:1:1: error: no `x`\n", "b.c:1:1: error: no `y`\n"];
    let fingerprint = |parts: &[&str]| analysed(parts.concat()).fingerprint;
    assert_eq!(fingerprint(&[a, b]), fingerprint(&[b, a]));
    assert_ne!(fingerprint(&[a, b]), fingerprint(&[a]));
    assert_ne!(fingerprint(&[a, "a.c:7:1: error: no `x`\n"]), fingerprint(&[a]));
}

#[test]
fn an_edit_of_the_line_that_throws_is_not_a_new_failure() {
    let log = recorded("jest-throw.1");
    let edited = log.replace("item.price.cents", "(item.price).cents");
    assert_ne!(log, edited);
    assert_eq!(analysed(log).fingerprint, analysed(edited).fingerprint);
}

#[test]
fn talk_of_errors_is_not_an_error() {
    let log =
        "compiled error_handler.c\n0 errors, 0 failed\nErrors: 0, Failed: 0\n✓ throws Error: bad\n";
    assert_eq!(analysed(log).outcome, RunStatus::Unknown);
    assert_eq!(analysed("").lines, 0);
}

#[test]
fn an_error_after_the_tests_passed_fails_the_run() {
    let log = recorded("vitest-pass.1") + "ERROR: Coverage for lines (71%) is under 80%\n";
    assert_eq!(analysed(log).outcome, RunStatus::Failed);
}

#[test]
fn redraws_escapes_and_invalid_bytes_hide_nothing() {
    let log = b"start\n10%\r50%\r\x1b[2K\x1b]8;;file:///a\x07a.c\x1b]8;;\x1b\\:3:1: \x1b[31merror\x1b[0m: caf\xE9 \x07\n";
    let failure = &analysed(log).failures[0];
    assert_eq!((failure.message.as_str(), failure.lines), ("caf\u{FFFD}", (2, 2)));
    assert_eq!(failure.frames[0].to_string(), "a.c:3");
    assert_eq!(analysed("start\n10%\r50%\rdone\n").tail, ["start", "done"]);
}

#[test]
fn an_error_is_found_far_into_an_endless_line() {
    let filler = || io::repeat(b'x').take(3 << 20);
    let log = filler().chain(&b" fatal: disk is full "[..]).chain(filler());
    let analysis = analyse(log, &Profiles::of(&policy()), NO_PROJECT.as_ref()).unwrap();
    assert_eq!(analysis.lines, 1);
    assert!(distilled(&analysis).text.contains("fatal: disk is full"));
}

#[test]
fn a_long_error_line_loses_its_middle_and_not_its_error() {
    for count in [5, 15, 25, 40, 120, 300] {
        let fields = lines(count, |number| format!("é{}=ok", word(number))).replace('\n', " ");
        let analysis = analysed(format!(
            "api failover=1 {fields}ERROR: disk is full {fields}\njob {fields}fatal: no route\n"
        ));
        let text = distilled(&analysis).text;
        let has = |start, words| text.lines().any(|it| it.starts_with(start) && it.contains(words));
        assert!(has("api", "ERROR: disk is full") && has("2. job", "fatal: no route"), "{text}");
        assert!(analysis.failures[0].error_within(80).contains("ERROR: disk is full"));
    }
}

#[test]
fn no_cut_of_a_long_error_line_shows_part_of_a_secret() {
    for gap in (0..150).step_by(10) {
        let line = format!("{} {} {} ERROR: denied\n", "a ".repeat(300), secret(), "z".repeat(gap));
        let stored = serde_json::to_string(&analysed(line)).unwrap();
        assert!(stored.contains("ERROR: denied") && !stored.contains("a3Ne8"), "{stored}");
    }
}

#[test]
fn a_distinct_error_is_shown_after_thousands_of_similar_ones() {
    let similar = lines(30_000, |n| format!("a.c:{n}:1: error: '{}' undeclared", word(n)));
    let analysis = analysed(format!("{similar}z.c:9:1: error: too few arguments to function\n"));
    assert_eq!(analysis.count, 30_001);
    assert!(distilled(&analysis).text.contains("too few arguments to function (z.c:9)"));
}

#[test]
fn an_analysis_is_stored_without_secrets() {
    let analysis = analysed(format!("ERROR login with {0} failed\n  token {0}\n", secret()));
    let stored = serde_json::to_string(&analysis).unwrap();
    assert!(stored.contains("[REDACTED:") && !stored.contains(&secret()), "{stored}");
    assert_eq!(serde_json::from_str::<Analysis>(&stored).unwrap(), analysis);
}

#[test]
fn source_lines_are_masked_and_widen_with_repeats() {
    let (project, policy) = (tempfile::tempdir().unwrap(), policy());
    let source = format!("login(\"{}\");\n{}", secret(), lines(9, |n| format!("step{n}();")));
    std::fs::write(project.path().join("a.c"), source).unwrap();
    let profiles = &Profiles::of(&policy);
    let setting = Setting { profiles, root: project.path(), may_read: &|_| true, more: None };
    let analysis = analysed("a.c:1:1: error: stray text\n");
    for (repeats, last) in [(0, "4| step3();\n["), (1, "6| step5();\n[")] {
        let text = analysis.render(&Budget::of(&policy).repeated(repeats), &setting).text;
        assert!(text.contains("> 1| login(\"[REDACTED:") && text.contains(last), "{text}");
    }
}

#[test]
fn the_budget_grows_with_failures_and_repeats_up_to_its_cap() {
    let budget = Budget::of(&policy());
    assert_eq!([0, 1, 3, 11, 99].map(|count| budget.tokens_for(count)), [150, 150, 210, 450, 450]);
    assert_eq!([1, 2, 99].map(|times| budget.repeated(times).tokens_for(1)), [225, 300, 600]);
    assert_eq!([40, 2000].map(|tokens| budget.exactly(tokens).tokens_for(9)), [40, 2000]);
}

#[test]
fn lines_that_weigh_more_together_still_fit_the_budget() {
    let analysis = analysed(format!(
        "---- adds_up stdout ----\nthread 'adds_up' (1) panicked at src/lib.rs:2:5:\n\
         index out of bounds: the len is 0 but the index is 0\n  ឋ\u{FFFD}/rustc/59807616e1f{}\n\
         stack backtrace:\n   4: shop::adds_up\n             at ./src/lib.rs:6:5\n   \
         5: shop::first\n             at ./src/lib.rs:5:13\n",
        "\0".repeat(50)
    ));
    let policy = policy();
    let profiles = &Profiles::of(&policy);
    let setting = Setting { profiles, root: NO_PROJECT.as_ref(), may_read: &|_| true, more: None };
    for tokens in 70..170 {
        let distilled = analysis.render(&Budget::of(&policy).exactly(tokens), &setting);
        assert!(distilled.tokens_after <= tokens, "{tokens}: {distilled:?}");
    }
}
