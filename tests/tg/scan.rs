//! `tg scan`.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests")]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const KEY: &str = concat!("AKIA", "Q2W3E4R5T6Y7U8I9");

fn clean() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", ".env\n.env.*\n!.env.example\nnode_modules\n").write("LICENSE", "");
    sandbox.write("package.json", "{}").write("package-lock.json", "{}");
    sandbox.write(".env.example", "KEY=").write(".env", format!("KEY={KEY}"));
    sandbox.write("node_modules/x/AGENTS.md", KEY).write("node_modules/x/Gemfile", "").commit();
    sandbox
}

/// Each finding as `rule file:line`.
fn findings(sandbox: &Sandbox, more: &[&str]) -> Vec<String> {
    let report = sandbox.tg(&[&["scan", "--json"], more].concat()).json();
    assert_eq!(report["warnings"], json!([]));
    let checks = report["checks"].as_array().unwrap().iter();
    let all = checks.flat_map(|check| {
        check["findings"].as_array().unwrap().iter().map(|it| {
            let line = it["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            format!("{} {}{line}", check["rule"].as_str().unwrap(), it["file"].as_str().unwrap())
        })
    });
    all.collect()
}

fn status(report: &Value, rule: &str) -> Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["rule"] == rule).unwrap()["status"].clone()
}

#[test]
fn a_clean_project_scores_in_full_without_the_checks_that_do_not_apply() {
    let run = clean().tg(&["scan", "--json"]);
    let report = run.json();
    assert_eq!((run.code, &report["score"], &report["out_of"]), (0, &json!(20), &json!(20)));
    assert_eq!(status(&report, "literal-mcp-credential"), "not_applicable");
}

#[test]
fn each_fault_has_its_file_and_line_and_no_format_shows_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("api/.env.local", "A=1").write("Cargo.toml", "[package]\n");
    sandbox
        .write("web/AGENTS.md", format!("# Notes\n\nUse {KEY}.\n"))
        .write(".vscode/mcp.json", "{\n[");
    sandbox.write(".claude/settings.local.json", format!("{{\n\"env\": {{\"A\": \"{KEY}\"}}}}"));
    let env = format!("\"ID\": \"{KEY}\", \"DB_PASSWORD\": \"hunter2\"");
    sandbox.write(".mcp.json", format!("{{\"mcpServers\": {{\"a\": {{\n\"env\": {{{env}}}}}}}}}"));
    sandbox.write(".codex/config.toml", "[mcp_servers.a]\nargs = [\n'--api-key',\n'hunter2']\n");
    sandbox.write(".git/config", "[remote \"origin\"]\nurl = https://ci:hunter2@example.com/app\n");
    let expected = [
        "no-gitignore .gitignore",
        "env-names-not-ignored .gitignore",
        "exposed-env-file api/.env.local",
        "secret-in-mcp-config .mcp.json:2",
        "no-license LICENSE",
        "secret-in-instructions .claude/settings.local.json:2",
        "secret-in-instructions web/AGENTS.md:3",
        "no-lockfile Cargo.toml",
        "damaged-mcp-config .vscode/mcp.json:2",
        "literal-mcp-credential .codex/config.toml:4",
        "literal-mcp-credential .mcp.json:2",
        "credential-in-remote .git/config:2",
    ];
    assert_eq!(findings(&sandbox, &[]), expected);
    assert_eq!(findings(&sandbox, &["web"]), ["secret-in-instructions web/AGENTS.md:3"]);
    for format in ["text", "json", "sarif"] {
        let run = sandbox.tg(&["scan", "--format", format]);
        assert_eq!(run.code, 1);
        assert!(!run.stdout.contains(KEY) && !run.stdout.contains("hunter2"), "{}", run.stdout);
    }
    let sarif = sandbox.tg(&["scan", "--format=sarif"]).json();
    let place = &sarif["runs"][0]["results"][6]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "web/AGENTS.md");
    assert_eq!(place["region"]["startLine"], 3);
    let rule = &sarif["runs"][0]["tool"]["driver"]["rules"][0];
    assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string());
}

#[test]
fn a_secret_at_the_end_of_a_long_file_is_found() {
    let sandbox = clean();
    sandbox.write("AGENTS.md", format!("{}\n{KEY}\n", " ".repeat(2 << 20)));
    assert_eq!(findings(&sandbox, &[]), ["secret-in-instructions AGENTS.md:2"]);
}

#[test]
fn an_ignored_env_file_that_is_tracked_is_exposed() {
    let sandbox = clean();
    sandbox.git(&["add", "--force", ".env"]);
    assert_eq!(findings(&sandbox, &[]), ["exposed-env-file .env"]);
}

