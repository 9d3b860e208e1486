//! Finds a place in a version 2 or 3 index without reading all of it.
//!
//! Entries are sorted and start on multiples of eight bytes, but vary in length. A probe lands
//! anywhere and steps forward until a run of well-formed, sorted entries begins. A probe that finds
//! none only ends the search early, and the caller reads on in order from the result, so a failed
//! probe costs time and never the answer.

use super::reader::{HEADER_BYTES, Reader};

/// How much one probe reads at a time.
pub const WINDOW_BYTES: usize = 2048;
/// How far a probe steps before giving up: past an entry with the longest usual path.
const PROBE_BYTES: u64 = 4200;
/// How many entries in a row make a boundary certain.
const RUN: usize = 3;

/// The offset of an entry shortly before the first one for which `is_before` fails, or of the
/// very first entry. Entries are looked for below `high`.
pub fn approach(reader: &mut Reader, mut high: u64, is_before: impl Fn(&[u8]) -> bool) -> u64 {
    let mut low = HEADER_BYTES;
    let mut name = Vec::new();
    while high.saturating_sub(low) > WINDOW_BYTES as u64 {
        let middle = low + (high - low) / 16 * 8;
        let mut candidates = (middle..high.min(middle + PROBE_BYTES)).step_by(8);
        match candidates.find(|offset| starts_run(reader, *offset, &mut name)) {
            Some(offset) if is_before(&name) => low = offset,
            _ => high = middle,
        }
    }
    low
}

/// Whether a run of entries starts at `offset`. If so, `first` is the path of the first.
fn starts_run(reader: &mut Reader, offset: u64, first: &mut Vec<u8>) -> bool {
    let Some(mut entry) = reader.entry(offset, first) else { return false };
    let (mut previous, mut name) = (first.clone(), Vec::new());
    for _ in 1..RUN {
        match reader.entry(entry.end, &mut name) {
            Some(next) if !previous.is_empty() && previous <= name => entry = next,
            _ => return false,
        }
        std::mem::swap(&mut previous, &mut name);
    }
    true
}
