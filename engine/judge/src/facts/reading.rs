//! The facts that need a file's content, and the secrets in an action's text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use tg_base::text;
use tg_policy::compiled::Secret;
use tg_policy::{Fact, On};
use tg_tokens::BYTES_PER_TOKEN;

use super::{Subject, Value};
use crate::action::Detail;
use crate::call::Range;
use crate::disk::SAMPLE_BYTES;

/// How much of a file is tested, or scanned for secrets.
pub(super) const MAX_TEXT_BYTES: u64 = 1 << 20;
/// A range that starts further into a file than this is not measured.
const MAX_SKIPPED_BYTES: u64 = 256 << 20;

impl<'s> Subject<'s> {
    pub(super) fn reading_fact(
        &self,
        fact: Fact,
        path: &str,
        bytes: u64,
        range: Option<Range>,
        enough: u64,
    ) -> Option<Value<'s>> {
        let sample = || self.disk.head(path, SAMPLE_BYTES);
        Some(match fact {
            Fact::FileBytes => Value::Number(bytes),
            Fact::FileTokens => Value::Number(self.tokens_in(path, 0..bytes)),
            Fact::ReadBytes => match self.selection(path, bytes, range, enough) {
                Some((part, true)) => Value::Number(part.end - part.start),
                Some((part, false)) => Value::AtLeast(part.end - part.start),
                None => Value::Unknown,
            },
            Fact::ReadTokens => {
                self.selected_tokens(path, bytes, range, enough).unwrap_or(Value::Unknown)
            }
            Fact::FileBinary => Value::maybe(sample().map(|sample| text::is_binary(&sample))),
            Fact::FileLineBytes => sample().map_or(Value::Unknown, |sample| {
                let lines = memchr::memchr_iter(b'\n', &sample).count();
                Value::Number((sample.len() / lines.max(1)) as u64)
            }),
            Fact::FileSecrets | Fact::FileMasks => match &*self.value(Fact::FileText, 0) {
                Value::Texts(texts) => {
                    let text = texts.first()?.first()?.as_bytes();
                    Value::many(kinds(&self.secrets_in(text, fact == Fact::FileMasks)))
                }
                _ => Value::Unknown,
            },
            Fact::FileText => self.text_of(path).map_or(Value::Unknown, Value::one),
            Fact::FileLines | Fact::FileOutline => self.outline_fact(fact, path, bytes)?,
            _ => return None,
        })
    }

    /// The start of the file at `path`.
    pub(super) fn text_of(&self, path: &str) -> Option<String> {
        self.disk.head(path, MAX_TEXT_BYTES).map(|head| text::decode_lossy(&head))
    }

    fn secrets_in(&self, text: &[u8], is_for_masking: bool) -> Vec<Secret<'s>> {
        if is_for_masking {
            self.policy.all_secrets(text)
        } else {
            self.policy.secrets(self.table, text)
        }
    }

    fn selected_tokens(
        &self,
        path: &str,
        bytes: u64,
        range: Option<Range>,
        enough: u64,
    ) -> Option<Value<'s>> {
        // How many bytes make `enough` tokens is not known until some have been seen.
        let mut reach = enough.max(SAMPLE_BYTES);
        loop {
            reach = reach.saturating_mul(4);
            let (part, is_whole) = self.selection(path, bytes, range, reach)?;
            let tokens = self.tokens_in(path, part);
            if is_whole {
                return Some(Value::Number(tokens));
            }
            if tokens >= enough || reach >= MAX_SKIPPED_BYTES {
                return Some(Value::AtLeast(tokens));
            }
        }
    }

    /// From samples, unless the user has set a rate of their own or the file is not text.
    fn tokens_in(&self, path: &str, part: std::ops::Range<u64>) -> u64 {
        let rate = self.policy.limit("chars_per_token").filter(|rate| *rate != BYTES_PER_TOKEN);
        let bytes = part.end - part.start;
        let sampled = || tg_tokens::estimate_file(&self.disk.open(path)?, part).ok()?;
        let decoded = || {
            let head = self.disk.head(path, SAMPLE_BYTES).filter(|head| text::is_utf16(head))?;
            let tokens = tg_tokens::estimate(text::decode(&head).ok()?);
            Some(bytes.saturating_mul(tokens) / head.len() as u64)
        };
        let measured = rate.is_none().then(|| sampled().or_else(decoded)).flatten();
        measured.unwrap_or_else(|| tg_tokens::estimate_size(bytes, rate))
    }

    /// The bytes that `range` selects, and whether that is all of them rather than `enough`.
    fn selection(
        &self,
        path: &str,
        bytes: u64,
        range: Option<Range>,
        enough: u64,
    ) -> Option<(std::ops::Range<u64>, bool)> {
        match range {
            None => Some((0..bytes, true)),
            Some(Range::Other) => None,
            Some(Range::Bytes(most)) => Some((0..bytes.min(most), true)),
            Some(Range::Lines { skip, count }) => {
                let mut reader =
                    BufReader::with_capacity(SAMPLE_BYTES as usize, self.disk.open(path)?);
                let (start, true) = pass_lines(&mut reader, skip, MAX_SKIPPED_BYTES)? else {
                    return None;
                };
                let (length, whole) = match count {
                    Some(count) => pass_lines(&mut reader, count, enough)?,
                    None => (bytes.saturating_sub(start), true),
                };
                Some((start..start + length, whole))
            }
            Some(Range::LastLines(count)) => {
                let start = bytes.saturating_sub(enough.min(MAX_SKIPPED_BYTES).saturating_add(1));
                let tail = self.disk.read(path, start..bytes)?;
                let mut breaks =
                    memchr::memrchr_iter(b'\n', tail.strip_suffix(b"\n").unwrap_or(&tail));
                let first = count.checked_sub(1).map_or(Some(tail.len()), |more| {
                    breaks.nth(more.try_into().ok()?).map(|at| at + 1)
                });
                Some((start + first.unwrap_or(0) as u64..bytes, first.is_some() || start == 0))
            }
        }
    }

    pub(super) fn secret(&self, fact: Fact) -> Option<Value<'s>> {
        let (text, first_line) = self.exposed_text()?;
        let secrets = self.secrets_in(&text, self.on == On::Result || fact == Fact::ReadMasks);
        if fact != Fact::SecretLine {
            return Some(Value::many(kinds(&secrets)));
        }
        let line = text::line_of(&text, secrets.first()?.bytes.start);
        Some(Value::Number(first_line? - 1 + line as u64))
    }

    /// The text that the action would put somewhere, and the number of its first line if that is known.
    fn exposed_text(&self) -> Option<(Cow<'s, [u8]>, Option<u64>)> {
        let text = match (&self.action?.detail, self.on) {
            (_, On::PreCommit | On::CommitMsg) => {
                return self.line().map(|line| (line.text.as_bytes().into(), Some(line.number)));
            }
            (_, On::Scan) => {
                let number = self.scanned(Fact::LineNumber).and_then(serde_json::Value::as_u64);
                return Some((self.scanned(Fact::LineText)?.as_str()?.as_bytes().into(), number));
            }
            (Detail::File(file), On::Read) => {
                let path = file.target.local(self.disk)?;
                let crate::disk::Entry::File(bytes) = self.disk.entry(path) else { return None };
                let (part, _) = self.selection(path, bytes, file.range, SAMPLE_BYTES << 3)?;
                let text =
                    self.disk.read(path, part.start..part.end.min(part.start + MAX_TEXT_BYTES))?;
                let decoded = text::is_utf16(&text).then(|| text::decode(&text).ok()).flatten();
                let first_line = match file.range {
                    Some(Range::Lines { skip, .. }) => Some(skip + 1),
                    _ => (part.start == 0).then_some(1),
                };
                return Some((decoded.map_or(text, String::into_bytes).into(), first_line));
            }
            (Detail::File(file), _) => file.content.as_ref()?,
            (Detail::Fetch { url, .. }, _) => url,
            (Detail::WebSearch(text) | Detail::Agent { task: text, .. }, _) => text,
            (Detail::Event(_), _) => self.call.text.as_deref()?,
            (_, On::Mcp) => {
                let values = self.command?.option_values().map(|value| value.text.as_str());
                return Some((values.collect::<Vec<_>>().join("\n").into_bytes().into(), Some(1)));
            }
            _ => &self.command?.source,
        };
        Some((text.as_bytes().into(), Some(1)))
    }
}

fn kinds<'p>(secrets: &[Secret<'p>]) -> BTreeSet<&'p str> {
    secrets.iter().map(|secret| secret.kind).collect()
}

/// Reads past `lines` lines, and gives their length and whether it got there before `most` bytes.
fn pass_lines(reader: &mut impl BufRead, mut lines: u64, most: u64) -> Option<(u64, bool)> {
    let mut passed = 0;
    while lines > 0 {
        let buffer = reader.fill_buf().ok()?;
        if buffer.is_empty() {
            break;
        }
        if passed >= most {
            return Some((passed, false));
        }
        let ends = memchr::memchr_iter(b'\n', buffer).zip(1..=lines);
        let (end, count) = ends.last().unwrap_or_default();
        lines -= count;
        let used = if lines == 0 { end + 1 } else { buffer.len() };
        reader.consume(used);
        passed += used as u64;
    }
    Some((passed, true))
}
