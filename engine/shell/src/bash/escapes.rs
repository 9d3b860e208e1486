//! The escapes of `$'…'`.

/// Decodes `text` up to its closing quote, and returns that with the bytes read.
pub(super) fn decode(text: &str) -> Option<(String, usize)> {
    let mut escaped = false;
    let length = text.bytes().position(|byte| {
        let closes = byte == b'\'' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    let mut rest = text.as_bytes().get(..length)?;
    let mut decoded = Vec::with_capacity(length);
    while let Some(&byte) = rest.split_off_first() {
        if byte == b'\\'
            && let Some(after) = escape(rest, &mut decoded)
        {
            rest = after;
        } else {
            decoded.push(byte);
        }
    }
    // Bash's strings end at a NUL, so `$'rm\0x'` is `rm`.
    let kept = decoded.split(|&byte| byte == 0).next().unwrap_or_default();
    Some((String::from_utf8_lossy(kept).into_owned(), length + 1))
}

/// Decodes the escape whose backslash came just before `text`, and returns what follows it.
fn escape<'a>(text: &'a [u8], decoded: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (&letter, mut rest) = text.split_first()?;
    let value = match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' | b'E' => 0x1b,
        b'f' => 0x0c,
        b'n' => 0x0a,
        b'r' => 0x0d,
        b't' => 0x09,
        b'v' => 0x0b,
        b'\\' | b'\'' | b'"' | b'?' => letter.into(),
        b'c' => match *rest.split_off_first()? {
            b'?' => 0x7f,
            key => (key & 0x1f).into(),
        },
        b'0'..=b'7' => {
            rest = text;
            number(&mut rest, 8, 3)?
        }
        b'x' if rest.starts_with(b"{") => {
            rest.split_off_first();
            let value = number(&mut rest, 16, usize::MAX).unwrap_or_default();
            rest = rest.strip_prefix(b"}").unwrap_or(rest);
            value
        }
        b'x' => number(&mut rest, 16, 2)?,
        b'u' | b'U' => {
            let code = number(&mut rest, 16, if letter == b'u' { 4 } else { 8 })?;
            let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            decoded.extend(character.encode_utf8(&mut [0; 4]).bytes());
            return Some(rest);
        }
        _ => return None,
    };
    let [low_byte, ..] = u32::to_le_bytes(value);
    decoded.push(low_byte);
    Some(rest)
}

/// Takes between one and `most` digits.
fn number(text: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) = digits.fold((0, 0_u32), |(count, value), digit| {
        (count + 1, value.wrapping_mul(radix).wrapping_add(digit))
    });
    *text = text.get(count..)?;
    (count > 0).then_some(value)
}
