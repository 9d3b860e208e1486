//! Big results, secrets in results, and repeated reads.

use serde_json::{Value, json};

use super::{lines, replacement, with};
use crate::sandbox::Sandbox;

const ERROR: &str = "error: cannot find module 'left-pad'";

fn key() -> String {
    ["AKIA", "Q2W3E4R5T6Y7U8I9"].concat()
}

fn log() -> String {
    format!("{}{ERROR}\nsigning with {}\n{}Done in 4s", lines(900), key(), lines(900))
}

fn saved_path(text: &str) -> &str {
    text.split("The whole is in `").nth(1).unwrap().split('`').next().unwrap()
}

#[test]
fn a_big_result_keeps_its_errors_and_shape_and_can_be_read_back() {
    let sandbox = Sandbox::new();
    let cut = replacement(&sandbox.hook("claude", &sandbox.output_payload("./build.sh", &log())));
    let text = cut["stdout"].as_str().unwrap();
    assert_eq!(
        cut,
        json!({ "stdout": text, "stderr": "", "interrupted": false, "isImage": false })
    );
    assert!(
        text.starts_with("line 1 of") && text.contains(ERROR) && text.contains("Done in 4s"),
        "{text}"
    );
    assert!(text.len() < 8600 && !text.contains(&key()), "{}", text.len());

    let path = saved_path(text);
    assert_eq!(std::fs::read_to_string(path).unwrap(), log().replace(&key(), "[REDACTED:aws-key]"));
    assert!(path.starts_with(sandbox.project.to_str().unwrap()));
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(path).unwrap()) & 0o777,
        0o600
    );
    let range = json!({ "file_path": path, "offset": 100, "limit": 900 });
    assert_eq!(sandbox.tool("Read", range.clone()).stdout, "");
    assert_eq!(sandbox.shell(&format!("sed -n 890,910p {path}; grep -n error {path}")).stdout, "");
    let part = json!({ "type": "text", "file": { "content": lines(900) } });
    assert_eq!(sandbox.hook("claude", &sandbox.result_payload("Read", range, part)).stdout, "");
}

#[test]
fn each_harness_gets_its_own_kind_of_replacement() {
    let sandbox = Sandbox::new();
    let recorded = |name: &str| -> Value {
        let file = format!("{}/tests/payloads/{name}.json", env!("CARGO_MANIFEST_DIR"));
        with(
            serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap(),
            json!({ "cwd": sandbox.project }),
        )
    };
    let cursor = json!({ "cursor_version": "3", "conversation_id": "c", "cwd": sandbox.project,
        "hook_event_name": "postToolUse", "tool_name": "MCP:logs", "tool_input": {}, "tool_output": "" });
    let opencode = json!({ "opencode": 1, "event": "tool.execute.after", "sessionID": "s",
        "cwd": sandbox.project, "tool": "bash", "args": { "command": "./build.sh" }, "output": "" });
    let output = "/hookSpecificOutput/updatedToolOutput";
    for (harness, mut payload, from, to) in [
        (
            "claude",
            recorded("claude/PostToolUse-mcp"),
            "/tool_response/0/text",
            format!("{output}/0/text"),
        ),
        (
            "claude",
            recorded("claude/PostToolUse-search"),
            "/tool_response/content",
            format!("{output}/content"),
        ),
        ("codex", recorded("codex/PostToolUse-shell"), "/tool_response", "/reason".into()),
        (
            "gemini",
            recorded("gemini/AfterTool-shell"),
            "/tool_response/llmContent",
            "/reason".into(),
        ),
        (
            "copilot",
            recorded("copilot/postToolUse-shell"),
            "/toolResult/textResultForLlm",
            "/modifiedResult/textResultForLlm".into(),
        ),
        ("cursor", cursor, "/tool_output", "/updated_mcp_tool_output/content/0/text".into()),
        ("opencode", opencode, "/output", "/output".into()),
    ] {
        *payload.pointer_mut(from).unwrap() =
            format!("{{event}} {{message}} {{shape}}\n{}", log()).into();
        let run = sandbox.hook(harness, &payload);
        let text = run.json().pointer(&to).and_then(Value::as_str).unwrap_or_default().to_owned();
        assert!(
            text.starts_with("{event} {message} {shape}\n") && text.contains("Done in 4s"),
            "{harness} {run:?}"
        );
        assert_eq!(text.contains(ERROR), !to.ends_with("/content"), "{harness} {to}");
        assert!(run.stdout.len() < 10_000 && !run.stdout.contains(&key()), "{harness}");
    }
}

