//! `tg prune`: files as people save them, and the policy. What it keeps is tested in its own crate.

use serde_json::json;

use crate::sandbox::Sandbox;

const CODE: &str = "import os\n\ndef first():\n\treturn 'é'\n\ndef second():\n\treturn os.sep\n";

#[test]
fn it_prints_a_summary_and_numbered_lines_in_any_encoding() {
    let sandbox = Sandbox::new();
    let clean = sandbox.write("a.py", CODE).tg(&["prune", "a.py", "second"]);
    assert!(clean.stdout.starts_with("a.py: kept 3 of 7 lines, omitted 4 (about "), "{clean:?}");
    assert!(clean.stdout.ends_with(
        "1 | import os\n  | # ... [omitted 4 lines of unrelated logic]\n6 | def second():\n7 | \treturn os.sep\n"
    ));
    let windows = format!("\u{FEFF}{}", CODE.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide] {
        assert_eq!(
            sandbox.write("a.py", bytes).tg(&["prune", "a.py", "second"]).stdout,
            clean.stdout
        );
    }
    sandbox.write("a.py", CODE.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    let outline = sandbox.tg(&["prune", "a.py", "--json"]).json();
    assert_eq!([&outline["symbols"][1]["name"], &outline["language"]], ["second", "Python"]);
}

#[test]
fn a_missing_symbol_exits_1_and_a_bad_file_2() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", CODE).write("dir/a.png", b"\x89PNG\0\0\0\x0D").write("empty.rs", "");
    let run = sandbox.tg(&["prune", "a.py", "first", "secnod", "--no-line-numbers"]);
    assert!(run.stdout.contains("NOT FOUND: secnod. Did you mean second?\n"), "{run:?}");
    assert!(run.code == 1 && run.stdout.contains("\ndef first():\n"), "{run:?}");
    for (file, cause) in [("dir", "directory"), ("dir/a.png", "binary"), ("gone.py", "gone.py")] {
        let run = sandbox.tg(&["prune", file]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
    assert!(sandbox.tg(&["prune", "empty.rs"]).stdout.contains("0 definitions"));
}

#[test]
fn secret_files_are_refused_and_secrets_and_escapes_are_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=1\n").write("node_modules/x/.env", "A=1\n").write("id_rsa", "key");
    let mut refused = vec![".env", "node_modules/x/.env", "id_rsa"];
    #[cfg(unix)]
    refused.extend(std::os::unix::fs::symlink(".env", sandbox.path("a.py")).map(|()| "a.py"));
    for file in refused {
        let run = sandbox.tg(&["prune", file, "A"]);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains("[read-"), "{run:?}");
    }
    let key = ["AKIA", "Q2W3E4R5T6Y7U8I9"].concat();
    sandbox.write("keys.js", format!("const KEY = '{key}'; // \u{202E}\n"));
    for arguments in
        [&["prune", "keys.js"][..], &["prune", "keys.js", "KEY"], &["prune", "keys.js", "--json"]]
    {
        let shown = sandbox.tg(arguments).stdout;
        assert!(shown.contains("'[REDACTED:aws-key]'") && !shown.contains(&key), "{shown}");
    }
    assert!(sandbox.tg(&["prune", "keys.js", "KEY"]).stdout.ends_with("// \\u{202e}\n"));
    sandbox.policy("secrets.aws-key.regex = 'nothing-like-it'");
    assert!(sandbox.tg(&["prune", "keys.js"]).stdout.contains("'[REDACTED:aws-key]'"));
}

#[test]
fn a_refused_read_points_to_a_command_that_passes() {
    let sandbox = Sandbox::new();
    let code: String = (0..3000).map(|n| format!("export function f{n}() {{}}\n")).collect();
    sandbox.write("big.ts", code).write(".env", "A=1\n");
    let reason = sandbox.tool("Read", json!({ "file_path": "big.ts" })).reason();
    assert!(reason.contains("`tg prune big.ts`"), "{reason}");
    for command in ["tg prune big.ts", "tg prune big.ts .env", "cat big.ts | tg distill"] {
        assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
    }
    for command in ["tg prune --json .env A", "tg distill --budget 90 .env"] {
        assert!(sandbox.shell(command).reason().contains("read-env-file"), "{command}");
    }
    assert_eq!(sandbox.tg(&["prune", "big.ts", "f7"]).code, 0);
}
