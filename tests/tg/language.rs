//! The policy language, through the hook.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::{structure, workspace};

const REFUSES: &str = "decision = 'deny'\nreason = 'No.'\ninstead = 'Other.'";

/// Asserts which commands a rule on `on` with this `when` matches, with every built-in pack off.
#[track_caller]
fn assert_matches(sandbox: &Sandbox, on: &str, when: &str, matching: &[&str], passing: &[&str]) {
    sandbox.user_policy(&format!(
        "mode = 'off'\n[rules.own]\nmode = 'block'\non = '{on}'\n{REFUSES}\nwhen = {when}"
    ));
    for (commands, right) in [(matching, "deny own"), (passing, "pass")] {
        for command in commands {
            let run = sandbox.shell(command);
            assert_eq!(
                (run.verdict().as_str(), run.stderr.as_str()),
                (right, ""),
                "{when}: {command}"
            );
        }
    }
}

#[test]
fn tests_of_text() {
    let sandbox = Sandbox::new();
    let check = |when, matching: &[&str], passing: &[&str]| {
        assert_matches(&sandbox, "run", when, matching, passing)
    };
    check(
        "{ program = 'tool', subcommand = 'db drop' }",
        &["tool db drop now", "sudo ./bin/TOOL.exe db -q drop"],
        &["tool db", "echo tool db drop"],
    );
    check("{ args = 'prod/*.{y,ya}ml' }", &["x prod/eu/a.yml"], &["x prod/a.json"]);
    check("{ args = { is = 'a*' } }", &["x 'a*'"], &["x ab"]);
    check("{ args = { regex = '(?i)release-\\d+$' } }", &["x pre-RELEASE-12"], &["x release-1a"]);
    check(
        "{ args = { regex = '^(a|b)*a(a|b){20}$' } }",
        &["x aaaaaaaaaaaaaaaaaaaaaa"],
        &["x bbbbbbbbbbbbbbbbbbbbbb"],
    );
    check("{ args = '$$HOME' }", &["x '$HOME'"], &["x HOME"]);
    check(
        "{ program = 'rm', flags = { all = ['-r', '--force'] } }",
        &["rm -fR x", "rm x --rec -f"],
        &["rm -r x", "rm -r -- -f"],
    );
    check("{ program = 'ls', flags = { only = ['-l', '-a'] } }", &["ls -la", "ls"], &["ls -lh"]);
    check("{ program = 'x', flags = { not = '--safe' } }", &["x", "x -a"], &["x -a --safe"]);
    check("[{ program = 'a' }, { program = 'b', args = 'c' }]", &["a", "b c"], &["b"]);
}

#[test]
fn paths_follow_gitignore() {
    let sandbox = Sandbox::new();
    let check = |when, matching: &[&str], passing: &[&str]| {
        assert_matches(&sandbox, "read", when, matching, passing)
    };
    check(
        "{ path = '*.sql' }",
        &["cat a.sql", "cd db && cat x/b.sql", "cat /srv/c.sql"],
        &["cat a.sqlx"],
    );
    check("{ path = 'db/*.sql' }", &["cat db/a.sql"], &["cat x/db/a.sql", "cat db/x/a.sql"]);
    check("{ path = 'db/**' }", &["cat db", "cat db/x/y"], &["cat dbx", "cat x/db/y"]);
    check("{ path = 'a/**/z' }", &["cat a/z", "cat a/b/c/z/file"], &["cat a/zz"]);
    check("{ path = ['db', '!db/public'] }", &["cat db/x"], &["cat db/public/x"]);
    check("{ path = '~/notes/*' }", &["cat ../notes/a", "cat \"$HOME\"/notes/a"], &["cat notes/a"]);
    check("{ path = '/srv' }", &["cat /srv/a", "cat srv/a"], &["cat x/srv/a"]);
    // Names above the project's root do not count.
    check("{ path = 'home' }", &["cat home/a"], &["cat a"]);
}

#[test]
fn numbers_and_nested_names() {
    let sandbox = Sandbox::new();
    sandbox.write("1k", "x".repeat(1024)).write("more", "x".repeat(1025));
    assert_matches(
        &sandbox,
        "read",
        "{ file = { bytes = { over = '1 KiB' } } }",
        &["cat more"],
        &["cat 1k", "cat missing"],
    );
    assert_matches(
        &sandbox,
        "read",
        "{ 'file.bytes' = { at_least = 1024, under = 1025 } }",
        &["cat 1k"],
        &["cat more"],
    );
    assert_matches(
        &sandbox,
        "run",
        "{ repo.files = { at_least = 2, not = { over = 2 } } }",
        &["ls"],
        &[],
    );
}

#[test]
fn an_undecided_rule_passes_unless_it_asks_and_an_absent_fact_is_false() {
    let sandbox = Sandbox::new();
    let rule = |extra: &str| {
        format!(
            "mode = 'off'\n[rules.own]\nmode = 'block'\non = 'read'\nwhen = {{ path = 'vault/**' }}\n{REFUSES}\n{extra}"
        )
    };
    assert_eq!(sandbox.user_policy(&rule("")).shell("cat \"$FILE\"").verdict(), "pass");
    assert_eq!(
        sandbox.user_policy(&rule("on_unknown = 'ask'")).shell("cat \"$FILE\"").verdict(),
        "ask own"
    );
    assert_eq!(sandbox.shell("cat other").verdict(), "pass");
    sandbox.user_policy(&rule("unless = { flags = { not = '-x' } }"));
    assert_eq!(sandbox.tool("Read", json!({ "file_path": "vault/a" })).verdict(), "deny own");
    assert_eq!(sandbox.shell("cat vault/a").verdict(), "pass");
}

