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
        let mut normal = self.rewritten(test, false);
        for text in texts.chain(files) {
            normal.push(b'\n');
            normal.extend(self.rewritten(text, true));
        }
        Sha256::digest(normal).into()
    }

    pub fn digest_of_line(&self, line: &str) -> Digest {
        Sha256::digest(self.rewritten(line, true)).into()
    }

    /// `text` with its absolute paths as the project knows them.
    pub fn with_short_paths(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.rewritten(text, false)).into_owned()
    }

    fn rewritten(&self, text: &str, drops_volatile: bool) -> Vec<u8> {
        let (mut rest, mut normal) = (text.as_bytes(), Vec::with_capacity(text.len()));
        let split = |role, rest| self.in_use.split(role, rest).filter(|_| drops_volatile);
        while let Some((&byte, after)) = rest.split_first() {
            let last = normal.last().copied().unwrap_or(b' ');
            let may_start_path = !last.is_ascii_alphanumeric() && !b"./:_-~*<\\".contains(&last);
            rest = if byte == b' ' {
                // Columns are padded to the widest duration or to the terminal.
                normal.extend((last != b' ' || !drops_volatile).then_some(byte));
                after
            } else if let Some((path, after)) =
                may_start_path.then(|| self.in_use.split(Role::Path, rest)).flatten()
            {
                let short = self.places.short(path, self.in_use);
                normal.extend(if short.is_empty() { "." } else { &short }.bytes());
                after
            } else if let Some((stable, after)) = split(Role::Stable, rest) {
                normal.extend(stable);
                after
            } else if let Some((_, after)) = split(Role::Volatile, rest) {
                normal.push(b'#');
                after
            } else {
                let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                let (word, after) = rest.split_at(word.max(1));
                normal.extend(word);
                after
            };
        }
        normal
    }
}

/// Tests that run in parallel fail in any order, so the order does not count.
pub(crate) fn fingerprint(mut digests: Vec<Digest>, count: u64) -> String {
    digests.sort_unstable();
    let whole =
        Sha256::new().chain_update(digests.as_flattened()).chain_update(count.to_le_bytes());
    whole.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
