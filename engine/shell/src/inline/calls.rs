//! Members, subscripts and calls, and the command that a call becomes.

use super::expression::{Item, values};
use super::value::{Value, height};
use super::{Reader, environment};
use crate::Dialect::{JavaScript, Perl, Php, Python, Ruby};
use crate::ast::{Modifier, Part, Word};
use crate::scan::{cut, is_name, join, opaque, output_of, quoted, statement};

/// How many calls deep a receiver may be before it runs as a statement of its own.
const MAX_HEIGHT: usize = 8;
/// How much of a chain of calls is repeated in the source of its later calls, in bytes.
const MAX_CHAIN_SOURCE: usize = 512;

/// The module that an import of `path` gives.
pub(super) fn module(path: &str) -> Value {
    Value::named(path.trim_start_matches("node:").replace('/', "."))
}

impl Reader<'_> {
    pub(super) fn postfixes(&mut self, start: usize, mut value: Value) -> Value {
        loop {
            let here = self.scan.at;
            let from = if here - start > MAX_CHAIN_SOURCE { here } else { start };
            let is_name = matches!(value, Value::Name(_));
            if is_name && self.language == JavaScript && self.scan.sees("`") {
                let text = self.literal().map(|value| Item { key: None, value });
                value = self.call_value(from, value, text.into_iter().collect());
                continue;
            }
            if is_name && self.language != Ruby {
                self.scan.take_while(|c| c == ' ');
            }
            value = if self.scan.eat("(") || self.scan.eat("?.(") {
                let arguments = self.items();
                if self.language == JavaScript
                    && self.scan.nearby().trim_start_matches(' ').starts_with('{')
                {
                    // A method's definition, or the condition of a block.
                    return Value::unknown([value].into_iter().chain(values(arguments)));
                }
                self.call_value(from, value, arguments)
            } else if self.scan.eat("[") || (self.opens_hash(&value) && self.scan.eat("{")) {
                self.subscript(value)
            } else if self.member_mark() {
                let name = self.name();
                if self.scan.eat("(") {
                    let arguments = self.items();
                    self.call(from, Some(value), name, arguments)
                } else if self.is(&[Ruby, Perl]) && name.starts_with(char::is_lowercase) {
                    let arguments = self.bare_arguments();
                    self.call(from, Some(value), name, arguments)
                } else {
                    value.member(name)
                }
            } else {
                return value;
            };
            self.scan.count(1);
        }
    }

    /// Whether a brace here is a Perl subscript, as in `$hash{key}`.
    fn opens_hash(&self, value: &Value) -> bool {
        self.language == Perl
            && !matches!(value, Value::Name(_))
            && self.scan.since(0).ends_with(|c| is_name(c) || "}>".contains(c))
    }

    fn member_mark(&mut self) -> bool {
        let start = self.scan.at;
        let marks: &[&str] = match self.language {
            Python => &["."],
            JavaScript => &["?.", "!.", "."],
            Ruby => &["&.", ".", "::"],
            _ => &["->", "?->", "::"],
        };
        if self.language == Ruby && self.scan.nearby().trim_start().starts_with('.') {
            self.skip(true);
        }
        let resume = self.heredocs_end;
        self.blanks();
        let found = !self.scan.sees("..") && marks.iter().any(|mark| self.scan.eat(mark));
        if found {
            self.blanks();
        } else {
            (self.scan.at, self.heredocs_end) = (start, resume);
        }
        found
    }

    pub(super) fn subscript(&mut self, value: Value) -> Value {
        let (start, bare) = (self.scan.at, self.name());
        if self.language == Perl && bare.starts_with(is_name) && self.scan.eat("}") {
            return value.member(bare);
        }
        self.scan.at = start;
        let index = values(self.items());
        match (index.as_slice(), index.first().and_then(Value::text)) {
            ([_], Some(name)) => value.member(name),
            _ if matches!(value, Value::Environment) => {
                self.discard(Value::unknown(index));
                self.unnamed_variable()
            }
            _ => Value::unknown([value].into_iter().chain(index)),
        }
    }

    /// A Perl or Ruby function called without parentheses, or PHP's `echo`.
    pub(super) fn bare_call(&mut self, start: usize, value: Value) -> Value {
        let Value::Name(name) = &value else { return value };
        let calls = match self.language {
            Perl | Ruby => name.starts_with(char::is_lowercase),
            Php => ["echo", "print", "include", "require"].contains(&name.as_str()),
            _ => false,
        };
        let arguments = if calls { self.bare_arguments() } else { Vec::new() };
        // Perl's functions act on `$_` when they are given nothing.
        let alone = calls
            && self.language == Perl
            && !self.scan.nearby().trim_start().starts_with(['(', ':', '-', '=']);
        if arguments.is_empty() && !alone {
            return value;
        }
        self.call_value(start, value, arguments)
    }

    fn bare_arguments(&mut self) -> Vec<Item> {
        let start = self.scan.at;
        let spaced = !self.scan.take_while(|c| c == ' ' || c == '\t').is_empty();
        let name = self.next_name();
        let tight = self.scan.second().is_some_and(|c| !c.is_whitespace() && c != '=');
        let begins = match self.scan.peek() {
            _ if !name.is_empty() && !name.starts_with('%') => {
                name == "my" || !self.is_keyword(name)
            }
            Some('"' | '\'' | '`' | '$' | '@' | '0'..='9') => true,
            Some('(') => spaced && self.language == Ruby,
            Some('{') => self.language == Perl,
            Some('[' | '%' | '/' | '<' | ':' | '*' | '\\') => spaced && tight,
            _ => false,
        };
        let mut arguments = Vec::new();
        if !begins {
            self.scan.at = start;
            return arguments;
        }
        loop {
            let after_block = self.scan.sees("{");
            arguments.push(self.item());
            // Perl puts no comma after a block or a file handle.
            let follows = self.language == Perl
                && arguments.len() == 1
                && (self.scan.nearby().starts_with(['"', '\'', '$', '@'])
                    || (after_block && !self.next_name().is_empty()));
            if !self.symbol(",") && !follows {
                return arguments;
            }
        }
    }

    /// The value, or a stand-in once its calls have been moved out for going too deep.
    pub(super) fn shallow(&mut self, value: Value) -> Value {
        match value {
            Value::Word(word) if height(&word) >= MAX_HEIGHT => {
                self.discard(Value::Word(word));
                Value::unknown([])
            }
            value => value,
        }
    }

    fn call_value(&mut self, start: usize, callee: Value, arguments: Vec<Item>) -> Value {
        match callee {
            Value::Name(path) => match path.rsplit_once('.') {
                Some((owner, name)) => {
                    self.call(start, Some(Value::Name(owner.to_owned())), name, arguments)
                }
                None => self.call(start, None, &path, arguments),
            },
            Value::Word(word) => match word.as_slice() {
                [Part::Variable { name, .. }] if name.starts_with('.') => {
                    self.call(start, None, name.trim_start_matches('.'), arguments)
                }
                _ => self.call(start, Some(Value::Word(word)), "call", arguments),
            },
            callee => self.call(start, Some(callee), "call", arguments),
        }
    }

    pub(super) fn call(
        &mut self,
        start: usize,
        receiver: Option<Value>,
        name: &str,
        mut arguments: Vec<Item>,
    ) -> Value {
        if let Some(value) = self.language_lookup(receiver.as_ref(), name, &mut arguments) {
            self.discard(Value::unknown(values(arguments)));
            return value;
        }
        let language = match self.language {
            Python => "python",
            JavaScript => "node",
            Perl => "perl",
            Ruby => "ruby",
            _ => "php",
        };
        // PHP alone ignores letter case in the names of functions.
        let name = if self.language == Php { name.to_lowercase() } else { name.to_owned() };
        let mut words = vec![quoted(format!("{language}:{name}"))];
        let mut operands = Vec::new();
        match receiver {
            Some(Value::Name(owner)) => words.push(quoted(format!("--in={owner}"))),
            Some(value) => operands.push(self.shallow(Value::Word(value.into_word())).into_word()),
            None => {}
        }
        let mut positional =
            arguments.iter().filter(|item| item.key.is_none()).map(|item| &item.value);
        let is_list = matches!(
            (positional.next(), positional.next()),
            (Some(Value::List(_)), _) | (Some(Value::Word(_)), Some(Value::List(_)))
        );
        for Item { key, value } in arguments {
            match (key, value) {
                // A list given by keyword, as in `run(args=[…])`, would be lost in one word.
                (Some(key), Value::List(items)) => {
                    words.extend(items.into_iter().map(|item| option(&key, item)));
                }
                (Some(key), value) => words.push(option(&key, value.into_word())),
                (None, Value::Object(entries)) => {
                    words.extend(entries.into_iter().map(|(key, value)| option(&key, value)));
                }
                (None, value) => operands.extend(value.into_words()),
            }
        }
        words.extend(is_list.then(|| quoted("--list")));
        words.push(quoted("--"));
        words.extend(operands);
        self.scan.count(words.len());
        Value::Word(vec![output_of(vec![statement(self.scan.simple(start, words))])])
    }

    /// A call that only names a module, a member or a variable of the environment.
    fn language_lookup(
        &self,
        receiver: Option<&Value>,
        name: &str,
        arguments: &mut Vec<Item>,
    ) -> Option<Value> {
        let text = |at: usize| arguments.get(at).and_then(|item| item.value.text());
        match (receiver, name) {
            (Some(Value::Environment), "get" | "fetch") | (_, "getenv") => {
                if arguments.is_empty() {
                    return Some(Value::Environment);
                }
                let Some(name) = text(0).map(str::to_owned) else {
                    return Some(self.unnamed_variable());
                };
                let fallback = (arguments.len() == 2).then(|| arguments.pop()).flatten();
                let modifier =
                    fallback.map_or(Modifier::None, |or| Modifier::Default(or.value.into_word()));
                Some(Value::Word(vec![Part::Variable { name, modifier, quoted: true }]))
            }
            // What an env file holds is read as the environment is: by its names, or with its values.
            (_, "dotenv_values") if arguments.is_empty() || text(0) == Some(".env") => {
                Some(Value::Environment)
            }
            (_, "require" | "import") if self.language == JavaScript => text(0).map(module),
            (_, "__import__" | "import_module") => text(0).map(module),
            (_, "promisify") => match &arguments.first()?.value {
                function @ Value::Name(_) => Some(function.clone()),
                _ => None,
            },
            (None, "getattr") => match &arguments.first()?.value {
                owner @ Value::Name(_) => Some(owner.clone().member(text(1)?)),
                _ => None,
            },
            _ => environment::listing(receiver, name, arguments.first().map(|item| &item.value)),
        }
    }
}

fn option(key: &str, value: Word) -> Word {
    // An argument must not pose as the options that describe the call itself.
    let key = if ["", "in", "list"].contains(&key) { "_" } else { cut(key, 64) };
    let mut word = quoted(format!("--{key}="));
    join(&mut word, if value.is_empty() { opaque([]) } else { value });
    word
}
