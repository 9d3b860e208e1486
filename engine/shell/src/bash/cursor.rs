//! Looking at the text and moving through it.
//!
//! Bash removes a backslash and newline before it splits tokens, even inside an operator or a
//! name, so everything here but [`Parser::rest`] looks through them.

use super::Parser;

/// Whether `byte` ends an unquoted word.
pub(super) fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A word that is grammar where a command could start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    If,
    Case,
    For,
    While,
    Group,
    Condition,
    Function,
    Coproc,
    Not,
    /// Continues or ends a construct, and so ends a list.
    Closer,
}

impl<'a> Parser<'a> {
    /// The unread text, exactly as written.
    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    /// The text from `start` to the cursor.
    pub(super) fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.position).unwrap_or_default()
    }

    /// The next byte. Adding one to the position then takes it.
    pub(super) fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            let byte = *bytes.get(self.position)?;
            if byte != b'\\' || bytes.get(self.position + 1) != Some(&b'\n') {
                return Some(byte);
            }
            self.position += 2;
        }
    }

    /// Runs `look`, then puts the cursor back.
    pub(super) fn ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.position;
        let seen = look(self);
        self.position = start;
        seen
    }

    /// Runs `read`, and puts the cursor back if that fails.
    pub(super) fn attempt(&mut self, read: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.position;
        let found = read(self);
        if !found {
            self.position = start;
        }
        found
    }

    pub(super) fn eat_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| wanted(byte))?;
        self.position += 1;
        Some(byte)
    }

    /// Takes a run of ASCII bytes.
    pub(super) fn eat_while(&mut self, wanted: fn(u8) -> bool) -> String {
        std::iter::from_fn(|| self.eat_if(wanted)).map(char::from).collect()
    }

    /// Takes a variable's name, if one is next.
    pub(super) fn skip_name(&mut self) -> bool {
        let found = self.eat_if(|byte| byte.is_ascii_alphabetic() || byte == b'_').is_some();
        while found && self.eat_if(is_name_byte).is_some() {}
        found
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.attempt(|parser| {
            token.bytes().all(|byte| parser.eat_if(|next| next == byte).is_some())
        })
    }

    pub(super) fn at(&mut self, token: &str) -> bool {
        self.ahead(|parser| parser.eat(token))
    }

    /// Takes `word` if it stands alone and unquoted.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|parser| parser.eat(word) && !parser.at_word())
    }

    /// Whether a word starts or goes on here.
    pub(super) fn at_word(&mut self) -> bool {
        match self.peek() {
            Some(b'<') => self.at("<("),
            Some(b'>') => self.at(">("),
            byte => byte.is_some_and(|byte| !is_separator(byte)),
        }
    }

    pub(super) fn keyword(&mut self) -> Option<Keyword> {
        let word = self.ahead(|parser| {
            let bytes = std::iter::from_fn(|| parser.eat_if(|byte| !is_separator(byte)));
            let word: Vec<_> = bytes.take("function".len()).collect();
            (!parser.at_word()).then_some(word)
        });
        Some(match word?.as_slice() {
            b"if" => Keyword::If,
            b"case" => Keyword::Case,
            b"for" | b"select" => Keyword::For,
            b"while" | b"until" => Keyword::While,
            b"{" => Keyword::Group,
            b"[[" => Keyword::Condition,
            b"function" => Keyword::Function,
            b"coproc" => Keyword::Coproc,
            b"!" => Keyword::Not,
            b"then" | b"elif" | b"else" | b"fi" | b"in" | b"do" | b"done" | b"esac" | b"}"
            | b"]]" => Keyword::Closer,
            _ => return None,
        })
    }

    pub(super) fn skip_keyword(&mut self) {
        while self.eat_if(|byte| !is_separator(byte)).is_some() {}
    }

    /// Skips spaces and a comment. Call it only between tokens.
    pub(super) fn skip_blanks(&mut self) {
        while self.eat_if(|byte| byte == b' ' || byte == b'\t').is_some() {}
        if self.peek() == Some(b'#') {
            let rest = self.rest();
            self.position += rest.find('\n').unwrap_or(rest.len());
        }
    }

    /// Skips blanks and newlines, and reads the here-documents that those start.
    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs();
            self.skip_blanks();
        }
    }

    /// The next token, for a message. A word is not repeated, since it could be a secret.
    pub(super) fn describe_token(&mut self) -> String {
        const OPERATORS: &[&str] = &[";;&", ";;", ";&", "&&", "||"];
        if let Some(operator) = OPERATORS.iter().find(|operator| self.at(operator)) {
            return format!("`{operator}`");
        }
        match self.peek() {
            None => "the end".to_owned(),
            Some(b'\n') => "the end of a line".to_owned(),
            Some(byte) if is_separator(byte) => format!("`{}`", char::from(byte)),
            Some(_) if self.keyword().is_none() => "a word".to_owned(),
            Some(_) => {
                format!("`{}`", self.ahead(|parser| parser.eat_while(|byte| !is_separator(byte))))
            }
        }
    }
}
