//! How `tg` is linked: as a static, position-independent executable on Linux with glibc.
//!
//! Loading shared libraries costs more than judging a call does. The usual switch, `+crt-static`,
//! needs a `--target` on every cargo command and fails outright where the static C library is
//! missing. So the libraries that Rust asks for by name are answered with their static archives,
//! when those exist.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const SHARED_LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];
const START_FILE: &str = "rcrt1.o";

pub fn link_statically(out_dir: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-env-changed=TG_LINK_DYNAMICALLY");
    if !setting("TARGET").ends_with("-linux-gnu")
        || setting("TARGET") != setting("HOST")
        || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        || !setting("TG_LINK_DYNAMICALLY").is_empty()
        || !ARCHIVES.into_iter().chain([START_FILE]).all(is_installed)
    {
        return Ok(());
    }
    let stand_ins = out_dir.join("static");
    fs::create_dir_all(&stand_ins)?;
    let group = format!("GROUP(-l:{})\n", ARCHIVES.join(" -l:"));
    for library in SHARED_LIBRARIES {
        fs::write(stand_ins.join(format!("lib{library}.so")), &group)?;
    }
    println!("cargo::rustc-link-arg-bins=-static-pie");
    println!("cargo::rustc-link-arg-bins=-L{}", stand_ins.display());
    Ok(())
}

/// Windows gives the main thread 1 MiB, and the limits on depth are set for the 8 of other systems.
pub fn widen_stack() {
    let target = env::var("TARGET").unwrap_or_default();
    if target.contains("-windows-") {
        let option = if target.ends_with("msvc") { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={option}{}", 8 << 20);
    }
}

fn is_installed(archive: &str) -> bool {
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".to_owned());
    // The linker answers with an absolute path only for a file that it found.
    let answer = Command::new(linker).arg(format!("-print-file-name={archive}")).output();
    answer.is_ok_and(|output| output.stdout.starts_with(b"/"))
}
