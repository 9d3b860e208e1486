//! PowerShell's words: comments, strings, variables and bare arguments.

use super::expression::Value;
use super::{Parser, values_of};
use crate::ast::{Modifier, Part, Word};
use crate::scan::{is_name, join, opaque, push_char, quoted, variable, with_wildcards};

const SINGLE_QUOTES: &str = "'‘’‚‛";
const DOUBLE_QUOTES: &str = "\"“”„";

pub(super) fn is_quote(c: char) -> bool {
    SINGLE_QUOTES.contains(c) || DOUBLE_QUOTES.contains(c)
}

pub(super) fn is_dash(c: char) -> bool {
    "-–—―".contains(c)
}

fn ends_argument(c: char) -> bool {
    c.is_whitespace() || ";|&(){},".contains(c)
}

/// Makes a leading `~` and the wildcards live: cmdlets expand them even in quotes.
pub(super) fn expandable(mut word: Word) -> Word {
    if let Some(Part::Quoted(text)) = word.first_mut()
        && (text == "~" || text.starts_with("~/") || text.starts_with("~\\"))
    {
        text.remove(0);
        let replaced = usize::from(text.is_empty());
        word.splice(..replaced, [Part::Bare("~".to_owned())]);
    }
    with_wildcards(word)
}

impl Parser<'_> {
    /// Skips spaces, comments and continued lines.
    pub(super) fn blanks(&mut self) {
        loop {
            self.scan.take_while(|c| c.is_whitespace() && c != '\n' && c != '\r');
            let start = self.scan.at;
            if self.scan.eat("<#") {
                if !self.scan.skip_past("#>") {
                    self.scan.fail(start, "a comment is never closed");
                }
            } else if self.scan.sees("#") {
                self.scan.take_while(|c| c != '\n' && c != '\r');
            } else if !self.scan.eat("`\n") && !self.scan.eat("`\r\n") {
                return;
            }
        }
    }

    pub(super) fn blank_lines(&mut self) {
        self.blanks();
        while !self.scan.take_while(char::is_whitespace).is_empty() {
            self.blanks();
        }
    }

    /// One argument, which is several words if it is a list.
    pub(super) fn argument(&mut self) -> Option<Vec<Word>> {
        let start = self.scan.at;
        self.scan.count(1);
        if self.scan.sees("@") && self.scan.second().is_some_and(is_name) {
            self.scan.bump();
            let name = self.variable_name();
            if self.scan.peek().is_none_or(ends_argument) {
                return Some(vec![opaque([vec![variable(name)]])]);
            }
            self.scan.at = start;
        }
        let is_variable = self.scan.sees("$") && !self.scan.sees("$(");
        let mut word = match self.operand() {
            Some(value) if is_variable => value.into_word(),
            Some(value) => return Some(value.into_words()),
            None => Word::new(),
        };
        let is_parameter = word.is_empty() && self.scan.eat_if(is_dash).is_some();
        if is_parameter {
            push_char(&mut word, '-');
        }
        // `--format=a,b` can only be meant for a native program, which gets it whole.
        let keeps_commas = is_parameter && self.scan.sees("-");
        let mut awaits_value = is_parameter;
        while let Some(c) = self.scan.peek() {
            let redirects = c == '>' && self.scan.since(start).starts_with('$');
            if (ends_argument(c) && !(c == ',' && keeps_commas))
                || redirects
                || self.scan.sees("`\n")
                || self.scan.sees("`\r")
            {
                break;
            }
            match is_quote(c).then(|| self.string()).flatten() {
                Some(text) => join(&mut word, text),
                None => self.expanding_piece(&mut word),
            }
            if c == ':' && is_parameter && !keeps_commas {
                // `-Path: a` is `-Path:a`, but the second colon of `-Path:C: a` ends a value.
                if std::mem::take(&mut awaits_value) {
                    self.scan.take_while(|c| c == ' ');
                }
                join(&mut word, self.operand().map(Value::into_word).unwrap_or_default());
            }
        }
        (self.scan.at > start).then(|| vec![word])
    }

    /// The arguments after `--%`, in which only double quotes and `%NAME%` mean anything.
    pub(super) fn verbatim(&mut self) -> Vec<Word> {
        let line = self.scan.take_while(|c| !"\r\n|".contains(c));
        let mut in_quotes = false;
        let pieces = line.split(|c: char| {
            in_quotes ^= c == '"';
            c.is_whitespace() && !in_quotes
        });
        let words = pieces.filter(|piece| !piece.is_empty()).map(|piece| {
            let piece = piece.replace('"', "");
            match piece.splitn(3, '%').collect::<Vec<_>>()[..] {
                [before, name, after] => {
                    let (mut word, after) = (quoted(before), Part::Quoted(after.into()));
                    join(&mut word, vec![variable(name.to_uppercase()), after]);
                    word
                }
                _ => quoted(piece),
            }
        });
        words.collect()
    }

    /// An escape, a variable, a subexpression or a plain character.
    fn expanding_piece(&mut self, word: &mut Word) {
        if self.scan.eat("$(") {
            join(word, Value::Words(values_of(self.enclosed(")", Self::statements))).into_word());
        } else if let Some(value) = self.variable() {
            join(word, value);
        } else if self.scan.eat("`") {
            push_char(word, self.escaped().unwrap_or('`'));
        } else if let Some(c) = self.scan.bump() {
            push_char(word, c);
        }
    }

    /// What the text after a backtick stands for.
    fn escaped(&mut self) -> Option<char> {
        if self.scan.eat("u{") {
            let digits = self.enclosed("}", |it| it.scan.take_while(|c| c.is_ascii_hexdigit()));
            return char::from_u32(u32::from_str_radix(digits, 16).ok()?);
        }
        self.scan.bump().map(|c| match c {
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        })
    }

    pub(super) fn string(&mut self) -> Option<Word> {
        let start = self.scan.at;
        let here = self.scan.sees("@") && self.scan.second().is_some_and(is_quote);
        self.scan.at += usize::from(here);
        let expands = DOUBLE_QUOTES.contains(self.scan.eat_if(is_quote)?);
        let closes = |c| if expands { DOUBLE_QUOTES } else { SINGLE_QUOTES }.contains(c);
        if here {
            self.scan.take_while(|c| " \t\r".contains(c));
        }
        let mut word = quoted("");
        let opening_line = self.scan.at;
        while self.scan.peek().is_some() {
            if here && (self.scan.sees("\r\n") || self.scan.sees("\n")) {
                let is_first = self.scan.at == opening_line;
                self.scan.skip_past("\n");
                if self.scan.second() == Some('@') && self.scan.eat_if(closes).is_some() {
                    self.scan.bump();
                    return Some(word);
                }
                if !is_first {
                    push_char(&mut word, '\n');
                }
            } else if !here && self.scan.eat_if(closes).is_some() {
                let Some(doubled) = self.scan.eat_if(closes) else { return Some(word) };
                push_char(&mut word, doubled);
            } else if expands {
                self.expanding_piece(&mut word);
            } else if let Some(c) = self.scan.bump() {
                push_char(&mut word, c);
            }
        }
        self.scan.fail(start, "a quote is never closed");
        Some(word)
    }

    pub(super) fn variable(&mut self) -> Option<Word> {
        let named = self.scan.second().is_some_and(|c| is_name(c) || "{?$^".contains(c));
        (named && self.scan.eat("$")).then_some(())?;
        self.scan.count(1);
        let name = self.variable_name();
        Some(match name.as_str() {
            "true" | "false" => quoted(name),
            "null" => quoted("/dev/null"),
            _ => {
                let quoted = !self.arrays.contains(&name);
                vec![Part::Variable { name, modifier: Modifier::None, quoted }]
            }
        })
    }

    /// The name after `$`, in the letter case that the tree uses.
    pub(super) fn variable_name(&mut self) -> String {
        let start = self.scan.at;
        let written = if self.scan.eat("{") {
            self.enclosed("}", |parser| {
                let start = parser.scan.at;
                while let Some(c) = parser.scan.eat_if(|c| c != '}') {
                    parser.scan.eat_if(|_| c == '`');
                }
                parser.scan.since(start)
            })
        } else {
            if self.scan.take_while(is_name).is_empty() {
                self.scan.eat_if(|c| "?$^".contains(c));
            } else if self.scan.second().is_some_and(is_name) && self.scan.eat(":") {
                self.scan.take_while(is_name);
            }
            self.scan.since(start)
        };
        let name = written.to_lowercase();
        let name = match name.split_once(':') {
            Some(("env", name)) => return name.to_uppercase(),
            Some(("global" | "script" | "local" | "private" | "using", name)) => name,
            _ => &name,
        };
        match name {
            "home" | "pwd" => name.to_uppercase(),
            "psitem" => "_".to_owned(),
            _ => name.to_owned(),
        }
    }
}
