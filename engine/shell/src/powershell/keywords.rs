//! PowerShell's statements that start with a keyword.

use super::{Parser, values_of};
use crate::ast::{Branch, CommandKind, Script};
use crate::scan::{command, is_name, statement};

impl Parser<'_> {
    /// Takes `keyword` only if one of `openers` follows: otherwise it may name a program.
    fn keyword(&mut self, keyword: &str, openers: &str) -> bool {
        self.further_on(|parser| {
            parser.scan.eat_keyword(keyword, |c| is_name(c) || c == '-') && {
                parser.blank_lines();
                openers.is_empty() || parser.scan.peek().is_some_and(|c| openers.contains(c))
            }
        })
    }

    fn between(&mut self, open: &str, close: &str) -> Script {
        if self.further_on(|parser| parser.scan.eat(open)) {
            self.enclosed(close, Self::statements)
        } else {
            Script::new()
        }
    }

    fn block(&mut self) -> Script {
        self.between("{", "}")
    }

    fn branch(&mut self) -> Branch {
        Branch { condition: self.between("(", ")"), body: self.block() }
    }

    pub(super) fn compound(&mut self) -> Option<CommandKind> {
        if self.scan.sees(":") && self.scan.second().is_some_and(is_name) {
            self.scan.take_while(|c| c == ':' || is_name(c));
            self.blanks();
        }
        if ["return", "throw"].iter().any(|word| self.scan.eat_keyword(word, continues_name)) {
            self.blanks();
        }
        // `exit` stays a command, unless its code is what another command gives.
        self.further_on(|parser| {
            parser.scan.eat_keyword("exit", continues_name) && {
                parser.blanks();
                parser.scan.peek().is_some_and(char::is_alphabetic)
            }
        });
        if !self.scan.peek().is_some_and(|c| c.is_ascii_alphabetic() || c == '[') {
            return None;
        }
        let blocks = ["begin", "process", "end", "clean", "dynamicparam", "trap"];
        Some(if self.keyword("if", "(") {
            self.choice()
        } else if self.keyword("while", "(") || self.keyword("for", "(") {
            CommandKind::Loop(self.branch())
        } else if self.keyword("foreach", "(") {
            self.for_each()
        } else if self.keyword("do", "{") {
            let mut body = self.block();
            if self.keyword("while", "(") || self.keyword("until", "(") {
                body.extend(self.between("(", ")"));
            }
            CommandKind::Group(body)
        } else if self.keyword("switch", "(-") {
            self.switch()
        } else if self.keyword("try", "{") {
            self.attempt()
        } else if self.keyword("param", "(") {
            self.parameters()
        } else if self.keyword("function", "") || self.keyword("filter", "") {
            self.function()
        } else if self.declaration("data") {
            CommandKind::Group(self.block())
        } else if self.declaration("class") || self.declaration("enum") {
            self.members_of_type()
        } else if blocks.iter().any(|name| self.keyword(name, "{[")) {
            self.skip_types();
            CommandKind::Group(self.block())
        } else {
            return None;
        })
    }

    /// Takes `keyword` and the names after it, only if a block follows.
    fn declaration(&mut self, keyword: &str) -> bool {
        self.further_on(|parser| {
            parser.skip_types();
            parser.scan.eat_keyword(keyword, continues_name) && {
                parser.scan.take_while(|c| continues_name(c) || " ,[]".contains(c));
                parser.blank_lines();
                parser.scan.sees("{")
            }
        })
    }

    /// The members' names are no commands. Their values and bodies are taken to run.
    fn members_of_type(&mut self) -> CommandKind {
        self.scan.eat("{");
        CommandKind::Test(self.enclosed("}", Self::items).into_iter().flatten().collect())
    }

    fn choice(&mut self) -> CommandKind {
        let mut branches = vec![self.branch()];
        while self.keyword("elseif", "(") {
            branches.push(self.branch());
        }
        if self.keyword("else", "{") {
            branches.push(Branch { condition: Script::new(), body: self.block() });
        }
        CommandKind::Choice(branches)
    }

    fn for_each(&mut self) -> CommandKind {
        self.scan.eat("(");
        let (variable, items) = self.enclosed(")", |parser| {
            parser.skip_types();
            parser.scan.eat("$");
            let variable = parser.variable_name();
            parser.keyword("in", "");
            (variable, values_of(parser.statements()))
        });
        CommandKind::For { variable, items, body: self.block() }
    }

    fn switch(&mut self) -> CommandKind {
        let mut subject = Vec::new();
        while !self.scan.sees("{")
            && let Some(words) = self.argument()
        {
            subject.extend(words);
            self.blank_lines();
        }
        let mut script = vec![statement(CommandKind::Test(subject))];
        if self.scan.eat("{") {
            // Every clause that matches runs, so each is a choice of its own.
            self.enclosed("}", |parser| {
                loop {
                    while parser.further_on(|parser| parser.scan.eat(";")) {}
                    parser.blank_lines();
                    let Some(pattern) = parser.argument() else { break };
                    let condition = vec![statement(CommandKind::Test(pattern))];
                    let clause = Branch { condition, body: parser.block() };
                    script.push(statement(CommandKind::Choice(vec![clause])));
                }
            });
        }
        CommandKind::Group(script)
    }

    fn attempt(&mut self) -> CommandKind {
        let mut script = self.block();
        while self.keyword("catch", "{[") {
            self.skip_types();
            let condition = vec![statement(CommandKind::Test(Vec::new()))];
            let handler = Branch { condition, body: self.block() };
            script.push(statement(CommandKind::Choice(vec![handler])));
        }
        if self.keyword("finally", "{") {
            script.extend(self.block());
        }
        CommandKind::Group(script)
    }

    /// A caller may pass anything, so defaults are evaluated but assign nothing.
    fn parameters(&mut self) -> CommandKind {
        let mut words = Vec::new();
        if self.further_on(|parser| parser.scan.eat("(")) {
            words = self.enclosed(")", Self::items).into_iter().flatten().collect();
        }
        CommandKind::Test(words)
    }

    fn function(&mut self) -> CommandKind {
        let name = self.scan.take_while(continues_name);
        let name = name.rsplit(':').next().unwrap_or(name).to_owned();
        let parameters = self.parameters();
        let mut body = self.block();
        if parameters != CommandKind::Test(Vec::new()) {
            body.insert(0, statement(parameters));
        }
        CommandKind::Function { name, body: Box::new(command(CommandKind::Group(body))) }
    }

    fn skip_types(&mut self) {
        loop {
            self.blank_lines();
            if !self.scan.eat(",") && self.type_name().is_none() {
                return;
            }
        }
    }
}

fn continues_name(c: char) -> bool {
    is_name(c) || "-.:\\/".contains(c)
}
