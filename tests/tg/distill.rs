//! `tg distill`, and `[logs]` tables of the user's own.

use crate::sandbox::Sandbox;

const JEST: &str = include_str!("../logs/recorded/jest-throw.1.log");

fn distill(sandbox: &Sandbox, log: &str) -> String {
    let run = sandbox.tg_with(&["distill"], log);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    run.stdout
}

#[test]
fn a_log_from_another_machine_is_shown_with_the_projects_source() {
    let sandbox = Sandbox::new();
    sandbox.write("src/cart.js", "function total(items) {\n  return sum(items);\n}\n");
    let shown = distill(&sandbox, JEST);
    let source =
        "at src/cart.js:2\n  1| function total(items) {\n> 2|   return sum(items);\n  3| }\n";
    assert!(
        shown.starts_with("FAIL cart › adds up\nTypeError: ") && shown.contains(source),
        "{shown}"
    );
}

#[test]
fn a_file_that_is_named_without_its_directory_is_found() {
    let sandbox = Sandbox::new();
    sandbox.write("cart/cart_test.go", "package cart\nfunc TestSum() {}\n");
    let shown = distill(&sandbox, "--- FAIL: TestSum (0.00s)\n    cart_test.go:2: no items\n");
    assert!(
        shown.contains("at cart/cart_test.go:2\n") && shown.contains("> 2| func TestSum"),
        "{shown}"
    );
}

#[test]
fn a_frame_shows_nothing_that_an_agent_may_not_read() {
    let sandbox = Sandbox::new();
    let token = format!("ghp_{}", "Zq8Lw3Rt5Yu1Mn7Bv2Kc9Hs4Dj6Fg0Pa3Ne8");
    sandbox.write(".env", "NAME=hidden\n").write("~/outside.c", "hidden\n");
    sandbox.write("login.c", format!("login(\"{token}\");\n"));
    #[cfg(unix)]
    for (target, link) in [(".env", "settings.c"), ("../outside.c", "link.c")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    let outside = sandbox.path("~/outside.c");
    for file in [".env", "../outside.c", outside.to_str().unwrap(), "settings.c", "link.c"] {
        let shown = distill(&sandbox, &format!("{file}:1:1: error: stray text\n"));
        assert!(shown.contains("stray text") && !shown.contains("hidden"), "{shown}");
    }
    let shown = distill(&sandbox, "login.c:1:1: error: stray text\n");
    assert!(shown.contains("at login.c:1") && !shown.contains(&token), "{shown}");
}

#[test]
fn the_budget_comes_from_the_flag_or_the_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("run.log", JEST);
    let report =
        |more: &[&str]| sandbox.tg(&[&["distill", "run.log", "--json"], more].concat()).json();
    let (usual, small) = (report(&[]), report(&["--budget", "70"]));
    assert!(
        small["tokens_after"].as_u64() <= Some(70) && usual["tokens_after"].as_u64() > Some(70)
    );
    assert_eq!((&usual["outcome"], &usual["error"]), (&"failed".into(), &"TypeError".into()));
    sandbox.policy("limits.distill_token_budget = 70");
    assert_eq!(report(&[])["text"], small["text"]);
}

#[test]
fn users_add_tables_and_tune_ours() {
    let sandbox = Sandbox::new();
    sandbox.policy(
        r#"
[logs.schemacheck]
markers = ["schemacheck "]
failure = ['BROKEN (?<test>\S+) \((?<name>\w+)\): (?<message>.+)']
detail = ['  in (?<file>\S+), row (?<line>\d+)']

[logs.general]
volatile = { add = ['ticket-\w+'] }
"#,
    );
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 0);
    let log = |id| {
        format!("schemacheck 2\nBROKEN users (S12): no key, ticket-{id}\n  in db.sql, row 4\n")
    };
    let shown = distill(&sandbox, &log("x"));
    assert!(shown.starts_with("FAIL users\nS12: no key, ticket-x\nat db.sql:4\n"), "{shown}");
    let report = |id| sandbox.tg_with(&["distill", "-", "--json"], log(id)).json();
    assert_eq!(report("x")["fingerprint"], report("y")["fingerprint"]);
    assert!(distill(&sandbox, JEST).contains("at src/cart.js:2"));
}

#[test]
fn lint_points_at_a_tables_mistakes() {
    let sandbox = Sandbox::new();
    sandbox.policy("[logs.mine]\nfailure = ['ok', '(', '(?<mesage>.*)']\nnoize = []\n");
    let run = sandbox.tg(&["policy", "lint"]);
    assert_eq!(run.code, 1);
    for wanted in ["unclosed group", "`mesage`", "`message`", "`noize`", "policy.toml:2:18"] {
        assert!(run.stdout.contains(wanted), "{wanted}:\n{}", run.stdout);
    }
}

#[test]
fn a_log_that_cannot_be_read_is_named() {
    let run = Sandbox::new().tg(&["distill", "gone.log"]);
    assert!(run.code == 2 && run.stderr.contains("cannot read gone.log: "), "{run:?}");
}

#[test]
fn a_table_of_the_users_can_name_a_gate_and_what_a_green_run_may_log() {
    let sandbox = Sandbox::new();
    sandbox.policy(
        "[logs.mine]\npassed = ['all good']\nfailed = ['LIMIT (?<message>.+)']\nlogged = ['ERROR late']\n",
    );
    let outcome = |log| sandbox.tg_with(&["distill", "--json"], log).json()["outcome"].clone();
    assert_eq!(outcome("ERROR early\nall good\nERROR late\n"), "passed");
    assert_eq!(outcome("all good\nERROR other\n"), "failed");
    let shown = distill(&sandbox, "ERROR early\nLIMIT the bundle is 3 MB\nall good\n");
    assert!(shown.starts_with("error: the bundle is 3 MB\nall good\n["), "{shown}");
}
