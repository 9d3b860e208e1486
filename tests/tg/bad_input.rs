//! Whatever the hook is given, it exits as the harness's table says and names the cause.

use crate::sandbox::Sandbox;

#[test]
fn an_unreadable_payload_lets_the_call_go_on_and_is_named() {
    let sandbox = Sandbox::new();
    for (stdin, cause) in [
        ("", "is empty"),
        (" \n", "is empty"),
        (r#"{"tool_name": "Ba"#, "cut short"),
        ("hello", "not JSON"),
        ("[1]", "not a JSON object"),
        ("{}", "no event and no tool"),
    ] {
        for (harness, silence) in
            [("claude", ""), ("copilot", ""), ("gemini", "{}\n"), ("cursor", "{}\n")]
        {
            let run = sandbox.tg_with(&["hook", harness], stdin);
            assert_eq!((run.code, run.stdout.as_str()), (0, silence), "{harness} {stdin}");
            assert!(run.stderr.contains(cause), "{harness} {stdin}: {run:?}");
        }
    }
}
