//! `tg version`, and its check against a local repository.

use crate::sandbox::{Run, Sandbox};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn check(sandbox: &Sandbox, source: &str, more: &[&str]) -> Run {
    sandbox.tg(&[&["version", "--check", "--source", source], more].concat())
}

#[test]
fn the_version_is_shown_without_git() {
    let sandbox = Sandbox::new().env("PATH", "");
    for word in ["--version", "version"] {
        assert_eq!(sandbox.tg(&[word]).stdout, format!("tg {VERSION}\n"));
    }
}

#[test]
fn the_highest_release_is_found() {
    let sandbox = Sandbox::new();
    sandbox.commit().git(&["tag", "nightly"]);
    let run = check(&sandbox, ".", &[]);
    assert!(run.code == 2 && run.stderr.contains("has no release"), "{run:?}");

    sandbox.git(&["tag", &format!("v{VERSION}+again")]);
    let run = check(&sandbox, ".", &[]);
    assert!(run.code == 0 && run.stdout.contains("is up to date"), "{run:?}");

    for tag in ["v90.9.0", "v90.10.0", "v91.0.0-rc.1"] {
        sandbox.git(&["tag", "--message=Release", tag]);
    }
    let run = check(&sandbox, ".", &["--json"]);
    assert_eq!(
        (run.code, &run.json()["tag"], &run.json()["newer"]),
        (1, &"v90.10.0".into(), &true.into())
    );
}

#[test]
fn a_source_that_is_missing_is_named() {
    let sandbox = Sandbox::new();
    let run = check(&sandbox, "nowhere", &[]);
    assert!(run.code == 2 && run.stderr.contains("nowhere cannot be asked"), "{run:?}");
    if option_env!("TG_RELEASE_SOURCE").is_none() {
        let run = sandbox.tg(&["version", "--check"]);
        assert!(run.code == 2 && run.stderr.contains("--source URL"), "{run:?}");
    }
}
