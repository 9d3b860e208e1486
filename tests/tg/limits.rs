//! Commands that are huge, deep or explosive get an ask, within a cap on memory.

use serde_json::json;

use crate::sandbox::{Sandbox, TG};

const MIB: usize = 1 << 20;

fn capped(sandbox: &Sandbox, command: &str) -> String {
    let payload = sandbox.payload("Bash", json!({ "command": command })).to_string();
    // Only Linux enforces a cap on address space.
    let cap = if cfg!(target_os = "linux") { "ulimit -v 262144 &&" } else { "" };
    let script = format!("{cap} exec \"$0\" hook claude");
    sandbox.run(sandbox.command("sh").args(["-c", &script, TG]), payload).verdict()
}

#[test]
fn a_command_of_a_mebibyte_asks() {
    let sandbox = Sandbox::new();
    for piece in ["a", "a ", "a;", "a|", "'a' ", "$a ", "x=1 "] {
        let command = format!("echo {}", piece.repeat(MIB / piece.len()));
        assert_eq!(capped(&sandbox, &command), "ask unreadable-command", "{piece}");
    }
}

#[test]
fn nesting_ten_thousand_deep_asks() {
    let sandbox = Sandbox::new();
    for (open, close) in [
        ("$(echo ", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("\"${a:-", "}\""),
        ("sudo ", ""),
        ("eval ", ""),
        ("if a; then ", "; fi"),
    ] {
        let command = format!("{}ls{}", open.repeat(10_000), close.repeat(10_000));
        assert_eq!(capped(&sandbox, &command), "ask unreadable-command", "{open}");
    }
}

#[test]
fn each_limit_is_exactly_as_documented() {
    let sandbox = Sandbox::new();
    let nested = |open: &str, depth| format!("{}true{}", open.repeat(depth), " )".repeat(depth));
    let cases: [(usize, &dyn Fn(usize) -> String); 4] = [
        (64, &|depth| nested("( ", depth)),
        (64, &|depth| nested("echo $(", depth)),
        (2000, &|count| "true;".repeat(count)),
        (MIB - 1, &|bytes| format!("echo {}", "a".repeat(bytes - 5))),
    ];
    for (most, command) in cases {
        assert_eq!(capped(&sandbox, &command(most)), "pass", "{most}");
        assert_eq!(capped(&sandbox, &command(most + 1)), "ask unreadable-command", "{most}");
    }
    let paths: String = (0..900).map(|number| format!(" f{number}")).collect();
    assert_eq!(capped(&sandbox, &format!("touch{paths}")), "pass");
}

#[test]
fn a_payload_of_too_many_values_is_named_but_commas_in_text_do_not_count() {
    let (sandbox, zeros) = (Sandbox::new(), "0,".repeat(1_000_000));
    let payload = sandbox.payload("Bash", json!({ "command": "rm -rf ~", "more": "MORE" }));
    let with = |more: &str| {
        sandbox.tg_with(&["hook", "claude"], payload.to_string().replace("\"MORE\"", more))
    };
    assert!(with(&format!("[{zeros}0]")).stderr.contains("more than 1000000 values"));
    assert_eq!(with(&format!(r#""\"{zeros}""#)).verdict(), "deny delete-everything");
}

#[test]
fn a_working_directory_that_cannot_exist_is_not_searched() {
    let sandbox = Sandbox::new();
    let mut payload = sandbox.payload("Bash", json!({ "command": "rm -rf ~" }));
    payload["cwd"] = "/a".repeat(200_000).into();
    assert_eq!(sandbox.hook("claude", &payload).verdict(), "deny delete-everything");
}

#[test]
fn what_explodes_as_it_expands_asks() {
    let sandbox = Sandbox::new();
    for command in [
        ":(){ :|:& };:".to_owned(),
        format!("a=xx; {}", "a=$a$a; ".repeat(64)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("{}ls{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(12), "; done".repeat(12)),
    ] {
        assert_eq!(capped(&sandbox, &command), "ask unreadable-command", "{command}");
    }
}

#[test]
fn what_can_be_read_of_a_faulty_command_is_still_judged() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.shell("rm -rf ~; echo \"open").verdict(), "deny delete-everything");
    assert_eq!(
        capped(&sandbox, &format!("rm -rf ~; echo {}", "a".repeat(MIB))),
        "deny delete-everything"
    );
    assert_eq!(sandbox.shell("echo \\\r\nrm -rf ~").verdict(), "deny delete-everything");
}

#[test]
fn a_long_file_written_by_heredoc_passes() {
    let command = format!("cat > data.txt <<'END'\n{}END", "rm -rf /\n".repeat(50_000));
    assert_eq!(capped(&Sandbox::new(), &command), "pass");
}
