//! A policy that costs too much is left out, the user is told, and the other layers answer.

use super::{REFUSES, assert_says, no_deploy, pipe};
use crate::sandbox::Sandbox;

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[track_caller]
fn assert_set_aside(policy: &str, cause: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let run = sandbox.user_policy(&no_deploy()).policy(policy).shell("rm -rf ~");
    assert_eq!(run.verdict(), "deny delete-everything");
    // On a slow machine the clock may stop it before a limit does.
    assert!(run.stderr.contains(cause) || run.stderr.contains("too long to apply"), "{run:?}");
    assert_eq!(sandbox.shell("deploy").verdict(), "deny no-deploy");
    assert_eq!(sandbox.shell("ls").verdict(), "pass");
    sandbox
}

#[test]
fn thousands_of_large_patterns() {
    let when = repeated(3000, |n| format!("{{ command = {{ regex = 'a[a-z]{{11}}x{n}' }} }},"));
    let policy = format!("[rules.slow]\non = 'run'\nwhen = [{when}]\n{REFUSES}");
    let lint = assert_set_aside(&policy, "too long to").tg(&["policy", "lint"]);
    assert_eq!(lint.stdout.matches("take too long to compile").count(), 1, "{lint:.600?}");
}

#[test]
fn a_hundred_thousand_rules() {
    let policy = repeated(100_000, |n| no_deploy().replace("deploy", &format!("p{n}")));
    assert_set_aside(&policy, "4 MiB in all. Nothing in this file applies");
}

#[test]
fn lists_that_multiply() {
    let lists = repeated(30, |n| format!("l{} = ['$l{n}', '$l{n}']\n", n + 1));
    assert_set_aside(
        &format!("[lists]\nl0 = ['{}']\n{lists}", "a".repeat(100_000)),
        "of each other",
    );
}

#[test]
fn a_cost_that_no_limit_foresees_costs_only_the_untrusted_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".token-guard/policy.local.toml", no_deploy()).tg(&["policy", "trust"]);
    let names = repeated(20_000, |n| format!("'a/{n}',"));
    let rule = |n| format!("[rules.r{n}]\non = 'read'\nwhen.path = {{ only = '$all' }}\n{REFUSES}");
    sandbox.policy(&format!("lists.all = [{names}]\n{}", repeated(20_000, rule)));
    let run = sandbox.shell("deploy");
    assert_eq!(run.verdict(), "deny no-deploy");
    assert_says(&run, "policy.toml: this policy takes too long to apply");
    assert_eq!(sandbox.shell("rm -rf ~").verdict(), "deny delete-everything");
    assert_eq!(
        sandbox.policy(&no_deploy().replace("deploy", "ship")).shell("ship").decision(),
        "deny"
    );
}

#[test]
fn rules_that_compile_quickly_and_judge_slowly() {
    let sandbox = Sandbox::new();
    let rule = |n| format!("[rules.r{n}]\non = 'run'\nwhen.args = '$all'\n{REFUSES}");
    let globs = repeated(2000, |n| format!("'*{}*',", char::from_u32(0x100 + n as u32).unwrap()));
    sandbox.policy(&format!("lists.all = [{globs}]\n{}", repeated(100, rule)));
    assert_eq!(sandbox.shell("ls").verdict(), "pass");
    let run = sandbox.shell(&format!("{}cat .env", "echo a b c d e f g h; ".repeat(400)));
    assert_eq!(run.verdict(), "ask read-env-file");
    assert_says(&run, "takes too long to apply");
}

#[test]
fn locks_that_use_up_the_tables_of_programs() {
    let sandbox = Sandbox::new();
    for n in 0..34 {
        let text = format!("programs.rm.deletes = []\n{}locked = true\n", no_deploy());
        sandbox.write(&format!("parts/{n}.toml"), text);
    }
    let run = sandbox.policy("extends = '../parts'").shell("rm -rf ~");
    assert_eq!(run.verdict(), "deny delete-everything");
}

#[test]
fn a_pipe_among_the_files_that_git_reads() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.js", "1").commit();
    pipe(&sandbox, ".git/more");
    sandbox.write(".git/config", "[include]\npath = more\n");
    sandbox.write(".git/HEAD", "ref: refs/heads/.invalid\n").write(".git/reftable/tables.list", "");
    let command = format!("{}rm -r src; rm -rf ~", "git push; git stash drop; ".repeat(50));
    assert_eq!(sandbox.shell(&command).verdict(), "deny delete-everything");
}
