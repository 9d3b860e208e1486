//! What `cargo package` would publish. `tests/install/run` builds the packages, which is slow.
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folders that a build reads from, whichever of them a package has.
const SOURCES: [&str; 4] = ["adapters", "policies", "src", "languages"];

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The files that `source` embeds by a literal path.
fn embedded(source: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(source).unwrap();
    let starts = ["include_str!(\"", "include_bytes!(\"", "#[path = \""];
    let names = starts.iter().flat_map(|start| text.split(start).skip(1));
    names.map(|rest| source.with_file_name(rest.split('"').next().unwrap())).collect()
}

#[test]
fn every_package_holds_its_licence_and_what_its_build_reads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let engines = fs::read_dir(root.join("engine")).unwrap().map(|entry| entry.unwrap().path());
    for package in engines.chain([root.to_owned()]) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["package", "--list", "--allow-dirty", "--offline", "--exclude-lockfile"]);
        let output = cargo.current_dir(&package).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let names = String::from_utf8(output.stdout).unwrap();
        let listed: Vec<_> = names.lines().flat_map(|it| package.join(it).canonicalize()).collect();

        let sources = SOURCES.map(|folder| files_below(&package.join(folder))).concat();
        let code = sources.iter().filter(|file| file.extension().is_some_and(|it| it == "rs"));
        let needed = code.flat_map(|file| embedded(file)).chain([package.join("LICENSE")]);
        for file in needed.chain(sources.clone()) {
            let is_listed = file.canonicalize().is_ok_and(|file| listed.contains(&file));
            assert!(is_listed, "{} is not in its package", file.display());
        }
    }
}