#[test]
fn blocks_that_lose_their_text_go_and_images_stay() {
    let sandbox = Sandbox::new();
    let image = json!({ "type": "image", "source": { "data": "A".repeat(40_000) } });
    let block = |text: &str| json!({ "type": "text", "text": text });
    let answer = |blocks| {
        replacement(
            &sandbox.hook("claude", &sandbox.result_payload("mcp__a__get", json!({}), blocks)),
        )
    };
    assert_eq!(answer(json!([block("A picture."), image])), Value::Null);
    let cut = answer(json!([block(&lines(400)), image, block(&lines(400))]));
    assert_eq!((cut.as_array().unwrap().len(), &cut[1]), (2, &image));
}

#[test]
fn a_result_that_claude_code_put_in_a_file_is_cut_from_that_file() {
    let sandbox = Sandbox::new();
    sandbox.write("~/spilled.txt", log());
    let spill =
        json!({ "persistedOutputPath": sandbox.path("~/spilled.txt"), "persistedOutputSize": 1 });
    let mut payload = sandbox.output_payload("./build.sh", &lines(700));
    payload["tool_response"] = with(payload["tool_response"].clone(), spill.clone());
    let cut = replacement(&sandbox.hook("claude", &payload));
    assert!(cut.to_string().contains(ERROR) && cut.to_string().len() < 2900, "{cut}");
    assert!(!cut.to_string().contains("persisted"));

    let forged = with(json!({ "text": "short" }), spill);
    assert_eq!(
        sandbox.hook("claude", &sandbox.result_payload("mcp__a__get", json!({}), forged)).stdout,
        ""
    );
}

#[test]
fn what_cannot_be_replaced_or_saved_is_never_said_to_be_cut() {
    let sandbox = Sandbox::new();
    let failed = json!({ "hook_event_name": "PostToolUseFailure", "error": format!("Exit code 1\n{}", lines(900)) });
    let run =
        sandbox.hook("claude", &with(sandbox.payload("Bash", json!({ "command": "./x" })), failed));
    assert!(
        run.context().contains("[big-result-advice]") && replacement(&run).is_null(),
        "{run:?}"
    );

    let sandbox = Sandbox::new();
    sandbox.write(".tg-results", "a file").write("~/.local/state", "a file");
    assert_eq!(sandbox.hook("claude", &sandbox.output_payload("./x", &lines(900))).stdout, "");
}

#[cfg(unix)]
#[test]
fn a_link_in_the_place_of_the_folder_is_not_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("~/elsewhere/mine.txt", "mine");
    std::os::unix::fs::symlink(sandbox.path("~/elsewhere"), sandbox.path(".tg-results")).unwrap();
    let cut = replacement(&sandbox.hook("claude", &sandbox.output_payload("./x", &lines(900))));
    assert!(saved_path(cut["stdout"].as_str().unwrap()).contains("/.local/state/token-guard/"));
    assert_eq!(std::fs::read_dir(sandbox.path("~/elsewhere")).unwrap().count(), 1);
}

#[test]
fn a_search_of_the_project_does_not_show_saved_results() {
    let sandbox = Sandbox::new();
    let own = "./a.md:1:see ./.tg-results/0123abcd.txt\n";
    let hits = format!("./.tg-results/0123abcd.txt:7:see\n{own}");
    let search = |command| sandbox.hook("claude", &sandbox.output_payload(command, &hits));
    let shown = replacement(&search("grep -rn -m 5 see ."));
    assert_eq!(shown["stdout"], format!("{own}[token-guard left out its own saved results]\n"));
    assert!(!search("grep -rn -m 5 see .tg-results").stdout.contains("left out"));
}

#[test]
fn only_the_newest_fifty_results_are_kept() {
    let sandbox = Sandbox::new();
    for old in 0..60 {
        sandbox.write(&format!(".tg-results/{old:08x}.txt"), "old");
    }
    sandbox.write(".tg-results/notes.txt", "not ours");
    let cut = replacement(&sandbox.hook("claude", &sandbox.output_payload("./x", &lines(900))));
    assert!(std::path::Path::new(saved_path(cut["stdout"].as_str().unwrap())).exists());
    assert_eq!(std::fs::read_dir(sandbox.path(".tg-results")).unwrap().count(), 52);
}

#[test]
fn the_oldest_results_go_past_256_mebibytes() {
    let sandbox = Sandbox::new();
    let saved = [1, 2, 3].map(|hours| {
        let name = format!(".tg-results/{hours:08x}.txt");
        let path = sandbox.write(&name, "").path(&name);
        std::fs::File::create(&path).unwrap().set_len(127 << 20).unwrap();
        crate::sandbox::back_date(&path, hours);
        path
    });
    sandbox.hook("claude", &sandbox.output_payload("./x", &lines(900)));
    assert_eq!(saved.map(|path| path.exists()), [true, true, false]);
}

