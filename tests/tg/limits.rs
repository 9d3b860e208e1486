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
