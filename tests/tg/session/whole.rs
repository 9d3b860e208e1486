//! What the agent may edit reaches it true, and what is cut is no longer than it was.

use serde_json::json;

use super::{lines, replacement};
use crate::harness::Act::{Mcp, Read, Search, Shell};
use crate::harness::Harness;
use crate::sandbox::Sandbox;

/// Python functions of seeded lengths, and the first and last line of each.
fn source(seed: u64, bytes: usize) -> (String, Vec<(usize, usize)>) {
    let (mut random, mut text, mut places) =
        (fastrand::Rng::with_seed(seed), String::new(), Vec::new());
    while text.len() < bytes {
        let (first, length) = (text.lines().count() + 1, random.usize(1..40));
        text += &format!("def step_{}(total):\n", places.len());
        text.extend(
            (0..length).map(|_| format!("    total += rate_for_region({})\n", random.u16(..))),
        );
        text += &"\n".repeat(random.usize(0..3));
        places.push((first, first + length));
    }
    (text, places)
}

fn diff(files: usize, lines_each: usize) -> (String, Vec<String>) {
    let names = Vec::from_iter((0..files).map(|it| format!("src/part {it}/lib.rs")));
    let one = |name: &String| {
        let added: String = lines(lines_each).lines().map(|line| format!("+{line}\n")).collect();
        format!(
            "diff --git a/{name} b/{name}\n--- a/{name}\t\n+++ b/{name}\t\n@@ -0,0 +1,{lines_each} @@\n{added}"
        )
    };
    (names.iter().map(one).collect(), names)
}

#[test]
fn a_read_that_is_let_through_arrives_whole_by_every_route() {
    let sandbox = Sandbox::new();
    let routes = [
        Read("a.py"),
        Shell("cat a.py"),
        Shell("nl -ba a.py | sed -n '1,2000p'"),
        Shell("ls && cat -n ./*.py; echo done"),
        Shell("git show HEAD:a.py"),
        Shell("for f in $(./changed.sh); do cat \"$f\"; done"),
        Shell("find . -name '*.py' | xargs cat"),
        Shell("awk 'NR >= 1' a.py"),
        Shell("grep -n '' a.py"),
        Shell("python3 -c 'print(open(\"a.py\").read())'"),
    ];
    for (seed, harness) in (0..).zip(Harness::REPLACING) {
        let (text, _) = source(seed, 26_000 + 5000 * seed as usize);
        sandbox.write("a.py", &text);
        for act in routes {
            assert_eq!(harness.replacement(&sandbox, act, &text), None, "{harness:?} {act:?}");
        }
    }
    let text = sandbox.read("a.py");
    let blocks = json!([{ "type": "text", "text": text }]);
    let mcp = sandbox.result_payload("mcp__files__read_file", json!({ "path": "a.py" }), blocks);
    assert_eq!(sandbox.hook("claude", &mcp).stdout, "");
}

#[test]
fn logs_and_the_output_of_commands_are_still_cut() {
    let sandbox = Sandbox::new();
    sandbox.write("build.log", lines(900)).write("VERSION", "the version of this project\n");
    for harness in Harness::REPLACING {
        for act in [Shell("cat build.log"), Shell("make V=$(cat VERSION)"), Mcp("logs")] {
            let cut = harness.replacement(&sandbox, act, &lines(900)).unwrap();
            assert!(cut.len() < 8600 && cut.contains("omitted"), "{harness:?} {act:?}");
        }
    }
    assert_eq!(sandbox.after_read("build.log").stdout, "", "its lines would be numbered anew");
}

