//! `tg context probe` on transcripts of a gigabyte.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use crate::installed;
use crate::sandbox::Sandbox;

const BYTES: usize = 1 << 30;
const TARGET_MIB: u32 = 64;
const TURNS_IN_A_PIECE: usize = 200;

/// Turns as Claude Code logs them: a reply on two lines, then a tool's result.
fn turns(first: usize) -> Vec<u8> {
    let result = "  let answer = \"forty-two\";\n".repeat(150);
    let turn = |id: usize| {
        let usage = json!({ "input_tokens": 7, "output_tokens": 1 });
        let message =
            json!({ "id": id, "content": [{ "type": "text", "text": "Done." }], "usage": usage });
        let reply = json!({ "type": "assistant", "timestamp": id, "message": message });
        let content = json!([{ "type": "tool_result", "content": result }]);
        format!(
            "{reply}\n{reply}\n{}\n",
            json!({ "type": "user", "message": { "content": content } })
        )
    };
    (first..first + TURNS_IN_A_PIECE).map(turn).collect::<String>().into_bytes()
}

/// Probes a log of `pieces`, which must show `requests`.
fn measure(name: &str, pieces: impl Iterator<Item = Vec<u8>>, requests: usize) {
    let sandbox = Sandbox::new();
    let mut log = BufWriter::new(File::create(sandbox.path("log")).unwrap());
    pieces.for_each(|piece| log.write_all(&piece).unwrap());
    log.flush().unwrap();
    let time = "/usr/bin/time";
    let has_time = cfg!(target_os = "linux") && std::path::Path::new(time).exists();
    let mut command = sandbox.command(if has_time { time.into() } else { installed() });
    if has_time {
        command.args(["-f", "%M"]).arg(installed());
    }
    let start = Instant::now();
    let run = sandbox.run(command.args(["context", "probe", "log", "--json"]), "");
    let rate = BYTES as f64 / 1e6 / start.elapsed().as_secs_f64();
    assert_eq!(run.json()["sessions"][0]["usage"]["requests"], requests);
    let peak = run.stderr.trim().parse::<f64>();
    let peak = peak.map_or("needs GNU time".to_owned(), |peak| format!("{:.1} MiB", peak / 1024.0));
    println!("  {name:<44}{rate:6.0} MB/s  {peak} (target: under {TARGET_MIB})");
}

pub fn run() {
    println!("\nProbing a transcript of 1 GiB");
    let count = BYTES / turns(0).len();
    let all = (0..count).map(|piece| turns(piece * TURNS_IN_A_PIECE));
    measure("plain", all, count * TURNS_IN_A_PIECE);

    let line = std::iter::repeat_n(vec![b'x'; 1 << 20], 128).chain([b"\n".to_vec()]);
    let lines = std::iter::repeat_n(line, BYTES >> 27).flatten();
    let around = [turns(0)].into_iter().chain(lines).chain([turns(TURNS_IN_A_PIECE)]);
    measure("nearly all of it lines of 128 MiB", around, 2 * TURNS_IN_A_PIECE);

    // Compressing each piece afresh would take far longer than reading it.
    let frame = compress_to_vec(turns(0).as_slice(), CompressionLevel::Fastest);
    measure(
        &format!("zstd, in {count} frames"),
        std::iter::repeat_n(frame, count),
        count * TURNS_IN_A_PIECE,
    );
}
