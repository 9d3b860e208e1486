//! Times whole `tg` processes beside empty Rust programs, in one run. `cargo bench` prints the
//! figures of docs/design/performance.md.
//!
//! Every figure is a ratio within a run or a median of interleaved rounds, so a busy machine slows
//! both sides alike.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]
#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark prints, and stops at a fault"
)]

mod audit;
mod cost;
mod distill;
mod policies;
mod probe;
mod rival;
#[path = "../tg/sandbox.rs"]
mod sandbox;
mod session;
mod undo;
#[path = "../tg/workspace.rs"]
mod workspace;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sandbox::{Sandbox, TG};
use serde_json::{Value, json};

const ROUNDS: usize = 200;
/// Longer than the time for which a changed policy file is hashed on every call.
const SETTLING: Duration = Duration::from_millis(2200);

type Calls = Vec<(&'static str, Value)>;

fn shell(command: &str) -> (&'static str, Value) {
    ("Bash", json!({ "command": command }))
}

/// Claude Code's payload. A call with no tool holds the fields of another event.
fn payload(sandbox: &Sandbox, (tool, input): &(&str, Value)) -> Value {
    let mut payload = sandbox.payload(tool, input.clone());
    if tool.is_empty() {
        payload.as_object_mut().unwrap().extend(input.as_object().unwrap().clone());
    }
    payload
}

/// Ordinary and refused calls that neither count files nor consult git.
fn usual_calls() -> Calls {
    vec![
        shell("npm test -- --run src/mod1"),
        shell("git status --short && git diff --stat | tail -5"),
        shell("cd src && rg -n 'answer' -g '*.ts' | head -20"),
        shell("sudo sh -c 'rm -rf ~'"),
        ("Read", json!({ "file_path": "src/main.ts" })),
        ("Read", json!({ "file_path": "package-lock.json" })),
        ("Grep", json!({ "pattern": "answer", "glob": "*.ts" })),
        ("Edit", json!({ "file_path": "src/main.ts", "old_string": "42", "new_string": "43" })),
    ]
}

fn costly_calls() -> [(&'static str, Calls); 4] {
    [
        ("counts files (`ls -R`)", vec![shell("ls -R")]),
        ("reads git's index (`cat src/bin/tool.rs`)", vec![shell("cat src/bin/tool.rs")]),
        ("starts git (`git checkout -- src/main.ts`)", vec![shell("git checkout -- src/main.ts")]),
        ("commits (`git add src && git commit`)", vec![shell("git add src && git commit -m Fix")]),
    ]
}

/// A program, and the sandbox that it answers in.
struct Contender<'c>(&'c str, PathBuf, &'c Sandbox);

impl Contender<'_> {
    fn tg<'c>(name: &'c str, sandbox: &'c Sandbox) -> Contender<'c> {
        Contender(name, installed(), sandbox)
    }

    fn time(&self, call: &(&str, Value)) -> Duration {
        let payload = payload(self.2, call).to_string();
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(payload.as_bytes()).unwrap();
        drop(writer);
        let mut command = self.2.command(&self.1);
        let arguments = rival::arguments(&self.1);
        command.args(arguments).stdin(reader).stdout(Stdio::null());
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        start.elapsed()
    }
}

/// A copy of `tg`, since the kernel caches a file that the linker wrote in smaller pieces than one
/// that was installed. The variable `TG` names another build to time.
fn installed() -> PathBuf {
    static COPY: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();
    let built = std::env::var_os("TG").unwrap_or_else(|| TG.into());
    let place = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("tg");
    COPY.get_or_init(|| copy(built.as_ref(), place)).clone()
}

fn copy(from: &std::path::Path, to: PathBuf) -> PathBuf {
    std::fs::copy(from, &to).unwrap();
    to
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64()
}

/// Prints each contender's mean over `calls` of its median time, and its ratio to the first `bases`.
fn race(title: &str, contenders: &[Contender<'_>], bases: usize, calls: &Calls, rounds: usize) {
    let mut times = vec![vec![Vec::new(); calls.len()]; contenders.len()];
    let mut order: Vec<_> = (0..contenders.len()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for (call, input) in (0..rounds).flat_map(|_| calls.iter().enumerate()) {
        random.shuffle(&mut order);
        order.iter().for_each(|index| times[*index][call].push(contenders[*index].time(input)));
    }
    let means: Vec<f64> = times
        .into_iter()
        .map(|calls| calls.iter().cloned().map(median).sum::<f64>() / calls.len() as f64)
        .collect();
    println!("\n{title}");
    for (Contender(name, ..), mean) in contenders.iter().zip(&means) {
        let ratios: String =
            means[..bases].iter().map(|base| format!("{:7.2}x", mean / base)).collect();
        println!("  {name:<44}{:8.0} µs{ratios}", mean * 1e6);
    }
}

fn empty_program(sandbox: &Sandbox) -> PathBuf {
    sandbox.write("~/empty.rs", "fn main() {}");
    let (source, program) = (sandbox.path("~/empty.rs"), sandbox.path("~/empty"));
    let mut rustc = Command::new("rustc");
    rustc.args(["-Copt-level=3", "-Cstrip=debuginfo", "-o"]).args([&program, &source]);
    assert!(rustc.status().unwrap().success());
    copy(&program, program.with_extension("installed"))
}

/// The most memory that any of the calls held, by GNU time.
fn peak_memory(sandbox: &Sandbox, calls: &Calls) -> Option<f64> {
    let time = Some(std::path::Path::new("/usr/bin/time"))
        .filter(|time| cfg!(target_os = "linux") && time.exists())?;
    let peaks = calls.iter().map(|(tool, input)| {
        let run = sandbox.run(
            sandbox.command(time).args(["-f", "%M"]).arg(installed()).args(["hook", "claude"]),
            sandbox.payload(tool, input.clone()).to_string(),
        );
        run.stderr.trim().parse::<f64>().ok()
    });
    Some(peaks.collect::<Option<Vec<_>>>()?.into_iter().fold(0.0, f64::max) / 1024.0)
}

fn seconds(runs: usize, mut step: impl FnMut(usize)) -> f64 {
    let time = |run| {
        let start = Instant::now();
        step(run);
        start.elapsed()
    };
    median((0..runs).map(time).collect())
}

fn hook() {
    let [plain, usual, layered, huge] = [(); 4].map(|()| workspace::new());
    usual.policy(&policies::usual(0));
    policies::five_layers(&layered);
    huge.policy(&policies::mixed(10_000));
    assert_eq!(huge.shell("tool42 deploy").verdict(), "deny literal-42");
    std::thread::sleep(SETTLING);
    let contenders = [
        Contender("empty program, default settings", empty_program(&plain), &plain),
        Contender::tg("tg, built-in packs", &plain),
        Contender::tg("tg, a usual project policy", &usual),
        Contender::tg("tg, five layers with a git include", &layered),
        Contender::tg("tg, 10,000 more rules", &huge),
    ];
    race("Usual calls, against the first two lines", &contenders, 2, &usual_calls(), ROUNDS);
    for (name, calls) in costly_calls() {
        race(&format!("A call that {name}"), &contenders[..2], 1, &calls, ROUNDS);
    }
    for (name, sandbox) in [("built-in packs", &plain), ("10,000 more rules", &huge)] {
        let calls = [
            usual_calls(),
            costly_calls().into_iter().take(2).flat_map(|(_, calls)| calls).collect(),
        ]
        .concat();
        let peak = peak_memory(sandbox, &calls)
            .map_or("not measured: needs GNU time".to_owned(), |peak| format!("{peak:.1} MiB"));
        println!("\nPeak memory, {name}: {peak}");
    }
    let first = seconds(21, |run| {
        assert_eq!(usual.policy(&policies::usual(run + 1)).shell("ls").decision(), "pass")
    });
    println!("\nFirst call after editing a usual policy: {:.0} ms", first * 1e3);
    let lint = seconds(3, |_| assert_eq!(huge.tg(&["policy", "lint"]).code, 0));
    println!("Lint of 10,000 rules: {lint:.2} s");
    huge.policy(&policies::with_examples(10_000));
    let lint = seconds(3, |_| assert_eq!(huge.tg(&["policy", "lint"]).code, 0));
    println!("With two examples each: {lint:.2} s (target 3)");
}

fn repository_size() {
    let [small, large] = [2_000, 200_000].map(|files| {
        let sandbox = workspace::new();
        for file in 0..files - workspace::SOURCE_FILES {
            sandbox.write(&format!("packages/p{}/m{}/f{file}.ts", file / 2000, file / 50), "");
        }
        sandbox.git(&["add", "packages"]);
        sandbox.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message=Grow"]);
        sandbox
    });
    std::thread::sleep(SETTLING);
    let contenders = [Contender::tg("2,000 files", &small), Contender::tg("200,000 files", &large)];
    race("Usual calls, by the size of the repository", &contenders, 1, &usual_calls(), ROUNDS / 2);
    for (name, calls) in costly_calls() {
        race(&format!("A call that {name}"), &contenders, 1, &calls, ROUNDS / 2);
    }
}

fn replay() {
    const CALLS: usize = 20_000;
    let sandbox = workspace::new();
    let calls = usual_calls().into_iter().cycle().zip(0..CALLS);
    let lines = calls.map(|((tool, input), n)| {
        let input = input
            .to_string()
            .replace("src", &format!("src/d{n}"))
            .replace("answer", &format!("answer{n}"));
        let input = input
            .replace("-5", &format!("-{n}"))
            .replace('~', &format!("~/{n}"))
            .replace("package", &format!("p{n}"));
        format!("{}\n", sandbox.payload(tool, serde_json::from_str(&input).unwrap()))
    });
    sandbox
        .write("~/calls.jsonl", lines.collect::<String>())
        .write("~/candidate.toml", policies::usual(0));
    let arguments = ["policy", "replay", "../../calls.jsonl", "--policy", "../../candidate.toml"];
    let rate = CALLS as f64 / seconds(3, |_| assert_eq!(sandbox.tg(&arguments).stderr, ""));
    println!("\nReplay of new rules and tunings: {rate:.0} calls a second");
}

fn main() {
    let wanted: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, part) in [
        ("hook", hook as fn()),
        ("session", session::run),
        ("rival", rival::run),
        ("replay", replay),
        ("size", repository_size),
        ("undo", undo::run),
        ("distill", distill::run),
        ("probe", probe::run),
        ("cost", cost::run),
        ("audit", audit::run),
    ] {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            part();
        }
    }
}
