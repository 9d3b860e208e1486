//! `[[ … ]]`, in which `<`, `>`, `(` and `&&` are not what they are elsewhere.

use super::word::Context;
use super::{Parser, push};
use crate::ast::{CommandKind, Word};

const UNARY_TESTS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";
const BINARY_TESTS: &[&str] =
    &["=", "==", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

impl Parser<'_> {
    /// Keeps the operands and drops the operators.
    pub(super) fn condition(&mut self) -> CommandKind {
        let mut operands = Vec::new();
        let mut open = 0_usize;
        loop {
            self.skip_lines();
            if self.eat("(") {
                open += 1;
            } else if !self.eat_word("!") {
                self.test(&mut operands);
                while open > 0 && self.eat(")") {
                    open -= 1;
                    self.skip_lines();
                }
                if !(self.eat("&&") || self.eat("||")) {
                    break;
                }
            }
        }
        if open > 0 {
            self.fail_expected("`)`");
        }
        if !self.eat_word("]]") {
            self.fail_expected("`]]`");
        }
        CommandKind::Test(operands)
    }

    fn test(&mut self, operands: &mut Vec<Word>) {
        let mut context = Context::Word;
        if !self.eat_unary_test() {
            self.operand(operands, context);
            self.skip_blanks();
            if self.eat_word("=~") {
                context = Context::Regex;
            } else if !self.eat_binary_test() {
                return;
            }
        }
        self.operand(operands, context);
        self.skip_lines();
    }

    fn eat_unary_test(&mut self) -> bool {
        let is_test = |byte| UNARY_TESTS.contains(&byte);
        self.attempt(|parser| {
            parser.eat("-") && parser.eat_if(is_test).is_some() && !parser.at_word()
        })
    }

    fn eat_binary_test(&mut self) -> bool {
        self.eat("<") || self.eat(">") || BINARY_TESTS.iter().any(|test| self.eat_word(test))
    }

    fn operand(&mut self, operands: &mut Vec<Word>, context: Context) {
        self.skip_blanks();
        let mut word = Word::new();
        if !self.ahead(|parser| parser.eat_word("]]")) {
            self.extend_word(&mut word, context);
        }
        if word.is_empty() {
            self.fail_expected("an operand");
        } else {
            push(operands, word);
        }
    }
}
