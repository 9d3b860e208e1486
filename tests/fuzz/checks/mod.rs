//! What must hold for any input, for the fuzzer in `../runner`.
//!
//! Commands are only judged. Nothing is written outside the scratch folder, so the steps that write
//! where a payload says, such as saving a cut result, are left out.
#![allow(
    clippy::unwrap_used,
    clippy::disallowed_methods,
    reason = "a panic is how the fuzzer is told of a fault"
)]

mod calls;
mod files;
mod policies;

use std::cell::OnceCell;
use std::fs;
use std::path::Path;

use tg_base::Machine;
use tg_guard::{Call, Guard, Request};
use tg_shell::Dialect;

use crate::builtin::BUILTIN;

/// Panics if a property does not hold for the input.
pub type Check = fn(&Scratch, &[u8]);

/// Each check, by the name of what it reads.
pub const CHECKS: [(&str, Check); 11] = [
    ("payload", calls::payload),
    ("command", calls::command),
    ("transcript", calls::transcript),
    ("toml", |scratch, input| policies::policy(scratch, "policy.toml", input)),
    ("yaml", |scratch, input| policies::policy(scratch, "policy.yaml", input)),
    ("image", policies::image),
    ("cache", policies::cache),
    ("settings", files::settings),
    ("journal", files::journal),
    ("contract", files::contract),
    ("log", files::log),
];

/// A home with a project in it, and a guard with the built-in policy.
pub struct Scratch {
    project: String,
    machine: Machine,
    guard: Guard,
    /// The path and the bytes of a sound cache file.
    cache: OnceCell<(std::path::PathBuf, Vec<u8>)>,
}

impl Scratch {
    /// `home` is an empty folder's absolute path, without links.
    pub fn new(home: &str) -> Self {
        let project = format!("{home}/app");
        write(&format!("{project}/package.json"), br#"{"scripts": {"test": "jest"}}"#);
        let machine = Machine::new([("HOME".to_owned(), home.to_owned())]);
        let guard = Guard::with_policy(BUILTIN, machine.clone(), BUILTIN.policy());
        Self { project, machine, guard, cache: OnceCell::new() }
    }

    fn call(&self, command: &str, dialect: Dialect) -> Call {
        let request = Request::Shell { command: command.to_owned(), dialect, directory: None };
        Call { cwd: self.project.clone(), requests: vec![request], ..Call::default() }
    }
}

fn write(path: &str, bytes: &[u8]) {
    fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// `input` as Windows would save it, if it is plain UTF-8 text.
fn as_on_windows(input: &[u8]) -> Option<Vec<u8>> {
    let text = str::from_utf8(input).ok().filter(|it| !it.contains(['\r', '\0', '\u{FEFF}']))?;
    Some(format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes())
}

#[track_caller]
fn assert_printable(text: &str) {
    for piece in text.split(['\n', '\t']) {
        assert_eq!(tg_base::text::printable(piece), piece, "it could steer a terminal");
    }
}

/// Keeps the checks working between runs of the fuzzer.
#[test]
fn every_check_holds_for_a_plain_input() {
    let call = br#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
    for (_, check) in CHECKS {
        let home = tempfile::tempdir().unwrap();
        let scratch = Scratch::new(&tg_base::paths::of(&home.path().canonicalize().unwrap()));
        check(&scratch, &[b"\0", &call[..]].concat());
    }
}
