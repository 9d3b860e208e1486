//! cmd's words: quotes, carets, variables, redirections and switches.

use super::Parser;
use crate::ast::{Modifier, Part, Redirect, Word};
use crate::scan::{is_name, join, leading, literal, push_char, quoted};

impl Parser<'_> {
    pub(super) fn blanks(&mut self) {
        loop {
            self.scan.take_while(|c| c.is_whitespace() && c != '\n');
            if !self.scan.eat("^\n") && !self.scan.eat("^\r\n") {
                return;
            }
        }
    }

    pub(super) fn word(&mut self) -> Option<Word> {
        self.blanks();
        let start = self.scan.at;
        let word = self.text(false, char::is_whitespace);
        (self.scan.at > start).then_some(word)
    }

    /// Reads up to an operator or a character that `ends` it. A line's end closes a quote.
    pub(super) fn text(&mut self, mut in_quotes: bool, ends: impl Fn(char) -> bool) -> Word {
        let mut word = quoted("");
        self.scan.count(1);
        while let Some(c) = self.scan.peek() {
            let is_operator = "&|<>".contains(c) || self.closes_block();
            if c == '\n' || self.scan.sees("\r\n") || (!in_quotes && (is_operator || ends(c))) {
                break;
            }
            if let Some((name, derived)) = self.variable() {
                let modifier =
                    if derived { Modifier::Derived(Word::new()) } else { Modifier::None };
                join(&mut word, vec![Part::Variable { name, modifier, quoted: in_quotes }]);
                self.scan.count(1);
                continue;
            }
            self.scan.bump();
            match c {
                '"' => in_quotes = !in_quotes,
                '^' if !in_quotes => {
                    if !self.scan.eat("\n") && !self.scan.eat("\r\n") {
                        self.scan.bump().into_iter().for_each(|c| push_char(&mut word, c));
                    }
                }
                _ => push_char(&mut word, c),
            }
        }
        word
    }

    /// A variable's name, and whether its value is altered.
    fn variable(&mut self) -> Option<(String, bool)> {
        let mark = self.scan.peek().filter(|c| "%!".contains(*c))?;
        let after = self.scan.nearby().strip_prefix(mark)?;
        let name = leading(after, |c| is_name(c) || "()-".contains(c));
        let tail = after.strip_prefix(name)?;
        let edit =
            if tail.starts_with(':') { leading(tail, |c| c != mark && c != '\n') } else { "" };
        let closed = tail.strip_prefix(edit)?.starts_with(mark)
            && name.starts_with(|c: char| c.is_alphabetic() || c == '_');
        if mark == '%'
            && (!closed || name.len() == 1)
            && let Some(found) = self.parameter(after)
        {
            return Some(found);
        }
        closed.then(|| {
            self.scan.at += name.len() + edit.len() + 2;
            (name.to_uppercase(), !edit.is_empty())
        })
    }

    /// `%1`, `%*`, `%~dp0`, or a loop's `%x`, `%%x` or `%~nx`.
    fn parameter(&mut self, after: &str) -> Option<(String, bool)> {
        let body = after.strip_prefix('%').unwrap_or(after);
        let is_known = |c: char| c.is_ascii_digit() || c == '*' || self.loop_variables.contains(&c);
        let flags = body.strip_prefix('~').map(|rest| leading(rest, |c| "fdpnxsatz".contains(c)));
        let (skipped, letter) = match flags {
            Some(flags) => (1..=flags.len() + 1).rev().find_map(|at| {
                Some((at, body.get(at..)?.chars().next().filter(|&c| is_known(c))?))
            })?,
            None => (0, body.chars().next().filter(|&c| is_known(c))?),
        };
        // `%20` in an address is no argument.
        if skipped == 0 && letter.is_ascii_digit() && body.chars().nth(1).is_some_and(is_name) {
            return None;
        }
        self.scan.at += 1 + after.len() - body.len() + skipped + letter.len_utf8();
        let prefix = if self.loop_variables.contains(&letter) { "%" } else { "" };
        Some((format!("{prefix}{letter}"), skipped > 1))
    }

    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        self.blanks();
        let start = self.scan.at;
        let operators = [">>", ">&", ">", "<&", "<"];
        let Some((descriptor, kind)) = self.scan.redirection(&operators, "") else { return false };
        let Some(mut target) = self.word() else {
            self.scan.fail(start, "a redirection has no target");
            return true;
        };
        if literal(&target).is_some_and(|t| t.trim_end_matches(':').eq_ignore_ascii_case("nul")) {
            target = quoted("/dev/null");
        }
        redirects.push(Redirect { descriptor, kind, target });
        true
    }
}

/// Splits `/s/q`, and as a program `rd/s/q` or `cd..`. A path such as `/tmp/x` stays whole.
pub(super) fn unglue(written: &str, is_program: bool) -> Option<Vec<Word>> {
    let program = if is_program { leading(written, |c| c.is_ascii_alphabetic()) } else { "" };
    let rest = written.strip_prefix(program).filter(|rest| rest.len() < 64)?;
    let mut words: Vec<Word> = (!program.is_empty()).then(|| quoted(program)).into_iter().collect();
    if !program.is_empty() && [".", "..", "\\"].contains(&rest) {
        words.push(quoted(rest));
        return Some(words);
    }
    for switch in rest.strip_prefix('/')?.split('/') {
        let (name, value) = switch.split_once(':').unwrap_or((switch, ""));
        let is_switch = name.trim_start_matches('-').len() == 1
            && name.chars().chain(value.chars()).all(|c| is_name(c) || "-?".contains(c));
        words.push(is_switch.then(|| quoted(format!("/{switch}")))?);
    }
    Some(words)
}
