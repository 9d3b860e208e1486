//! PowerShell's statements and pipelines.
//!
//! The parser is looser than PowerShell: only a bracket or quote without its partner is a fault.

mod expression;
mod keywords;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashSet;

use crate::Parsed;
use crate::ast::{
    Assignment, Command, CommandKind, Join, Modifier, Part, Redirect, RedirectKind, Script,
    Statement, Word,
};
use crate::scan::{Scanner, command, opaque, output_of, piped, quoted};
use expression::Value;
use words::expandable;

pub(crate) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { scan: Scanner::new(text), arrays: HashSet::new() };
    let mut script = parser.statements();
    while parser.scan.bump().is_some() {
        parser.scan.fail(parser.scan.at - 1, "a bracket is closed but was never opened");
        script.extend(parser.statements());
    }
    parser.scan.finish(script)
}

struct Parser<'a> {
    scan: Scanner<'a>,
    /// Variables that were given a list, and so stand for several words.
    arrays: HashSet<String>,
}

impl Parser<'_> {
    /// Reads up to a closing bracket or the end.
    fn statements(&mut self) -> Script {
        let mut script = Script::new();
        let mut join = Join::Always;
        loop {
            self.blank_lines();
            if matches!(self.scan.peek(), None | Some(')' | '}')) {
                return script;
            }
            let start = self.scan.at;
            let pipeline = self.pipeline();
            self.blanks();
            let background = !self.scan.sees("&&") && self.scan.at > start && self.ends_with_job();
            if !pipeline.is_empty() {
                script.push(Statement { join, pipeline, background, negated: false });
            }
            join = if self.scan.eat("&&") {
                Join::OnSuccess
            } else if self.scan.eat("||") {
                Join::OnFailure
            } else {
                Join::Always
            };
            if self.scan.at == start {
                self.scan.bump();
            }
        }
    }

    /// A trailing `&`, as opposed to the call operator after a block.
    fn ends_with_job(&mut self) -> bool {
        !self.scan.since(0).trim_end().ends_with('}') && self.scan.eat("&")
    }

    /// Reads what follows an opening bracket, and the closing one.
    fn enclosed<T>(&mut self, close: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.scan.at;
        self.scan.enter();
        let inner = read(self);
        self.scan.leave();
        if !self.scan.eat(close) {
            self.scan.fail(start, &format!("a closing `{close}` is missing"));
        }
        inner
    }

    /// Moves to the next line only if `wanted` succeeds there.
    fn further_on(&mut self, wanted: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.scan.at;
        self.blank_lines();
        let found = wanted(self);
        if !found {
            self.scan.at = start;
        }
        found
    }

    fn pipeline(&mut self) -> Vec<Command> {
        if let Some(kind) = self.compound() {
            return vec![command(kind)];
        }
        let mut pipeline = self.element();
        while self.further_on(|parser| !parser.scan.sees("||") && parser.scan.eat("|")) {
            self.blank_lines();
            pipeline.extend(self.element());
        }
        pipeline
    }

    /// One stage of a pipeline, which is several commands if it is a chain of method calls.
    fn element(&mut self) -> Vec<Command> {
        let start = self.scan.at;
        let after_dot = |c: char| c.is_whitespace() || "$({'\"".contains(c);
        let invoked = (self.scan.sees("&") && !self.scan.sees("&&"))
            || (self.scan.sees(".") && self.scan.second().is_some_and(after_dot));
        if invoked {
            self.scan.bump();
            self.blanks();
        }
        let mut commands = if invoked && self.scan.eat("{") {
            let body = self.enclosed("}", Self::statements);
            let mut block = command(CommandKind::Group(body));
            let arguments = self.arguments(&mut block.redirects).0;
            let input = (!arguments.is_empty()).then(|| command(CommandKind::Test(arguments)));
            input.into_iter().chain([block]).collect()
        } else if !invoked && self.starts_expression() {
            self.expression_statement()
        } else {
            return self.program(start).into_iter().collect();
        };
        if let Some(last) = commands.last_mut() {
            while self.redirect(&mut last.redirects) {}
        }
        commands
    }

    fn program(&mut self, start: usize) -> Option<Command> {
        let mut words = self.argument()?;
        let mut redirects = Vec::new();
        let (arguments, end) = self.arguments(&mut redirects);
        words.extend(arguments);
        Some(Command { kind: self.scan.simple_until(start, end, words), redirects })
    }

    /// The arguments, and where the last one ends.
    fn arguments(&mut self, redirects: &mut Vec<Redirect>) -> (Vec<Word>, usize) {
        let (mut words, mut end) = (Vec::new(), self.scan.at);
        loop {
            while self.redirect(redirects) {}
            if self.scan.eat(",") {
                self.blank_lines();
                continue;
            }
            let next = if self.scan.eat("--%") { Some(self.verbatim()) } else { self.argument() };
            let Some(next) = next else { return (words, end) };
            words.extend(next.into_iter().map(expandable));
            end = self.scan.at;
        }
    }

    fn expression_statement(&mut self) -> Vec<Command> {
        let start = self.scan.at;
        let value = self.expression(true);
        let operators = ["=", "+=", "-=", "*=", "/=", "%=", "??="];
        let Some(operator) = operators.into_iter().find(|operator| self.scan.eat(operator)) else {
            return value.into_commands();
        };
        self.blank_lines();
        self.scan.enter();
        let source = self.pipeline();
        self.scan.leave();
        let mut values = values_of(vec![piped(source)]);
        let mut target = value.into_words();
        let [[Part::Variable { name, modifier: Modifier::None, .. }]] =
            target.iter().map(Vec::as_slice).collect::<Vec<_>>()[..]
        else {
            target.extend(values);
            return vec![command(CommandKind::Test(target))];
        };
        if !matches!(operator, "=" | "+=") {
            values = vec![opaque(values)];
        }
        let append = operator == "+=";
        let array = values.len() != 1 || (append && self.arrays.contains(name));
        if array {
            self.arrays.insert(name.clone());
        } else {
            self.arrays.remove(name);
        }
        let assignment = Assignment { name: name.clone(), values, array, append };
        vec![command(self.scan.assignment(start, assignment))]
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        self.blanks();
        let start = self.scan.at;
        let operators = [">>", ">&", ">", "<"];
        let Some((descriptor, kind)) = self.scan.redirection(&operators, "*") else { return false };
        self.blanks();
        let target = match kind {
            RedirectKind::Duplicate => Some(quoted(self.scan.take_while(|c| c.is_ascii_digit()))),
            _ => self.argument().map(|words| expandable(Value::Words(words).into_word())),
        };
        match target {
            Some(target) => redirects.push(Redirect { descriptor, kind, target }),
            None => self.scan.fail(start, "a redirection has no target"),
        }
        true
    }
}

/// What a script evaluates to: its own words if it is only a value, or else its output.
fn values_of(script: Script) -> Vec<Word> {
    let is_value = |statement: &Statement| {
        matches!(statement.pipeline.as_slice(),
            [Command { kind: CommandKind::Value(_), redirects }] if redirects.is_empty())
    };
    if !script.iter().all(is_value) {
        return vec![vec![output_of(script)]];
    }
    let commands = script.into_iter().flat_map(|statement| statement.pipeline);
    let values = commands.filter_map(|command| match command.kind {
        CommandKind::Value(words) => Some(words),
        _ => None,
    });
    values.flatten().collect()
}
