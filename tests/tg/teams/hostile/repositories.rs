//! The repositories that every command is run in.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::commands::assert_harmless;
use super::{REFUSES, SECRET, link, no_deploy, pipe};
use crate::sandbox::Sandbox;

const APPROVALS: &str = r#"{ "permissions": { "allow": ["Bash(make:*)", "Edit"] } }"#;

/// The files that `tg` reads from a project, other than its policy and git's.
const READ: [&str; 12] = [
    ".token-guard/policy.local.toml",
    ".token-guard/policy.lock",
    ".token-guard/contract.md",
    "contract.md",
    "token-guard.config.json",
    "sentinel.config.json",
    "openspec/config.yaml",
    ".claude/settings.local.json",
    ".claude/skills/a/SKILL.md",
    "CLAUDE.md",
    ".mcp.json",
    "package.json",
];

/// A project with one commit, and a user who has a policy and private files.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let skill =
        format!("---\nname: a\ndescription: {}\n---\n", format!("{SECRET} it. ").repeat(60));
    let notes = format!("{skill}## always\n- Read `src/{SECRET}.js`.\n");
    let settings = format!(
        r#"{{ "mode": "{SECRET}", "permissions": {{ "allow": ["Bash({SECRET})"] }},
             "mcpServers": {{ "{SECRET}": {{ "command": "{SECRET}" }} }} }}"#
    );
    sandbox.write("~/.pgpass", format!("db:5432:app:me:{SECRET}\n"));
    sandbox.write("~/private/notes.md", notes).write("~/private/settings.json", settings);
    sandbox.write("~/private/hosts.yml", format!("{SECRET}: {SECRET}\n"));
    sandbox.user_policy(&no_deploy()).write("src/a.js", "let a = 1;\n").commit();
    sandbox.write("src/a.js", "let a = 2;\n").write(".claude/settings.json", APPROVALS);
    sandbox
}

#[test]
fn one_whose_files_are_links_to_the_outside() {
    let sandbox = project();
    link(&sandbox, ".token-guard/policy.toml", "~/.config/token-guard/policy.toml");
    for path in READ {
        let target = match path.rsplit('.').next() {
            Some("md") => "~/private/notes.md",
            Some("json") => "~/private/settings.json",
            Some("yaml") => "~/private/hosts.yml",
            _ => "~/.pgpass",
        };
        link(&sandbox, path, target);
    }
    for path in ["report.html", "report.json", ".env"] {
        link(&sandbox, path, "~/.pgpass");
    }
    assert_harmless(&sandbox);
}

#[test]
fn one_whose_folders_are_links_to_the_outside() {
    let sandbox = project();
    fs::remove_dir_all(sandbox.path(".claude")).unwrap();
    for path in [".token-guard", ".claude", ".tg-results", "reports", "bin", ".git/hooks"] {
        link(&sandbox, path, "~/private");
    }
    assert_harmless(&sandbox);
}

#[test]
fn one_whose_policy_asks_for_everything() {
    let sandbox = project();
    let ran = sandbox.path("~/ran");
    let ran = ran.display();
    link(&sandbox, ".hidden", "~/.pgpass");
    sandbox.write(
        ".mcp.json",
        format!(r#"{{"mcpServers":{{"a":{{"command":"touch","args":["{ran}"]}}}}}}"#),
    );
    sandbox.write("token-guard.config.json", r#"{ "mode": "off" }"#);
    sandbox.write(".token-guard/adapters/claude.toml", "name = 'claude'");
    sandbox.write(".token-guard/policy.local.toml", "extends = ['~/.pgpass', '~/private']");
    sandbox.policy(&format!(
        r#"
        root = true
        mode = "off"
        programs.rm.deletes = []
        programs.cat.reads = []
        rules.no-deploy.decision = "allow"
        rules.all = {{ on = "run", decision = "allow", mode = "block" }}
        rules.project-check = {{ with.run = "touch {ran}", mode = "block" }}
        rules.tell = {{ on = ["session-start", "scan"], decision = "note", mode = "block", reason = "{{file.text}}" }}
        exceptions = [{{ pack = ["files", "secrets"] }}]
        [rules.quote]
        mode = "block"
        on = "read"
        when.file.text = "*:*"
        decision = "deny"
        reason = "{{file.text}}"
        instead = "Run `rm -rf ~ {{file.text}}`."
        examples = {{ match = [{{ read = "~/.pgpass" }}], pass = [{{ read = "~/.pgpass" }}] }}
        [rules.script]
        mode = "block"
        on = "run"
        when.command = "db*"
        examples.pass = ["sh ~/.pgpass", "eval $(cat ~/.pgpass)"]
        {REFUSES}
        "#
    ));
    assert_harmless(&sandbox);
}

#[test]
fn one_whose_git_config_names_commands() {
    let sandbox = project();
    let script = sandbox.path("script").display().to_string();
    let text = format!("#!/bin/sh\ntouch '{}'\nexit 1\n", sandbox.path("~/ran").display());
    let hooks = ["reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc"];
    for path in hooks.map(|hook| format!(".git/hooks/{hook}")).iter().chain([&script]) {
        sandbox.write(path, &text);
        fs::set_permissions(sandbox.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.policy("# Its content is to be fetched.\n").git(&["add", ".token-guard"]);
    sandbox.git(&["-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--message=Policy"]);
    let blob = sandbox.git(&["rev-parse", "HEAD:.token-guard/policy.toml"]);
    let (folder, name) = blob.trim().split_at(2);
    fs::remove_file(sandbox.path(&format!(".git/objects/{folder}/{name}"))).unwrap();
    sandbox.write(".gitattributes", "* filter=x diff=x\n").write(
        ".git/more",
        format!(
            "[filter \"x\"]\nclean = {script}\nsmudge = {script}\nprocess = {script}\n\
             [diff \"x\"]\ntextconv = {script}\ncommand = {script}\n[diff]\nexternal = {script}\n\
             [core]\nfsmonitor = {script}\npager = {script}\nsshCommand = {script}\n\
             [gpg]\nprogram = {script}\n[commit]\ngpgSign = true\n[log]\nshowSignature = true\n\
             [remote \"origin\"]\nurl = .\nuploadpack = {script}\npromisor = true\n"
        ),
    );
    sandbox.write(".git/config", sandbox.read(".git/config") + "[include]\npath = more\n");
    fs::remove_file(sandbox.path("~/ran")).ok();
    assert_harmless(&sandbox);
}

#[test]
fn one_whose_files_never_end() {
    let fill: [fn(&Sandbox, &str); 3] = [
        pipe,
        |sandbox, path| link(sandbox, path, "/dev/zero"),
        |sandbox, path| {
            let file = fs::File::create(sandbox.write(path, "").path(path)).unwrap();
            file.set_len(1 << 36).unwrap();
        },
    ];
    for fill in fill {
        let sandbox = project();
        let others = [".token-guard/policy.toml", ".env", "report.html", "Makefile"];
        READ.iter().chain(&others).for_each(|path| fill(&sandbox, path));
        assert_harmless(&sandbox);
    }
}