#[test]
fn secrets_are_masked_in_place_and_cannot_be_written_back() {
    let sandbox = Sandbox::new();
    let mut payload = sandbox.output_payload("./deploy.sh", "ready");
    payload["tool_response"]["stderr"] = format!("key {}!", key()).into();
    let masked = replacement(&sandbox.hook("claude", &payload));
    assert_eq!([&masked["stdout"], &masked["stderr"]], ["ready", "key [REDACTED:aws-key]!"]);

    sandbox.write("config.js", format!("key = '{}'", key()));
    let write =
        json!({ "file_path": sandbox.path("config.js"), "content": "key = '[REDACTED:aws-key]'" });
    assert_eq!(sandbox.tool("Write", write).verdict(), "deny write-redaction-marker");
    let sandbox = sandbox.env("DISABLE_AGENT_SHIELD", "true");
    assert_eq!(replacement(&sandbox.hook("claude", &payload)), masked);
    assert_eq!(sandbox.env("DISABLE_SECRET_REDACTION", "true").hook("claude", &payload).stdout, "");
}

#[test]
fn an_untrusted_signature_does_not_switch_masking_off() {
    let sandbox = Sandbox::new();
    sandbox.policy("[secrets.aws-key]\nregex = 'zzzzzzzzzzzz'");
    let run = sandbox.hook("claude", &sandbox.output_payload("./deploy.sh", &key()));
    assert_eq!(replacement(&run)["stdout"], "[REDACTED:aws-key]");
}

#[test]
fn a_private_key_of_any_size_is_masked_to_its_end_and_no_further() {
    let (sandbox, kind) = (Sandbox::new(), "PRIVATE KEY");
    for lines in [1, 50, 200] {
        let body =
            format!("DEK-Info: AES-128-CBC\n{}", format!("{}\n", "q7Zw".repeat(16)).repeat(lines));
        let text = format!(
            "-----BEGIN {kind}-----\nProc-Type: 4\n{body}-----END {kind}-----\nError: boom"
        );
        let run = sandbox.hook("claude", &sandbox.output_payload("./deploy.sh", &text));
        assert_eq!(replacement(&run)["stdout"], "[REDACTED:private-key]\nError: boom");
    }
}

#[test]
fn a_repeated_read_is_a_pointer_until_something_says_otherwise() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", lines(100)).write("small.txt", lines(10));
    let is_pointer =
        |payload: &Value| sandbox.hook("claude", payload).stdout.contains("[duplicate-read]");
    let read = sandbox.read_payload("a.txt");
    assert_eq!(
        [(); 4].map(|()| is_pointer(&read)),
        [false, true, false, true],
        "an insistent repeat"
    );
    assert!(!is_pointer(&read));
    assert!(!is_pointer(&with(read.clone(), json!({ "agent_id": "helper" }))), "another agent");
    assert!(!is_pointer(&with(read.clone(), json!({ "session_id": "other" }))), "another session");
    for source in ["compact", "resume", "clear"] {
        sandbox.event("SessionStart", json!({ "source": source }));
        assert!(!is_pointer(&read), "{source}");
    }
    sandbox.write("a.txt", lines(101));
    assert!(!is_pointer(&read), "a change from elsewhere");
    let pointer = replacement(&sandbox.hook("claude", &read));
    assert_eq!((&pointer["type"], &pointer["file"]["startLine"]), (&json!("text"), &json!(1)));
    assert_eq!([(); 2].map(|()| is_pointer(&sandbox.read_payload("small.txt"))), [false; 2]);
}

#[test]
fn a_read_that_was_cut_has_not_been_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", lines(900)).write("a.txt", lines(900));
    for _ in 0..2 {
        let run = sandbox.hook("claude", &sandbox.output_payload("cat a.log", &lines(900)));
        assert!(run.stdout.contains("[big-result]"));
    }
    // Of this one, Claude Code itself showed only the start.
    let mut spilled = sandbox.output_payload("cat a.txt", &lines(700));
    spilled["tool_response"]["persistedOutputPath"] = json!(sandbox.path("a.txt"));
    assert_eq!(sandbox.hook("claude", &spilled).stdout, "");
    assert_eq!(sandbox.after_read("a.txt").stdout, "");
}

#[test]
fn a_second_installation_does_not_take_the_first_read_for_a_repeat() {
    let sandbox = Sandbox::new();
    let read = sandbox.write("a.txt", lines(100)).read_payload("a.txt").to_string();
    assert_eq!(sandbox.tg_with(&["hook", "claude"], &read).stdout, "");
    assert_eq!(sandbox.tg_with(&["hook", "claude", "--scope", "repo"], &read).stdout, "");
    assert!(sandbox.tg_with(&["hook", "claude"], &read).stdout.contains("[duplicate-read]"));
}
