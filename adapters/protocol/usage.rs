//! The harness's own count of its context, from the end of its transcript.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use memchr::memmem;
use serde_json::Value;

use super::field::Scope;
use crate::protocol::table::Usage;
use crate::protocol::table::packed::Harness;

/// How much of the end is searched: a little first, since the count is usually on the last lines.
const TAIL_BYTES: [u64; 2] = [16 << 10, 512 << 10];
/// No request is this small. Proxies that do not count report such figures.
pub(super) const MIN_TOKENS: u64 = 100;

/// The tokens of the latest request and its answer, and the size of the window if that is given.
pub fn latest(harness: Harness<'_>, scope: Scope) -> Option<(u64, Option<u64>)> {
    let usage = harness.usage()?;
    let path = scope.text(&usage.transcript)?;
    let length = std::fs::metadata(path).ok().filter(|it| it.is_file())?.len();
    let mut file = File::open(path).ok()?;
    for most in TAIL_BYTES {
        let mut tail = vec![0; length.min(most) as usize];
        file.seek(SeekFrom::Start(length.saturating_sub(most))).ok()?;
        file.read_exact(&mut tail).ok()?;
        if let Some(found) = last_count(&tail, &usage, scope) {
            return found.filter(|(tokens, _)| *tokens >= MIN_TOKENS);
        }
        if length <= most {
            break;
        }
    }
    None
}

/// The last count in `tail`, which is void if the context was compacted after it.
pub(super) fn last_count(
    tail: &[u8],
    usage: &Usage,
    scope: Scope,
) -> Option<Option<(u64, Option<u64>)>> {
    let mut end = tail.len();
    while let Some(found) = memmem::rfind(tail.get(..end)?, usage.marker.as_bytes()) {
        let (before, after) = tail.split_at_checked(found)?;
        end = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = tail.get(end..found + memchr::memchr(b'\n', after).unwrap_or(after.len()))?;
        let Ok(line) = serde_json::from_slice::<Value>(line) else { continue };
        let line = Scope::new(&line, scope.machine);
        let parts = line.values(&usage.tokens);
        if !parts.is_empty() && line.holds(&usage.when) {
            let tokens = parts.iter().filter_map(|it| it.as_u64()).fold(0, u64::saturating_add);
            let is_void = usage
                .voided_by
                .as_ref()
                .is_some_and(|it| memmem::find(after, it.as_bytes()).is_some());
            return Some(
                (!is_void).then(|| (tokens.min(u32::MAX.into()), line.positive(&usage.window))),
            );
        }
    }
    None
}
