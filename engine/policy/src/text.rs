//! Text as people save it, and as they are shown it.

/// The text in `bytes`: UTF-8 or UTF-16, with or without a byte order mark, with `\n` line ends.
///
/// # Errors
/// The line of the first bytes that are not valid in the file's encoding.
pub fn decode(bytes: &[u8]) -> Result<String, usize> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => str::from_utf8(bytes).map_err(|error| line_of(bytes, error.valid_up_to()))?.to_owned(),
    };
    let text = text.trim_start_matches('\u{FEFF}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The same, with a replacement character for each invalid sequence.
pub fn decode_lossy(bytes: &[u8]) -> String {
    decode(bytes).or_else(|_| decode(String::from_utf8_lossy(bytes).as_bytes())).unwrap_or_default()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, usize> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| line_of(text.as_bytes(), text.len()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(line_of(text.as_bytes(), text.len())) }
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
        assert_eq!(decode(b"a\nb\n\xE9"), Err(3));
    }
}
