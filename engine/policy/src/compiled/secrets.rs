//! Finding secrets in text.
//!
//! One automaton for all signatures would take megabytes. Instead, the first bytes of each word
//! pick the few signatures that could start there, and only those run.

use std::cell::OnceCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::automaton::{Matcher, Running};
use super::{Key, Policy, Ref};

/// The longest secret that is matched, which keeps the scan linear.
const MAX_SECRET_BYTES: usize = 4096;

/// Up to 32 signatures, a bit for each.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SignatureGroup<'i> {
    /// For each of the first [`SignatureGroup::PREFIX`] positions and each byte, the signatures
    /// that may have it there, as little-endian `u32`s.
    pub masks: &'i [u8],
    #[serde(borrow)]
    pub signatures: Vec<Signature<'i>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature<'i> {
    pub kind: &'i str,
    pub matcher: Ref,
    pub unless: Option<Ref>,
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
        let (words, _) = self.masks.as_chunks::<4>();
        let tables = words.as_chunks::<256>().0.first_chunk::<{ SignatureGroup::PREFIX }>();
        let possible = move |start: &[u8]| {
            let masks = tables.into_iter().flatten().zip(start);
            let masks = masks.filter_map(|(table, byte)| table.get(usize::from(*byte)));
            masks.fold(u32::MAX, |all, mask| all & u32::from_le_bytes(*mask))
        };
        let whole = text.array_windows::<{ SignatureGroup::PREFIX }>().map(move |it| possible(it));
        let ends = text.len().saturating_sub(Self::PREFIX - 1)..text.len();
        let short = ends.map(move |at| possible(text.get(at..).unwrap_or_default()));
        whole.chain(short).enumerate().filter(|(_, possible)| *possible != 0)
    }

    fn scan(&self, policy: &'p Policy, text: &[u8], found: &mut Vec<Secret<'p>>) {
        let start = |at| policy.get(at).and_then(Matcher::start);
        let mut running: Vec<OnceCell<Option<Running<'_>>>> = Vec::new();
        let mut resume = 0;
        for (at, possible) in self.candidates(text) {
            let Some((before, rest)) = text.split_at_checked(at).filter(|_| at >= resume) else {
                continue;
            };
            let starts_word = before.last().is_none_or(|previous| {
                !previous.is_ascii_alphanumeric()
                    || previous.is_ascii_lowercase()
                        && rest.first().is_some_and(u8::is_ascii_uppercase)
            });
            if !starts_word {
                continue;
            }
            running.resize_with(self.signatures.len(), OnceCell::new);
            let rest = rest.get(..MAX_SECRET_BYTES).unwrap_or(rest);
            let candidates = self.signatures.iter().zip(&running).enumerate();
            let secret = candidates.filter(|(bit, _)| possible >> bit & 1 == 1).find_map(
                |(_, (signature, matcher))| {
                    let length =
                        matcher.get_or_init(|| start(signature.matcher)).as_ref()?.prefix(rest)?;
                    let secret = rest.get(..length).filter(|secret| !secret.is_empty())?;
                    let is_placeholder = signature
                        .unless
                        .and_then(start)
                        .is_some_and(|unless| unless.is_match(secret));
                    (!is_placeholder)
                        .then_some(Secret { kind: signature.kind, bytes: at..at + length })
                },
            );
            resume = secret.as_ref().map_or(resume, |secret| secret.bytes.end);
            found.extend(secret);
        }
    }
}

impl Policy {
    /// The secrets in `text`, in order, by the signatures of table `table`.
    pub fn secrets(&self, table: u8, text: &[u8]) -> Vec<Secret<'_>> {
        let mut found = Vec::new();
        for group in self.find::<Vec<SignatureGroup<'_>>>(Key::Secrets(table)).unwrap_or_default() {
            group.scan(self, text, &mut found);
        }
        found.sort_by_key(|secret| secret.bytes.start);
        found
    }

    /// `text` with each secret replaced by `[REDACTED:kind]`.
    pub fn mask(&self, text: &str) -> String {
        let secrets = self.secrets(0, text.as_bytes());
        let (mut masked, mut kept) = (Vec::with_capacity(text.len() + 32 * secrets.len()), 0);
        for Secret { kind, bytes } in secrets {
            if let Some(before) = text.as_bytes().get(kept..bytes.start) {
                masked.extend([before, b"[REDACTED:", kind.as_bytes(), b"]"].concat());
            }
            kept = kept.max(bytes.end);
        }
        masked.extend(text.as_bytes().get(kept..).unwrap_or_default());
        String::from_utf8(masked)
            .unwrap_or_else(|torn| String::from_utf8_lossy(torn.as_bytes()).into_owned())
    }
}
