//! The directions that a comparison claims, held against the real evaluator.

use fastrand::Rng;
use tg_author::diff::{self, Direction};
use tg_base::Machine;
use tg_judge::{Call, Judge, Request};
use tg_policy::compile::compile_builtin;
use tg_policy::{Builtin, Decision, Policy, Stack};

/// A policy is one choice from each of these, in place of its number in [`TEMPLATE`].
const CHOICES: [&[&str]; 9] = [
    &["['a']", "['a', 'b']", "['b']", "[]"],
    &["['x']", "['x', '$inner']", "{ add = '$inner' }", "['$inner', 'y']"],
    &["5", "50", "'0.02k'"],
    TESTS,
    TESTS,
    &["'deny'", "'ask'", "'allow'"],
    &["'block'", "'block'", "'warn'", "'observe'"],
    TESTS,
    &["'2020-01-01'", "'2999-01-01'"],
];
const TESTS: &[&str] = &[
    "{ args = '$outer' }",
    "{ args = ['a', 'x'] }",
    "{ args = 'a' }",
    "{ args = { not = '$inner' } }",
    "{ args = { all = '$outer' } }",
    "{ args = { only = '$outer' } }",
    "{ args = { all = ['a', 'b'], not = 'y' } }",
    "{ file.bytes = { over = '$size' } }",
    "{ file.bytes = { under = '$size' }, args = 'b' }",
    "{ file.bytes = { not = { at_least = '$size' } } }",
    "[{ args = 'a' }, { args = '$inner' }]",
    "[]",
];
const TEMPLATE: &str = "
lists = { inner = #0, outer = #1 }
limits.size = #2
programs.p.reads = 'first'
rules.r = { on = 'read', when = #3, unless = #4, decision = #5, mode = #6, reason = 'R', instead = 'I' }
exceptions = [{ rule = 'r', when = #7, expires = #8 }]
";

fn stack(picks: &[usize]) -> Stack {
    let choices = CHOICES.iter().zip(picks).filter_map(|(choices, pick)| choices.get(*pick));
    let text = choices.enumerate().fold(TEMPLATE.to_owned(), |text, (slot, choice)| {
        text.replace(&format!("#{slot}"), choice)
    });
    let files = [("base.toml", "lists.outer = []"), ("policy.toml", text.as_str())];
    Stack::load(&files, &Machine::default(), &[])
}

/// How leniently each of `calls` is judged.
fn leniencies(stack: &Stack, calls: &[Call]) -> Vec<u8> {
    let policy = Policy::new(compile_builtin(stack, 0).image);
    let judge = Judge::with_policy(Builtin::default(), Machine::default(), policy);
    let leniency = |call| match judge.judge(call).finding.map(|finding| finding.decision) {
        Some(Decision::Deny) => 0,
        Some(Decision::Ask) => 1,
        _ => 2,
    };
    calls.iter().map(leniency).collect()
}

#[test]
fn no_call_moves_against_the_direction_that_is_claimed() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("a", 1), ("b", 10), ("x", 30), ("y", 100)] {
        std::fs::write(folder.path().join(name), "z".repeat(bytes)).unwrap();
    }
    let calls = ["a", "b", "x", "y", "a b", "b x", "x a", "y b", "x a b", "y a b x"].map(|words| {
        let (command, dialect) = (format!("p {words}"), tg_shell::Dialect::Bash);
        let requests = vec![Request::Shell { command, dialect, directory: None }];
        Call { cwd: folder.path().to_str().unwrap().to_owned(), requests, ..Call::default() }
    });
    let (mut random, mut moved) = (Rng::with_seed(7), 0);
    for _ in 0..600 {
        let old = CHOICES.map(|choices| random.usize(..choices.len()));
        let mut new = old;
        for _ in 0..random.usize(1..=3) {
            let slot = random.usize(..CHOICES.len());
            new[slot] = random.usize(..CHOICES[slot].len());
        }
        let (before, after) = (stack(&old), stack(&new));
        let changes = diff::changes((&before, "/"), (&after, "/"));
        let claimed = changes.iter().fold(Direction::Neutral, |all, it| all.and(it.direction));
        let pairs = leniencies(&before, &calls).into_iter().zip(leniencies(&after, &calls));
        for (from, to) in pairs.filter(|(from, to)| from != to) {
            let seen = if to > from { Direction::Weakens } else { Direction::Tightens };
            assert!([seen, Direction::Either].contains(&claimed), "{old:?} {new:?} {changes:#?}");
            moved += usize::from(claimed == seen);
        }
    }
    assert!(moved > 30, "only {moved} verdicts bore out a claim");
}
