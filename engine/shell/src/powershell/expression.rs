//! PowerShell's expressions: operators, members and .NET calls.

use super::words::{expandable, is_dash, is_quote};
use super::{Parser, values_of};
use crate::ast::{Command, CommandKind, Modifier, Part, Word};
use crate::scan::{command, is_name, join, leading, literal, opaque, output_of, piped, quoted};

/// How much of a chain of calls is repeated in the source of its later calls, in bytes.
const MAX_CHAIN_SOURCE: usize = 512;

pub(super) enum Value {
    /// One word, or a list's items.
    Words(Vec<Word>),
    /// Method calls, each fed by its receiver. As a pipeline, a chain of any length stays flat.
    Calls(Vec<Command>),
}

impl Value {
    fn one(word: Word) -> Self {
        Self::Words(vec![word])
    }

    pub fn into_words(self) -> Vec<Word> {
        match self {
            Self::Words(words) => words,
            Self::Calls(calls) => vec![vec![output_of(vec![piped(calls)])]],
        }
    }

    pub fn into_word(self) -> Word {
        <[Word; 1]>::try_from(self.into_words()).map_or_else(opaque, |[word]| word)
    }

    pub fn into_commands(self) -> Vec<Command> {
        match self {
            Self::Words(words) => {
                vec![command(CommandKind::Value(words.into_iter().map(expandable).collect()))]
            }
            Self::Calls(calls) => calls,
        }
    }

    /// A member or an element of the value.
    fn derived(self, index: Vec<Word>) -> Self {
        let mut word = self.into_word();
        match word.as_mut_slice() {
            [Part::Variable { modifier: Modifier::Derived(using), .. }] => {
                using.extend(index.into_iter().flatten());
            }
            [Part::Variable { modifier, .. }] => *modifier = Modifier::Derived(index.concat()),
            _ => word = opaque([word].into_iter().chain(index)),
        }
        Self::one(word)
    }
}

/// Whether `token` is a number, with any type or unit after it. `7z` is a program.
fn is_number(token: &str) -> bool {
    let token = token.to_ascii_lowercase();
    if let Some(digits) = token.strip_prefix("0x").or_else(|| token.strip_prefix("0b")) {
        return u64::from_str_radix(digits.trim_end_matches(['l', 'u']), 16).is_ok();
    }
    let digits = token.trim_end_matches(|c| "kmgtpbdlusyn".contains(c));
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') && digits.parse::<f64>().is_ok()
}

impl<'a> Parser<'a> {
    pub(super) fn starts_expression(&self) -> bool {
        let token = leading(self.scan.nearby(), |c| is_name(c) || ".\\:".contains(c));
        is_number(token.split_once("..").map_or(token, |(from, _)| from))
            || self.scan.peek().is_some_and(|c| "$([{@!,+".contains(c) || is_dash(c) || is_quote(c))
    }

    /// Operands and the operators between them. In a call's arguments a comma is none.
    pub(super) fn expression(&mut self, commas: bool) -> Value {
        let mut value = self.list(commas);
        loop {
            self.blanks();
            // The last part of `a ? b : c` may start a line, as a loop's `:label` does.
            self.further_on(|parser| parser.scan.sees(": "));
            let Some(operator) = self.operator() else { return value };
            self.blank_lines();
            let (mut left, right) = (value.into_words(), self.list(commas).into_words());
            match (operator, left.as_mut_slice(), right.len()) {
                ("+", [word], 1) => join(word, right.into_iter().flatten().collect()),
                ("+", [] | [_, _, ..], _) => left.extend(right),
                _ => left = vec![opaque(left.into_iter().chain(right))],
            }
            value = Value::Words(left);
        }
    }

