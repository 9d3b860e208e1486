//! What the PowerShell, cmd and inline parsers share: a cursor that enforces the limits, and
//! builders for the tree.

use crate::ast::{
    Assignment, Command, CommandKind, Modifier, Part, RedirectKind, Script, Simple, Statement, Word,
};
use crate::{Fault, MAX_DEPTH, Parsed};

/// The most pieces of syntax that are read, which bounds the memory that a tree takes.
const MAX_PIECES: usize = 100_000;

/// A position in a text. Past a limit it stays at the end, so that every loop stops.
#[derive(Default)]
pub(crate) struct Scanner<'a> {
    /// May be cut short for a while, to read a stretch whose end is already known.
    pub text: &'a str,
    pub at: usize,
    depth: usize,
    pieces: usize,
    stopped: bool,
    fault: Option<Fault>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        Self { text, at, ..Self::default() }
    }

    /// A scanner for text made from this one's, which draws on the same limits.
    pub fn lend<'b>(&self, text: &'b str) -> Scanner<'b> {
        Scanner { depth: self.depth, pieces: self.pieces, ..Scanner::new(text) }
    }

    /// Takes over what a lent scanner used and found, placing its fault at `offset`.
    pub fn take_back(&mut self, lent: Scanner<'_>, offset: usize) {
        self.pieces = lent.pieces;
        self.stopped |= lent.stopped;
        if let Some(fault) = lent.fault {
            self.fail(offset, &fault.cause);
        }
    }

    pub fn finish(self, script: Script) -> Parsed {
        Parsed { script, fault: self.fault }
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).filter(|_| !self.stopped).unwrap_or_default()
    }

    /// The start of the rest, for a look ahead that must not make parsing quadratic.
    pub fn nearby(&self) -> &'a str {
        cut(self.rest(), 256)
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn second(&self) -> Option<char> {
        self.rest().chars().nth(1)
    }

    pub fn sees(&self, prefix: &str) -> bool {
        self.rest().starts_with(prefix)
    }

    pub fn bump(&mut self) -> Option<char> {
        self.eat_if(|_| true)
    }

    pub fn eat_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.peek().filter(|&c| wanted(c))?;
        self.at += next.len_utf8();
        Some(next)
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.sees(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Takes `keyword` in either letter case, unless a character that `continues` it follows.
    pub fn eat_keyword(&mut self, keyword: &str, continues: impl Fn(char) -> bool) -> bool {
        let found = self.rest().split_at_checked(keyword.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(keyword) && !tail.starts_with(continues)
        });
        self.at += if found { keyword.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken = leading(self.rest(), wanted);
        self.at += taken.len();
        taken
    }

    pub fn take_line(&mut self) -> &'a str {
        self.take_while(|c| c != '\n')
    }

    /// Takes a number in any base, with its fraction and its unit.
    pub fn take_number(&mut self) -> &'a str {
        let start = self.at;
        self.take_while(is_name);
        if self.second().is_some_and(|c| c.is_ascii_digit()) && self.eat(".") {
            self.take_while(is_name);
        }
        self.since(start)
    }

    /// Takes one of `operators`, which may follow a digit or one of the other `streams`.
    pub fn redirection(
        &mut self,
        operators: &[&str],
        streams: &str,
    ) -> Option<(u32, RedirectKind)> {
        let start = self.at;
        let stream = self.eat_if(|c| c.is_ascii_digit() || streams.contains(c));
        let Some(operator) = operators.iter().find(|operator| self.eat(operator)) else {
            self.at = start;
            return None;
        };
        let kind = match *operator {
            "<" => RedirectKind::Read,
            ">" => RedirectKind::Replace,
            ">>" => RedirectKind::Append,
            _ => RedirectKind::Duplicate,
        };
        Some((
            stream.and_then(|c| c.to_digit(10)).unwrap_or(operator.starts_with('>').into()),
            kind,
        ))
    }

    /// Moves past the next `end`, or to the end of the text if there is none.
    pub fn skip_past(&mut self, end: &str) -> bool {
        let found = self.rest().find(end);
        self.at += found.map_or(self.rest().len(), |offset| offset + end.len());
        found.is_some()
    }

    pub fn fail(&mut self, offset: usize, cause: &str) {
        self.fault.get_or_insert_with(|| Fault { offset, cause: cause.to_owned() });
    }

    /// Goes one level deeper. [`Self::leave`] must follow.
    pub fn enter(&mut self) {
        self.depth += 1;
        self.count(1);
        if self.depth > MAX_DEPTH {
            self.stop(&format!("it is nested more than {MAX_DEPTH} deep"));
        }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn count(&mut self, pieces: usize) {
        self.pieces += pieces;
        if self.pieces > MAX_PIECES {
            self.stop(&format!("it has more than {MAX_PIECES} parts"));
        }
    }

    fn stop(&mut self, cause: &str) {
        self.fail(self.at, cause);
        self.stopped = true;
    }

    /// The command whose text runs from `start` to here.
    pub fn simple(&self, start: usize, words: Vec<Word>) -> CommandKind {
        self.simple_until(start, self.at, words)
    }

    pub fn simple_until(&self, start: usize, end: usize, words: Vec<Word>) -> CommandKind {
        let source = self.source(start, end);
        CommandKind::Simple(Simple { assignments: Vec::new(), words, source })
    }

    /// The assignment whose text runs from `start` to here.
    pub fn assignment(&self, start: usize, assignment: Assignment) -> CommandKind {
        let source = self.source(start, self.at);
        CommandKind::Simple(Simple { assignments: vec![assignment], words: Vec::new(), source })
    }

    fn source(&self, start: usize, end: usize) -> String {
        cut(self.text.get(start..end).unwrap_or_default(), Simple::MAX_SOURCE).trim_end().to_owned()
    }
}