#[test]
fn an_encrypted_file_of_secrets_is_meant_to_be_tracked() {
    let sandbox = clean();
    sandbox.write("sops/secrets.yaml", "password: ENC[AES256_GCM,data:Tr7o,iv:1,tag:2,type:str]\n");
    sandbox.write("k8s/secrets.yaml", "apiVersion: bitnami.com/v1alpha1\r\nkind: SealedSecret\r\n");
    sandbox.write("plain/secrets.yaml", "password: hunter2\n").git(&["add", "--all"]);
    assert_eq!(findings(&sandbox, &[]), ["exposed-env-file plain/secrets.yaml"]);
}

#[test]
fn ignore_files_count_outside_git_and_a_users_own_protect_nobody_else() {
    let sandbox = clean();
    sandbox.write("~/.config/git/ignore", ".env*\n").write(".gitignore", ".env\nnode_modules\n");
    assert_eq!(findings(&sandbox, &[]), ["env-names-not-ignored .gitignore"]);
    sandbox.write("~/plain/.gitignore", ".env*\n").write("~/plain/.env", "A=1");
    sandbox.write("~/plain/composer.json", r#"{"license": "proprietary"}"#);
    assert_eq!(findings(&sandbox, &["../plain"]), ["no-lockfile composer.json"]);
}

#[test]
fn references_and_settings_about_credentials_pass() {
    let sandbox = clean();
    let server = json!({
        "args": ["--token", "${T}", "--key-file", "a.pem", "-e", "GITHUB_TOKEN", "postgres://u:${P}@db/x"],
        "env": {
            "A_TOKEN": "${A}", "B_KEY": "${B:-}", "C_SECRET": "${env:C}", "D_AUTH": "{env:D}",
            "E_TOKEN": "${input:e-token}", "apiKey": "${{ secrets.F }}", "MONKEY": "bobo",
            "AUTH_TYPE": "basic", "MAX_TOKENS": "4096", "TOKEN_URL": "https://example.com/token",
        },
        "headers": { "Authorization": "Bearer ${T}" },
        "bearer_token_env_var": "T",
    });
    let inputs = json!([{ "id": "e-token", "password": true, "key": "x" }]);
    sandbox.write(
        ".vscode/mcp.json",
        json!({ "servers": { "auth": server }, "inputs": inputs }).to_string(),
    );
    assert_eq!(findings(&sandbox, &[]), [""; 0]);
    for value in ["${A:-fallback}", "Bearer abc123", "$ecret!"] {
        sandbox.write(
            ".mcp.json",
            json!({ "mcpServers": { "a": { "env": { "apiKey": value } } } }).to_string(),
        );
        assert_eq!(findings(&sandbox, &[]), ["literal-mcp-credential .mcp.json:1"], "{value}");
    }
}

#[test]
fn a_config_as_people_save_it_has_the_same_findings() {
    let sandbox = clean();
    let text = format!(
        "\u{FEFF}// Ours\r\n{{\"mcpServers\": {{\"a\": {{\r\n\"env\": {{\"TOKEN\": \"{KEY}\",}},}}}}}}"
    );
    sandbox.write(".mcp.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let expected = ["secret-in-mcp-config .mcp.json:3", "literal-mcp-credential .mcp.json:3"];
    assert_eq!(findings(&sandbox, &[]), expected);
}

#[test]
fn checks_are_tuned_excepted_and_added_as_any_rule_is() {
    let sandbox = clean();
    sandbox.write("demo/.env", "").write("tools/Gemfile", "").write("a.sql", format!("\n{KEY}"));
    sandbox.git(&["add", "--force", "demo/.env"]);
    sandbox.policy(
        "[rules.no-lockfile]\ndecision = 'note'\n\
         [rules.dump]\non = 'scan'\nwhen.path = '*.sql'\ndecision = 'note'\nreason = 'A dump.'\n\
         [rules.key]\non = 'scan'\nwhen = { secret.kind = '*', file.ignored = false }\n\
         decision = 'note'\nreason = 'A key.'\n\
         [[exceptions]]\nrule = 'exposed-env-file'\nwhen.path = 'demo/**'\nreason = 'A demo.'\n",
    );
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 0);
    assert_eq!(findings(&sandbox, &[]), ["no-lockfile tools/Gemfile", "dump a.sql", "key a.sql:2"]);
    assert_eq!([sandbox.tg(&["scan"]).code, sandbox.tg(&["scan", "--strict"]).code], [0, 1]);
}
