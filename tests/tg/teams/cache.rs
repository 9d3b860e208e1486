//! The cache of compiled policies never changes a verdict.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use tg_base::Machine;
use tg_policy::compile::compile_builtin;
use tg_policy::{Builtin, Library, Stack};

use super::{denies, files_below};
use crate::sandbox::Sandbox;

const POLICY: &str = ".token-guard/policy.toml";

fn cached(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_below(&sandbox.path("~/.cache/token-guard/policies"))
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.policy(&denies("alpha", ""));
    let time = sandbox.path(POLICY).metadata().unwrap().modified().unwrap();
    // A file is hashed for two seconds after a change, and known by its stamp from then on.
    for (old, new, wait) in [("alpha", "gamma", 0), ("gamma", "delta", 2100)] {
        std::thread::sleep(Duration::from_millis(wait));
        assert_eq!(sandbox.shell(old).decision(), "deny");
        sandbox.policy(&denies(new, ""));
        File::options().write(true).open(sandbox.path(POLICY)).unwrap().set_modified(time).unwrap();
        assert_eq!([old, new].map(|it| sandbox.shell(it).decision()), ["pass", "deny"]);
    }
}

#[test]
fn a_file_that_appears_or_vanishes_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.policy("extends = ['../team.toml', '../rules']").write("rules/first.toml", "");
    for file in [
        ".token-guard/policy.local.toml",
        "team.toml",
        "rules/second.toml",
        "~/.token-guard/policy.toml",
    ] {
        assert_eq!(sandbox.shell("alpha").decision(), "pass", "{file}");
        assert_eq!(
            sandbox.write(file, denies("alpha", "")).shell("alpha").decision(),
            "deny",
            "{file}"
        );
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_eq!(sandbox.shell("alpha").decision(), "pass");
}

#[test]
fn another_build_does_not_use_this_one_s_cache() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("");
    let machine = Machine::new([("HOME".to_owned(), sandbox.home.display().to_string())]);
    let rules_of = |build, text: String| {
        let files = &*Vec::leak(vec![("pack.toml", &*text.leak())]);
        let image =
            compile_builtin(&Stack::load(files, &Machine::default(), &[]), build).image.leak();
        Library::new(Builtin { files, image }, machine.clone()).policy(&[]).overview().rules.len()
    };
    assert_eq!(rules_of(1, String::new()), 0);
    assert_eq!(rules_of(1, denies("alpha", "")), 0, "the same build is served from the cache");
    assert_eq!(rules_of(2, denies("alpha", "")), 1);
}

#[test]
fn no_damage_to_the_cache_changes_a_verdict() {
    let sandbox = Sandbox::new();
    sandbox.policy(&denies("alpha", "unless.args.regex = '^sa+fe$'"));
    sandbox.user_policy("rules.refused-again.mode = 'off'");
    let answer = || sandbox.shell("alpha safe; cat notes.txt; alpha risky").stdout;
    let expected = answer();
    assert!(expected.contains("no-alpha"), "{expected}");
    let path = cached(&sandbox).pop().unwrap();
    let sound = fs::read(&path).unwrap();
    let mut rng = fastrand::Rng::with_seed(4);
    for round in 0..12 {
        let mut bytes = sound.clone();
        match round % 4 {
            0 => bytes.truncate(rng.usize(..sound.len()) * (round / 4 % 3) / 2),
            1 => *bytes.get_mut(rng.usize(..400)).unwrap() ^= 1 << rng.u8(..8),
            2 => bytes
                .iter_mut()
                .skip(rng.usize(..sound.len()))
                .take(sound.len() / 4)
                .for_each(|byte| *byte = 0),
            // Dense enough to hit records that the call reads.
            _ => (0..sound.len() / 200)
                .for_each(|_| *bytes.get_mut(rng.usize(400..sound.len())).unwrap() ^= 1),
        }
        fs::write(&path, bytes).unwrap();
        assert_eq!(answer(), expected, "round {round}");
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_no_verdict() {
    let sandbox = Sandbox::new();
    // A file in the folder's place stops even root.
    sandbox.policy(&denies("alpha", "")).write("~/.cache", "");
    let run = sandbox.shell("alpha");
    assert_eq!((run.verdict().as_str(), run.stderr.as_str()), ("deny no-alpha", ""));
}

#[test]
fn parallel_first_calls_agree_and_leave_one_file() {
    let sandbox = Sandbox::new();
    sandbox.policy(&denies("alpha", ""));
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha"));
        }
    });
    assert_eq!(cached(&sandbox).len(), 1);
}
