//! How `tg` is linked: statically and at a fixed address on Linux with glibc.
//!
//! Loading shared libraries and relocating the binary cost more than judging a call does. The
//! usual switch, `+crt-static` in `.cargo/config.toml`, is not read by `cargo install --git` and
//! fails outright where the static C library is missing. So the libraries that Rust asks for by
//! name are answered with their static archives instead, when those exist.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const SHARED_LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];

pub fn link_statically(out_dir: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-env-changed=TG_LINK_DYNAMICALLY");
    if !setting("TARGET").ends_with("-linux-gnu")
        || setting("TARGET") != setting("HOST")
        || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        || !setting("TG_LINK_DYNAMICALLY").is_empty()
    {
        return Ok(());
    }
    let mut arguments = vec!["-no-pie".to_owned()];
    if ARCHIVES.into_iter().all(is_installed) {
        let scripts = out_dir.join("static");
        fs::create_dir_all(&scripts)?;
        let group = format!("GROUP(-l:{})\n", ARCHIVES.join(" -l:"));
        for library in SHARED_LIBRARIES {
            fs::write(scripts.join(format!("lib{library}.so")), &group)?;
        }
        arguments.extend(["-static".to_owned(), format!("-L{}", scripts.display())]);
    }
    for argument in &arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    // The benchmark links its empty baseline the same way.
    println!("cargo::rustc-env=TG_LINK_ARGUMENTS={}", arguments.join("\t"));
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
