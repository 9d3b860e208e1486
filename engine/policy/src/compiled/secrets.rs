//! Finding secrets in text.
//!
//! One automaton for all signatures would take megabytes. Instead, the first bytes of each word
//! pick the few signatures that could start there, and only those run.

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::automaton::{Matcher, Running};
use super::{Key, Policy, Ref};

/// A secret must show within this many bytes, which keeps the scan linear.
const MAX_TRIED_BYTES: usize = 4096;
/// One that fills most of them, such as a large key, is followed this far.
const MAX_SECRET_BYTES: usize = 64 << 10;

/// How much of what stands before a match `unless_after` sees.
const LOOK_BACK_BYTES: usize = 80;

/// What a signature is used for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// Stopping calls and commits, and masking.
    Stop,
    /// Masking alone.
    Mask,
    /// Finding the values to mask in the project's files of these names.
    Learn(Vec<String>),
}

/// Up to 32 signatures of one purpose, a bit for each.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SignatureGroup<'i> {
    pub purpose: Purpose,
    /// For each of the first [`SignatureGroup::PREFIX`] positions and each byte, the signatures
    /// that may have it there, as little-endian `u32`s.
    pub masks: &'i [u8],
    /// The same, smaller and coarser: for each byte and position, a clear bit if a signature whose
    /// number leaves that remainder by 8 may have it there.
    pub sieve: &'i [u8],
    /// Each [`Signature`]. Most texts need none.
    pub signatures: Ref,
}

/// A kind of secret, and its [`Matcher`]s.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature<'i> {
    pub kind: &'i str,
    pub prefix: Option<Ref>,
    pub value: Ref,
    pub suffix: Option<Ref>,
    pub unless: Vec<Ref>,
    pub unless_after: Vec<Ref>,
}

/// A secret that was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret<'p> {
    /// The name of its signature.
    pub kind: &'p str,
    /// Where it is.
    pub bytes: Range<usize>,
}

impl<'p> SignatureGroup<'p> {
    pub const SIZE: usize = 32;
    pub const PREFIX: usize = 4;

    /// Each place in `text` whose first bytes fit some signatures, with those. Few places do, so this
    /// goes before the test for the start of a word, which no processor could predict.
    fn candidates(&self, text: &[u8]) -> impl Iterator<Item = (usize, u32)> {
        let tables = self.masks.as_chunks::<4>().0.as_chunks::<256>().0;
        let possible = move |at: usize| {
            // Only a signature that may have ended by then takes any byte after the text's end.
            let start = tables
                .iter()
                .zip(text.get(at..).unwrap_or_default().iter().chain(&[0; SignatureGroup::PREFIX]));
            let masks = start.filter_map(|(table, byte)| table.get(usize::from(*byte)));
            (at, masks.fold(u32::MAX, |all, mask| all & u32::from_le_bytes(*mask)))
        };
        let (blocks, _) = text.as_chunks::<{ SignatureGroup::PREFIX }>();
        let first_start = |block: usize| (block * Self::PREFIX).saturating_sub(Self::PREFIX - 1);
        let starts = self.sifted(blocks).flat_map(move |it| first_start(it)..first_start(it + 1));
        starts.chain(first_start(blocks.len())..text.len()).map(possible).filter(|(_, it)| *it != 0)
    }

    /// The blocks in which the prefix of a signature may end, by the shift-or method.
    fn sifted(&self, blocks: &[[u8; SignatureGroup::PREFIX]]) -> impl Iterator<Item = usize> {
        let sieve = self.sieve.as_chunks::<4>().0.first_chunk::<256>();
        let (mut rest, mut ruled_out) = (blocks.iter(), u64::MAX);
        std::iter::from_fn(move || {
            let (sieve, mut state) = (sieve?, ruled_out);
            let row =
                |byte: &u8| sieve.get(usize::from(*byte)).map_or(0, |it| u32::from_le_bytes(*it));
            rest.find(|block| {
                state = block.iter().fold(state, |state, byte| state << 8 | u64::from(row(byte)));
                (state >> 24) as u32 != u32::MAX
            })?;
            ruled_out = state;
            Some(blocks.len() - rest.len() - 1)
        })
    }

