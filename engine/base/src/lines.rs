//! The lines of a stream of any size, as UTF-8, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

/// The longest line that is read, in bytes.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Past this, what is read is taken to have no lines, and is given up.
const MAX_SKIPPED_BYTES: usize = 256 << 20;
const BUFFER_BYTES: usize = 256 << 10;
const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// One line.
#[derive(Debug, PartialEq, Eq)]
pub enum Line<'l> {
    /// Its bytes, without a byte order mark or the space around them.
    Text(&'l [u8]),
    /// It was past [`MAX_LINE_BYTES`], and was skipped.
    TooLong,
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark, and with any line ends.
pub struct Lines<'r> {
    reader: BufReader<Box<dyn Read + 'r>>,
    line: Vec<u8>,
    /// Whether the last line ended with a carriage return, which a line feed may follow.
    after_return: bool,
}

impl<'r> Lines<'r> {
    /// The lines of `source`.
    pub fn new(source: impl Read + 'r) -> io::Result<Self> {
        let text: Box<dyn Read> = Box::new(crate::text::decoding(source)?);
        Ok(Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, text),
            line: Vec::new(),
            after_return: false,
        })
    }

    /// The next line, or `None` at the end.
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        self.line.clear();
        if self.after_return && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        let mut length = 0_usize;
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() && length == 0 {
                return Ok(None);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let (piece, rest) = buffer.split_at(end.unwrap_or(buffer.len()));
            length = length.saturating_add(piece.len());
            if length <= MAX_LINE_BYTES {
                self.line.extend_from_slice(piece);
            } else if length > MAX_SKIPPED_BYTES {
                let limit = MAX_SKIPPED_BYTES >> 20;
                return Err(io::Error::other(format!("it has a line of over {limit} MiB")));
            }
            self.after_return = rest.starts_with(b"\r");
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            if end.is_some() || used == 0 {
                break;
            }
        }
        if length > MAX_LINE_BYTES {
            return Ok(Some(Line::TooLong));
        }
        // Files that were joined have a mark at the start of each.
        let mut text = self.line.as_slice();
        while let Some(rest) = text.strip_prefix(BOM) {
            text = rest;
        }
        Ok(Some(Line::Text(text.trim_ascii())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: &[u8]) -> Vec<String> {
        let (mut lines, mut all) = (Lines::new(bytes).unwrap(), Vec::new());
        while let Some(line) = lines.next_line().unwrap() {
            all.push(match line {
                Line::Text(text) => String::from_utf8(text.to_vec()).unwrap(),
                Line::TooLong => "too long".to_owned(),
            });
        }
        all
    }

    #[test]
    fn every_encoding_gives_the_same_lines() {
        // After the mark, one of these pairs lies across two pieces.
        let long = "\u{1F600}".repeat(BUFFER_BYTES / 2);
        let text = format!("\u{FEFF}{long}\r\n\u{10A}\rend");
        let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            assert!(lines(&bytes) == [long.as_str(), "\u{10A}", "end"]);
        }
    }

    #[test]
    fn a_line_past_the_limit_costs_only_itself() {
        let text = format!("a\n{}\nb\n", "x".repeat(MAX_LINE_BYTES + 1));
        assert_eq!(lines(text.as_bytes()), ["a", "too long", "b"]);
    }

    #[test]
    fn a_line_without_end_is_given_up() {
        let error = Lines::new(io::repeat(b'x')).unwrap().next_line().err().unwrap();
        assert_eq!(error.to_string(), "it has a line of over 256 MiB");
    }
}
