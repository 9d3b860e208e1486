//! Hooks keep working when a package manager deletes the `tg` that installed them.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

use std::fs;

use crate::install::{SETTINGS, machine};
use crate::sandbox::{Run, Sandbox, TG};

const COPY: &str = "~/.local/state/token-guard/bin/tg";

/// Runs a `tg` that lies at `place`, and then deletes it.
fn run_from(sandbox: &Sandbox, place: &str, arguments: &[&str]) -> Run {
    let path = sandbox.path(place);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // A file that this process wrote could still be open in another test's child.
    let mut cp = sandbox.command("/bin/cp");
    assert_eq!(sandbox.run(cp.arg(TG).arg(&path), "").code, 0);
    let run = sandbox.run(sandbox.command(&path).args(arguments), "");
    fs::remove_file(path).unwrap();
    run
}

#[test]
fn a_tg_from_a_cache_is_copied_kept_current_and_removed() {
    let (sandbox, cached) = (machine(), "~/.npm/_npx/1/node_modules/@token-guard/linux-x64/bin/tg");
    let (init, copy) = (["init", "--target", "claude"], sandbox.path(COPY));
    let planned = run_from(&sandbox, cached, &[&init[..], &["--dry-run"]].concat());
    assert!(planned.stdout.contains(COPY) && !copy.exists(), "{planned:?}");

    let done = run_from(&sandbox, cached, &init);
    assert!(done.stdout.contains("add ~/.local/state/token-guard/bin to PATH"), "{done:?}");
    assert!(sandbox.read(SETTINGS).contains(copy.to_str().unwrap()));
    assert_eq!(sandbox.tg(&["test"]).code, 0);

    sandbox.write(COPY, "an earlier release");
    assert!(run_from(&sandbox, cached, &["doctor", "--json"]).stdout.contains("other-binary"));
    run_from(&sandbox, cached, &init);
    assert_eq!(sandbox.tg(&["test"]).code, 0);

    assert_eq!(sandbox.tg(&["uninstall"]).code, 0);
    assert!(!copy.parent().unwrap().exists());
}

#[test]
fn a_global_package_is_named_itself_so_that_an_upgrade_counts_at_once() {
    let (sandbox, global) = (machine(), "~/lib/node_modules/token-guard/node_modules/a/bin/tg");
    run_from(&sandbox, global, &["init", "--target", "claude"]);
    assert!(sandbox.read(SETTINGS).contains(sandbox.path(global).to_str().unwrap()));
    assert!(!sandbox.path(COPY).exists());
}
