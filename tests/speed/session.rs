//! The hook with a ledger behind it: results, a long session, and a huge result.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::{
    Calls, Contender, ROUNDS, empty_program, installed, payload, race, seconds, workspace,
};

const HUGE_BYTES: usize = 50 << 20;
/// Every call leaves and tests a mark, and each file has one of its own.
const MARKS: &str = "
marks.calls.on = ['run', 'read']
marks.seen = { on = 'read', per = 'path' }

[rules.never]
on = ['run', 'read']
when = [{ marks.calls = { over = 1e9 } }, { action = 'read', marks.seen = { over = 1e9 } }]
decision = 'note'
reason = 'Enough.'
";

fn result(tool: &str, input: Value, response: Value) -> (&'static str, Value) {
    let event = "PostToolUse";
    (
        "",
        json!({ "hook_event_name": event, "tool_name": tool, "tool_input": input, "tool_response": response }),
    )
}

fn output(command: &str, stdout: &str) -> (&'static str, Value) {
    result("Bash", json!({ "command": command }), json!({ "stdout": stdout, "stderr": "" }))
}

/// What the usual calls return.
pub fn usual_results() -> Calls {
    let source = "export function answer(question: string): number {\n  return 42;\n}\n".repeat(25);
    vec![
        output(
            "git status --short && git diff --stat | tail -5",
            " M src/main.ts\n src/main.ts | 2 +-\n",
        ),
        output(
            "cd src && rg -n 'answer' -g '*.ts' | head -20",
            &"main.ts:1:const answer = 42;\n".repeat(20),
        ),
        result(
            "Read",
            json!({ "file_path": "src/main.ts" }),
            json!({ "file": { "content": source } }),
        ),
        result("Grep", json!({ "pattern": "answer" }), json!({ "filenames": ["src/main.ts"] })),
    ]
}

/// A session that has had `count` results, each of another file.
fn session_of(count: usize, policy: &str) -> Sandbox {
    let sandbox = workspace::new();
    // Past its budget a session is asked about, which is not what is timed here.
    sandbox.user_policy(&format!("limits.session_tokens_without_asking = 1e9\n{policy}"));
    for number in 0..count {
        let read = output(&format!("head -n 3 src/file{number}.ts"), "one\ntwo\nthree\n");
        Contender::tg("", &sandbox).time(&read);
    }
    sandbox
}

pub fn run() {
    let [young, old] = [10, 10_000].map(|count| session_of(count, ""));
    let [young_marks, old_marks] = [10, 10_000].map(|count| session_of(count, MARKS));
    std::thread::sleep(crate::SETTLING);
    let contenders = [
        Contender("empty program, default settings", empty_program(&young), &young),
        Contender::tg("tg, from a session's 10th call", &young),
        Contender::tg("tg, from its 10,000th", &old),
        Contender::tg("tg with marks, from a session's 10th call", &young_marks),
        Contender::tg("tg with marks, from its 10,000th", &old_marks),
    ];
    race("Usual calls with a ledger", &contenders, 2, &crate::usual_calls(), ROUNDS);
    race("Their results", &contenders, 2, &usual_results(), ROUNDS);

    let line = |n| {
        format!(
            "2026-01-01 10:00:00 INFO compiled \"src/part{}/item{n}.ts\" in {} ms\n",
            n % 20,
            n % 90
        )
    };
    let (mut log, mut lines) = (String::new(), (0..).map(line));
    while log.len() < HUGE_BYTES {
        log.extend(lines.next());
    }
    let plain = payload(&young, &output("./build.sh", &log)).to_string();
    log.insert_str(0, concat!("key AKIA", "Q2W3E4R5T6Y7U8I9\n"));
    let secret = payload(&young, &output("./build.sh", &log)).to_string();
    println!();
    for (name, payload) in [("", plain), (" with a secret", secret)] {
        young.write("~/huge.json", &payload);
        let start = |program: &std::path::Path, arguments: &[&std::ffi::OsStr]| {
            let mut command = young.command(program);
            command.args(arguments).args(["hook", "claude"]).stdout(Stdio::piped());
            command.stdin(std::fs::File::open(young.path("~/huge.json")).unwrap()).output().ok()
        };
        let taken = seconds(5, |_| {
            assert!((1000..12_000).contains(&start(&installed(), &[]).unwrap().stdout.len()))
        });
        let timed = start("/usr/bin/time".as_ref(), &["-f%M".as_ref(), installed().as_os_str()]);
        let peak =
            timed.and_then(|it| String::from_utf8_lossy(&it.stderr).trim().parse::<f64>().ok());
        let times = peak.map_or("not measured".to_owned(), |kib| {
            format!("{:.1}", kib * 1024.0 / HUGE_BYTES as f64)
        });
        println!("A 50 MiB result{name}: {taken:.2} s, memory {times} times its size");
    }
}
