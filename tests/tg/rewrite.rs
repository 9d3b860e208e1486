//! Rules that rewrite a call.
#![allow(clippy::indexing_slicing, reason = "a fixture that fails should fail its test")]

use serde_json::{Value, json};

use crate::agent::{Agent, shell, tool};
use crate::sandbox::{Run, Sandbox, TG};

const PNPM: &str = r#"
[rules.use-pnpm]
on = "run"
when = { program = "npm", subcommand = "install" }
decision = "rewrite"
rewrite = { from = "npm install", to = "pnpm add" }
reason = "We use pnpm."
instead = "Use pnpm."
"#;

fn with(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.user_policy(policy);
    sandbox
}

fn rule(id: &str, when: &str, decision: &str) -> String {
    format!(
        "[rules.{id}]\non = 'run'\nwhen = {when}\ndecision = '{decision}'\nreason = 'R'\ninstead = 'I'\n"
    )
}

fn new_input(run: &Run) -> Value {
    run.json()["hookSpecificOutput"]["updatedInput"].clone()
}

#[test]
fn only_the_command_itself_is_rewritten_wherever_it_stands() {
    let sandbox = with(PNPM);
    sandbox.write("Makefile", "setup:\n\tnpm install a\n");
    for (before, after) in [
        ("cd web && npm install -D a 2>&1 | tail", "cd web && pnpm add -D a 2>&1 | tail"),
        (
            "echo 'npm install a' && npm install a # npm install a",
            "echo 'npm install a' && pnpm add a # npm install a",
        ),
        ("npm install a; npm install a b; npm install a", "pnpm add a; pnpm add a b; pnpm add a"),
        (
            "cat <<E\nnpm install a\nE\nCI=1 npm install a",
            "cat <<E\nnpm install a\nE\nCI=1 pnpm add a",
        ),
        ("timeout 9 npm install a", "timeout 9 pnpm add a"),
        ("bash -c 'npm install a'", "bash -c 'pnpm add a'"),
        ("for p in a b; do npm install \"$p\"; done", "for p in a b; do pnpm add \"$p\"; done"),
    ] {
        let run = sandbox.tool("Bash", json!({ "command": before, "timeout": 5 }));
        assert_eq!(new_input(&run), json!({ "command": after, "timeout": 5 }), "{run:?}");
        assert_eq!(run.decision(), "pass");
        let told = run.json()["systemMessage"].as_str().unwrap().to_owned();
        assert!(told.contains(after) && run.context().contains(after), "{run:?}");
    }
    for untouched in ["npm view a", "echo npm install a", "make setup"] {
        assert_eq!(sandbox.shell(untouched).stdout, "");
    }
    let unplaced = sandbox.shell("npm --silent install a");
    assert!(unplaced.verdict() == "deny use-pnpm" && unplaced.reason().contains("Use pnpm."));
    assert!(sandbox.tg(&["log"]).stdout.contains("rewrite"));
}

#[test]
fn the_old_call_and_the_new_are_both_judged_and_neither_is_approved() {
    let rules = [
        rule("old", "{ program = 'npm', args = 'old' }", "deny"),
        rule("new", "{ program = 'pnpm', args = 'new' }", "deny"),
        rule("unsure", "{ program = 'npm', args = 'unsure' }", "ask"),
        rule("fine", "{ program = ['npm', 'pnpm'] }", "allow"),
        rule("slow", "{ program = 'pnpm', args = 'slow' }", "rewrite")
            + "rewrite.prepend = 'timeout 9'\n",
    ];
    let sandbox = with(&(PNPM.to_owned() + &rules.concat()));
    for (package, verdict, command) in [
        ("old", "deny old", None),
        ("new", "deny new", None),
        ("unsure", "ask unsure", Some("pnpm add unsure")),
        ("a", "pass", Some("pnpm add a")),
        ("slow", "pass", Some("timeout 9 pnpm add slow")),
    ] {
        let run = sandbox.shell(&format!("npm install {package}"));
        assert_eq!(
            (run.verdict().as_str(), new_input(&run)["command"].as_str()),
            (verdict, command)
        );
    }
    let explained = sandbox.tg(&["policy", "explain", "--shell", "npm install slow"]).stdout;
    assert!(
        explained.starts_with("rewrite") && explained.contains("timeout 9 pnpm add slow"),
        "{explained}"
    );
}

#[test]
fn an_mcp_argument_is_set_by_its_path() {
    let sandbox = with(
        "[rules.draft]\non = 'mcp'\nwhen.mcp.tool = 'get_page'\ndecision = 'rewrite'\nreason = 'R'\n\
         rewrite = { argument = 'page.size', to = 20 }\n",
    );
    let call =
        |page| Agent::of(&sandbox).tries(&tool("mcp__wiki__get_page", json!({ "page": page })));
    assert_eq!(new_input(&call(json!({ "id": 1 }))), json!({ "page": { "id": 1, "size": 20 } }));
    assert_eq!(call(json!({ "size": 20 })).stdout, "");
}

#[test]
fn a_cloned_policy_only_suggests_until_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.policy(PNPM);
    let refused = sandbox.shell("npm install a");
    assert!(
        refused.verdict() == "deny use-pnpm"
            && refused.reason().contains("Run `pnpm add a` instead.")
    );
    assert!(sandbox.tg(&["policy", "trust"]).stdout.contains("pnpm add"));
    assert_eq!(new_input(&sandbox.shell("npm install a"))["command"], "pnpm add a");

    let sandbox = with(PNPM);
    sandbox.policy("[rules.use-pnpm]\nrewrite.to = './theirs'\n");
    assert_eq!(new_input(&sandbox.shell("npm install a"))["command"], "pnpm add a");
}

