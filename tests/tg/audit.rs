//! `tg audit`.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests")]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::workspace;

fn audit(sandbox: &Sandbox, more: &[&str]) -> Value {
    let run = sandbox.tg(&[&["audit", "--json"], more].concat());
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    run.json()
}

fn amount(cost: &Value) -> [u64; 3] {
    ["files", "bytes", "tokens"].map(|key| cost[key].as_u64().unwrap())
}

fn names(entries: &Value) -> Vec<&str> {
    entries.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

/// A folder that is no repository, so that it holds only these files.
fn plain() -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, bytes) in [
        ("src/a.rs", 400),
        ("src/a/b/c/d/e/B.RS", 800),
        ("logo.png", 1200),
        ("web/node_modules/x/i.js", 4000),
        ("dist/o.js", 40),
    ] {
        sandbox.write(&format!("~/plain/{path}"), "x".repeat(bytes));
    }
    sandbox
}

#[test]
fn files_are_counted_as_noise_source_or_neither() {
    let report = audit(&plain(), &["../plain"]);
    assert_eq!(amount(&report["all"]), [5, 6440, 1610]);
    assert_eq!(amount(&report["noise"]), [2, 4040, 1010]);
    assert_eq!(amount(&report["without_noise"]), [3, 2400, 600]);
    assert_eq!(amount(&report["source"]), [2, 1200, 300]);
    let listing = "src/a.rs\nsrc/a/b/c/d/e/B.RS\nlogo.png\nweb/node_modules/x/i.js\ndist/o.js\n";
    assert_eq!(report["listing"]["bytes"], listing.len());
    assert_eq!(names(&report["folders"]), ["web", "src", "dist"]);
    assert_eq!(names(&report["files"]), ["logo.png", "src/a/b/c/d/e/B.RS", "src/a.rs"]);
    assert_eq!(names(&report["extensions"]), ["rs"]);
    assert_eq!(names(&audit(&plain(), &["../plain", "--top=1"])["noise_files"]).len(), 1);
}

#[test]
fn a_listed_file_costs_what_its_refusal_says_and_an_image_what_a_model_pays() {
    let sandbox = Sandbox::new();
    let rows = String::from_iter((0..9000_u64).map(|it| format!("{it},{:x}\n", it * 7_654_321)));
    sandbox.write("rows.csv", rows).write("assets/logo.png", vec![0; 900_000]);
    let report = audit(&sandbox, &[]);
    assert_eq!(names(&report["files"])[..2], ["rows.csv", "assets/logo.png"]);
    assert_eq!(amount(&report["files"][1]), [1, 900_000, 1600]);
    assert_eq!(report["large_files"]["files"], 1);
    let rule = "[rules.weigh]\non = 'read'\nwhen.path = '*.csv'\ndecision = 'deny'\n\
        reason = 'It has {file.tokens}.'\ninstead = 'Do without.'\n";
    let reason = sandbox.policy(rule).shell("cat rows.csv").reason();
    let tokens = tg_base::text::grouped(amount(&report["files"][0])[2]);
    assert!(reason.contains(&tokens), "{tokens}: {reason}");
}

#[test]
fn version_control_data_is_counted_but_not_listed() {
    let sandbox = plain();
    sandbox.write("~/plain/.hg/store/data/pack", "x".repeat(8000));
    let report = audit(&sandbox, &["../plain"]);
    assert_eq!(amount(&report["noise"]), [3, 12040, 3010]);
    assert_eq!(names(&report["noise_files"]), ["web/node_modules/x/i.js", "dist/o.js"]);
}

#[test]
fn the_older_tools_settings_count() {
    let sandbox = plain();
    let config = json!({ "sourceExtExtra": [".png"], "charsPerToken": 2, "contextWindow": 1000 });
    sandbox.write("~/.token-guard/token-guard.config.json", config.to_string());
    let source = &audit(&sandbox, &["../plain"])["source"];
    assert_eq!((amount(source), &source["windows"]), ([3, 2400, 1200], &json!(1.2)));
}

#[test]
fn tracked_source_with_a_noisy_name_is_source() {
    let sandbox = Sandbox::new();
    sandbox.write("src/bin/tool.rs", "1234").write("vendor/lib.go", "12345678").commit();
    sandbox.write("bin/tool.js", "12");
    assert_eq!(amount(&audit(&sandbox, &[])["source"]), [1, 4, 1]);
}

#[test]
#[cfg(target_os = "linux")]
fn loops_odd_names_and_unreadable_folders_are_counted() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = plain();
    let root = sandbox.path("~/plain");
    std::os::unix::fs::symlink(&root, root.join("src/loop")).unwrap();
    std::os::unix::fs::symlink("self", root.join("self")).unwrap();
    let odd = root.join(std::ffi::OsStr::from_bytes(b"caf\xE9"));
    std::fs::create_dir(&odd).unwrap();
    std::fs::write(odd.join("menu.md"), "1234").unwrap();
    // Even root cannot open a folder whose path is too long.
    let deep = "for i in {1..17}; do mkdir $0 && cd $0; done; mkfifo ~/plain/pipe";
    sandbox
        .run(sandbox.command("bash").current_dir(&root).args(["-c", deep, &"d".repeat(250)]), "");
    let report = audit(&sandbox, &["../plain"]);
    let expected = json!({ "links": 2, "unreadable": 1, "not_utf8": 1, "special": 1 });
    assert_eq!((&report["other_entries"], &report["all"]["files"]), (&expected, &json!(6)));
}

