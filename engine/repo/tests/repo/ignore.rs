//! `is_ignored` against `git check-ignore`.

use std::fs;
use std::path::Path;

use crate::scratch::{Scratch, random_path};

const NAMES: [&str; 9] = ["a", "b", "A", "ab", "x.log", "é", "a b", "#c", "$d"];
const PARTS: [&str; 17] = [
    "a", "b", "A", "*", "**", "*.log", "?", "a*", "[ab]", "[!a]", "é", "a\\ b", "\\#c", "#c", "$d",
    "b  ", "*b",
];

fn random_rules(random: &mut fastrand::Rng) -> String {
    let ending = random.choice(["\n", "\r\n"]).unwrap();
    let mut text = random.choice(["", "\u{feff}"]).unwrap().to_owned();
    for _ in 0..random.usize(..5) {
        text += random.choice(["", "", "!", "/", "!/"]).unwrap();
        text += &random_path(random, &PARTS, 2);
        text += random.choice(["", "", "/"]).unwrap();
        text += ending;
    }
    text
}

#[test]
fn random_rules_agree_with_git() {
    let scratch = Scratch::new();
    let random = &mut fastrand::Rng::with_seed(1);
    for directory in ["a/b", "a/a", "b/x.log", "é/ab"] {
        fs::create_dir_all(scratch.path(directory)).unwrap();
    }
    let sources = [
        "~/.config/git/ignore",
        ".git/info/exclude",
        ".gitignore",
        "a/.gitignore",
        "a/b/.gitignore",
    ];
    for round in 0..150 {
        if round == 120 {
            scratch.git("config core.ignoreCase true");
        }
        let rules = sources.map(|source| (source, random_rules(random)));
        rules.iter().for_each(|(source, text)| scratch.write(source, text));
        let paths: Vec<String> = (0..100).map(|_| random_path(random, &NAMES, 4)).collect();
        let output = scratch.run(&["check-ignore", "-z", "--stdin"], &paths.join("\0"));
        assert!(output.stderr.is_empty());
        let ignored = String::from_utf8(output.stdout).unwrap();
        let repo = scratch.repo();
        for path in &paths {
            let expected = ignored.split('\0').any(|line| line == path);
            let is_dir = Path::new(&scratch.path(path)).is_dir();
            assert_eq!(repo.is_ignored(path, is_dir), expected, "{path} under {rules:?}");
        }
    }
}

#[test]
fn the_configured_excludes_file_replaces_the_default() {
    let scratch = Scratch::new();
    scratch.write("~/.config/git/ignore", "default");
    scratch.write("~/mine", "chosen");
    scratch.git("config --global core.excludesFile ~/mine");
    assert!(scratch.repo().is_ignored("chosen", false));
    assert!(!scratch.repo().is_ignored("default", false));
}

#[test]
fn an_ignore_file_that_is_a_link_or_a_fifo_is_not_read() {
    let scratch = Scratch::new();
    scratch.write("rules", "*");
    std::os::unix::fs::symlink("rules", scratch.path(".gitignore")).unwrap();
    scratch.fifo(".git/info/exclude");
    assert!(!scratch.repo().is_ignored("a", false));
}
