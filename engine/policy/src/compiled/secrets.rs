//! Finding secrets in text.
//!
//! One automaton for all signatures would take megabytes. Instead, the first bytes of each word
//! pick the few signatures that could start there, and only those run.

use std::cell::LazyCell;
use std::collections::BTreeMap;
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    /// The signatures that may start with the first bytes of `text`.
    fn possible(&self, text: &[u8]) -> u32 {
        let (masks, mut possible) = (self.masks.as_chunks().0, u32::MAX);
        for position in 0..Self::PREFIX {
            // Only a signature that may have ended by then takes any byte after the text's end.
            let byte = text.get(position).map_or(0, |byte| usize::from(*byte));
            possible &= masks.get(position << 8 | byte).map_or(0, |mask| u32::from_le_bytes(*mask));
        }
        possible
    }

    pub fn signatures(&self, policy: &'p Policy) -> Vec<Signature<'p>> {
        policy.get(self.signatures).unwrap_or_default()
    }

    pub fn scan(&self, policy: &'p Policy, text: &[u8], found: &mut Vec<Secret<'p>>) {
        let signatures = LazyCell::new(|| self.signatures(policy));
        let (mut finder, mut resume) = (Finder { policy, text, opened: BTreeMap::new() }, 0);
        for at in 0..text.len() {
            let possible = self.possible(text.get(at..).unwrap_or_default());
            if possible == 0 || at < resume {
                continue;
            }
            let mut fitting =
                signatures.iter().enumerate().filter(|(bit, _)| possible >> bit & 1 == 1);
            let secret = fitting.find_map(|(_, signature)| finder.secret_at(signature, at));
            resume = secret.as_ref().map_or(resume, |secret| secret.bytes.end);
            found.extend(secret);
        }
    }
}

/// Runs signatures on one text.
struct Finder<'p, 't> {
    policy: &'p Policy,
    text: &'t [u8],
    /// A matcher is opened, and so checked for damage, when it is first needed.
    opened: BTreeMap<Ref, Option<Running<'p>>>,
}

impl<'p> Finder<'p, '_> {
    fn open(&mut self, matcher: Ref) -> Option<&Running<'p>> {
        let start = || self.policy.get(matcher).and_then(Matcher::start);
        self.opened.entry(matcher).or_insert_with(start).as_ref()
    }

    /// Where the match at `start` ends.
    fn end(&mut self, matcher: Ref, start: usize) -> Option<usize> {
        let (rest, running) = (self.text.get(start..)?, self.open(matcher)?);
        let within = |most: usize| running.prefix(rest.get(..most).unwrap_or(rest));
        let length = within(MAX_TRIED_BYTES)?;
        let longer = (length > MAX_TRIED_BYTES / 2).then(|| within(MAX_SECRET_BYTES)).flatten();
        Some(start + longer.unwrap_or(length))
    }

    fn is_in(&mut self, matchers: &[Ref], part: Range<usize>) -> bool {
        let part = self.text.get(part).unwrap_or_default();
        matchers.iter().any(|at| self.open(*at).is_some_and(|matcher| matcher.is_match(part)))
    }

    fn secret_at(&mut self, signature: &Signature<'p>, at: usize) -> Option<Secret<'p>> {
        // A name may end a longer word, as in `PGPASSWORD`.
        let start = match signature.prefix {
            Some(prefix) => self.end(prefix, at)?,
            None => Some(at).filter(|at| starts_word(self.text, *at))?,
        };
        let end = self.end(signature.value, start).filter(|end| *end > start)?;
        signature.suffix.map_or(Some(end), |suffix| self.end(suffix, end))?;
        let is_harmless = self.is_in(&signature.unless, start..end)
            || self.is_in(&signature.unless_after, start.saturating_sub(LOOK_BACK_BYTES)..start);
        (!is_harmless).then_some(Secret { kind: signature.kind, bytes: start..end })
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
        self.scan_for(&Purpose::Stop, &self.signature_groups(table), text, &mut found);
        found.sort_by_key(|secret| secret.bytes.start);
        found
    }
}
