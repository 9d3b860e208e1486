//! Simple commands, with their assignments.

use super::word::{Context, keep_commands, push_text};
use super::{Parser, push};
use crate::ast::{Assignment, Command, CommandKind, Part, Simple, Word};
use crate::scan::cut;

/// The builtins whose operands may be written `name=(…)`.
const TAKE_ARRAYS: &[&str] =
    &["declare", "typeset", "local", "export", "readonly", "alias", "eval", "let"];
/// The longest command, in bytes, that counts against the budget of tiny ones.
const TINY: usize = 3;

impl Parser<'_> {
    /// Reads a simple command, or the function definition that starts like one.
    pub(super) fn simple(&mut self) -> Option<Command> {
        let start = self.position;
        let (mut simple, mut redirects) = (Simple::default(), Vec::new());
        let (mut source_start, mut source, mut end) = (None, "", start);
        loop {
            let item = self.position;
            if !self.redirect(&mut redirects) {
                if !self.at_word() {
                    break;
                }
                self.assignment_or_word(&mut simple);
                source = self.since(*source_start.get_or_insert(item));
            }
            end = self.position;
            self.skip_blanks();
        }
        if simple.words.is_empty() && simple.assignments.is_empty() && redirects.is_empty() {
            self.fail_expected("a command");
            return None;
        }
        if let ([name], [], []) = (&*simple.words, &*simple.assignments, &*redirects)
            && self.eat_empty_parentheses()
        {
            let kind = self.nested(|parser| parser.function_body(name))?;
            return Some(Command { kind, redirects });
        }
        if end - start <= TINY {
            if self.budget.tiny == 0 {
                self.fail_at(start, format_args!("it has too many commands"));
                return None;
            }
            self.budget.tiny -= 1;
        }
        simple.source = cut(source.trim_end_matches("\\\n"), Simple::MAX_SOURCE).to_owned();
        Some(Command { kind: CommandKind::Simple(simple), redirects })
    }

    fn assignment_or_word(&mut self, simple: &mut Simple) {
        if simple.words.is_empty()
            && let Some(assignment) = self.assignment()
        {
            return push(&mut simple.assignments, assignment);
        }
        let mut word = self.word();
        if self.at("(")
            && matches!(word.last(), Some(Part::Bare(text)) if text.ends_with('='))
            && let Some([Part::Bare(program)]) = simple.words.first().map(Vec::as_slice)
            && TAKE_ARRAYS.contains(&program.as_str())
        {
            let mut items = Word::new();
            for item in self.array() {
                if !items.is_empty() {
                    push_text(&mut items, " ", true);
                }
                items.extend(item);
            }
            push(&mut word, Part::Opaque(items));
            self.extend_word(&mut word, Context::Word);
        }
        push(&mut simple.words, word);
    }

    fn assignment(&mut self) -> Option<Assignment> {
        let start = self.position;
        let named = self.skip_name();
        let name = self.since(start);
        let subscript = if named { self.assigned_subscript() } else { None };
        let adds = self.eat("+=");
        if !(named && (adds || self.eat("=")) || subscript.is_some()) {
            self.position = start;
            return None;
        }
        let append = adds || subscript.is_some();
        let array = self.at("(");
        let mut values = if array { self.array() } else { Vec::new() };
        let mut value = Word::new();
        self.extend_word(&mut value, Context::Word);
        keep_commands(&mut value, subscript.unwrap_or_default());
        if value.is_empty() && !array {
            push_text(&mut value, "", true);
        }
        if !value.is_empty() {
            push(&mut values, value);
        }
        Some(Assignment { name: name.replace("\\\n", ""), values, array, append })
    }

    /// Reads `[…]` if `=` or `+=` follows it. Otherwise it is part of a glob.
    fn assigned_subscript(&mut self) -> Option<Word> {
        let mark = self.mark();
        if !(self.at("[") && self.may_guess() && self.eat("[")) {
            return None;
        }
        let mut subscript = Word::new();
        self.extend_word(&mut subscript, Context::Subscript);
        let closed = self.eat("]");
        if self.at("=") || self.at("+=") || !self.rewind(mark) {
            return Some(subscript);
        }
        if !closed {
            self.fail_unclosed(mark.position, "`[`");
        }
        None
    }

    fn array(&mut self) -> Vec<Word> {
        let mut items = Vec::new();
        self.eat("(");
        self.skip_lines();
        while self.at_word() {
            let subscript = self.assigned_subscript();
            let _ = subscript.is_some() && (self.eat("=") || self.eat("+="));
            let mut item = Word::new();
            self.extend_word(&mut item, Context::Word);
            keep_commands(&mut item, subscript.unwrap_or_default());
            if item.is_empty() {
                push_text(&mut item, "", true);
            }
            push(&mut items, item);
            self.skip_lines();
        }
        if !self.eat(")") {
            self.fail_expected("an array's `)`");
        }
        items
    }
}