#[test]
fn an_exception_lifts_one_action_until_it_expires() {
    let sandbox = Sandbox::new();
    let long = "line\n".repeat(8000);
    sandbox.write("node_modules/@acme/a.ts", &long).write("node_modules/b.js", &long);
    let exception = |expires| {
        format!(
            "[[exceptions]]\nrule = 'noisePath'\nwhen = {{ path = 'node_modules/@acme/**' }}\nreason = 'Ours.'\nexpires = {expires}"
        )
    };
    sandbox.policy(&exception("2999-01-01"));
    assert_eq!(sandbox.shell("cat node_modules/@acme/a.ts").verdict(), "pass");
    assert_eq!(
        sandbox.shell("cat node_modules/@acme/a.ts node_modules/b.js").verdict(),
        "deny noise-path"
    );
    assert_eq!(
        sandbox.policy(&exception("'2020-01-01'")).shell("cat node_modules/@acme/a.ts").verdict(),
        "deny noise-path"
    );
}

#[test]
fn the_mode_is_the_rules_then_its_packs_then_the_top_levels() {
    let sandbox = Sandbox::new();
    sandbox.write("dist/a.js", "line\n".repeat(8000));
    for (policy, verdict) in [
        ("mode = 'warn'", "ask noise-path"),
        ("mode = 'observe'", "pass"),
        ("mode = 'off'\npacks.economy.mode = 'block'", "deny noise-path"),
        ("packs.economy.mode = 'off'\nrules.noise-path.mode = 'warn'", "ask noise-path"),
        ("rules.noise-path.decision = 'allow'", "pass"),
        ("lists.noise_dirs = { remove = ['dist'] }", "pass"),
    ] {
        assert_eq!(sandbox.policy(policy).shell("cat dist/a.js").verdict(), verdict, "{policy}");
    }
}

#[test]
fn a_message_names_facts_and_limits() {
    let sandbox = Sandbox::new();
    sandbox.policy(
        "limits.tries = 3\n[rules.own]\non = 'run'\nwhen = { program = 'terraform', subcommand = 'plan', cwd = 'infra/prod/**' }\n\
         decision = 'deny'\nreason = '{program} {subcommand} in {cwd}, {tries} times.'\ninstead = 'Keep {{cwd}} and *.{a,b}.'",
    );
    let reason = sandbox.shell("cd infra/prod && terraform plan").reason();
    assert!(
        reason.contains("terraform plan in infra/prod, 3 times. Keep {cwd} and *.{a,b}."),
        "{reason}"
    );
}

#[test]
fn a_described_program_is_judged_by_the_built_in_rules() {
    let sandbox = Sandbox::new();
    sandbox.policy("[programs.acme]\noptions = ['-p --profile']\nsubcommands.show.reads = 'operands'\nsubcommands.do = { options_end = 0, runs = 'operands' }");
    assert_eq!(sandbox.shell("acme -p dev show .env").verdict(), "ask read-env-file");
    assert_eq!(sandbox.shell("acme do rm -rf ~").verdict(), "deny delete-everything");
    assert_eq!(sandbox.shell("acme --profile .env show").verdict(), "pass");
}

#[test]
fn with_the_packs_off_nothing_is_refused_and_a_user_can_restate_them() {
    let sandbox = workspace::new();
    let commands = ["rm -rf ~", "cat .env", "ls -R", "git push -f origin main", "echo \"open"];
    let built_in = commands.map(|command| sandbox.shell(command).verdict());
    sandbox.user_policy("mode = 'off'");
    assert_eq!(commands.map(|command| sandbox.shell(command).verdict()), ["pass"; 5]);

    for pack in ["files", "secrets", "economy", "git", "system"] {
        let text = std::fs::read_to_string(format!("policies/{pack}.toml")).unwrap();
        let own = text
            .replace("[rules.", "[rules.my-")
            .replace("\naliases = ", "\n# ")
            .replace("\npack = ", "\nmode = 'block'\npack = ");
        sandbox.write(&format!("~/packs/{pack}.toml"), own);
    }
    sandbox.user_policy("mode = 'off'\nextends = ['~/packs']");
    assert_eq!(
        commands.map(|command| sandbox.shell(command).verdict()),
        built_in.map(|verdict| verdict.replace(' ', " my-"))
    );
}

#[test]
fn no_rule_is_named_in_rust() {
    let rules = std::fs::read_to_string("docs/reference/rules.md").unwrap();
    let ids: Vec<_> = rules
        .lines()
        .filter_map(|line| line.strip_prefix("### "))
        .map(|id| id.trim_matches('`'))
        .filter(|id| id.contains('-'))
        .collect();
    assert!(ids.contains(&"noise-path"));
    for (path, code) in structure::crates().iter().flat_map(|folder| structure::sources(folder)) {
        assert_eq!(ids.iter().find(|id| code.contains(**id)), None, "{}", path.display());
    }
}

#[test]
fn a_question_mark_is_one_character() {
    let sandbox = Sandbox::new();
    sandbox.policy("[rules.one]\non = 'run'\nwhen.args = 'caf?.txt'\ndecision = 'deny'\nreason = 'No.'\ninstead = 'Ask.'");
    let decisions = ["cafe", "café", "caf", "cafée"]
        .map(|it| sandbox.shell(&format!("zap {it}.txt")).verdict());
    assert_eq!(decisions, ["deny one", "deny one", "pass", "pass"]);
}