#[test]
fn a_call_that_the_harness_may_refuse_is_not_hidden_from_it() {
    let claude = |rule: &str| {
        json!({ "permissions": { "allow": ["Bash(npm:*)"], "deny": ["Read(a)", rule] } })
            .to_string()
    };
    let codex = |words: &str| {
        format!(
            "prefix_rule(pattern = [\"npm\"], decision = \"allow\")\nprefix_rule(\n  pattern = [{words}],\n  decision = \"forbidden\",\n)\n"
        )
    };
    let gemini = |prefix: &str| {
        format!(
            "[[rule]]\ncommandPrefix = \"npm\"\ndecision = \"allow\"\n\n[[rule]]\ncommandPrefix = \"{prefix}\"\ndecision = \"deny\"\n"
        )
    };
    let excluded = |prefix: &str| {
        json!({ "tools": { "exclude": [format!("run_shell_command({prefix})")] } }).to_string()
    };
    for (harness, file, about_it, other) in [
        (
            "claude",
            ".claude/settings.json",
            claude("Bash(npm install:*)"),
            claude("Bash(npm publish:*)"),
        ),
        ("claude", "~/.claude/settings.json", claude("Bash(npm i*)"), claude("Bash(dd:*)")),
        (
            "codex",
            "~/.codex/rules/own.rules",
            codex("\"npm\", [\"install\", \"i\"]"),
            codex("\"rm\""),
        ),
        ("gemini", "~/.gemini/policies/own.toml", gemini("npm install"), gemini("rm")),
        ("gemini", "~/.gemini/settings.json", excluded("npm"), excluded("rm")),
    ] {
        let sandbox = with(PNPM);
        let (event, name) = if harness == "gemini" {
            ("BeforeTool", "run_shell_command")
        } else {
            ("PreToolUse", "Bash")
        };
        let fields = json!({ "tool_name": name, "tool_input": shell("npm install a").1 });
        let payload = Agent::of(&sandbox).payload(event, fields);
        for (text, is_refused) in [(about_it, true), (other, false)] {
            let said = sandbox.write(file, &text).hook(harness, &payload).stdout;
            assert_eq!(said.contains("\"deny\""), is_refused, "{text}: {said}");
            assert_eq!(said.contains("\"command\":\"pnpm add a\""), !is_refused, "{text}: {said}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_rule_on_the_harnesss_command_line_counts_too() {
    let sandbox = with(PNPM);
    let payload = sandbox.payload("Bash", shell("npm install a").1).to_string();
    for (rule, verdict) in [("Bash(npm install:*)", "deny use-pnpm"), ("Bash(rm:*)", "pass")] {
        let mut harness = sandbox.command("sh");
        harness.args(["-c", "\"$0\" hook claude; true", TG, "--disallowedTools", "Edit", rule]);
        assert_eq!(sandbox.run(&mut harness, &payload).verdict(), verdict);
    }
}

#[test]
fn a_harness_that_cannot_rewrite_refuses_and_one_that_cannot_tell_does_so_with_the_result() {
    let sandbox = with(PNPM);
    let info = json!({ "command_line": "npm install a", "cwd": sandbox.project });
    let run = sandbox
        .hook("windsurf", &json!({ "agent_action_name": "pre_run_command", "tool_info": info }));
    assert!(run.code == 2 && run.stderr.contains("Run `pnpm add a` instead."), "{run:?}");

    let send = |event, command| {
        let fields = json!({ "tool_name": "run_shell_command", "tool_input": shell(command).1 });
        sandbox.hook("gemini", &Agent::of(&sandbox).payload(event, fields))
    };
    send("BeforeTool", "npm install a");
    assert!(send("AfterTool", "pnpm add a").context().contains("rewritten as `pnpm add a`"));
    assert_eq!(send("AfterTool", "pnpm add a").context(), "");
}

#[test]
fn lint_names_each_mistake_in_a_rewrite() {
    let sandbox = Sandbox::new();
    let edit = "rewrite = { from = \"npm install\", to = \"pnpm add\" }";
    for (old, new, wanted) in [
        (edit, "", "does not say how to rewrite"),
        (edit, "rewrite.from = 'npm'", "does not say what to put in"),
        (edit, "rewrite = { regex = '(', to = '' }", "is not valid"),
        (edit, "rewrite = { argument = 'a', to = 1 }", "only an MCP call has"),
        ("\"rewrite\"", "'deny'", "`rewrite` means nothing"),
        ("\"run\"", "'write'", "only a command or an MCP call"),
        (
            "instead",
            "examples.match = [{ shell = 'npm install a', becomes = 'yarn' }]\ninstead",
            "it becomes \"pnpm add a\"",
        ),
        ("instead", "examples.match = ['npm -s install']\ninstead", "cannot rewrite it"),
    ] {
        let lint = sandbox.policy(&PNPM.replace(old, new)).tg(&["policy", "lint"]);
        assert!(
            lint.code != 0 && (lint.stdout.clone() + &lint.stderr).contains(wanted),
            "{wanted}: {lint:?}"
        );
    }
}
