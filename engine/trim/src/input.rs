//! A log's bytes to chunks of UTF-8 without terminal escapes, in bounded memory.

use std::borrow::Cow;
use std::io::{self, Read};

use memchr::{memchr, memrchr2};
pub(crate) use tg_base::text::clipped;

/// Markers are looked for a chunk ahead, so in an ordinary log they count wherever they are.
const CHUNK_BYTES: usize = 512 << 10;
const ESCAPE: u8 = 0x1B;

/// Gives `take` the log in chunks, each of which ends with a line unless one line fills it.
pub(crate) fn read_chunks(log: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut log = tg_base::text::decoding(log)?;
    let mut buffer = Vec::new();
    loop {
        let room = CHUNK_BYTES - buffer.len();
        let is_last = log.by_ref().take(room as u64).read_to_end(&mut buffer)? < room;
        let end = if is_last { buffer.len() } else { chunk_end(&buffer) };
        take(first(&buffer, end));
        if is_last {
            return Ok(());
        }
        buffer.drain(..end);
    }
}

/// The chunks of a text that is in memory already.
pub(crate) fn chunks(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (chunk, rest) = text.split_at(text.get(..CHUNK_BYTES).map_or(text.len(), chunk_end));
        text = rest;
        (!chunk.is_empty()).then_some(chunk)
    })
}

fn chunk_end(full: &[u8]) -> usize {
    // The last byte may be the first half of a CRLF.
    let whole = full.strip_suffix(b"\r").unwrap_or(full);
    memrchr2(b'\n', b'\r', whole).map_or(full.len(), |end| end + 1)
}

/// `bytes` without colours, cursor moves and links.
pub(crate) fn without_escapes(bytes: &[u8]) -> Cow<'_, [u8]> {
    if memchr(ESCAPE, bytes).is_none() {
        return bytes.into();
    }
    // A line at a time, so that a broken escape cannot shift line numbers.
    let lines = bytes.split(|byte| *byte == b'\n');
    let lines: Vec<_> = lines.map(|line| anstream::adapter::strip_bytes(line).into_vec()).collect();
    lines.join(&b'\n').into()
}

/// What a terminal would show of a line that was redrawn.
pub(crate) fn last_drawn(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_end();
    memchr::memrchr(b'\r', line).and_then(|at| line.get(at + 1..)).unwrap_or(line)
}

/// `bytes` as text that cannot steer a terminal.
pub(crate) fn shown(bytes: &[u8]) -> String {
    tg_base::text::printable(&String::from_utf8_lossy(bytes).replace('\t', "  "))
}

/// `text` within `limit` characters. If the first `focus` leave no room for more, its middle goes.
pub(crate) fn clipped_around(text: &str, focus: usize, limit: usize) -> String {
    let excess = || text.chars().count().saturating_sub(limit);
    if focus <= limit * 2 / 3 || excess() == 0 {
        return clipped(text, limit);
    }
    let head = limit / 6;
    let rest: String = text.chars().skip((focus - limit / 3).min(head + excess())).collect();
    clipped(text, head) + &clipped(&rest, limit - head)
}

/// At most the first `limit` bytes.
pub(crate) fn first(bytes: &[u8], limit: usize) -> &[u8] {
    bytes.get(..limit).unwrap_or(bytes)
}

/// A piece of a line without the halves of characters at its ends.
pub(crate) fn whole_characters(piece: &[u8]) -> &[u8] {
    let start = piece.iter().take_while(|byte| matches!(byte, 0x80..0xC0)).count();
    let piece = piece.get(start..).unwrap_or_default();
    let torn = piece.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    first(piece, piece.len() - torn)
}
