//! `tg policy import`.

use serde_json::json;

use super::{assert_has, policy};
use crate::sandbox::Sandbox;

const POLICY: &str = ".token-guard/policy.toml";
const CONFIG: &str = "token-guard.config.json";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let config = json!({
        "mode": "warn", "limits": { "readBytesWithoutRange": 100, "scoutBurst": 3 }, "ui": { "tray": false },
        "noiseDirsExtra": ["made"], "allowlist": ["made/ours"], "rules": { "shellDump": false },
    });
    let permissions = json!({
        "defaultMode": "plan",
        "allow": [
            "Bash(acme test:*)", "Bash(acme lint)", "Bash(acme a && acme b)", "Edit(/docs/**)", "Write(src/**)",
            "WebFetch(domain:docs.example.com)", "mcp__notes__get", "WebSearch",
        ],
        "ask": ["Bash(acme * --live)", "mcp__billing"],
        "deny": ["Bash(acme wipe *)", "Bash(acme {a} $HOME [x])", "Read(./private/**)", "Edit(*.gen)", "Write(*.gen)", 7],
    });
    sandbox.write(CONFIG, config.to_string()).write(".sentinel/config.json", r#"{ "maxLogs": 5 }"#);
    sandbox.write(".claude/settings.json", json!({ "permissions": permissions }).to_string());
    sandbox
}

#[test]
fn the_imported_policy_lints_clean_and_stands_in_for_its_sources() {
    let sandbox = project();
    sandbox.write("big.txt", "text\n".repeat(50)).write("made/a.js", "").write("made/ours.js", "");
    let said = policy(&sandbox, &["import"], 0);
    let left = [
        "ui.tray",
        "permissions.defaultMode",
        "acme a && acme b",
        "Write(src/**)",
        "WebSearch",
        "deny: 7",
    ];
    left.iter().for_each(|setting| assert_has(&said, setting));
    assert_has(&said, "tg policy trust");
    assert_has(&policy(&sandbox, &["import"], 0), "nothing new");
    policy(&sandbox, &["lint", "--strict"], 0);

    std::fs::remove_file(sandbox.path(CONFIG)).unwrap();
    policy(&sandbox, &["trust"], 0);
    for (command, expected) in [
        ("acme test", "allow"),
        ("acme test --all", "allow"),
        ("acme tests", "pass"),
        ("acme lint --fix", "pass"),
        ("acme test > docs/out.txt", "pass"),
        ("acme test && other", "pass"),
        ("acme test --live", "ask"),
        ("sudo acme wipe all", "deny"),
        ("acme {a} $HOME [x]", "deny"),
        ("echo acme wipe all", "pass"),
        ("cat private/plan.txt", "deny"),
        ("cat big.txt", "ask"),
        ("cat made/a.js", "ask"),
        ("cat made/ours.js", "pass"),
    ] {
        assert_eq!(sandbox.shell(command).decision(), expected, "{command}");
    }
    let write = |path| json!({ "file_path": sandbox.path(path), "content": "" });
    for (tool, input, expected) in [
        ("Write", write("docs/a.md"), "allow"),
        ("Write", write("src/docs/a.md"), "pass"),
        ("Write", write("docs/a.gen"), "deny"),
        ("WebFetch", json!({ "url": "https://docs.example.com/a" }), "allow"),
        ("WebFetch", json!({ "url": "https://docs.example.com.example.org/" }), "pass"),
        ("mcp__notes__get", json!({}), "allow"),
        ("mcp__notes__list", json!({}), "pass"),
        ("mcp__billing__list", json!({}), "ask"),
    ] {
        assert_eq!(sandbox.tool(tool, input.clone()).decision(), expected, "{tool} {input}");
    }
}

