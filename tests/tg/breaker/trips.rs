//! What opens and closes the breaker, and what an open one refuses.

use std::fs;

use serde_json::json;

use super::{Agent, CART, cart, errors, project, state_folder};
use crate::sandbox::Sandbox;

/// The rules that trip after these rounds, the last of which must be the first to trip.
fn tripped_by(rounds: &[&str]) -> Vec<String> {
    let sandbox = project();
    let told: Vec<_> = rounds.iter().map(|names| sandbox.round(names)).collect();
    assert!(told.iter().rev().skip(1).all(|text| !text.contains("OPEN")), "{told:?}");
    let reasons = sandbox.breaker()["reasons"].as_array().unwrap().clone();
    reasons
        .iter()
        .map(|it| it.as_str().unwrap().rsplit(['[', ']']).nth(1).unwrap().to_owned())
        .collect()
}

#[test]
fn each_way_of_going_in_circles_trips_its_rule() {
    assert_eq!(tripped_by(&["a", "a", "a"]), ["same-failure"]);
    assert_eq!(tripped_by(&["a", "b", "a"]), ["failure-cycle"]);
    assert_eq!(tripped_by(&["a", "b", "c", "a", "b", "c"]), ["failure-streak"]);
    for rounds in ["x a,x b,x c,x d,x e,x f,x g,x h,x i,x j", "a,b,c,d,e,f,g,h,i,a"] {
        assert_eq!(tripped_by(&Vec::from_iter(rounds.split(','))), ["failures-never-fall"]);
    }
}

#[test]
fn progress_never_trips() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let shrinking: Vec<_> = (0..names.len()).map(|fixed| names[fixed..].join(" ")).collect();
    assert_eq!(tripped_by(&shrinking.iter().map(String::as_str).collect::<Vec<_>>()), [""; 0]);
    assert_eq!(tripped_by(&["a", "a", "b", "b", "c", "c"]), [""; 0]);

    // First a test that is written to fail, and then edits that break it and are taken back.
    let test_first = project();
    for _ in 0..3 {
        test_first.round("a");
        test_first.edit(CART, cart("return 1;"));
        test_first.ran("npm test", 0, "");
    }
    assert_eq!(test_first.breaker()["tripCount"], 0);
}

#[test]
fn running_again_without_an_edit_is_no_repeat() {
    let sandbox = project();
    sandbox.round("a");
    for count in 0..4 {
        sandbox.execute(&format!("echo {count} > test.log"));
        sandbox.ran("npm test", 1, &errors("a"));
    }
    assert_eq!(sandbox.breaker()["consecutiveFailures"], 1);
}

#[test]
fn a_streak_is_kept_per_command_however_it_is_spelt() {
    let sandbox = project();
    for (command, code) in
        [("npm   test 2>&1 | tail -n 20", 0), ("cd . && CI=1 timeout 60 npm test", 1)]
    {
        sandbox.edit(CART, cart(command));
        sandbox.ran(command, code, &errors("a"));
    }
    sandbox.ran("cd src && npm test", 0, "");
    sandbox.ran("npm run lint", 0, "");
    assert!(sandbox.round("a").contains("OPEN"));
    for harmless in [
        "ls tests",
        "echo npm test",
        "npm run build",
        "npm test | grep x",
        "npm test || true",
        "npm test &",
    ] {
        sandbox.ran(harmless, 0, "");
        assert_eq!(sandbox.circuit(), "OPEN", "{harmless}");
    }
    let input = json!({ "command": "npm test", "run_in_background": true });
    sandbox.result(
        "PostToolUse",
        "Bash",
        &input,
        json!({ "stdout": "", "backgroundTaskId": "b1" }),
    );
    assert_eq!(sandbox.circuit(), "OPEN");
    assert!(sandbox.ran("npm run build && npm test && echo done", 0, "").contains("closed again"));
}

#[test]
fn a_flip_flop_warns_and_trips_only_while_a_run_fails() {
    for is_failing in [false, true] {
        let sandbox = project();
        if is_failing {
            sandbox.ran("npm test", 1, &errors("a"));
        }
        for line in ["return 0;\n  check(cart);", "return 0;", "return 0;\n    check( cart );"] {
            assert_eq!(sandbox.edit(CART, cart(line)).0.context(), "");
        }
        let status = sandbox.breaker();
        assert_eq!(status["assessment"]["oscillation"], json!({ "rate": 1.0, "file": CART }));
        assert_eq!(status["assessment"]["level"], if is_failing { "critical" } else { "high" });
        let next = sandbox.edit("other.js", "x").0;
        assert!(next.stdout.contains("undo each other"), "{next:?}");
        assert_eq!(next.decision(), if is_failing { "deny" } else { "pass" });
    }
}

