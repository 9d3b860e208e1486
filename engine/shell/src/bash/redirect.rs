//! Redirections.

use super::word::{literal, push_text};
use super::{Parser, push};
use crate::ast::{Redirect, RedirectKind, Word};

/// Stands for the descriptor that `{name}>` picks, which is 10 or more.
const NAMED_DESCRIPTOR: u32 = 10;

/// Each operator with its default descriptor, longer spellings first.
const OPERATORS: &[(&str, u32, RedirectKind)] = &[
    (">>", 1, RedirectKind::Append),
    (">&", 1, RedirectKind::Duplicate),
    (">|", 1, RedirectKind::Replace),
    (">", 1, RedirectKind::Replace),
    ("&>>", 1, RedirectKind::Append),
    ("&>", 1, RedirectKind::Replace),
    ("<<<", 0, RedirectKind::Text),
    ("<<-", 0, RedirectKind::Text),
    ("<<", 0, RedirectKind::Text),
    ("<&", 0, RedirectKind::Duplicate),
    ("<>", 0, RedirectKind::Read),
    ("<", 0, RedirectKind::Read),
];

impl Parser<'_> {
    /// Reads a redirection if one is next.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        let written = self.descriptor();
        if !matches!(self.peek(), Some(b'<' | b'>' | b'&')) || self.at_word() {
            return false;
        }
        let Some(&(operator, default, mut kind)) = OPERATORS.iter().find(|row| self.eat(row.0))
        else {
            return false;
        };
        let descriptor = written.unwrap_or(default);
        self.skip_blanks();
        let starts_another =
            kind != RedirectKind::Duplicate && self.ahead(Self::descriptor).is_some();
        if starts_another || !self.at_word() {
            self.fail_expected("a redirection's target");
            return true;
        }
        if let "<<" | "<<-" = operator {
            push(redirects, self.heredoc(descriptor, operator == "<<-"));
            return true;
        }
        let mut target = self.word();
        if operator == "<<<" {
            push_text(&mut target, "\n", true);
        } else if operator == ">&" && descriptor == 1 && !names_descriptor(&target) {
            kind = RedirectKind::Replace;
        }
        push(redirects, Redirect { descriptor, kind, target });
        true
    }

    /// Takes the `2` of `2>` or the `{name}` of `{name}>`.
    fn descriptor(&mut self) -> Option<u32> {
        let start = self.position;
        let descriptor = match self.peek()? {
            b'0'..=b'9' => self.eat_while(|byte| byte.is_ascii_digit()).parse().ok(),
            b'{' => {
                (self.eat("{") && self.skip_name() && self.eat("}")).then_some(NAMED_DESCRIPTOR)
            }
            _ => return None,
        };
        if descriptor.is_some() && matches!(self.peek(), Some(b'<' | b'>')) && !self.at_word() {
            return descriptor;
        }
        self.position = start;
        None
    }
}

/// Whether the target of `>&` is surely `2`, `2-` or `-`, and so not a file.
fn names_descriptor(target: &Word) -> bool {
    literal(target).is_some_and(|text| {
        text.strip_suffix('-').unwrap_or(&text).bytes().all(|byte| byte.is_ascii_digit())
    })
}
