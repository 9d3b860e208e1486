//! SQL text to tokens, under one reading of the points on which databases disagree.

use crate::scan::{Scanner, is_name, leading};

/// Stands for text that the shell would fill in.
pub(super) const HOLE: char = '\u{e000}';

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Standard,
    /// A backslash escapes a quote, `#` starts a comment, and comments do not nest.
    MySql,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, name or number.
    Word,
    QuotedName,
    Text,
    Symbol,
    /// A line for the client itself, such as `\dt` or `.tables`.
    ClientCommand,
    /// `GO` or a custom delimiter, which ends even a routine's body.
    BatchEnd,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Without its quotes.
    pub text: &'a str,
    /// How many parentheses are around it. Its own do not count.
    pub depth: u32,
}

impl Token<'_> {
    /// Whether it is one of these keywords or symbols.
    pub fn is(&self, any: &[&str]) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol)
            && any.iter().any(|text| self.text.eq_ignore_ascii_case(text))
    }
}

pub(super) struct Lexer<'a> {
    scan: Scanner<'a>,
    reading: Reading,
    delimiter: Option<&'a str>,
    pub tokens: Vec<Token<'a>>,
    /// Whether the other reading could end a string or comment elsewhere.
    pub ambiguous: bool,
}

fn is_word(c: char) -> bool {
    is_name(c) || matches!(c, '$' | '@' | HOLE)
}

impl<'a> Lexer<'a> {
    pub fn read(text: &'a str, reading: Reading) -> Self {
        let scan = Scanner::new(text);
        let mut lexer =
            Self { scan, reading, delimiter: None, tokens: Vec::new(), ambiguous: false };
        let (mut depth, mut starts_line) = (0_u32, true);
        loop {
            starts_line |= lexer.scan.take_while(char::is_whitespace).contains('\n');
            if lexer.comment(starts_line) {
                continue;
            }
            let Some((kind, text)) = lexer.token(starts_line) else { return lexer };
            let mut token = Token { kind, text, depth };
            if token.is(&[";"]) || matches!(kind, Kind::BatchEnd | Kind::ClientCommand) {
                depth = 0;
            }
            depth = depth.saturating_sub(token.is(&[")"]).into());
            token.depth = depth;
            depth += u32::from(token.is(&["("]));
            lexer.tokens.push(token);
            starts_line = false;
        }
    }

    fn between_statements(&self) -> bool {
        self.tokens.last().is_none_or(|last| {
            last.is(&[";"]) || matches!(last.kind, Kind::BatchEnd | Kind::ClientCommand)
        })
    }

    fn comment(&mut self, starts_line: bool) -> bool {
        if self.scan.sees("--") || (self.scan.sees("#") && self.hash_is_comment(starts_line)) {
            self.scan.take_line();
        } else if self.scan.eat("/*!") || self.scan.eat("/*M!") {
            // MySQL runs what is inside, so only the marks are dropped.
            self.scan.take_while(|c| c.is_ascii_digit());
        } else if self.scan.eat("/*") {
            let mut open = 1;
            while open > 0 && self.scan.peek().is_some() {
                if self.scan.eat("*/") {
                    open -= 1;
                } else if self.reading == Reading::Standard && self.scan.eat("/*") {
                    open += 1;
                    self.ambiguous = true;
                } else {
                    self.scan.bump();
                }
            }
        } else {
            return !self.scan.sees("*/*") && self.scan.eat("*/");
        }
        true
    }

    fn hash_is_comment(&self, starts_line: bool) -> bool {
        let after_table =
            matches!(self.tokens.as_slice(), [.., word, _] if word.is(&["from", "table"]));
        let spaced = self.scan.second().is_none_or(char::is_whitespace);
        self.scan.second() != Some('>')
            && (self.reading == Reading::MySql
                || self.between_statements()
                || (spaced && (starts_line || after_table)))
    }

