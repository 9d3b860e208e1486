//! How fast logs are distilled and big results cut, and in how much memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use tg_policy::Builtin;
use tg_trim::Profiles;

use crate::sandbox::{Sandbox, TG};
use crate::seconds;

const GIGABYTE: usize = 1_000_000_000;
const BIG_RESULT: usize = 50 << 20;
const BUILTIN: Builtin =
    Builtin { files: &[], image: include_bytes!(concat!(env!("OUT_DIR"), "/builtin.image")) };

fn recorded(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs/recorded");
    fs::read_to_string(folder.join(format!("{name}.log"))).unwrap()
}

/// About a megabyte of each kind of log, to be repeated.
fn kinds() -> [(&'static str, String); 5] {
    let build =
        |n| format!("2026-03-01T10:00:00Z INFO compiled src/module{n}/index.ts in {}ms\n", n % 97);
    let repeated = |text: String| text.repeat((1 << 20) / text.len());
    [
        ("a build's progress", (0..16_000).map(build).collect()),
        ("a Jest run, repeated", repeated(recorded("jest-number.1"))),
        ("a pytest run in colour, repeated", repeated(recorded("pytest-number.2"))),
        ("nothing but tsc errors", repeated(recorded("tsc-many.1"))),
        ("one endless line", "lorem ipsum ".repeat(90_000)),
    ]
}

/// The most memory that `tg distill` has used once it was sent a gigabyte, where Linux tells.
fn peak_memory(sandbox: &Sandbox, block: &str) -> String {
    let mut command = sandbox.command(TG);
    let mut tg =
        command.arg("distill").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut stdin = tg.stdin.take().unwrap();
    (0..GIGABYTE / block.len()).for_each(|_| stdin.write_all(block.as_bytes()).unwrap());
    let status = fs::read_to_string(format!("/proc/{}/status", tg.id())).unwrap_or_default();
    drop(stdin);
    assert!(tg.wait().unwrap().success());
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().into()
}

pub fn run() {
    let (sandbox, policy) = (Sandbox::new(), BUILTIN.policy());
    println!("\nDistilling (target: 200 MB/s, in bounded memory) and cutting 50 MiB");
    for (name, block) in kinds() {
        let result = block.repeat(BIG_RESULT / block.len());
        let mut file = File::create(sandbox.path("big.log")).unwrap();
        (0..4).for_each(|_| file.write_all(result.as_bytes()).unwrap());
        let taken = seconds(3, |_| assert_eq!(sandbox.tg(&["distill", "big.log"]).code, 0));
        let cut = seconds(3, |_| {
            assert!(tg_trim::excerpt(&result, 8000, true, &Profiles::of(&policy)).len() < 10_000);
        });
        let (rate, memory) =
            (4.0 * result.len() as f64 / taken / 1e6, peak_memory(&sandbox, &block));
        println!("  {name:34}{rate:6.0} MB/s, {memory:>9} on 1 GB; cut in {:4.0} ms", cut * 1e3);
    }
    let log = recorded("jest-throw.1");
    let taken = seconds(100, |_| {
        let analysis = tg_trim::analyse(log.as_bytes(), &Profiles::of(&policy), &sandbox.project);
        assert_eq!(analysis.unwrap().count, 1);
    });
    println!(
        "  An ordinary log, with its patterns compiled afresh: {:.2} ms (target: 2)",
        taken * 1e3
    );
}
