//! The Windows command interpreter's syntax: lists, blocks, `if`, `for` and `set`.

#[cfg(test)]
mod tests;
mod words;

use crate::Parsed;
use crate::ast::{
    Assignment, Branch, Command, CommandKind, Join, Part, Redirect, RedirectKind, Script,
    Statement, Word,
};
use crate::scan::{self, Scanner, literal, opaque, quoted, statement, with_wildcards};

pub(crate) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { scan: Scanner::new(text), blocks: 0, loop_variables: Vec::new() };
    let script = parser.lines();
    parser.scan.finish(script)
}

struct Parser<'a> {
    scan: Scanner<'a>,
    /// How many parentheses are open. Outside them `)` is an ordinary character.
    blocks: usize,
    loop_variables: Vec<char>,
}

impl Parser<'_> {
    fn lines(&mut self) -> Script {
        let mut script = Script::new();
        loop {
            self.scan.take_while(char::is_whitespace);
            if self.scan.peek().is_none() || self.closes_block() {
                return script;
            }
            script.extend(self.line());
        }
    }

    fn closes_block(&self) -> bool {
        self.blocks > 0 && self.scan.sees(")")
    }

    /// The rest of a line, which is also how far the body of an `if` or `for` reaches.
    fn line(&mut self) -> Script {
        let mut script = Script::new();
        let mut join = Join::Always;
        loop {
            let mut pipeline: Vec<Command> = self.command().into_iter().collect();
            while !self.scan.sees("||") && self.scan.eat("|") {
                pipeline.extend(self.command());
            }
            if !pipeline.is_empty() {
                script.push(Statement { join, pipeline, ..Statement::default() });
            }
            let joins = [("&&", Join::OnSuccess), ("||", Join::OnFailure), ("&", Join::Always)];
            match joins.into_iter().find(|(operator, _)| self.scan.eat(operator)) {
                Some((_, next)) => join = next,
                None => return script,
            }
        }
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.scan.eat_keyword(keyword, |c| !c.is_whitespace() && !"(/".contains(c))
    }

    fn command(&mut self) -> Option<Command> {
        let mut redirects = Vec::new();
        loop {
            self.scan.take_while(|c| " \t\r@,;=".contains(c));
            if !self.redirect(&mut redirects) && !self.keyword("call") {
                break;
            }
        }
        if self.scan.sees(":") || self.keyword("rem") {
            self.scan.take_line();
            return (!redirects.is_empty())
                .then(|| Command { kind: self.scan.simple(self.scan.at, Vec::new()), redirects });
        }
        self.scan.enter();
        let start = self.scan.at;
        let kind = if self.scan.eat("(") {
            Some(CommandKind::Group(self.parenthesised(Self::lines)))
        } else if self.keyword("if") {
            Some(self.choice())
        } else if self.keyword("for") {
            Some(self.for_loop())
        } else {
            self.set().or_else(|| self.simple(&mut redirects))
        };
        while self.redirect(&mut redirects) {}
        self.scan.leave();
        let kind = kind.or_else(|| redirects.first().map(|_| self.scan.simple(start, Vec::new())));
        Some(Command { kind: kind?, redirects })
    }

    /// Reads what follows an opening parenthesis, and the closing one.
    fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.scan.at;
        self.blocks += 1;
        let inner = read(self);
        self.blocks -= 1;
        if !self.scan.eat(")") {
            self.scan.fail(start, "a parenthesis is never closed");
        }
        inner
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Option<CommandKind> {
        let start = self.scan.at;
        let (mut words, mut end) = (Vec::new(), start);
        loop {
            while self.redirect(redirects) {}
            let from = self.scan.at;
            let Some(word) = self.word() else { break };
            end = self.scan.at;
            match words::unglue(self.scan.since(from), words.is_empty()) {
                Some(pieces) => words.extend(pieces),
                None => words.push(with_wildcards(word)),
            }
        }
        (!words.is_empty()).then(|| self.scan.simple_until(start, end, words))
    }

    /// `set X=y`. Without `=` it lists variables, and is left to be read as a program.
    fn set(&mut self) -> Option<CommandKind> {
        let start = self.scan.at;
        if !self.keyword("set") {
            return None;
        }
        self.blanks();
        let computed = ["/a", "/p"].iter().any(|switch| self.scan.eat_keyword(switch, |_| false));
        self.blanks();
        let in_quotes = self.scan.eat("\"");
        let name = self.scan.take_while(|c| !"=\n&|<>\"".contains(c));
        if !self.scan.eat("=") {
            self.scan.at = start;
            return None;
        }
        let mut value = self.text(in_quotes, |_| false);
        if let Some(Part::Quoted(last)) = value.last_mut() {
            last.truncate(last.trim_end().len());
        }
        let values = vec![if computed { opaque([value]) } else { with_wildcards(value) }];
        let name = name.trim().to_uppercase();
        Some(self.scan.assignment(start, Assignment { name, values, array: false, append: false }))
    }

    fn choice(&mut self) -> CommandKind {
        let mut branches = Vec::new();
        loop {
            let condition = vec![statement(CommandKind::Test(self.condition()))];
            branches.push(Branch { condition, body: self.line() });
            if !self.keyword("else") {
                break;
            }
            if !self.keyword("if") {
                branches.push(Branch { condition: Script::new(), body: self.line() });
                break;
            }
        }
        CommandKind::Choice(branches)
    }

    fn condition(&mut self) -> Vec<Word> {
        while self.keyword("/i") || self.keyword("not") {}
        if ["exist", "defined", "errorlevel", "cmdextversion"].iter().any(|test| self.keyword(test))
        {
            return self.word().into_iter().collect();
        }
        let left = self.text(false, |c| c.is_whitespace() || c == '=');
        self.blanks();
        if !self.scan.eat("==") {
            self.scan.take_while(char::is_alphabetic);
        }
        [left].into_iter().chain(self.word()).collect()
    }

    fn for_loop(&mut self) -> CommandKind {
        let start = self.scan.at;
        let (mut switches, mut argument) = (String::new(), None);
        let letter = loop {
            self.blanks();
            let after = self.scan.nearby().trim_start_matches('%');
            if self.scan.sees("%") && after.chars().nth(1).is_some_and(char::is_whitespace) {
                self.scan.take_while(|c| c == '%');
                break self.scan.bump();
            }
            let Some(word) = self.word() else { break None };
            match literal(&word).filter(|text| text.starts_with('/')) {
                Some(switch) => switches.push_str(&switch.to_lowercase()),
                None => argument = Some(word),
            }
        };
        let opened = self.keyword("in") && {
            self.blanks();
            self.scan.eat("(")
        };
        let mut items = Vec::new();
        if opened {
            items = self.parenthesised(|parser| parser.items(&switches, argument));
        }
        if !self.keyword("do") {
            self.scan.fail(start, "a `for` lacks its `in (…) do`");
        }
        // `tokens=` gives further fields to the letters that follow.
        let fields = if switches.contains("/f") { 8 } else { 1 };
        let outer = self.loop_variables.len();
        self.loop_variables.extend(letter.into_iter().flat_map(|c| (c..=char::MAX).take(fields)));
        let body = self.line();
        self.loop_variables.truncate(outer);
        CommandKind::For { variable: format!("%{}", letter.unwrap_or('_')), items, body }
    }

    fn items(&mut self, switches: &str, argument: Option<Word>) -> Vec<Word> {
        let mut items = Vec::new();
        let root = argument.unwrap_or_else(|| quoted("."));
        loop {
            self.scan.take_while(|c| c.is_whitespace() || ",;".contains(c));
            let (start, is_text) = (self.scan.at, self.scan.sees("\""));
            if switches.contains("/f") && self.scan.peek().is_some_and(|c| "'`".contains(c)) {
                items.push(self.command_output());
                continue;
            }
            let mut item = self.text(false, |c| c.is_whitespace() || ",;".contains(c));
            if self.scan.at == start {
                return items;
            }
            if switches.contains("/f") && !is_text {
                let redirects =
                    vec![Redirect { descriptor: 0, kind: RedirectKind::Read, target: item }];
                let read = Command { kind: self.scan.simple(start, Vec::new()), redirects };
                item = vec![scan::output_of(vec![scan::piped(vec![read])])];
            } else if switches.contains("/l") {
                item = opaque([item]);
            } else if switches.contains("/r") {
                self.scan.count(scan::weight(&root));
                item = [root.clone(), quoted("\\**\\"), item].concat();
            }
            items.push(with_wildcards(item));
        }
    }

    /// The `'command'` of `for /f`, which a second interpreter reads once carets are removed.
    fn command_output(&mut self) -> Word {
        let quote = self.scan.bump().unwrap_or('\'');
        let start = self.scan.at;
        let mut end = start;
        while self.scan.skip_past(quote.encode_utf8(&mut [0; 4])) {
            end = self.scan.at - 1;
            if self.scan.nearby().trim_start().starts_with(')') {
                break;
            }
        }
        let text = self.scan.text.get(start..end).unwrap_or_default();
        let text = text.replace("^^", "\0").replace('^', "").replace('\0', "^");
        let loop_variables = self.loop_variables.clone();
        let mut inner = Parser { scan: self.scan.lend(&text), blocks: 0, loop_variables };
        let script = inner.lines();
        self.scan.take_back(inner.scan, start);
        vec![Part::Substitution { script, quoted: false }]
    }
}