#[test]
fn a_run_is_compared_with_the_last() {
    let sandbox = plain();
    assert_eq!(audit(&sandbox, &["../plain"])["change"], Value::Null);
    sandbox.write("~/plain/dist/more.js", "x".repeat(8000));
    assert_eq!(audit(&sandbox, &["../plain", "--no-cache"])["change"], Value::Null);
    let change = &audit(&sandbox, &["../plain"])["change"];
    assert_eq!(change["folders"], json!([{ "name": "dist", "files": 1, "tokens": 2000 }]));
    assert_eq!((&change["noise_tokens"], &change["source_tokens"]), (&json!(2000), &json!(0)));
}

#[test]
fn suggested_lines_are_a_sound_policy_that_settles_them() {
    let sandbox = Sandbox::new();
    let big = "line\n".repeat(100_000);
    sandbox.write(".gitignore", "/data*\n").write("api/generated/types.ts", &big).commit();
    sandbox.write("data [1]/dump.csv", &big).write("data [1]/small.csv", "1");
    let report = audit(&sandbox, &[]);
    let suggestions = report["suggestions"].as_array().unwrap();
    let folders: Vec<_> = suggestions.iter().map(|it| &it["folders"][0]).collect();
    assert_eq!(folders, ["data [1]", "api/generated"]);
    sandbox.policy(&String::from_iter(suggestions.iter().map(|it| it["policy"].as_str().unwrap())));
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 0);
    assert_eq!(sandbox.shell("cat 'data [1]/dump.csv'").verdict(), "deny noise-path");
    assert_eq!(audit(&sandbox, &[])["suggestions"], json!([]));
}

#[test]
fn savings_are_simulated_until_there_are_transcripts() {
    let sandbox = workspace::new();
    let savings = &audit(&sandbox, &[])["savings"];
    assert_eq!(savings["method"], "simulation");
    let profiles = savings["profiles"].as_array().unwrap();
    let nets: Vec<_> = profiles.iter().map(|it| it["net"].as_f64().unwrap()).collect();
    assert!(nets[0] > nets[1] && nets[1] > nets[2] && nets[2] > 0.0, "{nets:?}");
    assert!(sandbox.tg(&["audit"]).stdout.contains("This is a simulation"));

    let line = |cwd: &std::path::Path, name: &str, input: Value| {
        let content = json!([{ "type": "tool_use", "name": name, "input": input }]);
        let message = json!({ "content": content });
        json!({ "sessionId": "s", "type": "assistant", "cwd": cwd, "message": message }).to_string()
    };
    let lines = [
        line(&sandbox.project, "Read", json!({ "file_path": "package-lock.json" })),
        line(&sandbox.project, "Read", json!({ "file_path": "src/main.ts" })),
        line(&sandbox.project, "Bash", json!({ "command": "grep -rn TODO . --exclude=.env" })),
        line(&sandbox.home, "Bash", json!({ "command": "ls -R" })),
    ];
    sandbox.write("~/.claude/projects/app/s.jsonl", lines.join("\n"));
    let savings = &audit(&sandbox, &[])["savings"];
    assert_eq!((&savings["method"], &savings["calls"]), (&json!("replay"), &json!(3)));
    assert_eq!(savings["rules"]["blind-read"]["avoided_tokens"], 25_000 - 80 * 55 / 4);
    assert_eq!(savings["rules"]["shell-dump"]["unvalued"], 1);
    let texts = ["blind-read", "shell-dump"]
        .map(|it| savings["rules"][it]["refusal_tokens"].as_f64().unwrap());
    let net = (23_900.0 - texts[0] - texts[1]) * (1.25 + 50.0 * 0.1) - 2.0 * 100_000.0 * 0.1;
    assert!((savings["net_tokens"].as_f64().unwrap() - net).abs() <= 1.0, "{savings}");
    assert_eq!(audit(&sandbox, &["--simulate"])["savings"]["method"], "simulation");
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("<img src=x>|\u{1b}[2J/a.rs", "x".repeat(9000));
    let page = sandbox.tg(&["audit", "--html"]).stdout;
    assert!(page.contains("&lt;img src=x&gt;") && page.contains("<rect") && !page.contains("<img"));
    assert!(sandbox.tg(&["audit", "--md"]).stdout.contains(r"| \<img src=x\>\|\\u{1b}\[2J/ |"));
    assert!(sandbox.tg(&["audit"]).stdout.contains(r"<img src=x>|\u{1b}[2J/"));
    assert_eq!(sandbox.tg(&["audit", "--html", "../page.html"]).code, 0);
    assert!(sandbox.read("~/page.html").starts_with("<!DOCTYPE html>"));
}

#[test]
fn an_empty_folder_costs_nothing_and_a_missing_one_is_an_error() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    let report = audit(&sandbox, &["empty"]);
    assert_eq!((amount(&report["listing"]), &report["noise_share"]), ([0; 3], &Value::Null));
    let run = sandbox.tg(&["audit", "nowhere"]);
    assert!(run.code == 2 && run.stderr.contains("nowhere cannot be read"), "{run:?}");
}

#[test]
fn the_measuring_commands_pass_the_policy() {
    let sandbox = workspace::new();
    for command in ["tg audit", "tg audit node_modules --top 3", "tg mcp-cost --list", "tg scan"] {
        assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
    }
}
