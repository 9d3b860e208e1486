//! The PowerShell parser against PowerShell's own, which `tests/windows/run` installs.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use tg_shell::{Dialect, parse};

use crate::render::commands;

const UNKNOWN: &str = "\u{1a}";
/// These are commands in our tree, as they are in bash.
const KEYWORDS: [&str; 4] = ["break", "continue", "exit", "using"];
/// Places for a statement, which is `%`.
const FRAMES: [&str; 8] = [
    "%",
    "a\n%\nb",
    "if (1) { %\n}",
    "function f {%\n}",
    "$x = $(%\n)",
    "a | ForEach-Object { b; %\n} | c",
    "try { a } catch { %\n}",
    "@{ k = { %\n} }",
];

fn pwsh(arguments: &[&str], input: &str) -> String {
    let mut command = Command::new("pwsh");
    command.arg("-NoProfile").args(arguments).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

/// How our reading of `text` differs from the `real` one. A command's arguments count if PowerShell
/// knows them all, and method calls are commands only to us.
fn difference(text: &str, real: &str) -> Option<String> {
    let parsed = parse(text, Dialect::PowerShell);
    let mut ours = commands(&parsed.script);
    let is_ours_alone = |name: &str| name.starts_with("dotnet:") || KEYWORDS.contains(&name);
    ours.iter_mut().flatten().flatten().for_each(|word| *word = word.replace("\r\n", "\n"));
    ours.retain(|words| !is_ours_alone(&words[0].as_ref().unwrap().to_lowercase()));
    let mut missed = Vec::from_iter(real.split_terminator('\u{1e}'));
    missed.sort_by_key(|command| command.contains(UNKNOWN));
    missed.retain(|command| {
        let real = Vec::from_iter(command.split('\u{1f}').map(|word| Some(word.to_owned())));
        let is_same =
            |words: &Vec<_>| *words == real || command.contains(UNKNOWN) && words[0] == real[0];
        ours.iter().position(is_same).map(|at| ours.remove(at)).is_none()
    });
    (parsed.fault.is_some() || !missed.is_empty() || !ours.is_empty())
        .then(|| format!("{text:.90?}\n  {:?}, missed {missed:?}, made up {ours:?}", parsed.fault))
}

/// Compares the valid ones of `texts`, and counts them.
fn compare(texts: &[String]) -> usize {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shell/commands.ps1");
    let answers = pwsh(&["-File", script.to_str().unwrap()], &texts.join("\0"));
    // A here-string's lines end in `\n` for us.
    let answers = answers.replace("\r\n", "\n");
    let answers = Vec::from_iter(answers.split_terminator('\0'));
    assert_eq!(answers.len(), texts.len());
    let valid = Vec::from_iter(texts.iter().zip(answers).filter(|(_, real)| *real != "invalid"));
    let wrong = Vec::from_iter(valid.iter().filter_map(|(text, real)| difference(text, real)));
    assert!(wrong.is_empty(), "{} of {}:\n{}", wrong.len(), valid.len(), wrong.join("\n"));
    println!("{} scripts agree", valid.len());
    valid.len()
}

#[test]
#[ignore = "needs pwsh"]
fn statements_hold_the_same_commands_in_every_place_and_with_either_line_end() {
    let statements = include_str!("powershell.txt").lines().map(|line| line.replace('⏎', "\n"));
    let framed = statements.flat_map(|it| FRAMES.map(|frame| frame.replacen('%', &it, 1)));
    let texts = Vec::from_iter(framed.flat_map(|text| [text.replace('\n', "\r\n"), text]));
    assert!(compare(&texts) > texts.len() * 9 / 10);
}

#[test]
#[ignore = "needs pwsh"]
fn the_modules_that_come_with_it_hold_the_same_commands() {
    let list = "(Get-ChildItem $PSHOME -Recurse -Include *.ps1, *.psm1 | Where-Object Length -lt 400kb).FullName";
    let files = pwsh(&["-Command", list], "");
    let texts = files.lines().filter_map(|file| std::fs::read_to_string(file).ok());
    let texts = texts.map(|text| text.trim_start_matches('\u{feff}').to_owned());
    assert!(compare(&Vec::from_iter(texts)) > 5);
}
