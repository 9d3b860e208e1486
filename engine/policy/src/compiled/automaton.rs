//! Running a compiled regular expression.
//!
//! regex-automata builds each DFA, but loading one of its own costs a validation pass of tens of
//! microseconds, or else `unsafe`. A plain table read with bounds checks needs neither.

use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, meta};
use serde::{Deserialize, Serialize};

/// How every regular expression is parsed. Globs become patterns over bytes, hence no UTF-8 check.
pub(crate) fn syntax() -> syntax::Config {
    syntax::Config::new().utf8(false)
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Matcher<'i> {
    #[serde(borrow)]
    Table(Automaton<'i>),
    /// Its DFA would be too large, so it is compiled when a call needs it.
    Source(&'i str),
}

/// A DFA. A state is the index of its row's first cell; the first row is dead, and the second the start.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Automaton<'i> {
    /// Each byte's column.
    pub columns: &'i [u8],
    /// How many columns there are.
    pub width: u16,
    /// Little-endian `u16`s. A row has the next state for each column, and then
    /// [`Automaton::MATCHED`] and [`Automaton::MATCHES_AT_END`].
    pub cells: &'i [u8],
}

impl Automaton<'_> {
    /// A match ended just before the byte that led here.
    pub const MATCHED: u16 = 1;
    pub const MATCHES_AT_END: u16 = 2;
    pub const DEAD: usize = 0;

    pub fn start(&self) -> usize {
        usize::from(self.width) + 1
    }

    pub fn next(&self, state: usize, byte: u8) -> usize {
        let column = self.columns.get(usize::from(byte)).copied().unwrap_or(0);
        self.cell(state + usize::from(column)).into()
    }

    pub fn has(&self, state: usize, flag: u16) -> bool {
        self.cell(state + usize::from(self.width)) & flag != 0
    }

    fn cell(&self, index: usize) -> u16 {
        self.cells.as_chunks().0.get(index).map_or(0, |cell| u16::from_le_bytes(*cell))
    }

    fn end_of_match(&self, text: &[u8], earliest: bool) -> Option<usize> {
        let (mut state, mut end) = (self.start(), None);
        for (at, byte) in text.iter().enumerate() {
            state = self.next(state, *byte);
            if state == Self::DEAD {
                return end;
            }
            if self.has(state, Self::MATCHED) {
                end = Some(at);
                if earliest {
                    return end;
                }
            }
        }
        if self.has(state, Self::MATCHES_AT_END) { Some(text.len()) } else { end }
    }
}

/// A matcher that is ready to run many times.
pub(crate) enum Running<'i> {
    Table(Automaton<'i>),
    Compiled(meta::Regex),
}

impl<'i> Matcher<'i> {
    pub fn start(self) -> Option<Running<'i>> {
        match self {
            Self::Table(automaton) => Some(Running::Table(automaton)),
            Self::Source(regex) => {
                let config = meta::Config::new().utf8_empty(false);
                let built = meta::Regex::builder().syntax(syntax()).configure(config).build(regex);
                built.ok().map(Running::Compiled)
            }
        }
    }
}

impl Running<'_> {
    /// Whether an unanchored matcher is found in `text`.
    pub fn is_match(&self, text: &[u8]) -> bool {
        match self {
            Self::Table(automaton) => automaton.end_of_match(text, true).is_some(),
            Self::Compiled(regex) => regex.is_match(text),
        }
    }

    /// The length of an anchored matcher's match at the start of `text`.
    pub fn prefix(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Table(automaton) => automaton.end_of_match(text, false),
            Self::Compiled(regex) => {
                regex.find(Input::new(text).anchored(Anchored::Yes)).map(|found| found.end())
            }
        }
    }
}
