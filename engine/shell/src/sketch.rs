//! Test support: a tree as one line, and checks that every dialect must pass.
//!
//! Quoted text is plain (in `'…'` if it is empty or has a space), bare text is in `<…>`, and an
//! opaque value is `?(…)`.

use crate::ast::{Branch, Command, CommandKind, Join, Modifier, Part, RedirectKind, Script, Word};
use crate::{Dialect, MAX_BYTES, parse};

fn each<T>(items: &[T], separator: &str, draw: impl Fn(&T) -> String) -> String {
    items.iter().map(draw).collect::<Vec<_>>().join(separator)
}

fn script(statements: &Script) -> String {
    let drawn = each(statements, "", |statement| {
        let join = match statement.join {
            Join::Always => "; ",
            Join::OnSuccess => " && ",
            Join::OnFailure => " || ",
        };
        let background = if statement.background { " &" } else { "" };
        format!("{join}{}{background}", each(&statement.pipeline, " | ", command))
    });
    drawn.trim_start_matches("; ").to_owned()
}

fn branch(branch: &Branch) -> String {
    format!("({}) {{{}}}", script(&branch.condition), script(&branch.body))
}

fn command(command: &Command) -> String {
    let drawn = match &command.kind {
        CommandKind::Simple(simple) => {
            each(&simple.assignments, " ", |set| {
                format!("{}{}={}", set.name, if set.append { "+" } else { "" }, words(&set.values))
            }) + &words(&simple.words)
        }
        CommandKind::Group(body) | CommandKind::Subshell(body) => format!("{{{}}}", script(body)),
        CommandKind::Choice(branches) => format!("if {}", each(branches, " ", branch)),
        CommandKind::Loop(body) => format!("loop {}", branch(body)),
        CommandKind::For { variable, items, body } => {
            format!("for {variable} in {} {{{}}}", words(items), script(body))
        }
        CommandKind::Function { name, body } => format!("fn {name} {}", self::command(body)),
        CommandKind::Test(items) => format!("[{}]", words(items)),
        CommandKind::Value(items) => format!("={}", words(items)),
    };
    drawn
        + &each(&command.redirects, "", |redirect| {
            let operator = match redirect.kind {
                RedirectKind::Read | RedirectKind::Text => "<",
                RedirectKind::Replace => ">",
                RedirectKind::Append => ">>",
                RedirectKind::Duplicate => ">&",
            };
            format!(" {}{operator}{}", redirect.descriptor, word(&redirect.target))
        })
}

fn words(words: &[Word]) -> String {
    each(words, " ", word)
}

fn word(parts: &Word) -> String {
    each(parts, "", |part| match part {
        Part::Bare(text) => format!("<{text}>"),
        Part::Quoted(text) if text.is_empty() || text.contains(' ') => format!("'{text}'"),
        Part::Quoted(text) => text.clone(),
        Part::Variable { name, modifier: Modifier::None, .. } => format!("${{{name}}}"),
        Part::Variable { name, modifier: Modifier::Default(or), .. } => {
            format!("${{{name}:-{}}}", word(or))
        }
        Part::Variable { name, .. } => format!("${{{name}~}}"),
        Part::Substitution { script: body, .. }
        | Part::OutputFile(body)
        | Part::InputFile(body) => {
            format!("$({})", script(body))
        }
        Part::Opaque(inner) => format!("?({})", word(inner)),
    })
}

/// Checks that each text parses to its sketch without a fault, and that no mutation of it panics.
pub(crate) fn check(dialect: Dialect, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let parsed = parse(text, dialect);
        let drawn = script(&parsed.script);
        if drawn != *expected || parsed.fault.is_some() {
            wrong.push(format!("{text}\n   got {drawn}\n  want {expected}\n  {:?}", parsed.fault));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    for text in mutations(cases) {
        assert!(parse(&text, dialect).fault.is_none_or(|fault| fault.offset <= text.len()));
    }
}

/// Checks that each piece, repeated 10,000 times, is past a limit.
pub(crate) fn check_too_deep(dialect: Dialect, pieces: &[&str]) {
    for piece in pieces {
        let fault = parse(&piece.repeat(10_000), dialect).fault;
        assert!(fault.is_some_and(|fault| fault.cause.contains("nested")), "{piece}");
    }
}

/// Checks that a long run of each piece is read whole, into a tree that can be walked.
pub(crate) fn check_flat(dialect: Dialect, start: &str, pieces: &[&str]) {
    for piece in pieces {
        let text = format!("{start}{}", piece.repeat(5_000));
        let parsed = parse(&text, dialect);
        assert!(text.len() < MAX_BYTES && parsed.fault.is_none(), "{piece}: {:?}", parsed.fault);
        assert!(!script(&parsed.script).is_empty(), "{piece}");
    }
}

/// The texts of `cases` with characters dropped, inserted and spliced in from each other.
pub(crate) fn mutations(cases: &[(&str, &str)]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(3);
    let odd: Vec<char> = "\"'`\\^$%!@#(){}[]<>|&;:,.=/*-\n é“\0".chars().collect();
    let mutate = |_| {
        let mut text: Vec<char> = cases[random.usize(..cases.len())].0.chars().collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..=text.len());
            match random.u8(..4) {
                0 => text.truncate(at),
                1 => drop(text.drain(at..text.len().min(at + 2))),
                2 => drop(text.splice(at..at, cases[random.usize(..cases.len())].0.chars())),
                _ => text.insert(at, odd[random.usize(..odd.len())]),
            }
        }
        text.into_iter().collect()
    };
    (0..3_000).map(mutate).collect()
}
