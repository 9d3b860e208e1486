//! The parser against two others: `bash -n` for what is valid, and tree-sitter for what runs.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use fastrand::Rng;
use tg_shell::{Dialect, parse};

use crate::generator;
use crate::render::programs;

/// One command a line, with `⏎` for a newline.
fn corpus() -> impl Iterator<Item = String> {
    include_str!("corpus.txt").lines().map(|line| line.replace('⏎', "\n"))
}

pub fn run_bash(options: &[&str], input: &str) -> Output {
    let mut command = Command::new("bash");
    command.args(options).env_remove("BASH_ENV").env("LC_ALL", "C");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // Bash stops reading at a syntax error.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    })
}

fn bash_version() -> Option<(u32, u32)> {
    let output = Command::new("bash").args(["-c", "echo $BASH_VERSION"]).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

pub fn has_bash() -> bool {
    let found = bash_version() >= Some((4, 0));
    if !found {
        eprintln!("skipped: this test needs bash 4 or later");
    }
    found
}

/// Nothing is run. Bash reports an error in `[[ ]]` but still exits with 0.
fn bash_accepts(text: &str) -> bool {
    let output = run_bash(&["-n", "-O", "extglob"], text);
    let errors = String::from_utf8_lossy(&output.stderr);
    output.status.success() && errors.lines().all(|line| line.contains("warning: "))
}

fn check_validity(texts: impl Iterator<Item = String>) {
    if !has_bash() {
        return;
    }
    // Before 5.2, bash looked inside a substitution only when it came to run it.
    let checks_substitutions = bash_version() >= Some((5, 2));
    let comparable = |text: &String| {
        checks_substitutions || !["$(", "<(", ">("].iter().any(|opener| text.contains(opener))
    };
    let wrong = texts.filter(comparable).filter_map(|text| {
        let fault = parse(&text, Dialect::Bash).fault;
        (fault.is_none() != bash_accepts(&text)).then(|| format!("{text:?}: {fault:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "bash disagrees on:\n{wrong}");
}

#[test]
fn validity_of_the_corpus_agrees_with_bash() {
    check_validity(corpus());
}

/// Whether a slip made something that bash looks inside only when it runs it: `${ …}`, or a `$((`
/// that may not be arithmetic.
fn is_checked_late(text: &str) -> bool {
    ["${ ", "${\n", "${|", "$((", "<(("]
        .iter()
        .any(|form| text.replace("$((1+2))", "").contains(form))
}

#[test]
fn validity_of_generated_scripts_and_slips_agrees_with_bash() {
    let mut random = Rng::with_seed(1);
    let texts = (0..120).flat_map(|_| {
        let script = generator::script(&mut random);
        let [first, second, third] = [(); 3].map(|()| generator::mutate(&mut random, &script));
        [script, first, second, third]
    });
    check_validity(texts.filter(|text| !is_checked_late(text)));
}

/// The programs with plain names, in the order written, or `None` if tree-sitter saw an error.
fn tree_sitter_programs(parser: &mut tree_sitter::Parser, text: &str) -> Option<Vec<String>> {
    let tree = parser.parse(text, None).filter(|tree| !tree.root_node().has_error())?;
    let mut names = Vec::new();
    let mut stack = vec![tree.root_node()];
    while let Some(node) = stack.pop() {
        let name = match node.kind() {
            "command_name" => Some(node),
            "declaration_command" | "unset_command" => node.child(0),
            "test_command" => node.child(0).filter(|opener| opener.kind() == "["),
            _ => None,
        };
        let name = name.map(|name| name.utf8_text(text.as_bytes()).unwrap());
        let plain = name.filter(|name| !name.contains(['$', '`']));
        names.extend(plain.map(|name| name.replace(['"', '\'', '\\'], "")));
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        stack.extend(children.into_iter().rev());
    }
    Some(names)
}

fn tree_sitter() -> tree_sitter::Parser {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
    parser
}

/// What tree-sitter misreads without reporting an error, with the programs that really run.
const MISREAD: &[(&str, &[&str])] = &[
    ("ec\\\nho a", &["echo"]),
    ("echo `echo \\`date\\``", &["echo", "echo", "date"]),
    ("! { one; }", &["one"]),
    ("! if one; then two; fi", &["one", "two"]),
    ("echo ${a:-$((1+2))}", &["echo"]),
    ("echo ${a:-<(one)}", &["echo", "one"]),
    ("! ! one", &["one"]),
    ("time", &[]),
    ("coproc N { one; }", &["one"]),
    ("time make", &["make"]),
    ("coproc cat file", &["cat"]),
];

#[test]
fn what_tree_sitter_misreads_is_read_right() {
    for (text, expected) in MISREAD {
        assert_eq!(programs(&parse(text, Dialect::Bash).script), *expected, "{text:?}");
    }
}

#[test]
fn programs_agree_with_tree_sitter() {
    let mut parser = tree_sitter();
    let mut random = Rng::with_seed(2);
    let (mut compared, mut wrong) = (0, String::new());
    for text in corpus().chain((0..600).map(|_| generator::script(&mut random))) {
        let parsed = parse(&text, Dialect::Bash);
        if parsed.fault.is_none()
            && !MISREAD.iter().any(|(misread, _)| *misread == text)
            && let Some(theirs) = tree_sitter_programs(&mut parser, &text)
        {
            compared += 1;
            let ours = programs(&parsed.script);
            if ours != theirs {
                wrong += &format!("{text:?}\n  ours   {ours:?}\n  theirs {theirs:?}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(compared > 600, "only {compared} were compared");
}

#[test]
fn noise_never_hides_an_earlier_command_or_misplaces_a_fault() {
    let mut random = Rng::with_seed(3);
    for _ in 0..10_000 {
        let text = format!("first\n{}", generator::noise(&mut random));
        let parsed = parse(&text, Dialect::Bash);
        assert_eq!(programs(&parsed.script)[0], "first", "{text:?}");
        assert!(parsed.fault.is_none_or(|fault| text.is_char_boundary(fault.offset)), "{text:?}");
    }
}
