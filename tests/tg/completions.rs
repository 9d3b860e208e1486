//! Completions and manual pages.

use crate::sandbox::Sandbox;

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("tg.bash", sandbox.tg(&["completions", "bash"]).stdout);
    for (line, completed) in [("tg policy li", "lint\n"), ("tg init --dr", "--dry-run\n")] {
        let script = r#". ./tg.bash; COMP_WORDS=("$@"); COMP_CWORD=2; _tg tg "$3" "$2"; echo "${COMPREPLY[@]}""#;
        let mut bash = sandbox.command("bash");
        let run = sandbox.run(bash.args(["-c", script, "bash"]).args(line.split(' ')), "");
        assert_eq!(run.stdout, completed, "{run:?}");
    }
}

#[test]
fn every_shell_has_a_script() {
    let sandbox = Sandbox::new();
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        let run = sandbox.tg(&["completions", shell]);
        assert!(run.code == 0 && run.stdout.contains("replace-older"), "{shell}: {}", run.stderr);
    }
}

#[test]
fn every_command_has_a_page_with_its_examples_on_their_own_lines() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.tg(&["man", "--dir", "man/man1"]).code, 0);
    assert!(sandbox.read("man/man1/tg.1").contains(r"tg\-policy(1)"));
    let page = sandbox.read("man/man1/tg-policy-update.1");
    assert!(page.contains(".SH EXAMPLES\n.nf\ntg policy update "), "{page}");
    assert_eq!(sandbox.tg(&["man", "policy", "update"]).stdout, page);

    let run = sandbox.tg(&["man", "policy", "nothing"]);
    assert!(run.code == 2 && run.stderr.contains("`tg policy` has no command"), "{run:?}");
}

#[test]
fn the_help_lists_every_command_once_with_the_main_ones_first() {
    let sandbox = Sandbox::new();
    let help = sandbox.tg(&["--help"]).stdout;
    let rows = help.lines().take_while(|line| *line != "Options:");
    let mut listed =
        Vec::from_iter(rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next()));
    assert_eq!(listed[..5], ["init", "cost", "undo", "policy", "doctor"]);

    let script = sandbox.tg(&["completions", "bash"]).stdout;
    let cases =
        script.lines().filter_map(|line| line.trim().strip_prefix("tg,")?.strip_suffix(')'));
    let mut all = Vec::from_iter(cases.filter(|name| *name != "help"));
    listed.sort_unstable();
    all.sort_unstable();
    assert_eq!(listed, all);
}