    fn token(&mut self, starts_line: bool) -> Option<(Kind, &'a str)> {
        let (start, first) = (self.scan.at, self.scan.peek()?);
        if self.delimiter.is_some_and(|delimiter| self.scan.eat(delimiter)) {
            return Some((Kind::BatchEnd, ""));
        }
        if self.between_statements() && self.scan.eat_keyword("delimiter ", |_| false) {
            let delimiter = self.scan.take_while(|c| !c.is_whitespace());
            self.delimiter = Some(delimiter).filter(|d| (1..8).contains(&d.len()) && *d != ";");
            return Some((Kind::BatchEnd, ""));
        }
        if self.scan.eat_keyword("\\g", is_word) || (starts_line && self.go()) {
            return Some((Kind::BatchEnd, ""));
        }
        if first == '\\' || (first == '.' && self.between_statements()) {
            self.scan.bump();
            self.scan.take_while(|c| !"\n;\\".contains(c));
            return Some((Kind::ClientCommand, self.scan.since(start)));
        }
        if let Some(token) = self.dollar_quoted().or_else(|| self.bracketed()) {
            return Some(token);
        }
        let extended = self.scan.eat("E'") || self.scan.eat("e'");
        if extended || self.scan.eat("'") {
            return Some((Kind::Text, self.quoted('\'', extended)));
        }
        if let Some(quote) = self.scan.eat_if(|c| "\"`".contains(c)) {
            return Some((Kind::QuotedName, self.quoted(quote, false)));
        }
        self.scan.bump();
        if is_word(first) || (first == '#' && self.scan.peek().is_some_and(is_name)) {
            while !self.delimiter.is_some_and(|delimiter| self.scan.sees(delimiter))
                && self.scan.eat_if(is_word).is_some()
            {}
            return Some((Kind::Word, self.scan.since(start)));
        }
        if "<>=!".contains(first) {
            self.scan.take_while(|c| "<>=".contains(c));
        }
        Some((Kind::Symbol, self.scan.since(start)))
    }

    fn go(&mut self) -> bool {
        let start = self.scan.at;
        let found = self.scan.eat_keyword("go", is_word) && {
            self.scan.take_while(|c| c.is_ascii_digit() || " \t\r".contains(c));
            matches!(self.scan.peek(), None | Some('\n'))
        };
        if !found {
            self.scan.at = start;
        }
        found
    }

    fn quoted(&mut self, quote: char, extended: bool) -> &'a str {
        let escapes = extended || (self.reading == Reading::MySql && quote != '`');
        let start = self.scan.at;
        loop {
            let text = self.scan.since(start);
            match self.scan.bump() {
                Some('\\') if escapes => drop(self.scan.bump()),
                Some('\\') => self.ambiguous |= self.scan.peek() == Some(quote),
                Some(c) if c == quote && self.scan.eat_if(|c| c == quote).is_none() => return text,
                Some(_) => {}
                None => {
                    self.ambiguous = true;
                    return text;
                }
            }
        }
    }

    fn dollar_quoted(&mut self) -> Option<(Kind, &'a str)> {
        let name = leading(self.scan.nearby().strip_prefix('$')?, is_name);
        let tag = self.scan.rest().get(..name.len() + 2).filter(|tag| tag.ends_with('$'))?;
        self.scan.eat(tag);
        let start = self.scan.at;
        self.ambiguous |= !self.scan.skip_past(tag);
        let body = self.scan.since(start);
        Some((Kind::Text, body.strip_suffix(tag).unwrap_or(body)))
    }

    /// `[name]`, but not an array of strings.
    fn bracketed(&mut self) -> Option<(Kind, &'a str)> {
        let (name, _) = self.scan.nearby().strip_prefix('[')?.split_once(']')?;
        let subscripts = self.tokens.last().is_some_and(|last| last.is(&["array"]));
        (!subscripts && !name.starts_with('\'')).then(|| {
            self.scan.at += name.len() + 2;
            (Kind::QuotedName, name)
        })
    }
}