#[test]
fn a_refused_read_comes_with_an_outline_whose_ranges_are_true() {
    let sandbox = Sandbox::new();
    for (seed, harness) in (0..).zip([
        Harness::Claude,
        Harness::Codex,
        Harness::Copilot,
        Harness::Gemini,
        Harness::OpenCode,
        Harness::VsCode,
    ]) {
        let (text, places) = source(seed, 72_000 + 70_000 * seed as usize);
        sandbox
            .write("a.py", if seed % 2 == 0 { text.clone() } else { text.replace('\n', "\r\n") });
        let run = sandbox.hook(&harness.name(), &harness.payload(&sandbox, Read("a.py")).unwrap());
        let reason = harness.refusal(&run).unwrap();
        let entries: Vec<_> = reason.lines().filter_map(|line| line.split_once(" step_")).collect();
        assert!((30..=60).contains(&entries.len()) && reason.len() < 2200, "{reason}");
        for (range, number) in &entries {
            let (first, last) = places[number.parse::<usize>().unwrap()];
            assert_eq!(*range, format!("{first}-{last}"), "{harness:?} step_{number}");
        }
        let last: usize = entries.last().unwrap().1.parse().unwrap();
        assert!(last >= places.len() * 9 / 10, "it reaches the end: {reason}");
        assert!(reason.contains(&format!("has {} lines", text.lines().count())), "{reason}");
    }
}

#[test]
fn a_document_s_outline_is_its_sections() {
    let sandbox = Sandbox::new();
    let text = format!(
        "# Guide\n\n## Setting up\n{}\n```sh\n# no heading\n```\n\n## Use\n{}",
        lines(700),
        lines(700)
    );
    let reason = sandbox.write("guide.md", text).before_read("guide.md").reason();
    let outline = "by line:\n1-1409 Guide\n3-707 Guide.Setting up\n709-1409 Guide.Use\n";
    assert!(reason.contains(outline), "{reason}");
    let reason = sandbox.write("data.csv", lines(2000)).before_read("data.csv").reason();
    assert!(reason.contains("in lines 1-2000."), "{reason}");
}

#[test]
fn a_mask_of_several_lines_leaves_each_line_its_number() {
    let (sandbox, kind) = (Sandbox::new(), "PRIVATE KEY");
    let body = format!("{}\n", "q7Zw".repeat(16)).repeat(6);
    let text = format!(
        "KEY = \"\"\"\n-----BEGIN {kind}-----\n{body}-----END {kind}-----\n\"\"\"\nlast = 1\n"
    );
    sandbox.write("keys.py", &text);
    for gutter in ["", "\t", ": ", "→", " | "] {
        let numbered = |(number, line)| format!("{number:>4}{gutter}{line}\n");
        let shown = if gutter.is_empty() {
            text.clone()
        } else {
            (1..).zip(text.lines()).map(numbered).collect()
        };
        for harness in Harness::REPLACING {
            let masked = harness.replacement(&sandbox, Read("keys.py"), &shown).unwrap();
            assert!(!masked.contains("q7Zw"), "{gutter:?} {masked}");
            assert_eq!(masked.lines().nth(10), shown.lines().nth(10), "{harness:?} {gutter:?}");
        }
    }
}

#[test]
fn a_user_s_own_rule_keeps_only_the_start_of_a_numbered_read() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", lines(900)).user_policy(
        "[rules.short]\non = 'result'\ndecision = 'trim'\nwith.keep = 2000\nreason = 'The rest is cut.'",
    );
    let cut = replacement(&sandbox.after_read("a.txt"));
    let (start, message) = cut["file"]["content"].as_str().unwrap().rsplit_once('\n').unwrap();
    assert!(start.len() > 1900 && lines(900).starts_with(&format!("{start}\n")), "{start}");
    assert_eq!(message, "token-guard [short]: The rest is cut.");
}

#[test]
fn a_rule_with_a_misspelt_or_misplaced_parameter_cuts_nothing() {
    for with in ["with.kep = 2000", "with = { keep = 2000, to = 'user' }"] {
        let sandbox = Sandbox::new();
        sandbox.write("a.txt", lines(900)).user_policy(&format!(
            "[rules.short]\non = 'result'\ndecision = 'trim'\n{with}\nreason = 'The rest is cut.'"
        ));
        let answer = sandbox.after_read("a.txt").stdout;
        assert!(!answer.contains("updatedToolOutput") && !answer.contains("[short]"), "{answer}");
    }
}

