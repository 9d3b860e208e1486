//! What starts with `$` or a backtick.

use super::cursor::is_name_byte;
use super::word::{Context, keep_commands, push_text};
use super::{Parser, escapes, push};
use crate::ast::{Modifier, Part, Script, Word};

fn is_special_parameter(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')
}

impl Parser<'_> {
    pub(super) fn dollar(&mut self, word: &mut Word, context: Context) {
        let quoted = context.is_quoted();
        self.position += 1;
        if self.eat("(") {
            let part = match self.nested(Self::arithmetic).flatten() {
                Some(expression) => Part::Opaque(expression),
                None => Part::Substitution { script: self.substitution(b')'), quoted },
            };
            push(word, part);
        } else if self.eat("{") {
            self.braced(word, quoted);
        } else if self.eat("[") {
            let expression = self.nested(|parser| parser.enclosed(Context::Subscript, "`$[`", "]"));
            push(word, Part::Opaque(expression.unwrap_or_default()));
        } else if !context.is_string() && self.eat("'") {
            self.escaped_string(word);
        } else if let Some(name) = self.short_name() {
            push(word, Part::Variable { name, modifier: Modifier::None, quoted });
        } else if context.is_string() || !self.at("\"") {
            push_text(word, "$", quoted);
        }
    }

    /// The name after a `$` without braces, where a number has one digit.
    fn short_name(&mut self) -> Option<String> {
        match self.eat_if(is_special_parameter) {
            Some(special) => Some(char::from(special).to_string()),
            None => Some(self.eat_while(is_name_byte)).filter(|name| !name.is_empty()),
        }
    }

    /// Reads `(…))` just after a `(`. Anything else, such as `(a) | b)`, is left unread.
    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        let mark = self.mark();
        if !(self.at("(") && self.may_guess() && self.eat("(")) {
            return None;
        }
        let mut expression = Word::new();
        self.extend_word(&mut expression, Context::Arithmetic);
        (self.eat("))") || !self.rewind(mark)).then_some(expression)
    }

    /// Reads a script and its `closer`. Here-documents asked for before it start after it.
    pub(super) fn substitution(&mut self, closer: u8) -> Script {
        let start = self.position - 1;
        let outer = std::mem::take(&mut self.pending);
        let was_inside = std::mem::replace(&mut self.in_substitution, closer == b')');
        let script = self.nested(|parser| {
            let script = parser.script(Some(closer));
            match parser.peek() {
                Some(_) => parser.position += 1,
                None => parser.fail_unclosed(start, "a substitution"),
            }
            script
        });
        self.in_substitution = was_inside;
        let unread = std::mem::replace(&mut self.pending, outer);
        // Bash takes such a body from the very next line, even in the middle of a quoted string.
        if !unread.is_empty() && !self.at("\n") && !self.at("\"\n") {
            self.fail_at(start, format_args!("a here-document outlasts its substitution"));
        }
        self.pending.extend(unread);
        script.unwrap_or_default()
    }

    pub(super) fn backticks(&mut self, word: &mut Word, context: Context) {
        self.position += 1;
        let start = self.position;
        let mut text = String::new();
        let mut characters = self.rest().chars();
        loop {
            match characters.next() {
                None => break self.fail_unclosed(start - 1, "a backtick"),
                Some('`') => break,
                Some('\\') => match characters.next() {
                    Some('\n') => {}
                    Some(escaped @ ('$' | '`' | '\\')) => text.push(escaped),
                    Some('"') if context == Context::DoubleQuotes => text.push('"'),
                    other => text.extend(std::iter::once('\\').chain(other)),
                },
                Some(character) => text.push(character),
            }
        }
        self.position = self.text.len() - characters.as_str().len();
        let script = self.nested(|parser| {
            parser.derived(&text, start, |inner| {
                let mut script = inner.script(None);
                inner.fill_script(&mut script);
                script
            })
        });
        let script = script.unwrap_or_default();
        push(word, Part::Substitution { script, quoted: context.is_quoted() });
    }

    /// Reads the rest of `$'…'`.
    fn escaped_string(&mut self, word: &mut Word) {
        let Some((text, length)) = escapes::decode(self.rest()) else {
            self.fail_unclosed(self.position - 1, "a single quote");
            return push_text(word, "", true);
        };
        self.position += length;
        push_text(word, &text, true);
    }

    /// Reads the rest of `${…}`.
    fn braced(&mut self, word: &mut Word, quoted: bool) {
        // `${ list; }` and `${| list; }` run commands in bash 5.3 and ksh.
        if self.eat_if(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'|')).is_some() {
            return push(word, Part::Substitution { script: self.substitution(b'}'), quoted });
        }
        match self.nested(|parser| parser.parameter(word, quoted)) {
            Some(part) => push(word, part),
            None => push_text(word, "${", quoted),
        }
    }

    /// Commands in a subscript or an error message go straight to `word`.
    fn parameter(&mut self, word: &mut Word, quoted: bool) -> Part {
        let flagged = self.skip_zsh_flags();
        let prefix = self.parameter_prefix();
        let Some(name) = self.braced_name() else {
            return Part::Opaque(self.operand_of_parameter(false));
        };
        // `${!list[@]}` and `${!prefix*}` give names, and no values.
        let gives_names = self.at("[") || self.at("*") || self.at("@");
        if self.eat("[") {
            keep_commands(word, self.enclosed(Context::Subscript, "`[`", "]"));
        }
        let modifier = if self.eat("}") {
            if flagged { Modifier::Derived(Word::new()) } else { Modifier::None }
        } else {
            self.modifier(word, quoted)
        };
        match (prefix, modifier) {
            (None, modifier) => Part::Variable { name, modifier, quoted },
            (Some(b'#'), Modifier::None) => {
                Part::Variable { name, modifier: Modifier::Length, quoted }
            }
            (Some(b'!'), modifier) if !gives_names => {
                Part::Variable { name, modifier: Modifier::Indirect(Box::new(modifier)), quoted }
            }
            (Some(_), modifier) => Part::Opaque(vec![Part::Variable { name, modifier, quoted }]),
        }
    }

    /// Skips the flags of `${(f)name}` or `${=name}`.
    fn skip_zsh_flags(&mut self) -> bool {
        let start = self.position;
        if self.eat("(") {
            self.eat_while(|byte| byte.is_ascii() && !b"(){}$`'\"\\".contains(&byte));
            if !self.eat(")") {
                self.position = start;
            }
        }
        self.eat_while(|byte| matches!(byte, b'=' | b'~' | b'^'));
        self.position > start && !self.since(start).starts_with('\\')
    }

    /// Takes the `#` of `${#name}` or the `!` of `${!name}`, unless it is itself the name.
    fn parameter_prefix(&mut self) -> Option<u8> {
        let prefix = self.ahead(|parser| {
            let prefix = parser.eat_if(|byte| byte == b'#' || byte == b'!')?;
            let has_name = parser.eat_if(is_name_byte).is_some()
                || parser.eat_if(is_special_parameter).is_some() && parser.at("}");
            has_name.then_some(prefix)
        })?;
        self.eat_if(|byte| byte == prefix)
    }

    fn braced_name(&mut self) -> Option<String> {
        if self.peek().is_some_and(is_name_byte) {
            return Some(self.eat_while(is_name_byte));
        }
        // In zsh an expansion may stand where the name does.
        let nests = ["${", "$(", "$'", "$["].iter().any(|opener| self.at(opener));
        if nests { None } else { self.short_name() }
    }

    fn modifier(&mut self, word: &mut Word, quoted: bool) -> Modifier {
        let colon = self.eat(":");
        match self.eat_if(|byte| matches!(byte, b'-' | b'=' | b'+' | b'?')) {
            Some(b'+') => Modifier::Alternative(self.operand_of_parameter(quoted)),
            Some(b'?') => {
                keep_commands(word, self.operand_of_parameter(quoted));
                Modifier::None
            }
            Some(_) => Modifier::Default(self.operand_of_parameter(quoted)),
            // A slice's bounds are arithmetic, whereas quotes in a pattern always quote.
            None => Modifier::Derived(self.operand_of_parameter(colon)),
        }
    }

    fn operand_of_parameter(&mut self, quoted: bool) -> Word {
        let context = if quoted { Context::QuotedOperand } else { Context::Operand };
        self.enclosed(context, "`${`", "}")
    }
}
