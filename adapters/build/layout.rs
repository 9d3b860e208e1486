//! Places the hook's code side by side in a release build on Linux.
//!
//! The kernel maps a binary in 64 KiB windows as they are touched, and each window costs a
//! page fault. Scattered among the megabytes that only other commands use, the hook
//! would touch some sixty. A function that the list lacks still works, and only costs its window.

use std::path::Path;
use std::{env, fs, io};

const FUNCTIONS: &str = include_str!("hook-functions.txt");

pub fn gather_hook_code(out_dir: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    // The default linkers read this script, but gold and mold do not.
    let has_own_linker =
        !setting("RUSTC_LINKER").is_empty() || setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") != "release"
        || !setting("TARGET").ends_with("-linux-gnu")
        || has_own_linker
    {
        return Ok(());
    }
    // A generic function's name also matches its copies for other commands, so those go last.
    let is_specific = |name: &&str| {
        name.starts_with("_R")
            || ["tg_", "2tg", "tg..", "serde_json"].iter().any(|own| name.contains(own))
    };
    let (specific, generic): (Vec<_>, Vec<_>) =
        FUNCTIONS.lines().filter(|line| !line.starts_with('#')).partition(is_specific);
    let sections = |names: &[&str]| {
        names.iter().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect::<String>()
    };
    let script = format!(
        "SECTIONS {{ .text.hook : {{ *({}) *({}) }} }} INSERT BEFORE .text;\n",
        sections(&specific),
        sections(&generic)
    );
    let path = out_dir.join("hook.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    Ok(())
}
