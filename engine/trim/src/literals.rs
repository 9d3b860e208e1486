//! Finding any of a few plain texts, with next to nothing to build first.

use aho_corasick::packed::{Config, Searcher};
use aho_corasick::{AhoCorasick, MatchKind, Span};

/// A set of texts.
pub(crate) enum Literals {
    Vectorised(Searcher),
    /// For many texts, or a processor without vector instructions.
    Automaton(AhoCorasick),
}

impl Literals {
    pub fn new(texts: &[&str]) -> Option<Self> {
        texts.first()?;
        let packed = Config::new().heuristic_pattern_limits(false).builder().extend(texts).build();
        packed.map(Self::Vectorised).or_else(|| {
            let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(texts);
            built.ok().map(Self::Automaton)
        })
    }

    /// Where the first of them starts, at or after `from`.
    pub fn find(&self, text: &[u8], from: usize) -> Option<usize> {
        let span = Span::from(from.min(text.len())..text.len());
        let found = match self {
            Self::Vectorised(searcher) => searcher.find_in(text, span),
            Self::Automaton(automaton) => automaton.find(aho_corasick::Input::new(text).span(span)),
        };
        found.map(|found| found.start())
    }
}
