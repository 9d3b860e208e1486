//! Expressions: operands, operators and brackets.

use super::Reader;
use super::value::Value;
use crate::Dialect::{JavaScript, Perl, Php, Python, Ruby};
use crate::scan::{is_name, leading, quoted};

/// An argument, or an item of a list or object.
pub(super) struct Item {
    pub key: Option<String>,
    pub value: Value,
}

pub(super) fn values(items: Vec<Item>) -> Vec<Value> {
    items.into_iter().map(|item| item.value).collect()
}

impl<'a> Reader<'a> {
    pub(super) fn expression(&mut self) -> Value {
        self.scan.enter();
        let mut value = self.operand();
        while let Some(operator) = self.operator() {
            self.skip(self.language != Python || self.bracketed);
            let right = self.operand();
            value = match (operator, self.language) {
                ("+", Python | JavaScript | Ruby) | (".", Perl | Php) => value.plus("", right),
                ("/", Python) => value.plus("/", right),
                ("%", Python | Ruby) => value.formatted(right),
                // Asking whether a variable is set reads no value.
                ("in", _) if matches!(right, Value::Environment) => Value::unknown([value]),
                _ => Value::unknown([value, right]),
            };
        }
        self.scan.leave();
        value
    }

    fn operator(&mut self) -> Option<&'a str> {
        self.blanks();
        let start = self.scan.at;
        let words: &[&str] = match self.language {
            Python => &["if", "else", "and", "or", "in", "is", "not"],
            Perl => &["eq", "ne", "lt", "gt", "le", "ge", "cmp", "x"],
            _ => &[],
        };
        if words.contains(&self.next_name()) {
            return Some(self.name());
        }
        let first = self
            .scan
            .eat_if(|c| "+-*/%<>=!&|^?.".contains(c) || (c == ':' && self.language != Python))?;
        // Only these lengthen an operator: in `a=/b/` and `a+-b` the next sign starts an operand.
        self.scan.take_while(|c| c == first || "=~".contains(c) || (first, c) == ('=', '>'));
        Some(self.scan.since(start))
    }

    fn operand(&mut self) -> Value {
        let mut computed = false;
        loop {
            self.blanks();
            self.scan.count(1);
            let start = self.scan.at;
            let name = self.next_name();
            let value = if let Some(literal) = self.literal() {
                literal
            } else if self.is_keyword(name) {
                self.name();
                if name == "end" {
                    return Value::unknown([]);
                }
                computed |= ["not", "typeof", "lambda"].contains(&name);
                continue;
            } else if !name.is_empty() {
                self.named()
            } else if let Some(value) = self.bracket() {
                value
            } else if self.scan.eat("...") || self.scan.eat_if(|c| "*&\\@".contains(c)).is_some() {
                continue;
            } else if self.scan.eat_if(|c| "-+!~".contains(c)).is_some() {
                computed = true;
                continue;
            } else {
                return Value::unknown([]);
            };
            let value = self.postfixes(start, value);
            return if computed { Value::unknown([value]) } else { value };
        }
    }

    /// An operand that starts with an identifier.
    fn named(&mut self) -> Value {
        let start = self.scan.at;
        let name = self.name();
        let after = self.scan.nearby().trim_start_matches([' ', '\t']);
        let assigns =
            after.starts_with('=') && !["==", "=>", "=~"].iter().any(|op| after.starts_with(op));
        let appends = after.starts_with("+=") || after.starts_with(".=");
        if assigns || appends || (self.language == Python && after.starts_with(":=")) {
            self.scan.skip_past("=");
            self.skip(self.language != Python);
            let value = self.expression();
            self.assign(start, name, value, appends);
            return Value::local(name);
        }
        match (name, self.language) {
            ("true" | "false" | "True" | "False", _) => Value::Word(quoted(name.to_lowercase())),
            ("None" | "null" | "undefined" | "nil", _) => Value::unknown([]),
            ("def" | "class", Python | Ruby) | ("function", JavaScript | Php) | ("sub", Perl) => {
                self.definition()
            }
            _ => {
                let value = self.look_up(name);
                self.bare_call(start, value)
            }
        }
    }

    /// Steps over a function's name and parameters, which look like a call.
    fn definition(&mut self) -> Value {
        self.blanks();
        self.scan.take_while(|c| is_name(c) || ".*$?! ".contains(c));
        if self.scan.eat("(") {
            let parameters = self.items();
            self.discard(Value::unknown(values(parameters)));
        }
        self.blanks();
        let body = self.scan.sees("{").then(|| self.bracket()).flatten();
        Value::unknown(body)
    }

    fn bracket(&mut self) -> Option<Value> {
        let open = self.scan.eat_if(|c| "([{".contains(c))?;
        if open == '{' && self.language != Python && !self.starts_object() {
            self.enclosed(false, |reader| reader.statements(None));
            return Some(Value::unknown([]));
        }
        let mut items = self.items();
        if items.iter().any(|item| item.key.is_some()) {
            let entry = |item: Item| (item.key.unwrap_or_default(), item.value.into_word());
            return Some(Value::Object(items.into_iter().map(entry).collect()));
        }
        if open == '(' && items.len() == 1 {
            return items.pop().map(|item| item.value);
        }
        Some(Value::List(items.into_iter().flat_map(|item| item.value.into_words()).collect()))
    }

    fn starts_object(&mut self) -> bool {
        self.skip(true);
        let start = self.scan.at;
        let shorthand = self.language == JavaScript
            && (self.scan.sees("...") || (!self.name().is_empty() && self.scan.sees(",")));
        self.scan.at = start;
        let found = shorthand || self.key().is_some();
        self.scan.at = start;
        found
    }

    /// `name=`, `name:`, `"name":` or `name =>`, as the language writes it.
    fn key(&mut self) -> Option<String> {
        let text = self.scan.nearby();
        let is_mark = |c| "'\":".contains(c);
        let bare = text.strip_prefix(is_mark).unwrap_or(text);
        let name = leading(bare, |c| is_name(c) || (c == '-' && bare.len() < text.len()));
        let mut after = bare.strip_prefix(name).filter(|_| !name.is_empty())?;
        let is_quoted = text.starts_with(['\'', '"']);
        if is_quoted {
            after = after.strip_prefix(text.chars().next()?)?;
        }
        let marks: &[&str] = match self.language {
            Python if is_quoted => &[":"],
            Python => &["="],
            JavaScript => &[":"],
            Perl => &["=>"],
            _ => &["=>", ":"],
        };
        let rest =
            marks.iter().find_map(|mark| after.trim_start_matches(' ').strip_prefix(mark))?;
        (!rest.starts_with(['=', ':'])).then(|| {
            self.scan.at += text.len() - rest.len();
            name.to_owned()
        })
    }

    pub(super) fn item(&mut self) -> Item {
        self.skip(true);
        Item { key: self.key(), value: self.expression() }
    }

    /// Reads from after an opening bracket to after the closing one.
    pub(super) fn items(&mut self) -> Vec<Item> {
        self.enclosed(true, |reader| {
            let mut items = Vec::new();
            loop {
                while reader.symbol(",") || reader.symbol(";") {}
                if reader.at_closer() {
                    return items;
                }
                let mut item = reader.item();
                // Whatever else stands before the comma, such as a lambda's body.
                while !reader.at_closer() && !reader.scan.sees(",") && !reader.scan.sees(";") {
                    let start = reader.scan.at;
                    item.value = if reader.language == Python && reader.keyword("for") {
                        reader.comprehension(item.value)
                    } else {
                        Value::unknown([item.value, reader.expression()])
                    };
                    if reader.scan.at == start {
                        reader.scan.bump();
                    }
                }
                items.push(item);
            }
        })
    }
}
