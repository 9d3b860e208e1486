//! Every command, with text that would steer a terminal in each name, path and file that it meets.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, TG};

/// Sets the title, hides text, clears the screen and turns the direction.
const STEERING: &str = "\x1b]0;T\x07\x1b[8m\u{9b}2J\u{202e}";
const SIGNS: [&str; 5] = ["\x1b]", "\x07", "\x1b[8m", "\u{9b}", "\u{202e}"];

/// `@` stands for [`STEERING`].
const COMMANDS: &str = "\
@ | log --@ | --help | hook @ | approve @ | contract | status | status --json | doctor
init --target @ | init --target repo:claude --target git --dry-run | uninstall --dry-run
log | log --json | log export --format jsonl | log export --format otlp
distill run.log | distill run.log --json | distill @ | prune f@.py a | prune f@.py @
context baseline | context doctor | context capabilities | context skills | context memory-audit
policy explain --shell cat<'@' | policy explain --read @/.env --json | policy explain @
policy lint bad.toml | policy lint bad.toml --format json | policy lint bad.toml --format sarif
policy lint bad.toml --format github | policy lint @ | policy test | policy show | policy schema
policy diff empty.toml .token-guard/policy.toml | policy replay --policy empty.toml calls.jsonl
policy allow --read @/.env --reason @ --dry-run | policy trust --dry-run | policy update
policy import --dry-run | breaker status | breaker history | breaker rollback @ | breaker log @
undo --list | undo --diff | undo @ | undo -- @ | run -- cat run.log @ | audit | audit @ | scan | scan @ | mcp-cost
report | report --json | report --session @ | version --check --source @ | man @ | completions bash";

fn hostile_project() -> Sandbox {
    let mut sandbox = Sandbox::new().env("CLICOLOR_FORCE", "1");
    let project = sandbox.home.join(format!("app{STEERING}"));
    std::fs::rename(&sandbox.project, &project).unwrap();
    sandbox.project = project;
    let quoted = json!(STEERING).to_string().replace('"', "");
    let policy = "[rules.mine]\non = 'run'\nwhen = { program = { is = [\"a\", \"@\"] } }\ndecision = 'deny'\n\
                  reason = \"@ {command}\"\nexamples.match = [\"true\"]\nexamples.pass = [\"a '@'\"]";
    for (name, text, filling) in [
        (".token-guard/policy.toml", policy, quoted.as_str()),
        ("bad.toml", "\"k@\" = 1\nextends = [\"@\"]", &quoted),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Bash(a@)", "W@"]}}"#, &quoted),
        (".mcp.json", r#"{"mcpServers": {"s@": {"command": "./missing@"}}}"#, &quoted),
        (".token-guard/contract.md", "## H@\n- a@\n", STEERING),
        (".claude/skills/s@/SKILL.md", "---\nname: n@\ndescription: @\n---\n", STEERING),
        ("CLAUDE.md", "See `src/a@.rs`.\n", STEERING),
        ("f@.py", "def a():\n    return '@'\n", STEERING),
        ("d@/.env", "A=@\n", STEERING),
        ("run.log", "Error: @ a\n  at f@.py:1:1\n", STEERING),
        ("empty.toml", "", ""),
    ] {
        sandbox.write(&name.replace('@', STEERING), text.replace('@', filling));
    }
    let call = sandbox.payload("Bash", json!({ "command": format!("a '{STEERING}'") }));
    assert_eq!(sandbox.hook("claude", &call).verdict(), "deny mine");
    sandbox.write("calls.jsonl", call.to_string());
    sandbox
}

fn commands() -> impl Iterator<Item = Vec<String>> {
    let words = |line: &str| line.split_whitespace().map(|it| it.replace('@', STEERING)).collect();
    COMMANDS.split(['|', '\n']).map(words)
}

#[test]
fn only_our_own_colours_reach_a_terminal() {
    let sandbox = hostile_project();
    let mut leaks = Vec::new();
    for words in commands() {
        let run = sandbox.run(sandbox.command(TG).args(&words), "");
        let mut lines = run.stdout.lines().chain(run.stderr.lines());
        let leak = lines.find(|line| SIGNS.iter().any(|sign| line.contains(sign)));
        leaks.extend(leak.map(|line| format!("{words:?} printed {line}")));
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn no_color_is_respected() {
    let sandbox = hostile_project();
    assert!(sandbox.tg(&["status"]).stdout.contains('\x1b'));
    let sandbox = sandbox.env("NO_COLOR", "1");
    for words in commands() {
        let run = sandbox.run(sandbox.command(TG).args(&words), "");
        assert!(!run.stdout.contains('\x1b') && !run.stderr.contains('\x1b'), "{words:?}: {run:?}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let sandbox = hostile_project();
    for words in commands() {
        let expected = sandbox.run(sandbox.command(TG).args(&words), "").code;
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = sandbox.command(TG);
        command
            .args(&words)
            .stdin(Stdio::null())
            .stdout(closed.try_clone().unwrap())
            .stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(expected), "{words:?}");
    }
}
