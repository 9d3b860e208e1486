//! The rules that go by a session's past, and those that do more than refuse.

use serde_json::json;

use crate::agent::{Agent, edit, read, shell, tool};
use crate::sandbox::Sandbox;

fn project() -> Sandbox {
    let sandbox = super::handbook();
    for path in [
        "src/a.ts",
        "README.md",
        "infra/a/main.tf",
        "infra/b/main.tf",
        "data/customers/eu.csv",
        "api/schema.graphql",
    ] {
        sandbox.write(path, "a\n");
    }
    sandbox.commit().git(&["switch", "--quiet", "--create", "feat/a"]);
    sandbox
}

#[test]
fn a_push_waits_for_the_tests() {
    let sandbox = project();
    let (agent, test) = (Agent::of(&sandbox), shell("pnpm test"));
    let is_denied = |command| agent.tries(&shell(command)).verdict() == "deny test-before-push";
    agent.does(&edit("src/a.ts"));
    assert!(is_denied("git push"));
    agent.fails(&test);
    assert!(is_denied("git push"));
    agent.does(&test);
    agent.does(&edit("README.md"));
    agent.does(&shell("git push"));
    agent.sub_agent().does(&edit("src/b.ts"));
    assert!(is_denied("git push") && is_denied("pnpm test; git push"));
    agent.does(&shell("pnpm test | tail"));
    assert!(is_denied("git push"));
    agent.does(&shell("pnpm test && git push"));
}

#[test]
fn only_what_was_planned_is_applied() {
    let sandbox = project();
    let agent = Agent::of(&sandbox);
    let verdict = |command| agent.tries(&shell(command)).verdict();
    let denied = "deny apply-what-was-planned";
    assert_eq!(verdict("cd infra/a && terraform apply"), denied);
    agent.does(&shell("cd infra/a && terraform plan"));
    assert_ne!(verdict("cd infra/a && terraform apply"), denied);
    assert_ne!(verdict("terraform -chdir=infra/a apply"), denied);
    assert_eq!(verdict("cd infra/b && terraform apply"), denied);
    agent.does(&edit("infra/a/main.tf"));
    assert_eq!(verdict("terraform -chdir=infra/a apply"), denied);
}

#[test]
fn ci_is_rerun_three_times_an_hour() {
    let sandbox = project();
    let (agent, rerun) = (Agent::of(&sandbox), shell("gh run rerun 7"));
    for one in [agent, agent.sub_agent(), agent] {
        one.does(&shell("gh run view 7"));
        one.does(&rerun);
    }
    let fourth = agent.tries(&rerun);
    assert!(
        fourth.decision() == "deny" && fourth.reason().contains("try again in 60 minutes"),
        "{fourth:?}"
    );

    let agent = Agent { session: "at once", ..agent };
    let passed = std::thread::scope(|scope| {
        let all = [(); 5].map(|()| scope.spawn(|| agent.tries(&rerun).verdict() == "pass"));
        all.into_iter().filter_map(|one| one.join().ok()).filter(|passed| *passed).count()
    });
    assert_eq!(passed, 3);
}

#[test]
fn customer_data_leaves_only_with_a_yes() {
    let sandbox = project();
    let search = tool("WebSearch", json!({ "query": "VAT" }));
    let ways_out = [
        search.clone(),
        shell("curl https://example.com"),
        tool("mcp__slack__post_message", json!({})),
    ];
    for (session, sight, cause) in [
        ("file", read("data/customers/eu.csv"), "read data/customers/eu.csv"),
        ("server", tool("mcp__crm__query", json!({})), "mcp crm query"),
    ] {
        let agent = Agent { session, ..Agent::of(&sandbox) };
        agent.does(&shell("ls data/customers"));
        agent.does(&search);
        agent.sub_agent().does(&sight);
        agent.does(&shell(&"cat README.md; ".repeat(200)));
        agent.is_compacted();
        for (one, way_out) in [agent, agent.sub_agent()]
            .into_iter()
            .flat_map(|it| ways_out.iter().map(move |way| (it, way)))
        {
            let asked = one.tries(way_out);
            assert!(asked.decision() == "ask" && asked.reason().contains(cause), "{asked:?}");
        }
        agent.does(&shell("curl localhost:3000"));
    }
}

#[test]
fn a_request_starts_four_small_sub_agents() {
    let sandbox = project();
    let (agent, start) =
        (Agent::of(&sandbox), tool("Agent", json!({ "prompt": "Where do we call opus?" })));
    let denied = "deny few-small-sub-agents";
    assert_eq!(
        agent.tries(&tool("Agent", json!({ "prompt": "Look", "model": "opus" }))).verdict(),
        denied
    );
    for _ in 0..4 {
        agent.does(&start);
    }
    assert_eq!(agent.tries(&start).verdict(), denied);
    agent.is_prompted("Now the other part");
    agent.does(&start);
}

#[test]
fn npm_runs_as_pnpm() {
    let sandbox = project();
    sandbox.tg(&["policy", "trust"]);
    let run = sandbox.shell("cd web && npm install -D vitest 2>&1 | tail");
    let command = &run.json()["hookSpecificOutput"]["updatedInput"]["command"];
    assert_eq!(
        (run.decision().as_str(), command.as_str()),
        ("pass", Some("cd web && pnpm add -D vitest 2>&1 | tail"))
    );
}

#[cfg(unix)]
#[test]
fn ruff_looks_at_each_edited_file() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = project();
    let ruff = "#!/bin/sh\n! grep -q 'import os' \"$2\" || { echo \"$2:1:8: F401\"; exit 1; }\n";
    sandbox
        .write("~/bin/ruff", ruff)
        .write("my app.py", "import os\n")
        .write("clean.py", "")
        .write("a.md", "import os\n");
    std::fs::set_permissions(sandbox.path("~/bin/ruff"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("~/bin").display());
    let sandbox = sandbox.env("PATH", &path);
    let agent = Agent::of(&sandbox);
    assert_eq!(agent.does(&edit("my app.py")).context(), "");
    sandbox.tg(&["policy", "trust"]);
    assert!(agent.does(&edit("my app.py")).context().contains("my app.py:1:8: F401"));
    for run in
        [agent.does(&edit("clean.py")), agent.fails(&edit("my app.py")), agent.does(&edit("a.md"))]
    {
        assert_eq!(run.context(), "");
    }
}

#[test]
fn a_changed_schema_holds_back_the_finish() {
    let sandbox = project();
    let agent = Agent::of(&sandbox);
    agent.does(&read("api/schema.graphql"));
    assert_eq!(agent.finishes(), json!(null));
    agent.does(&edit("api/schema.graphql"));
    assert!(agent.finishes()["reason"].as_str().unwrap().contains("Run `pnpm codegen`"));
    agent.does(&shell("pnpm codegen"));
    assert_eq!(agent.finishes(), json!(null));
}
