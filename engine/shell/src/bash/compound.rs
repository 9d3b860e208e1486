//! Commands that hold other commands.

use super::cursor::Keyword;
use super::list::{nothing, script_of};
use super::word::literal;
use super::{Parser, push};
use crate::ast::{Branch, Command, CommandKind, Part, Script, Word};
use crate::scan::{piped, variable};

impl Parser<'_> {
    /// Reads one command. It moves on unless it stands at an operator or the end of a list.
    pub(super) fn command(&mut self) -> Option<Command> {
        while self.keyword() == Some(Keyword::Not) {
            self.fail_unexpected();
            self.skip_keyword();
            self.skip_blanks();
        }
        let read: fn(&mut Self) -> CommandKind = match self.keyword() {
            None if self.at("(") => Self::parenthesised,
            None => return self.simple(),
            Some(Keyword::If) => Self::if_branches,
            Some(Keyword::Case) => Self::case,
            Some(Keyword::For) => Self::for_loop,
            Some(Keyword::While) => Self::while_loop,
            Some(Keyword::Group) => |parser| CommandKind::Group(parser.group()),
            Some(Keyword::Condition) => Self::condition,
            Some(Keyword::Function) => Self::function,
            Some(Keyword::Coproc) => Self::coprocess,
            Some(Keyword::Not | Keyword::Closer) => {
                self.fail_expected("a command");
                return None;
            }
        };
        if !self.eat("(") {
            self.skip_keyword();
        }
        let kind = self.nested(read)?;
        let mut redirects = Vec::new();
        self.skip_blanks();
        while self.redirect(&mut redirects) {
            self.skip_blanks();
        }
        if !redirects.is_empty() && self.at_word() {
            self.fail_unexpected();
        }
        Some(Command { kind, redirects })
    }

    fn at_compound(&mut self) -> bool {
        use Keyword::{Case, Condition, For, Group, If, While};
        self.at("(") || matches!(self.keyword(), Some(If | Case | For | While | Group | Condition))
    }

    fn expect_word(&mut self, keyword: &str) -> bool {
        let found = self.eat_word(keyword);
        if !found && self.fault.is_none() {
            self.fail_expected(&format!("`{keyword}`"));
        }
        found
    }

    fn parenthesised(&mut self) -> CommandKind {
        let start = self.position - 1;
        if let Some(expression) = self.arithmetic() {
            return CommandKind::Test(vec![vec![Part::Opaque(expression)]]);
        }
        let script = self.script(Some(b')'));
        if script.is_empty() {
            self.fail_expected("a command");
        }
        if !self.eat(")") {
            self.fail_unclosed(start, "`(`");
        }
        CommandKind::Subshell(script)
    }

    fn group(&mut self) -> Script {
        let script = self.body();
        self.expect_word("}");
        script
    }

    fn if_branches(&mut self) -> CommandKind {
        let mut branches = Vec::new();
        loop {
            let condition = self.body();
            self.expect_word("then");
            push(&mut branches, Branch { condition, body: self.body() });
            if !self.eat_word("elif") {
                break;
            }
        }
        if self.eat_word("else") {
            push(&mut branches, Branch { condition: Script::new(), body: self.body() });
        }
        self.expect_word("fi");
        CommandKind::Choice(branches)
    }

    fn while_loop(&mut self) -> CommandKind {
        let condition = self.body();
        CommandKind::Loop(Branch { condition, body: self.do_body() })
    }

    fn do_body(&mut self) -> Script {
        self.expect_word("do");
        let body = self.body();
        self.expect_word("done");
        body
    }

    fn for_loop(&mut self) -> CommandKind {
        self.skip_blanks();
        if self.eat("(") {
            return self.arithmetic_loop();
        }
        let name = literal(&self.required_word("a variable")).unwrap_or_default();
        self.skip_lines();
        let mut items = Vec::new();
        if self.eat_word("in") {
            self.skip_blanks();
            while self.at_word() {
                push(&mut items, self.word());
                self.skip_blanks();
            }
        } else {
            items = vec![vec![variable("@")]];
        }
        CommandKind::For { variable: name, items, body: self.for_body() }
    }

    fn arithmetic_loop(&mut self) -> CommandKind {
        let start = self.position - 1;
        let header = self.arithmetic().unwrap_or_default();
        let semicolons = header.iter().map(|part| match part {
            Part::Quoted(text) => text.matches(';').count(),
            _ => 0,
        });
        if semicolons.sum::<usize>() != 2 {
            self.fail_at(start, format_args!("`for ((` needs three expressions"));
        }
        let condition = script_of(CommandKind::Test(vec![vec![Part::Opaque(header)]]));
        CommandKind::Loop(Branch { condition, body: self.for_body() })
    }

    fn for_body(&mut self) -> Script {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines();
        if self.eat_word("{") { self.group() } else { self.do_body() }
    }

    /// The subject is expanded with the first arm's patterns. An arm that falls through ends its
    /// choice, and the arms after it form another, since at most one body of a choice runs.
    fn case(&mut self) -> CommandKind {
        let mut words = vec![self.required_word("a word")];
        let (mut earlier, mut branches) = (Script::new(), Vec::new());
        self.skip_lines();
        let mut more = self.expect_word("in");
        while more {
            self.skip_lines();
            if self.ahead(|parser| parser.eat_word("esac")) {
                break;
            }
            self.patterns(&mut words);
            let condition = script_of(CommandKind::Test(std::mem::take(&mut words)));
            let mut body = Script::new();
            self.extend_list(&mut body);
            let falls_through = self.eat(";;&") || self.eat(";&");
            let ends_choice = falls_through && !body.is_empty();
            push(&mut branches, Branch { condition, body });
            if ends_choice {
                earlier.extend(script_of(CommandKind::Choice(std::mem::take(&mut branches))));
            }
            more = falls_through || self.eat(";;");
        }
        self.expect_word("esac");
        if !words.is_empty() {
            return CommandKind::Test(words);
        }
        if earlier.is_empty() {
            return CommandKind::Choice(branches);
        }
        if !branches.is_empty() {
            earlier.extend(script_of(CommandKind::Choice(branches)));
        }
        CommandKind::Group(earlier)
    }

    fn patterns(&mut self, words: &mut Vec<Word>) {
        self.eat("(");
        loop {
            push(words, self.required_word("a pattern"));
            self.skip_blanks();
            if !self.eat("|") {
                break;
            }
        }
        if !self.eat(")") {
            self.fail_expected("`)`");
        }
    }

    fn function(&mut self) -> CommandKind {
        let name = self.required_word("a function's name");
        self.eat_empty_parentheses();
        self.function_body(&name)
    }

    pub(super) fn eat_empty_parentheses(&mut self) -> bool {
        self.attempt(|parser| {
            ["(", ")"].iter().all(|token| {
                parser.skip_blanks();
                parser.eat(token)
            })
        })
    }

    pub(super) fn function_body(&mut self, name: &Word) -> CommandKind {
        self.skip_lines();
        if !self.at_compound() {
            self.fail_expected("a function's body");
        }
        let body = Box::new(self.command().unwrap_or_else(nothing));
        CommandKind::Function { name: literal(name).unwrap_or_default(), body }
    }

    fn coprocess(&mut self) -> CommandKind {
        self.skip_blanks();
        self.attempt(|parser| {
            let named = !parser.at_compound() && parser.skip_name() && !parser.at_word();
            parser.skip_blanks();
            named && parser.at_compound()
        });
        CommandKind::Subshell(Vec::from_iter(self.command().map(|command| piped(vec![command]))))
    }
}
