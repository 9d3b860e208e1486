//! Deep and long input. Quadratic work on any of these would not finish, and unbounded recursion
//! would overflow the test thread's stack.

use tg_shell::ast::{CommandKind, Script};
use tg_shell::{Dialect, MAX_BYTES, MAX_DEPTH, parse};

use crate::render::programs;

const NESTINGS: &[(&str, &str)] = &[
    ("( ", " )"),
    ("{ ", "; }"),
    ("a $(", ")"),
    ("a \"$(", ")\""),
    ("a <(", ")"),
    ("a=($(", "))"),
    ("a[$(", ")]=1"),
    ("a @($(", "))"),
    ("${a:-", "}"),
    ("\"${a:-", "}\""),
    ("${a[", "]}"),
    ("${ ", "; }"),
    ("$((", "))"),
    ("$[", "]"),
    ("[[ $(", ") ]]"),
    ("if ", "; then a; fi"),
    ("while a; do ", "; done"),
    ("for a in b; do ", "; done"),
    ("case a in b) ", ";; esac"),
    ("f() { ", "; }"),
    ("coproc ", ""),
];

fn nest((open, close): (&str, &str), depth: usize) -> String {
    format!("before; {}inner{}\nafter", open.repeat(depth), close.repeat(depth))
}

fn starts_and_ends(script: &Script) -> bool {
    let programs = programs(script);
    programs[0] == "before" && programs[programs.len() - 1] == "after"
}

#[test]
fn nesting_within_the_limit_is_read() {
    for &form in NESTINGS {
        let parsed = parse(&nest(form, MAX_DEPTH / 2), Dialect::Bash);
        assert_eq!(parsed.fault, None, "{form:?}");
        assert!(starts_and_ends(&parsed.script), "{form:?}");
    }
    assert_eq!(parse(&nest(("$(", ")"), MAX_DEPTH), Dialect::Bash).fault, None);
    assert!(parse(&nest(("$(", ")"), MAX_DEPTH + 1), Dialect::Bash).fault.is_some());
}

#[test]
fn deeper_nesting_is_a_fault_that_hides_nothing_around_it() {
    let mut wrong = Vec::new();
    for &form in NESTINGS {
        let parsed = parse(&nest(form, 10_000), Dialect::Bash);
        let cause = parsed.fault.map(|fault| fault.cause);
        if cause.as_deref() != Some("it nests more than 64 levels deep")
            || !starts_and_ends(&parsed.script)
        {
            wrong.push((form, cause));
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn nesting_that_is_ambiguous_or_never_closed_is_a_fault() {
    let unclosed = NESTINGS.iter().map(|&(open, _)| (open, ""));
    let others = [("(", ") "), ("$((", ") )"), ("a[$(", ")]"), ("f() ", ""), ("a <<E\n$(", "")];
    for form in unclosed.chain(others) {
        let parsed = parse(&nest(form, 10_000), Dialect::Bash);
        assert!(parsed.fault.is_some(), "{form:?}");
        assert_eq!(programs(&parsed.script)[0], "before", "{form:?}");
    }
}

#[test]
fn brackets_that_need_no_recursion_have_no_limit() {
    let (open, close) = ("(".repeat(10_000), ")".repeat(10_000));
    for (start, end) in [("", ""), ("[[ ", " ]]"), ("a @", ""), ("[[ a =~ ", " ]]")] {
        let parsed = parse(&format!("before; {start}{open}1{close}{end}; after"), Dialect::Bash);
        assert_eq!(parsed.fault, None, "{start}");
        assert!(starts_and_ends(&parsed.script), "{start}");
    }
}

/// Checks `start`, then `unit` repeated to nearly the longest text, then `end`.
fn check_long(forms: &[(&str, &str, &str)], faults: bool) {
    for (start, unit, end) in forms {
        let middle = unit.repeat((MAX_BYTES - 64) / unit.len());
        let parsed = parse(&format!("{start}{middle}{end}\nafter"), Dialect::Bash);
        assert_eq!(parsed.fault.is_some(), faults, "{unit:?}: {:?}", parsed.fault);
        let last = &parsed.script.last().unwrap().pipeline[0].kind;
        assert!(
            matches!(last, CommandKind::Simple(simple) if simple.source == "after"),
            "{unit:?}"
        );
    }
}

#[test]
fn long_words_are_read() {
    check_long(
        &[("a ", "\\\n", ""), ("a ", "\"b $c\"", ""), ("a ", "1", ""), ("a ", "*(bcd)", "")],
        false,
    );
}

#[test]
fn long_lists_are_read() {
    check_long(&[("", "a ", ""), ("", "list[index] a &&", "b")], false);
}

#[test]
fn long_heredocs_are_read() {
    check_long(&[("a <<E\n", "line\\\n", "\nE"), ("", "cat <<END\n$b\nEND\n", "")], false);
}

#[test]
fn long_junk_is_a_fault() {
    check_long(&[("", "a;", ""), ("", "done ", "")], true);
}

#[test]
fn long_text_is_not_read_again_without_end() {
    for unit in ["a[", "@(", "${a ", "a <<E\n$("] {
        let text = unit.repeat(MAX_DEPTH / 2) + &"b".repeat(MAX_BYTES - 1024);
        assert!(parse(&text, Dialect::Bash).fault.is_some(), "{unit:?}");
    }
}