pub(crate) fn cut(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

/// The longest start of `text` whose characters are all `wanted`.
pub(crate) fn leading(text: &str, wanted: impl Fn(char) -> bool) -> &str {
    text.split(|c| !wanted(c)).next().unwrap_or_default()
}

pub(crate) fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(crate) fn command(kind: CommandKind) -> Command {
    Command { kind, redirects: Vec::new() }
}

pub(crate) fn piped(pipeline: Vec<Command>) -> Statement {
    Statement { pipeline, ..Statement::default() }
}

pub(crate) fn statement(kind: CommandKind) -> Statement {
    piped(vec![command(kind)])
}

pub(crate) fn quoted(text: impl Into<String>) -> Word {
    vec![Part::Quoted(text.into())]
}

pub(crate) fn variable(name: impl Into<String>) -> Part {
    Part::Variable { name: name.into(), modifier: Modifier::None, quoted: true }
}

pub(crate) fn output_of(script: Script) -> Part {
    Part::Substitution { script, quoted: true }
}

/// The text of a word that is nothing but quoted text.
pub(crate) fn literal(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Quoted(text)] => Some(text),
        _ => None,
    }
}

/// What a copy of a word that holds no command costs, in pieces of syntax.
pub(crate) fn weight(word: &Word) -> usize {
    let of_part = |part: &Part| match part {
        Part::Quoted(text) | Part::Bare(text) => text.len() / 64,
        Part::Opaque(inner) | Part::Variable { modifier: Modifier::Default(inner), .. } => {
            weight(inner)
        }
        _ => 0,
    };
    word.iter().map(|part| 1 + of_part(part)).sum()
}

pub(crate) fn push_char(word: &mut Word, c: char) {
    match word.last_mut() {
        Some(Part::Quoted(text)) => text.push(c),
        _ => word.push(Part::Quoted(c.into())),
    }
}

/// Adds `parts` to `word`, merging quoted text.
pub(crate) fn join(word: &mut Word, parts: Word) {
    for part in parts {
        if literal(word) == Some("") {
            word.clear();
        }
        match (word.last_mut(), part) {
            (Some(Part::Quoted(text)), Part::Quoted(more)) => text.push_str(&more),
            (Some(_), Part::Quoted(more)) if more.is_empty() => {}
            (_, part) => word.push(part),
        }
    }
}

/// An unknown value made from `words`. It stays flat however often it is made from itself.
pub(crate) fn opaque(words: impl IntoIterator<Item = Word>) -> Word {
    let mut kept = Word::new();
    for part in words.into_iter().flatten() {
        match part {
            Part::Opaque(inner) if kept.is_empty() => kept = inner,
            Part::Opaque(inner) => kept.extend(inner),
            Part::Bare(_) | Part::Quoted(_) => {}
            part => kept.push(part),
        }
    }
    vec![Part::Opaque(kept)]
}

/// Makes `*` and `?` live, as they are for Windows commands whether quoted or not.
pub(crate) fn with_wildcards(word: Word) -> Word {
    let is_wild = |c| matches!(c, '*' | '?');
    let mut parts = Word::with_capacity(word.len());
    for part in word {
        match part {
            Part::Quoted(text) if text.contains(is_wild) && could_be_path(&text) => {
                for piece in text.split_inclusive(is_wild) {
                    let plain = piece.trim_end_matches(is_wild);
                    parts.extend((!plain.is_empty()).then(|| Part::Quoted(plain.into())));
                    match (parts.last_mut(), piece.chars().last().filter(|&c| is_wild(c))) {
                        (Some(Part::Bare(run)), Some(wild)) => run.push(wild),
                        (_, wild) => parts.extend(wild.map(|c| Part::Bare(c.into()))),
                    }
                }
            }
            part => parts.push(part),
        }
    }
    parts
}

fn could_be_path(text: &str) -> bool {
    text.len() <= Simple::MAX_SOURCE && !text.contains('\n')
}