    pub fn first_kind(&self, policy: &'p Policy) -> Option<&'p str> {
        Some(policy.get::<Vec<Signature<'p>>>(self.signatures)?.first()?.kind)
    }

    pub fn scan(&self, policy: &'p Policy, text: &[u8], found: &mut Vec<Secret<'p>>) {
        let signatures = LazyCell::new(|| {
            let listed: Vec<Signature<'p>> = policy.get(self.signatures).unwrap_or_default();
            Vec::from_iter(listed.into_iter().map(|signature| Finder::new(signature, policy)))
        });
        let mut resume = 0;
        for (at, possible) in self.candidates(text) {
            if at < resume {
                continue;
            }
            let finders = signatures.iter().enumerate().filter(|(bit, _)| possible >> bit & 1 == 1);
            let secret = finders.into_iter().find_map(|(_, finder)| finder.secret_at(text, at));
            resume = secret.as_ref().map_or(resume, |secret| secret.bytes.end);
            found.extend(secret);
        }
    }
}

/// A matcher that is opened, and so checked for damage, when it is first needed.
struct Lazy<'p> {
    policy: &'p Policy,
    at: Ref,
    running: OnceCell<Option<Running<'p>>>,
}

impl Lazy<'_> {
    fn get(&self) -> Option<&Running<'_>> {
        self.running.get_or_init(|| self.policy.get(self.at).and_then(Matcher::start)).as_ref()
    }

    /// Where its match at `start` ends.
    fn end(&self, text: &[u8], start: usize) -> Option<usize> {
        let (running, rest) = (self.get()?, text.get(start..)?);
        let within = |most: usize| running.prefix(rest.get(..most).unwrap_or(rest));
        let length = within(MAX_TRIED_BYTES)?;
        let longer = (length > MAX_TRIED_BYTES / 2).then(|| within(MAX_SECRET_BYTES)).flatten();
        Some(start + longer.unwrap_or(length))
    }
}

/// A [`Signature`], ready to run.
struct Finder<'p> {
    kind: &'p str,
    prefix: Option<Lazy<'p>>,
    value: Lazy<'p>,
    suffix: Option<Lazy<'p>>,
    unless: Vec<Lazy<'p>>,
    unless_after: Vec<Lazy<'p>>,
}

impl<'p> Finder<'p> {
    fn new(signature: Signature<'p>, policy: &'p Policy) -> Self {
        let lazy = |at| Lazy { policy, at, running: OnceCell::new() };
        Self {
            kind: signature.kind,
            prefix: signature.prefix.map(lazy),
            value: lazy(signature.value),
            suffix: signature.suffix.map(lazy),
            unless: signature.unless.into_iter().map(lazy).collect(),
            unless_after: signature.unless_after.into_iter().map(lazy).collect(),
        }
    }

    fn secret_at(&self, text: &[u8], at: usize) -> Option<Secret<'p>> {
        // A name may end a longer word, as in `PGPASSWORD`.
        let start = match &self.prefix {
            Some(prefix) => prefix.end(text, at)?,
            None => Some(at).filter(|at| starts_word(text, *at))?,
        };
        let end = self.value.end(text, start).filter(|end| *end > start)?;
        self.suffix.as_ref().map_or(Some(end), |suffix| suffix.end(text, end))?;
        let is_in = |matchers: &[Lazy<'_>], part: Range<usize>| {
            let part = text.get(part).unwrap_or_default();
            matchers.iter().filter_map(Lazy::get).any(|matcher| matcher.is_match(part))
        };
        let is_harmless = is_in(&self.unless, start..end)
            || is_in(&self.unless_after, start.saturating_sub(LOOK_BACK_BYTES)..start);
        (!is_harmless).then_some(Secret { kind: self.kind, bytes: start..end })
    }
}

fn starts_word(text: &[u8], at: usize) -> bool {
    let is_capital = text.get(at).is_some_and(u8::is_ascii_uppercase);
    match text.get(..at).unwrap_or_default() {
        // An escape in a string, and the end of a colour code.
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'[' | b';' | b'0'..=b'9', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric() || last.is_ascii_lowercase() && is_capital,
    }
}

impl Policy {
    pub(super) fn signature_groups(&self, table: u8) -> Vec<SignatureGroup<'_>> {
        self.find(Key::Secrets(table)).unwrap_or_default()
    }

    /// The secrets in `text` that are certain enough to stop for, in order, by the signatures of
    /// table `table`.
    pub fn secrets(&self, table: u8, text: &[u8]) -> Vec<Secret<'_>> {
        let mut found = Vec::new();
        for group in self.signature_groups(table).iter().filter(|it| it.purpose == Purpose::Stop) {
            group.scan(self, text, &mut found);
        }
        found.sort_by_key(|secret| secret.bytes.start);
        found
    }
}
