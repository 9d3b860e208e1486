//! Words and quoting.

use super::cursor::is_separator;
use super::{Parser, push};
use crate::ast::{Modifier, Part, Word};

/// Where text stands, which decides what ends it and which characters are live in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    /// An ordinary word.
    Word,
    /// The right side of `=~`.
    Regex,
    /// Inside the parentheses of `@(…)` or of a regex.
    Pattern,
    /// Inside `"…"`.
    DoubleQuotes,
    /// The body of a here-document.
    Document,
    /// After the operator in `${…}`.
    Operand,
    /// The same, within double quotes.
    QuotedOperand,
    /// Inside `((…))`.
    Arithmetic,
    /// Inside `name[…]` or `$[…]`.
    Subscript,
}

impl Context {
    pub(super) fn is_quoted(self) -> bool {
        !matches!(self, Self::Word | Self::Regex | Self::Pattern | Self::Operand)
    }

    /// Whether `'` is an ordinary character.
    pub(super) fn is_string(self) -> bool {
        matches!(self, Self::DoubleQuotes | Self::Document)
    }

    /// The brackets that pair up within the text.
    fn brackets(self) -> Option<(u8, u8)> {
        match self {
            Self::Pattern | Self::Arithmetic => Some((b'(', b')')),
            Self::Subscript => Some((b'[', b']')),
            _ => None,
        }
    }

    fn ends_at(self, byte: u8) -> bool {
        match self {
            Self::Word => is_separator(byte),
            Self::Regex => is_separator(byte) && byte != b'|',
            Self::Pattern | Self::Arithmetic => byte == b')',
            Self::DoubleQuotes => byte == b'"',
            Self::Document => false,
            Self::Operand | Self::QuotedOperand => byte == b'}',
            Self::Subscript => byte == b']',
        }
    }

    /// Whether a backslash before `next` is removed.
    fn escapes(self, next: char) -> bool {
        match next {
            '$' | '`' | '\\' => true,
            '"' => self != Self::Document,
            '}' if self == Self::QuotedOperand => true,
            _ => !self.is_quoted(),
        }
    }

    /// Whether `byte` may be more than text.
    fn stops_at(self, byte: u8) -> bool {
        matches!(byte, b'\\' | b'$' | b'`')
            || self.ends_at(byte)
            || !self.is_string() && matches!(byte, b'\'' | b'"' | b'(' | b'[' | b'<' | b'>')
    }
}

/// Adds text to `word`, joining it to a last part of the same kind.
pub(super) fn push_text(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => push(word, Part::Quoted(text.to_owned())),
        (_, false) => push(word, Part::Bare(text.to_owned())),
    }
}

fn append(word: &mut Word, parts: Word) {
    for part in parts {
        match part {
            Part::Bare(text) => push_text(word, &text, false),
            Part::Quoted(text) => push_text(word, &text, true),
            part => push(word, part),
        }
    }
}

/// The text of a word that has no expansions.
pub(super) fn literal(word: &Word) -> Option<String> {
    word.iter()
        .map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        })
        .collect()
}

/// Adds `dropped`, which the tree has no place for, to `word` if it may run a command.
pub(super) fn keep_commands(word: &mut Word, dropped: Word) {
    if may_run_commands(&dropped) {
        push(word, Part::Opaque(dropped));
    }
}

fn may_run_commands(word: &Word) -> bool {
    use Modifier::{Alternative, Default, Derived};
    word.iter().any(|part| match part {
        Part::Substitution { .. } | Part::OutputFile(_) | Part::InputFile(_) => true,
        Part::Variable { modifier: Default(word) | Alternative(word) | Derived(word), .. }
        | Part::Opaque(word) => may_run_commands(word),
        Part::Bare(_) | Part::Quoted(_) | Part::Variable { .. } => false,
    })
}

