//! `tg audit` beside ripgrep's bare listing, on a generated tree of 215,000 files.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::sandbox::Sandbox;

const FILES: usize = 215_000;
const ROUNDS: usize = 15;

/// Four fifths are dependencies, about nine files to a folder. The files are sparse.
fn generate(root: &Path) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut made = 0;
    while made < FILES {
        let top = if made % 5 == 0 { "services" } else { "node_modules" };
        let mut folder = root.join(top).join(format!("package-{}", random.u32(..1500)));
        folder.extend(
            (0..random.u8(..5)).map(|_| ["lib", "src", "internal", "utils"][random.usize(..4)]),
        );
        fs::create_dir_all(&folder).unwrap();
        for _ in 0..random.usize(1..12).min(FILES - made) {
            let extension = ["js", "ts", "json", "md", "map", "png"][random.usize(..6)];
            let file = File::create(folder.join(format!("module-{made}.{extension}"))).unwrap();
            file.set_len(100 << random.u8(..9)).unwrap();
            made += 1;
        }
    }
}

pub fn run() {
    if Command::new("rg").arg("--version").output().is_err() {
        return println!("\nThe audit is not timed, since ripgrep is not installed.");
    }
    let sandbox = Sandbox::new();
    generate(&sandbox.project);
    let tg = crate::installed();
    let contenders =
        [(Path::new("rg"), &["--files", "--no-ignore", "--hidden"][..]), (&tg, &["audit"])];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for ((program, arguments), times) in contenders.iter().zip(&mut times) {
            let start = Instant::now();
            let status = sandbox.command(program).args(*arguments).stdout(Stdio::null()).status();
            assert!(status.unwrap().success());
            times.push(start.elapsed());
        }
    }
    let [listing, audit] = times.map(crate::median);
    println!("\nA tree of {FILES} files");
    println!("  {:<44}{:8.0} ms", "rg --files --no-ignore --hidden", listing * 1e3);
    println!("  {:<44}{:8.0} ms{:7.2}x (target 1.5x)", "tg audit", audit * 1e3, audit / listing);
    if cfg!(target_os = "linux") && Path::new("/usr/bin/time").exists() {
        let mut command = sandbox.command("/usr/bin/time");
        let run = sandbox.run(command.args(["-f", "%M"]).arg(&tg).arg("audit"), "");
        let peak = run.stderr.trim().parse::<f64>().unwrap() / 1024.0;
        println!("  {:<44}{peak:8.1} MiB (target 100)", "its peak memory");
    }
}
