//! A regular expression to a small DFA, and to the literals that any match must hold.

use std::cell::RefCell;

use indexmap::IndexSet;
use regex_automata::Anchored;
use regex_automata::dfa::{Automaton as _, StartKind, dense};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::{start, syntax};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::compiled::{self, Automaton, GRAM, Matcher};

/// A regular expression that needs more than this is refused.
const MAX_NFA_BYTES: usize = 1 << 20;
/// One whose DFA needs more than this is compiled when a call needs it.
const MAX_DFA_BYTES: usize = 256 << 10;
const MAX_ALTERNATIVES: usize = 64;

thread_local! {
    /// Setting up its tables for Unicode takes longer than compiling a usual pattern does.
    static NFA_COMPILER: RefCell<thompson::Compiler> = RefCell::new(NFA::compiler());
}

/// Alternatives, one of which any match satisfies by holding all of its lower-case literals.
pub(super) type Literals = Vec<Vec<Vec<u8>>>;

/// `\w`, `\d`, `\s` and `\b` over ASCII. Their Unicode forms make automata a hundred times larger.
pub(super) fn with_ascii_classes(regex: &str) -> String {
    let (mut ascii, mut characters) = (String::new(), regex.chars());
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        let class = match escaped {
            Some('w') => "[[:word:]]",
            Some('W') => "[[:^word:]]",
            Some('d') => "[[:digit:]]",
            Some('D') => "[[:^digit:]]",
            Some('s') => "[[:space:]]",
            Some('S') => "[[:^space:]]",
            Some('b') if !characters.as_str().starts_with('{') => r"(?-u:\b)",
            Some('B') => r"(?-u:\B)",
            _ => "",
        };
        ascii.push_str(class);
        ascii.extend([Some(character), escaped].into_iter().flatten().filter(|_| class.is_empty()));
    }
    ascii
}

/// Why a regular expression cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum RegexError {
    /// Only the kind of mistake, since the problem has a span of its own.
    #[error("{0}")]
    Syntax(String),
    #[error("it would take more than {} MiB to run", MAX_NFA_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Record(#[from] postcard::Error),
}

pub(super) fn parse(regex: &str) -> Result<Hir, RegexError> {
    syntax::parse_with(regex, &compiled::syntax()).map_err(|error| {
        RegexError::Syntax(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            error => error.to_string(),
        })
    })
}

/// The bytes of the [`Matcher`] record for `regex`. The size of what it builds is added to `work`.
pub(super) fn matcher(
    regex: &str,
    hir: &Hir,
    anchored: bool,
    work: &mut usize,
) -> Result<Vec<u8>, RegexError> {
    let config = thompson::Config::new()
        .utf8(false)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(MAX_NFA_BYTES));
    let nfa = NFA_COMPILER.with_borrow_mut(|it| it.configure(config).build_from_hir(hir).ok());
    *work += nfa.as_ref().map_or(MAX_NFA_BYTES, NFA::memory_usage);
    let nfa = nfa.ok_or(RegexError::TooLarge)?;
    let record = tabulate(&nfa, anchored, work)
        .unwrap_or_else(|| postcard::to_stdvec(&Matcher::Source(regex)));
    Ok(record?)
}

