//! The harness's own count of its context, from the end of its transcript.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use memchr::memmem;
use serde_json::Value;
use tg_guard::LastRequest;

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
    let line = latest_line(&usage, scope)?;
    Some(count(&line, &usage, scope)).filter(|(tokens, _)| *tokens >= MIN_TOKENS)
}

/// When that request was answered, and how long its cache lasts.
pub fn last_request(harness: Harness<'_>, scope: Scope) -> Option<LastRequest> {
    let usage = harness.usage()?;
    let line = latest_line(&usage, scope)?;
    let line = Scope::new(&line, scope.machine);
    let cache_minutes = usage.cache.iter().find(|it| line.holds(&it.when)).map(|it| it.minutes);
    Some(LastRequest { time: line.text(&usage.time)?.parse().ok()?, cache_minutes })
}

fn latest_line(usage: &Usage, scope: Scope) -> Option<Value> {
    let path = scope.text(&usage.transcript)?;
    let length = std::fs::metadata(path).ok().filter(|it| it.is_file())?.len();
    let mut file = File::open(path).ok()?;
    for most in TAIL_BYTES {
        let mut tail = vec![0; length.min(most) as usize];
        file.seek(SeekFrom::Start(length.saturating_sub(most))).ok()?;
        file.read_exact(&mut tail).ok()?;
        if let Some(found) = last_line(&tail, usage, scope) {
            return found;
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
    Some(last_line(tail, usage, scope)?.map(|line| count(&line, usage, scope)))
}

fn count(line: &Value, usage: &Usage, scope: Scope) -> (u64, Option<u64>) {
    let line = Scope::new(line, scope.machine);
    let parts = line.values(&usage.tokens).into_iter().filter_map(Value::as_u64);
    (parts.fold(0, u64::saturating_add).min(u32::MAX.into()), line.positive(&usage.window))
}

/// The line that has that count.
fn last_line(tail: &[u8], usage: &Usage, scope: Scope) -> Option<Option<Value>> {
    let mut end = tail.len();
    while let Some(found) = memmem::rfind(tail.get(..end)?, usage.marker.as_bytes()) {
        let (before, after) = tail.split_at_checked(found)?;
        end = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = tail.get(end..found + memchr::memchr(b'\n', after).unwrap_or(after.len()))?;
        let Ok(line) = serde_json::from_slice::<Value>(line) else { continue };
        let fields = Scope::new(&line, scope.machine);
        if !fields.values(&usage.tokens).is_empty() && fields.holds(&usage.when) {
            let is_void = usage
                .voided_by
                .as_ref()
                .is_some_and(|it| memmem::find(after, it.as_bytes()).is_some());
            return Some((!is_void).then_some(line));
        }
    }
    None
}
