//! Places the hook's code and data side by side in a release build on Linux.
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
    let functions = FUNCTIONS.lines().filter(|line| !line.starts_with('#'));
    let sections = |kinds: &[&str]| -> String {
        functions
            .clone()
            .flat_map(|name| kinds.iter().flat_map(move |kind| [*kind, name, "\n"]))
            .collect()
    };
    let script = format!(
        "SECTIONS {{ .text.hook : {{ *({}) }} }} INSERT BEFORE .text;\n\
         SECTIONS {{ .rodata.hook : {{ *({}) }} }} INSERT BEFORE .rodata;\n",
        sections(&[".text.", ".text.unlikely."]),
        sections(&[".rodata.", ".rodata..Lswitch.table."]),
    );
    let path = out_dir.join("hook.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    Ok(())
}