#[test]
fn a_hot_spot_warns_once() {
    let sandbox = project();
    for names in ["a", "b", "c"] {
        sandbox.round(names);
    }
    let hotspot = json!({ "hot": true, "file": CART, "symbol": "total", "rounds": 3 });
    assert_eq!(sandbox.breaker()["assessment"]["hotspot"], hotspot);
    assert!(
        sandbox
            .edit("a.js", "1")
            .0
            .context()
            .contains("src/cart.js#total was edited round after round")
    );
    assert_eq!(sandbox.edit("a.js", "2").0.context(), "");
}

#[test]
fn an_open_breaker_refuses_writes_and_commits_until_a_new_hypothesis() {
    let sandbox = project();
    sandbox
        .write(".gitignore", "dist\n")
        .write("package.json", r#"{"scripts":{"test":"touch made.txt; tsc"}}"#);
    let told = sandbox.trip();
    assert!(
        told.contains("null checks at src/cart.js#total")
            && told.contains("`tg breaker rollback` would"),
        "{told}"
    );
    assert_eq!(sandbox.tg(&["breaker", "status"]).code, 3);
    assert_eq!(sandbox.edit(CART, "x").0.verdict(), "deny breaker-open");
    for command in [
        "sed -i s/a/b/ src/cart.js",
        "echo x >> src/cart.js",
        "cat > new.js <<E\nx\nE",
        "mv src/cart.js b.js",
        "rm src/cart.js",
        "git commit -am x",
        "python3 -c \"open('a.js','w').write('x')\"",
        "git ls-files | xargs sed -i s/a/b/",
        "git apply fix.diff",
        "patch -p1 < fix.diff",
        "perl -pi -e s/a/b/ src/cart.js",
    ] {
        assert_eq!(sandbox.shell(command).verdict(), "deny breaker-open", "{command}");
    }
    for command in [
        "cat src/cart.js",
        "npm test",
        "npm test > out.log 2>/dev/null",
        "echo x > dist/a.js",
        "echo x > ~/note.txt",
        "git diff",
        "git apply --check fix.diff",
        "tg breaker rollback",
        "tg breaker reset --hypothesis 'The sum is never set'",
    ] {
        assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
    }
    let explained = sandbox.tg(&["policy", "explain", "--json", "--shell", "touch a.js"]);
    assert_eq!(explained.json()["rule"], "breaker-open");
    sandbox.git(&["add", "--all"]);
    let commit = sandbox.tg(&["hook", "git", "--event", "pre-commit"]);
    assert!(commit.code == 1 && commit.stderr.contains("[breaker-open]: 1 problem"), "{commit:?}");

    let reset = |hypothesis| sandbox.tg(&["breaker", "reset", "--hypothesis", hypothesis]);
    assert_eq!(sandbox.shell("tg breaker reset").verdict(), "deny reset-without-hypothesis");
    assert!(reset("retry                 ").stderr.contains("15 characters"));
    assert!(reset("The sum is never set").stdout.contains("OPEN -> CLOSED"));
    assert_eq!(sandbox.tg(&["hook", "git", "--event", "pre-commit"]).code, 0);
    assert_eq!(sandbox.breaker()["touchedFiles"], json!([CART]));
    let latest = fs::read_to_string(state_folder(&sandbox).join("dead-ends/LATEST.md")).unwrap();
    assert!(latest.contains("The sum is never set"), "{latest}");

    sandbox.trip();
    assert!(reset("the sum is  never set").stderr.contains("tried before"));
    assert_eq!(
        sandbox.tg(&["breaker", "dead-ends", "--last=5", "--json"]).json()[1]["id"],
        "dead-end-1"
    );
    assert_eq!((sandbox.tg(&["breaker", "reset"]).code, sandbox.circuit().as_str()), (0, "CLOSED"));
}

#[test]
fn a_limit_with_a_mistake_has_its_built_in_value() {
    let sandbox = Sandbox::new();
    let reset = || sandbox.tg(&["breaker", "reset", "--hypothesis", "retry"]).stderr;
    sandbox.user_policy("limits.min_hypothesis_chars = 'many'");
    assert!(reset().contains("15 characters"));
    sandbox.user_policy("limits = { min_hypothesis_chars = 20, max_logs = 'many' }");
    assert!(reset().contains("20 characters"));
}

#[test]
fn after_the_cooldown_writes_pass_with_one_warning_and_a_repeat_reopens() {
    let sandbox = project();
    sandbox.user_policy("limits.cooldown_ms = 0").trip();
    assert_eq!(sandbox.circuit(), "HALF_OPEN");
    assert!(sandbox.edit("a.js", "1").0.context().contains("half-open"));
    assert_eq!(sandbox.edit("a.js", "2").0.context(), "");
    sandbox.user_policy("limits.cooldown_ms = 600000");
    assert_eq!(sandbox.round("b"), "");
    assert!(sandbox.round("b").contains("[failed-trial]"));
    assert_eq!(sandbox.circuit(), "OPEN");
}

#[test]
fn automatic_rollback_waits_for_trust() {
    let sandbox = project();
    sandbox.write(
        ".sentinel/config.json",
        r#"{"sameFingerprintLimit": 2, "runCommandPattern": "^VERIFY\\b"}"#,
    );
    let trip = || {
        let round =
            |line| (sandbox.edit(CART, cart(line)), sandbox.ran("./verify all", 1, &errors("a"))).1;
        ["one();", "two();"].map(round).concat()
    };
    assert!(trip().contains(".sentinel/config.json waits for the user's `tg policy trust`"));
    assert_eq!(sandbox.read(CART), cart("two();"));
    assert_eq!(sandbox.tg(&["breaker", "rollback"]).code, 0);
    sandbox.tg(&["breaker", "reset"]);

    let trusted = sandbox.tg(&["policy", "trust"]);
    assert_eq!(trusted.code, 0, "{trusted:?}");
    assert!(trip().contains("Restored src/cart.js"));
    assert_eq!(sandbox.read(CART), cart("return 0;"));
    assert!(sandbox.tg(&["breaker", "compact"]).stdout.contains("Reverted."));
}

#[test]
fn triggers_are_rules_that_users_add_and_switch_off() {
    let sandbox = project();
    sandbox.policy("packs.breaker.mode = 'off'").trip();
    assert!(!sandbox.path("~/.local/state/token-guard/breaker-v1").exists());
    sandbox.policy("[rules.disk-full]\non = 'result'\nwhen.content = '*ENOSPC*'\ndecision = 'trip'\nreason = 'The disk is full.'");
    assert!(sandbox.ran("cp a b", 1, "ENOSPC").contains("The disk is full. [disk-full]"));
    assert_eq!(sandbox.edit(CART, "x").0.verdict(), "deny breaker-open");
}

#[test]
fn a_harness_variable_names_the_project() {
    let sandbox = project();
    sandbox.trip();
    for variable in ["PWD", "SENTINEL_ROOT", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"] {
        let mut status = sandbox.command(crate::sandbox::TG);
        status
            .current_dir(&sandbox.home)
            .env(variable, &sandbox.project)
            .args(["breaker", "status"]);
        assert_eq!(sandbox.run(&mut status, "").code == 3, variable != "PWD", "{variable}");
    }
}

#[test]
fn without_git_it_blocks_and_says_that_it_cannot_roll_back() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path(".git")).unwrap();
    assert!(sandbox.trip().contains("cannot be rolled back: this is not a git repository"));
    assert_eq!(sandbox.edit(CART, "x").0.verdict(), "deny breaker-open");
    assert_eq!(sandbox.tg(&["breaker", "status", "--root", "src"]).code, 3);
    let rollback = sandbox.tg(&["breaker", "rollback"]);
    assert!(rollback.code == 1 && rollback.stderr.contains("not a git repository"), "{rollback:?}");
}

