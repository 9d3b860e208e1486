//! Strings, numbers and patterns: everything whose text must not be mistaken for code.

use super::Reader;
use super::expression::{Item, values};
use super::value::Value;
use crate::Dialect::{JavaScript, Perl, Php, Python, Ruby};
use crate::ast::Word;
use crate::scan::{is_name, join, leading, literal, push_char, quoted};

/// What is live inside a string.
#[derive(Clone, Copy)]
struct Style {
    escapes: bool,
    interpolates: bool,
}

const RAW: Style = Style { escapes: false, interpolates: false };
const FULL: Style = Style { escapes: true, interpolates: true };

fn partner(open: char) -> char {
    match open {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        other => other,
    }
}

impl Reader<'_> {
    /// The literal that stands where an operand is expected, if there is one.
    pub(super) fn literal(&mut self) -> Option<Value> {
        let start = self.scan.at;
        let first = self.scan.peek()?;
        if first.is_ascii_digit() {
            return Some(Value::Word(quoted(self.scan.take_number())));
        }
        if self.language == Python {
            return self.python_strings().map(Value::Word);
        }
        let scripting = self.is(&[Perl, Ruby]);
        match first {
            '\'' | '"' | '`' => {
                let style = match (self.language, first) {
                    (JavaScript, _) => Style { escapes: true, interpolates: first == '`' },
                    (_, '\'') => RAW,
                    _ => FULL,
                };
                let text = self.delimited(style);
                if first == '`' && self.language != JavaScript {
                    return Some(self.implied_call(start, "system", text));
                }
                Some(Value::Word(text))
            }
            '/' if self.language != Php => self.pattern(1),
            '<' if self.language != JavaScript && self.scan.sees("<<") => self.heredoc(),
            '<' if self.language == Perl => {
                let text = self.delimited(FULL);
                let globs = literal(&text).is_none_or(|text| !text.chars().all(is_name));
                let is_handle =
                    self.scan.since(start).chars().all(|c| is_name(c) || "<$>".contains(c));
                Some(if globs && !is_handle {
                    self.implied_call(start, "glob", text)
                } else {
                    Value::unknown([])
                })
            }
            ':' if self.language == Ruby && self.scan.second().is_some_and(is_name) => {
                self.scan.bump();
                Some(Value::Word(quoted(self.scan.take_while(is_name))))
            }
            // Variables such as `$'`, `$#` and `$1`.
            '$' if scripting && self.next_name().is_empty() && !self.scan.sees("${") => {
                self.scan.bump();
                self.scan.bump();
                self.scan.take_while(is_name);
                Some(Value::unknown([]))
            }
            _ if scripting => self.quote_operator(),
            _ => None,
        }
    }

    fn implied_call(&mut self, start: usize, name: &str, text: Word) -> Value {
        self.call(start, None, name, vec![Item { key: None, value: Value::Word(text) }])
    }

    /// Adjacent literals, each with its prefix.
    fn python_strings(&mut self) -> Option<Word> {
        let mut word: Option<Word> = None;
        loop {
            let prefix = leading(self.scan.nearby(), |c| "rbfutRBFUT".contains(c));
            let after = self.scan.rest().strip_prefix(prefix).filter(|_| prefix.len() <= 2);
            let quotes = ["'''", "\"\"\"", "'", "\""];
            let Some(quote) =
                after.and_then(|text| quotes.into_iter().find(|q| text.starts_with(q)))
            else {
                return word;
            };
            self.scan.at += prefix.len() + quote.len();
            let style = Style {
                escapes: !prefix.contains(['r', 'R']),
                interpolates: prefix.contains(['f', 'F', 't', 'T']),
            };
            let text = self.string(None, quote, style);
            join(word.get_or_insert_default(), text);
            self.blanks();
        }
    }

    /// Perl's `q{…}` family and Ruby's `%q{…}` family.
    fn quote_operator(&mut self) -> Option<Value> {
        let start = self.scan.at;
        let text = self.scan.nearby();
        let text = if self.language == Ruby { text.strip_prefix('%')? } else { text };
        let name = leading(text, is_name);
        let after = text.strip_prefix(name)?;
        let spaced = after.trim_start_matches(' ');
        let after =
            if self.language == Perl && spaced.starts_with(['(', '/']) { spaced } else { after };
        after.chars().next().filter(|&c| c.is_ascii_punctuation() && !"=;)}]".contains(c))?;
        self.scan.at += self.scan.nearby().len() - after.len();
        Some(match (self.language, name) {
            (_, "q") => Value::Word(self.delimited(RAW)),
            (Perl, "qq") | (Ruby, "Q" | "") => Value::Word(self.delimited(FULL)),
            (Perl, "qx") | (Ruby, "x") => {
                let text = self.delimited(FULL);
                self.implied_call(start, "system", text)
            }
            (Perl, "qw") | (Ruby, "w" | "W" | "i") => {
                let text = self.delimited(RAW);
                let items: Vec<Word> = literal(&text)?.split_whitespace().map(quoted).collect();
                self.scan.count(items.len());
                Value::List(items)
            }
            (Perl, "m" | "qr") | (Ruby, "r") => self.pattern(1)?,
            (Perl, "s" | "tr" | "y") => self.pattern(2)?,
            _ => {
                self.scan.at = start;
                return None;
            }
        })
    }

    /// A regular expression, or a substitution if it has two `sections`.
    fn pattern(&mut self, sections: usize) -> Option<Value> {
        let open = self.scan.peek()?;
        let mut replacement = None;
        if self.language == JavaScript {
            let mut in_class = false;
            self.scan.bump();
            while let Some(c) = self.scan.eat_if(|c| c != '\n') {
                match c {
                    '\\' => drop(self.scan.bump()),
                    '[' | ']' => in_class = c == '[',
                    '/' if !in_class => break,
                    _ => {}
                }
            }
        } else {
            self.delimited(RAW);
        }
        if sections == 2 {
            if partner(open) != open {
                self.blanks();
            } else if self.scan.since(0).ends_with(open) {
                self.scan.at -= 1;
            }
            let start = self.scan.at + 1;
            self.delimited(RAW);
            replacement = Some((start, self.scan.at.saturating_sub(1)));
        }
        let flags = self.scan.take_while(|c| c.is_ascii_alphabetic());
        // With `e` the replacement is code.
        let code = replacement.filter(|_| flags.contains('e'));
        Some(Value::unknown(code.map(|(start, end)| self.within(start, end, Self::expression))))
    }

    /// Reads a stretch of the text, then comes back.
    fn within<T>(&mut self, start: usize, end: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.scan.text, self.scan.at, self.heredocs_end.take());
        self.scan.text = self.scan.text.get(..end).unwrap_or_default();
        self.scan.at = start;
        let inner = read(self);
        (self.scan.text, self.scan.at, self.heredocs_end) = outer;
        inner
    }

    fn heredoc(&mut self) -> Option<Value> {
        let opener = self.scan.nearby();
        let marked = opener.trim_start_matches(['<', '~', '-']);
        let bare = marked.trim_start_matches(['\'', '"']);
        let tag = leading(bare, is_name);
        if tag.is_empty() {
            return None;
        }
        self.scan.at += opener.len() - bare.len() + tag.len();
        self.scan.eat_if(|c| marked.len() > bare.len() && "'\"".contains(c));
        let next_line = || self.scan.rest().find('\n').map(|at| self.scan.at + at + 1);
        let start = self.heredocs_end.or_else(next_line).unwrap_or(self.scan.text.len());
        let (mut end, mut resume) = (start, self.scan.text.len());
        for line in self.scan.text.get(start..)?.split_inclusive('\n') {
            let after = line.trim_start().strip_prefix(tag);
            if let Some(after) = after.filter(|after| {
                after.trim().is_empty() || (self.language == Php && !after.starts_with(is_name))
            }) {
                resume = end + line.len() - if self.language == Php { after.len() } else { 0 };
                break;
            }
            end += line.len();
        }
        let style = if marked.starts_with('\'') { RAW } else { FULL };
        let text = self.within(start, end, |reader| reader.string(None, "", style));
        self.heredocs_end = Some(resume);
        Some(Value::Word(text))
    }

    /// A string between the next character and its partner.
    fn delimited(&mut self, style: Style) -> Word {
        let open = self.scan.bump().unwrap_or('"');
        let nests = (partner(open) != open).then_some(open);
        self.string(nests, partner(open).encode_utf8(&mut [0; 4]), style)
    }

    /// Reads to after `close`, or to the end if that is empty.
    fn string(&mut self, nests: Option<char>, close: &str, style: Style) -> Word {
        let mut word = quoted("");
        let mut open = 0_usize;
        let one_line = self.is(&[Python, JavaScript]) && ["'", "\""].contains(&close);
        while let Some(c) = self.scan.peek().filter(|&c| c != '\n' || !one_line) {
            if !close.is_empty() && self.scan.sees(close) {
                if open == 0 {
                    self.scan.eat(close);
                    break;
                }
                open -= 1;
            }
            if style.interpolates
                && let Some(value) = self.interpolation()
            {
                join(&mut word, value.into_word());
                continue;
            }
            self.scan.bump();
            open += usize::from(Some(c) == nests);
            if c != '\\' {
                push_char(&mut word, c);
            } else if style.escapes {
                self.escape(&mut word);
            } else {
                let kept =
                    self.scan.eat_if(|c| c == '\\' || close.starts_with(c) || Some(c) == nests);
                if kept.is_none() || self.language == Python {
                    push_char(&mut word, '\\');
                }
                kept.into_iter().for_each(|c| push_char(&mut word, c));
            }
        }
        word
    }

    fn escape(&mut self, word: &mut Word) {
        let start = self.scan.at;
        let Some(letter) = self.scan.bump() else { return };
        let decoded = match letter {
            '\n' => return,
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'x' => self.code_point(16, 2),
            'u' => self.code_point(16, 4),
            'U' if self.language == Python => self.code_point(16, 8),
            '0'..='7' => {
                self.scan.at = start;
                self.code_point(8, 3)
            }
            _ => None,
        };
        if decoded.is_none() && self.is(&[Python, Php]) && !"\\'\"$".contains(letter) {
            push_char(word, '\\');
        }
        push_char(word, decoded.unwrap_or(letter));
    }

    fn code_point(&mut self, radix: u32, most: usize) -> Option<char> {
        let braced = self.language != Python && self.scan.eat("{");
        let text = crate::scan::cut(self.scan.rest(), if braced { 8 } else { most });
        let digits = leading(text, |c| c.is_digit(radix));
        self.scan.at += digits.len();
        self.scan.eat_if(|c| braced && c == '}');
        u32::from_str_radix(digits, radix).ok().and_then(char::from_u32)
    }

    fn interpolation(&mut self) -> Option<Value> {
        if self.language == Python && (self.scan.eat("{{") || self.scan.eat("}}")) {
            let brace = if self.scan.since(0).ends_with('{') { "{" } else { "}" };
            return Some(Value::Word(quoted(brace)));
        }
        let opens = match self.language {
            Python => self.scan.eat("{"),
            JavaScript => self.scan.eat("${"),
            Ruby => self.scan.eat("#{"),
            Perl => self.scan.eat("@{") || self.scan.eat("${"),
            _ => self.scan.sees("{$") && self.scan.eat("{"),
        };
        if opens {
            return Some(self.embedded_code());
        }
        if !self.is(&[Perl, Php]) || !self.scan.sees("$") || self.next_name().is_empty() {
            return None;
        }
        let name = self.name();
        self.scan.count(1);
        let value = if self.scan.sees(".") && self.names.contains_key(name) {
            Value::local(name)
        } else {
            self.look_up(name)
        };
        let has_key = self.language == Perl && self.scan.eat("{");
        Some(if has_key { self.subscript(value) } else { value })
    }

    fn embedded_code(&mut self) -> Value {
        if self.language != Python {
            let mut values = values(self.items());
            return if values.len() == 1 { values.swap_remove(0) } else { Value::unknown(values) };
        }
        self.enclosed(true, |reader| {
            let mut value = reader.expression();
            // The format specification is text, with fields of its own.
            loop {
                reader.scan.take_while(|c| !"{}\n".contains(c));
                if !reader.scan.eat("{") {
                    return value;
                }
                value = Value::unknown([value, reader.expression()]);
                reader.scan.eat("}");
            }
        })
    }
}
