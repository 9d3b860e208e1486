//! `config` against `git config`.

use tg_repo::Config;

use crate::scratch::Scratch;

const AWKWARD: &str = r#"# comment
[Alias]
    Nuke = reset   --hard  ; comment
    quoted = " a # b " c\t\"d\" \\
    joined = one \
  two
    empty =
    twice = first
[alias] twice = second
[remote "Odd \"name\".x"]
    url = ../a
    pushurl = ../b
[Old.Style]
    key=value"#;

fn assert_agrees(scratch: &Scratch, keys: &[&str]) {
    let repo = scratch.repo();
    for key in keys {
        let output = scratch.run(&["config", "--get", key], "");
        let expected = String::from_utf8(output.stdout).unwrap();
        assert_eq!(repo.config(key).as_deref(), expected.strip_suffix('\n'), "{key}");
    }
}

#[test]
fn awkward_syntax_agrees_with_git() {
    let scratch = Scratch::new();
    for text in [AWKWARD.to_owned(), format!("\u{feff}{}", AWKWARD.replace('\n', "\r\n"))] {
        scratch.write("~/.gitconfig", text);
        assert_agrees(&scratch, &["alias.quoted", "alias.joined", "alias.empty", "alias.twice"]);
        assert_agrees(&scratch, &["remote.Odd \"name\".x.URL", "remote.odd \"name\".x.url"]);
        assert_agrees(&scratch, &["old.style.key", "alias.absent"]);
        assert_eq!(scratch.repo().remote_urls(), ["../a", "../b"]);
        let outside = Config::load(None, "/", Some(&scratch.home), &|_| None);
        let nuke = outside.get("ALIAS.nuke").map(str::to_owned);
        assert_eq!(nuke.as_deref(), Some("reset   --hard"));
    }
}

#[test]
fn layers_and_includes_agree_with_git() {
    let scratch = Scratch::new();
    scratch.write("~/.config/git/config", "[k]\na=xdg\nb=xdg\nc=xdg\nd=xdg");
    scratch.write("~/.gitconfig", "[k]\nb=home\nc=home\n[include]\npath=more/one");
    scratch.write("~/more/one", "[include]\npath=two");
    scratch.write("~/more/two", "[k]\ne=included");
    scratch.git("config k.c local");
    scratch.git("config extensions.worktreeConfig true");
    scratch.git("config --worktree k.d worktree");
    assert_agrees(&scratch, &["k.a", "k.b", "k.c", "k.d", "k.e"]);

    let conditions = [
        "gitdir:~/work/",
        "gitdir:~/",
        "gitdir:work/",
        "gitdir:./work/",
        "gitdir:~/other/",
        "gitdir/i:WORK/",
        "onbranch:ma*",
        "onbranch:dev",
    ];
    for condition in conditions {
        scratch.write("~/.gitconfig", format!("[includeIf \"{condition}\"]\npath=~/more/two"));
        assert_agrees(&scratch, &["k.e"]);
    }
}

#[test]
fn include_cycles_fifos_and_bad_lines_are_passed_over() {
    let scratch = Scratch::new();
    scratch.fifo("~/pipe");
    let cycle = "path=.gitconfig\n".repeat(20);
    scratch.write("~/.gitconfig", format!("[include]\npath=pipe\n{cycle}[bad\n?\n[k]\nv=1"));
    assert_eq!(scratch.repo().config("k.v").as_deref(), Some("1"));
}
