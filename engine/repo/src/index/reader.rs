//! Decodes index entries and extensions at given offsets, through a small window on the file.

use std::fs::File;

use crate::file::read_exact_at;

pub const HEADER_BYTES: u64 = 12;
pub const SUBMODULE_MODE: u32 = 0o160_000;
const MODES: [u32; 5] = [0o100_644, 0o100_755, 0o120_000, SUBMODULE_MODE, 0o040_000];
const MODE_OFFSET: usize = 24;
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;
/// The length field holds this value for any name at least as long.
const LENGTH_MASK: u16 = 0x0fff;
const MAX_NAME_BYTES: usize = 1 << 16;
/// Room after a name for its padding, or before it for version 4's prefix length.
const NAME_SLACK: usize = 8;
const MAX_EXTENSIONS: usize = 32;

/// An index file and what its header says.
pub struct Source {
    pub file: File,
    pub length: u64,
    pub version: u32,
    pub count: u32,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub mode: u32,
    /// The offset of whatever follows.
    pub end: u64,
}

pub struct Reader<'a> {
    source: &'a Source,
    hash_bytes: usize,
    window_bytes: usize,
    window_start: u64,
    window: Vec<u8>,
}

impl Source {
    pub fn new(file: File, length: u64) -> Option<Self> {
        let mut header = [0; HEADER_BYTES as usize];
        read_exact_at(&file, &mut header, 0).ok()?;
        let (version, count) = (number(&header, 4)?, number(&header, 8)?);
        let is_known = header.starts_with(b"DIRC") && (2..=4).contains(&version);
        is_known.then_some(Self { file, length, version, count })
    }

    pub fn reader(&self, hash_bytes: usize, window_bytes: usize) -> Reader<'_> {
        Reader { source: self, hash_bytes, window_bytes, window_start: 0, window: Vec::new() }
    }
}

impl Reader<'_> {
    /// The entry at `offset`, if a well-formed one is there. Its path replaces `name`, which in
    /// version 4 must hold the previous entry's.
    pub fn entry(&mut self, offset: u64, name: &mut Vec<u8>) -> Option<Entry> {
        let is_compressed = self.source.version == 4;
        let flags_offset = STAT_BYTES + self.hash_bytes;
        let fixed = self.bytes(offset, flags_offset + 2)?;
        let mode = number(fixed, MODE_OFFSET).filter(|mode| MODES.contains(mode))?;
        let flags = u16::from_be_bytes(*fixed.get(flags_offset..)?.first_chunk()?);
        let name_offset = flags_offset + if flags & EXTENDED_FLAG == 0 { 2 } else { 4 };
        let stated = usize::from(flags & LENGTH_MASK);
        let longest = if stated == usize::from(LENGTH_MASK) { MAX_NAME_BYTES } else { stated };
        let bytes = self.bytes(offset, name_offset + longest + NAME_SLACK)?;

        let (kept, text_offset) = if is_compressed {
            let (dropped, width) = varint(bytes.get(name_offset..)?)?;
            (name.len().checked_sub(dropped)?, name_offset + width)
        } else {
            (0, name_offset)
        };
        let text_end = text_offset + memchr::memchr(0, bytes.get(text_offset..)?)?;
        let size = if is_compressed { text_end + 1 } else { (text_end + 1).next_multiple_of(8) };
        name.truncate(kept);
        name.extend_from_slice(bytes.get(text_offset..text_end)?);
        let is_padded = bytes.get(text_end..size)?.iter().all(|byte| *byte == 0);
        (is_padded && name.len().min(LENGTH_MASK.into()) == stated)
            .then_some(Entry { mode, end: offset + size as u64 })
    }

    /// Whether the entries that end at `offset` are the whole index. `None` unless a chain of
    /// extensions leads from there exactly to the checksum.
    pub fn is_self_contained(&mut self, mut offset: u64) -> Option<bool> {
        let checksum = self.source.length.checked_sub(self.hash_bytes as u64)?;
        let mut is_self_contained = true;
        for _ in 0..MAX_EXTENSIONS {
            if offset >= checksum {
                break;
            }
            let header = self.bytes(offset, 8)?;
            let signature = header.first_chunk::<4>()?;
            if !signature.iter().all(u8::is_ascii_alphabetic) {
                return None;
            }
            // A lower-case extension changes what the entries mean, as a split index's `link` does.
            is_self_contained &= matches!(signature, b"sdir" | [b'A'..=b'Z', ..]);
            offset += 8 + u64::from(number(header, 4)?);
        }
        (offset == checksum).then_some(is_self_contained)
    }

    /// Up to `wanted` bytes at `offset`: fewer only where the file ends.
    fn bytes(&mut self, offset: u64, wanted: usize) -> Option<&[u8]> {
        let left = usize::try_from(self.source.length.checked_sub(offset)?).ok()?;
        let wanted = wanted.min(left);
        let window_end = self.window_start + self.window.len() as u64;
        if offset < self.window_start || offset + wanted as u64 > window_end {
            self.window.resize(wanted.max(self.window_bytes).min(left), 0);
            self.window_start = offset;
            if read_exact_at(&self.source.file, &mut self.window, offset).is_err() {
                self.window.clear();
            }
        }
        self.window.get(usize::try_from(offset - self.window_start).ok()?..)?.get(..wanted)
    }
}

fn number(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Git's offset encoding: the value, and the number of bytes that it took.
fn varint(bytes: &[u8]) -> Option<(usize, usize)> {
    let mut value = 0;
    for (byte, width) in bytes.iter().zip(1..=3) {
        value = value << 7 | usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some((value, width));
        }
        value += 1;
    }
    None
}
