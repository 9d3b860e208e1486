//! Parses a payload with very long strings in twice its size.
//!
//! The parser unescapes a string into a buffer and then copies it, which makes three times. So long
//! strings are taken out, unescaped a piece at a time, and put back in the parsed remainder.

use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

/// A string, or a piece of one, that is at least this long is unescaped by itself.
pub const PIECE_BYTES: usize = 256 << 10;

/// The first JSON value in `bytes`, if `parse` can read all its parts.
#[cold]
pub fn parse(bytes: &[u8], parse: impl Fn(&[u8]) -> Option<Value>) -> Option<Value> {
    // Random, since the model writes some of the other strings.
    let tag = format!("{:016x}:", RandomState::new().hash_one(0));
    let (mut remainder, mut lifted, mut rest) = (Vec::new(), Vec::new(), bytes);
    while let Some(open) = memchr::memchr(b'"', rest) {
        let (before, after) = rest.split_at_checked(open + 1)?;
        let (string, after) = after.split_at_checked(string_length(after)?)?;
        remainder.extend(before);
        if string.len() < PIECE_BYTES {
            remainder.extend(string);
        } else {
            remainder.extend(format!("{tag}{}", lifted.len()).bytes());
            lifted.push(unescaped(string, &parse)?);
        }
        remainder.push(b'"');
        rest = after.get(1..)?;
    }
    remainder.extend(rest);
    let mut value = parse(&remainder)?;
    restore(&mut value, &tag, &mut lifted);
    Some(value)
}

/// How far it is to the quote that ends the string which `bytes` is in.
fn string_length(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'"', bytes).find(|quote| {
        let before = bytes.get(..*quote).unwrap_or_default().iter().rev();
        before.take_while(|byte| **byte == b'\\').count() % 2 == 0
    })
}

fn unescaped(mut string: &[u8], parse: &impl Fn(&[u8]) -> Option<Value>) -> Option<String> {
    let mut whole = String::with_capacity(string.len());
    while !string.is_empty() {
        let end = (PIECE_BYTES..string.len()).find(|at| is_boundary(string, *at));
        let piece;
        (piece, string) = string.split_at_checked(end.unwrap_or(string.len()))?;
        whole.push_str(parse(&[b"\"", piece, b"\""].concat())?.as_str()?);
    }
    Some(whole)
}

/// Whether a cut at `at` splits no escape, no surrogate pair and no character.
fn is_boundary(string: &[u8], at: usize) -> bool {
    let Some((before, after)) = string.split_at_checked(at) else { return false };
    match after {
        [b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] | [0x80..0xC0, ..] => false,
        [b'\\', ..] => before.last() != Some(&b'\\'),
        _ => !before.iter().rev().take(6).any(|byte| *byte == b'\\'),
    }
}

fn restore(value: &mut Value, tag: &str, lifted: &mut [String]) {
    match value {
        Value::String(text) => {
            let index = text.strip_prefix(tag).and_then(|index| index.parse::<usize>().ok());
            if let Some(string) = index.and_then(|index| lifted.get_mut(index)) {
                *text = std::mem::take(string);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| restore(item, tag, lifted)),
        Value::Object(object) => object.values_mut().for_each(|item| restore(item, tag, lifted)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_strings_read_as_the_plain_parser_reads_them() {
        let parts =
            [r"\\", r#"\""#, r"\n", r"\u00e9", r"\ud83d\ude00", "é", "😀", "plain text", "u"];
        for seed in 0..8 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut long = || String::from_iter((0..150_000).filter_map(|_| random.choice(parts)));
            let text = format!(r#"{{"a": ["{}", "\\"], "b": {{"c": "{}"}}}}"#, long(), long());
            let parsed = parse(text.as_bytes(), |bytes| serde_json::from_slice(bytes).ok());
            assert!(parsed == serde_json::from_str(&text).ok() && parsed.is_some(), "seed {seed}");
        }
    }
}