#[test]
fn a_usual_diff_is_whole_and_a_huge_one_names_every_file() {
    let sandbox = Sandbox::new();
    for harness in Harness::REPLACING {
        assert_eq!(harness.replacement(&sandbox, Shell("gh pr diff 7"), &diff(20, 50).0), None);
        for (files, lines_each) in [(12, 300), (600, 6)] {
            let (text, names) = diff(files, lines_each);
            // So many names fit neither Claude Code's preview nor a replacement in Codex.
            let Some(cut) = harness.replacement(&sandbox, Shell("git diff"), &text) else {
                assert!(files == 600 && matches!(harness, Harness::Claude | Harness::Codex));
                continue;
            };
            assert!(cut.len() < text.len() / 8, "{harness:?} {}", cut.len());
            assert_eq!(names.iter().find(|name| !cut.contains(*name)), None, "{harness:?}");
        }
    }
}

#[test]
fn a_search_that_is_cut_names_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", "");
    let formats: [fn(&str, usize) -> String; 7] = [
        |file, line| format!("{file}:{line}:    let total = price(a[1:2]);\n"),
        |file, _| format!("{file}:let total: u32 = price();\n"),
        |file, line| format!("main:{file}:{line}:total\n{file}-{line}-    other: 1,\n--\n"),
        |file, line| {
            format!(
                "{}{line}:    let total = price();\n",
                if line == 1 { format!("\n{file}\n") } else { String::new() }
            )
        },
        |file, line| {
            format!(
                "{}L{line}: let total = price();\n",
                if line == 1 { format!("---\nFile: {file}\n") } else { String::new() }
            )
        },
        |file, line| {
            format!(
                "{}  Line {line}: let total = price();\n",
                if line == 1 { format!("\n{file}:\n") } else { String::new() }
            )
        },
        |file, line| format!("./{file}:{line}:{}\n", "x".repeat(3000 * usize::from(line == 1))),
    ];
    let kinds =
        ["src/cart{}.rs", "docs/2031-04-{}-release notes.md", "tools/{}/Makefile", "{}-setup.sql"];
    let names = Vec::from_iter((0..80).map(|it| kinds[it % 4].replace("{}", &it.to_string())));
    for (format, harness) in formats.into_iter().zip(Harness::REPLACING.into_iter().skip(1).cycle())
    {
        let text: String =
            names.iter().flat_map(|name| (1..20).map(move |line| format(name, line))).collect();
        let cut = harness.replacement(&sandbox, Shell("rg total src"), &text).unwrap();
        assert!(cut.len() < 9000, "{cut}");
        assert_eq!(names.iter().find(|name| !cut.contains(*name)), None, "{cut}");
    }
    let only_names: String = (0..2000).map(|it| format!("src/cart{it}.rs\n")).collect();
    for command in ["rg -l total src", "git diff --name-only"] {
        assert_eq!(
            Harness::Codex.replacement(&sandbox, Shell(command), &only_names),
            None,
            "{command}"
        );
    }
}

#[test]
fn no_result_is_longer_than_the_harness_would_have_shown_it() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", "");
    let hits = |files: usize| -> String {
        (0..900).map(|it| format!("src/f{}.rs:{it}:let total = price();\n", it % files)).collect()
    };
    let cut = Harness::Claude.replacement(&sandbox, Search("src"), &hits(30)).unwrap();
    assert!(
        cut.chars().count() <= 2000 && (0..30).all(|it| cut.contains(&format!("src/f{it}.rs"))),
        "{cut}"
    );
    assert_eq!(Harness::Claude.replacement(&sandbox, Search("src"), &hits(900)), None);
    let cut = Harness::Claude.replacement(&sandbox, Mcp("logs"), &lines(1500)).unwrap();
    assert!(cut.chars().count() <= 2000, "{cut}");
}