impl Parser<'_> {
    /// Reads the word that starts here.
    pub(super) fn word(&mut self) -> Word {
        let mut word = Word::new();
        // zsh's process substitution through a temporary file.
        if self.eat("=(") {
            push(&mut word, Part::OutputFile(self.substitution(b')')));
        }
        self.extend_word(&mut word, Context::Word);
        word
    }

    /// Reads the next word on this line, which the grammar needs as `what`.
    pub(super) fn required_word(&mut self, what: &str) -> Word {
        self.skip_blanks();
        if !self.at_word() {
            self.fail_expected(what);
        }
        self.word()
    }

    /// Reads parts up to, and not including, whatever ends `context`.
    pub(super) fn extend_word(&mut self, word: &mut Word, context: Context) {
        let quoted = context.is_quoted();
        let mut open = 0_usize;
        while let Some(byte) = self.peek() {
            match byte {
                b'\\' => self.escape(word, context),
                b'$' => self.dollar(word, context),
                b'`' => self.backticks(word, context),
                b'\'' if !context.is_string() => self.single_quotes(word, quoted),
                b'"' if !context.is_string() => self.double_quotes(word),
                b'<' if !quoted && self.eat("<(") => {
                    push(word, Part::OutputFile(self.substitution(b')')));
                }
                b'>' if !quoted && self.eat(">(") => {
                    push(word, Part::InputFile(self.substitution(b')')));
                }
                b'(' if self.at_pattern(word, context) => self.pattern(word),
                _ if open == 0 && context.ends_at(byte) => return,
                _ => {
                    if let Some((opener, closer)) = context.brackets() {
                        open = open + usize::from(byte == opener) - usize::from(byte == closer);
                    }
                    let start = self.position;
                    let after = self.rest().bytes().skip(1);
                    self.position += 1 + after.take_while(|&byte| !context.stops_at(byte)).count();
                    push_text(word, self.since(start), quoted);
                }
            }
        }
    }

    /// Reads up to and including `closer`, just after `opener`. If it never comes, the opener is
    /// taken for a slip and what follows it is left to be read again, as it may hold commands.
    pub(super) fn enclosed(&mut self, context: Context, opener: &str, closer: &str) -> Word {
        let mark = self.mark();
        let mut inside = Word::new();
        self.extend_word(&mut inside, context);
        if !self.eat(closer) {
            self.fail_unclosed(self.text.floor_char_boundary(mark.position - 1), opener);
            if self.rewind(super::Mark { faultless: false, ..mark }) {
                inside.clear();
            }
        }
        inside
    }

    fn escape(&mut self, word: &mut Word, context: Context) {
        self.position += 1;
        let next = self.rest().chars().next();
        let start = self.position - usize::from(!next.is_some_and(|next| context.escapes(next)));
        self.position += next.map_or(0, char::len_utf8);
        push_text(word, self.since(start), true);
    }

    /// In arithmetic and a quoted `${…}`, single quotes pair up but stop no expansion.
    fn single_quotes(&mut self, word: &mut Word, expands: bool) {
        self.position += 1;
        let start = self.position;
        let Some((text, _)) = self.rest().split_once('\'') else {
            self.fail_unclosed(start - 1, "a single quote");
            return push_text(word, "", true);
        };
        self.position += text.len() + 1;
        if expands {
            append(word, self.document(self.since(start - 1), start - 1));
        } else {
            push_text(word, text, true);
        }
    }

    fn double_quotes(&mut self, word: &mut Word) {
        self.position += 1;
        let inside = self.enclosed(Context::DoubleQuotes, "a double quote", "\"");
        if inside.is_empty() {
            push_text(word, "", true);
        } else {
            append(word, inside);
        }
    }

    /// Whether the `(` here belongs to `word`: in a regex, an extglob or a zsh glob qualifier.
    fn at_pattern(&mut self, word: &Word, context: Context) -> bool {
        match (context, word.last()) {
            (Context::Regex, _) => true,
            (Context::Word, Some(Part::Bare(text))) => {
                text.ends_with(['?', '*', '+', '@', '!'])
                    || self.ahead(Self::eat_qualifier) && text.contains(['*', '?'])
            }
            (Context::Word, Some(Part::Variable { name, quoted: false, .. })) => {
                matches!(name.as_str(), "?" | "*" | "@" | "!")
            }
            _ => false,
        }
    }

    /// Takes `(N)` or `(.om[1])` at the end of a word, but no qualifier that runs quoted code.
    fn eat_qualifier(&mut self) -> bool {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"./@^-,[]".contains(&byte);
        self.eat("(") && !self.eat_while(plain).is_empty() && self.eat(")") && !self.at_word()
    }

    fn pattern(&mut self, word: &mut Word) {
        self.position += 1;
        push_text(word, "(", false);
        append(word, self.enclosed(Context::Pattern, "a pattern's `(`", ")"));
        push_text(word, ")", false);
    }
}
