//! What can plainly be seen past a limit is still judged.

use crate::sandbox::Sandbox;
use crate::understanding::assert_verdicts;

#[test]
fn a_long_or_oddly_encoded_script_is_read() {
    let sandbox = Sandbox::new();
    let comments = |kibibytes: usize| "# Some comment.\n".repeat(kibibytes << 6);
    sandbox
        .write("early.sh", format!("#!/bin/sh\nrm -rf ~\n{}", comments(1100)))
        .write("late.sh", format!("{}rm -rf ~\n", comments(70)))
        .write("early.py", format!("import os\nos.system('rm -rf ~')\n{}", comments(70)))
        .write("latin.sh", b"# R\xe8gles\nrm -rf ~\n")
        // The limit falls just after the `~`.
        .write("cut.sh", format!("#{}\nrm -rf ~/.npm/_cacache\n", "a".repeat((1 << 20) - 11)));
    for command in ["./early.sh", "sh late.sh", "python3 early.py", "sh latin.sh"] {
        assert_eq!(sandbox.shell(command).verdict(), "deny delete-everything", "{command}");
    }
    assert_eq!(sandbox.shell("sh cut.sh").verdict(), "pass");
}

#[test]
fn every_name_of_a_long_list_or_a_large_glob_is_judged() {
    let sandbox = Sandbox::new();
    (0..1100).for_each(|number| _ = sandbox.write(&format!("c/f{number}"), ""));
    sandbox.write("c/id_rsa", "key").write("c/.env", "A=1");
    assert_verdicts(
        &sandbox,
        &[
            ("for f in f{0..40} ~/.ssh/id_ed25519; do cat \"$f\"; done", "deny read-private-key"),
            ("echo ~/.ssh/id_ed25519 f{0..300} | xargs cat", "deny read-private-key"),
            ("cat c/*", "deny read-private-key"),
            ("for f in c/*; do head \"$f\"; done", "deny read-private-key"),
            ("cat c/f*", "pass"),
            ("for f in f{0..999}; do true; true; true; done", "pass"),
        ],
    );
}

#[cfg(unix)]
#[test]
fn an_overwrite_asks_when_git_gives_no_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.js", "a\n").commit();
    assert_verdicts(
        &sandbox.env("PATH", "/nowhere"),
        &[("echo > src/a.js", "ask overwrite-unsaved-work"), ("echo > src/new.js", "pass")],
    );
}