#[test]
fn a_call_that_writes_nothing_leaves_no_state_and_a_fault_changes_no_verdict() {
    let sandbox = project();
    sandbox.execute("ls; cat src/cart.js");
    assert!(!sandbox.path("~/.local/state/token-guard/breaker-v1").exists());

    sandbox.round("a");
    fs::write(state_folder(&sandbox).join("state.jsonl"), "{ not json").unwrap();
    assert!(sandbox.tg(&["breaker", "status"]).stdout.contains("damaged"));
    assert!(sandbox.trip().contains("OPEN"));

    let broken = project();
    broken
        .user_policy("on_error = 'deny'")
        .write("~/.local/state/token-guard/breaker-v1", "a file");
    let write = broken.shell("echo x > a.js");
    assert!(write.decision() == "pass" && write.stderr.contains("circuit breaker"), "{write:?}");
    assert_eq!(broken.shell("echo x > .token-guard/policy.toml").verdict(), "ask change-guard");
}

#[test]
fn parallel_hooks_lose_no_write_and_take_one_checkpoint() {
    let sandbox = project();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.edit(&format!("file{number}.js"), "x"));
        }
    });
    assert_eq!(sandbox.breaker()["touchedFiles"].as_array().unwrap().len(), 8);
    assert_eq!(super::checkpoints(&sandbox, ".").len(), 1);
}

#[test]
fn no_secret_reaches_the_state() {
    let sandbox = project();
    let token = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF1hJ3");
    for round in 0..3 {
        sandbox.edit(CART, cart(&format!("return get('{token}', {round});")));
        sandbox.ran(&format!("npm test -- --key {token}"), 1, &format!("Error: bad key {token}\n"));
    }
    sandbox.edit(CART, "refused");
    assert_eq!(
        sandbox.tg(&["breaker", "reset", "--hypothesis", &format!("{token} has expired")]).code,
        0
    );
    let mut folders = vec![state_folder(&sandbox)];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match fs::read_to_string(&path) {
                Ok(text) => assert!(!text.contains(&token), "{path:?}"),
                Err(_) => folders.push(path),
            }
        }
    }
    assert!(sandbox.tg(&["breaker", "log"]).stdout.contains("bad key [REDACTED"));
}
