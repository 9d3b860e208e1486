//! What stays the same between two runs of one failure.

use sha2::{Digest as _, Sha256};
use tg_policy::compiled::Role;

use crate::Failure;
use crate::places::Places;
use crate::profiles::InUse;

pub(crate) type Digest = [u8; 32];

/// Takes out of texts what differs from run to run.
pub(crate) struct Normaliser<'n, 'a, 'p> {
    pub places: &'n Places,
    pub in_use: &'n InUse<'a, 'p>,
}

impl Normaliser<'_, '_, '_> {
    /// Line numbers are left out, since an edit above a failure moves it.
    pub fn digest(&self, failure: &Failure) -> Digest {
        let Failure { test, name, message, expected, received, source, .. } = failure;
        let files = failure.frames.iter().map(|frame| &frame.file);
        // Two assertions in a test can fail with one message. Elsewhere the failing line is what
        // gets edited, and an edit that changes nothing must not look like progress.
        let assertion = (failure.frames.len() == 1 && !test.is_empty()).then_some(source);
        let texts = [name, message, expected, received].into_iter().chain(assertion);
        let texts = texts.chain(&failure.details).chain(&failure.functions);
        // Tests that differ only in a duration or an id are different tests.
        let mut normal = self.with_short_paths(test).into_bytes();
        for text in texts.chain(files) {
            normal.push(b'\n');
            normal.extend(self.steady(text));
        }
        Sha256::digest(normal).into()
    }

    pub fn digest_of_line(&self, line: &str) -> Digest {
        Sha256::digest(self.steady(line)).into()
    }

    /// `text` with its absolute paths as the project knows them.
    pub fn with_short_paths(&self, text: &str) -> String {
        let short = rewritten(text.as_bytes(), |rest, short| {
            let continues =
                |last: &u8| last.is_ascii_alphanumeric() || b"./:_-~*<\\".contains(last);
            let path =
                (!short.last().is_some_and(continues)).then(|| self.in_use.split(Role::Path, rest));
            let (path, after) = path.flatten()?;
            let path = self.places.short(path, self.in_use);
            short.extend(if path.is_empty() { "." } else { &path }.bytes());
            Some(after)
        });
        String::from_utf8_lossy(&short).into_owned()
    }

    pub fn steady(&self, text: &str) -> Vec<u8> {
        let mut steady = rewritten(self.with_short_paths(text).as_bytes(), |rest, steady| {
            let volatile = || Some((&b"#"[..], self.in_use.split(Role::Volatile, rest)?.1));
            let (kept, after) = self.in_use.split(Role::Stable, rest).or_else(volatile)?;
            steady.extend(kept);
            Some(after)
        });
        // Columns are padded to the widest duration or to the terminal.
        steady.dedup_by(|next, last| *next == b' ' && *last == b' ');
        steady
    }
}

/// `text`, with each word and sign offered to `replace`, which returns what follows what it took.
fn rewritten(
    mut text: &[u8],
    replace: impl for<'t> Fn(&'t [u8], &mut Vec<u8>) -> Option<&'t [u8]>,
) -> Vec<u8> {
    let mut written = Vec::with_capacity(text.len());
    while !text.is_empty() {
        text = replace(text, &mut written).unwrap_or_else(|| {
            let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let (word, after) = text.split_at(length.max(1));
            written.extend(word);
            after
        });
    }
    written
}

/// Tests that run in parallel fail in any order, so the order does not count.
pub(crate) fn fingerprint(mut digests: Vec<Digest>, count: u64) -> String {
    digests.sort_unstable();
    let whole =
        Sha256::new().chain_update(digests.as_flattened()).chain_update(count.to_le_bytes());
    tg_base::text::hex(&whole.finalize())
}
