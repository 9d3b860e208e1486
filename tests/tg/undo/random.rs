//! Random trees and random destructive commands: after an undo, every byte is back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use fastrand::Rng;

use super::*;
use crate::sandbox::TG;

const FOLDERS: [&str; 4] = [".", "src", "src/deep er", "docs"];
const NAMES: [&[u8]; 7] =
    [b"a.js", b"b c.txt", b"-n", "ü😀".as_bytes(), b"new\nline", b"\xff.bin", b"x.db"];
const COMMANDS: [&str; 16] = [
    "git reset -q --hard",
    "git reset -q --hard HEAD~1",
    "git clean -fdxq",
    "git checkout -q -- .",
    "git stash -uq && git stash drop -q",
    "git rm -rqf src",
    "git commit -qm Staged",
    "rm -rf src",
    "rm -rf docs && echo file > docs",
    "mv src moved",
    "rm -rf src && ln -s docs src",
    "rm -f a.js && mkdir a.js && echo inner > a.js/inner",
    "find . -name .git -prune -o -type f -exec truncate -s 0 {} +",
    "find . -name .git -prune -o -type f -exec chmod +x {} +",
    "cp -r docs/. src; rm -rf docs && mv src docs",
    "echo junk > x.db",
];

/// Writes some files and links. Git keeps no other modes than the usual two.
fn scatter(sandbox: &Sandbox, random: &mut Rng, modes: &[u32]) {
    for _ in 0..8 {
        let folder = sandbox.path(random.choice(FOLDERS).unwrap());
        let path = folder.join(OsStr::from_bytes(random.choice(NAMES).unwrap()));
        fs::create_dir_all(folder).unwrap();
        _ = fs::remove_file(&path);
        if random.u8(..6) == 0 {
            symlink(format!("nowhere-{}", random.u64(..)), path).unwrap();
        } else {
            fs::write(&path, Vec::from_iter((0..random.usize(8..3000)).map(|_| random.u8(..))))
                .unwrap();
            fs::set_permissions(path, PermissionsExt::from_mode(*random.choice(modes).unwrap()))
                .unwrap();
        }
    }
}

fn random_project(random: &mut Rng) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "*.db\n");
    for _ in 0..2 {
        scatter(&sandbox, random, &[0o644, 0o755]);
        sandbox.commit();
    }
    scatter(&sandbox, random, &[0o644, 0o755]);
    sandbox.git(&["add", "--all"]);
    scatter(&sandbox, random, &[0o644, 0o600, 0o750, 0o444]);
    sandbox
}

/// `TG_UNDO_SEEDS` asks for more.
#[test]
fn every_byte_comes_back() {
    for seed in 0..std::env::var("TG_UNDO_SEEDS").map_or(16, |it| it.parse().unwrap()) {
        let random = &mut Rng::with_seed(seed);
        let sandbox = random_project(random);
        let commands = [COMMANDS[seed as usize % COMMANDS.len()], random.choice(COMMANDS).unwrap()];
        let before = everything(&sandbox);
        for command in commands {
            // Some of them a rule would refuse if it saw them.
            let is_hidden = random.bool() || command.starts_with("find");
            if is_hidden {
                make(&sandbox, command)
            } else {
                run(&sandbox, command)
            };
        }
        let after = everything(&sandbox);
        let undos = Vec::from_iter(steps(&sandbox).iter().map(|_| undo(&sandbox, &[])));
        assert!(everything(&sandbox) == before, "seed {seed}: {commands:?} {undos:#?}");
        for id in undos.iter().rev().filter_map(|it| it["undo"].as_str()) {
            undo(&sandbox, &[id]);
        }
        assert!(everything(&sandbox) == after, "seed {seed}, redone: {commands:?} {undos:#?}");
    }
}

fn many_files() -> (Sandbox, Tree) {
    let sandbox = project();
    (0..150)
        .for_each(|number| _ = sandbox.write(&format!("many/{number:03}"), format!("{number}")));
    let before = tree(&sandbox);
    (sandbox, before)
}

/// Starts `tg`, and kills it as soon as `is_under_way`.
fn kill(sandbox: &Sandbox, arguments: &[&str], input: &str, is_under_way: impl Fn() -> bool) {
    let stdin = fs::File::open(sandbox.write("~/input", input).path("~/input")).unwrap();
    let mut child =
        sandbox.command(TG).args(arguments).stdin(stdin).stdout(Stdio::null()).spawn().unwrap();
    while !is_under_way() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_killed_hook_and_a_killed_undo_lose_nothing() {
    let (sandbox, before) = many_files();
    let call = sandbox.payload("Bash", json!({ "command": "make" })).to_string();
    let stores = sandbox.path("~/.local/state/token-guard/undo-v1");
    let count = |folder: PathBuf| folder.read_dir().map_or(0, Iterator::count);
    let has_objects = || count(stores.clone()) > 0 && count(store(&sandbox).join("objects")) > 20;
    kill(&sandbox, &["hook", "claude"], &call, has_objects);

    make(&sandbox, "git reset -q --hard; git clean -fdxq");
    for file in ["many/000", "many/075"] {
        kill(&sandbox, &["undo"], "", || sandbox.path(file).exists());
    }
    undo(&sandbox, &[]);
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn an_undo_whose_writes_fail_can_be_run_again() {
    let sandbox = project();
    let before = tree(sandbox.write("big.txt", "many words ".repeat(20_000)));
    make(&sandbox, "echo bad | tee big.txt notes.md");
    for (blocks, code) in [(0, 2), (8, 1)] {
        let run = bash(&sandbox, &format!("trap '' XFSZ; ulimit -f {blocks}; '{TG}' undo"));
        assert_eq!((run.code, sandbox.read("big.txt")), (code, "bad\n".to_owned()), "{run:?}");
    }
    undo(&sandbox, &[]);
    assert_eq!(tree(&sandbox), before);
}
