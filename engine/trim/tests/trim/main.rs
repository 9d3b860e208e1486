//! The library with the built-in `[logs]` tables, on the logs in `tests/logs`.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test stops at a fault")]

mod excerpt;
mod expand;
mod outcomes;
mod reading;
mod recorded;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tg_base::Machine;
use tg_policy::compile::compile_builtin;
use tg_policy::{Policy, Stack};
use tg_trim::{Analysis, Budget, Distilled, Profiles, Setting, analyse};

const NO_PROJECT: &str = "/no/such/project";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn policy() -> Policy {
    static IMAGE: OnceLock<Vec<u8>> = OnceLock::new();
    let compile = || {
        let logs = fs::read_dir(repository("policies/logs")).unwrap();
        let mut paths: Vec<_> = logs.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.push(repository("policies/signatures.toml"));
        let texts: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        let names = paths.iter().map(|path| path.file_name().unwrap().to_str().unwrap());
        let files: Vec<_> = names.zip(texts.iter().map(String::as_str)).collect();
        compile_builtin(&Stack::load(&files, &Machine::default(), &[]), 0).image
    };
    Policy::new(IMAGE.get_or_init(compile).clone())
}

fn recorded(name: &str) -> String {
    fs::read_to_string(repository(&format!("tests/logs/recorded/{name}.log"))).unwrap()
}

fn analysed(log: impl AsRef<[u8]>) -> Analysis {
    analyse(log.as_ref(), &Profiles::of(&policy()), NO_PROJECT.as_ref()).unwrap()
}

fn distilled(analysis: &Analysis) -> Distilled {
    let policy = policy();
    let profiles = &Profiles::of(&policy);
    let setting = Setting { profiles, root: NO_PROJECT.as_ref(), may_read: &|_| true, more: None };
    analysis.render(&Budget::of(&policy), &setting)
}

/// `count` lines, each made from its number.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

/// A word of letters that no other number gives.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect()
}

/// It has the shape of a GitHub token.
fn secret() -> String {
    format!("ghp_{}", "Zq8Lw3Rt5Yu1Mn7Bv2Kc9Hs4Dj6Fg0Pa3Ne8")
}
