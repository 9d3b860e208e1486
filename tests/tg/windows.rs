//! Payloads from Windows are read right on any system. `tests/windows/run` gives them to `tg.exe`.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a malformed case should fail its test"
)]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PROJECT: &str = r"C:\Users\Ann Lee\app";

fn verdict(sandbox: &Sandbox, case: &Value) -> String {
    let mut payload = sandbox.payload(case["tool"].as_str().unwrap(), case["input"].clone());
    payload["cwd"] = case["cwd"].as_str().unwrap_or(PROJECT).into();
    sandbox.hook(case["harness"].as_str().unwrap_or("claude"), &payload).verdict()
}

#[test]
fn the_labelled_calls_get_their_verdicts() {
    let sandbox = Sandbox::new();
    let wrong = Vec::from_iter(include_str!("../cases/windows.jsonl").lines().filter_map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let stop = case["decision"].as_str().zip(case["rule"].as_str());
        let wanted =
            stop.map_or("pass".to_owned(), |(decision, rule)| format!("{decision} {rule}"));
        Some(verdict(&sandbox, &case))
            .filter(|got| *got != wanted)
            .map(|got| format!("{got}: {line}"))
    }));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_users_path_pattern_ignores_case_only_on_a_drive() {
    let sandbox = Sandbox::new();
    sandbox.user_policy(
        "rules.frozen = { on = 'write', when.path = 'db/Old/*.SQL', decision = 'deny', reason = 'No.' }",
    );
    let write = |path: &str| json!({ "file_path": path, "content": "" });
    let case = json!({ "tool": "Write", "input": write(&format!(r"{PROJECT}\DB\old\1.sql")) });
    assert_eq!(verdict(&sandbox, &case), "deny frozen");
    let is_refused = sandbox.tool("Write", write("DB/old/1.sql")).decision() == "deny";
    assert_eq!(is_refused, tg_base::paths::IGNORES_CASE);
}

#[cfg(unix)]
#[test]
fn a_home_on_a_drive_is_no_folder_to_write_in() {
    let sandbox = Sandbox::new().env("HOME", r"C:\Users\Ann Lee");
    assert_eq!(sandbox.shell("cat .env").verdict(), "ask read-env-file");
    assert!(!sandbox.path("C:").exists());
}
