//! Places the hook's code and data side by side in a release build on Linux.
//!
//! The kernel maps a binary in 64 KiB windows as they are touched, and each window costs about as
//! much as judging a command. Scattered among the megabytes that only other commands use, the hook
//! would touch some eighty. A function that the list lacks still works, and only costs its window.

use std::path::Path;
use std::{env, fs, io};

const FUNCTIONS: &str = include_str!("hook-functions.txt");
/// Other crates have copies of the same generic functions, which the hook never runs.
const CRATES: [&str; 14] = [
    "libstd",
    "libcore",
    "liballoc",
    "libtg_judge",
    "libtg_shell",
    "libtg_repo",
    "libserde_json",
    "libpostcard",
    "libmemchr",
    "libxxhash_rust",
    "libindexmap",
    "libhashbrown",
    "libtg_policy",
    "deps/tg",
];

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
    let code =
        functions.map(|name| format!(".text.{name} .text.unlikely.{name} ")).collect::<String>();
    let of_crates = |sections: &str| CRATES.map(|name| format!("*{name}-*({sections})\n")).concat();
    let script = format!(
        "SECTIONS {{ .text.hook : {{\n{}}} }} INSERT BEFORE .text;\n\
         SECTIONS {{ .rodata.hook : {{\n{}}} }} INSERT BEFORE .rodata;\n",
        of_crates(&code),
        of_crates(".rodata..L* .rodata._* .rodata.anon*"),
    );
    let path = out_dir.join("hook.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    Ok(())
}