    fn operator(&mut self) -> Option<&'a str> {
        let start = self.scan.at;
        let redirects = self.scan.sees("*>");
        if self.scan.second() == Some('=') || self.scan.sees("??=") || redirects {
            return None;
        }
        if self.scan.eat_if(is_dash).is_some() {
            self.scan.take_while(char::is_alphabetic);
        } else if !self.scan.eat("..") && !self.scan.eat("??") {
            self.scan.eat_if(|c| "+*/%?:".contains(c))?;
        }
        Some(self.scan.since(start))
    }

    fn list(&mut self, commas: bool) -> Value {
        let mut value = self.unary();
        while commas && self.scan.eat(",") {
            self.blank_lines();
            let mut words = value.into_words();
            words.extend(self.unary().into_words());
            value = Value::Words(words);
        }
        value
    }

    fn unary(&mut self) -> Value {
        let (mut computed, mut attributes) = (false, Vec::new());
        let value = loop {
            let start = self.scan.at;
            if self.scan.eat_if(|c| is_dash(c) || "!+".contains(c)).is_some() {
                self.scan.take_while(char::is_alphabetic);
                computed = true;
            } else if let Some(arguments) = self.attribute() {
                attributes.extend(arguments);
            } else if let Some(name) = self.type_name() {
                // Without `::` it is a cast, which leaves the value as it is.
                if self.scan.sees("::") {
                    break self.members(start, Value::Words(Vec::new()), Some(name));
                }
            } else if !self.scan.eat(",") {
                break self.operand().unwrap_or_else(|| {
                    let is_fraction = self.scan.second().is_some_and(|c| c.is_ascii_digit());
                    let has_number =
                        self.scan.peek().is_some_and(|c| is_name(c) || c == '.' && is_fraction);
                    Value::one(if has_number {
                        quoted(self.scan.take_number())
                    } else {
                        opaque([])
                    })
                });
            }
            self.blanks();
        };
        computed |= self.scan.eat("++") || self.scan.eat("--");
        self.blanks();
        self.scan.count(1);
        if computed || !attributes.is_empty() {
            return Value::one(opaque(attributes.into_iter().chain(value.into_words())));
        }
        value
    }

    /// `[Name(…)]`. It gives the arguments that are more than text, such as a block that is run.
    fn attribute(&mut self) -> Option<Vec<Word>> {
        let name = leading(self.scan.nearby().strip_prefix('[')?, |c| is_name(c) || c == '.');
        self.scan.eat(&format!("[{name}(")).then_some(())?;
        let arguments = self.enclosed("]", |parser| {
            let items = parser.enclosed(")", Self::items);
            parser.blank_lines();
            items
        });
        Some(arguments.into_iter().flatten().filter(|word| literal(word).is_none()).collect())
    }

    /// `[Name]`, or an attribute with its arguments.
    pub(super) fn type_name(&mut self) -> Option<&'a str> {
        let start = self.scan.at;
        self.scan.eat("[").then_some(())?;
        let name = self.scan.take_while(|c| is_name(c) || ". ".contains(c));
        let mut open = 1;
        while open > 0 {
            if self.string().is_some() {
                continue;
            }
            match self.scan.bump() {
                Some('[') => open += 1,
                Some(']') => open -= 1,
                Some(_) => {}
                None => {
                    self.scan.fail(start, "a closing `]` is missing");
                    break;
                }
            }
        }
        Some(name.trim())
    }

    /// A string, variable or bracketed value, with its members.
    pub(super) fn operand(&mut self) -> Option<Value> {
        let start = self.scan.at;
        let words = if ["(", "$(", "@("].iter().any(|open| self.scan.eat(open)) {
            values_of(self.enclosed(")", Self::statements))
        } else if self.scan.eat("{") {
            vec![vec![Part::Opaque(vec![output_of(self.enclosed("}", Self::statements))])]]
        } else if self.scan.eat("@{") {
            vec![opaque(self.enclosed("}", Self::entries))]
        } else {
            vec![self.string().or_else(|| self.variable())?]
        };
        Some(self.members(start, Value::Words(words), None))
    }

    fn members(&mut self, start: usize, mut value: Value, mut class: Option<&str>) -> Value {
        // Held back so that `a().b.c()` extends one pipeline.
        let mut indexes: Option<Vec<Word>> = None;
        loop {
            let from = self.scan.at;
            if self.scan.eat("[") || self.scan.eat("?[") {
                let index = self.enclosed("]", Self::items);
                indexes.get_or_insert_default().extend(index.into_iter().flatten());
                continue;
            }
            let Some(member) = self.member() else { break };
            let class = class.take().map(|class| class.to_lowercase() + ".").unwrap_or_default();
            let arguments = if self.scan.eat("(") {
                self.enclosed(")", Self::items).into_iter().flatten().collect()
            } else if self.scan.sees("{") && !class.ends_with('.') {
                self.scan.bump();
                vec![opaque([vec![output_of(self.enclosed("}", Self::statements))]])]
            } else {
                let computed = literal(&member).is_none().then_some(member);
                indexes.get_or_insert_default().extend(computed);
                continue;
            };
            let mut calls = match (value, indexes.take()) {
                (Value::Calls(mut calls), index) => {
                    let index = index.filter(|words| !words.is_empty());
                    calls.extend(index.map(|words| command(CommandKind::Test(words))));
                    calls
                }
                (value, Some(index)) => value.derived(index).into_commands(),
                (_, None) if !class.is_empty() => Vec::new(),
                (value, None) => value.into_commands(),
            };
            let mut program = quoted(format!("dotnet:{}", class.trim_start_matches("system.")));
            join(&mut program, literal(&member).map(str::to_lowercase).map_or(member, quoted));
            let from = if from - start > MAX_CHAIN_SOURCE { from } else { start };
            let words = [vec![program], arguments].into_iter().flatten().collect();
            calls.push(command(self.scan.simple(from, words)));
            value = Value::Calls(calls);
        }
        match indexes {
            Some(index) => value.derived(index),
            None => value,
        }
    }

    /// The name after `.` or `::`.
    fn member(&mut self) -> Option<Word> {
        let start = self.scan.at;
        ["::", "?.", "."].iter().find(|mark| self.scan.eat(mark))?;
        if self.scan.nearby().starts_with(['\r', '\n']) {
            self.blank_lines();
        }
        let name = self.scan.take_while(is_name);
        let member = if name.is_empty() {
            self.string().or_else(|| self.variable())
        } else {
            Some(quoted(name))
        };
        if member.is_none() {
            self.scan.at = start;
        }
        member
    }

    /// Expressions between commas, up to a closing bracket.
    pub(super) fn items(&mut self) -> Vec<Vec<Word>> {
        let mut items = Vec::new();
        loop {
            self.blank_lines();
            let start = self.scan.at;
            if matches!(self.scan.peek(), None | Some(')' | ']' | '}')) {
                return items;
            }
            if !self.scan.eat(",") && !self.scan.eat("=") {
                items.push(self.expression(false).into_words());
            }
            if self.scan.at == start {
                self.scan.bump();
            }
        }
    }

    /// A hashtable's keys and values.
    fn entries(&mut self) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.blank_lines();
            let start = self.scan.at;
            if matches!(self.scan.peek(), None | Some(')' | '}')) {
                return words;
            }
            if self.scan.eat("=") {
                self.blank_lines();
                words.extend(values_of(vec![piped(self.pipeline())]));
            } else if let Some(key) = self.operand() {
                words.extend(key.into_words());
            } else if self.scan.take_while(is_name).is_empty() && self.scan.at == start {
                self.scan.bump();
            }
        }
    }
}