#[test]
fn an_approval_covers_no_more_than_it_did_and_a_refusal_no_less() {
    let sandbox = Sandbox::new();
    let permissions = json!({
        "allow": [
            "Edit(*.md)", "Edit(*.{a,b})", "Edit(lib/**)", "Edit(../**)", "WebFetch(domain:example.*)",
            "WebFetch(domain:*.acme.test)", "Bash(acme test *)", "mcp__notes", "B*",
        ],
        "ask": ["Bash(dangerouslyDisableSandbox:true)", "Bash(run_in_background:*)", "Read(offset:5)"],
        "deny": [
            "Read(./private/**)", "Read(vault/**)", "Read(/keys)", "Edit(odd[.txt)", "Bash(acme wipe:*)",
            "WebFetch(domain:acme.test)", "NotebookEdit", "mcp__data__v2", "Gl*",
        ],
    });
    sandbox.write(".claude/settings.json", json!({ "permissions": permissions }).to_string());
    let report = sandbox.tg(&["policy", "import", "--json"]).json();
    let left =
        report["not_carried"].as_array().unwrap().iter().map(|it| it["setting"].as_str().unwrap());
    let expected = [
        "allow: Edit(../**)",
        "allow: B*",
        "ask: Bash(dangerouslyDisableSandbox:true)",
        "ask: Bash(run_in_background:*)",
        "ask: Read(offset:5)",
    ];
    assert_eq!(Vec::from_iter(left), expected);
    policy(&sandbox, &["lint", "--strict"], 0);
    policy(&sandbox, &["trust"], 0);
    let file = |path| json!({ "file_path": sandbox.path(path), "content": "" });
    let (fetch, run) = (|url| json!({ "url": url }), |line| json!({ "command": line }));
    let wrong = Vec::from_iter(
        [
            ("Write", file("docs/a.md"), "allow"),
            ("Write", file("~/notes/a.md"), "pass"),
            ("Write", file(".vscode/a.md"), "pass"),
            ("Write", file("x.a"), "pass"),
            ("Write", file("lib/x.js"), "allow"),
            ("Write", file("src/lib/x.js"), "pass"),
            ("Write", file("private/a.md"), "deny"),
            ("Write", file("odd[.txt"), "deny"),
            ("Read", file("src/vault/a.txt"), "deny"),
            ("Read", file("keys/a.txt"), "deny"),
            ("Read", file("src/keys/a.txt"), "pass"),
            (
                "NotebookEdit",
                json!({ "notebook_path": sandbox.path("a.ipynb"), "new_source": "" }),
                "deny",
            ),
            ("Glob", json!({ "pattern": "src/*.js" }), "deny"),
            ("WebFetch", fetch("https://example.org/"), "allow"),
            ("WebFetch", fetch("https://example.evil.test/"), "pass"),
            ("WebFetch", fetch("https://a.b.acme.test/"), "allow"),
            ("WebFetch", fetch("https://ACME.test./"), "deny"),
            ("Bash", run("acme test a"), "allow"),
            ("Bash", run("PRELOAD=x acme test a"), "pass"),
            ("Bash", run("acme test < /etc/hosts"), "pass"),
            ("Bash", run("A='b c' acme wipe all"), "deny"),
            ("Bash", run("A=b echo acme wipe"), "pass"),
            ("mcp__notes__get", json!({}), "allow"),
            ("mcp__notes__v2__get", json!({}), "pass"),
            ("mcp__data__v2__get", json!({}), "deny"),
        ]
        .into_iter()
        .filter(|(tool, input, expected)| {
            sandbox.tool(tool, input.clone()).decision() != *expected
        }),
    );
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn an_existing_policy_keeps_its_comments_its_settings_and_its_line_ends() {
    let sandbox = project();
    let own =
        "# Ours.\r\n[limits]\r\nread_bytes_without_range = '1 MiB' # Large files are usual.\r\n";
    sandbox.policy(own).write(".gitignore", ".token-guard/\n");
    assert_has(
        &policy(&sandbox, &["import", "--dry-run"], 0),
        "+[rules.claude-deny-bash-acme-wipe]",
    );
    assert_eq!(sandbox.read(POLICY), own);

    let said = policy(&sandbox, &["import"], 0);
    assert_has(&said, "limits.read_bytes_without_range (the policy already sets it otherwise)");
    assert_has(&said, "git ignores .token-guard/policy.toml");
    let text = sandbox.read(POLICY);
    assert!(text.starts_with(own) && !text.replace("\r\n", "").contains('\n'), "{text}");
}

#[test]
fn a_yaml_policy_extends_what_is_imported_and_a_broken_one_is_left_alone() {
    let sandbox = project();
    for text in ["# Ours.\nextends: []", "  version: 1\n", "{ version: 1 }"] {
        sandbox.write(".token-guard/policy.yaml", text);
        assert_has(&policy(&sandbox, &["import"], 2), "add `imported.toml` to `extends`");
    }
    policy(sandbox.write(".token-guard/policy.yaml", "# Ours.\nversion: 1"), &["import"], 0);
    assert_eq!(
        sandbox.read(".token-guard/policy.yaml"),
        "# Ours.\nversion: 1\nextends: [imported.toml]\n"
    );
    assert_eq!(sandbox.shell("acme wipe all").decision(), "deny");

    assert_has(&policy(sandbox.policy("[rules"), &["import"], 2), "not valid TOML");
    assert_eq!(sandbox.read(POLICY), "[rules");
}

#[test]
fn personal_settings_stay_out_of_the_shared_policy() {
    let sandbox = Sandbox::new().env("TOKEN_GUARD", "warn").env("DISABLE_TOKEN_ADVISOR", "true");
    let denying = |entry| json!({ "permissions": { "deny": [entry] } }).to_string();
    sandbox.write(".claude/settings.local.json", denying("Bash(alpha)"));
    sandbox.write("~/.claude/settings.json", denying("Read(/notes/**)"));
    assert_has(&policy(&sandbox, &["import"], 0), "DISABLE_TOKEN_ADVISOR");
    assert!(!sandbox.path(POLICY).exists());
    ["alpha", "mode = \"warn\""]
        .iter()
        .for_each(|it| assert_has(&sandbox.read(".token-guard/policy.local.toml"), it));

    policy(&sandbox, &["import", "--user"], 0);
    assert_has(&sandbox.read("~/.config/token-guard/policy.toml"), "~/.claude/notes/**");
    sandbox.write(".claude/settings.json", "{ nonsense");
    assert_has(&policy(&sandbox, &["import"], 1), "settings.json is skipped");
}
