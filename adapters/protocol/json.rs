//! A payload's bytes to JSON.
//!
//! A payload that cannot be read is a call that is not judged, and the model writes part of it. So
//! what harnesses pass on but a strict parser rejects is mended: half a surrogate pair, bytes that
//! are not UTF-8, and very deep nesting.

use std::borrow::Cow;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;

/// The largest payload that is read, in bytes.
pub const MAX_BYTES: usize = 64 << 20;
/// The most values in a payload. Each takes some hundred bytes, however short it is written.
const MAX_VALUES: usize = 1_000_000;
/// What is nested deeper reads as `null`.
const MAX_DEPTH: usize = 100;

/// The first JSON value in `bytes`, which must be an object.
pub fn parse(bytes: &[u8]) -> anyhow::Result<Value> {
    if bytes.len() > MAX_BYTES {
        bail!("the payload is larger than {} MiB", MAX_BYTES >> 20);
    }
    if bytes.len() > MAX_VALUES && has_too_many_values(bytes) {
        bail!("the payload has more than {MAX_VALUES} values");
    }
    match first(bytes)? {
        object @ Value::Object(_) => Ok(object),
        _ => bail!("the payload is not a JSON object"),
    }
}

/// Each value but the outermost follows a comma or an opening bracket. Those too deep are not kept.
fn has_too_many_values(bytes: &[u8]) -> bool {
    let marks = || memchr::memchr3_iter(b',', b'[', b'{', bytes);
    let (mut nesting, mut read) = (Nesting::default(), 0);
    let is_outside_strings = |at: &usize| {
        nesting.closes_in(bytes.get(std::mem::replace(&mut read, *at)..*at).unwrap_or_default());
        !nesting.in_string && nesting.depth <= MAX_DEPTH
    };
    marks().nth(MAX_VALUES).is_some()
        && marks().filter(is_outside_strings).nth(MAX_VALUES).is_some()
}

fn first(bytes: &[u8]) -> anyhow::Result<Value> {
    let strict = |bytes: &[u8]| serde_json::Deserializer::from_slice(bytes).into_iter().next();
    let parsed = match strict(bytes) {
        Some(Err(_)) => strict(mended(bytes).as_bytes()),
        parsed => parsed,
    };
    parsed.context("the payload is empty")?.map_err(|error| match error.is_eof() {
        true => anyhow!("the payload is cut short ({error})"),
        false => anyhow!("the payload is not JSON ({error})"),
    })
}

/// The object that `value` holds as JSON text, else `value`.
pub fn unwrapped(value: &Value) -> Cow<'_, Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with('{'));
    text.and_then(|text| parse(text.as_bytes()).ok()).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Follows the nesting of JSON text, a byte at a time.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// Takes the next bytes, and says whether one of them closes the outermost object or array.
    pub fn closes_in(&mut self, bytes: &[u8]) -> bool {
        bytes.iter().any(|byte| self.closes(*byte))
    }

    /// Takes the next byte, and says whether it closes the outermost object or array.
    fn closes(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}

fn mended(bytes: &[u8]) -> String {
    let text = tg_base::text::decode_lossy(bytes);
    let mut rest = text.as_bytes();
    let mut mended = Vec::with_capacity(rest.len());
    let mut nesting = Nesting::default();
    while let Some((&byte, tail)) = rest.split_first() {
        let before = nesting.depth;
        let (kept, after): (&[u8], _) = match surrogate(rest).filter(|_| !nesting.escaped) {
            Some((0xD800..0xDC00, next)) if matches!(surrogate(next), Some((0xDC00.., _))) => {
                rest.split_at(12)
            }
            Some((_, next)) => (br"\uFFFD", next),
            None => {
                nesting.closes(byte);
                (rest.split_at(1).0, tail)
            }
        };
        if before <= MAX_DEPTH {
            mended.extend(if nesting.depth > MAX_DEPTH { b"null" } else { kept });
        }
        rest = after;
    }
    String::from_utf8_lossy(&mended).into_owned()
}

/// The surrogate that `bytes` starts with as a `\u` escape, and what follows it.
fn surrogate(bytes: &[u8]) -> Option<(u16, &[u8])> {
    let (digits, rest) = bytes.strip_prefix(br"\u")?.split_at_checked(4)?;
    let unit = u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
    (0xD800..0xE000).contains(&unit).then_some((unit, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        let parsed = parse(br#"{"a": "\ud800 \ud83d\ude00 \\ud800 \udc00"}"#).unwrap();
        assert_eq!(parsed["a"], "\u{FFFD} \u{1F600} \\ud800 \u{FFFD}");
    }

    #[test]
    fn a_long_string_may_grow_as_it_is_mended() {
        let text = [&[0xFF; 300_000][..], &[b'a'; 900_000], &[0xFF; 10]].concat();
        let parsed = parse(&[br#"{"a": ""#, &text[..], br#"", "b": 1}"#].concat()).unwrap();
        assert!(parsed["a"] == *String::from_utf8_lossy(&text) && parsed["b"] == 1);
    }

    #[test]
    fn deep_nesting_does_not_hide_what_follows() {
        let text = format!(r#"{{"a": {}"]"{}, "b": 1}}"#, "[".repeat(5000), "]".repeat(5000));
        assert_eq!(parse(text.as_bytes()).unwrap()["b"], 1);
    }
}
