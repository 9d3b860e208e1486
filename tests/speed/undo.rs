//! What keeping work adds to a call, beside `git status --porcelain` in the same repository.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::{Contender, median, shell};

const ROUNDS: usize = 21;
const CHANGED_FILES: usize = 20;

fn name(number: usize) -> String {
    format!("src/{}/{}/{number}.js", number / 2000, number / 20 % 100)
}

fn project(files: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["config", "gc.auto", "0"]);
    (0..files).for_each(|number| _ = sandbox.write(&name(number), format!("{}\n", number % 500)));
    sandbox.write(".gitignore", ".env\nnode_modules/\n").commit();
    sandbox.write(".env", "KEY=1\n").write("node_modules/a/a.js", "").write("notes.md", "notes\n");
    (0..CHANGED_FILES)
        .for_each(|number| _ = sandbox.write(&name(number * 97 % files), "changed\n"));
    // Git reads again each file that is as new as its index.
    std::thread::sleep(Duration::from_millis(1100));
    sandbox.git(&["status", "--porcelain"]);
    sandbox
}

fn count(folder: &Path) -> usize {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.map(|path| if path.is_dir() { count(&path) } else { 1 }).sum()
}

fn measure(files: usize) {
    let sandbox = project(files);
    let (tg, state) = (Contender::tg("tg", &sandbox), sandbox.path("~/.local/state/token-guard"));
    let edit = ("Edit", json!({ "file_path": "notes.md", "old_string": "a", "new_string": "b" }));
    let calls = [shell("cat notes.md"), shell("./generate"), edit];
    let result = |(tool, input): &(&str, Value)| {
        let event = json!({
            "hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input,
            "tool_response": { "stdout": "" },
        });
        ("", event)
    };
    let objects = || {
        let stores = state.join("undo-v1").read_dir().unwrap();
        stores.map(|store| count(&store.unwrap().path().join("objects"))).sum::<usize>()
    };
    let (mut times, mut first) = (<[Vec<Duration>; 7]>::default(), None);
    for _ in 0..ROUNDS {
        let (start, mut git) = (Instant::now(), sandbox.command("git"));
        assert!(
            git.args(["status", "--porcelain"]).stdout(Stdio::null()).status().unwrap().success()
        );
        let mut round = vec![start.elapsed()];
        round.extend(calls.iter().flat_map(|call| [tg.time(call), tg.time(&result(call))]));
        times.iter_mut().zip(round).for_each(|(all, time)| all.push(time));
        first.get_or_insert_with(objects);
    }
    let [git, times @ ..] = times.map(median);
    println!("\nKeeping work in a repository of {files} files");
    println!("  {:<44}{:8.1} ms", "git status --porcelain", git * 1e3);
    for (at, time) in times.iter().enumerate() {
        let call = ["a read-only call", "an unknown program", "an edit"][at / 2];
        let (name, added) =
            (format!("{} {call}", ["before", "after"][at % 2]), time - times[at % 2]);
        let (ratio, added) = (time / git, added / git);
        println!("  {name:<44}{:8.1} ms{ratio:7.2}x, of which keeping {added:.2}x", time * 1e3);
    }
    println!("  The target for all but a read-only call is 1.5x.");
    println!("  Objects added by an unchanged tree: {} (target 0)", objects() - first.unwrap());
}

/// The variable `TG_UNDO_FILES` names one other size.
pub fn run() {
    match std::env::var("TG_UNDO_FILES") {
        Ok(files) => measure(files.parse().unwrap()),
        Err(_) => [2000, 200_000].into_iter().for_each(measure),
    }
}
