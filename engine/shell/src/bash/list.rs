//! Scripts, lists and pipelines, and recovery from a token that is out of place.

use super::cursor::Keyword;
use super::{Parser, push};
use crate::ast::{Command, CommandKind, Join, Part, Redirect, RedirectKind, Script, Statement};
use crate::scan::{command, piped, statement};

/// The script that runs `kind` alone.
pub(super) fn script_of(kind: CommandKind) -> Script {
    vec![statement(kind)]
}

/// The command that does nothing.
pub(super) fn nothing() -> Command {
    command(CommandKind::Simple(Default::default()))
}

impl Parser<'_> {
    /// Reads to the end of the text or up to `closer`, skipping whatever is out of place.
    pub(super) fn script(&mut self, closer: Option<u8>) -> Script {
        let mut script = Script::new();
        loop {
            self.extend_list(&mut script);
            if self.peek().is_none() || self.peek() == closer {
                return script;
            }
            self.fail_unexpected();
            match self.keyword() {
                Some(_) => self.skip_keyword(),
                None => self.position += 1,
            }
        }
    }

    /// Reads a list that must hold a command.
    pub(super) fn body(&mut self) -> Script {
        let mut script = Script::new();
        self.extend_list(&mut script);
        if script.is_empty() {
            self.fail_expected("a command");
            script.push(piped(vec![nothing()]));
        }
        script
    }

    /// Reads statements up to a token that ends a list.
    pub(super) fn extend_list(&mut self, script: &mut Script) {
        self.skip_lines();
        while !self.at_list_end() {
            let first = script.len();
            self.chain(script);
            if self.eat("&") {
                // zsh disowns a job with `&!` or `&|`.
                let _ = self.eat_word("!") || self.eat("|");
                send_to_background(script, first);
            } else if !(self.at_list_end() || self.at("\n") || self.eat(";")) {
                self.fail_unexpected();
            }
            self.skip_lines();
        }
    }

    fn at_list_end(&mut self) -> bool {
        match self.peek() {
            None | Some(b')') => true,
            Some(b';') => self.at(";;") || self.at(";&"),
            Some(_) => self.keyword() == Some(Keyword::Closer),
        }
    }

    /// Reads pipelines joined by `&&` and `||`.
    fn chain(&mut self, script: &mut Script) {
        let mut join = Join::Always;
        loop {
            let negated = self.at("!");
            let pipeline = self.pipeline();
            if !pipeline.is_empty() {
                push(script, Statement { join, pipeline, negated, background: false });
            }
            join = if self.eat("&&") {
                Join::OnSuccess
            } else if self.eat("||") {
                Join::OnFailure
            } else {
                return;
            };
            self.skip_lines();
        }
    }

    fn pipeline(&mut self) -> Vec<Command> {
        if self.skip_prefixes() && matches!(self.peek(), None | Some(b';' | b'\n')) {
            return vec![nothing()];
        }
        let mut pipeline = Vec::new();
        loop {
            if let Some(command) = self.command() {
                push(&mut pipeline, command);
            }
            self.skip_blanks();
            if self.at("||") || !self.eat("|") {
                return pipeline;
            }
            if self.eat("&")
                && let Some(command) = pipeline.last_mut()
            {
                let target = vec![Part::Bare("1".to_owned())];
                let errors = Redirect { descriptor: 2, kind: RedirectKind::Duplicate, target };
                push(&mut command.redirects, errors);
            }
            self.skip_lines();
        }
    }

    /// Skips any `!` and `time`. `!(a)` counts, as it runs `a` unless extglob is on.
    fn skip_prefixes(&mut self) -> bool {
        let mut found = false;
        while self.eat_word("!") || self.eat_time() {
            self.skip_blanks();
            found = true;
        }
        found
    }

    /// Takes the keyword `time`. With other options than its own, the program is meant.
    fn eat_time(&mut self) -> bool {
        self.attempt(|parser| {
            if !parser.eat_word("time") {
                return false;
            }
            for option in ["-p", "--"] {
                parser.skip_blanks();
                parser.eat_word(option);
            }
            parser.skip_blanks();
            !parser.at("-")
        })
    }
}

/// `&` applies to the whole chain from `first` on, which shares one shell.
fn send_to_background(script: &mut Script, first: usize) {
    if script.len() > first + 1 {
        let kind = CommandKind::Group(script.drain(first..).collect());
        script.push(statement(kind));
    }
    if let Some(statement) = script.get_mut(first) {
        statement.background = true;
    }
}
