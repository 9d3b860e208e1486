//! Brace expansion, against stated values and against bash.

use tg_shell::ast::{CommandKind, Part, Word};
use tg_shell::braces::expand;
use tg_shell::{Dialect, parse};

use crate::differential::{has_bash, run_bash};
use crate::render::Renderer;

fn word(text: &str) -> Word {
    match parse(&format!("a {text}"), Dialect::Bash).script.remove(0).pipeline.remove(0).kind {
        CommandKind::Simple(mut simple) => simple.words.remove(1),
        other => panic!("{other:?}"),
    }
}

fn expanded(text: &str, limit: usize) -> Option<String> {
    expand(&word(text), limit).map(|words| Renderer::default().words(&words))
}

#[test]
fn expands_lists_and_sequences() {
    for (text, expected) in [
        ("a{b,c{d,e}}{1,2}", "ab1 ab2 acd1 acd2 ace1 ace2"),
        ("{1..3}{b..a}", "1b 1a 2b 2a 3b 3a"),
        ("{08..12..2}", "08 10 12"),
        ("{1..-01}", "001 000 -01"),
        ("{\"a,b\",$c,$(d)}/e", "'a,b'/e ${c}/e $([d])/e"),
        ("{a,,''}", "a ''"),
        ("{}{a}{1..b}{c','d}", "{}{a}{1..b}{c','d}"),
        ("{{a,b}}", "{a} {b}"),
        ("{a},/}", "a} /"),
    ] {
        assert_eq!(expanded(text, 100).as_deref(), Some(expected), "{text}");
    }
    assert_eq!(expand(&word("~{/a,}"), 2).unwrap()[0], [Part::Bare("~/a".into())]);
}

#[test]
fn refuses_what_is_too_many_too_deep_or_too_large() {
    assert_eq!(expanded("{a,b}{c,d}", 4).as_deref(), Some("ac ad bc bd"));
    assert_eq!(expanded("{a,b}{c,d}", 3), None);
    for text in [
        "{-9223372036854775808..9223372036854775807}".to_owned(),
        "{a,b}".repeat(10_000),
        "{1..1}".repeat(10_000),
        "{a,".repeat(10_000) + &"}".repeat(10_000),
        "{".repeat(100_000) + "a,b}",
        format!("{{1..999}}$(a {})", "b".repeat(100_000)),
    ] {
        assert!(expand(&word(&text), usize::MAX).is_none(), "{text:.40}");
    }
}

#[test]
fn agrees_with_bash() {
    if !has_bash() {
        return;
    }
    // These pieces can only spell operands of `echo`.
    let pieces = ["{", "{", "}", "}", ",", ",", "a", "c", "1", "03", "-2", "..", "{1..2}"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || (0..random.usize(1..10)).map(|_| random.choice(pieces).unwrap()).collect();
    let words: Vec<String> = (0..3000).map(|_| draw()).collect();
    let script: String = words.iter().map(|word| format!("echo {word}\n")).collect();
    let output = String::from_utf8(run_bash(&[], &script).stdout).unwrap();
    assert_eq!(output.lines().count(), words.len());
    for (word, expected) in words.iter().zip(output.lines()) {
        assert_eq!(expanded(word, 10_000).as_deref(), Some(expected), "{word}");
    }
}
