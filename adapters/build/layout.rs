//! Places the hook's code side by side in a release build on Linux.
//!
//! The kernel maps a binary in 64 KiB windows as they are touched, and each window costs a
//! page fault. Scattered among the megabytes that only other commands use, the hook
//! would touch some sixty. A function that the list lacks still works, and only costs its window.
//!
//! The list has the names that `.cargo/config.toml` asks for. Without that file they match less.

use std::path::Path;
use std::{env, fs, io};

/// Groups of names, each after a line of comment.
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
    let lines = FUNCTIONS.split("\n# ").map(|group| group.lines().skip(1));
    let groups: String = lines.map(|group| rules(&group.collect::<Vec<_>>())).collect();
    // Where the file is cached in huge pages, the alignment lets one fault map all of it.
    let script = format!(
        "SECTIONS {{ .text.hook : ALIGN(2M) {{ *crt*.o(.text) *(.text.main .iplt)\n{groups} }} }} INSERT BEFORE .text;\n"
    );
    let path = out_dir.join("hook.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    Ok(())
}

/// The rules that take in one group: members of the C library, and Rust's functions.
fn rules(names: &[&str]) -> String {
    let (functions, members): (Vec<&str>, Vec<_>) =
        names.iter().partition(|it| it.starts_with("_R"));
    let members = members.iter().map(|member| format!("*.a:{member}(.text .text.*)\n"));
    let sections = functions.iter().map(|name| format!(".text.{name} .text.unlikely.{name}\n"));
    let sections = Some(sections.collect::<String>()).filter(|all| !all.is_empty());
    members.chain(sections.map(|all| format!("*({all})\n"))).collect()
}