fn tabulate(nfa: &NFA, anchored: bool, work: &mut usize) -> Option<postcard::Result<Vec<u8>>> {
    let (kind, mode) = if anchored {
        (StartKind::Anchored, Anchored::Yes)
    } else {
        (StartKind::Unanchored, Anchored::No)
    };
    let limit = Some(MAX_DFA_BYTES);
    let config = dense::Config::new()
        .start_kind(kind)
        .accelerate(false)
        .dfa_size_limit(limit)
        .determinize_size_limit(Some(4 * MAX_DFA_BYTES));
    let dfa = dense::Builder::new().configure(config).build_from_nfa(nfa).ok();
    *work += dfa.as_ref().map_or(2 * MAX_DFA_BYTES, dense::DFA::memory_usage);
    let dfa = dfa?;
    let classes = dfa.byte_classes();
    let columns: Vec<u8> = (0..=u8::MAX).map(|byte| classes.get(byte)).collect();
    let samples: Vec<u8> = classes.representatives(..).filter_map(|unit| unit.as_u8()).collect();

    let row = samples.len() + 1;
    let start = dfa.start_state(&start::Config::new().anchored(mode)).ok()?;
    // The states in the order of their rows, which follow the dead one.
    let (mut states, mut cells) = (IndexSet::from([start]), vec![0; row]);
    while let Some(state) = states.get_index(cells.len() / row - 1).copied() {
        let matched = dfa.is_match_state(state);
        for next in samples.iter().map(|byte| dfa.next_state(state, *byte)) {
            // A search only asks whether there is a match, so it needs no state after the first.
            let is_dead = dfa.is_dead_state(next) || matched && !anchored;
            let number = if is_dead { 0 } else { 1 + states.insert_full(next).0 };
            cells.push(u16::try_from(number * row).ok()?);
        }
        let at_end = dfa.is_match_state(dfa.next_eoi_state(state));
        cells.push(
            (u16::from(matched) * Automaton::MATCHED)
                | (u16::from(at_end) * Automaton::MATCHES_AT_END),
        );
    }
    let cells: Vec<_> = cells.into_iter().flat_map(u16::to_le_bytes).collect();
    let automaton =
        Automaton { columns: &columns, width: samples.len().try_into().ok()?, cells: &cells };
    Some(postcard::to_stdvec(&Matcher::Table(automaton)))
}

pub(super) fn literals(hir: &Hir) -> Literals {
    match hir.kind() {
        HirKind::Capture(capture) => literals(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => literals(&repetition.sub),
        HirKind::Alternation(choices) if choices.len() <= MAX_ALTERNATIVES => {
            choices.iter().flat_map(literals).collect()
        }
        HirKind::Concat(parts) => literals_of_sequence(parts),
        _ => vec![fixed_text(hir).into_iter().collect()],
    }
}

fn literals_of_sequence(parts: &[Hir]) -> Literals {
    let is_usable = |literals: &Vec<Vec<u8>>| literals.iter().any(|literal| literal.len() >= GRAM);
    let (mut certain, mut run, mut choice) = (Vec::new(), Vec::new(), None);
    for part in parts {
        if let Some(text) = fixed_text(part) {
            run.extend(text);
            continue;
        }
        certain.push(std::mem::take(&mut run));
        match literals(part) {
            only if only.len() == 1 => certain.extend(only.into_iter().flatten()),
            several if several.iter().all(is_usable) => choice = choice.or(Some(several)),
            _ => {}
        }
    }
    certain.push(run);
    let choice = choice.unwrap_or_else(|| vec![Vec::new()]);
    choice.into_iter().map(|literals| [literals, certain.clone()].concat()).collect()
}

/// The text that `hir` matches, if there is only one once ASCII case is ignored.
fn fixed_text(hir: &Hir) -> Option<Vec<u8>> {
    match hir.kind() {
        HirKind::Literal(literal) => Some(literal.0.to_ascii_lowercase()),
        // `(?i)k` and `(?i)s` also match one sign each outside ASCII, which no command is spelt with.
        HirKind::Class(Class::Unicode(class)) => match class.ranges() {
            [upper, lower, signs @ ..]
                if upper.len() == 1
                    && lower.len() == 1
                    && upper.start().to_ascii_lowercase() == lower.start()
                    && signs.iter().all(|sign| {
                        sign.len() == 1 && matches!(sign.start(), '\u{17F}' | '\u{212A}')
                    }) =>
            {
                Some(vec![lower.start() as u8])
            }
            _ => None,
        },
        _ => None,
    }
}
