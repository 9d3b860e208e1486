//! Text as people save it, and as they are shown it.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

/// Bytes that are not valid in their file's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is neither UTF-8 nor UTF-16")]
pub struct NotText {
    /// The line of the first of them.
    pub line: usize,
}

/// The encoding of a file that starts with `start`. PowerShell saves UTF-16, at times with no mark.
pub(crate) fn encoding_of(start: &[u8]) -> &'static Encoding {
    match start {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0] | [1..=0x7F, 0, _, 0, ..] => UTF_16LE,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F] | [0, 1..=0x7F, 0, _, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

/// Whether a file that starts with `start` is UTF-16, which has zero bytes but no zero character.
pub fn is_utf16(start: &[u8]) -> bool {
    encoding_of(start) != UTF_8 && !start.as_chunks::<2>().0.contains(&[0, 0])
}

/// Whether a file that starts with `start` is not text.
pub fn is_binary(start: &[u8]) -> bool {
    start.contains(&0) && !is_utf16(start)
}

/// The text in `bytes` as it is, with its marks and line ends.
pub(crate) fn decode_exactly(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_of(bytes).decode_without_bom_handling(bytes) {
        (text, false) => Ok(text.into_owned()),
        (text, true) => {
            Err(NotText { line: line_of(text.as_bytes(), text.find('\u{FFFD}').unwrap_or(0)) })
        }
    }
}

/// The text in `bytes`: UTF-8 or UTF-16, with or without a byte order mark, with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    decode_exactly(bytes).map(|text| cleaned(&text))
}

/// The same, with a replacement character for each invalid sequence.
pub fn decode_lossy(bytes: &[u8]) -> String {
    cleaned(&encoding_of(bytes).decode_without_bom_handling(bytes).0)
}

fn cleaned(text: &str) -> String {
    text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n")
}

/// `source` without a byte order mark, and as UTF-8 if it is UTF-16.
pub fn decoding<'r>(mut source: impl Read + 'r) -> io::Result<impl Read + 'r> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding_of(&start)).filter(|encoding| *encoding != UTF_8));
    Ok(builder.utf8_passthru(true).strip_bom(true).build(Cursor::new(start).chain(source)))
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_of(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', bytes.get(..offset).unwrap_or(bytes)).count()
}

/// `text` with control and direction characters escaped, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `word` as one word of a POSIX shell.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-+:@,".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// Every digit, in groups: `-1,234,567`.
pub fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        text.extend((index > 0 && (digits.len() - index).is_multiple_of(3)).then_some(','));
        text.push(digit);
    }
    text
}

/// `text` within `limit` characters.
pub fn clipped(text: &str, limit: usize) -> String {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => format!("{}…", text.get(..end).unwrap_or_default()),
        _ => text.to_owned(),
    }
}

/// `bytes` in lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// The SHA-256 of `text`, in hexadecimal.
pub fn digest(text: &str) -> String {
    hex(&Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_like_clean_text() {
        let wide = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        for bytes in [
            "\u{FEFF}\u{FEFF}a = \"é\"\r\n".as_bytes().to_vec(),
            wide("\u{FEFF}a = \"é\"\r\n", u16::to_le_bytes),
            wide("\u{FEFF}a = \"é\"\r", u16::to_be_bytes),
            wide("a = \"é\"\n", u16::to_le_bytes),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Ok("a = \"é\"\n"));
        }
    }

    #[test]
    fn invalid_bytes_are_located() {
        assert_eq!(decode(b"a\nb\n\xE9"), Err(NotText { line: 3 }));
    }
}
