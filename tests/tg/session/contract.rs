//! The output contract.

use serde_json::json;

use super::with;
use crate::sandbox::Sandbox;

const OWN: &str = "# Ours\n\n## sempre\n- Answers are in Portuguese,\n  always.\n\n## quando: codigo\n\n\
                   ## Commits\n- Subjects are short.\n\n## when: *.sql\n- Keywords are capitals.\n";

fn rules(text: &str) -> Vec<&str> {
    text.split("token-guard [").skip(1).filter_map(|it| it.split(']').next()).collect()
}

#[test]
fn each_section_goes_in_once_on_evidence_and_again_after_compaction() {
    let sandbox = Sandbox::new();
    let asking_for_tests =
        sandbox.event("UserPromptSubmit", json!({ "prompt": "Write tests and docs" }));
    assert_eq!(rules(&asking_for_tests.context()), ["contract-always"]);
    assert_eq!(sandbox.prompt(), "");
    sandbox.write("src/app.ts", "code").after_read("src/app.ts");
    assert_eq!(rules(&sandbox.prompt()), ["contract-code"]);
    sandbox.hook("claude", &sandbox.output_payload("echo a > README.md; cat src/app.test.ts", "a"));
    assert_eq!(rules(&sandbox.prompt()), ["contract-tests", "contract-docs"]);
    sandbox.event("SessionStart", json!({ "source": "resume" }));
    assert_eq!(sandbox.prompt(), "");
    sandbox.compact();
    assert_eq!(rules(&sandbox.prompt()).len(), 4);
}

#[test]
fn each_sub_agent_gets_its_own_section_once() {
    let sandbox = Sandbox::new();
    let told = |agent: &str| {
        let payload = with(sandbox.output_payload("ls", "a"), json!({ "agent_id": agent }));
        rules(&sandbox.hook("claude", &payload).context()).join(" ")
    };
    assert_eq!(["one", "one", "two"].map(told), ["contract-sub-agent", "", "contract-sub-agent"]);
}

#[test]
fn a_project_s_file_replaces_and_adds_sections_however_it_is_saved() {
    let windows = format!("\u{FEFF}{}", OWN.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [OWN.as_bytes(), windows.as_bytes(), &wide] {
        let sandbox = Sandbox::new();
        let first = sandbox.write("contract.md", bytes).prompt();
        assert!(
            first.contains("- Answers are in Portuguese, always.") && first.contains("Subjects"),
            "{first}"
        );
        assert!(!first.contains("Replies here") && !first.contains("Keywords"), "{first}");
        sandbox.hook("claude", &sandbox.output_payload("cat db/a.sql src/a.rs", "a"));
        assert_eq!(sandbox.prompt(), "token-guard [contract-added]: \n- Keywords are capitals.");
    }
}

#[test]
fn a_contract_about_something_else_is_left_alone() {
    let sandbox = Sandbox::new();
    assert_eq!(
        rules(&sandbox.write("contract.md", "## Payment\n- Due in 30 days.\n").prompt()),
        ["contract-always"]
    );
}

#[test]
fn the_command_shows_what_would_be_injected() {
    let sandbox = Sandbox::new();
    let injected = |arguments: &[&str]| {
        let report = sandbox.tg(&[&["contract", "--json"], arguments].concat()).json();
        rules(report["text"].as_str().unwrap()).join(" ")
    };
    assert_eq!(
        injected(&["--touched", "a.rs,b.md"]),
        "contract-always contract-code contract-docs"
    );
    assert_eq!(injected(&["--subagente"]), "contract-sub-agent");
    insta::assert_snapshot!(sandbox.tg(&["contract"]).stdout);
    sandbox.write("token-guard.config.json", r#"{"contract": {"skip": ["codigo"]}}"#);
    assert_eq!(injected(&["--touched", "a.rs"]), "contract-always");
    assert_eq!(sandbox.tg(&["contract", "missing"]).code, 2);
}
