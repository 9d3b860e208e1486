//! `tg cost` beside ccusage, which is installed from npm and run as a black box, on the same
//! generated transcripts. `TG_BENCH_MIB` sets their size.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::{installed, median, rival};

const PACKAGE: &str = "ccusage@20.0.24";
const TURNS: usize = 150;
const RUNS: usize = 5;
const TIME: &str = "/usr/bin/time";
/// A line of a result, as JSON has it. It comes to about 20 tokens.
const CODE: &str = r#"   120\tif err != nil { return fmt.Errorf(\"open %s: %w\", path, err) }\n"#;

/// A session as Claude Code logs it. Each turn has a reply on two lines, a hook's progress, and a
/// result that is written twice. That makes about 15 KB a request, as in real sessions.
fn session(number: usize) -> String {
    let (mut text, mut random) = (String::new(), fastrand::Rng::with_seed(number as u64));
    let (mut prompt, mut growth, mut second) = (0, 30_000, 1_777_000_000 + 20_000 * number as i64);
    for turn in 0..TURNS {
        let (id, is_pause) = (format!("{number:012}{turn:012}"), random.u8(..50) == 0);
        second += if is_pause { 900 } else { 10 };
        let time = jiff::Timestamp::from_second(second).unwrap().strftime("%FT%T.000Z");
        let head = format!(
            r#"{{"parentUuid":"p{id}","isSidechain":false,"userType":"external","cwd":"/srv/app{}","sessionId":"session-{number}","version":"2.1.50","gitBranch":"main","uuid":"u{id}","timestamp":"{time}""#,
            number % 20
        );
        let read = if is_pause { 0 } else { prompt };
        prompt += growth;
        let written = prompt - read;
        let said = r#"{"type":"text","text":"The error is dropped here, so I will look at who calls it."}"#;
        let call = match turn % 2 {
            0 => r#""name":"Read","input":{"file_path":"/srv/app/store/open.go"}"#,
            _ => {
                r#""name":"Bash","input":{"command":"rg -n Open store","description":"Find callers"}"#
            }
        };
        for (block, output) in
            [(said, 3), (&format!(r#"{{"type":"tool_use","id":"t{id}",{call}}}"#), 150)]
        {
            _ = writeln!(
                text,
                r#"{head},"type":"assistant","requestId":"req_{id}","message":{{"model":"claude-opus-4-6","id":"msg_{id}","type":"message","role":"assistant","content":[{block}],"stop_reason":null,"usage":{{"input_tokens":3,"cache_creation_input_tokens":{written},"cache_read_input_tokens":{read},"cache_creation":{{"ephemeral_5m_input_tokens":{written},"ephemeral_1h_input_tokens":0}},"output_tokens":{output},"service_tier":"standard"}}}}}}"#
            );
        }
        let lines = if random.u8(..5) == 0 { random.usize(100..600) } else { random.usize(1..40) };
        let result = CODE.repeat(lines);
        growth = 150 + 20 * lines;
        _ = writeln!(
            text,
            r#"{head},"type":"progress","data":{{"type":"hook_progress","hookEvent":"PostToolUse"}}}}"#
        );
        _ = writeln!(
            text,
            r#"{head},"type":"user","message":{{"role":"user","content":[{{"tool_use_id":"t{id}","type":"tool_result","content":"{result}"}}]}},"toolUseResult":{{"stdout":"{result}"}}}}"#
        );
    }
    text
}

/// The package's own executable, so that the start of Node.js is not timed.
fn ccusage() -> Option<PathBuf> {
    let platforms = rival::from_npm(PACKAGE)?.join("@ccusage");
    let program = std::fs::read_dir(platforms).ok()?.next()?.ok()?.path().join("bin/ccusage");
    std::process::Command::new("chmod").arg("+x").arg(&program).status().ok()?;
    Some(program)
}

pub fn run() {
    let Some(theirs) = ccusage().filter(|_| cfg!(target_os = "linux") && Path::new(TIME).exists())
    else {
        return println!("\n{PACKAGE} is not measured: it needs npm and GNU time");
    };
    let mib: usize = std::env::var("TG_BENCH_MIB").map_or(1024, |size| size.parse().unwrap());
    let (sandbox, mut bytes, mut sessions) = (Sandbox::new(), 0, 0);
    while bytes < mib << 20 {
        let text = session(sessions);
        sandbox.write(
            &format!("~/.claude/projects/app{}/session-{sessions}.jsonl", sessions % 20),
            &text,
        );
        (bytes, sessions) = (bytes + text.len(), sessions + 1);
    }
    let contenders = [
        ("tg cost", installed(), "cost --json", ["input", "cache_read", "cache_write", "output"]),
        (
            PACKAGE,
            theirs,
            "claude daily --offline --json",
            ["inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens"],
        ),
    ];
    let mut figures = [(); 2].map(|()| (Vec::new(), 0.0_f64, <[Value; 4]>::default()));
    for _ in 0..RUNS {
        for ((_, program, arguments, keys), (times, peak, totals)) in
            contenders.iter().zip(&mut figures)
        {
            let (mut command, start) = (sandbox.command(TIME), Instant::now());
            let run =
                sandbox.run(command.args(["-f", "%M"]).arg(program).args(arguments.split(' ')), "");
            times.push(start.elapsed());
            *peak = peak.max(run.stderr.trim().parse::<f64>().unwrap() / 1024.0);
            *totals = keys.map(|key| run.json()["totals"][key].clone());
        }
    }
    assert_eq!(figures[0].2, figures[1].2, "the totals differ");
    println!("\nThe bill of {mib} MiB of transcripts, in {sessions} sessions (equal totals)");
    for ((name, ..), (times, peak, _)) in contenders.iter().zip(figures) {
        println!("  {name:<44}{:8.2} s  {peak:.1} MiB", median(times));
    }
}
