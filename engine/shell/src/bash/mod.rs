//! The bash parser: recursive descent straight over the text, with no token stream, because what
//! a character means in bash depends on where the grammar stands.
//!
//! Nothing here returns an error. A reader that meets one records it, returns what it has, and
//! leaves the offending token to the nearest enclosing script, which skips it and reads on.

mod compound;
mod condition;
mod cursor;
mod escapes;
mod expansion;
mod heredoc;
mod list;
mod redirect;
mod simple;
mod word;

use crate::{Fault, MAX_DEPTH, Parsed};
use heredoc::Heredoc;

pub(crate) fn parse(text: &str) -> Parsed {
    let lines = text.replace("\r\n", "\n");
    let budget = Budget { depth: MAX_DEPTH, reread: lines.len() + (1 << 16), tiny: 1 << 16 };
    let mut parser = Parser { text: &lines, budget, ..Parser::default() };
    parser.eat("\u{feff}");
    let mut script = parser.script(None);
    parser.fill_script(&mut script);
    if let Some(fault) = &mut parser.fault {
        for (removed, _) in text.match_indices("\r\n") {
            fault.offset += usize::from(removed < fault.offset);
        }
    }
    Parsed { script, fault: parser.fault }
}

/// What is left of the limits that bound the stack, the time and the memory.
#[derive(Clone, Copy, Default)]
struct Budget {
    /// Levels of nesting.
    depth: usize,
    /// Bytes that may be read again after a wrong guess, such as arithmetic for `((a) | b)`.
    reread: usize,
    /// Commands of a few bytes, each of which takes a hundred times its length in the tree.
    tiny: usize,
}

#[derive(Default)]
struct Parser<'a> {
    text: &'a str,
    position: usize,
    budget: Budget,
    fault: Option<Fault>,
    /// Every here-document so far, which the tree names by index until it is filled in.
    heredocs: Vec<Heredoc>,
    /// The here-documents whose bodies start after the next newline.
    pending: Vec<usize>,
    in_substitution: bool,
}

/// A place to come back to.
#[derive(Clone, Copy)]
struct Mark {
    position: usize,
    pending: usize,
    faultless: bool,
}

impl Parser<'_> {
    fn fail_at(&mut self, offset: usize, cause: std::fmt::Arguments) {
        if self.fault.is_none() {
            self.fault = Some(Fault { offset, cause: cause.to_string() });
        }
    }

    fn fail_unclosed(&mut self, offset: usize, opener: &str) {
        self.fail_at(offset, format_args!("{opener} is never closed"));
    }

    fn fail_expected(&mut self, wanted: &str) {
        if self.fault.is_none() {
            let token = self.describe_token();
            self.fail_at(self.position, format_args!("{wanted} is missing before {token}"));
        }
    }

    fn fail_unexpected(&mut self) {
        if self.fault.is_none() {
            let token = self.describe_token();
            self.fail_at(self.position, format_args!("{token} is out of place"));
        }
    }

    /// Runs `read` one level down. Past the limit it does not run, and the caller, having taken
    /// the opening token, reads the contents as if they stood at its own level.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.budget.depth == 0 {
            self.fail_at(self.position, format_args!("it nests more than {MAX_DEPTH} levels deep"));
            return None;
        }
        self.budget.depth -= 1;
        let result = read(self);
        self.budget.depth += 1;
        Some(result)
    }

    /// Reads a text derived from the one at `offset`, such as the inside of backticks.
    fn derived<T>(&mut self, text: &str, offset: usize, read: fn(&mut Parser) -> T) -> T {
        let mut inner = Parser { text, budget: self.budget, ..Parser::default() };
        let result = read(&mut inner);
        self.budget = inner.budget;
        if let Some(fault) = inner.fault {
            let offset = self.text.floor_char_boundary(offset + fault.offset);
            self.fault.get_or_insert(Fault { offset, ..fault });
        }
        result
    }

    fn mark(&self) -> Mark {
        let faultless = self.fault.is_none();
        Mark { position: self.position, pending: self.pending.len(), faultless }
    }

    /// Whether a reading may still be tried and taken back.
    fn may_guess(&mut self) -> bool {
        if self.budget.reread == 0 {
            self.fail_at(self.position, format_args!("it is too tangled to read"));
        }
        self.budget.reread > 0
    }

    /// Pays for reading `length` bytes a second time, unless the budget is spent.
    fn may_reread(&mut self, length: usize) -> bool {
        let allowed = self.may_guess();
        self.budget.reread = self.budget.reread.saturating_sub(length);
        allowed
    }

    /// Takes back everything since `mark`, faults included, unless the budget is spent.
    fn rewind(&mut self, mark: Mark) -> bool {
        if !self.may_reread(self.position - mark.position) {
            return false;
        }
        self.position = mark.position;
        self.pending.truncate(mark.pending);
        if mark.faultless {
            self.fault = None;
        }
        true
    }
}

/// Pushes with a capacity that doubles from one: most of the tree's vectors hold a single item,
/// and `Vec` would start them at four.
fn push<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len().max(1));
    }
    items.push(item);
}
